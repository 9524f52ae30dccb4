"""A convex hull with volume, and the vectors and angles of its surface."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tokenfields.geometry.arrays import Floats, Ints, cross, dot, norm, totals
from tokenfields.geometry.hull.mesh import Mesh
from tokenfields.geometry.hull.predicates import Cloud
from tokenfields.geometry.sphere import SPHERE, TAU


@dataclass(frozen=True, eq=False)
class Solid:
    """A solid hull. Its mesh indexes `cloud`, and `ids` turns those indices into the caller's."""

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
        corners = self.cloud.points.take(self.tails, axis=0)
        return _next_in_face(corners) - corners

    @cached_property
    def defects(self) -> Floats:
        """Each point's angle defect as a share of the sphere: the area of its normal cone."""
        leaving = _next_in_face(self.edges)
        angles = np.arctan2(norm(cross(self.edges, leaving)), -dot(self.edges, leaving))
        corner = self.tails[self.mesh.twins]
        turned = totals(corner, angles, len(self.ids))
        return np.where(np.bincount(corner, minlength=len(self.ids)) > 0, (TAU - turned) / SPHERE, 0.0)


def _next_in_face(vectors: Floats) -> Floats:
    """Given a vector for each half-edge, return the vector of the next one around its face."""
    result = np.concatenate((vectors[1:], vectors[:1]))
    result[2::3] = vectors[::3]
    return result
