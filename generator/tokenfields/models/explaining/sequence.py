"""One text as a model reads it, and perhaps continues it: its tokens, and the hidden state after each."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import takewhile
from numbers import Integral

import numpy as np

from tokenfields.errors import Message, TokenfieldsError
from tokenfields.geometry.arrays import Floats, Ints
from tokenfields.models.model import CausalModel, Model
from tokenfields.models.running.tokenizing import labeller

MOST_TOKENS = 2048
"""The limit on a text and its continuation together."""
MOST_CHARACTERS = 128 * MOST_TOKENS
"""A longer text is refused before it is tokenised."""


@dataclass(frozen=True, eq=False)
class TokenSequence:
    """A text that a model has read.

    Attributes:
        ids: every token that the model is given, a start token included, and then those that it wrote.
        hidden: shape (len(ids), d), the final norm's input after each token.
        given: how many of the ids came from the text. The rest is the continuation.
        label: gives any token's text, with its spaces. A byte of a split character is written as `<0xE2>`.
        message: in a chat, the index of the first token of the user's message, and of the one after its last.
    """

    model: Model
    ids: Ints
    hidden: Floats
    given: int
    label: Callable[[int], str]
    message: tuple[int, int] | None = None


def check_text(text: object, continue_by: object) -> None:
    """Refuse a request that no model could take."""
    if not isinstance(text, str):
        raise TokenfieldsError(f"The text must be a string. This is of the type {type(text).__name__}.")
    if not text:
        raise TokenfieldsError("The text is empty.")
    if len(text) > MOST_CHARACTERS:
        raise TokenfieldsError(
            f"The text has {len(text):,} characters. The limit is {MOST_TOKENS:,} tokens, "
            f"and {MOST_CHARACTERS:,} characters."
        )
    is_whole = isinstance(continue_by, Integral) and not isinstance(continue_by, bool)
    if not (is_whole and continue_by in range(MOST_TOKENS)):
        refusal = (
            "{continue_by} must be a whole number from 0 to {most:,}, not {more}: a text and its "
            "continuation can have {limit:,} tokens."
        )
        raise TokenfieldsError(
            Message(refusal, most=MOST_TOKENS - 1, more=repr(continue_by), limit=MOST_TOKENS)
        )


def read_sequence(model: Model, text: str, chat: bool = False, continue_by: int = 0) -> TokenSequence:
    """Run a model on a text, or on a user's message in a `chat`, and let it add up to `continue_by` tokens.

    A text that is too long is refused before any weights are fetched.
    """
    causal = model.runnable()
    given = _prompt(causal, text, chat, continue_by)
    causal.refuse_id_map()
    if continue_by:
        ids, hidden = causal.continue_greedily(given, int(continue_by))
    else:
        ids, hidden = np.array(given, np.intp), causal.body.read(given)
    label, message = labeller(causal.tokenizer), _message(causal, given) if chat else None
    return TokenSequence(model, ids, hidden.astype(np.float64), len(given), label, message)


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
