"""Which face of a star-shaped surface each point lies under or over, as seen from the centre."""

from typing import NamedTuple

import numpy as np

from tokenfields.geometry.arrays import Bools, Floats, Ints, cross, dot
from tokenfields.geometry.hull.predicates import ERROR, Cloud
from tokenfields.geometry.hull.surface import Surface

# Weights of a simplex's corners. No symmetry of the points puts this mix in a plane with two of them.
_CENTRE = np.sqrt([5.0, 6.0, 7.0, 11.0]) / np.sqrt([5.0, 6.0, 7.0, 11.0]).sum()
_ROTATE = np.array([1, 2, 0])


class Undecided(Exception):
    """Floating point cannot tell which side of a cone's wall a point is on."""


class Located(NamedTuple):
    """Points that lie above the face whose cone holds them."""

    points: Ints
    face: Ints
    depth: Floats  # shape (m, 3): inside the wall on each of the face's sides
    height: Floats  # comparable within a face


class Locator:
    """The cones from a centre inside `simplex` over the faces of `surface`."""

    def __init__(self, cloud: Cloud, simplex: list[int], surface: Surface) -> None:
        self._cloud, self._surface = cloud, surface
        relative = cloud.homogeneous[:, :3]
        self._rays: Floats = relative - _CENTRE @ relative[simplex]
        self._rounding = ERROR * float(np.abs(self._rays).max()) ** 3  # of a triple product of rays
        self._walls = np.empty((len(surface.alive), 3, 3))
        self._volume = np.empty(len(surface.alive))

    def survey(self, faces: Ints) -> None:
        """Work out the walls of faces that are new or have changed."""
        corners = self._surface.triangles.take(faces, axis=0)
        rays = self._rays.take(corners.ravel(), axis=0)
        walls = cross(rays, self._rays.take(corners[:, _ROTATE].ravel(), axis=0))
        volume = dot(walls[::3], rays[2::3])
        self._require_positive(volume)
        self._walls[faces], self._volume[faces] = walls.reshape(-1, 3, 3), volume

    def locate(self, points: Ints, face: Ints) -> Located:
        """Walk each point from the given face to its own. Those not above it are in the hull, and dropped."""
        found = []
        for _ in range(self._surface.size):
            depth = np.vecdot(self._walls.take(face, axis=0), self._rays.take(points, axis=0)[:, None])
            first, second, third = depth.T
            least = np.minimum(np.minimum(first, second), third)
            self._require_positive(np.abs(least))
            here = Located(points, face, depth, self._height(points, face, first + second + third))
            stays = (np.minimum(least, here.height) > 0).nonzero()[0]
            if len(stays) < len(points):
                here = Located._make(column.take(stays, axis=0) for column in here)
            found.append(here)
            away = (least < 0).nonzero()[0]
            if not len(away):
                return Located._make(map(np.concatenate, zip(*found, strict=True))) if found[1:] else here
            crossing = 3 * face[away] + depth.take(away, axis=0).argmin(axis=1)
            points, face = points[away], self._surface.twins[crossing] // 3
        raise Undecided

    def dents(self, quads: Ints) -> Bools:
        """Test if each quadrilateral (a, b, c, d) with diagonal ab is dented at a, and at b, as (2, m)."""
        rays = self._rays.take(quads, axis=0)
        turn = np.vecdot(cross(rays[3], rays[2]), rays[:2])
        self._require_positive(np.abs(turn))
        return np.array((turn[0] < 0, turn[1] > 0))

    def _height(self, points: Ints, face: Ints, total_depth: Floats) -> Floats:
        height: Floats = total_depth - self._volume[face]
        unsure = (np.abs(height) <= 4 * self._rounding).nonzero()[0]
        if len(unsure):
            quads = np.vstack((self._surface.triangles[face[unsure]].T, points[unsure]))
            height[unsure] = self._cloud.above(quads) * self._rounding
        return height

    def _require_positive(self, products: Floats) -> None:
        if not products.min(initial=np.inf) > self._rounding:
            raise Undecided
