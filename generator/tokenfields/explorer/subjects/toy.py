"""The toy: a random head of four dimensions, which the settings make."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

import numpy as np

from tokenfields.explorer.subjects.subject import SPHERE, Subject
from tokenfields.explorer.subjects.words import toy_labels
from tokenfields.formats.source import Source
from tokenfields.geometry.arrays import Floats, Ints
from tokenfields.geometry.cells import colouring
from tokenfields.geometry.fold import DIMENSION
from tokenfields.geometry.toy import rows as toy

if TYPE_CHECKING:
    from tokenfields.explorer.scene import Scene
    from tokenfields.explorer.subjects.offer import Offer
    from tokenfields.formats.report import Report
    from tokenfields.geometry.vocabulary import Vocabulary


class Toy(Subject):
    kind = "toy"
    offer: ClassVar[Offer] = {
        **SPHERE,
        "group": "Toy heads",
        "controls": [*SPHERE["controls"], "n", "sigma", "bias", "layout", "seed"],
        "resets": {"seed": ["edits"], "layout": ["edits"]},
    }

    def __init__(self) -> None:
        super().__init__(Source("", "", np.zeros((0, DIMENSION)), []))

    def source(self, scene: Scene) -> Source:
        s = scene.settings
        head = toy.toy_head(s.n, s.sigma, s.layout, s.seed, s.bias)
        return Source("Toy head", "", head.rows, self.labels(scene), head.gain, head.bias)

    def labels(self, scene: Scene) -> list[str]:
        return scene.get(_labels)

    def shown(self, label: str) -> str:
        return label

    def colours(self, scene: Scene, vocabulary: Vocabulary) -> Ints:
        preferred = super().colours(scene, vocabulary)
        preferred[: scene.settings.n] = scene.get(_colours)
        return preferred

    def priority(self, scene: Scene, vocabulary: Vocabulary) -> Floats:
        return toy.scale_draws(len(vocabulary), scene.settings.seed)

    def add_to(self, scene: Scene, report: Report) -> None:
        """Add nothing, because the report's settings make the rows."""


def _labels(scene: Scene) -> list[str]:
    return toy_labels(scene.settings.n)


def _colours(scene: Scene) -> Ints:
    s = scene.settings
    return colouring.spread_out(toy.directions(s.n, s.layout, s.seed), toy.scale_draws(s.n, s.seed))
