"""Dropping, in bulk, the tokens of a large vocabulary with biases that can win nowhere.

Let g(p) be the highest bias with which a token at the point p still never beats a few *leaders*. It is a
minimum of linear functions of p, and so concave. At a leader's own point it is at least that leader's bias.
So within a tetrahedron of three leaders and their centre, g is at least what interpolating its corners gives.
"""

import numpy as np

from tokenfields.geometry.arrays import Floats, Ints, cross, distinct, dot, norm
from tokenfields.geometry.hull.convex import convex_hull
from tokenfields.geometry.hull.solid import Solid
from tokenfields.geometry.patches import floor_of
from tokenfields.geometry.sphere import fibonacci

_FEW = 2000
#: The leaders are the winners in these directions.
_DIRECTIONS = fibonacci(128)
_BLOCK = 2048


def not_behind_leaders(points: Floats, bias: Floats, slack: float) -> Ints:
    """Return the sorted ids of some tokens, among which are all that come within `slack` of winning.

    The points' coordinates must lie within ±1.
    """
    if len(points) < _FEW:
        return np.arange(len(points))
    leaders = distinct(np.array([(points @ state + bias).argmax() for state in _DIRECTIONS]))
    centred = points - points[leaders].mean(axis=0)
    floor = floor_of(centred[leaders], bias[leaders], 24)
    # Moving a token by some distance gains it at most that much.
    ids = np.flatnonzero(norm(centred) + bias >= floor - slack)
    hull = convex_hull(points[leaders], slack)
    if not isinstance(hull, Solid):
        return ids
    corners = leaders[hull.ids[hull.mesh.triangles]]
    a, b, c = centred[corners].transpose(1, 0, 2)
    volumes = dot(a, cross(b, c))
    sound = abs(volumes) > 1e-6 * norm(a) * norm(b) * norm(c)
    if not sound.any():
        return ids
    # These give a point's weights on the three leaders of each tetrahedron.
    weights = (np.stack([cross(b, c), cross(c, a), cross(a, b)], axis=1)[sound]) / volumes[sound, None, None]
    heights, faces, kept = bias[corners[sound]] - floor, weights.sum(axis=1).T, []
    for block in np.array_split(ids, 1 + len(ids) // _BLOCK):
        face = (centred[block] @ faces).argmax(axis=1)
        shares = dot(weights[face], centred[block, None])
        is_inside = (shares.min(axis=1) >= 0) & (shares.sum(axis=1) <= 1)
        margin = slack + 1e-8 * (1 + abs(heights[face]).max(axis=1))
        kept.append(block[~(is_inside & (bias[block] + margin < floor + dot(shares, heights[face])))])
    return np.concatenate(kept)
