"""Cutting circles on the sphere down to their parts inside some half-spaces, however nearly these coincide.

A half-space is four whole numbers (a, b, c, d), and holds the states with a·x + b·y + c·z + d ≥ 0. Floating
point says where a wall crosses a circle only if it crosses steeply or misses clearly, and Python's integers
work out the rest. So every arc's ends are right to about 1e-13, and arcs that share a corner agree on it.
"""

from typing import Any, NamedTuple

import numpy as np

from tokenfields.geometry.arrays import Bools, Floats, Ints, dot, norm, run_starts
from tokenfields.geometry.cells.arcs import Arcs, Caps
from tokenfields.geometry.sphere import TAU, frames

HalfSpaces = np.ndarray[tuple[Any, ...], np.dtype[np.int64]]

_GRID = 2.0**60
SMALLEST_CAP = 1e-14  # the height below which a circle is a point
_SHORTEST = 1e-11  # radians; shorter arcs are corners
_SLIGHTEST = 1e-13  # radians; a wall that spares or shuts less of a circle only touches it
_STEEP, _CLEAR = 1e-6, 1e-7


def on_grid(vectors: Floats, constants: Floats) -> HalfSpaces:
    """Round numbers under 8 in size to whole multiples of 2⁻⁶⁰, as (n, 4), so that differences are exact."""
    return np.rint(np.column_stack((vectors, constants)) * _GRID).astype(np.int64)


class _Rings(NamedTuple):
    """Circles, each the points centre + cos(t) · first + sin(t) · second."""

    caps: Caps
    radius: Floats
    centre: Floats
    first: Floats
    second: Floats


def cut_circles(
    left: Ints, right: Ints, circles: HalfSpaces, circle: Ints, walls: HalfSpaces, yields: Bools
) -> Arcs:
    """Return the parts of each circle that lie inside all of its walls.

    Args:
        left, right: the regions on each circle's inner and outer side.
        circles: half-spaces, whose edges on the sphere are the circles.
        circle: for each wall, in ascending order, the circle that it belongs to.
        yields: for each wall, whether it shuts its circle if that is the wall's own edge too.
    """
    caps, unit_walls = _as_caps(circles), _as_caps(walls)
    radius = np.sqrt(np.maximum(1 - caps.offset**2, 0))
    spokes = (spoke * radius[:, None] for spoke in frames(caps.axis))
    rings = _Rings(caps, radius, caps.axis * caps.offset[:, None], *spokes)
    alive = np.abs(caps.offset) < 1 - SMALLEST_CAP

    # Along a circle, the height inside a wall is level + amplitude · cos(angle − phase). So the wall spares
    # the angles within `half` of `phase`.
    cosine, sine = dot(unit_walls.axis, rings.first[circle]), dot(unit_walls.axis, rings.second[circle])
    amplitude = np.hypot(cosine, sine)
    level = np.clip(dot(unit_walls.axis, rings.centre[circle]) - unit_walls.offset, -2, 2)
    steepness = (amplitude - level) * (amplitude + level)
    phase, half = np.arctan2(sine, cosine), np.arctan2(np.sqrt(np.maximum(steepness, 0)), -level)
    unsure = ((steepness < _STEEP) & (np.abs(level) - amplitude < _CLEAR)).nonzero()[0]
    half[unsure] = np.pi

    # Whole numbers are slow, and a few walls are enough to shut most circles. So they come in growing rounds.
    for most in (4, 32, len(walls)):
        owner, begin, end = _spared(rings.radius, alive, circle, phase, half)
        alive = np.bincount(owner, minlength=len(alive)) > 0
        unsure = unsure[alive[circle[unsure]]]
        if not len(unsure):
            break
        now = _scrambled_places(circle[unsure]) < most
        chosen, unsure = unsure[now], unsure[~now]
        own = circle[chosen]
        phase[chosen], half[chosen] = _exact_crossings(
            circles[own], walls[chosen], yields[chosen], rings.first[own], rings.second[own]
        )
    else:
        owner, begin, end = _spared(rings.radius, alive, circle, phase, half)

    start, stop = (
        rings.centre[owner]
        + np.cos(t)[:, None] * rings.first[owner]
        + np.sin(t)[:, None] * rings.second[owner]
        for t in (begin, end)
    )
    return Arcs(left[owner], right[owner], *caps.take(owner), start, stop, end - begin)


def _as_caps(half_spaces: HalfSpaces) -> Caps:
    numbers = half_spaces.astype(np.float64)
    length = norm(numbers[:, :3])
    return Caps(numbers[:, :3] / length[:, None], -numbers[:, 3] / length)


def _scrambled_places(groups: Ints) -> Ints:
    """Each element's place within its run of equal groups, in an order that has nothing to do with ids."""
    order = np.lexsort((np.arange(len(groups)) * 0.6180339887498949 % 1, groups))
    places = np.empty(len(groups), dtype=np.intp)
    places[order] = np.arange(len(groups)) - groups.searchsorted(groups)
    return places


def _exact_crossings(
    circles: HalfSpaces, walls: HalfSpaces, yields: Bools, first: Floats, second: Floats
) -> tuple[Floats, Floats]:
    """Compute `phase` and `half` in exact integer arithmetic. Every term is scaled by |normal|²."""
    normal, constant = circles[:, :3].astype(object), circles[:, 3].astype(object)
    slope, height = walls[:, :3].astype(object), walls[:, 3].astype(object)
    squared, along = (normal * normal).sum(axis=1), (normal * slope).sum(axis=1)
    across = (slope * squared[:, None] - normal * along[:, None]).astype(np.float64)
    level = height * squared - constant * along
    amplitude_squared = ((slope * slope).sum(axis=1) * squared - along * along) * (
        squared - constant * constant
    )
    steepness = (amplitude_squared - level * level).astype(np.float64)
    levels = level.astype(np.float64)
    half = np.arctan2(np.sqrt(np.maximum(steepness, 0)), -levels)
    same = (steepness == 0) & (levels == 0)
    half[same] = np.where(yields[same], 0, np.pi)
    return np.arctan2(dot(across, second), dot(across, first)), half


def _spared(
    radius: Floats, alive: Bools, circle: Ints, phase: Floats, half: Floats
) -> tuple[Ints, Floats, Floats]:
    """Find the stretches of `alive` circles that no wall cuts off: their circles, first and last angles."""
    alive = alive.copy()
    alive[circle[half < _SLIGHTEST]] = False
    cuts = (half < np.pi - _SLIGHTEST) & alive[circle]
    circle, phase, half = circle[cuts], phase[cuts], half[cuts]

    # Sweep each circle, counting the walls that shut it. An arc runs from where that count falls to zero.
    shuts, opens = (phase + half) % TAU, (phase - half) % TAU
    shut_at_zero = np.bincount(circle[opens < shuts], minlength=len(alive))
    angle, owner = np.concatenate((shuts, opens)), np.concatenate((circle, circle))
    order = np.lexsort((angle, owner))
    angle, owner = angle[order], owner[order]
    depth = np.where(order < len(circle), 1, -1).cumsum() + shut_at_zero[owner]
    begins = run_starts(owner)
    until = np.roll(angle, -1)
    until[np.roll(begins, -1)] = angle[begins] + TAU
    free = (depth == 0) & ((until - angle) * radius[owner] > _SHORTEST)

    alive[circle] = False
    whole = alive.nonzero()[0]
    return (
        np.concatenate((owner[free], whole)),
        np.concatenate((angle[free], np.zeros(len(whole)))),
        np.concatenate((until[free], np.full(len(whole), TAU))),
    )
