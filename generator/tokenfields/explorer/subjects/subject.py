"""What every subject gives. The defaults are those of a vocabulary whose rows are all known and all drawn."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from tokenfields.errors import TokenfieldsError
from tokenfields.geometry.arrays import Floats, Ints
from tokenfields.geometry.cells import colouring
from tokenfields.geometry.criteria import BASELINES, CRITERIA, Criterion
from tokenfields.geometry.fold import DIMENSION
from tokenfields.geometry.pruning import removal_order
from tokenfields.geometry.sphere import from_degrees
from tokenfields.text import visible

if TYPE_CHECKING:
    from tokenfields.explorer.scene import Scene
    from tokenfields.explorer.shapes import HeadsPart, TypedPart
    from tokenfields.explorer.subjects.offer import Offer
    from tokenfields.explorer.texts.text_shapes import PassagePart, PositionPart
    from tokenfields.formats.report import Report, StateReading
    from tokenfields.formats.settings import SomeSettings
    from tokenfields.formats.source import Source
    from tokenfields.geometry.rounding import Rounding
    from tokenfields.geometry.vocabulary import Vocabulary

#: Any subject can be probed.
PROBE_CONTROLS = ["probe", "eps", "band"]
PROBE_READINGS = ["winner", "runner-up", "margin", "entropy", "flip", "cone-flipped", "cone"]

#: These need every row of the head.
HEAD_CONTROLS = [*PROBE_CONTROLS, "beta", "shade", "shift", "shiftdir", "prune", "by", "token", "remove"]
HEAD_READINGS = [*PROBE_READINGS, "pruned", "gauge-change", "selected"]

#: These are about areas, which say something about a model only on its whole sphere.
SPHERE: Offer = {
    "group": "Your vocabularies",
    "section": "controls",
    "extent": "sphere",
    "labels": "small",
    "figures": ["globe", "map", "chart", "lengths", "hull", "loss"],
    "marks": [
        "probe", "flip", "cone", "band", "dot", "tether", "unreachable", "enclosure", "naive", "pruned",
        "former", "surfaced", "states", "prompt", "centre", "path", "plane",
    ],
    "controls": [
        *HEAD_CONTROLS, "round", "dots", "cull", "states", "calib", "kappa", "centres", "move", "add",
        "table",
    ],
    "readings": [
        *HEAD_READINGS, "hidden-state", "brittle", "reachable", "unreachable", "largest", "median",
        "effective", "border", "scale-area", "surfaced", "mean-entropy", "changed", "lost-mass", "kl",
        "naive-scale", "winless", "scales", "norms", "masses", "largest-mass", "selected-area",
        "selected-mass", "selected-row", "selected-point", "rounding-changed", "rounding-lost",
    ],
    "resets": {},
    "shares": [],
}  # fmt: skip

#: A slice is exact near its states, so it offers the globe, and nothing that adds up the whole slice.
SLICE: Offer = {
    **SPHERE,
    "extent": "slice",
    "figures": ["globe"],
    "marks": ["probe", "flip", "cone", "band", "naive", "former", "states", "prompt", "centre"],
    "controls": HEAD_CONTROLS,
    "readings": HEAD_READINGS,
}


class Subject:
    """Something that the page shows. Its methods read the settings through the scene, like any quantity.

    Attributes:
        given: the rows and what is known about them, before any setting applies.
    """

    #: The kind's name in the page's data.
    kind: ClassVar[str]
    offer: ClassVar[Offer]
    #: Without every row there is no gauge and no pruning.
    has_every_row: ClassVar[bool] = True
    #: Whether softmax mass and the loss from pruning are averaged over the globe.
    has_averages: ClassVar[bool] = True
    #: How many seconds of slow work may pass before the page can send something more urgent.
    time_slice: ClassVar[float] = 0.012

    def __init__(self, given: Source) -> None:
        self.given = given

    @property
    def opening(self) -> SomeSettings:
        """The settings that show it at its best, which the page applies when it is chosen."""
        return {}

    # Rows and labels

    def source(self, scene: Scene) -> Source:
        """Return the rows to draw, before the reader's edits."""
        return self.given

    def edits(self, scene: Scene) -> str:
        """Return the reader's edits that apply to those rows. Raises if one of them cannot."""
        return scene.settings.edits

    def labels(self, scene: Scene) -> Sequence[str]:
        return self.given.labels

    def shown(self, label: str) -> str:
        """Write a label as the page shows it."""
        return visible(label)

    def ids(self, scene: Scene) -> list[int] | None:
        """Return the drawn tokens' ids in the model, if the drawn rows are only some of its rows."""
        return None

    def size(self, drawn: int) -> int:
        """Return how many tokens the head has, given how many are drawn."""
        return drawn

    @property
    def dimension(self) -> int | None:
        """The width of the hidden state, if that is known."""
        return DIMENSION if self.given.axes is None else self.given.axes.shape[1] or None

    def colours(self, scene: Scene, vocabulary: Vocabulary) -> Ints:
        """Return each token's preferred colour."""
        return colouring.in_turn(len(vocabulary))

    def priority(self, scene: Scene, vocabulary: Vocabulary) -> Floats:
        """Score who keeps a colour in a clash. With fixed scores, two tokens never trade places."""
        return vocabulary.cells.area

    # States

    def beta(self, scene: Scene) -> float:
        return scene.settings.beta

    def probe(self, scene: Scene) -> Floats:
        """Return the unit state at the probe."""
        return from_degrees(*scene.settings.probe)

    def complete(self, scene: Scene, reading: StateReading) -> None:
        """Correct a reading of the drawn rows, so that it holds for the whole head."""

    def real_states(self, scene: Scene) -> Floats | None:
        return self.given.states

    # The gauge and pruning

    def shift(self, scene: Scene) -> Floats:
        """Return the vector that the gauge adds to every drawn row."""
        size = scene.settings.shift
        return size * from_degrees(*scene.settings.shiftdir) if size else np.zeros(3)

    def rounding(self, scene: Scene) -> Rounding:
        """Return how the rows are stored, after the shift."""
        rounding = scene.settings.round
        if rounding != "off" and "round" not in self.offer["controls"]:
            raise TokenfieldsError(
                "A slice shows only three of each row’s numbers, so its rows cannot be rounded. “tokenfields "
                "compare” measures what rounding does to a real model.",
                setting="round",
            )
        return rounding

    def ranking(self, scene: Scene, by: Criterion) -> Ints | None:
        """Return the order of removal, unless it is to be made from the drawn rows."""
        return self.rankings.get(by)

    def naive_order(self, vocabulary: Vocabulary) -> Ints:
        """Return the order of removal by naive norm, were there no shift."""
        return removal_order(vocabulary.naive_norm(np.zeros(3)), vocabulary.scale)

    @property
    def rankings(self) -> dict[str, Ints]:
        """The orders of removal that were made in the model's full dimension, by criterion."""
        return self.given.rankings

    @property
    def criteria(self) -> list[Criterion]:
        return [by for by in CRITERIA if not self.rankings or by in self.rankings or by in BASELINES]

    # Parts that only some kinds have

    def typed(self, scene: Scene) -> TypedPart | None:
        return None

    def continuation(self, scene: Scene) -> str | None:
        return None

    def heads(self, scene: Scene) -> HeadsPart | None:
        return None

    def passage(self, scene: Scene) -> PassagePart | None:
        return None

    def position(self, scene: Scene) -> PositionPart | None:
        return None

    def add_to(self, scene: Scene, report: Report) -> None:
        """Add what a report needs to be opened again, and whatever else this kind reports."""
        report["source"] = self.source(scene).as_json()
