"""Coordinates, frames and triangles on the unit sphere."""

import numpy as np

from tokenfields.geometry.arrays import Floats, cross, dot, unit

TAU = 2 * np.pi
SPHERE = 4 * np.pi


def from_degrees(longitude: float, latitude: float) -> Floats:
    """The unit vector (cos lat · cos lon, cos lat · sin lon, sin lat)."""
    lon, lat = np.radians(longitude), np.radians(latitude)
    return np.array([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])


def to_degrees(points: Floats) -> Floats:
    """Longitude and latitude of (n, 3) vectors, as (n, 2)."""
    x, y, z = points.T
    result: Floats = np.degrees(np.stack([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))], axis=1))
    return result


def frames(axes: Floats) -> tuple[Floats, Floats]:
    """Return two unit vectors for each unit axis, such that (first, second, axis) is right-handed."""
    first = unit(cross(axes, np.eye(3)[np.abs(axes).argmin(axis=1)]))
    return first, cross(axes, first)


def triangle_area(a: Floats, b: Floats, c: Floats) -> Floats:
    """Signed areas of geodesic triangles, positive when anticlockwise (Van Oosterom and Strackee)."""
    result: Floats = 2 * np.arctan2(dot(a, cross(b, c)), 1 + dot(a, b) + dot(b, c) + dot(c, a))
    return result


def fibonacci(count: int) -> Floats:
    """A spiral of points that stand for equal shares of the sphere."""
    k = np.arange(count, dtype=np.float64)
    height, azimuth = 1 - (2 * k + 1) / count, k * np.pi * (3 - np.sqrt(5))
    radius = np.sqrt(1 - height * height)
    return np.stack([radius * np.cos(azimuth), radius * np.sin(azimuth), height], axis=1)
