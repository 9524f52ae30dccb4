"""Which hidden states the user asks for."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tokenfields.errors import Message, Option, TokenfieldsError

DEFAULT_STATES = 20_480
#: A comparison needs fewer, since it ranks no tokens.
DEFAULT_POSITIONS = 4096
DEFAULT_PROMPTS = ("The capital of France is", "Once upon a time there was a", "For breakfast I usually eat")


@dataclass(frozen=True, kw_only=True)
class StateOptions:
    """Where hidden states come from. With neither `text` nor `hidden`, the model samples text of its own.

    Attributes:
        text: files and folders for the model to read: plain text, or records of texts or chats.
        hidden: a file with an (n, d) array of states that were computed elsewhere.
        calibrate: False runs no model and uses no states.
        states: how many to use, half of them held out.
        seed: the seed of all sampling.
        prompts: up to three, for the slices to pass through.
    """

    text: Sequence[str | Path] = ()
    hidden: str | Path | None = None
    calibrate: bool = True
    states: int | None = None
    seed: int = 0
    prompts: Sequence[str] = ()

    def __post_init__(self) -> None:
        refuse_any(
            (isinstance(self.text, str | Path), Message("{text} takes a list of files or folders.")),
            (isinstance(self.prompts, str), Message("{prompts} takes a list of texts.")),
            (self.text and self.hidden, Message("Give {text} or {hidden}, not both.")),
            (
                not self.calibrate and (self.text or self.hidden or self.prompts),
                Message(
                    "{off} cannot be combined with {text}, {hidden} or {prompts}.",
                    off=Option("calibrate", False),
                ),
            ),
            (self.states is not None and self.states < 2, Message("{states} must be at least 2.")),
            (self.seed < 0, Message("{seed} must not be negative.")),
            (len(self.prompts) > 3, Message("A slice passes through at most three prompts.")),
            (not all(self.prompts), Message("A prompt must not be empty.")),
        )


def refuse_any(*rules: tuple[object, Message]) -> None:
    """Raise the message of the first rule that is broken."""
    for broken, message in rules:
        if broken:
            raise TokenfieldsError(message)
