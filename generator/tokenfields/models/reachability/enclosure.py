"""Certificates that the region in which a token wins, or nearly wins, lies strictly inside the sphere.

That region is a polytope, {x : every lead ≥ level}. If its corners are inside the sphere, so is all of it.
"""

import numpy as np
from scipy.spatial import HalfspaceIntersection, QhullError

from tokenfields.geometry.arrays import Floats, Ints, norm
from tokenfields.models.reachability.proofs import Proof
from tokenfields.models.reachability.working_set import WorkingSet

EXACT_DIMENSIONS = 6
"""Up to this many coordinates, a polytope has few enough corners to list them."""

_INSIDE = 1 - 1e-6
_CORNERS_PER_ROUND = 8


def simplex_enclosure(working: WorkingSet, members: Ints) -> Proof | None:
    """Try to prove an enclosure by exactly k + 1 of the rivals, which works in any dimension."""
    if len(members) != working.points.k + 1:
        return None

    def corners(slack: float) -> Floats:
        system = np.column_stack([working.gaps[members], working.offsets[members] + slack])
        inverse = np.linalg.inv(system)
        if not (inverse[-1] > 0).all() or abs(inverse @ system - np.eye(len(system))).max() > 1e-7:
            raise np.linalg.LinAlgError
        return np.asarray((inverse[:-1] / inverse[-1]).T)

    try:
        # The corners move outwards in proportion to the slack: find where the first meets the sphere.
        near, far = corners(2.0), corners(4.0)
        slack = float(0.99 * ((1 - norm(2 * near - far)) / norm((far - near) / 2)).min())
        if slack <= working.points.tolerance or norm(corners(slack)).max() >= _INSIDE:
            return None
    except np.linalg.LinAlgError:
        return None
    return Proof("enclosure", -slack, rivals=working.rivals[members])


def corner_outside(working: WorkingSet, level: float, inner: Floats) -> Floats | None:
    """Find a point beyond the sphere at which every lead is at least `level`, or None if there is none.

    Every lead at `inner` must exceed `level`. Raises `QhullError` if the polytope is too thin to tell.
    """
    k = working.points.k
    box = np.column_stack([np.vstack([np.eye(k), -np.eye(k)]), np.full(2 * k, -2.0)])
    while True:
        sides = np.vstack([np.column_stack([-working.gaps, level - working.offsets]), box])
        corners: Floats = HalfspaceIntersection(sides, inner).intersections
        radii = norm(corners)
        if radii.max() < _INSIDE:
            return None
        farthest = [corners[i] for i in np.argsort(-radii)[:_CORNERS_PER_ROUND] if radii[i] >= _INSIDE]
        if not sum(working.admit(corner, level) for corner in farthest):
            return np.asarray(farthest[0])


def polytope_enclosure(working: WorkingSet, inner: Floats) -> Proof | None:
    """Try to prove an enclosure by all the rivals, in few dimensions, with a margin within 4× of the best."""
    slack = 0.25
    try:
        while slack > 4 * working.points.tolerance:
            if corner_outside(working, -slack, inner) is None:
                return Proof("enclosure", -slack, inner, working.rivals)
            slack /= 4
    except QhullError:
        pass
    return None
