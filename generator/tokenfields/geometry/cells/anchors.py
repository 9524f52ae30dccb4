"""A point well inside each cell, for its label."""

import numpy as np

from tokenfields.geometry.arrays import Floats, cross, totals, unit
from tokenfields.geometry.cells.diagram import Diagram
from tokenfields.geometry.cells.winners import beats

_STEPS = 0.5 ** np.arange(1, 9)  # as shares of a border's length


def anchors(points: Floats, bias: Floats, diagram: Diagram) -> tuple[Floats, Floats]:
    """Return a unit vector in each of `diagram.owners`' cells, and its angle in radians from the border."""
    owners, borders = diagram.owners, diagram.borders
    if not len(borders):
        return np.array([[1.0, 0.0, 0.0]]), np.full(1, np.pi)
    left, right = owners.searchsorted(borders.left), owners.searchsorted(borders.right)
    first, second = diagram.adjacency
    caps, cell = beats(points, bias, first, second), owners.searchsorted(first)

    rim = np.arcsin(np.clip(caps.offset, -1, 1))

    def room(candidates: Floats) -> Floats:
        """Return the angle from the border of each of k unit vectors in each cell, as (owners, k)."""
        height = np.clip(np.vecdot(caps.axis[:, None], candidates.take(cell, axis=0)), -1, 1)
        least = np.full(candidates.shape[:2], np.pi)
        np.minimum.at(least, cell, np.arcsin(height) - rim[:, None])
        return np.where(candidates.any(axis=2), least, -np.pi)

    # The centroid points along the outline's integral of x × dx.
    moment = borders.axis * (borders.sweep * (1 - borders.offset**2))[:, None]
    moment += borders.offset[:, None] * cross(borders.axis, borders.end - borders.start)
    size = len(owners)
    centroid = unit(np.stack([totals(left, m, size) - totals(right, m, size) for m in moment.T], axis=1))
    if not bias.any():
        return centroid, room(centroid[:, None])[:, 0]

    # A ring or a cell in pieces may not hold its centroid, so also step in from its longest border.
    longest = np.zeros(size, dtype=np.intp)
    order = np.tile(borders.length, 2).argsort()
    longest[np.concatenate((left, right))[order]] = order
    arcs = borders.take(longest % len(borders))
    middle = arcs.at(arcs.sweep / 2)
    inward = (
        unit(arcs.axis - arcs.offset[:, None] * middle) * np.where(longest < len(borders), 1, -1)[:, None]
    )
    stepped = middle[:, None] + (arcs.length[:, None] * _STEPS)[..., None] * inward[:, None]
    candidates = np.concatenate(
        (centroid[:, None], unit(stepped.reshape(-1, 3)).reshape(size, -1, 3)), axis=1
    )
    rooms = room(candidates)
    return candidates[np.arange(size), rooms.argmax(axis=1)], rooms.max(axis=1)
