"""The report, `report.json`: its shape, and reading back the settings and source that it records.

`explorer/report.py` fills it in. Its list of tokens is a vocabulary file too, which `tables` reads.
"""

from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Annotated, NamedTuple, NotRequired, TypedDict

from tokenfields.errors import TokenfieldsError
from tokenfields.formats.explanation import StoredExplanation
from tokenfields.formats.paths import LayerPath
from tokenfields.formats.settings import Settings, SomeSettings
from tokenfields.formats.source import Source, StoredSource
from tokenfields.text import write_csv

REPORT_FILE = "report.json"
TOKENS_FILE = "tokens.csv"
#: How many of the likeliest tokens a position lists.
TOP = 5

Vector = Annotated[list[float], 3]


class Census(TypedDict):
    """How many tokens remain after pruning, and which has the most. Areas are shares of the sphere."""

    tokens: int
    pruned: int
    reachable: int
    unreachable: int
    largest_token: int
    largest_area: float


class Statistics(Census):
    """Statistics of the tokens that remain after pruning."""

    #: The tokens that have a cell only since pruning.
    surfaced: list[int]
    median_area: float
    effective_tokens: float
    border_length_rad: float
    scale_area_correlation: float | None


class GaugeEffect(TypedDict):
    """What changes when the same shift is added to every row, and the rows are then rounded."""

    largest_probability_change: float
    naive_scale_correlation: float | None
    #: The share of states whose winner the rounding changes, before any pruning. The states are the held-out
    #: ones, or for uniform states 50,000 that are spread evenly over the sphere.
    changed: float
    #: How many tokens have a field only without the rounding.
    lost_fields: int


class PruningLoss(TypedDict):
    #: How many states were held out. Uniform states have no count, as they are scored over the whole sphere.
    held_out_states: int | None
    #: The share of states whose greedy token is gone.
    changed: float
    lost_mass: float
    #: KL(pruned ‖ full), in nats.
    kl: float
    mean_entropy: float


class TopToken(TypedDict):
    id: int
    probability: float
    logit: float
    scale: float
    #: The angle between the token and the state. A token at the mean has no direction.
    angle_deg: float | None


class ConeShare(TypedDict):
    id: int
    share: float


class StateReading(TypedDict):
    """Everything about one hidden state. A token that wins everywhere has no flip."""

    point: Vector
    hidden_state: list[float]
    winner: int
    probability: float
    #: The winner's lead over the runner-up, in logits.
    margin: float | None
    entropy: float
    flip_angle_deg: float | None
    flip_to: int | None
    flip_point: Vector | None
    top: list[TopToken]
    #: The share of the cone of angle `eps` around the state that other tokens win.
    cone_flipped: float
    cone: list[ConeShare]
    #: Only an explained text has this. Away from its state, probabilities, margin and entropy are estimates.
    approximate: NotRequired[bool]


class LikelyToken(TypedDict):
    id: int
    token: str
    probability: float


class Position(TypedDict):
    """The state after one token of a text. Where a single token is left, there is no rival and no flip."""

    token: str
    id: int
    #: The greedy token, and its probability.
    winner: int
    probability: float
    #: The probability of the token that really follows, if one does.
    next_probability: float | None
    #: The token across the nearest border, in the head's full dimension.
    rival: int | None
    flip_angle_deg: float | None
    #: The state as a unit vector, which is given only on a whole sphere.
    point: NotRequired[Vector]
    #: Only for an explained text: the greedy token's lead over the runner-up in logits, and their texts.
    margin: NotRequired[float | None]
    winner_token: NotRequired[str]
    rival_token: NotRequired[str | None]
    #: The five likeliest tokens, and the path through the layers, if the model has one residual stream.
    top: NotRequired[list[LikelyToken]]
    path: NotRequired[LayerPath | None]
    #: A link to this position, which only `explain` gives.
    link: NotRequired[str]


class TokenRecord(TypedDict):
    id: int
    label: str
    #: The token's gauge-fixed point.
    point: Vector
    bias: NotRequired[float]
    scale: float
    naive_norm: float
    #: The area before pruning. `mass` and `reachable` are also from before pruning.
    area: float
    kept_area: float
    #: The mean probability over the sphere. An explained text lacks the rows that this needs.
    mass: NotRequired[float]
    reachable: bool
    pruned: bool
    duplicate_of: NotRequired[int]
    #: With real states, its share of the wins among those that are held out, before pruning.
    wins: NotRequired[float]
    #: The token's id in the model, for an explained text, where `id` counts only the stored rows.
    model_id: NotRequired[int]


class Report(TypedDict):
    format: int
    settings: SomeSettings
    statistics: Statistics
    #: An explained text has neither of these, and a live model has only the gauge.
    gauge: NotRequired[GaugeEffect]
    pruning: NotRequired[PruningLoss]
    #: The share within `eps` of a border: of the sphere or, with real states, of the held-out ones.
    brittle_share: float
    probe: StateReading
    tokens: list[TokenRecord]
    #: The positions of the letter model's text or an explained one, and what the letter model writes next.
    positions: NotRequired[list[Position]]
    continuation: NotRequired[str]
    #: The rows as they were given. The toy has none, because the settings make it.
    source: NotRequired[StoredSource | StoredExplanation]


def token_table(records: Iterable[TokenRecord]) -> str:
    """Write the tokens as CSV, which reads back as the same vocabulary."""
    first = next(records := iter(records))
    figures = [key for key in list(first)[3:] if key != "duplicate_of"]
    rows = (
        (r["id"], r["label"], *r["point"], *list(r.values())[3 : 3 + len(figures)])
        for r in chain([first], records)
    )
    return write_csv(["id", "label", "x", "y", "z", *figures], rows)


class Recipe(NamedTuple):
    """What a report's numbers were computed from."""

    settings: Settings
    source: Source | None


def read_recipe(report: Mapping[str, object]) -> Recipe:
    """Read a parsed report, which may be damaged. A setting that it lacks has its default."""
    stored = report.get("settings", {})
    if not isinstance(stored, dict):
        raise TokenfieldsError("The report's settings are damaged.")
    settings = Settings().changed(stored)
    return Recipe(settings, Source.from_json(report["source"]) if "source" in report else None)
