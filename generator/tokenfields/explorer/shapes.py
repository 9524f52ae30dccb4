"""The shapes of what the page receives, apart from the readings that `formats/report.py` declares.

An array of vectors has shape (n, 3) here, and arrives in the page flat. Defining a `TypedDict` takes
Pyodide about a millisecond, so the modules that the page starts with import these under `TYPE_CHECKING`.
"""

from typing import Annotated, Any, NotRequired, TypedDict

import numpy as np

from tokenfields.formats.report import Vector
from tokenfields.formats.settings import SettingName, SomeSettings
from tokenfields.geometry.arrays import Bools, Floats, Ints
from tokenfields.geometry.criteria import Criterion
from tokenfields.letters.model import HeadName

Singles = np.ndarray[tuple[Any, ...], np.dtype[np.float32]]
Bytes = np.ndarray[tuple[Any, ...], np.dtype[np.uint8]]


# Parts


class Outline(TypedDict):
    """Arcs between regions: see `Arcs` in `geometry/cells/arcs.py`."""

    left: Ints
    right: Ints
    axis: Floats
    offset: Floats
    start: Floats
    end: Floats
    sweep: Floats
    successors: Ints


class Mark(TypedDict):
    """A real hidden state on a slice."""

    prompt: str
    point: Vector


class SourcePart(TypedDict):
    title: str
    summary: str
    labels: list[str]
    marks: list[Mark]
    #: The criteria that this vocabulary can be pruned by.
    criteria: list[Criterion]
    #: Whether the rankings come from a model's analysis, and not from the numbers on screen.
    ranked: bool
    #: The width of the hidden state, if that is known.
    dimension: int | None
    #: How many real hidden states it brings.
    states: int
    #: How many tokens the head has. An explained text stores only a few.
    size: int
    #: For an explained text, the stored tokens' ids in the model.
    ids: list[int] | None


class TokensPart(TypedDict):
    """The vocabulary before pruning."""

    points: Floats
    bias: Floats | None
    cap: float | None
    mean: Vector
    scale: Floats
    area: Floats
    #: Token ids, largest area first.
    order: Ints


class FieldsPart(TypedDict):
    """The cells after pruning."""

    pruned: Bools
    area: Floats
    #: Each token's place in the palette.
    colour: Bytes
    #: The tokens that have a cell. `anchor` and `room` follow this order.
    owners: Ints
    anchor: Floats
    room: Floats
    borders: Outline
    #: The borders before pruning, if it has moved any.
    former: Outline | None


class NaivePart(TypedDict):
    """The rows after the shift, with no gauge fixed."""

    points: Floats
    norm: Floats


class StatesPart(TypedDict):
    points: Singles


class WinsPart(TypedDict):
    #: Each token's share of the wins among the held-out real states, before pruning.
    share: Floats


class TypedPart(TypedDict):
    """The letter model's text, as it reads it."""

    text: str
    #: The letters and digits that were typed, and that it can read only as spaces.
    unknown: str
    #: The position that the probe is on, unless the reader has moved it. In an empty text it is -1.
    at: int
    #: The greedy letter in each letter's place, and then after the last.
    expected: Ints
    #: How many of the letters were the greedy one.
    guessed: int
    #: The probability that each letter had.
    chances: Floats
    #: The state after each letter, on a whole sphere.
    points: Floats | None


class HeadWriting(TypedDict):
    """One letter head's loss on the text and its continuation, with the weights as they were trained."""

    #: The mean loss in bits per letter, or None for an empty text.
    bits: float | None
    continuation: str


HeadsPart = dict[HeadName, HeadWriting]


class BrittlePart(TypedDict):
    #: The share within `eps` of a border: of the held-out states if they are real, or else of the sphere.
    share: float


class HullPart(TypedDict):
    """For each edge, the tokens at its ends and the normals of its two faces."""

    first: Ints
    second: Ints
    before: Singles
    after: Singles


class RankingPart(TypedDict):
    """How far pruning's ranking can be trusted."""

    #: How many tokens are pruned under the gauge shift, and would not be without it.
    regauged: int
    #: How many tokens win none of the calibration states, if such states are shown.
    winless: int | None


class MassPart(TypedDict):
    #: Each token's probability, averaged over the sphere.
    mass: Floats


class CurvesPart(TypedDict):
    #: The share of the tokens that is removed at each point of the curves.
    shares: Floats
    #: The share of states whose greedy token changes, at each of those points.
    losses: dict[Criterion, Floats]


class Weight(TypedDict):
    id: int
    weight: float


class Inspection(TypedDict):
    id: int
    #: The token's row at each step of the fold that applies to it.
    steps: dict[str, list[float]]
    place: Annotated[list[float], 2]
    neighbours: list[int]
    duplicate_of: int | None
    #: For a token with no cell, the tokens whose weighted mean it is.
    enclosing: list[Weight]
    #: For a token with no cell, the scale at which it would get one.
    surfacing_scale: float | None


class Tracked(TypedDict):
    """A part, with the values of the settings that it was computed from."""

    value: object
    depends: SomeSettings


# The bridge's answers


class Refusal(TypedDict):
    """The answer to any request that a user's mistake has stopped."""

    error: str
    #: The setting to put back to its default, if one alone is to blame.
    setting: SettingName | None


class PartsAnswer(TypedDict):
    #: There are no parts if the time slice ran out. Asking again carries on.
    parts: dict[str, Tracked] | None
    #: How much of that work is done, if it is known.
    share: NotRequired[float | None]
