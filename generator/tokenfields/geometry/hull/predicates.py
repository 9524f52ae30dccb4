"""Decide exactly which side of a plane a point is on.

Floating point decides whenever the answer is clear of its own error bound, and Python's integers decide
the rest. Coordinates lie on a grid of 2⁻⁶¹, so they are integers already.
"""

import numpy as np

from tokenfields.geometry.arrays import Bools, Floats, Ints, cross, dot, norm

_GRID = 2.0**61
ERROR = 64 * float(np.finfo(np.float64).eps)  # of a triple product of vectors with coordinates up to 1


class Cloud:
    """Points with coordinates in [−1, 1], prepared for exact tests against triangles of them."""

    def __init__(self, points: Floats) -> None:
        self.points: Floats = np.rint(points * _GRID) / _GRID
        self.homogeneous = np.ones((len(points), 4))
        self.homogeneous[:, :3] = self.points - self.points[0]
        self._extent = float(np.abs(self.homogeneous[:, :3]).max())

    def planes(self, triangles: Ints) -> Floats:
        """Each triangle's plane as four coefficients, scaled so that rounding moves a height by under 1."""
        corners = self.points.take(triangles, axis=0)
        first, second = corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]
        planes = np.zeros((len(triangles), 4))
        planes[:, :3] = cross(first, second)
        planes[:, 3] = -dot(planes, self.homogeneous.take(triangles[:, 0], axis=0))
        planes /= (np.sqrt(dot(first, first) * dot(second, second)) * (ERROR * self._extent))[:, None]
        return planes

    def heights(self, planes: Floats, triangles: Ints, face: Ints, point: Ints) -> Floats:
        """Return a number for each face and point, which is positive exactly when the point is above."""
        height = dot(planes.take(face, axis=0), self.homogeneous.take(point, axis=0))
        unsure = (np.abs(height) <= 1).nonzero()[0]
        if len(unsure):
            height[unsure] = self._exactly_above(triangles[face[unsure]], point[unsure])
        return height

    def above(self, quads: Ints) -> Bools:
        """For each column (a, b, c, d) of a (4, m) array, whether d is above the triangle abc."""
        corners = self.points.take(quads, axis=0)
        sides = corners[1:] - corners[0]
        volume = dot(cross(sides[0], sides[1]), sides[2])
        result = volume > 0
        unsure = (np.abs(volume) <= 8 * ERROR * self._extent**3).nonzero()[0]
        if len(unsure):  # a small tetrahedron has a smaller error than the largest can have
            bound = ERROR * np.abs(sides[:, unsure]).max(axis=2).prod(axis=0)
            unsure = unsure[np.abs(volume[unsure]) <= bound]
        if len(unsure):
            result[unsure] = self._exactly_above(quads[:3, unsure].T, quads[3, unsure])
        return result

    def normals(self, triangles: Ints) -> Floats:
        """Return the triangles' unit normals, which are accurate for slivers too."""
        corners = self.points.take(triangles, axis=0)
        first, second = corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]
        normals = cross(first, second)
        thin = dot(normals, normals) < 1e-6 * dot(first, first) * dot(second, second)
        if thin.any():
            normals[thin] = self._exact_normals(triangles[thin]).astype(np.float64)
        result: Floats = normals / norm(normals)[:, None]
        return result

    def _exactly_above(self, triangles: Ints, point: Ints) -> Bools:
        offset = self._exact_differences(point, triangles[:, 0])
        result: Bools = (self._exact_normals(triangles) * offset).sum(axis=1) > 0
        return result

    def _exact_differences(self, to: Ints, origin: Ints) -> np.ndarray:
        whole = (self.points[to] * _GRID).astype(np.int64) - (self.points[origin] * _GRID).astype(np.int64)
        return whole.astype(object)

    def _exact_normals(self, triangles: Ints) -> np.ndarray:
        a = self._exact_differences(triangles[:, 1], triangles[:, 0])
        b = self._exact_differences(triangles[:, 2], triangles[:, 0])
        result: np.ndarray = a[:, [1, 2, 0]] * b[:, [2, 0, 1]] - a[:, [2, 0, 1]] * b[:, [1, 2, 0]]
        return result
