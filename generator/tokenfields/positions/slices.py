"""The slice through each position's state and its two nearest borders, and the rows that matter on it."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from tokenfields.formats.explanation import StoredPosition
from tokenfields.formats.position_link import pooled, rounded, softened, with_nearest
from tokenfields.geometry.arrays import Floats, Ints, norm
from tokenfields.geometry.cells.find import find_cells
from tokenfields.head.borders import Borders, nearest_borders
from tokenfields.head.head import log_softmax
from tokenfields.head.scorer import Scorer
from tokenfields.head.slices import orthonormal
from tokenfields.positions.choices import Reading

_LIKELIEST = 16
#: With more, 200 positions would add over 1 MB to a page.
_MOST_FIELDS = 120

Shortlist = Callable[[Floats], Ints]
"""A function from rows with their biases, (n, 4), to the sorted indices of some that include every winner."""


class Slice(NamedTuple):
    """`fields` are those of the stored rows that have one."""

    stored: StoredPosition
    fields: Ints


def cut_slices(
    scorer: Scorer,
    reading: Reading,
    run: slice,
    label: Callable[[int], str],
    shortlist: Shortlist = lambda rows: np.arange(len(rows)),
) -> Iterator[Slice]:
    """Cut the slices of a run of positions, in float64. Each takes three numbers for every row meanwhile."""
    head = scorer.head
    states = scorer.reduce(head.normalise(reading.hidden[run]))
    nearest = list(nearest_borders(scorer, states, 2))
    axes = np.concatenate(
        [head.beta * scorer.lift(slice_axes(scorer, *pair)) for pair in zip(states, nearest, strict=True)]
    )
    products = [scorer.device.exact_product(axes, head.fold(rows).T) for rows in head.blocks()]
    slices = np.hstack(products).reshape(-1, 3, head.rows)
    for at, borders, rows in zip(range(len(reading.ids))[run], nearest, slices, strict=True):
        rows = np.ascontiguousarray(rows.T)
        yield _slice(scorer, reading.ids[at : at + 2], borders, rows, _fields(scorer, rows, shortlist), label)


def slice_axes(scorer: Scorer, state: Floats, borders: Borders) -> Floats:
    """Return the slice's axes, (3, k), which are as long as the state.

    The norm's epsilon leaves a state just inside the sphere, and turning it keeps it there.
    """
    basis = orthonormal([state, *-scorer.gaps(borders.winner, borders.rivals)[0]])
    basis = np.vstack([basis, np.zeros((3 - len(basis), len(state)))])  # a circle has only two
    return math.sqrt(state @ state) * basis


def _fields(scorer: Scorer, rows: Floats, shortlist: Shortlist) -> Ints:
    """Find the tokens with a field. Copies are left out, as they can differ in their last digit here."""
    able, bias = np.flatnonzero(~scorer.is_copy), scorer.head.beta * scorer.head.bias
    if scorer.biased:
        able = able[shortlist(np.column_stack((rows, bias))[able])]
    return able[find_cells(rows[able], bias[able]).owners]


def _slice(
    scorer: Scorer, tokens: Ints, borders: Borders, rows: Floats, fields: Ints, label: Callable[[int], str]
) -> Slice:
    """`tokens` are the one that has just been read, and any that follows it."""
    head, winner, rivals = scorer.head, borders.winner, borders.rivals
    bias = head.beta * head.bias
    plain = rows[:, 0] + bias
    logits, slopes = softened(plain, rows, head.softcap)
    likeliest = np.argpartition(-plain, min(_LIKELIEST, head.rows) - 1)[:_LIKELIEST]
    behind = np.maximum(plain[winner] - plain, 0)
    ids = np.unique(np.concatenate([[winner], rivals, fields, likeliest]))
    firsts = scorer.first[ids]
    order = np.lexsort((ids, behind[firsts], ids != winner))
    ids, firsts = ids[order], firsts[order]
    differences = rows[firsts] - rows[winner]
    differences[abs(differences) < 1e-12 * norm(differences)[:, None]] = 0
    columns = [behind[firsts], *differences.T[1:], *([bias[firsts] - bias[winner]] * scorer.biased)]
    others = np.ones(head.rows, dtype=bool)
    others[ids] = False
    parts = np.column_stack((logits - logits[winner], np.zeros(head.rows), slopes))[others]
    stored: StoredPosition = {
        "token": label(int(tokens[0])),
        "id": int(tokens[0]),
        "chances": rounded(np.exp(log_softmax(logits)[[winner, *tokens[1:]]])),
        "flip": [ids.tolist().index(rivals[0]), *rounded(np.degrees(borders.angles[:1]))]
        if len(rivals)
        else [],
        "ids": ids.tolist(),
        "labels": list(map(label, ids.tolist())),
        "winner": rounded([*rows[winner], bias[winner]]),
        "rows": [rounded(column) for column in columns],
        "mean": rounded(rows.mean(axis=0)),
        "rest": pooled(parts) if len(parts) else [],
    }
    if len(fields) > _MOST_FIELDS:
        stored = with_nearest(stored, np.flatnonzero(np.isin(ids, fields)), _MOST_FIELDS, head.softcap)
    return Slice(stored, np.flatnonzero(np.isin(stored["ids"], fields)))
