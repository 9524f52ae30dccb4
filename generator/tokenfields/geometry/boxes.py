"""Tokens that lie close together, summed as one.

Everything here is in logits: a token scores row · x + bias. Within a box that is centre · x + level, which
all its tokens share, plus a small remainder, whose exponential `expansion.py` separates from the state.
"""

from collections.abc import Generator, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from tokenfields.geometry.arrays import Floats, Ints, dot, ranges, run_starts
from tokenfields.geometry.expansion import REACH, TERMS, Monomials, expansion, monomials

_SIDE = 2 * REACH / np.sqrt(3)
_FURTHEST = 2**19  # boxes from the origin, so that a box's three numbers fit into one integer
_FEWEST = 12  # tokens in a box; fewer are quicker to score one by one
_BATCH = 2048  # tokens between yields, and the most in one box


@dataclass(frozen=True, eq=False)
class Boxes:
    """Box k holds `members[bounds[k] : bounds[k + 1]]`. The `loose` tokens are in none.

    Attributes:
        centres, levels: each box's centre, and the highest bias in it.
        offsets, bias_offsets: each member's row and bias, less its box's centre and level.
        values: `state_terms(x) @ values[k]` is the sum of exp(offset · x + bias offset) over box k.
        moments: the same, with each exponential multiplied by offset · x.
    """

    members: Ints
    bounds: Ints
    loose: Ints
    centres: Floats
    levels: Floats
    offsets: Floats
    bias_offsets: Floats
    values: Floats
    moments: Floats

    def __len__(self) -> int:
        return len(self.centres)

    def batches(self) -> Iterator[tuple[slice, slice, list[slice]]]:
        """Yield runs of boxes: their numbers, their members' places, and each box's places among those."""
        firsts = run_starts(self.bounds[:-1] // _BATCH).nonzero()[0].tolist()
        for first, last in pairwise([*firsts, len(self)]):
            bounds = self.bounds[first : last + 1].tolist()
            within = [slice(start - bounds[0], end - bounds[0]) for start, end in pairwise(bounds)]
            yield slice(first, last), slice(bounds[0], bounds[-1]), within

    def weighted(self, places: slice) -> Monomials:
        """Return the monomials of some members' offsets, times exp(bias offset)."""
        plane, height = monomials(self.offsets[places])
        return Monomials(plane, height * np.exp(self.bias_offsets[places]))


def into_boxes(rows: Floats, bias: Floats, ids: Ints) -> Generator[None, None, Boxes]:
    """Sort the tokens `ids` into cubes, and sum those that hold enough."""
    cubes = np.rint(rows / _SIDE)
    yield
    near = ids[dot(cubes, cubes)[ids] < float(_FURTHEST) ** 2]
    x, y, z = (cubes[:, axis].take(near).astype(np.int64) for axis in range(3))
    keys = (x * (2 * _FURTHEST) + y) * (2 * _FURTHEST) + z
    yield
    order = keys.argsort()
    yield
    starts = run_starts(keys[order]).nonzero()[0]
    counts = np.diff(starts, append=len(order))
    starts, counts = starts[counts >= _FEWEST], counts[counts >= _FEWEST]
    cube, places = ranges(starts, counts)
    members = near[order[places]]
    yield
    bounds = np.append(((places - starts[cube]) % _BATCH == 0).nonzero()[0], len(members))
    boxed = np.zeros(len(rows), dtype=bool)
    boxed[members] = True
    centres, sizes = _SIDE * cubes[members[bounds[:-1]]], np.diff(bounds)
    levels = np.maximum.reduceat(bias[members], bounds[:-1])
    yield
    boxes = Boxes(
        members,
        bounds,
        ids[~boxed[ids]],
        centres,
        levels,
        offsets=rows.take(members, axis=0) - centres.repeat(sizes, axis=0),
        bias_offsets=bias[members] - levels.repeat(sizes),
        values=np.empty((len(centres), TERMS)),
        moments=np.empty((len(centres), TERMS)),
    )
    for numbers, span, within in boxes.batches():
        yield
        (plane, height), (used, value, moment) = boxes.weighted(span), expansion()
        sums = np.array([np.einsum("cn,an->ca", height[:, box], plane[:, box]).take(used) for box in within])
        boxes.values[numbers], boxes.moments[numbers] = sums @ value, sums @ moment
    return boxes


def share_out(boxes: Boxes, gathered: Floats) -> Generator[None, None, Floats]:
    """Return each member's weighted sum, over states, of exp(offset · x + bias offset).

    `gathered` holds, for each box, the same weighted sum of `state_terms`.
    """
    shares = np.empty(len(boxes.members))
    for numbers, span, within in boxes.batches():
        (plane, height), (used, value, _) = boxes.weighted(span), expansion()
        table, heights = np.zeros((len(height), len(plane))), np.empty(height.shape)
        for box, coefficients in zip(within, gathered[numbers] @ value.T, strict=True):
            table.put(used, coefficients)
            # In the page, `@` takes several times as long on these shapes.
            heights[:, box] = np.einsum("ca,an->cn", table, plane[:, box])
        shares[span] = dot(heights.T, height.T)
        yield
    return shares
