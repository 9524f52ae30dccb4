"""Outlines as closed lists of points, for formats that have no arcs."""

from collections.abc import Callable

import numpy as np

from .arcs import Arcs
from .arrays import Bools, Floats, ranges

_FINEST = 1e-12


def rings(arcs: Arcs, too_far: Callable[[Floats, Floats], Bools]) -> dict[int, list[Floats]]:
    """Each region's rings as (k, 3) points, with the region on the left and the first point not repeated.

    Steps are halved for as long as `too_far` says so of their two ends. The regions on either side of an
    arc get the same points.
    """
    pieces = np.ceil(arcs.sweep / 0.2).astype(np.intp).clip(1)
    arc, step = ranges(np.zeros(len(arcs), dtype=np.intp), pieces + 1)
    angle = step * (arcs.sweep / pieces)[arc]
    while True:
        points = arcs.take(arc).at(angle)
        split = (
            (arc[1:] == arc[:-1]) & (np.diff(angle) > _FINEST) & too_far(points[:-1], points[1:])
        ).nonzero()[0]
        if not len(split):
            break
        arc, angle = (
            np.insert(arc, split + 1, arc[split]),
            np.insert(angle, split + 1, (angle[split] + angle[split + 1]) / 2),
        )
    lines = np.split(points, np.diff(arc).nonzero()[0] + 1)
    directed = [line[:-1] for line in lines] + [line[:0:-1] for line in lines]

    found: dict[int, list[Floats]] = {}
    after = dict(enumerate(arcs.successors.tolist()))
    for first, region in enumerate(np.concatenate((arcs.left, arcs.right)).tolist()):
        ring, current = [], first
        while current in after:
            ring.append(directed[current])
            current = after.pop(current)
        if ring:
            found.setdefault(region, []).append(np.concatenate(ring))
    return found


def signed_area(ring: Floats) -> float:
    """Of a flat (k, 2) polygon: positive when it runs anticlockwise."""
    x, y = (ring - ring[0]).T
    return float(x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2
