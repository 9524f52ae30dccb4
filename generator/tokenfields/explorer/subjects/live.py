"""A real language model that runs in the page, sliced through one state of the reader's text."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, ClassVar, cast

import numpy as np

from tokenfields.errors import TokenfieldsError
from tokenfields.explorer.live import quantities as live
from tokenfields.explorer.subjects.subject import SLICE, Subject
from tokenfields.explorer.texts import explained
from tokenfields.explorer.texts.path_view import fixed_colours, legible
from tokenfields.formats.position_link import zoom_showing
from tokenfields.formats.settings import Settings
from tokenfields.geometry.arrays import Floats, Ints
from tokenfields.geometry.cells import colouring
from tokenfields.geometry.criteria import Criterion

if TYPE_CHECKING:
    from tokenfields.explorer.live.source import LiveSource
    from tokenfields.explorer.scene import Scene
    from tokenfields.explorer.subjects.offer import Offer
    from tokenfields.explorer.texts.text_shapes import PassagePart, PositionPart
    from tokenfields.formats.explanation import StoredExplanation
    from tokenfields.formats.report import Report
    from tokenfields.formats.source import Source
    from tokenfields.geometry.vocabulary import Vocabulary


class LiveText(Subject):
    kind = "live"
    offer: ClassVar[Offer] = {
        **SLICE,
        "group": "A real model, live",
        "section": "explain",
        "labels": "large",
        "figures": ["globe", "path"],
        "controls": [*SLICE["controls"], "at", "tint", "against", "model", "versus", "chat"],
        "resets": {
            "text": ["at", "probe", "token", "reply"],
            "reply": ["at", "probe", "token"],
            "chat": ["at", "probe", "token", "reply"],
            "at": ["probe", "token"],
        },
    }
    has_averages = False
    given: LiveSource

    @staticmethod
    def named_by(scene: Scene, source: Source | None) -> LiveText:
        """Return the subject of the model that is loaded, if it is the one that the settings name."""
        given, name, revision = (
            cast("LiveSource | None", source),
            scene.settings.model,
            scene.settings.revision,
        )
        if given is None or (given.name, given.revision) != (name, revision):
            raise TokenfieldsError(f"{name or 'A live model'} has not been loaded. It runs only in the page.")
        return LiveText(given)

    def source(self, scene: Scene) -> Source:
        return scene.get(live.cut).source

    @property
    def dimension(self) -> int:
        return self.given.model.head.dimension

    def shown(self, label: str) -> str:
        return legible(super().shown(label))

    def colours(self, scene: Scene, vocabulary: Vocabulary) -> Ints:
        preferred, fixed = np.arange(len(vocabulary)) % colouring.COLOURS, _fixed_colours(scene)
        preferred[list(fixed)] = list(fixed.values())
        return preferred

    def priority(self, scene: Scene, vocabulary: Vocabulary) -> Floats:
        priority = vocabulary.cells.area.copy()
        priority[list(_fixed_colours(scene))] += 1
        return priority

    def probe(self, scene: Scene) -> Floats:
        """The probe is on the text's own state until it is given a place."""
        return np.array([1.0, 0, 0]) if scene.settings.probe == Settings.probe else super().probe(scene)

    def shift(self, scene: Scene) -> Floats:
        """The shift is in the model's full dimension, and this is the part of it that lies in the slice."""
        added, gain = live.shift(scene), self.given.model.head.gain
        return (
            np.zeros(3)
            if added is None
            else scene.get(live.cut).axes @ (added if gain is None else added * gain)
        )

    def ranking(self, scene: Scene, by: Criterion) -> Ints:
        return scene.get(live.removal_order)

    def naive_order(self, vocabulary: Vocabulary) -> Ints:
        return live.lowest_first(self.given.model.head.naive_norms)

    @property
    def criteria(self) -> list[Criterion]:
        return live.LIVE_CRITERIA

    def passage(self, scene: Scene) -> PassagePart:
        listed, (ids, written) = scene.get(live.positions), scene.get(live.tokens)
        head = self.given.model.head
        outline: StoredExplanation = {
            "explanation": 1,
            "model": self.given.name,
            "size": head.rows,
            "dimension": head.dimension,
            "beta": head.beta,
            "positions": [],
        }
        if written < len(ids):
            outline["written"] = written
        angles = (each["flip_angle_deg"] for each in listed)
        zooms = [1.0 if angle is None else zoom_showing(math.radians(angle), math.inf) for angle in angles]
        return explained.passage_of(outline, self._text(scene), listed, zooms)

    def position(self, scene: Scene) -> PositionPart:
        return explained.position_of(self._text(scene), live.at(scene), scene.get(live.chosen), int)

    def add_to(self, scene: Scene, report: Report) -> None:
        """The model is not in the report. Its tokens are, and they open as a vocabulary of their own."""
        report["positions"] = list(scene.get(live.positions))
        report["positions"][live.at(scene)] = scene.get(live.chosen)

    def _text(self, scene: Scene) -> list[str]:
        return ["", *(self.given.labels[token] for token in scene.get(live.tokens).ids), "", ""]


def _fixed_colours(scene: Scene) -> dict[int, int]:
    position = scene.get(live.chosen)
    return fixed_colours(position["winner"], position["rival"], position["path"])
