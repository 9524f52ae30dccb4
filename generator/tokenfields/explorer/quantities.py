"""What the settings lead to, step by step: rows, cells, hidden states, pruning."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from tokenfields.errors import TokenfieldsError
from tokenfields.explorer.edits import pruned_with_edits, with_moves
from tokenfields.explorer.jobs import Job
from tokenfields.formats.source import Source
from tokenfields.geometry import pruning
from tokenfields.geometry.arrays import Bools, Floats, Ints, unit
from tokenfields.geometry.cells import colouring
from tokenfields.geometry.cells.diagram import Diagram
from tokenfields.geometry.criteria import CRITERIA, Criterion, Measures, scores
from tokenfields.geometry.rounding import stored
from tokenfields.geometry.softmax import FEW, Average, Readout, average, sphere_average
from tokenfields.geometry.sphere import from_degrees
from tokenfields.geometry.toy.states import clustered_states, uniform_states
from tokenfields.geometry.vocabulary import Vocabulary
from tokenfields.head.stored import spread

if TYPE_CHECKING:
    from tokenfields.explorer.scene import Scene

HELD_OUT = 10_000


def source(scene: Scene) -> Source:
    return scene.subject.source(scene)


def edits(scene: Scene) -> str:
    return scene.subject.edits(scene)


def labels(scene: Scene) -> list[str]:
    added = scene.settings.edits.count("a")
    return [*scene.subject.labels(scene), *(f"new{k + 1}" for k in range(added))]


def _unedited(scene: Scene) -> Vocabulary:
    return scene.get(source).vocabulary()


def unrounded(scene: Scene) -> Vocabulary:
    moves = edits(scene)
    return with_moves(scene.get(_unedited), moves)


def vocabulary(scene: Scene) -> Vocabulary:
    """Return the rows that are drawn. They depend on the gauge shift only if they are rounded."""
    rounding = scene.subject.rounding(scene)
    if rounding == "off":
        return scene.get(unrounded)
    given = scene.get(source)
    return stored(scene.get(unrounded), shift(scene), rounding, given.rows, given.gain, given.norm_bias)


def readout(scene: Scene) -> Readout:
    return scene.get(vocabulary).readout(scene.subject.beta(scene))


def shift(scene: Scene) -> Floats:
    return scene.subject.shift(scene)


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
    states = scene.subject.real_states(scene)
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


def removal_order(scene: Scene, by: Criterion, for_curve: bool = False) -> Ints:
    """Rank the tokens for removal. A curve takes quicker sums, which only reorder negligible masses."""
    v = scene.get(vocabulary)
    ranking = scene.subject.ranking(scene, by)
    if ranking is not None:
        return np.append(ranking, np.arange(len(ranking), len(v)))
    if by not in scene.subject.criteria:
        raise TokenfieldsError(
            f"This model was analysed without the ranking by {CRITERIA[by].title}.", setting="by"
        )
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


def culled(scene: Scene) -> Bools:
    """Mark the tokens that are removed for having no field."""
    v = scene.get(vocabulary)
    return ~v.cells.reachable if scene.settings.cull else np.zeros(len(v), dtype=bool)


def pruned(scene: Scene) -> Bools:
    mask = pruned_with_edits(
        culled(scene), edits(scene), scene.settings.prune, lambda: scene.get(_chosen_order)
    )
    if mask.all():
        mask[scene.get(vocabulary).cells.area.argmax()] = False
    return mask


def kept_cells(scene: Scene) -> Diagram:
    return scene.get(vocabulary).cells_of((~scene.get(pruned)).nonzero()[0])


def loss(scene: Scene) -> Job[pruning.Loss]:
    full = scene.run(over_sphere if scene.settings.states == "uniform" else _over_held_out)
    return Job(pruning.pruning_loss(scene.get(readout), scene.get(pruned), scored_wins(scene), full))


# Colours


def _full_colours(scene: Scene) -> Ints:
    v = scene.get(vocabulary)
    return colouring.settle(scene.subject.colours(scene, v), v.cells, scene.get(_priority))


def _priority(scene: Scene) -> Floats:
    return scene.subject.priority(scene, scene.get(vocabulary))


def colours(scene: Scene) -> Ints:
    priority = scene.get(_priority) + 100 * scene.get(vocabulary).cells.reachable
    return colouring.settle(scene.get(_full_colours), scene.get(kept_cells), priority)
