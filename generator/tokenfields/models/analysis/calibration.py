"""Score every token for pruning: by its row, by uniform states, and by real ones."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import final

import numpy as np

from tokenfields.geometry.arrays import Floats, Ints, unit
from tokenfields.geometry.criteria import FREQUENCY, MODEL_CRITERIA, Criterion
from tokenfields.head.borders import flip_angles
from tokenfields.head.head import Head
from tokenfields.head.points import Points
from tokenfields.head.stored import Stored, blocks, spread
from tokenfields.models.states.hidden import HiddenStates
from tokenfields.progress import bar

_SCORES_AT_ONCE = 1 << 23
_AREA_SAMPLES = 61_440
_AREA_PRODUCTS = 4e12
_FLIP_STATES = 4096


@final
@dataclass(frozen=True, eq=False)
class Calibration:
    """What real hidden states show.

    Attributes:
        counts: how often each token is the greedy one at the calibration states.
        mass: its mean probability there.
        flip_degrees: the flip angles at some of the held-out states.
    """

    states: HiddenStates
    counts: Ints
    mass: Floats
    flip_degrees: Floats


def calibrate(points: Points, states: HiddenStates) -> Calibration:
    counts, mass = counts_and_mass(points, states.batches(held_out=False), states.count(held_out=False))
    some = states.held_out[spread(len(states.held_out), _FLIP_STATES)]
    with bar("Measuring flip angles", len(some)) as show:
        return Calibration(states.so_far(), counts, mass, flip_angles(points, some, show))


def criterion_scores(head: Head, wins: Ints, real: Calibration | None, seed: int) -> dict[str, Floats]:
    """Each token's score by each criterion that can be had, under its name in an analysis."""

    def score(by: Criterion) -> Stored | None:
        match by:
            case "scale":
                return head.scales
            case "naive":
                return head.naive_norms
            case "area":
                return wins
            case "counts":
                return real and real.counts
            case "mass" | "calmass":
                return real and real.mass
            case "random":
                return np.random.default_rng(seed).random(head.rows)
            case "ids":
                return -np.arange(head.rows)

    found = {name: score(by) for name, by in MODEL_CRITERIA.items()}
    if real and real.states.frequency is not None:
        found[FREQUENCY] = real.states.frequency - np.arange(head.rows) / head.rows  # ties go to low ids
    return {name: values.astype(np.float64) for name, values in found.items() if values is not None}


def predictions(
    points: Points, batches: Iterable[Stored], expected: int, text: str
) -> Iterator[tuple[Ints, Floats]]:
    """The greedy tokens and the probabilities at hidden states, a block at a time."""
    done = 0
    with bar(text, expected) as show:
        for hidden in batches:
            for block in blocks(len(hidden), points.count, _SCORES_AT_ONCE):
                yield _predict(points, hidden[block])
                show(done + block.stop)
            done += len(hidden)


def _predict(points: Points, hidden: Stored) -> tuple[Ints, Floats]:
    head = points.head
    states = head.normalise(hidden)
    scores = points.scores(points.reduce(states))
    winners = scores.argmax(axis=1)
    scores[:, points.is_copy] = scores[:, points.first[points.is_copy]]
    logits = np.multiply(scores, points.logit, dtype=np.float64)
    if head.softcap is not None:  # the cap sees what fixing the gauge took away
        common = states @ head.centre + head.bias[0] - points.bias[0] * points.unit
        logits = head.cap(logits + head.beta * common[:, None])
    logits -= logits.max(axis=1, keepdims=True)
    probabilities = np.exp(logits, out=logits)
    probabilities /= probabilities.sum(axis=1, keepdims=True)
    return winners, probabilities


def counts_and_mass(points: Points, batches: Iterable[Stored], expected: int) -> tuple[Ints, Floats]:
    """How often each token is the greedy one, and its mean probability."""
    counts, mass = np.zeros(points.count, np.intp), np.zeros(points.count)
    for winners, probabilities in predictions(points, batches, expected, "Calibrating"):
        counts += np.bincount(winners, minlength=points.count)
        mass += probabilities.sum(axis=0)
    return counts, mass / counts.sum()


def uniform_wins(points: Points, samples: int | None, seed: int) -> Ints:
    """How many of `samples` states, uniform on the sphere, each token wins.

    By default a large head gets fewer, since each costs more.
    """
    samples = samples or int(np.clip(_AREA_PRODUCTS // (points.count * points.k), 1024, _AREA_SAMPLES))
    random, wins = np.random.default_rng(seed), np.zeros(points.count, np.intp)
    with bar("Sampling uniform area", samples) as show:
        for block in blocks(samples, max(points.count, points.k), 2 * _SCORES_AT_ONCE):
            states = unit(random.standard_normal((block.stop - block.start, points.k)))
            wins += np.bincount(points.scores(states).argmax(axis=1), minlength=points.count)
            show(block.stop)
    return wins
