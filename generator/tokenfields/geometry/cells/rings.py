"""Outlines as closed lists of points, for formats that have no arcs."""

from collections.abc import Callable

import numpy as np

from tokenfields.geometry.arrays import Bools, Floats, Ints, ranges
from tokenfields.geometry.cells.arcs import Arcs

_FINEST = 1e-12


def refined_rings(
    arcs: Arcs, too_coarse: Callable[[Ints, Floats, Floats, Floats], Bools]
) -> dict[int, list[Floats]]:
    """Each region's rings as (k, 3) points, with the region on the left and the first point not repeated.

    Steps are halved for as long as `too_coarse` says so, given their arcs and their first, middle and last
    points. The regions on either side of an arc get the same points.
    """
    if not len(arcs):
        return {}
    pieces = np.ceil(arcs.sweep / 0.2).astype(np.intp).clip(1)
    arc, step = ranges(np.zeros(len(arcs), dtype=np.intp), pieces)
    width = (arcs.sweep / pieces)[arc]
    angle = step * width
    found_arcs, found_angles = [arc, np.arange(len(arcs))], [angle, arcs.sweep]
    while len(arc):
        width, these = width / 2, arcs.take(arc)
        split = too_coarse(arc, *(these.at(angle + k * width) for k in range(3))) & (width > _FINEST)
        arc, angle, width = arc[split], angle[split], width[split]
        found_arcs.append(arc)
        found_angles.append(angle + width)
        arc, angle, width = np.tile(arc, 2), np.concatenate((angle, angle + width)), np.tile(width, 2)
    arc, angle = np.concatenate(found_arcs), np.concatenate(found_angles)
    order = np.lexsort((angle, arc))
    arc = arc[order]
    points = arcs.take(arc).at(angle[order])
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
    """Return the area of a flat (k, 2) polygon, which is positive when it runs anticlockwise."""
    x, y = (ring - ring[0]).T
    return float(x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2
