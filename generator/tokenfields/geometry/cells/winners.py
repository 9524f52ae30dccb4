"""Greedy decoding: who wins at a state, and where one token beats another."""

import numpy as np

from tokenfields.geometry.arrays import Floats, Ints, norm
from tokenfields.geometry.cells.arcs import Caps
from tokenfields.geometry.cells.diagram import Diagram
from tokenfields.geometry.patches import contenders, nearby_blocks

_DENSE = 30_000  # up to this many scores, ruling tokens out costs more than scoring them


def winners(points: Floats, bias: Floats, states: Floats) -> Ints:
    """Return argmax(points @ x + bias) at each of the (m, 3) unit states."""
    if len(states) * len(points) <= _DENSE:
        return _best(points, bias, states)
    result = np.zeros(len(states), dtype=np.intp)
    slack = 1e-12 * float(np.abs(points).max())
    for block in nearby_blocks(states, len(points)):
        ids = contenders(points, bias, states[block], slack)
        for part in np.array_split(block, 1 + len(block) * len(ids) // 500_000):
            result[part] = ids[_best(points[ids], bias[ids], states[part])]
    return result


def owners_at(points: Floats, bias: Floats, diagram: Diagram, states: Floats) -> Ints:
    """The token whose cell in `diagram` holds each of the (m, 3) unit states."""
    owners = diagram.owners
    return owners[winners(points[owners], bias[owners], states)]


def _best(points: Floats, bias: Floats, states: Floats) -> Ints:
    result: Ints = (states @ points.T + bias).argmax(axis=1)
    return result


def beats(points: Floats, bias: Floats, first: Ints, second: Ints) -> Caps:
    """The cap in which each `first` token scores at least as high as its `second`. Their points differ."""
    difference = points.take(first, axis=0) - points.take(second, axis=0)
    length = norm(difference)
    return Caps(difference / length[:, None], (bias[second] - bias[first]) / length)
