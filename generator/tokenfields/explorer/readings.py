"""The numbers that the panels show and the report records, as plain data."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from tokenfields.explorer import quantities as q
from tokenfields.explorer.scene import Scene
from tokenfields.geometry import statistics
from tokenfields.geometry.arrays import Floats, Ints
from tokenfields.geometry.cells import brittleness
from tokenfields.geometry.cells.diagram import Diagram
from tokenfields.geometry.cells.surfacing import enclosing, surfacing_length
from tokenfields.geometry.fold import DIMENSION, hidden_state, lift
from tokenfields.geometry.softmax import softmax
from tokenfields.geometry.sphere import fibonacci, to_degrees
from tokenfields.geometry.vocabulary import Vocabulary, largest_probability_change

if TYPE_CHECKING:
    from tokenfields.explorer.shapes import Inspection
    from tokenfields.formats.report import (
        Census,
        GaugeEffect,
        PruningLoss,
        StateReading,
        Statistics,
        TopToken,
    )

TOP_TOKENS = 8
#: So many evenly spread states stand for the sphere, when rounding's changes are counted.
_EVEN_STATES = 50_000


def census(scene: Scene) -> Census:
    cells, pruned = scene.get(q.kept_cells), scene.get(q.pruned)
    size, gone = scene.subject.size(len(pruned)), int(pruned.sum())
    return {
        "tokens": size,
        "pruned": gone,
        "reachable": len(cells.owners),
        "unreachable": size - gone - len(cells.owners),
        "largest_token": int(cells.area.argmax()),
        "largest_area": float(cells.area.max()),
    }


def summary(scene: Scene) -> Statistics:
    v, cells, kept = scene.get(q.vocabulary), scene.get(q.kept_cells), ~scene.get(q.pruned)
    is_whole = scene.subject.has_every_row
    correlation = statistics.rank_correlation(v.scale[kept], cells.area[kept]) if is_whole else None
    return {
        **scene.get(census),
        "surfaced": (cells.reachable & ~v.cells.reachable).nonzero()[0].tolist(),
        "median_area": statistics.median(cells.area[cells.owners]),
        "effective_tokens": statistics.effective_number(cells.area),
        "border_length_rad": cells.border_length,
        "scale_area_correlation": correlation,
    }


def gauge(scene: Scene) -> GaugeEffect | None:
    if not scene.subject.has_every_row:
        return None
    exact, v, shift = scene.get(q.unrounded), scene.get(q.vocabulary), q.shift(scene)
    effect: GaugeEffect = {
        "largest_probability_change": largest_probability_change(exact, v, scene.settings.beta, shift),
        "naive_scale_correlation": statistics.rank_correlation(v.naive_norm(shift), v.scale),
        "changed": 0.0,
        "lost_fields": 0,
    }
    if v is not exact:
        states, winners = scene.get(_unrounded_winners)
        effect["changed"] = float((v.winners(states) != winners).mean())
        effect["lost_fields"] = int((exact.cells.reachable & ~v.cells.reachable).sum())
    return effect


def _unrounded_winners(scene: Scene) -> tuple[Floats, Ints]:
    is_uniform = scene.settings.states == "uniform"
    states = fibonacci(_EVEN_STATES) if is_uniform else scene.get(q.held_out_states)
    return states, scene.get(q.unrounded).winners(states)


def loss(scene: Scene) -> PruningLoss | None:
    if not scene.subject.has_averages:
        return None
    cost, is_uniform = scene.run(q.loss), scene.settings.states == "uniform"
    return {
        "held_out_states": None if is_uniform else len(scene.get(q.held_out_states)),
        "changed": cost.changed,
        "lost_mass": cost.lost_mass,
        "kl": cost.kl,
        "mean_entropy": cost.entropy,
    }


def band(scene: Scene) -> brittleness.Band:
    v = scene.get(q.vocabulary)
    return brittleness.brittle_band(v.points, v.bias, scene.get(q.kept_cells), np.radians(scene.settings.eps))


def _real_flip_angles(scene: Scene) -> Floats:
    v = scene.get(q.vocabulary)
    return brittleness.flip_angles(v.points, v.bias, scene.get(q.kept_cells), scene.get(q.held_out_states))


def brittle_share(scene: Scene) -> float:
    """Return the share within `eps` of a border: of the held-out states if real, or else of the sphere."""
    if scene.settings.states != "real":
        return scene.get(band).share
    return float((scene.get(_real_flip_angles) < np.radians(scene.settings.eps)).mean())


def probe(scene: Scene) -> StateReading:
    s, kept = scene.settings, (~scene.get(q.pruned)).nonzero()[0]
    v, cells, axes = scene.get(q.vocabulary), scene.get(q.kept_cells), scene.get(q.source).axes
    shown = scene.subject
    state = shown.probe(scene)
    reading = read_state(v, cells, kept, state, shown.beta(scene), s.eps)
    shown.complete(scene, reading)
    if axes is not None:
        reading["hidden_state"] = (state @ axes).tolist()
    return reading


def read_state(
    v: Vocabulary, cells: Diagram, kept: Ints, state: Floats, beta: float, eps: float
) -> StateReading:
    """Read the head at one unit state, among the `kept` tokens, whose cells are `cells`."""
    flip = brittleness.flip(v.points, v.bias, cells, state)
    logits = v.readout(beta).logits(state[None])[:, kept]
    distribution = softmax(logits)
    score = (v.points @ state + v.bias)[kept]
    score[kept.searchsorted(flip.winner)] = np.inf
    best = np.sort(np.argpartition(-score, min(TOP_TOKENS, len(kept) - 1))[:TOP_TOKENS])
    best = best[(-score[best]).argsort(kind="stable")]
    top: list[TopToken] = [
        {
            "id": token,
            "probability": float(distribution.probabilities[0, k]),
            "logit": float(logits[0, k]),
            "scale": float(v.scale[token]),
            "angle_deg": _angle(v.points[token], state),
        }
        for k, token in zip(best.tolist(), kept[best].tolist(), strict=True)
    ]
    shares = brittleness.cone_shares(v.points, v.bias, cells, state, np.radians(eps))
    takers = (shares > 1e-9).nonzero()[0]
    takers = takers[(-shares[takers]).argsort(kind="stable")].tolist()
    return {
        "point": state.tolist(),
        "hidden_state": hidden_state(state).tolist(),
        "winner": flip.winner,
        "probability": top[0]["probability"],
        "margin": max(top[0]["logit"] - top[1]["logit"], 0.0) if len(top) > 1 else None,
        "entropy": max(float(distribution.entropy[0]), 0.0),
        "flip_angle_deg": None if flip.angle is None else float(np.degrees(flip.angle)),
        "flip_to": flip.successor,
        "flip_point": None if flip.towards is None else flip.towards.tolist(),
        "top": top,
        "cone_flipped": max(1 - float(shares[flip.winner]), 0.0),
        "cone": [{"id": token, "share": float(shares[token])} for token in takers],
    }


def _angle(point: Floats, state: Floats) -> float | None:
    if not point.any():
        return None
    along = float(point @ state)
    across = point - along * state
    return float(np.degrees(np.arctan2(np.sqrt(across @ across), along)))


def inspection(scene: Scene) -> Inspection | None:
    """Describe the selected token: its row through the fold, its neighbours, and any that hide it."""
    token = scene.settings.token
    if token < 0 or token >= len(scene.get(q.vocabulary)):
        return None
    v, source, cells = scene.get(q.vocabulary), scene.get(q.source), scene.get(q.kept_cells)
    reading: Inspection = {
        "id": token,
        "steps": _fold_steps(v, source.rows, source.gain, token),
        "place": to_degrees(v.points[token][None])[0].tolist(),
        "neighbours": cells.neighbours(token).tolist(),
        "duplicate_of": int(v.duplicate_of[token]) if v.duplicate_of[token] != token else None,
        "enclosing": [],
        "surfacing_scale": None,
    }
    if cells.reachable[token] or scene.get(q.pruned)[token] or not scene.subject.has_every_row:
        return reading
    found = enclosing(v.points[cells.owners], v.points[token]) if not v.has_bias else None
    if found is not None:
        pairs = zip(cells.owners[found[0]].tolist(), found[1].tolist(), strict=True)
        reading["enclosing"] = [{"id": other, "weight": weight} for other, weight in pairs]
    if v.scale[token] > 0:
        # Lengthening a row drags the mean after it, so the gauge-fixed scale gains a little less.
        growth = surfacing_length(v.points, v.bias, cells, token) - v.scale[token]
        reading["surfacing_scale"] = float(v.scale[token] + growth * (1 - 1 / len(v)))
    return reading


def _fold_steps(v: Vocabulary, rows: Floats, gain: Floats | None, token: int) -> dict[str, list[float]]:
    steps = {}
    if rows.shape[1] == DIMENSION:
        gain = np.ones(DIMENSION) if gain is None else gain
        # An edit changes only what the sphere sees, and leaves the component along 1 as it was.
        unseen = (rows[token] * gain).mean() if token < len(rows) else 0.0
        centred = lift(v.raw[token][None])[0]
        if gain.all():
            steps["row"] = (centred + unseen) / gain
        steps |= {"gained": centred + unseen, "centred": centred}
    steps |= {"folded": v.raw[token], "fixed": v.points[token]}
    return {name: vector.tolist() for name, vector in steps.items()}
