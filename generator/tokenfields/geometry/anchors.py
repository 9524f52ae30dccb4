"""A point well inside each cell, for its label."""

import numpy as np

from .arrays import Floats, cross, dot, totals, unit
from .diagram import Diagram
from .scores import beats


def anchors(points: Floats, bias: Floats, diagram: Diagram) -> tuple[Floats, Floats]:
    """For each of `diagram.owners`: a unit vector, and its distance in radians from the cell's border."""
    owners, borders = diagram.owners, diagram.borders
    if not len(borders):
        return np.array([[1.0, 0.0, 0.0]]), np.full(1, np.pi)
    left, right = owners.searchsorted(borders.left), owners.searchsorted(borders.right)
    first, second = diagram.adjacency
    caps, cell = beats(points, bias, first, second), owners.searchsorted(first)

    def room(candidates: Floats) -> Floats:
        height = np.clip(dot(caps.axis, candidates[cell]), -1, 1)
        least = np.full(len(owners), np.pi)
        np.minimum.at(least, cell, np.arcsin(height) - np.arcsin(np.clip(caps.offset, -1, 1)))
        return np.where(candidates.any(axis=1), least, -np.pi)

    # The centroid points along the outline's integral of x × dx.
    moment = borders.axis * (borders.sweep * (1 - borders.offset**2))[:, None]
    moment += borders.offset[:, None] * cross(borders.axis, borders.end - borders.start)
    size = len(owners)
    best = unit(np.stack([totals(left, m, size) - totals(right, m, size) for m in moment.T], axis=1))
    best_room = room(best)
    if not bias.any():
        return best, best_room

    # A ring or a cell in pieces may not hold its centroid, so also step in from its longest border.
    longest = np.zeros(size, dtype=np.intp)
    order = np.tile(borders.length, 2).argsort()
    longest[np.concatenate((left, right))[order]] = order
    arcs = borders.take(longest % len(borders))
    middle = arcs.at(arcs.sweep / 2)
    inward = (
        unit(arcs.axis - arcs.offset[:, None] * middle) * np.where(longest < len(borders), 1, -1)[:, None]
    )
    for step in 0.5 ** np.arange(1, 9):
        candidate = unit(middle + (step * arcs.length)[:, None] * inward)
        candidate_room = room(candidate)
        better = candidate_room > best_room
        best[better], best_room[better] = candidate[better], candidate_room[better]
    return best, best_room
