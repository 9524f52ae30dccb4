"""What the settings lead to, step by step: rows, cells, hidden states, pruning."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from tokenfields.errors import TokenfieldsError
from tokenfields.explorer import letter_heads
from tokenfields.explorer.edits import with_moves, with_removals
from tokenfields.explorer.scene import Job, Scene
from tokenfields.explorer.words import toy_labels
from tokenfields.formats.source import Source
from tokenfields.geometry import pruning
from tokenfields.geometry.arrays import Bools, Floats, Ints, unit
from tokenfields.geometry.cells import colouring
from tokenfields.geometry.cells.diagram import Diagram
from tokenfields.geometry.criteria import BASELINES, CRITERIA, Criterion, Measures, scores
from tokenfields.geometry.softmax import FEW, Average, Readout, average, sphere_average
from tokenfields.geometry.sphere import from_degrees
from tokenfields.geometry.toy import rows as toy
from tokenfields.geometry.toy.states import clustered_states, uniform_states
from tokenfields.geometry.vocabulary import Vocabulary
from tokenfields.head.stored import spread

if TYPE_CHECKING:
    from tokenfields.formats.explanation import StoredExplanation

HELD_OUT = 10_000


def is_toy(scene: Scene) -> bool:
    return scene.settings.vocab == "toy" and not scene.settings.data


def source(scene: Scene) -> Source:
    s = scene.settings
    if is_toy(scene):
        head = toy.toy_head(s.n, s.sigma, s.layout, s.seed, s.bias)
        return Source("Toy head", "", head.rows, scene.get(_toy_labels), head.gain, head.bias)
    given = scene.get(_given)
    if given.explanation is not None:
        from tokenfields.explorer import explained

        return explained.shown(scene, given.explanation)
    return letter_heads.shown(scene) if letter_heads.head(scene) else given


def _given(scene: Scene) -> Source:
    s = scene.settings
    if s.data:
        return Source.unpack(s.data)
    if s.vocab not in scene.library:
        raise TokenfieldsError(
            f"There is no vocabulary called {s.vocab} here. One that is too large for a link "
            "travels as a saved page, a report or its own file.",
            setting="vocab",
        )
    return scene.library[s.vocab]


def explanation(scene: Scene) -> StoredExplanation | None:
    """Return the explained text, if the vocabulary is one. Only the rows near its states are known."""
    return None if is_toy(scene) else scene.get(_given).explanation


def beta(scene: Scene) -> float:
    text = explanation(scene)
    return scene.settings.beta if text is None else text["beta"]


def _toy_labels(scene: Scene) -> list[str]:
    return toy_labels(scene.settings.n)


def labels(scene: Scene) -> list[str]:
    given = scene.get(_toy_labels) if is_toy(scene) else scene.get(source).labels
    return [*given, *(f"new{k + 1}" for k in range(scene.settings.edits.count("a")))]


def _unedited(scene: Scene) -> Vocabulary:
    return scene.get(source).vocabulary()


def vocabulary(scene: Scene) -> Vocabulary:
    letter_heads.check_edits(scene)
    return with_moves(scene.get(_unedited), scene.settings.edits)


def readout(scene: Scene) -> Readout:
    return scene.get(vocabulary).readout(beta(scene))


def shift(scene: Scene) -> Floats:
    size = scene.settings.shift
    return size * from_degrees(*scene.settings.shiftdir) if size else np.zeros(3)


# Hidden states


class Sample(NamedTuple):
    states: Floats
    wins: Floats  # each token's share of the wins at those states


def _states(scene: Scene, stream: str, count: int) -> Floats:
    s = scene.settings
    if s.states == "uniform":
        return uniform_states(s.seed, stream, count)
    return clustered_states(s.seed, stream, count, np.array([from_degrees(*c) for c in s.centres]), s.kappa)


def real_states(scene: Scene) -> Floats:
    """Return the vocabulary's own hidden states. The first half calibrates, and the second is held out."""
    states = None if is_toy(scene) else scene.get(source).states
    if states is None:
        raise TokenfieldsError("This vocabulary has no real hidden states.", setting="states")
    return unit(states)


def calibration_states(scene: Scene) -> Floats:
    if scene.settings.states == "real":
        states = scene.get(real_states)
        return states[spread(len(states) // 2, scene.settings.calib)]
    return _states(scene, "calibration", scene.settings.calib)


def held_out_states(scene: Scene) -> Floats:
    if scene.settings.states == "real":
        states = scene.get(real_states)
        return states[len(states) // 2 :]
    return _states(scene, "held out", HELD_OUT)


def _held_out(scene: Scene) -> Sample:
    states = scene.get(held_out_states)
    return Sample(states, scene.get(vocabulary).wins(states))


def over_sphere(scene: Scene) -> Job[Average]:
    return Job(sphere_average(scene.get(readout)))


def _over_calibration(scene: Scene) -> Job[Average]:
    return Job(average(scene.get(readout), scene.get(calibration_states)))


def _ranked_over_sphere(scene: Scene) -> Job[Average]:
    return Job(sphere_average(scene.get(readout), boxed=False))


def _ranked_over_calibration(scene: Scene) -> Job[Average]:
    return Job(average(scene.get(readout), scene.get(calibration_states), boxed=False))


def _over_held_out(scene: Scene) -> Job[Average]:
    return Job(average(scene.get(readout), scene.get(_held_out).states))


def scored_wins(scene: Scene) -> Floats:
    """Each token's share of the states that pruning is scored on. Uniform states need no sample."""
    uniform = scene.settings.states == "uniform"
    return scene.get(vocabulary).cells.area if uniform else scene.get(_held_out).wins


# Pruning


def criteria(scene: Scene) -> list[Criterion]:
    """List the criteria on offer. A slice has only the rankings made in its model's full dimension."""
    rankings = {} if is_toy(scene) else scene.get(source).rankings
    return [by for by in CRITERIA if not rankings or by in rankings or by in BASELINES]


def removal_order(scene: Scene, by: Criterion, for_curve: bool = False) -> Ints:
    """Rank the tokens for removal. A curve takes quicker sums, which only reorder negligible masses."""
    v = scene.get(vocabulary)
    if by not in criteria(scene):
        raise TokenfieldsError(
            f"This model was analysed without the ranking by {CRITERIA[by].title}.", setting="by"
        )
    ranking = scene.get(source).rankings.get(by)
    if ranking is not None:
        return np.append(ranking, np.arange(len(ranking), len(v)))
    is_shared = for_curve or len(v) <= FEW
    measures = Measures(
        shift=lambda: shift(scene),
        seed=lambda: scene.settings.seed,
        calibration_states=lambda: scene.get(calibration_states),
        calibration_mass=lambda: scene.run(_over_calibration if is_shared else _ranked_over_calibration).mass,
        sphere_mass=lambda: scene.run(over_sphere if is_shared else _ranked_over_sphere).mass,
    )
    return pruning.removal_order(scores(by, v, measures), v.scale)


def _chosen_order(scene: Scene) -> Ints:
    return removal_order(scene, scene.settings.by)


def pruned(scene: Scene) -> Bools:
    s, v = scene.settings, scene.get(vocabulary)
    mask = pruning.removed(scene.get(_chosen_order), s.prune) if s.prune else np.zeros(len(v), dtype=bool)
    if s.cull:
        mask |= ~v.cells.reachable
    mask = with_removals(mask, s.edits)
    if mask.all():
        mask[v.cells.area.argmax()] = False
    return mask


def kept_cells(scene: Scene) -> Diagram:
    return scene.get(vocabulary).cells_of((~scene.get(pruned)).nonzero()[0])


def loss(scene: Scene) -> Job[pruning.Loss]:
    full = scene.run(over_sphere if scene.settings.states == "uniform" else _over_held_out)
    return Job(pruning.pruning_loss(scene.get(readout), scene.get(pruned), scored_wins(scene), full))


# Colours


def _toy_colours(scene: Scene) -> Ints:
    s = scene.settings
    return colouring.spread_out(toy.directions(s.n, s.layout, s.seed), toy.scale_draws(s.n, s.seed))


def _full_colours(scene: Scene) -> Ints:
    v = scene.get(vocabulary)
    preferred = colouring.in_turn(len(v))
    if is_toy(scene):
        preferred[: scene.settings.n] = scene.get(_toy_colours)
    elif letter_heads.head(scene):
        preferred = letter_heads.source_of(scene).colours
    elif text := explanation(scene):
        # The winner and its rival have the same colours at every position, and other tokens their own.
        position = text["positions"][scene.get(source).at]
        preferred = np.array([token % colouring.COLOURS for token in position["ids"]])
        preferred[0] = 1
        if position["flip"]:
            preferred[int(position["flip"][0])] = 6
    return colouring.settle(preferred, v.cells, scene.get(_priority))


def _priority(scene: Scene) -> Floats:
    """Score who keeps a colour in a clash. Where the scores are fixed per token, two never trade places."""
    v, s = scene.get(vocabulary), scene.settings
    if letter_heads.head(scene):
        return letter_heads.source_of(scene).trained.scores["calmass"]
    if explanation(scene):
        return -np.arange(len(v)) / len(v)
    return toy.scale_draws(len(v), s.seed) if is_toy(scene) else v.cells.area


def colours(scene: Scene) -> Ints:
    priority = scene.get(_priority) + 100 * scene.get(vocabulary).cells.reachable
    return colouring.settle(scene.get(_full_colours), scene.get(kept_cells), priority)
