"""Arcs of circles on the sphere: joining them, and the areas that they enclose."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tokenfields.geometry.arrays import Bools, Floats, Ints, cross, dot, totals
from tokenfields.geometry.grouping import first_of_group
from tokenfields.geometry.sphere import SPHERE, TAU, fibonacci, triangle_area

SAME_CORNER = 2e-6  # ends closer than this are one corner when arcs are joined
_APEXES = fibonacci(7)  # areas are measured from the one whose antipode is clear of the arcs


class Caps(NamedTuple):
    """The caps {x : axis · x ≥ offset}, with unit axes. An offset of 0 makes a hemisphere."""

    axis: Floats
    offset: Floats

    def take(self, index: Ints | Bools) -> "Caps":
        return Caps(self.axis[index], self.offset[index])


@dataclass(frozen=True, eq=False)
class Arcs:
    """Borders between regions, one per row.

    Each lies on the circle axis · x = offset and turns anticlockwise about the axis by `sweep` radians,
    from `start` to `end`. Region `left` is on the axis's side and `right` on the other.
    """

    left: Ints
    right: Ints
    axis: Floats
    offset: Floats
    start: Floats
    end: Floats
    sweep: Floats

    @staticmethod
    def none() -> "Arcs":
        ids, vectors, numbers = np.empty(0, dtype=np.intp), np.empty((0, 3)), np.empty(0)
        return Arcs(ids, ids, vectors, numbers, vectors, vectors, numbers)

    @staticmethod
    def join(parts: list["Arcs"]) -> "Arcs":
        if len(parts) == 1:
            return parts[0]
        parts = [Arcs.none(), *parts]
        return Arcs(*(np.concatenate([getattr(part, f.name) for part in parts]) for f in fields(Arcs)))

    def __len__(self) -> int:
        return len(self.left)

    def take(self, index: Ints | Bools) -> "Arcs":
        rows = np.arange(len(self))[index]
        return Arcs(*[getattr(self, f.name).take(rows, axis=0) for f in fields(Arcs)])

    @property
    def length(self) -> Floats:
        return self.sweep * np.sqrt(1 - self.offset**2)

    def at(self, angle: Floats) -> Floats:
        """The point of each arc that lies `angle` radians past its start."""
        centre = self.axis * self.offset[:, None]
        spoke = self.start - centre
        turned: Floats = np.cos(angle)[:, None] * spoke + np.sin(angle)[:, None] * cross(self.axis, spoke)
        return centre + turned

    def angle_towards(self, direction: Floats) -> Floats:
        """Return the angle past its start, in [0, 2π), where each circle is furthest along a direction."""
        spoke = self.start - self.axis * self.offset[:, None]
        result: Floats = np.arctan2(dot(direction, cross(self.axis, spoke)), dot(direction, spoke)) % TAU
        return result

    @cached_property
    def corner_ids(self) -> Ints:
        """The corner that each arc starts and ends at, as (2, n) numbers. Ends that meet share a number."""
        return first_of_group(np.concatenate((self.start, self.end)), SAME_CORNER).reshape(2, -1)

    @cached_property
    def successors(self) -> Ints:
        """The outline of every region as a permutation of directed arcs.

        Arc k is walked forwards by its left region and, as number n + k, backwards by its right one.
        Following the permutation goes round each ring with the region on the left.
        """
        region = np.concatenate((self.left, self.right))
        after = np.empty(len(region), dtype=np.intp)
        arriving = np.lexsort((self.corner_ids[::-1].ravel(), region))
        after[arriving] = np.lexsort((self.corner_ids.ravel(), region))
        return after

    def fan_areas(self, apex: Floats) -> Floats:
        """The signed area between each arc and `apex`, up to multiples of 4π."""
        apexes = np.broadcast_to(apex, self.start.shape)
        side = np.where(self.offset >= 0, 1.0, -1.0)
        pole = self.axis * side[:, None]
        sector = self.sweep * (side - self.offset)
        return sector + triangle_area(apexes, self.start, pole) + triangle_area(apexes, pole, self.end)

    def enclosed(self, size: int) -> Floats:
        """Each region's share of the sphere, modulo 1, by Stokes' theorem. Region −1 is left out.

        Every arc is extended to its corners' shared positions, so ends that rounding has parted (as where
        circles nearly touch) leave no gap in an outline.
        """
        ends = np.concatenate((self.start, self.end))
        landmarks = np.concatenate((ends, self.axis, -self.axis))
        apex = _APEXES[(_APEXES @ landmarks.T).min(axis=1, initial=1.0).argmax()]
        apexes = np.broadcast_to(apex, self.start.shape)
        swept = self.fan_areas(apex)
        swept += triangle_area(apexes, ends[self.corner_ids[0]], self.start)
        swept += triangle_area(apexes, self.end, ends[self.corner_ids[1]])
        area = (totals(self.left + 1, swept, size + 1) - totals(self.right + 1, swept, size + 1))[1:] / SPHERE
        return area - np.floor(area + 1e-7)
