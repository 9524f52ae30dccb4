"""How small a turn of the hidden state changes the greedy token. Everything here is exact."""

from typing import NamedTuple

import numpy as np

from tokenfields.geometry.arrays import Floats, Ints, cross, dot, norm, ranges, totals
from tokenfields.geometry.cells.arcs import Arcs
from tokenfields.geometry.cells.biased import triples
from tokenfields.geometry.cells.cutting import HalfSpaces, cut_circles, on_grid
from tokenfields.geometry.cells.diagram import Diagram
from tokenfields.geometry.cells.winners import beats, owners_at
from tokenfields.geometry.sphere import SPHERE, TAU, frames

_TURNS = np.array([[-TAU], [0], [TAU]])
_PAIRS = 200_000  # pairs of a state and a border that are handled at once


class Flip(NamedTuple):
    winner: int
    angle: float | None  # radians; None when one token has the whole sphere
    successor: int | None
    towards: Floats | None  # the nearest state at which the successor ties


def flip(points: Floats, bias: Floats, diagram: Diagram, state: Floats) -> Flip:
    """Find the winner at a unit state, and the smallest turn that changes it."""
    owners = diagram.owners
    winner = int(owners[(points[owners] @ state + bias[owners]).argmax()])
    rivals = diagram.neighbours(winner)
    if not len(rivals):
        return Flip(winner, None, None, None)
    caps = beats(points, bias, np.full(len(rivals), winner), rivals)
    height = caps.axis @ state
    across = norm(cross(caps.axis, np.broadcast_to(state, caps.axis.shape)))
    angles = np.maximum(np.arctan2(height, across) - np.arcsin(np.clip(caps.offset, -1, 1)), 0)
    k = int(angles.argmin())
    away = (height[k] * state - caps.axis[k]) / across[k] if across[k] > 1e-9 else frames(state[None])[0][0]
    return Flip(
        winner, float(angles[k]), int(rivals[k]), np.cos(angles[k]) * state + np.sin(angles[k]) * away
    )


def flip_angles(points: Floats, bias: Floats, diagram: Diagram, states: Floats) -> Floats:
    """The flip angle at each of the (m, 3) unit states, in radians. It is infinite where nothing flips."""
    first, second = diagram.adjacency
    caps, winners = beats(points, bias, first, second), owners_at(points, bias, diagram, states)
    starts = first.searchsorted(winners)
    counts = first.searchsorted(winners, "right") - starts
    angles = np.full(len(states), np.inf)
    for block in np.array_split(np.arange(len(states)), 1 + counts.sum() // _PAIRS):
        state, border = ranges(starts[block], counts[block])
        height = np.clip(dot(caps.axis[border], states[block[state]]), -1, 1)
        np.minimum.at(
            angles, block[state], np.arcsin(height) - np.arcsin(np.clip(caps.offset[border], -1, 1))
        )
    return angles.clip(0)


def cone_shares(points: Floats, bias: Floats, diagram: Diagram, state: Floats, angle: float) -> Floats:
    """Each token's share of the states within `angle` radians (at most π/4) of `state`."""
    if angle < 1e-6:
        return totals(np.array([flip(points, bias, diagram, state).winner]), np.ones(1), len(points))
    angle *= 1 - 1e-7  # so that the cone's rim never runs along a circular border
    rim, borders = np.cos(angle), diagram.borders

    # The part of each border inside the cone. Its circle is inside for `half` either side of `nearest`.
    height = borders.axis @ state
    amplitude = np.sqrt((1 - borders.offset**2) * np.maximum(1 - height**2, 0))
    level = borders.offset * height - rim
    near = level + amplitude > 0
    borders = borders.take(near)
    half = np.arccos(np.clip(-level[near] / np.maximum(amplitude[near], 1e-300), -1, 1))
    nearest = borders.angle_towards(np.broadcast_to(state, borders.axis.shape)) + _TURNS
    begin, end = np.maximum(nearest - half, 0), np.minimum(nearest + half, borders.sweep)
    inside = begin < end
    part, begin, end = borders.take(inside.nonzero()[1]), begin[inside], end[inside]
    piece = Arcs(part.left, part.right, part.axis, part.offset, part.at(begin), part.at(end), end - begin)
    swept = (piece.fan_areas(state) + TAU) % SPHERE - TAU
    area = totals(piece.left, swept, len(points)) - totals(piece.right, swept, len(points))

    # The rim closes each outline. It changes hands only where a piece of border ends.
    first, second = (spoke[0] for spoke in frames(state[None]))
    ends = np.concatenate((piece.start, piece.end))
    azimuth = np.sort(np.append(np.arctan2(ends @ second, ends @ first), 1.0))
    span = np.diff(azimuth, append=azimuth[0] + TAU)
    middle = (azimuth + span / 2)[:, None]
    on_rim = rim * state + np.sin(angle) * (np.cos(middle) * first + np.sin(middle) * second)
    owner = owners_at(points, bias, diagram, on_rim)
    depth = 2 * np.sin(angle / 2) ** 2
    area = np.maximum(area + totals(owner, span * depth, len(area)), 0)
    result: Floats = area / area.sum()
    return result


class Band(NamedTuple):
    share: float
    outline: Arcs  # the band is region −1, on the right


def brittle_band(points: Floats, bias: Floats, diagram: Diagram, angle: float) -> Band:
    """Find the states within `angle` radians of a border: what is left once every cell shrinks by that."""
    if not len(diagram.borders) or angle < 1e-9:
        return Band(0.0, Arcs.none())

    first, second = diagram.adjacency
    caps = beats(points, bias, first, second)
    radius = np.arccos(np.clip(caps.offset, -1, 1)) - angle
    shrunk = on_grid(caps.axis, np.where(radius > 0, -np.cos(radius), -2.0))
    keys = first * np.int64(len(points)) + second

    def core(token: Ints, neighbour: Ints) -> HalfSpaces:
        """Where each token beats its neighbour by the angle or more."""
        result: HalfSpaces = shrunk[keys.searchsorted(token * np.int64(len(points)) + neighbour)]
        return result

    parts = []
    for left, right, pair, third in triples(first, second, np.ones(len(first), dtype=bool)):
        # Of two neighbours that give the very same circle, the first draws it.
        circles, walls, outside = core(left, right), core(left[pair], third), np.full(len(left), -1)
        parts.append(cut_circles(left, outside, circles, pair, walls, third < right[pair]))
    cores = Arcs.join(parts)
    if bias.any():  # a stray piece can lie where a token that is no neighbour wins
        middle = cores.at(cores.sweep / 2)
        top = owners_at(points, bias, diagram, middle)
        cores = cores.take(
            dot(points[cores.left] - points[top], middle) + (bias[cores.left] - bias[top]) >= 0
        )
    safe = np.clip(cores.enclosed(len(points)), 0, diagram.area)
    return Band(float(max(1 - safe.sum(), 0)), cores)
