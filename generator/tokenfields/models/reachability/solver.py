"""Last stage: settle one token by least-distance programming, with a witness or a certificate.

The best lead over the *ball* is a convex problem, and its dual is a mixture of rivals. Without biases
that settles the sphere too. With them a token can win inside the ball only, so a win there must still be
carried out to the sphere, or be shown to end short of it.
"""

import math
from dataclasses import replace

import numpy as np
from scipy.spatial import QhullError

from tokenfields.geometry.arrays import Floats, norm
from tokenfields.head.points import Points
from tokenfields.models.reachability.enclosure import (
    EXACT_DIMENSIONS,
    corner_outside,
    polytope_enclosure,
    simplex_enclosure,
)
from tokenfields.models.reachability.proofs import Proof
from tokenfields.models.reachability.working_set import WorkingSet, least_distance

_TIGHTENINGS = 3
_LAST_RESORT_DIMENSIONS = 8
_CLIMBS, _CLIMB_STEPS = 6, 16


def settle(points: Points, token: int, start: Floats) -> Proof | None:
    """Find the token's proof, or None if it stays undecided. `start` is any state where it scores well."""
    working = WorkingSet(points, token, start)
    try:
        return _settle(working)
    except (RuntimeError, np.linalg.LinAlgError):  # nnls or Qhull gave up
        return None


def _settle(working: WorkingSet) -> Proof | None:
    points, centre = working.points, np.zeros(working.points.k)
    bounds = norm(working.gaps) + working.offsets
    best = working.mixture(1.0 * (np.arange(len(bounds)) == bounds.argmin()))
    while best.margin > points.tolerance:
        # Ask for half of what may be possible: either a state delivers it, or the dual halves the bound.
        inner, weights = working.nearest(best.margin / 2, centre, 1.0)
        if inner is not None:
            return _reach_sphere(working, inner)
        bound = working.mixture(weights)
        if not bound.margin < 0.75 * best.margin:
            return None
        best = bound
    return _strengthen(working, best)


def _strengthen(working: WorkingSet, best: Proof) -> Proof:
    """The token never wins. Prove as wide a margin as comes cheaply."""
    points, centre = working.points, np.zeros(working.points.k)
    for _ in range(_TIGHTENINGS if points.biased else 0):
        if best.margin < -points.rounding:
            return best
        weights = working.nearest(best.margin - points.tolerance, centre, 1.0)[1]
        if weights.any():
            best = min(best, working.mixture(weights), key=lambda proof: proof.margin)
    # A mixture covers the centre of the ball, where tokens of equal bias all tie. An enclosure does not.
    if best.margin >= -points.rounding:
        enclosure = simplex_enclosure(working, np.flatnonzero(np.isin(working.rivals, best.rivals)))
        best = min(best, enclosure or best, key=lambda proof: proof.margin)
    if best.margin >= -points.rounding and points.k <= EXACT_DIMENSIONS:
        best = min(best, polytope_enclosure(working, centre) or best, key=lambda proof: proof.margin)
    return best if best.margin < -points.tolerance else replace(best, margin=0.0)


def _reach_sphere(working: WorkingSet, inner: Floats) -> Proof | None:
    """The token wins at `inner`, in the ball. Find out whether its region gets as far as the sphere."""
    points, lead = working.points, working.lead(inner)
    radial = working.witness(inner)
    if radial and radial.margin >= min(lead / 2, points.rounding):
        return radial
    if lead <= points.tolerance:
        return radial
    if points.k <= EXACT_DIMENSIONS:
        return _by_corners(working, inner, lead) or radial
    while True:
        # Along a direction in which the token outruns every rival, its region has no end.
        direction, weights = least_distance(working.gaps, np.ones(len(working.gaps)))
        if direction is None:
            break
        state = _crossing(inner, direction)
        if not working.admit(state, lead / 2):
            return working.witness(state) or radial
    proof = simplex_enclosure(working, np.flatnonzero(weights > 0)) or _climb(working, inner, lead) or radial
    if proof is None and points.k <= _LAST_RESORT_DIMENSIONS:
        return _by_corners(working, inner, lead)
    return proof


def _by_corners(working: WorkingSet, inner: Floats, lead: float) -> Proof | None:
    for level in (lead / 4, 0.0):
        try:
            corner = corner_outside(working, level, inner)
        except QhullError:
            return None
        if corner is not None:
            return working.witness(_crossing(inner, corner - inner))
    return polytope_enclosure(working, inner)


def _climb(working: WorkingSet, inner: Floats, lead: float) -> Proof | None:
    """Look for a far corner of the region by projecting ever farther points onto it. This can miss."""
    random = np.random.default_rng(working.token)
    for attempt in range(_CLIMBS):
        state = inner if attempt == 0 and inner.any() else random.standard_normal(len(inner))
        radius = 0.0
        for _ in range(_CLIMB_STEPS):
            moved = working.nearest(lead / 4 ** (attempt + 1), 8 * state / np.linalg.norm(state), np.inf)[0]
            if moved is None or np.linalg.norm(moved) <= 1.001 * radius:
                break
            state, radius = moved, float(np.linalg.norm(moved))
            if radius >= 1 and (found := working.witness(_crossing(inner, state - inner))):
                return found
    return None


def _crossing(inner: Floats, direction: Floats) -> Floats:
    """Where the ray from a point of the ball meets the sphere."""
    direction = direction / np.linalg.norm(direction)
    along = float(inner @ direction)
    distance = math.sqrt(max(0.0, along**2 + 1 - float(inner @ inner))) - along
    return np.asarray(inner + distance * direction)
