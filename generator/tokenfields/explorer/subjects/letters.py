"""The letter model's heads: the narrow one on its whole sphere, and the wide one in slices."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar, cast

import numpy as np

from tokenfields.errors import TokenfieldsError
from tokenfields.explorer import quantities as q
from tokenfields.explorer.edits import pruned_with_edits
from tokenfields.explorer.subjects import writing
from tokenfields.explorer.subjects.subject import SLICE, SPHERE, Subject
from tokenfields.formats.settings import ARRANGEMENT, SCHEMA, Settings
from tokenfields.geometry.arrays import Floats, Ints
from tokenfields.geometry.criteria import BASELINES, baseline_scores

if TYPE_CHECKING:
    from tokenfields.explorer.scene import Scene
    from tokenfields.explorer.shapes import HeadsPart, TypedPart
    from tokenfields.explorer.subjects.letter_sources import LetterSource
    from tokenfields.explorer.subjects.offer import Offer
    from tokenfields.formats.report import Report
    from tokenfields.formats.source import Source
    from tokenfields.geometry.vocabulary import Vocabulary
    from tokenfields.head.points import Points
    from tokenfields.letters.decoding import Decoder


def _typing(offer: Offer, controls: list[str], readings: list[str]) -> Offer:
    """Add what both heads offer. Typing, or an edit, brings back the final weights."""
    return {
        **offer,
        "group": "A small trained model",
        "section": "type",
        "labels": "letters",
        "controls": [
            *(name for name in offer["controls"] if name != "add"),
            "head",
            "text",
            "at",
            "write",
            *controls,
        ],
        "readings": [*offer["readings"], "writes", "guessed", *readings],
        "resets": {
            "text": ["at", "probe", "snapshot"],
            "at": ["probe", "snapshot"],
            "edits": ["snapshot"],
            "topic": ["snapshot"],
        },
        "shares": ["text", "at", "write"],
    }


class LetterHead(Subject):
    given: LetterSource
    # A keystroke has less time to wait than a slider's next move.
    time_slice = 0.002

    def edits(self, scene: Scene) -> str:
        if "a" in scene.settings.edits:
            raise TokenfieldsError(
                "The letter model can read only its own letters, so none can be added.", setting="edits"
            )
        return scene.settings.edits

    def colours(self, scene: Scene, vocabulary: Vocabulary) -> Ints:
        return self.given.colours

    def priority(self, scene: Scene, vocabulary: Vocabulary) -> Floats:
        return self.given.trained.scores["calmass"]

    def decoder(self, scene: Scene) -> Decoder:
        """Return the final weights with the reader's β, pruning and edits."""
        kept = np.flatnonzero(~scene.get(q.pruned))
        return self.given.decoder()._replace(beta=scene.settings.beta, kept=kept)

    def path(self, scene: Scene) -> Floats | None:
        """Return the state after each letter, if the picture can show those."""
        return None

    def typed(self, scene: Scene) -> TypedPart:
        return writing.typed(scene)

    def continuation(self, scene: Scene) -> str:
        return writing.continuation(scene)

    def heads(self, scene: Scene) -> HeadsPart:
        return writing.heads(scene)

    def add_to(self, scene: Scene, report: Report) -> None:
        report["positions"] = scene.get(writing.positions)
        report["continuation"] = scene.get(writing.continuation)
        super().add_to(scene, report)


class NarrowHead(LetterHead):
    """The head of four dimensions. A snapshot shows it as it was in training, so no edit applies to one."""

    kind = "narrow"
    offer: ClassVar[Offer] = _typing(SPHERE, ["snapshot"], ["trained", "drift"])

    def source(self, scene: Scene) -> Source:
        number, count = scene.settings.snapshot, len(self.given.trained.snapshots)
        if number >= count:
            raise TokenfieldsError(
                f"The snapshots go from 0 to {count - 1}, not to {number}.", setting="snapshot"
            )
        return self.given if number < 0 else self.given.at_snapshot(number)

    def edits(self, scene: Scene) -> str:
        edits = super().edits(scene)
        return edits if scene.settings.snapshot < 0 else ""

    def real_states(self, scene: Scene) -> Floats | None:
        return scene.get(q.source).states

    def probe(self, scene: Scene) -> Floats:
        """The probe follows the text until it is given a place. A snapshot has no text."""
        follows = scene.settings.snapshot < 0 and scene.settings.probe == Settings.probe
        return writing.state(scene) if follows else super().probe(scene)

    def decoder(self, scene: Scene) -> Decoder:
        if scene.settings.snapshot >= 0:
            return scene.get(_final_decoder)
        return super().decoder(scene)._replace(points=scene.get(q.vocabulary).points)

    def path(self, scene: Scene) -> Floats:
        return scene.get(writing.walk).states[1:]


def _final_decoder(scene: Scene) -> Decoder:
    """Work out the final weights' decoder in a scene of its own, while this one shows a snapshot."""
    unread = (*ARRANGEMENT, "snapshot", "view", "roll", "zoom", "probe", "token")
    values = {name: getattr(scene.settings, name) for name in SCHEMA if name not in unread}
    return type(scene)(Settings(**values), scene.library).get(writing.decoder)


class WideHead(LetterHead):
    """The head of many dimensions, sliced through the current state and its two nearest borders."""

    kind = "wide"
    offer: ClassVar[Offer] = _typing(SLICE, [], [])

    @property
    def dimension(self) -> int:
        return int(self.given.rows.shape[1])

    def source(self, scene: Scene) -> Source:
        return self.given.sliced(scene.get(_rivals), writing.state(scene))

    def edits(self, scene: Scene) -> str:
        if "m" in scene.settings.edits:
            raise TokenfieldsError(
                "A slice shows only three of a wide row’s numbers, so letters move only at d = 4.",
                setting="edits",
            )
        return super().edits(scene)

    def probe(self, scene: Scene) -> Floats:
        """The slice has the current state at (1, 0, 0), and the probe is there until it is given a place."""
        return np.array([1.0, 0, 0]) if scene.settings.probe == Settings.probe else super().probe(scene)


def _rivals(scene: Scene) -> Points:
    """Return the letters that pruning leaves, whose borders decide where the slice is cut."""
    s, given = scene.settings, cast("LetterSource", scene.subject.given)
    count = len(given.labels)

    def order() -> Ints:
        is_stored = s.by not in BASELINES
        return given.rankings[s.by] if is_stored else baseline_scores(s.by, count, lambda: s.seed).argsort()

    gone = pruned_with_edits(np.zeros(count, dtype=bool), s.edits, s.prune, order)
    return given.among(np.flatnonzero(gone if gone.all() else ~gone))
