"""Exact cells when each token adds a constant to its score.

Two tokens then tie on a small circle, and a cell can have holes or several pieces, so the hull does not
give the answer. Instead: find which tokens can meet, cut each such pair's circle down to where no third
token is ahead, and integrate along the arcs that remain.

The cuts are exact, so the arcs are those of the numbers as they are given, and always fit together. Rounding
comes in only afterwards, to remove the tokens that owe their cell to it.
"""

from collections.abc import Iterator

import numpy as np

from tokenfields.errors import TokenfieldsError, TooManyCellsError
from tokenfields.geometry.arrays import Bools, Floats, Ints, distinct, dot, norm, ranges, unit
from tokenfields.geometry.cells.arcs import Arcs
from tokenfields.geometry.cells.cutting import SMALLEST_CAP, HalfSpaces, cut_circles, on_grid
from tokenfields.geometry.cells.diagram import SMALLEST_AREA, Diagram, ordered_pairs
from tokenfields.geometry.cells.leaders import not_behind_leaders
from tokenfields.geometry.cells.winners import winners
from tokenfields.geometry.grouping import first_of_group
from tokenfields.geometry.patches import global_contenders, local_contenders
from tokenfields.geometry.sphere import fibonacci

MAX_BIASED_CELLS = 5_000
_MAX_TRIPLES = 40_000_000
_BATCH = 30_000  # triples handled at once, each of which takes about 300 bytes meanwhile
_PATCH_SLACK = 4  # in tolerances, which is well over the rounding of a score
_SLIGHT_AREA = 1e-10
_WITH_BIAS = " for a vocabulary with biases"


def biased_cells(points: Floats, bias: Floats, tolerance: float) -> Diagram:
    """The diagram of argmax(points @ x + bias). Differences within `tolerance` are rounding."""
    ids = global_contenders(points, bias, 4 * tolerance)
    ids = ids[not_behind_leaders(points[ids], bias[ids], 4 * tolerance)]
    ids = ids[_undominated(points[ids], bias[ids], tolerance)]
    while True:
        diagram = _exact_cells(points[ids], bias[ids], tolerance)
        slivers = _owed_to_rounding(points[ids], bias[ids], diagram, tolerance)
        if not slivers.any():
            return diagram.renumbered(ids, len(points))
        ids = ids[diagram.reachable & ~slivers]


def _exact_cells(points: Floats, bias: Floats, tolerance: float) -> Diagram:
    size = len(points)
    first, second, ids = _possible_neighbours(points, bias, _PATCH_SLACK * tolerance)
    points, bias = points[ids], bias[ids]
    scores = on_grid(points, bias)
    borders = Arcs.join([_cut(scores, *batch) for batch in triples(first, second, first < second)])

    # Cut by its possible neighbours alone, a circle can keep a stray piece where some distant token wins.
    # On a true border, any token that rounding puts on top shares a patch with the pair.
    top = winners(points, bias, borders.at(borders.sweep / 2))
    count = np.int64(len(ids))
    borders = borders.take(
        (top == borders.left) | np.isin(borders.left * count + top, first * count + second)
    )

    area = borders.enclosed(len(ids))
    if area.sum() < 0.5:  # modulo 1, a cell that has all but a speck of the sphere looks empty
        area[np.bincount(winners(points, bias, fibonacci(9))).argmax()] += 1
    bordered = np.concatenate((borders.left, borders.right))
    area[bordered] = np.maximum(area[bordered], SMALLEST_AREA)
    if np.count_nonzero(area) > MAX_BIASED_CELLS:
        raise TooManyCellsError(MAX_BIASED_CELLS, _WITH_BIAS)
    return Diagram(area, borders).renumbered(ids, size)


def _owed_to_rounding(points: Floats, bias: Floats, diagram: Diagram, tolerance: float) -> Bools:
    """Mark the tokens with next to no area, in which their lead over some neighbour is within rounding."""
    slight = diagram.reachable & (diagram.area < _SLIGHT_AREA)
    borders = diagram.borders
    for token in slight.nonzero()[0].tolist():
        others = diagram.owners[diagram.owners != token]
        reach = norm(points[token] - points[others]) * (1 - 2 * SMALLEST_CAP)
        if (reach + (bias[token] - bias[others])).min() <= tolerance:
            continue  # it beats some token only in a cap that is too small to have a border
        rivals = diagram.neighbours(token)
        gaps, offsets = points[token] - points[rivals], bias[token] - bias[rivals]
        # A lead peaks on the cell's outline, or at the state that the gap points to.
        outline = borders.take((borders.left == token) | (borders.right == token))
        leads = []
        for gap, offset, pole in zip(gaps, offsets, unit(gaps), strict=True):
            peak = np.minimum(outline.angle_towards(np.broadcast_to(gap, outline.axis.shape)), outline.sweep)
            states = [outline.start, outline.at(peak)]
            if (gaps @ pole + offsets >= 0).all():
                states.append(pole[None])
            leads.append((np.concatenate(states) @ gap).max() + offset)
        slight[token] = min(leads) <= tolerance
    return slight


def triples(first: Ints, second: Ints, wanted: np.ndarray) -> Iterator[tuple[Ints, Ints, Ints, Ints]]:
    """Set each wanted pair (i, j) of a sorted adjacency list against i's other neighbours, in batches.

    Yields i, j and, for each third token k, the position of its pair and k itself.
    """
    starts = first.searchsorted(first[wanted])
    counts = first.searchsorted(first[wanted], "right") - starts
    left, right = first[wanted], second[wanted]
    work = counts.astype(np.int64).cumsum() // _BATCH
    for batch in np.split(np.arange(len(left)), np.diff(work).nonzero()[0] + 1):
        pair, index = ranges(starts[batch], counts[batch])
        other = second[index] != right[batch][pair]
        yield left[batch], right[batch], pair[other], second[index[other]]


def _undominated(points: Floats, bias: Floats, tolerance: float) -> Ints:
    """Of tokens with the same point, keep only the one that can win: the first with the highest bias."""
    group = first_of_group(points, tolerance)
    highest = np.full(len(points), -np.inf)
    np.maximum.at(highest, group, bias)
    best = (bias >= highest[group] - tolerance).nonzero()[0]
    first = np.full(len(points), len(points))
    np.minimum.at(first, group[best], best)
    return np.sort(first[first < len(points)])


def _possible_neighbours(points: Floats, bias: Floats, tolerance: float) -> tuple[Ints, Ints, Ints]:
    """Return a sorted adjacency list that includes every true pair, and the token id of each number in it."""
    contending = np.zeros(len(points), dtype=bool)
    firsts, seconds = [], []
    work = 0.0
    for patch, token in local_contenders(points, bias, tolerance):
        contending[token] = True
        if np.count_nonzero(contending) > 3 * MAX_BIASED_CELLS:
            raise TooManyCellsError(MAX_BIASED_CELLS, _WITH_BIAS)
        after = np.arange(len(patch)) + 1
        counts = patch.searchsorted(patch, "right") - after
        work += float((counts.astype(np.float64) ** 2).sum())
        if work > _MAX_TRIPLES * 10 or counts.sum() > _MAX_TRIPLES // 4:
            raise TokenfieldsError(
                f"Too many tokens with biases tie at the same place (up to {counts.max() + 1:,}) for their "
                "borders to be worked out. Remove the rows that nearly repeat each other."
            )
        index, partner = ranges(after, counts)
        keys = distinct(token[index] * np.int64(len(points)) + token[partner])
        firsts.append((keys // len(points)).astype(np.intp))
        seconds.append((keys % len(points)).astype(np.intp))
    number = contending.cumsum() - 1
    first, second = ordered_pairs(
        number[np.concatenate(firsts)], number[np.concatenate(seconds)], len(points)
    )
    return first, second, contending.nonzero()[0]


def _cut(scores: HalfSpaces, left: Ints, right: Ints, pair: Ints, third: Ints) -> Arcs:
    """The arcs along which each pair ties and none of its third tokens is ahead."""
    # On the circle either of the pair can face the third token. The nearer one gives the steeper cut.
    over_third = scores[left[pair]] - scores[third], scores[right[pair]] - scores[third]
    from_left, from_right = (lead[:, :3].astype(np.float64) for lead in over_third)
    walls = np.where((dot(from_left, from_left) < dot(from_right, from_right))[:, None], *over_third)
    # Three tokens in a row tie on one and the same circle, which is the border of the outer two.
    return cut_circles(left, right, scores[left] - scores[right], pair, walls, dot(from_left, from_right) > 0)
