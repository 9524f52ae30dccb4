"""The nearest borders of a state's cell, in full dimension."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from tokenfields.geometry.arrays import Floats, Ints, norm
from tokenfields.head.scorer import Scorer
from tokenfields.head.stored import Stored, blocks

#: So many scores are held at once. With fewer, a large head's products would wait for memory.
_SCORES = 1 << 25


class Flips(NamedTuple):
    """For each of n states: the greedy token, who takes over at the nearest border, and how far that is.

    Where no turn changes the winner, the rival is -1 and the angle is infinite.
    """

    winners: Ints
    rivals: Ints
    degrees: Floats


class Borders(NamedTuple):
    """A state's winner, its nearest rivals with their angles in radians, and every token's quick score."""

    winner: int
    rivals: Ints
    angles: Floats
    scores: Stored


def nearest_borders(scorer: Scorer, states: Floats, count: int) -> Iterator[Borders]:
    """Find up to `count` nearest borders of each unit state, in k coordinates.

    The border with a rival is the circle g·x + c = 0, at the angle asin(g·x / ‖g‖) + asin(c / ‖g‖).
    That is never less than lead / ‖g‖, which picks out the few rivals worth computing exactly.
    A state that the norm's epsilon leaves inside the sphere keeps its length as it turns.
    """
    for block in blocks(len(states), scorer.count, _SCORES):
        scores = scorer.scores(states[block])
        winners = [_exact_winner(scorer, *pair) for pair in zip(states[block], scores, strict=True)]
        distinct, places = np.unique(winners, return_inverse=True)
        products = scorer.device.get(scorer.products(scorer.exact(distinct)))
        for state, winner, score, place in zip(states[block], winners, scores, places, strict=True):
            squares = scorer.squares + scorer.squares[winner] - 2 * products[place]
            floor = (score[winner] - score - scorer.error) / np.sqrt(abs(squares) + 2 * scorer.error)
            floor[winner] = np.inf
            likely = np.argpartition(floor, min(count, scorer.count) - 1)[:count]
            limit = _angles(scorer, winner, likely, state).max()
            rivals = np.flatnonzero((floor <= limit) & np.isfinite(floor))
            angles = _angles(scorer, winner, rivals, state)
            order = np.argsort(angles, kind="stable")[: min(count, int(np.isfinite(angles).sum()))]
            yield Borders(winner, rivals[order], angles[order], score)


def flips(scorer: Scorer, states: Floats, report: Callable[[int], None] = lambda done: None) -> Flips:
    """Find the nearest border at each normalised state, (n, d). `report` hears how many are done."""
    found = Flips(np.zeros(len(states), np.intp), np.full(len(states), -1), np.full(len(states), np.inf))
    for at, (winner, rivals, angles, _) in enumerate(nearest_borders(scorer, scorer.reduce(states), 1)):
        found.winners[at] = winner
        if len(rivals):
            found.rivals[at], found.degrees[at] = rivals[0], np.degrees(angles[0])
        report(at + 1)
    return found


def _exact_winner(scorer: Scorer, state: Floats, scores: Stored) -> int:
    close = np.flatnonzero(scores >= scores.max() - scorer.error)
    return int(close[scorer.exact_scores(close, state).argmax() if len(close) > 1 else 0])


def _angles(scorer: Scorer, winner: int, rivals: Ints, state: Floats) -> Floats:
    return turns_to_borders(*scorer.gaps(winner, rivals), state, scorer.tolerance)


def turns_to_borders(gaps: Floats, offsets: Floats, state: Floats, tolerance: float = 0) -> Floats:
    """Return the least turn of a state, in radians, that puts each rival ahead, or infinity.

    `gaps` and `offsets` are the winner's row and bias less each rival's.
    """
    distance = norm(gaps) * np.sqrt(state @ state)
    meets = distance > np.maximum(offsets, tolerance * np.sqrt(state @ state))
    sines = np.stack([gaps @ state, offsets]) / np.where(meets, distance, 1)
    return np.where(meets, np.maximum(np.arcsin(np.clip(sines, -1, 1)).sum(axis=0), 0), np.inf)
