"""What the prose says of the letter model. Each letter and number is taken from the model that is bundled."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.optimize import linprog

from tokenfields.explorer import quantities
from tokenfields.explorer.files.library import bundled_letters, bundled_record
from tokenfields.geometry.arrays import Floats
from tokenfields.page.story.claims import Claim
from tokenfields.page.story.tour import LETTERS_PRUNED, STEPS


class Letter(NamedTuple):
    """A letter, with its share of the sphere and its share of the wins among the held-out states."""

    id: int
    name: str
    area: float
    wins: float


class LetterFacts:
    def __init__(self) -> None:
        self.record = bundled_record()
        self.trained = bundled_letters()["letters/4"].trained
        self.figure: Claim = STEPS["typing"]

    @cached_property
    def letters(self) -> list[Letter]:
        """The narrow head's letters, with the most probable on real text first."""
        scene, alphabet = self.figure.scene, self.record["alphabet"]
        area, wins = scene.get(quantities.vocabulary).cells.area, quantities.scored_wins(scene)
        order = (-self.trained.scores["calmass"]).argsort().tolist()
        return [Letter(k, _named(alphabet[k]), float(area[k]), float(wins[k])) for k in order]

    @property
    def buried(self) -> list[Letter]:
        return [letter for letter in self.letters if not letter.area]

    @property
    def idle(self) -> Letter:
        """The letter whose area most overstates its wins."""
        return max(self.letters, key=lambda letter: letter.area - letter.wins)

    @property
    def busy(self) -> Letter:
        """Of the letters that the prose prunes by area, the one that wins most often."""
        pruned = self.figure.but(by="area", prune=LETTERS_PRUNED).scene.get(quantities.pruned)
        return max((letter for letter in self.letters if pruned[letter.id]), key=lambda letter: letter.wins)

    @cached_property
    def wide_reachable(self) -> int:
        points = self.trained.model.points("wide")
        return sum(_is_corner(points, letter) for letter in range(len(points)))


def _named(letter: str) -> str:
    return {" ": "the space", ".": "the full stop"}.get(letter, f"“{letter}”")


def _is_corner(points: Floats, index: int) -> bool:
    """Whether no weighted average of the other points is this one."""
    lifted = np.column_stack((points, np.ones(len(points))))
    others = np.delete(lifted, index, axis=0)
    return not linprog(np.zeros(len(others)), A_eq=others.T, b_eq=lifted[index]).success
