"""Choose the letter model's head, training snapshot and slice from the settings.

The model itself comes from the scene's library, so a page that never shows it imports none of it.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

import numpy as np

from tokenfields.errors import TokenfieldsError
from tokenfields.explorer.edits import with_removals
from tokenfields.explorer.scene import Scene
from tokenfields.formats.settings import Settings
from tokenfields.formats.source import Source
from tokenfields.geometry import pruning
from tokenfields.geometry.arrays import Floats
from tokenfields.geometry.criteria import BASELINES, baseline_scores

if TYPE_CHECKING:
    from tokenfields.explorer.letter_sources import LetterSource
    from tokenfields.head.points import Points
    from tokenfields.letters.decoding import Walk
    from tokenfields.letters.model import HeadName

#: This maps each vocabulary's name in links to its head.
HEADS: dict[str, HeadName] = {"letters/4": "narrow", "letters/wide": "wide"}


def head(scene: Scene) -> HeadName | None:
    """Return the head on screen, or None if the vocabulary is not the letter model's."""
    return None if scene.settings.data else HEADS.get(scene.settings.vocab)


def source_of(scene: Scene) -> LetterSource:
    return cast("LetterSource", scene.library[scene.settings.vocab])


def is_final(scene: Scene) -> bool:
    """Whether the picture is of the final weights, and not of a snapshot. Only the narrow head has those."""
    return head(scene) == "wide" or scene.settings.snapshot < 0


def shown(scene: Scene) -> Source:
    given = source_of(scene)
    if given.head == "wide":
        return given.sliced(scene.get(_rivals), _state(scene))
    number, count = scene.settings.snapshot, len(given.trained.snapshots)
    if number >= count:
        raise TokenfieldsError(
            f"The snapshots go from 0 to {count - 1}, not to {number}.", setting="snapshot"
        )
    return given if number < 0 else given.at_snapshot(number)


def check_edits(scene: Scene) -> None:
    if head(scene) and "a" in scene.settings.edits:
        raise TokenfieldsError(
            "The letter model can read only its own letters, so none can be added.", setting="edits"
        )
    if head(scene) == "wide" and "m" in scene.settings.edits:
        raise TokenfieldsError(
            "A slice shows only three of a wide row’s numbers, so letters move only at d = 4.",
            setting="edits",
        )


def walk(scene: Scene) -> Walk:
    return source_of(scene).walk(scene.settings.text)


def position(scene: Scene) -> int:
    """Return the position that `at` names. In an empty text that is -1, before any letter."""
    at, count = scene.settings.at, len(scene.get(walk).text)
    if at >= count:
        raise TokenfieldsError(
            f"There is no position {at}: the model reads this text as {count} "
            f"{'letter' if count == 1 else 'letters'}, counted from 0.",
            setting="at",
        )
    return count - 1 if at < 0 else at


def holds_probe(scene: Scene) -> bool:
    """Whether the probe follows the text, as it does until it is given a place of its own."""
    return head(scene) is not None and is_final(scene) and scene.settings.probe == Settings.probe


def probed(scene: Scene) -> Floats:
    """Where the current position's state is in the picture."""
    return np.array([1.0, 0.0, 0.0]) if head(scene) == "wide" else _state(scene)


def _state(scene: Scene) -> Floats:
    state: Floats = scene.get(walk).states[position(scene) + 1]
    return state


def _rivals(scene: Scene) -> Points:
    """Return the letters that pruning leaves, whose borders decide where the slice is cut."""
    s, given = scene.settings, source_of(scene)
    count = len(given.labels)
    gone = np.zeros(count, dtype=bool)
    if s.prune:
        is_stored = s.by not in BASELINES
        order = given.rankings[s.by] if is_stored else baseline_scores(s.by, count, lambda: s.seed).argsort()
        gone = pruning.removed(order, s.prune)
    gone = with_removals(gone, s.edits)
    return given.among(np.flatnonzero(gone if gone.all() else ~gone))
