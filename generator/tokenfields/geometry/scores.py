"""Greedy decoding: who wins at a state, and where one token beats another."""

import numpy as np

from .arcs import Caps
from .arrays import Floats, Ints, norm
from .patches import contenders, nearby_blocks


def winners(points: Floats, bias: Floats, states: Floats) -> Ints:
    """argmax(points @ x + bias) at each of the (m, 3) unit states."""
    result = np.zeros(len(states), dtype=np.intp)
    if not len(states):
        return result
    slack = 1e-12 * float(np.abs(points).max())
    for block in nearby_blocks(states, len(points)):
        ids = contenders(points, bias, states[block], slack)
        for part in np.array_split(block, 1 + len(block) * len(ids) // 500_000):
            result[part] = ids[(states[part] @ points[ids].T + bias[ids]).argmax(axis=1)]
    return result


def beats(points: Floats, bias: Floats, first: Ints, second: Ints) -> Caps:
    """The cap in which each `first` token scores at least as high as its `second`. Their points differ."""
    difference = points[first] - points[second]
    length = norm(difference)
    return Caps(difference / length[:, None], (bias[second] - bias[first]) / length)
