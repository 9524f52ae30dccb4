"""Why a token is unreachable, and what it would take to surface."""

import numpy as np

from tokenfields.geometry.arrays import Floats, Ints, dot, norm, unit
from tokenfields.geometry.cells.diagram import Diagram
from tokenfields.geometry.cells.winners import owners_at


def enclosing(points: Floats, target: Floats) -> tuple[Ints, Floats] | None:
    """Find up to four points and convex weights that average to `target`, or None if it is outside the hull.

    This is Wolfe's nearest-point algorithm: a simplex takes in the point furthest towards the target and
    sheds any whose weight would turn negative.
    """
    offsets = points - target
    offsets = offsets / (float(norm(offsets).max()) or 1.0)
    ids, weights = np.array([norm(offsets).argmin()]), np.ones(1)
    for _ in range(200):
        nearest = weights @ offsets[ids]
        if nearest @ nearest < 1e-24:
            break
        along = offsets @ nearest
        if len(ids) == 4 or along.min() > nearest @ nearest * (1 - 1e-9) or along.argmin() in ids:
            break
        ids, weights = np.append(ids, along.argmin()), np.append(weights, 0.0)
        while (free := _affine_weights(offsets[ids])).min() <= 0:
            steps = np.where(free <= 0, weights / np.maximum(weights - free, 1e-300), np.inf)
            weights = np.delete(weights + steps.min() * (free - weights), steps.argmin())
            ids = np.delete(ids, steps.argmin())
        weights = free
    nearest = weights @ offsets[ids]
    needed = weights > 1e-12
    return (ids[needed], weights[needed]) if nearest @ nearest < 1e-18 else None


def _affine_weights(corners: Floats) -> Floats:
    """Weights summing to 1 for the point of the corners' affine span that is nearest the origin."""
    edges, mixes = corners[1:] - corners[0], np.eye(len(corners))[1:]
    mixes[:, 0] = -1
    weights: Floats = np.eye(len(corners))[0]
    for k in range(len(edges)):  # Gram-Schmidt, tracking each edge as a mix of corners
        squared = max(float(edges[k] @ edges[k]), 1e-300)
        weights = weights - (weights @ corners @ edges[k]) / squared * mixes[k]
        overlap = (edges[k + 1 :] @ edges[k])[:, None] / squared
        edges[k + 1 :] -= overlap * edges[k]
        mixes[k + 1 :] -= overlap * mixes[k]
    return weights


def surfacing_length(points: Floats, bias: Floats, diagram: Diagram, token: int) -> float:
    """How long an unreachable token's point must grow, with every other point fixed, to win somewhere.

    That is the least of (best score − its bias) / (u · x) over the states x. Dinkelbach's iteration finds
    it: at a trial length, the token's lead peaks at a corner, along a border or inside a cell, and the
    ratio at that peak is the next trial.
    """
    owners, borders = diagram.owners, diagram.borders
    direction = unit(points[token][None])

    def least_ratio(states: Floats, owner: Ints) -> float:
        along = states @ direction[0]
        gap = dot(points[owner], states) + bias[owner] - bias[token]
        return float((gap[along > 1e-9] / along[along > 1e-9]).min(initial=np.inf))

    length = min(
        least_ratio(direction, owners_at(points, bias, diagram, direction)),
        least_ratio(borders.start, borders.left),
        least_ratio(borders.end, borders.left),
        least_ratio(borders.at(borders.sweep / 2), borders.left),
    )
    while bias.any():  # without biases the least ratio is at a corner
        peak = borders.angle_towards(length * direction - points[borders.left])
        inside = unit(length * direction - points[owners])
        inside = inside[inside.any(axis=1)]
        shorter = min(
            least_ratio(borders.at(np.minimum(peak, borders.sweep)), borders.left),
            least_ratio(inside, owners_at(points, bias, diagram, inside)),
        )
        if shorter >= length - 1e-13 * abs(length):
            break
        length = shorter
    return length
