"""The shapes of what the page receives about an explained text."""

from typing import Literal, TypedDict

from tokenfields.formats.paths import PathStep
from tokenfields.formats.report import Vector


class Run(TypedDict):
    """Some whole characters of one token, or a character that several tokens share."""

    text: str
    #: The positions that choose its tokens. No position chooses a text's first token, or a link's quotation.
    positions: list[int]
    #: Markup is what a chat template adds. The end stands for the token after the last.
    kind: Literal["text", "markup", "end"]


class Turn(TypedDict):
    """One turn of a chat, or the whole of another text, whose role is empty."""

    role: str
    runs: list[Run]


class PassagePart(TypedDict):
    """An explained text. From `winners` to `zooms`, each list has an entry for each position."""

    model: str
    #: A link holds one position. This is its number in the whole text.
    start: int
    turns: list[Turn]
    #: The first position whose token the model wrote itself, or else the number of positions.
    written: int
    winners: list[str]
    rivals: list[str | None]
    #: Whether the token that follows is the winner.
    agrees: list[bool]
    probabilities: list[float]
    next_probabilities: list[float | None]
    flip_angles: list[float | None]
    #: The zoom at which the flip angle is easy to see.
    zooms: list[float]
    #: The positions that can flip, from the smallest flip angle up.
    close_calls: list[int]


class FlipLine(TypedDict):
    """The way from a state to its nearest border."""

    point: Vector
    flip_point: Vector
    flip_angle_deg: float


class PathView(TypedDict):
    """A position's path through the layers, as it is shown."""

    #: The names and the colours of the winner and its two rivals.
    names: list[str]
    colours: list[int]
    steps: list[PathStep]
    #: Each step in words.
    titles: list[str]
    #: For each rival: the winner's lead, and a sentence on the step that did most for it.
    leads: list[float]
    answers: list[str]


class PositionPart(TypedDict):
    """The position of an explained text that is on screen."""

    at: int
    #: The name of the token that the text has in this place, unless the text ends.
    token: str | None
    #: The winner's lead at the state, and the row across its nearest border.
    margin: float | None
    rival: int | None
    #: For a token that is not whole here, the character that it is a part of.
    winner_part_of: str | None
    rival_part_of: str | None
    flip: FlipLine | None
    #: If some fields are not stored, the angle from the state within which all are.
    reach: float | None
    #: The rows of the likeliest tokens, from the winner on, and their probabilities.
    top: list[int]
    top_probabilities: list[float]
    path: PathView | None
    #: A link to this position alone, which opens on any copy of the page. A live model has none.
    link: str
