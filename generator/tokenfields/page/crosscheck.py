"""Checking a precomputed scene against SciPy, by routes that share no code with the geometry."""

from itertools import pairwise

import numpy as np
from scipy.spatial import ConvexHull, SphericalVoronoi
from scipy.special import roots_legendre

from tokenfields.errors import TokenfieldsError
from tokenfields.geometry.arrays import Floats

TOLERANCE = 1e-9


def check_areas(title: str, points: Floats, bias: Floats, area: Floats) -> None:
    """Raise unless `area` is each token's share of the sphere under argmax(points @ x + bias)."""
    lengths = np.linalg.norm(points, axis=1)
    answers = {"Qhull": qhull_areas(points)} if not bias.any() else {"quadrature": sliced_areas(points, bias)}
    if not bias.any() and np.ptp(lengths) < 1e-12:
        answers["SphericalVoronoi"] = SphericalVoronoi(points / lengths[:, None]).calculate_areas() / (
            4 * np.pi
        )
    for method, expected in answers.items():
        gap = np.abs(area - expected)
        if not gap.max() <= TOLERANCE:
            raise TokenfieldsError(
                f"The demo “{title}” disagrees with SciPy ({method}): token {gap.argmax()}'s area is off by "
                f"{gap.max():.2g} of the sphere."
            )


def qhull_areas(points: Floats) -> Floats:
    """Angle defects of Qhull's hull, as shares of the sphere."""
    hull = ConvexHull(points)
    defect = np.zeros(len(points))
    defect[hull.vertices] = 2 * np.pi
    for turn in range(3):
        corner, *ends = np.roll(hull.simplices, turn, axis=1).T
        a, b = (points[end] - points[corner] for end in ends)
        np.subtract.at(
            defect, corner, np.arctan2(np.linalg.norm(np.cross(a, b), axis=1), (a * b).sum(axis=1))
        )
    return defect / (4 * np.pi)


def sliced_areas(points: Floats, bias: Floats) -> Floats:
    """Compute areas with biases, as the integral over z of each token's share of that circle of latitude.

    On one circle the shares are exact: between two angles at which some pair ties, one token wins. The
    integrand has kinks at corners and where a border turns back, so it is split at all those heights.
    """
    hull = ConvexHull(np.column_stack((points, bias)))
    upper = hull.simplices[hull.equations[:, 3] > 0]
    pairs = np.unique(np.sort(upper[:, [0, 1, 0, 2, 0, 3, 1, 2, 1, 3, 2, 3]].reshape(-1, 2)), axis=0)
    normal, level = points[pairs[:, 0]] - points[pairs[:, 1]], bias[pairs[:, 1]] - bias[pairs[:, 0]]

    def shares(z: float) -> Floats:
        radius = np.sqrt(1 - z * z)
        cosine = (level - normal[:, 2] * z) / (radius * np.hypot(normal[:, 0], normal[:, 1]))
        meets = np.abs(cosine) < 1
        phase, half = np.arctan2(normal[meets, 1], normal[meets, 0]), np.arccos(cosine[meets])
        ties = np.sort(np.concatenate(([0], phase - half, phase + half)) % (2 * np.pi))
        span = np.diff(ties, append=2 * np.pi)
        middle = ties + span / 2
        states = np.column_stack((radius * np.cos(middle), radius * np.sin(middle), np.full(len(span), z)))
        return np.bincount((states @ points.T + bias).argmax(axis=1), span, len(points)) / (2 * np.pi)

    triples = np.unique(np.sort(upper[:, [0, 1, 2, 0, 1, 3, 0, 2, 3, 1, 2, 3]].reshape(-1, 3)), axis=0)
    heights = _kinks(points, bias, pairs, triples)
    nodes, weights = roots_legendre(96)
    turn = (nodes + 1) * np.pi / 2  # z follows a cosine, which smooths the square roots at either end
    area = np.zeros(len(points))
    for low, high in pairwise(heights):
        for angle, weight in zip(turn, weights * np.sin(turn) * np.pi / 8, strict=True):
            area += (high - low) * weight * shares(low + (high - low) * (1 - np.cos(angle)) / 2)
    return area


def _kinks(points: Floats, bias: Floats, pairs: np.ndarray, triples: np.ndarray) -> Floats:
    """Find the poles, and the heights at which three leading tokens tie or a border runs level."""
    heights = [-1.0, 1.0]
    for first, *others in (*pairs, *triples):
        normals, levels = points[first] - points[others], bias[others] - bias[first]
        nearest = np.linalg.lstsq(normals, levels, rcond=None)[0]
        along = np.cross(normals[0], normals[1] if len(others) > 1 else np.cross(normals[0], [0, 0, 1]))
        if nearest @ nearest < 1:
            for sign in (-1, 1):
                state = nearest + sign * along * np.sqrt((1 - nearest @ nearest) / (along @ along))
                scores = points @ state + bias
                if scores.max() - scores[first] < 1e-9:
                    heights.append(state[2])
    return np.unique(heights)
