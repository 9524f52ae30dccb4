"""Which slices an analysis holds, and which of their rows must be stored exactly."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.spatial import ConvexHull, QhullError

from tokenfields.formats.analysis import GridSlice
from tokenfields.formats.manifest import SliceEntry
from tokenfields.geometry.arrays import Bools, Floats, unit
from tokenfields.head.head import Head, log_softmax
from tokenfields.head.points import Points
from tokenfields.head.slices import Cut, through_borders, through_states, whole_sphere
from tokenfields.head.stored import blocks, spread
from tokenfields.models.reachability.proofs import Proofs
from tokenfields.models.states.hidden import HiddenStates
from tokenfields.tables.limits import MAX_STATES

GRID_LOGITS = 2.0**-9
_FEW_ROWS = 2048
_LIKELIEST = 128
_MODEL_ROUNDING = 1e-4
"""Allowed in a probability for the model's own float32 arithmetic."""


def choose_cuts(
    points: Points, real: HiddenStates | None, proofs: Proofs, labels: Sequence[str]
) -> list[Cut]:
    """Choose the slices, of which a circle has none. A sphere that can be drawn whole comes first."""
    cuts = _through_something(points, real, proofs, labels) if points.k >= 3 else []
    if points.k != 3:
        return cuts
    head, prompts = points.head, real.prompts if real else {}
    marked = {name: state for name, hidden in prompts.items() if (state := head.normalise([hidden])[0]).any()}
    return [whole_sphere(head, list(marked), np.reshape([*marked.values()], (-1, head.dimension))), *cuts]


def drawn_states(head: Head, real: HiddenStates) -> Floats | None:
    """Take as many unit states from each half, those held out last, if the sphere can be drawn whole."""
    if head.dimension - (head.norm == "layernorm") != 3:
        return None
    halves = [half[half.any(axis=1)] for half in map(head.normalise, (real.calibration, real.held_out))]
    count = min(MAX_STATES // 2, *map(len, halves))
    return unit(np.concatenate([half[spread(len(half), count)] for half in halves])) if count else None


def _through_something(
    points: Points, real: HiddenStates | None, proofs: Proofs, labels: Sequence[str]
) -> list[Cut]:
    """Cut through prompts, or else held-out states, or else a witness."""
    if real is not None:
        some = {f"held-out state {i}": real.held_out[i] for i in spread(len(real.held_out), 3)}
        named = {name: points.head.normalise([hidden])[0] for name, hidden in (real.prompts or some).items()}
        if names := [name for name, state in named.items() if state.any()]:
            states = np.array([named[name] for name in names])
            title = "Through three prompts" if real.prompts else "Through held-out states"
            return [
                through_states(points, names, states, title),
                through_borders(points, names[0], states[0], "Through one state and its two nearest borders"),
            ]
    reachable = proofs.uses("whitened", "witness")
    if not len(reachable):
        return []
    token = int(reachable[np.argsort(proofs.margin[reachable], kind="stable")[len(reachable) // 2]])
    title = "Through a witness, not a real state, and its two nearest borders"
    return [
        through_borders(points, f"a witness of “{labels[token]}”", proofs.witness(points.head, token), title)
    ]


def on_grid(points: Points, cut: Cut) -> GridSlice:
    """Put a slice's rows on a grid, but for those that can win and the likeliest at each marked state."""
    head, states = points.head, unit(cut.states)
    rows = cut.rows(head)[points.first]
    origin = np.median(rows, axis=0)
    step = max(GRID_LOGITS / head.beta, float(abs(rows - origin).max()) / 2**30)
    grid = np.round((rows - origin) / step).astype(np.int64)
    slip = step / 2 * (math.sqrt(3) + rows.shape[1] - 3)  # the most that the grid moves a score

    # Pruning a whole sphere brings its inner rows out, and their areas must be right too.
    exact = np.ones(len(rows), bool) if cut.name == "sphere" else _near_hull(rows - origin, 2 * slip)
    if not exact.all():
        exact[np.argsort(-_log_probs(head, rows, states))[:, :_LIKELIEST]] = True
        exact = exact[points.first]
    grid[exact] = 0

    # Moving every logit by at most e moves no probability by more than tanh(e / 2).
    rounding = 0.0 if exact.all() else math.tanh(head.beta * slip / 2)
    moved = np.exp(_log_probs(head, rows, states)) - np.exp(_log_probs(head, rows, cut.states))
    epsilon = abs(moved).max(initial=0.0)
    entry: SliceEntry = {
        "name": cut.name,
        "title": cut.title,
        "prompts": list(cut.prompts),
        "error": math.ceil((rounding + epsilon + _MODEL_ROUNDING) * 1e4) / 1e4,
        "states": states.tolist(),
        "origin": origin.tolist(),
        "step": step,
    }
    if points.k == 3:
        entry["basis"] = cut.basis.tolist()
    return GridSlice(entry, grid, np.flatnonzero(exact), rows[exact])


def _log_probs(head: Head, rows: Floats, states: Floats) -> Floats:
    return log_softmax(head.cap(head.beta * (states @ rows[:, :3].T + rows[:, 3:].sum(axis=1))))


def _near_hull(rows: Floats, depth: float) -> Bools:
    """Mark the rows within `depth` of their hull's surface. No other comes that close to winning."""
    if len(rows) <= _FEW_ROWS:
        return np.ones(len(rows), bool)
    try:
        faces = ConvexHull(rows).equations
    except QhullError:  # a flat hull is all surface
        return np.ones(len(rows), bool)
    heights = [
        (rows[block] @ faces[:, :-1].T + faces[:, -1]).max(axis=1) for block in blocks(len(rows), len(faces))
    ]
    return np.concatenate(heights) > -depth
