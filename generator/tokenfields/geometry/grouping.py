"""Finding points that coincide to within rounding."""

import numpy as np

from tokenfields.geometry.arrays import Floats, Ints, run_starts

# No coordinate plane or diagonal is perpendicular to this, so regular inputs spread out along it.
_SKEW = np.array([0.5377, 0.3119, 0.1013, 0.0491])


def first_of_group(points: Floats, tolerance: float) -> Ints:
    """Return, for each row, the lowest index among the rows that it matches to within `tolerance`.

    Rows are split at the gaps along one coordinate after another, so the cost is that of a few sorts
    however many rows coincide.
    """
    first = np.arange(len(points))
    along = points @ _SKEW[: points.shape[1]]
    order = along.argsort()
    along = along[order]
    close = along[1:] - along[:-1] <= tolerance
    if not close.any():
        return first
    starts = np.concatenate(([True], ~close))
    group = starts.cumsum() - 1
    first[order] = np.minimum.reduceat(order, starts.nonzero()[0])[group]

    # A run is one group already if each of its rows matches the next.
    pair = close.nonzero()[0]
    apart = np.abs(points.take(order[pair], axis=0) - points.take(order[pair + 1], axis=0)) > tolerance
    if not apart.any():
        return first
    mixed = np.zeros(len(points), dtype=bool)
    mixed[group[pair[apart.nonzero()[0]]]] = True
    members, group = order[mixed[group]], group[mixed[group]]
    for column in points.T:
        order = np.lexsort((column[members], group))
        members, starts = members[order], run_starts(group[order])
        starts[1:] |= np.diff(column[members]) > tolerance
        group = starts.cumsum() - 1
    first[members] = np.minimum.reduceat(members, starts.nonzero()[0])[group]
    return first
