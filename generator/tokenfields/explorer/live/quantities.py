"""From the settings to a live model's tokens, positions and slice. Pruning acts on its whole head."""

from __future__ import annotations

import time
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np

from tokenfields.errors import TokenfieldsError
from tokenfields.explorer.edits import pruned_with_edits
from tokenfields.explorer.jobs import Unfinished
from tokenfields.formats.report import Position
from tokenfields.formats.source import Source
from tokenfields.geometry.arrays import Floats, Ints, dot
from tokenfields.geometry.criteria import BASELINES, CRITERIA, Criterion, baseline_scores
from tokenfields.geometry.sphere import from_degrees
from tokenfields.head.borders import nearest_borders
from tokenfields.head.scorer import Scorer
from tokenfields.positions.rivals import quoted
from tokenfields.positions.slices import slice_axes

if TYPE_CHECKING:
    from tokenfields.explorer.live.source import LiveSource
    from tokenfields.explorer.scene import Scene

#: The others need the model's states on a calibration text, or its whole sphere.
LIVE_CRITERIA: list[Criterion] = ["scale", "naive", *BASELINES]
#: So many of the likeliest rows are put on the slice in float64.
_EXACT = 32
#: The layers take about this share of the time for a text, and the head takes the rest.
_READING = 0.6


class Tokens(NamedTuple):
    """A text's ids. Those from `written` on are the model's own reply in a chat."""

    ids: list[int]
    written: int


class Cut(NamedTuple):
    """Every row on the slice through a state. `axes`, (3, d), are in the hidden space."""

    source: Source
    axes: Floats


def given(scene: Scene) -> LiveSource:
    return cast("LiveSource", scene.subject.given)


def tokens(scene: Scene) -> Tokens:
    s, model = scene.settings, given(scene).model
    if s.chat:
        prompt = model.tokenizer.encode(model.tokenizer.in_chat(s.text))
        # The model wrote its reply after the prompt's tokens, so none of them merges with it.
        ids, written = prompt + model.tokenizer.continuation(s.reply), len(prompt)
    else:
        written = len(ids := model.tokenizer.prompt(s.text) or [model.start])
    if len(ids) > (limit := model.transformer.shape.context):
        raise TokenfieldsError(f"This text has {len(ids):,} tokens, and the page reads at most {limit:,}.")
    return Tokens(ids, written)


def at(scene: Scene) -> int:
    asked, count = scene.settings.at, len(scene.get(tokens).ids)
    if asked >= count:
        raise TokenfieldsError(
            f"There is no position {asked}: this text has {count:,}, counted from 0.", setting="at"
        )
    return asked % count


# The head


def shift(scene: Scene) -> Floats | None:
    """Return the vector that the gauge adds to every stored row, if it adds one."""
    size = scene.settings.shift
    return size * from_degrees(*scene.settings.shiftdir) @ given(scene).shift_axes if size else None


def removal_order(scene: Scene) -> Ints:
    """Rank the rows in their full dimension."""
    by, model = scene.settings.by, given(scene).model
    if by not in LIVE_CRITERIA:
        raise TokenfieldsError(
            f"A live model cannot be pruned by {CRITERIA[by].title}, which needs calibration text or the "
            "whole sphere. “tokenfields analyze” ranks by that.",
            setting="by",
        )
    if by in BASELINES:
        scores = baseline_scores(by, model.head.rows, lambda: scene.settings.seed)
    elif by == "scale":
        scores = model.head.scales
    elif (added := shift(scene)) is None:
        scores = model.head.naive_norms
    else:
        rows = (model.head.unfolded(block) for block in model.head.small_blocks())
        scores = model.head.naive_norms**2 + 2 * np.concatenate([dot(each, added) for each in rows])
    return lowest_first(scores)


def lowest_first(scores: Floats) -> Ints:
    """Of equal scores, the highest id comes first."""
    return np.lexsort((-np.arange(len(scores)), scores))


def _kept(scene: Scene) -> Scorer:
    s, scorer = scene.settings, given(scene).model.scorer
    if "m" in s.edits or "a" in s.edits:
        raise TokenfieldsError("A live model's rows can be removed, but not moved or added.", setting="edits")
    removed = pruned_with_edits(scorer.removed, s.edits, s.prune, lambda: scene.get(removal_order))
    if s.cull or removed.all():
        raise TokenfieldsError(
            "That would remove rows which the model needs.", setting="cull" if s.cull else "edits"
        )
    return scorer.without(removed) if removed.any() else scorer


def scorer(scene: Scene) -> Scorer:
    return scene.get(_kept).at_sharpness(scene.settings.beta)


# Positions


def positions(scene: Scene) -> list[Position]:
    """Describe each position against its likeliest rivals. Raises `Unfinished` when its time runs out."""
    pause = partial(_pause, scene, _READING, 1)
    return given(scene).model.positions(scene.get(scorer), scene.get(tokens).ids, pause)


def _pause(scene: Scene, start: float, stop: float, share: float) -> None:
    # An export reads its text in one go, or it and the screen would overwrite each other's keys and values.
    if scene.is_on_screen and time.monotonic() > scene.deadline:
        raise Unfinished(start + (stop - start) * share)


def rivals(scene: Scene) -> list[int]:
    tokenizer, names = given(scene).model.tokenizer, scene.settings.versus.split("\n")
    try:
        found = [tokenizer.finder.rival(name) for name in names if name]
        if removed := [token for token in found if scene.get(_kept).removed[token]]:
            raise TokenfieldsError(f"The rival {quoted(tokenizer.labels[removed[0]])} has been pruned.")
    except TokenfieldsError as error:
        raise TokenfieldsError(error.message, setting="versus") from None
    return found


def chosen(scene: Scene) -> Position:
    """Describe the position on screen, against the rivals that the reader has named."""
    named, listed, place = scene.get(rivals), scene.get(positions), at(scene)
    if not named:
        return listed[place]
    return given(scene).model.against(scene.get(scorer), scene.get(tokens).ids, place, named)


def cut(scene: Scene) -> Cut:
    """Slice through the state and its two nearest borders with tokens that pruning has left."""
    live, kept, ids = given(scene), scene.get(_kept), scene.get(tokens).ids[: at(scene) + 1]
    state = kept.reduce(live.model.state(ids, partial(_pause, scene, 0, _READING)))
    borders = next(nearest_borders(kept, state[None], 2))
    axes = slice_axes(kept, state, borders)
    rows = kept.products(axes).T.astype(np.float64)
    likeliest = np.argpartition(-borders.scores, min(_EXACT, kept.count) - 1)[:_EXACT]
    near = np.concatenate([likeliest, borders.rivals])
    rows[near] = np.einsum("nk,ak->na", kept.exact(near), axes)
    source = Source(
        live.title, live.understood, kept.unit * rows[kept.first], live.labels, bias=live.model.head.bias
    )
    return Cut(replace(source, axes=live.axes), kept.lift(axes))
