"""Measure what a head predicts at many states. The products and the softmax are taken on its device."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from tokenfields.geometry.arrays import Floats, Ints, unit
from tokenfields.head.points import Points
from tokenfields.head.stored import Stored, blocks
from tokenfields.progress import bar

_SCORES_AT_ONCE = 1 << 24
_AREA_SAMPLES = 61_440
_AREA_PRODUCTS = 4e12


def predictions(
    points: Points, batches: Iterable[Stored], expected: int, title: str, wide: bool
) -> Iterator[tuple[Ints, Any]]:
    """Yield the greedy tokens at hidden states, and the probabilities on the device, in float64 if `wide`."""
    done = 0
    with bar(title, expected) as show:
        for hidden in batches:
            for block in blocks(len(hidden), points.count, _SCORES_AT_ONCE // 2):
                yield _predict(points, hidden[block], wide)
                show(done + block.stop)
            done += len(hidden)


def _predict(points: Points, hidden: Stored, wide: bool) -> tuple[Ints, Any]:
    head, device, xp = points.head, points.device, points.device.xp
    states = head.normalise(hidden)
    scores = points.scores_on_device(points.reduce(states))
    winners = device.get(scores.argmax(1))
    copies = np.flatnonzero(points.is_copy)
    scores[:, device.put(copies)] = scores[:, device.put(points.first[copies])]
    logits = device.widen(scores) if wide or points.logit > 1e30 else scores  # Those overflow float32.
    logits *= points.logit
    if head.softcap is not None:  # the cap sees what fixing the gauge took away
        common = states @ head.centre + head.bias[0] - points.bias[0] * points.unit
        logits = head.softcap * xp.tanh((logits + device.put(head.beta * common[:, None])) / head.softcap)
    logits -= xp.amax(logits, 1)[:, None]
    probabilities = xp.exp(logits, out=logits)
    probabilities /= probabilities.sum(1)[:, None]
    return winners, probabilities


def counts_and_mass(points: Points, batches: Iterable[Stored], expected: int) -> tuple[Ints, Floats]:
    """Count how often each token is the greedy one, and take its mean probability."""
    counts, mass = np.zeros(points.count, np.intp), np.zeros(points.count)
    for winners, probabilities in predictions(points, batches, expected, "Calibrating", wide=False):
        counts += np.bincount(winners, minlength=points.count)
        mass += points.device.get(probabilities.sum(0))
    return counts, mass / counts.sum()


def uniform_wins(points: Points, samples: int | None, seed: int) -> Ints:
    """Count how many of `samples` states, uniform on the sphere, each token wins.

    By default a large head gets fewer, since each costs more.
    """
    samples = samples or int(np.clip(_AREA_PRODUCTS // (points.count * points.k), 1024, _AREA_SAMPLES))
    random, wins = np.random.default_rng(seed), np.zeros(points.count, np.intp)
    with bar("Sampling uniform area", samples) as show:
        for block in blocks(samples, max(points.count, points.k), _SCORES_AT_ONCE):
            states = unit(random.standard_normal((block.stop - block.start, points.k)))
            winners = points.device.get(points.scores_on_device(states).argmax(1))
            wins += np.bincount(winners, minlength=points.count)
            show(block.stop)
    return wins
