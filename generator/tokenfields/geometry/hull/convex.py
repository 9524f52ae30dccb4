"""The convex hull of a vocabulary: its true vertices only, in whatever dimension the points span."""

import numpy as np

from tokenfields.geometry.arrays import Floats, Ints, dot, norm, totals, unit
from tokenfields.geometry.grouping import first_of_group
from tokenfields.geometry.hull.flipflop import flip_flop
from tokenfields.geometry.hull.interior import outer_points
from tokenfields.geometry.hull.mesh import Mesh, following
from tokenfields.geometry.hull.predicates import Cloud
from tokenfields.geometry.hull.quickhull import quickhull
from tokenfields.geometry.hull.solid import Solid
from tokenfields.geometry.hull.wrapping import wrap

MAX_CELLS = 20_000
_FEW = 300  # gift wrapping is the quickest method up to this many points


def convex_hull(points: Floats, tolerance: float) -> Solid | Ints:
    """The hull of (n, 3) points with coordinates in [−1, 1].

    Points that span space give a `Solid`. Flat ones give their vertices: one, the two ends of a segment,
    or a polygon's in order. Differences within `tolerance` are rounding: such points count as equal (the
    lowest index stands for them), coplanar or collinear.
    """
    ids: Ints = np.arange(len(points))
    while len(ids) > _FEW:
        outer, before = outer_points(points, tolerance, convex_hull), len(ids)
        points, ids = points.take(outer, axis=0), ids[outer]
        if 2 * len(ids) > before:
            break
    distinct_rows = first_of_group(points, tolerance) == np.arange(len(ids))
    points, ids = points.compress(distinct_rows, axis=0), ids[distinct_rows]
    simplex = _simplex(points, tolerance)
    if len(simplex) == 4:
        return _solid(points, ids, simplex, tolerance)
    if len(simplex) == 3:
        return _polygon(points, ids, simplex, tolerance)
    ends: Ints = ids[simplex]
    return ends


def _simplex(points: Floats, tolerance: float) -> list[int]:
    """Pick up to four far-apart points, one more than the number of dimensions spanned."""
    reach = norm(points - points[0])
    if reach.max() <= tolerance:
        return [0]
    simplex = [int(reach.argmax())]
    rest = points - points[simplex[0]]
    while len(simplex) < 4:
        reach = norm(rest)
        furthest = int(reach.argmax())
        if reach[furthest] <= tolerance:
            break
        simplex.append(furthest)
        direction = rest[furthest] / reach[furthest]
        rest = rest - (rest @ direction)[:, None] * direction
    return simplex


def _solid(points: Floats, ids: Ints, simplex: list[int], tolerance: float) -> Solid:
    while True:
        cloud = Cloud(points)
        solid = Solid(cloud, _surface(cloud, simplex), ids)
        vertices = _true_vertices(solid, tolerance)
        if 2 * len(vertices) - 4 == len(solid.mesh.triangles):
            return solid
        points, ids = points[vertices], ids[vertices]
        simplex = _simplex(points, tolerance / 4)
        if len(simplex) < 4:
            return solid


def _surface(cloud: Cloud, simplex: list[int]) -> Mesh:
    """The exact hull, by the quickest method that can decide it. Quickhull always can."""
    mesh = wrap(cloud) if len(cloud.points) <= _FEW else flip_flop(cloud, simplex, MAX_CELLS)
    return mesh or quickhull(cloud, simplex, MAX_CELLS)


def _true_vertices(solid: Solid, tolerance: float) -> Ints:
    """The mesh's vertices, less those that stand out from a face or an edge by rounding alone."""
    vertices = np.bincount(solid.tails).nonzero()[0]
    extent = float(np.abs(solid.edges).max())
    slight = solid.defects[vertices] < min(1000 * tolerance / extent, 1e-6)
    if not slight.any():
        return vertices
    size = len(solid.ids)
    outward = unit(np.stack([totals(solid.tails, n.repeat(3), size) for n in solid.normals.T], axis=1))
    margin = np.full(size, np.inf)
    np.minimum.at(margin, solid.tails, -dot(solid.edges, outward[solid.tails]))
    result: Ints = vertices[~slight | (margin[vertices] > tolerance)]
    return result


def _polygon(points: Floats, ids: Ints, simplex: list[int], tolerance: float) -> Ints:
    """A flat hull's vertices in order: the equator of the solid made by adding a pole on either side."""
    a, b, c = points[simplex]
    centre = (a + b + c) / 3
    pole = Cloud(points[simplex]).normals(np.array([[0, 1, 2]]))[0] * np.abs(b - a).max() / 4
    extended = np.vstack([points, centre + pole, centre - pole]) / 2
    solid = _solid(extended, np.append(ids, [-1, -2]), [*simplex, len(points)], tolerance / 2)
    tails = solid.ids[solid.tails]
    rim = following((tails == -1).nonzero()[0])
    after = dict(zip(tails[rim].tolist(), tails[following(rim)].tolist(), strict=True))
    ring = [min(after)]
    while len(ring) < len(after):
        ring.append(after[ring[-1]])
    return np.array(ring)
