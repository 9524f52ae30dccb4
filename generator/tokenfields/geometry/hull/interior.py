"""Dropping, in bulk, the points that lie well inside the hull of a few outlying ones."""

from collections.abc import Callable

import numpy as np

from tokenfields.geometry.arrays import Bools, Floats, Ints, distinct, dot
from tokenfields.geometry.hull.solid import Solid
from tokenfields.geometry.sphere import fibonacci

_DIRECTIONS = fibonacci(48)  # the outlying points are the furthest in these directions
_SAMPLE = 500
_REMOTE = 300  # about this many points furthest from the centre join the sample
_BLOCK = 2048


def outer_points(points: Floats, tolerance: float, hull_of: Callable[[Floats, float], Solid | Ints]) -> Ints:
    """Return the sorted ids of a subset that has every point within `tolerance` of the hull's surface."""
    stride = 1 + len(points) // _SAMPLE
    sample = points[::stride]
    centre = sample.mean(axis=0)
    squares = (points[:, 0] - centre[0]) ** 2
    for k in (1, 2):
        squares += (points[:, k] - centre[k]) ** 2
    ordered = np.sort(squares[::stride])
    if ordered[len(ordered) // 10] > 0.7 * ordered[-1]:  # a thin, round shell
        return np.arange(len(points))

    remote = (squares >= ordered[-1 - _REMOTE // stride]).nonzero()[0]
    candidates = np.concatenate((sample, points.take(remote[:: 1 + len(remote) // (3 * _REMOTE)], axis=0)))
    inner = hull_of(candidates[distinct((_DIRECTIONS @ candidates.T).argmax(axis=1))], tolerance)
    if not isinstance(inner, Solid):
        return np.arange(len(points))
    normals, corners = inner.normals, inner.cloud.points[inner.mesh.triangles[:, 0]] - centre
    depth = dot(normals, corners) - (1e-9 * float(np.abs(corners).max()) + 4 * tolerance)

    def outside(block: Floats) -> Bools:
        result: Bools = np.logical_or.reduce(normals @ (block - centre).T >= depth[:, None])
        return result

    if outside(sample[::4]).mean() > 0.7:  # any other shape with little inside it
        return np.arange(len(points))
    # Most points fall to a cheaper test: the largest ball about the centre that fits inside.
    ids = (squares >= max(float(depth.min()), 0) ** 2).nonzero()[0]
    blocks = np.array_split(ids, 1 + len(ids) // _BLOCK)
    return np.concatenate([block[outside(points.take(block, axis=0))] for block in blocks])
