"""The ids that an analysis keeps, and what pruning costs on held-out states."""

import io
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, final

import numpy as np

from tokenfields.errors import Message, Option, TokenfieldsError
from tokenfields.geometry.arrays import Floats, Ints
from tokenfields.head.points import Points
from tokenfields.head.stored import Stored
from tokenfields.models import ranking
from tokenfields.models.ranking import best_first
from tokenfields.models.sources.tokens import Tokens
from tokenfields.models.states.hidden import HiddenStates
from tokenfields.models.states.measuring import predictions
from tokenfields.output.names import KEPT_FILES

KEPT_SHARES = (0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.75, 0.9, 1.0)


@final
@dataclass(frozen=True, eq=False)
class Kept:
    """The `ids` in ascending order, their criterion, how many were protected, and the padding rows."""

    ids: Ints
    by: str
    protected: int
    padding: list[int]

    def files(self) -> dict[str, bytes]:
        array = io.BytesIO()
        np.save(array, self.ids.astype(np.int64))
        listed = (json.dumps(self.ids.tolist()) + "\n").encode()
        return dict(zip(KEPT_FILES, (listed, array.getvalue()), strict=True))


def checked_count(size: str | int, tokens: Tokens, protect: bool) -> int:
    count, needed = ranking.keep_count(size, tokens), int(ranking.protected(tokens).sum())
    if protect and count < needed:
        refusal = (
            "{asked} is fewer than the {needed:,} special and byte-level tokens, which are always kept. "
            "Keep more, or pass {advice}."
        )
        asked, advice = Option("keep", str(size)), Option("protect", False)
        raise TokenfieldsError(Message(refusal, asked=asked, needed=needed, advice=advice))
    return count


def choose_kept(scores: Floats, by: str, size: str | int, tokens: Tokens, protect: bool) -> Kept:
    needed = ranking.protected(tokens) & protect
    ids = ranking.choose(scores, checked_count(size, tokens, protect), tokens, needed)
    return Kept(ids, by, int(needed.sum()), tokens.ids("padding"))


class Cost(NamedTuple):
    """Means over the held-out states.

    Attributes:
        agreement: the share whose greedy token stays.
        lost_mass: the probability of the removed tokens.
        kl: KL(pruned ‖ full) in nats, which at one state is −log of the kept probability.
    """

    agreement: float
    lost_mass: float
    kl: float


@final
@dataclass(frozen=True)
class Costs:
    """`curves` has each criterion's cost at the `KEPT_SHARES`, and `kept` that of the ids asked for."""

    curves: Mapping[str, Sequence[Cost]]
    kept: Cost | None


def pruning_curves(
    points: Points, states: HiddenStates, scores: Mapping[str, Floats], kept: Ints | None
) -> Costs:
    """Measure every set of ids in one pass over the held-out states."""
    sizes = [max(1, round(share * points.count)) for share in KEPT_SHARES]
    sets = [order[:size] for order in map(best_first, scores.values()) for size in sizes]
    held_out = states.batches(held_out=True), states.count(held_out=True)
    costs = iter(pruning_costs(points, *held_out, sets if kept is None else [*sets, kept]))
    return Costs({name: [next(costs) for _ in KEPT_SHARES] for name in scores}, next(costs, None))


def pruning_costs(
    points: Points, batches: Iterable[Stored], expected: int, kept_sets: Sequence[Ints]
) -> list[Cost]:
    member = np.zeros((points.count, len(kept_sets)))
    for column, kept in enumerate(kept_sets):
        member[kept, column] = 1
    device, on_device = points.device, points.device.put(member)
    totals, count = np.zeros((3, len(kept_sets))), 0
    for winners, probabilities in predictions(points, batches, expected, "Measuring pruning", wide=True):
        count += len(winners)
        kept_mass = np.clip(
            device.get(device.multiply(probabilities, on_device)).astype(np.float64),
            np.finfo(np.float64).tiny,
            1,
        )
        kept_mass[:, member.all(axis=0)] = 1
        totals += member[winners].sum(axis=0), (1 - kept_mass).sum(axis=0), -np.log(kept_mass).sum(axis=0)
    return [Cost(*means) for means in (totals.T / count).tolist()]
