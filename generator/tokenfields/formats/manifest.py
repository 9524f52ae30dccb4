"""The shape of `analysis.json`, the summary of a real model's analysis. Numbers are rounded for display."""

from typing import Literal, NotRequired, TypedDict, get_args

from tokenfields.head.head import Norm

Verdict = Literal["reachable", "unreachable", "tied", "undecided"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)


class ModelFacts(TypedDict):
    name: str
    revision: str | None
    licence: str | None
    family: str
    norm: Norm
    rows: int
    dimension: int
    has_bias: bool
    padding_rows: int


class CalibrationFacts(TypedDict):
    kind: str
    source: str
    calibration_states: int
    held_out_states: int


class VerdictExample(TypedDict):
    id: int
    label: str
    verdict: Verdict
    margin: float | None
    equal_to: int | None


class VerdictCounts(TypedDict):
    """`examples` are the tokens of each verdict with the thinnest margins."""

    reachable: int
    unreachable: int
    tied: int
    undecided: int
    fragile: int
    rounding: float
    examples: list[VerdictExample]
    finished: bool


class PruningCurve(TypedDict):
    """What pruning by one criterion costs on held-out states, at each share kept."""

    agreement: list[float]
    lost_mass: list[float]
    kl: list[float]


class PruningCurves(TypedDict):
    kept: list[float]
    curves: dict[str, PruningCurve]


class ScaleMassChart(TypedDict):
    """`points` are (scale, mass, label): the `heaviest` tokens, then a random sample of the others."""

    points: list[tuple[float, float, str]]
    heaviest: int
    spearman: float | None


class FlipHistogram(TypedDict):
    states: int
    edges_deg: list[float]
    counts: list[int]
    p5: float
    p50: float
    p95: float


class CommonToken(TypedDict):
    id: int
    label: str
    share: float
    area: float


class AreaAgainstCounts(TypedDict):
    """How wins at uniform states compare with wins at real ones."""

    spearman: float | None
    samples: int
    uniform_winners: int
    real_winners: int
    overlap: float
    real_share_without_area: float
    commonest: list[CommonToken]


class KeptFacts(TypedDict):
    """The costs are None without held-out states."""

    count: int
    by: str
    protected: int
    padding_dropped: int
    padding_ids: str
    files: list[str]
    agreement: float | None
    lost_mass: float | None
    kl: float | None


class SliceEntry(TypedDict):
    """The rows that are not stored exactly lie on a grid of this `origin` and `step`."""

    name: str
    title: str
    prompts: list[str]
    error: float
    states: list[list[float]]
    origin: list[float]
    step: float
    #: Only if the slice is the model's whole sphere: (3, d), where the point x is the unit state `x @ basis`.
    basis: NotRequired[list[list[float]]]


class ArraysIndex(TypedDict):
    """The CRC-32 of `slices.bin`, and the name and length of each of its sections."""

    crc32: int
    sections: list[tuple[str, int]]


class Manifest(TypedDict):
    """What needs hidden states is None without them, and `left_out` says why."""

    format: int
    model: ModelFacts
    #: Where the work was done, and the precision of the model if it was run. Version 1 did not record them.
    device: NotRequired[str]
    dtype: NotRequired[str | None]
    beta: float
    softcap: float | None
    seed: int
    left_out: list[str]
    warnings: list[str]
    calibration: CalibrationFacts | None
    verdicts: VerdictCounts
    pruning: PruningCurves | None
    scale_mass: ScaleMassChart | None
    flip_angles: FlipHistogram | None
    area_counts: AreaAgainstCounts | None
    keep: KeptFacts | None
    area_samples: int
    rankings: list[str]
    slices: list[SliceEntry]
    arrays: ArraysIndex
