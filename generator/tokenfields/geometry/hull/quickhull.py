"""The hull of any points that span space, however degenerate, by Quickhull in vectorised rounds.

Each round finds the furthest point above every face, keeps those whose visible regions do not touch, and
inserts them all at once. Every decision is exact, so this finishes where the quicker methods give up.
"""

from typing import NamedTuple

import numpy as np

from tokenfields.errors import TooManyCellsError
from tokenfields.geometry.arrays import Bools, Floats, Ints, ranges, run_starts
from tokenfields.geometry.hull.mesh import Mesh, following, tetrahedron
from tokenfields.geometry.hull.predicates import Cloud

_SIDES = np.arange(3)


class _Pairs(NamedTuple):
    """Faces or half-edges, each listed with the candidate point that reached it."""

    candidate: Ints
    item: Ints

    def only(self, chosen: Bools) -> "_Pairs":
        keep = chosen[self.candidate]
        return _Pairs(self.candidate[keep], self.item[keep])


def quickhull(cloud: Cloud, simplex: list[int], limit: int) -> Mesh:
    """Grow the hull of `cloud` from four of its points that span space. Raises past `limit` vertices."""
    hull = _GrowingHull(cloud, simplex)
    while len(hull.outside):
        hull.grow()
        # Points still outside may yet swallow some vertices, so until the end allow twice as many.
        if hull.alive.sum() // 2 + 2 > (2 * limit if len(hull.outside) else limit):
            raise TooManyCellsError(limit)
    return Mesh(hull.triangles, hull.twins).only(hull.alive)


class _GrowingHull:
    def __init__(self, cloud: Cloud, simplex: list[int]) -> None:
        self.cloud = cloud
        self.triangles, self.twins = tetrahedron(cloud, simplex)
        self.planes = cloud.planes(self.triangles)
        self.alive = np.ones(4, dtype=bool)
        others = np.delete(np.arange(len(cloud.points)), simplex)
        # Points still outside the hull, with one face that each lies above and its height there.
        self.outside, self.face, self.height = self._place(
            others, np.zeros(len(others), dtype=np.intp), np.full(len(others), 4)
        )

    def grow(self) -> None:
        leaders = self._furthest()
        apex = self.outside[leaders]
        visible, horizon = self._look(apex, self.face[leaders])
        chosen = self._independent(len(apex), visible, horizon)
        visible = visible.only(chosen)
        first_face, face_count = self._cone(apex, horizon.only(chosen))
        self.alive[visible.item] = False

        # Points above a face that went are above one of the faces that replaced it, or inside.
        replaced_by = np.full(len(self.alive), -1)
        replaced_by[visible.item] = visible.candidate
        owner = replaced_by[self.face]
        stays = owner < 0
        moves = ~stays
        moves[leaders[chosen]] = False
        owner = owner[moves]
        outside, face, height = self._place(self.outside[moves], first_face[owner], face_count[owner])
        self.outside = np.concatenate((self.outside[stays], outside))
        self.face = np.concatenate((self.face[stays], face))
        self.height = np.concatenate((self.height[stays], height))

    def _place(self, points: Ints, first_face: Ints, face_count: Ints) -> tuple[Ints, Ints, Floats]:
        """Give each point one face, out of its range, that it lies above. Points above none are dropped."""
        index, face = ranges(first_face, face_count)
        height = self.cloud.heights(self.planes, self.triangles, face, points[index])
        above = (height > 0).nonzero()[0]
        above = above[run_starts(index[above])]
        return points[index[above]], face[above], height[above]

    def _furthest(self) -> Ints:
        """Find each face's highest point in `outside`. Their order is scrambled, and sets their priority."""
        top = np.zeros(len(self.alive))
        np.maximum.at(top, self.face, self.height)
        highest = (self.height == top[self.face]).nonzero()[0]
        slot = np.empty(len(self.alive), dtype=np.intp)
        face = self.face[highest]
        slot[face] = highest
        highest = highest[slot[face] == highest]
        result: Ints = highest[(self.face[highest] * 0.6180339887498949 % 1).argsort()]
        return result

    def _look(self, apex: Ints, face: Ints) -> tuple[_Pairs, _Pairs]:
        """Walk out from each apex's face. Returns the faces that it sees and the half-edges around them."""
        candidate = np.arange(len(apex))
        size = np.int64(len(self.alive))
        seen = candidate * size + face
        horizon_candidates, horizon_edges = [], []
        edge = (3 * face[:, None] + _SIDES).ravel()
        candidate = candidate.repeat(3)
        while len(edge):
            entry = self.twins[edge]
            face = entry // 3
            above = self.cloud.heights(self.planes, self.triangles, face, apex[candidate]) > 0
            below = ~above
            horizon_candidates.append(candidate[below])
            horizon_edges.append(edge[below])
            candidate, entry = candidate[above], entry[above]

            # Around a vertex that the apex swallows, the walk meets itself.
            keys = np.concatenate((seen, candidate * size + face[above]))
            order = keys.argsort(kind="stable")
            keys = keys[order]
            first = run_starts(keys)
            fresh = order[first] - len(seen)
            fresh = fresh[fresh >= 0]
            seen = keys[first]
            candidate, edge = candidate[fresh], following(entry[fresh])
            candidate, edge = np.concatenate((candidate, candidate)), np.concatenate((edge, following(edge)))
        visible = _Pairs((seen // size).astype(np.intp), (seen % size).astype(np.intp))
        return visible, _Pairs(np.concatenate(horizon_candidates), np.concatenate(horizon_edges))

    def _independent(self, count: int, visible: _Pairs, horizon: _Pairs) -> Bools:
        """Choose candidates of which none sees a face that another sees or borders (Luby's algorithm)."""
        border = _Pairs(horizon.candidate, self.twins[horizon.item] // 3)
        chosen = np.zeros(count, dtype=bool)
        waiting = np.ones(count, dtype=bool)
        while True:
            seen_by = np.full(len(self.alive), count)
            np.minimum.at(seen_by, visible.item, visible.candidate)
            touched_by = seen_by.copy()
            np.minimum.at(touched_by, border.item, border.candidate)
            wins = waiting.copy()
            wins[visible.candidate[touched_by[visible.item] < visible.candidate]] = False
            wins[border.candidate[seen_by[border.item] < border.candidate]] = False
            chosen |= wins

            claim = np.zeros(len(self.alive), dtype=np.int8)
            claim[border.item[wins[border.candidate]]] = 1
            claim[visible.item[wins[visible.candidate]]] = 2
            waiting[visible.candidate[claim[visible.item] > 0]] = False
            waiting[border.candidate[claim[border.item] > 1]] = False
            if not waiting.any():
                return chosen
            visible, border = visible.only(waiting), border.only(waiting)

    def _cone(self, apex: Ints, horizon: _Pairs) -> tuple[Ints, Ints]:
        """Join each horizon edge to its apex. Returns each candidate's first new face and their number."""
        corners = self.triangles.ravel()
        group = horizon.candidate * np.int64(len(self.cloud.points))
        keys = group + corners[horizon.item]
        order = keys.argsort()
        edge = horizon.item[order]
        triangles = np.empty((len(edge), 3), dtype=np.intp)
        triangles[:, 0] = corners[edge]
        triangles[:, 1] = corners[following(edge)]
        triangles[:, 2] = apex[horizon.candidate[order]]

        base = len(self.twins) + 3 * np.arange(len(edge))
        neighbour = keys[order].searchsorted(group[order] + triangles[:, 1])
        twins = np.empty_like(triangles)
        twins[:, 0] = self.twins[edge]
        twins[:, 1] = base[neighbour] + 2
        twins[neighbour, 2] = base + 1
        self.twins[twins[:, 0]] = base

        counts = np.bincount(horizon.candidate, minlength=len(apex))
        first = len(self.alive) + counts.cumsum() - counts
        self.triangles = np.concatenate((self.triangles, triangles))
        self.twins = np.concatenate((self.twins, twins.ravel()))
        self.planes = np.concatenate((self.planes, self.cloud.planes(triangles)))
        self.alive = np.concatenate((self.alive, np.ones(len(edge), dtype=bool)))
        return first, counts
