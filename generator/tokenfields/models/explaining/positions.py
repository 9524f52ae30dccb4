"""Each position of a sequence: its choice, its nearest border, and the rows that matter on its slice."""

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from tokenfields.formats.explanation import StoredPosition
from tokenfields.formats.position_link import pooled, rounded, softened, with_nearest
from tokenfields.formats.report import Position
from tokenfields.geometry.arrays import Floats, Ints, norm, unit
from tokenfields.geometry.cells.find import find_cells
from tokenfields.head.borders import nearest_borders
from tokenfields.head.head import log_softmax
from tokenfields.head.points import Points
from tokenfields.head.slices import orthonormal, whole_sphere
from tokenfields.head.stored import blocks
from tokenfields.models.explaining.sequence import TokenSequence

_LIKELIEST = 16
#: With more, 200 positions would add over 1 MB to a page.
_MOST_FIELDS = 120
#: The slices that are held at once have this many numbers, which is 130 MB.
_VALUES = 1 << 24


class Explained(NamedTuple):
    """`exact` is in float64, and `fields` are those of the stored rows that have one."""

    exact: Position
    stored: StoredPosition
    fields: Ints


class _Choice(NamedTuple):
    winner: int
    rivals: Ints
    angles: Floats


def explained_positions(sequence: TokenSequence) -> Iterator[Explained]:
    points, head = sequence.model.points, sequence.model.head
    states = head.normalise(sequence.hidden)
    for block in blocks(len(states), 3 * head.rows, _VALUES):
        reduced = points.reduce(states[block])
        choices = [_Choice(*found) for found in nearest_borders(points, reduced, 2)]
        axes = np.concatenate([_axes(points, *pair) for pair in zip(reduced, choices, strict=True)])
        products = [points.device.exact_product(axes, head.fold(rows).T) for rows in head.blocks()]
        slices = np.hstack(products).reshape(-1, 3, head.rows)
        for at, choice, rows in zip(range(len(states))[block], choices, slices, strict=True):
            found = _explain(sequence, at, choice, np.ascontiguousarray(rows.T))
            if points.k == 3:
                found.exact["point"] = unit(whole_sphere(head, (), states[at : at + 1]).states)[0].tolist()
            yield found


def _axes(points: Points, state: Floats, choice: _Choice) -> Floats:
    """Return the slice's axes, (3, d), scaled so that a folded row's products with them are in logits.

    The norm's epsilon leaves a state just inside the sphere, and turning it keeps it there.
    """
    basis = orthonormal([state, *-points.gaps(choice.winner, choice.rivals)[0]])
    basis = np.vstack([basis, np.zeros((3 - len(basis), len(state)))])  # a circle has only two
    return points.head.beta * math.sqrt(state @ state) * points.lift(basis)


def _fields(points: Points, rows: Floats, bias: Floats) -> Ints:
    """Find the tokens with a field. Copies are left out, as they can differ in their last digit here."""
    able = np.flatnonzero(~points.is_copy)
    if points.biased:
        from scipy.spatial import ConvexHull, QhullError  # slow to import

        # Only a corner of the hull of (row, bias) can win, and Qhull finds those ten times as quickly.
        with suppress(QhullError):  # they lie flat
            able = able[np.sort(ConvexHull(np.column_stack((rows, bias))[able]).vertices)]
    return able[find_cells(rows[able], bias[able]).owners]


def _explain(sequence: TokenSequence, at: int, choice: _Choice, rows: Floats) -> Explained:
    points, head, (winner, rivals, angles) = sequence.model.points, sequence.model.head, choice
    bias = head.beta * head.bias
    plain = rows[:, 0] + bias
    logits, slopes = softened(plain, rows, head.softcap)
    chances = np.exp(log_softmax(logits)[[winner, *sequence.ids[at + 1 : at + 2]]]).tolist()
    fields = _fields(points, rows, bias)
    likeliest = np.argpartition(-plain, min(_LIKELIEST, head.rows) - 1)[:_LIKELIEST]
    behind = np.maximum(plain[winner] - plain, 0)
    ids = np.unique(np.concatenate([[winner], rivals, fields, likeliest]))
    firsts = points.first[ids]
    order = np.lexsort((ids, behind[firsts], ids != winner))
    ids, firsts = ids[order], firsts[order]
    differences = rows[firsts] - rows[winner]
    differences[abs(differences) < 1e-12 * norm(differences)[:, None]] = 0
    columns = [behind[firsts], *differences.T[1:], *([bias[firsts] - bias[winner]] * points.biased)]
    others = np.ones(head.rows, dtype=bool)
    others[ids] = False
    parts = np.column_stack((logits - logits[winner], np.zeros(head.rows), slopes))[others]
    rival, degrees = (int(rivals[0]), math.degrees(angles[0])) if len(rivals) else (None, None)
    stored: StoredPosition = {
        "token": sequence.label(int(sequence.ids[at])),
        "id": int(sequence.ids[at]),
        "chances": rounded(chances),
        "flip": [] if rival is None else [ids.tolist().index(rival), *rounded([degrees])],
        "ids": ids.tolist(),
        "labels": [sequence.label(token) for token in ids.tolist()],
        "winner": rounded([*rows[winner], bias[winner]]),
        "rows": [rounded(column) for column in columns],
        "mean": rounded(rows.mean(axis=0)),
        "rest": pooled(parts) if len(parts) else [],
    }
    exact: Position = {
        "token": stored["token"],
        "id": stored["id"],
        "winner": winner,
        "winner_token": stored["labels"][0],
        "probability": chances[0],
        "next_probability": chances[1] if len(chances) > 1 else None,
        "margin": max(float(logits[winner] - logits[firsts[1]]), 0.0) if len(ids) > 1 else None,
        "rival": rival,
        "rival_token": None if rival is None else sequence.label(rival),
        "flip_angle_deg": degrees,
    }
    if len(fields) > _MOST_FIELDS:
        stored = with_nearest(stored, np.flatnonzero(np.isin(ids, fields)), _MOST_FIELDS, head.softcap)
    return Explained(exact, stored, np.flatnonzero(np.isin(stored["ids"], fields)))
