"""The convex hull of a vocabulary: its true vertices only, in whatever dimension the points span."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .arrays import Floats, Ints, cross, distinct, dot, norm, totals, unit
from .grouping import first_of_group
from .predicates import Cloud
from .quickhull import Mesh, following, quickhull
from .sphere import SPHERE, TAU

MAX_CELLS = 20_000
_SCOUTS = 400  # how many outlying points the interior filter builds its inner hull from


@dataclass(frozen=True, eq=False)
class Solid:
    """A hull with volume. The mesh indexes `cloud`, and `ids` turns those indices into the caller's."""

    cloud: Cloud
    mesh: Mesh
    ids: Ints

    @cached_property
    def normals(self) -> Floats:
        return self.cloud.normals(self.mesh.triangles)

    @cached_property
    def tails(self) -> Ints:
        """The vertex that each half-edge leaves."""
        return self.mesh.triangles.ravel()

    @cached_property
    def edges(self) -> Floats:
        """Each half-edge as a vector."""
        points = self.cloud.points
        return points.take(self.tails[self.mesh.twins], axis=0) - points.take(self.tails, axis=0)

    @cached_property
    def defects(self) -> Floats:
        """Each point's angle defect as a share of the sphere: the area of its normal cone."""
        leaving = self.edges.take(following(np.arange(len(self.tails))), axis=0)
        angles = np.arctan2(norm(cross(self.edges, leaving)), -dot(self.edges, leaving))
        corner = self.tails[self.mesh.twins]
        turned = totals(corner, angles, len(self.ids))
        return np.where(np.bincount(corner, minlength=len(self.ids)) > 0, (TAU - turned) / SPHERE, 0.0)


def convex_hull(points: Floats, tolerance: float) -> Solid | Ints:
    """The hull of (n, 3) points with coordinates in [−1, 1].

    Points that span space give a `Solid`. Flat ones give their vertices: one, the two ends of a segment,
    or a polygon's in order. Differences within `tolerance` are rounding: such points count as equal (the
    lowest index stands for them), coplanar or collinear.
    """
    ids = _outer_points(points, tolerance)
    ids = ids[first_of_group(points[ids], tolerance) == np.arange(len(ids))]
    simplex = _simplex(points[ids], tolerance)
    if len(simplex) == 4:
        return _solid(points[ids], ids, simplex, tolerance)
    if len(simplex) == 3:
        return _polygon(points[ids], ids, simplex, tolerance)
    return ids.take(simplex)


def _simplex(points: Floats, tolerance: float) -> list[int]:
    """Up to four far-apart points, one more than the number of dimensions spanned."""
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
        solid = Solid(cloud, quickhull(cloud, simplex, MAX_CELLS), ids)
        vertices = _true_vertices(solid, tolerance)
        if 2 * len(vertices) - 4 == len(solid.mesh.triangles):
            return solid
        points, ids = points[vertices], ids[vertices]
        simplex = _simplex(points, tolerance / 4)
        if len(simplex) < 4:
            return solid


def _true_vertices(solid: Solid, tolerance: float) -> Ints:
    """The mesh's vertices, less those that stand out from a face or an edge by rounding alone."""
    vertices = distinct(solid.tails)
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


def _outer_points(points: Floats, tolerance: float) -> Ints:
    """Drop, in bulk, the points in the largest ball that fits inside the hull of a few outlying ones."""
    everything = np.arange(len(points))
    if len(points) < 8 * _SCOUTS:
        return everything
    stride = max(1, len(points) // 4096)
    centre = points[::stride].mean(axis=0)
    squares = sum((points[:, k] - centre[k]) ** 2 for k in range(3))
    assert isinstance(squares, np.ndarray)
    sample = np.sort(squares[::stride])
    far = sample[-1 - _SCOUTS // stride]
    if sample[len(sample) // 2] >= 0.7 * far:  # a shell, with little inside it
        return everything
    scouts = points[squares > far]
    inner = convex_hull(scouts, tolerance) if 4 <= len(scouts) < 8 * _SCOUTS else None
    if not isinstance(inner, Solid):
        return everything
    corners = inner.cloud.points[inner.mesh.triangles[:, 0]]
    radius = float(dot(inner.normals, corners - centre).min()) * (1 - 1e-9) - 4 * tolerance
    return (squares >= radius * radius).nonzero()[0] if radius > 0 else everything
