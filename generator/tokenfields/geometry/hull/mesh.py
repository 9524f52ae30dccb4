"""A closed surface of triangles, as half-edges in flat arrays.

Half-edge h = 3f + k of face f runs from corner k to corner k + 1, anticlockwise seen from outside, and
`twins[h]` runs the other way in the adjacent face.
"""

from typing import NamedTuple

import numpy as np

from tokenfields.geometry.arrays import Bools, Ints
from tokenfields.geometry.hull.predicates import Cloud

_STEP = np.array([1, 1, -2])


class Mesh(NamedTuple):
    triangles: Ints
    twins: Ints

    def only(self, alive: Bools) -> "Mesh":
        """Keep only the given faces, and renumber them. They must border only each other."""
        number = alive.cumsum() - 1
        twins = self.twins.reshape(-1, 3).compress(alive, axis=0).ravel()
        face = twins // 3
        return Mesh(self.triangles.compress(alive, axis=0), twins + 3 * (number[face] - face))


def following(half_edges: Ints) -> Ints:
    """The next half-edge around the same face."""
    result: Ints = half_edges + _STEP[half_edges % 3]
    return result


def tetrahedron(cloud: Cloud, simplex: list[int]) -> Mesh:
    """The hull of four points that span space."""
    a, b, c, d = simplex
    if cloud.above(np.array(simplex)[:, None])[0]:
        a, b = b, a
    triangles = np.array([[a, b, c], [b, a, d], [c, b, d], [a, c, d]])
    return Mesh(triangles, np.array([3, 6, 9, 0, 11, 7, 1, 5, 10, 2, 8, 4]))
