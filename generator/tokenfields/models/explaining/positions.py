"""Each position of a passage: its choice, its nearest border, and the rows that matter on its slice."""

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
from tokenfields.head.head import Head, log_softmax
from tokenfields.head.points import Points
from tokenfields.head.slices import orthonormal, whole_sphere
from tokenfields.head.stored import blocks
from tokenfields.models.explaining.passage import Passage

_LIKELIEST = 16
#: With more, 200 positions would add over 1 MB to a page.
_MOST_FIELDS = 120
#: Of the slices that are held at once: 130 MB.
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


def explained_positions(passage: Passage) -> Iterator[Explained]:
    head = passage.checkpoint.head
    states = head.normalise(passage.hidden)
    for block in blocks(len(states), 3 * head.rows, _VALUES):
        reduced = head.points.reduce(states[block])
        choices = [_Choice(*found) for found in nearest_borders(head.points, reduced, 2)]
        axes = np.concatenate([_axes(head, *pair) for pair in zip(reduced, choices, strict=True)])
        slices = np.hstack([axes @ head.fold(rows).T for rows in head.blocks()]).reshape(-1, 3, head.rows)
        for at, choice, rows in zip(range(len(states))[block], choices, slices, strict=True):
            found = _explain(passage, at, choice, np.ascontiguousarray(rows.T))
            if head.points.k == 3:
                found.exact["point"] = unit(whole_sphere(head, (), states[at : at + 1]).states)[0].tolist()
            yield found


def _axes(head: Head, state: Floats, choice: _Choice) -> Floats:
    """Shape (3, d), scaled so that a folded row's products with them are in logits.

    The norm's epsilon leaves a state just inside the sphere, and turning it keeps it there.
    """
    basis = orthonormal([state, *-head.points.gaps(choice.winner, choice.rivals)[0]])
    basis = np.vstack([basis, np.zeros((3 - len(basis), len(state)))])  # a circle has only two
    return head.beta * math.sqrt(state @ state) * head.points.lift(basis)


def _fields(points: Points, rows: Floats, bias: Floats) -> Ints:
    """The tokens with a field. Equal rows can differ in their last digit here, so copies are left out."""
    able = np.flatnonzero(~points.is_copy)
    if points.biased:
        from scipy.spatial import ConvexHull, QhullError  # slow to import

        # Only a corner of the hull of (row, bias) can win, and Qhull finds those ten times as quickly.
        with suppress(QhullError):  # they lie flat
            able = able[np.sort(ConvexHull(np.column_stack((rows, bias))[able]).vertices)]
    return able[find_cells(rows[able], bias[able]).owners]


def _explain(passage: Passage, at: int, choice: _Choice, rows: Floats) -> Explained:
    head, (winner, rivals, angles) = passage.checkpoint.head, choice
    bias = head.beta * head.bias
    plain = rows[:, 0] + bias
    logits, slopes = softened(plain, rows, head.softcap)
    chances = np.exp(log_softmax(logits)[[winner, *passage.ids[at + 1 : at + 2]]]).tolist()
    fields = _fields(head.points, rows, bias)
    likeliest = np.argpartition(-plain, min(_LIKELIEST, head.rows) - 1)[:_LIKELIEST]
    behind = np.maximum(plain[winner] - plain, 0)
    ids = np.unique(np.concatenate([[winner], rivals, fields, likeliest]))
    firsts = head.points.first[ids]
    order = np.lexsort((ids, behind[firsts], ids != winner))
    ids, firsts = ids[order], firsts[order]
    differences = rows[firsts] - rows[winner]
    differences[abs(differences) < 1e-12 * norm(differences)[:, None]] = 0
    columns = [behind[firsts], *differences.T[1:], *([bias[firsts] - bias[winner]] * head.points.biased)]
    others = np.ones(head.rows, dtype=bool)
    others[ids] = False
    parts = np.column_stack((logits - logits[winner], np.zeros(head.rows), slopes))[others]
    rival, degrees = (int(rivals[0]), math.degrees(angles[0])) if len(rivals) else (None, None)
    stored: StoredPosition = {
        "token": passage.pieces[at],
        "id": int(passage.ids[at]),
        "chances": rounded(chances),
        "flip": [] if rival is None else [ids.tolist().index(rival), *rounded([degrees])],
        "ids": ids.tolist(),
        "labels": [passage.label(token) for token in ids.tolist()],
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
        "rival_token": None if rival is None else passage.label(rival),
        "flip_angle_deg": degrees,
    }
    if len(fields) > _MOST_FIELDS:
        stored = with_nearest(stored, np.flatnonzero(np.isin(ids, fields)), _MOST_FIELDS, head.softcap)
    return Explained(exact, stored, np.flatnonzero(np.isin(stored["ids"], fields)))
