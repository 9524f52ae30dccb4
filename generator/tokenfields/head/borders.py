"""The nearest borders of a state's cell, in full dimension."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from tokenfields.geometry.arrays import Floats, Ints, norm
from tokenfields.head.points import Points
from tokenfields.head.stored import Singles, blocks


class Flips(NamedTuple):
    """For each of n states: the greedy token, who takes over at the nearest border, and how far that is.

    Where no turn changes the winner, the rival is -1 and the angle is infinite.
    """

    winners: Ints
    rivals: Ints
    degrees: Floats


def nearest_borders(points: Points, states: Floats, count: int) -> Iterator[tuple[int, Ints, Floats]]:
    """Yield for each unit state (k coordinates) its winner, and up to `count` rivals with their angles.

    The border with a rival is the circle g·x + c = 0, at the angle asin(g·x / ‖g‖) + asin(c / ‖g‖).
    That is never less than lead / ‖g‖, which picks out the few rivals worth computing exactly.
    A state that the norm's epsilon leaves inside the sphere keeps its length as it turns.
    """
    lengths = ((points.head.scales / points.unit) ** 2).astype(np.float32)
    for block in blocks(len(states), points.count):
        scores = points.scores(states[block])
        winners = [_exact_winner(points, *pair) for pair in zip(states[block], scores, strict=True)]
        products = points.device.get(points.products(points.matrix[winners]))
        for state, winner, score, product in zip(states[block], winners, scores, products, strict=True):
            distance = np.sqrt(np.maximum(lengths + lengths[winner] - 2 * product, 0) + 2 * points.error)
            floor = (score[winner] - score - points.error) / distance
            floor[winner] = np.inf
            likely = np.argpartition(floor, min(count, points.count) - 1)[:count]
            limit = _angles(points, winner, likely, state).max()
            rivals = np.flatnonzero((floor <= limit) & np.isfinite(floor))
            angles = _angles(points, winner, rivals, state)
            order = np.argsort(angles, kind="stable")[: min(count, int(np.isfinite(angles).sum()))]
            yield winner, rivals[order], angles[order]


def flips(points: Points, states: Floats, report: Callable[[int], None] = lambda done: None) -> Flips:
    """Find the nearest border at each normalised state, (n, d). `report` hears how many are done."""
    found = Flips(np.zeros(len(states), np.intp), np.full(len(states), -1), np.full(len(states), np.inf))
    for at, (winner, rivals, angles) in enumerate(nearest_borders(points, points.reduce(states), 1)):
        found.winners[at] = winner
        if len(rivals):
            found.rivals[at], found.degrees[at] = rivals[0], np.degrees(angles[0])
        report(at + 1)
    return found


def _exact_winner(points: Points, state: Floats, scores: Singles) -> int:
    close = np.flatnonzero(scores >= scores.max() - points.error)
    return int(close[(points.exact(close) @ state + points.bias[close]).argmax() if len(close) > 1 else 0])


def _angles(points: Points, winner: int, rivals: Ints, state: Floats) -> Floats:
    return turns_to_borders(*points.gaps(winner, rivals), state, points.tolerance)


def turns_to_borders(gaps: Floats, offsets: Floats, state: Floats, tolerance: float = 0) -> Floats:
    """Return the least turn of a state, in radians, that puts each rival ahead, or infinity.

    `gaps` and `offsets` are the winner's row and bias less each rival's.
    """
    distance = norm(gaps) * np.sqrt(state @ state)
    meets = distance > np.maximum(offsets, tolerance * np.sqrt(state @ state))
    sines = np.stack([gaps @ state, offsets]) / np.where(meets, distance, 1)
    return np.where(meets, np.maximum(np.arcsin(np.clip(sines, -1, 1)).sum(axis=0), 0), np.inf)
