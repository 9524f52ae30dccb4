"""Probabilities at a state, and their averages over many states or over the whole sphere."""

from collections.abc import Generator
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import NamedTuple, TypeVar

import numpy as np

from tokenfields.geometry.arrays import Floats, Ints, dot, norm
from tokenfields.geometry.boxes import Boxes, into_boxes, share_out
from tokenfields.geometry.expansion import REACH, TERMS, state_terms
from tokenfields.geometry.patches import best_leads, contenders, global_contenders, nearby_blocks
from tokenfields.geometry.sphere import SPHERE, fibonacci

T = TypeVar("T")
# Long computations are generators that yield between blocks of work, so that the page can put one aside.
Steps = Generator[None, None, T]


def finish(steps: Steps[T]) -> T:
    """Run a stepwise computation to its end."""
    try:
        while True:
            next(steps)
    except StopIteration as stop:
        result: T = stop.value
        return result


MASS_ERROR = 1e-3
_NODE_COUNTS = [4**k for k in range(4, 10)]
_LOGITS_PER_STEP = 6  # the most that a lattice resolves between neighbouring states
_ENOUGH_FOR_STEPS = 4**8  # states; a hard border's error is then about 1e-4
FEW = 2000  # up to this many tokens are scored one by one
_NEGLIGIBLE = 16  # a share of exp(−16) is 1e-7
_BINS = np.arange(-40.0, 1)  # logits behind the leader, for a histogram of unlikely tokens
_BOX_COST = 3  # tokens that could be scored in the time that a box adds


@dataclass(frozen=True, eq=False)
class Readout:
    """The logits β · (points @ x + bias).

    With a soft cap they become cap · tanh(logit / cap). That is not gauge-invariant, so the `mean` point
    that fixing the gauge took away is added back first.
    """

    points: Floats
    bias: Floats
    beta: float
    cap: float | None = None
    mean: Floats = field(default_factory=lambda: np.zeros(3))

    def only(self, ids: Ints) -> "Readout":
        return replace(self, points=self.points[ids], bias=self.bias[ids])

    @cached_property
    def _weights(self) -> Floats:
        return np.ascontiguousarray(self.beta * self.points.T)

    @cached_property
    def _has_bias(self) -> bool:
        return bool(self.bias.any())

    def logits(self, states: Floats) -> Floats:
        """Return the (m, n) logits at (m, 3) unit states."""
        logits = states @ self._weights
        if self._has_bias:
            logits += self.beta * self.bias
        if self.cap is not None:
            logits = self.cap * np.tanh((logits + self.beta * (states @ self.mean)[:, None]) / self.cap)
        return logits


class Distribution(NamedTuple):
    probabilities: Floats
    entropy: Floats  # nats
    log_total: Floats  # log Σ exp(logit)


def softmax(logits: Floats) -> Distribution:
    """The distribution in each row of (m, n) logits."""
    top = logits.max(axis=1)
    shifted = logits - top[:, None]
    weights = np.exp(shifted)
    total = weights.sum(axis=1)
    weights /= total[:, None]
    log_total = np.log(total)
    return Distribution(weights, log_total - dot(weights, shifted), top + log_total)


class Average(NamedTuple):
    mass: Floats
    entropy: float
    log_total: float
    states: Floats


class _Sources(NamedTuple):
    """What is scored at each state in place of all the `tokens`: any boxes, and then the other tokens."""

    tokens: int
    readout: Readout
    boxes: Boxes | None = None

    def likely(self, states: Floats) -> Ints:
        """Select what to score. The rest has negligible total probability at each of these states."""
        points, bias, boxes = self.readout.points, self.readout.bias, self.boxes
        if boxes is None:
            return contenders(points, bias, states, _slack(self.readout))
        leader, lead = best_leads(points, bias, states)
        # Each token of a box scores at most `REACH` above it, and the best at most that much below.
        lead[: len(boxes)] += np.log(np.diff(boxes.bounds)) + REACH
        lead += REACH if leader < len(boxes) else 0
        bins = np.clip(np.ceil(lead) - _BINS[0], 0, len(_BINS) - 1).astype(np.intp)
        below = (np.bincount(bins, minlength=len(_BINS)) * np.exp(_BINS)).cumsum()
        return np.flatnonzero(bins >= below.searchsorted(np.exp(-_NEGLIGIBLE)))


def _slack(readout: Readout) -> float:
    """Return how far behind the best score tokens must be for their total probability to be negligible."""
    if readout.cap or readout.beta == 0:
        return np.inf
    return float(_NEGLIGIBLE + np.log(len(readout.points))) / readout.beta


def _sources(readout: Readout, boxed: bool) -> Steps[_Sources]:
    count = len(readout.points)
    if count <= FEW or readout.cap or not boxed:
        return _Sources(count, readout)
    ids = global_contenders(readout.points, readout.bias, _slack(readout))
    yield
    rows, bias = readout.beta * readout.points, readout.beta * readout.bias
    boxes = yield from into_boxes(rows, bias, ids)
    rows, bias = np.vstack((boxes.centres, rows[boxes.loose])), np.append(boxes.levels, bias[boxes.loose])
    return _Sources(count, Readout(rows, bias, 1.0), boxes)


def average(readout: Readout, states: Floats, boxed: bool = True) -> Steps[Average]:
    """Average probabilities and entropy over unit states. Tokens too unlikely to add 1e-7 are skipped.

    A large vocabulary is summed in boxes, which changes a probability by at most 2e-5 of itself. That can
    reorder tokens of negligible mass, so what decides which tokens a link prunes is never `boxed`.
    """
    return (yield from _average((yield from _sources(readout, boxed)), states))


def _average(sources: _Sources, states: Floats) -> Steps[Average]:
    readout, boxes = sources.readout, sources.boxes
    sums, entropy, log_total = np.zeros(len(readout.points)), 0.0, 0.0
    gathered = np.zeros((len(boxes or ()), TERMS))
    for block in nearby_blocks(states, len(sums)):
        ids = sources.likely(states[block])
        local, boxed = readout.only(ids), ids[: ids.searchsorted(len(gathered))]
        values = boxes.values.take(boxed, axis=0) if boxes else gathered
        near = np.zeros(values.shape)
        steps = 1 + len(block) * (len(ids) + _BOX_COST * len(boxed)) // 150_000
        for part in np.array_split(block, min(len(block), steps)):
            logits = local.logits(states[part])
            if len(boxed):
                terms = state_terms(states[part])
                inside = terms @ values.T
                log_inside = np.log(inside)
                logits[:, : len(boxed)] += log_inside
            here = softmax(logits)
            if len(boxed):
                shares = here.probabilities[:, : len(boxed)]
                near += (shares / inside).T @ terms
                entropy += float(dot(shares, log_inside).sum())
            sums[ids] += here.probabilities.sum(axis=0)
            entropy += float(here.entropy.sum())
            log_total += float(here.log_total.sum())
            yield
        if len(boxed):
            gathered[boxed] += near
    mass = sums
    if boxes is not None:
        mass = np.zeros(sources.tokens)
        members = yield from share_out(boxes, gathered)
        mass[boxes.members], mass[boxes.loose] = members, sums[len(boxes) :]
        # The entropy within a box is the log of its sum, less the mean of its members' remainders.
        entropy -= float(dot(gathered, boxes.moments).sum() + members @ boxes.bias_offsets)
    return Average(mass / len(states), entropy / len(states), log_total / len(states), states)


def sphere_average(readout: Readout, boxed: bool = True) -> Steps[Average]:
    """Average the softmax over the whole sphere, with every mass within `MASS_ERROR`.

    A Fibonacci lattice is refined fourfold until the masses, taken as a vector, move by less than half of
    that. Two coarse lattices can agree by chance about a band that is thinner than their spacing. So their
    agreement counts only once the spacing resolves the softmax, or is fine enough for a step function.
    """
    counts = _NODE_COUNTS if len(readout.points) > FEW else _NODE_COUNTS[1:]
    # No two logits part faster than this, per radian.
    sharpness = 2 * readout.beta * float(norm(readout.points - readout.points.mean(axis=0)).max())
    trusted = min(SPHERE * (sharpness / _LOGITS_PER_STEP) ** 2, _ENOUGH_FOR_STEPS)
    yield
    sources = yield from _sources(readout, boxed)
    result = yield from _average(sources, _lattice(counts[0]))
    for count in counts[1:]:
        coarse, result = result, (yield from _average(sources, _lattice(count)))
        change = result.mass - coarse.mass
        agree = change @ change < (MASS_ERROR / 2) ** 2 and abs(result.entropy - coarse.entropy) < MASS_ERROR
        if agree and count >= trusted:
            break
    return result


_lattice = lru_cache(maxsize=len(_NODE_COUNTS))(fibonacci)
