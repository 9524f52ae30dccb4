"""The shapes of what the page receives about an explained text."""

from typing import TypedDict


class PassagePart(TypedDict):
    """An explained text. Each list has an entry for the state after each token."""

    model: str
    #: A link holds one position. These are its number, and the text before its token.
    start: int
    before: str
    #: The tokens as running text, and as labels. A link also has the token that follows.
    pieces: list[str]
    tokens: list[str]
    #: The index of the first token that the model generated itself.
    written: int
    winners: list[str]
    rivals: list[str | None]
    #: Whether the token that follows is the winner.
    agrees: list[bool]
    probabilities: list[float]
    next_probabilities: list[float | None]
    flip_angles: list[float | None]


class PositionPart(TypedDict):
    """The position of an explained text that is on screen."""

    at: int
    #: The winner's lead at the state, and the row across its nearest border.
    margin: float | None
    rival: int | None
    #: If some fields are not stored, the angle from the state within which all are.
    reach: float | None
    #: A link to this position alone, which opens on any copy of the page.
    link: str
