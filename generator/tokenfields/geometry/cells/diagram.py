"""The division of the sphere among tokens, as plain arrays."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tokenfields.geometry.arrays import Bools, Floats, Ints, distinct
from tokenfields.geometry.cells.arcs import Arcs

# This is below what rounding can resolve. A cell is never given less, so area > 0 means reachable.
SMALLEST_AREA = 1e-18


@dataclass(frozen=True, eq=False)
class Diagram:
    """Every token's cell.

    Attributes:
        area: shape (n,), each token's share of the sphere. The shares sum to 1.
        borders: the arcs between cells, with token ids as their regions.
    """

    area: Floats
    borders: Arcs

    @property
    def reachable(self) -> Bools:
        """Whether greedy decoding picks each token anywhere, with shape (n,)."""
        return self.area > 0

    @cached_property
    def owners(self) -> Ints:
        """The ids of the reachable tokens, in order."""
        return self.reachable.nonzero()[0]

    @property
    def border_length(self) -> float:
        """The length of all borders together, in radians."""
        return float(self.borders.length.sum())

    @property
    def corners(self) -> Floats:
        """The points where three or more cells meet, with shape (k, 3)."""
        ids = self.borders.corner_ids.ravel()
        ends = np.concatenate((self.borders.start, self.borders.end))
        result: Floats = ends[np.bincount(ids, minlength=len(ids)) > 2]
        return result

    @cached_property
    def adjacency(self) -> tuple[Ints, Ints]:
        """Every ordered pair of tokens that share a border, sorted by the first."""
        return ordered_pairs(self.borders.left, self.borders.right, len(self.area))

    def neighbours(self, token: int) -> Ints:
        """The tokens that share a border with this one. Touching at a corner does not count."""
        first, second = self.adjacency
        return second[first.searchsorted(token) : first.searchsorted(token, "right")]

    def renumbered(self, ids: Ints, size: int) -> "Diagram":
        """Place these cells in a vocabulary of `size` tokens, where token k is called `ids[k]`."""
        area = np.zeros(size)
        area[ids] = self.area
        return Diagram(
            area, replace(self.borders, left=ids[self.borders.left], right=ids[self.borders.right])
        )


def ordered_pairs(a: Ints, b: Ints, size: int) -> tuple[Ints, Ints]:
    """The distinct pairs (a, b) and (b, a) of numbers below `size`, sorted."""
    keys = distinct(np.concatenate((a, b)) * np.int64(size) + np.concatenate((b, a)))
    return (keys // size).astype(np.intp), (keys % size).astype(np.intp)
