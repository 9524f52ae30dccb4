"""An explained text, for which the page holds only the rows that matter at each position."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from tokenfields.explorer import quantities as q
from tokenfields.explorer.subjects.subject import PROBE_CONTROLS, PROBE_READINGS, SLICE, Subject
from tokenfields.explorer.texts import explained
from tokenfields.explorer.texts.close_calls import opening_settings
from tokenfields.explorer.texts.path_view import fixed_colours, legible
from tokenfields.formats.settings import Settings, SomeSettings
from tokenfields.geometry.arrays import Floats, Ints
from tokenfields.geometry.cells import colouring

if TYPE_CHECKING:
    from tokenfields.explorer.scene import Scene
    from tokenfields.explorer.subjects.offer import Offer
    from tokenfields.explorer.texts.text_shapes import PassagePart, PositionPart
    from tokenfields.formats.explanation import StoredPosition
    from tokenfields.formats.report import Report, StateReading
    from tokenfields.formats.source import Source
    from tokenfields.geometry.vocabulary import Vocabulary


class ExplainedText(Subject):
    kind = "text"
    offer: ClassVar[Offer] = {
        **SLICE,
        "group": "Explained texts",
        "section": "explain",
        "labels": "large",
        "figures": ["globe", "path"],
        "controls": [*PROBE_CONTROLS, "at", "tint", "against", "stored"],
        "readings": PROBE_READINGS,
        "resets": {"at": ["probe", "token"]},
    }
    has_every_row = has_averages = False

    def __init__(self, given: Source) -> None:
        super().__init__(given)
        assert given.explanation is not None
        self.text = given.explanation

    @property
    def opening(self) -> SomeSettings:
        return opening_settings(self.text)

    def source(self, scene: Scene) -> Source:
        return explained.shown(scene, self.text)

    def labels(self, scene: Scene) -> Sequence[str]:
        return scene.get(q.source).labels

    def shown(self, label: str) -> str:
        return legible(super().shown(label))

    def ids(self, scene: Scene) -> list[int]:
        return self._stored(scene)["ids"]

    def size(self, drawn: int) -> int:
        return self.text["size"]

    def colours(self, scene: Scene, vocabulary: Vocabulary) -> Ints:
        position = self._stored(scene)
        ids, flip = position["ids"], position["flip"]
        fixed = fixed_colours(
            ids[0], ids[int(flip[0])] if flip else None, explained.path_of(self.text, position)
        )
        return np.array([fixed.get(token, token % colouring.COLOURS) for token in ids])

    def priority(self, scene: Scene, vocabulary: Vocabulary) -> Floats:
        return -np.arange(len(vocabulary)) / len(vocabulary)

    def beta(self, scene: Scene) -> float:
        return self.text["beta"]

    def probe(self, scene: Scene) -> Floats:
        """The probe is on the text's own state until it is given a place."""
        return np.array([1.0, 0, 0]) if scene.settings.probe == Settings.probe else super().probe(scene)

    def complete(self, scene: Scene, reading: StateReading) -> None:
        explained.allow_for_the_rest(reading, self.text, scene.get(q.source).at)

    def passage(self, scene: Scene) -> PassagePart:
        return explained.passage(self.text)

    def position(self, scene: Scene) -> PositionPart:
        return explained.position(self.text, scene.get(q.source).at, scene.get(q.vocabulary).cells.owners)

    def add_to(self, scene: Scene, report: Report) -> None:
        report["positions"] = explained.positions(self.text)
        super().add_to(scene, report)

    def _stored(self, scene: Scene) -> StoredPosition:
        return self.text["positions"][scene.get(q.source).at]
