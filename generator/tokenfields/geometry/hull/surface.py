"""A half-edge mesh that is edited in place, in many places at once.

An edge is given by four half-edges, its `sides`, which form one column of a (4, m) array. For the edge
between faces abc and bad they are ab, ba, ca and db, so their tails are a, b, c and d.
"""

import numpy as np

from tokenfields.geometry.arrays import Bools, Ints
from tokenfields.geometry.hull.mesh import Mesh, following

_SIDES = np.arange(3)
_ROTATE = np.array([1, 2, 0])


class Surface:
    """A mesh that starts as a tetrahedron, and has room for `vertices` in all. Faces keep their numbers."""

    def __init__(self, start: Mesh, vertices: int) -> None:
        room = 2 * vertices
        self.size = 4
        self.triangles = np.zeros((room, 3), dtype=np.intp)
        self.tails = self.triangles.ravel()
        self.twins = np.zeros(3 * room, dtype=np.intp)
        self.triangles[:4], self.twins[:12] = start
        self.alive = np.arange(room) < 4
        self._heir = np.arange(room)
        self._identity = np.arange(3 * room)
        self._next = (self._identity.reshape(-1, 3) + following(_SIDES) - _SIDES).ravel()
        self._previous = self._next[self._next]
        self._scratch = np.empty(3 * room, dtype=np.intp)

    def mesh(self) -> Mesh:
        return Mesh(self.triangles, self.twins).only(self.alive)

    def heirs(self, faces: Ints) -> Ints:
        """Return the faces, with each one that is gone replaced by the face that took its place."""
        while not self.alive[faces].all():
            faces = self._heir[faces]
        return faces

    def leaving(self, vertices: Bools) -> Ints:
        """The half-edges that leave the marked vertices, including those of faces that are gone."""
        return vertices[self.tails[: 3 * self.size]].nonzero()[0]

    def sides(self, half_edges: Ints) -> Ints:
        """The distinct edges that these half-edges lie on."""
        edge = np.minimum(half_edges, self.twins[half_edges])
        place = np.arange(len(edge))
        self._scratch[edge] = place
        edge = edge[self._scratch[edge] == place]
        ends = np.array((edge, self.twins[edge]))
        return np.concatenate((ends, self._previous[ends]))

    def third_face(self, sides: Ints) -> tuple[Ints, Bools]:
        """Return the face across ca, and whether it is acd, in which case a has only three faces."""
        across = self.twins[sides[2]]
        return across // 3, self.tails[self._previous[across]] == self.tails[sides[3]]

    def unrivalled(self, edge: Ints, faces: Ints) -> Bools:
        """Mark the edges that come first, in a scrambled order, among all that claim their column's faces."""
        claim = np.empty(faces.shape, dtype=np.intp)
        claim[:] = (edge.astype(np.uint32) * np.uint32(2654435761)).view(np.int32)
        faces = faces.ravel()
        self._scratch[faces] = claim.ravel()
        np.maximum.at(self._scratch, faces, claim.ravel())
        result: Bools = np.logical_and.reduce(self._scratch[faces].reshape(claim.shape) == claim)
        return result

    def split(self, faces: Ints, apexes: Ints) -> Ints:
        """Split each face in three about a new vertex. Returns the new faces, on sides 0, 1 and 2 of each.

        The first half-edge of a new face is the old side.
        """
        children = np.empty((len(faces), 3), dtype=np.intp)
        children[:, 0] = faces
        children[:, 1:] = np.arange(self.size, self.size + 2 * len(faces)).reshape(-1, 2)
        self.alive[self.size : self.size + 2 * len(faces)] = True
        self.size += 2 * len(faces)
        old, new = (3 * faces[:, None] + _SIDES).ravel(), 3 * children.ravel()
        inward, outward = new + 1, 3 * children[:, _ROTATE].ravel() + 2
        self.tails[new], self.tails[inward] = self.tails[old], self.tails[self._next[old]]
        self.tails[(new + 2).reshape(-1, 3)] = apexes[:, None]
        self._move(old, new)
        self.twins[inward], self.twins[outward] = outward, inward
        return children.ravel()

    def flip(self, sides: Ints) -> tuple[Ints, ...]:
        """Turn faces abc and bad into dbc and cad. Returns the half-edges around them."""
        ends, crossed = sides[:2].ravel(), sides[:1:-1].ravel()
        self.tails[ends] = self.tails[crossed]
        self._move(crossed, ends)
        self.twins[crossed] = sides[2:].ravel()
        return ends, self._next[ends]

    def remove(self, sides: Ints) -> tuple[Ints, ...]:
        """Turn faces abc, bad and acd into dbc. Returns its half-edges."""
        ab, ba, ca, db = sides
        cd = self._next[self.twins[ca]]
        self.tails[ab] = self.tails[db]
        self._move(np.concatenate((db, cd)), np.concatenate((ab, ca)))
        gone = np.array((ba, cd)) // 3
        self.alive[gone], self._heir[gone] = False, ab // 3
        return ab, self._next[ab], ca

    def _move(self, old: Ints, new: Ints) -> None:
        """Renumber half-edges and keep their twins, which may be among them."""
        self._identity[old] = new
        twins = self._identity[self.twins[old]]
        self._identity[old] = old
        self.twins[new], self.twins[twins] = twins, new
