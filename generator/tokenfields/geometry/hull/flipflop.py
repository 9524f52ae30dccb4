"""The hull of thousands of points, by splitting faces and flipping edges all over the surface at once.

The surface stays star-shaped about a centre, so every point lies in the cone over one face. Each face is
split at the highest point in its cone until no point is outside. Flipping the reflex edges then makes the
surface convex. A vertex that turns out to be inside the hull is doomed: "flops" take its edges away until
three are left, and then it goes.

Whether an edge is reflex is decided exactly. Cones are told apart in floating point, and the method gives
up if a point lies within rounding of a cone's wall, as points of a lattice do.
"""

import numpy as np

from tokenfields.errors import TooManyCellsError
from tokenfields.geometry.arrays import Bools, Ints
from tokenfields.geometry.hull.locator import Located, Locator, Undecided
from tokenfields.geometry.hull.mesh import Mesh, tetrahedron
from tokenfields.geometry.hull.predicates import Cloud
from tokenfields.geometry.hull.surface import Surface

# Flipping before the end pays only by swallowing points, so it waits until this share is found inside.
_WORTH_FLIPPING = 0.05


def flip_flop(cloud: Cloud, simplex: list[int], limit: int) -> Mesh | None:
    """Grow the hull from four points that span space, or give up with None. Raises past `limit` vertices."""
    try:
        return _Star(cloud, simplex).grow(np.delete(np.arange(len(cloud.points)), simplex), limit)
    except Undecided:
        return None


class _Star:
    def __init__(self, cloud: Cloud, simplex: list[int]) -> None:
        self.cloud = cloud
        self.surface = Surface(tetrahedron(cloud, simplex), len(cloud.points))
        self.locator = Locator(cloud, simplex, self.surface)
        self.doomed = np.zeros(len(cloud.points), dtype=bool)

    def grow(self, outside: Ints, limit: int) -> Mesh:
        surface = self.surface
        face, changed = np.zeros(len(outside), dtype=np.intp), np.arange(4)
        unchecked = []
        while len(outside):
            self.locator.survey(changed)
            located = self.locator.locate(outside, face)
            swallowed = 1 - len(located.points) / len(outside)
            changed, outside, face = self._split(located)
            unchecked.append(3 * changed)  # the edges to an apex above its face are convex
            if not len(outside) or swallowed > _WORTH_FLIPPING or surface.size > 4 * limit:
                self._make_convex(np.concatenate(unchecked))
                changed, face, unchecked = surface.alive.nonzero()[0], surface.heirs(face), []
                # Points still outside may yet swallow some vertices, so until the end allow twice as many.
                if len(changed) // 2 + 2 > (2 * limit if len(outside) else limit):
                    raise TooManyCellsError(limit)
        return surface.mesh()

    def _split(self, located: Located) -> tuple[Ints, Ints, Ints]:
        """Split faces at their highest points. Returns the new faces, the other points, and their faces."""
        points, face, depth, height = located
        top, leader = np.zeros(self.surface.size), np.full(self.surface.size, -1)
        np.maximum.at(top, face, height)
        highest = (height == top[face]).nonzero()[0]
        np.maximum.at(leader, face[highest], highest)
        parents = (leader >= 0).nonzero()[0]
        apexes = leader[parents]
        children = self.surface.split(parents, points[apexes])

        # A point goes to the side whose wall it is nearest, in proportion to the apex.
        leader[parents] = np.arange(len(parents))
        family = leader[face]
        first, second, third = (depth / depth.take(apexes, axis=0).take(family, axis=0)).T
        side = np.where(third < np.minimum(first, second), 2, second < first)
        rest = np.ones(len(points), dtype=bool)
        rest[apexes] = False
        return children, points[rest], children[(3 * family + side)[rest]]

    def _make_convex(self, half_edges: Ints) -> None:
        """Flip and flop, given half-edges on all the edges that may be reflex."""
        while len(half_edges):
            sides = self.surface.sides(half_edges)
            quads = self.surface.tails[sides]
            wanted = self._wanted(quads).nonzero()[0]
            sides, dents = sides.take(wanted, axis=1), self.locator.dents(quads.take(wanted, axis=1))
            half_edges = self._flop(sides, dents) if dents.any() else self._flip(sides)
        if self.doomed.any():
            raise Undecided

    def _wanted(self, quads: Ints) -> Bools:
        """Mark the reflex edges or, beside doomed vertices, those whose flip helps to remove the first."""
        reflex = self.cloud.above(quads)
        if not self.doomed.any():
            return reflex
        rank = np.where(self.doomed[quads], quads, len(self.doomed))
        ends, others = np.minimum(rank[0], rank[1]), np.minimum(rank[2], rank[3])
        return np.where(ends == others, reflex, ends < others)

    def _flip(self, sides: Ints) -> Ints:
        """Flip those of the edges that do not get in each other's way. Returns what to look at next."""
        wins = self.surface.unrivalled(sides[0], sides[:2] // 3)
        return np.concatenate((sides[0][~wins], *self.surface.flip(sides.compress(wins, axis=1))))

    def _flop(self, sides: Ints, dents: Bools) -> Ints:
        """Flip edges, when some flips would fold the surface over. Such edges doom or remove a vertex."""
        surface = self.surface
        sides = np.where(dents[1], sides[[1, 0, 3, 2]], sides)  # puts the dent at a
        quads, blocked = surface.tails[sides], dents[0] | dents[1]
        inside = quads[0][blocked & ~self.doomed[quads].any(axis=0)]  # between the centre and b, c and d
        self.doomed[inside] = True
        third, only_three = surface.third_face(sides)
        goes = (dents[0] ^ dents[1]) & self.doomed[quads[0]] & only_three

        possible = (goes | ~blocked).nonzero()[0]
        sides, goes = sides.take(possible, axis=1), goes[possible]
        first, second = sides[:2] // 3
        wins = surface.unrivalled(sides[0], np.array((first, second, np.where(goes, third[possible], first))))
        removals = sides.compress(wins & goes, axis=1)
        self.doomed[surface.tails[removals[0]]] = False
        parts = [sides[0][~wins], *surface.flip(sides.compress(wins & ~goes, axis=1))]
        parts += surface.remove(removals)
        if self.doomed[inside].any():
            parts.append(surface.leaving(self.doomed))
        half_edges = np.concatenate(parts)
        return half_edges[surface.alive[half_edges // 3]]
