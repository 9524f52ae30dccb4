"""What `explain` is asked about one text, checked before the model runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral

from tokenfields.errors import Message, TokenfieldsError
from tokenfields.text import excerpt

MOST_TOKENS = 2048
"""The limit on a text and its continuation together."""
MOST_CHARACTERS = 128 * MOST_TOKENS
"""A longer text is refused before it is tokenised."""
_LONGEST_RIVAL = 1000

Rivals = str | int | Sequence[str | int]
"""One or two tokens, each by its text or its id."""


@dataclass(frozen=True)
class Request:
    """It has the arguments of `explain`, and refuses those that no model could take."""

    text: str
    chat: bool = False
    continue_by: int = 0
    versus: Rivals | None = None
    at: int | None = None

    def __post_init__(self) -> None:
        _check_text(self.text)
        if not (_is_whole(self.continue_by) and self.continue_by in range(MOST_TOKENS)):
            refusal = (
                "{continue_by} must be a whole number from 0 to {most:,}, not {more}: a text and its "
                "continuation can have {limit:,} tokens."
            )
            raise TokenfieldsError(
                Message(refusal, most=MOST_TOKENS - 1, more=repr(self.continue_by), limit=MOST_TOKENS)
            )
        if self.at is not None and not _is_whole(self.at):
            raise TokenfieldsError(
                Message("{at} must be a whole number, not {no}.", no=excerpt(repr(self.at)))
            )
        if isinstance(self.versus, bytes):
            raise TokenfieldsError(Message("{versus} takes the text of a token or its id, not bytes."))
        if len(self.rivals) > 2:
            refusal = "{versus} takes one or two rivals, not {count:,}: a path is drawn among three tokens."
            raise TokenfieldsError(Message(refusal, count=len(self.rivals)))
        for rival in self.rivals:
            if not (_is_whole(rival) or (isinstance(rival, str) and len(rival) <= _LONGEST_RIVAL)):
                refusal = "{versus} takes the text of a token or its id, not {no}."
                raise TokenfieldsError(Message(refusal, no=excerpt(repr(rival))))

    @property
    def rivals(self) -> Sequence[str | int]:
        if isinstance(self.versus, Sequence) and not isinstance(self.versus, str):
            return self.versus
        return [] if self.versus is None else [self.versus]

    def position(self, count: int) -> int:
        """Return the position that is asked about, in a text of so many tokens."""
        at = -1 if self.at is None else int(self.at)
        if not -count <= at < count:
            refusal = "{at} is {asked:,}, but the text's positions go from 0 to {last:,}."
            raise TokenfieldsError(Message(refusal, asked=at, last=count - 1))
        return at % count


def _check_text(text: object) -> None:
    if not isinstance(text, str):
        raise TokenfieldsError(f"The text must be a string. This is of the type {type(text).__name__}.")
    if not text:
        raise TokenfieldsError("The text is empty.")
    if len(text) > MOST_CHARACTERS:
        raise TokenfieldsError(
            f"The text has {len(text):,} characters. The limit is {MOST_TOKENS:,} tokens, "
            f"and {MOST_CHARACTERS:,} characters."
        )


def _is_whole(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)
