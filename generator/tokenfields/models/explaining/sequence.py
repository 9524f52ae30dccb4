"""One text as a model reads it, and perhaps continues it: its tokens, and the hidden state after each."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from tokenfields.errors import Message, TokenfieldsError
from tokenfields.models.explaining.kept import kept_of
from tokenfields.models.explaining.request import MOST_TOKENS, Request
from tokenfields.models.model import CausalModel, Model
from tokenfields.models.running.tokenizing import labeller
from tokenfields.positions.choices import Reading
from tokenfields.positions.rivals import TokenFinder


@dataclass(frozen=True, eq=False)
class TokenSequence:
    """A text that a model has read.

    Attributes:
        reading: every token that the model is given, a start token included, and then those that it wrote.
        given: how many of the ids came from the text. The rest is the continuation.
        label: gives any token's text, with its spaces. A byte of a split character is written as `<0xE2>`.
        message: in a chat, the index of the first token of the user's message, and of the one after its last.
        at: the position that was asked about, if one was, and `versus` the rivals that were named for it.
        spaced: for a rival that is a word without a leading space, the token that has the space.
    """

    model: Model
    reading: Reading
    given: int
    label: Callable[[int], str]
    message: tuple[int, int] | None = None
    at: int | None = None
    versus: Sequence[int] = ()
    spaced: Mapping[int, int] = field(default_factory=dict)


class Reader:
    """It runs one model on any number of texts."""

    def __init__(self, model: Model) -> None:
        self._model = model.runnable()
        encoder = self._model.encoder
        self._label = labeller(encoder.tokenizer)
        self._finder = TokenFinder(encoder.encode, self._label, encoder.rows)

    def tokens(self, request: Request) -> tuple[list[int], list[int]]:
        """Return the ids of the text and of its rivals. This refuses a request before weights are fetched."""
        given = _prompt(self._model, request.text, request.chat, request.continue_by)
        request.position(len(given) + request.continue_by)
        return given, self.rivals(request)

    def rivals(self, request: Request) -> list[int]:
        return list(map(self._finder.rival, request.rivals))

    def read(self, request: Request) -> TokenSequence:
        model, (given, versus) = self._model, self.tokens(request)
        model.refuse_id_map()
        more = int(request.continue_by)
        reading = model.continue_greedily(given, more) if more else model.body.trace(given)
        at = request.position(len(reading.ids)) if versus or request.at is not None else None
        named = (token for token, name in zip(versus, request.rivals, strict=True) if isinstance(name, str))
        words = {token: self._label(token) for token in named if self._label(token)[0].isalnum()}
        spaced = {token: self._finder.encoded(f" {word}") for token, word in words.items()}
        return TokenSequence(
            model,
            reading,
            len(given),
            labeller(kept_of(model).tokenizer),
            _message(model, given) if request.chat else None,
            at,
            versus,
            {token: other for token, other in spaced.items() if other is not None and other not in versus},
        )


def _message(model: CausalModel, ids: list[int]) -> tuple[int, int]:
    """Find the user's message in a chat's ids. The template is what chats with other messages share."""
    chats = [ids, *(model.encoder.prompt(other, True) for other in "a1")]
    start = _shared_length(chats)
    return start, len(ids) - _shared_length([each[start:][::-1] for each in chats])


def _shared_length(lists: list[list[int]]) -> int:
    return len(list(takewhile(lambda column: len(set(column)) == 1, zip(*lists, strict=False))))


def _prompt(model: CausalModel, text: str, chat: bool, more: int) -> list[int]:
    ids, limit = model.encoder.prompt(text, chat), min(model.context, MOST_TOKENS)
    if not ids:
        raise TokenfieldsError("The tokenizer finds no tokens in the text.")
    if len(ids) + more > limit:
        raise TokenfieldsError(
            Message(
                "The text has {count:,} tokens{where}{added}. The {what} is {limit:,} tokens.",
                count=len(ids),
                where=" in the chat template" if chat else "",
                added=Message(", and {continue_by} adds {more:,}", more=more) if more else "",
                what="limit" if limit == MOST_TOKENS else "model's context",
                limit=limit,
            )
        )
    return ids
