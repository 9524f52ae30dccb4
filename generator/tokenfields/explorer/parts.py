"""The parts of a scene that the page draws from. Their return types become the page's `Parts`."""

from __future__ import annotations

import base64
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from tokenfields.errors import TooManyCellsError
from tokenfields.explorer import quantities as q
from tokenfields.explorer import readings, wire
from tokenfields.explorer.edits import by_hand
from tokenfields.explorer.scene import Scene
from tokenfields.geometry import pruning
from tokenfields.geometry.arrays import Floats, norm
from tokenfields.geometry.cells.anchors import anchors
from tokenfields.geometry.cells.arcs import Arcs
from tokenfields.geometry.cells.find import normalised
from tokenfields.geometry.criteria import CALIBRATED, CRITERIA, Criterion
from tokenfields.geometry.hull.convex import convex_hull
from tokenfields.geometry.hull.solid import Solid
from tokenfields.head.stored import spread
from tokenfields.text import visible

if TYPE_CHECKING:
    from tokenfields.explorer.shapes import (
        BrittlePart,
        CurvesPart,
        FieldsPart,
        HeadsPart,
        HullPart,
        MassPart,
        NaivePart,
        Outline,
        RankingPart,
        SourcePart,
        StatesPart,
        TokensPart,
        Tracked,
        TypedPart,
        WinsPart,
    )
    from tokenfields.explorer.texts.text_shapes import PassagePart, PositionPart

#: More real states than this would hide the fields, and take a frame to draw.
_MOST_DRAWN_STATES = 2000


def _outline(arcs: Arcs) -> Outline:
    return {
        "left": arcs.left,
        "right": arcs.right,
        "axis": arcs.axis,
        "offset": arcs.offset,
        "start": arcs.start,
        "end": arcs.end,
        "sweep": arcs.sweep,
        "successors": arcs.successors,
    }


def source(scene: Scene) -> SourcePart:
    shown, labels = scene.subject, scene.get(q.labels)
    states = shown.real_states(scene)
    return {
        "title": shown.given.title,
        "summary": shown.given.summary,
        "labels": list(map(shown.shown, labels)),
        "marks": [{"prompt": visible(prompt), "point": list(state)} for prompt, state in shown.given.marks],
        "criteria": shown.criteria,
        "ranked": bool(shown.rankings),
        "dimension": shown.dimension,
        "states": 0 if states is None else len(states),
        "size": shown.size(len(labels)),
        "ids": shown.ids(scene),
    }


def tokens(scene: Scene) -> TokensPart:
    v = scene.get(q.vocabulary)
    return {
        "points": v.points,
        "bias": v.bias if v.has_bias or v.cap else None,
        "cap": v.cap,
        "mean": v.readout(1).mean.tolist(),
        "scale": v.scale,
        "area": v.cells.area,
        "order": pruning.removal_order(v.cells.area, v.scale)[::-1],
    }


def fields(scene: Scene) -> FieldsPart:
    v, cells, pruned = scene.get(q.vocabulary), scene.get(q.kept_cells), scene.get(q.pruned)
    full = v.cells.borders
    anchor, room = anchors(v.points, v.bias, cells)
    return {
        "pruned": pruned,
        "area": cells.area,
        "colour": scene.get(q.colours).astype(np.uint8),
        "owners": cells.owners,
        "anchor": anchor,
        "room": room,
        "borders": _outline(cells.borders),
        "former": None if cells is v.cells else _outline(full),
    }


def naive(scene: Scene) -> NaivePart:
    points = scene.get(q.vocabulary).raw + q.shift(scene)
    return {"points": points, "norm": norm(points)}


def states(scene: Scene) -> StatesPart | None:
    s = scene.settings
    if s.states == "real":
        real = scene.get(q.real_states)
        return {"points": real[spread(len(real), _MOST_DRAWN_STATES)].astype(np.float32)}
    shown = s.states != "uniform" or s.by in CALIBRATED
    if not shown or (s.states == "uniform" and scene.subject.rankings):
        return None
    return {"points": scene.get(q.calibration_states).astype(np.float32)}


def wins(scene: Scene) -> WinsPart | None:
    return {"share": q.scored_wins(scene)} if scene.settings.states == "real" else None


def band(scene: Scene) -> Outline | None:
    """Outline the brittle band. An empty one gives None, as an outline with no arcs is the whole sphere."""
    found = scene.get(readings.band) if scene.settings.band else None
    return _outline(found.outline) if found and found.share else None


def brittle(scene: Scene) -> BrittlePart:
    return {"share": scene.get(readings.brittle_share)}


def hull(scene: Scene) -> HullPart | None:
    """The hull's edges. Without biases, these are the borders."""
    v = scene.get(q.vocabulary)
    if not v.has_bias:
        borders = scene.get(q.kept_cells).borders
        first, second, before, after = borders.left, borders.right, borders.start, borders.end
    else:
        kept = (~scene.get(q.pruned)).nonzero()[0]
        try:
            found = convex_hull(*normalised(v.raw[kept], v.magnitude))
        except TooManyCellsError:
            return None
        if isinstance(found, Solid):
            edge = (np.arange(len(found.tails)) < found.mesh.twins).nonzero()[0]
            twin, ids = found.mesh.twins[edge], kept[found.ids[found.tails]]
            first, second = ids[edge], ids[twin]
            before, after = found.normals[twin // 3], found.normals[edge // 3]
        else:
            first, second = kept[found], np.roll(kept[found], 1)
            before = after = np.zeros((len(found), 3))
    return {
        "first": first,
        "second": second,
        "before": before.astype(np.float32),
        "after": after.astype(np.float32),
    }


def ranking(scene: Scene) -> RankingPart:
    s, v = scene.settings, scene.get(q.vocabulary)
    regauged = 0
    if s.by == "naive" and s.prune and s.shift and not scene.subject.rankings:
        unshifted = pruning.removed(scene.subject.naive_order(v), s.prune)
        regauged = int((pruning.removed(q.removal_order(scene, s.by), s.prune) & ~unshifted).sum())
    sampled = scene.get(states) is not None
    winless = int((v.wins(scene.get(q.calibration_states)) == 0).sum()) if sampled else None
    return {"regauged": regauged, "winless": winless}


def mass(scene: Scene) -> MassPart | None:
    return {"mass": scene.run(q.over_sphere).mass} if scene.subject.has_averages else None


def _shares(scene: Scene) -> Floats:
    steps = min(len(scene.get(q.vocabulary)), 100)
    return np.arange(steps + 1) / steps


def _curve(scene: Scene, by: Criterion) -> Floats:
    order, (gone, free) = q.removal_order(scene, by, for_curve=True), by_hand(q.culled(scene), q.edits(scene))
    return pruning.loss_curve(order, q.scored_wins(scene), _shares(scene), gone, free)


# Each is a quantity of its own, so that no time slice sorts the tokens again for an earlier curve.
_CURVES = {by: partial(_curve, by=by) for by in CRITERIA}


def curves(scene: Scene) -> CurvesPart | None:
    shown = scene.subject
    if not shown.has_averages:
        return None
    names = [by for by in shown.criteria if by != "mass" or not shown.rankings]
    return {"shares": _shares(scene), "losses": {by: scene.step(_CURVES[by]) for by in names}}


def typed(scene: Scene) -> TypedPart | None:
    return scene.subject.typed(scene)


def continuation(scene: Scene) -> str | None:
    return scene.subject.continuation(scene)


def heads(scene: Scene) -> HeadsPart | None:
    return scene.subject.heads(scene)


def passage(scene: Scene) -> PassagePart | None:
    return scene.subject.passage(scene)


def position(scene: Scene) -> PositionPart | None:
    return scene.subject.position(scene)


PARTS: dict[str, Callable[[Scene], object]] = {
    part.__name__: part
    for part in (
        *(source, tokens, fields, naive, states, wins, band, brittle, hull, ranking, mass, curves),
        *(
            readings.probe,
            readings.inspection,
            readings.census,
            readings.summary,
            readings.gauge,
            readings.loss,
        ),
        *(typed, continuation, heads, passage, position),
    )
}


def compute(scene: Scene, names: Iterable[str] = PARTS) -> dict[str, Tracked]:
    """Compute the named parts, each with the settings that it depends on."""
    return {
        name: {"value": scene.get(PARTS[name]), "depends": scene.dependencies(PARTS[name])} for name in names
    }


def precomputed(scene: Scene) -> str:
    """Compute every part, and pack them as the text of a block in the page."""
    return base64.b64encode(wire.pack(compute(scene))).decode()
