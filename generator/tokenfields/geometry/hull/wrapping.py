"""The hull of a few hundred points, by gift wrapping around all open edges at once.

Every face is set against every point. That is quadratic, but it takes only a handful of rounds of dense
products, and for a small vocabulary the number of NumPy calls is what costs time.

Faces are found by guesswork in floating point and then proved: each must have all other points below it
by more than rounding. A closed surface of such faces can only be the hull.
"""

import numpy as np

from tokenfields.geometry.arrays import Floats, Ints, cross, dot, unit
from tokenfields.geometry.hull.mesh import Mesh
from tokenfields.geometry.hull.predicates import Cloud
from tokenfields.geometry.sphere import fibonacci

_SEEDS = fibonacci(20)  # directions in which the first faces are looked for


def wrap(cloud: Cloud) -> Mesh | None:
    """The hull of `cloud`, or None if some face has a fourth point in its plane, to within rounding."""
    columns = np.ascontiguousarray(cloud.homogeneous.T)
    half_edges: dict[tuple[int, int], int] = {}
    with np.errstate(divide="ignore", invalid="ignore"):
        tail, head, normal = _first_edges(cloud.homogeneous[:, :3])
        height = _measure(cloud, normal, tail) @ columns
        while True:
            apex = _pivot(cloud, columns, tail, head, normal, height)
            faces = []
            for a, b, c in zip(head.tolist(), tail.tolist(), apex.tolist(), strict=True):
                if (a, b) not in half_edges:
                    number = len(half_edges)
                    half_edges[a, b], half_edges[b, c], half_edges[c, a] = number, number + 1, number + 2
                    faces.append((a, b, c))
            planes = cloud.planes(np.array(faces))
            height = planes @ columns
            if np.count_nonzero(height < -1) != height.size - 3 * len(faces):
                return None
            unmatched = [
                (face, *edge)
                for face, (a, b, c) in enumerate(faces)
                for edge in ((a, b), (b, c), (c, a))
                if edge[::-1] not in half_edges
            ]
            if not unmatched:
                break
            face, tail, head = np.array(unmatched).T
            normal, height = planes[face, :3], height[face]
    triangles = np.array([a for a, _ in half_edges]).reshape(-1, 3)
    return Mesh(triangles, np.array([half_edges[b, a] for a, b in half_edges]))


def _first_edges(points: Floats) -> tuple[Ints, Ints, Floats]:
    """Find some edges of the hull, each with the normal of a plane that touches the hull along it.

    From the highest point in any direction, the least steep way down is an edge.
    """
    level = _SEEDS @ points.T
    tail = level.argmax(axis=1)
    offsets = points - points.take(tail, axis=0)[:, None]
    rows = np.arange(len(tail))
    slope = (level - level[rows, tail][:, None]) / np.sqrt(np.vecdot(offsets, offsets))
    slope[rows, tail] = -np.inf
    head = slope.argmax(axis=1)
    along = unit(offsets[rows, head])
    return tail, head, _SEEDS - dot(_SEEDS, along)[:, None] * along


def _measure(cloud: Cloud, direction: Floats, origin: Ints) -> Floats:
    """Return the four coefficients of the distance along each direction from its own origin."""
    start = cloud.homogeneous.take(origin, axis=0)
    start[:, 3] = -dot(direction, start[:, :3])
    start[:, :3] = direction
    return start


def _pivot(cloud: Cloud, columns: Floats, tail: Ints, head: Ints, normal: Floats, height: Floats) -> Ints:
    """The first point that each plane meets as it turns about its edge. `height` is over those planes."""
    edge = cloud.points.take(head, axis=0) - cloud.points.take(tail, axis=0)
    slope = _measure(cloud, cross(edge, normal), tail) @ columns
    slope /= np.abs(height)
    rows = np.arange(len(tail))
    slope[rows, tail] = slope[rows, head] = -np.inf
    result: Ints = slope.argmax(axis=1)
    return result
