"""Text that a model writes itself, for when the user gives none."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from tokenfields.geometry.arrays import Ints
from tokenfields.head.stored import Singles
from tokenfields.models.corpus.excerpts import Window
from tokenfields.models.corpus.fitting import most_tokens
from tokenfields.models.running.runner import Runner

_LENGTH = 128
_BATCH = 80


class SampledText:
    """Two halves of `count` tokens each. Ids are remembered, because writing is slow."""

    def __init__(self, runner: Runner, count: int, seed: int) -> None:
        self._runner, self._count, self._seed = runner, count, seed
        self._length = max(1, min(_LENGTH, most_tokens(runner.longest) - len(runner.opening), count))
        self._texts = math.ceil(count / self._length)
        self._written: dict[tuple[bool, int], Ints] = {}
        self.source = (
            f"{2 * self._texts:,} texts of {self._length} tokens that the model sampled itself, "
            f"at temperature 1 with seed {seed}. Half of the texts are held out."
        )

    def windows(self, held_out: bool, tick: Callable[[int], None]) -> Iterator[tuple[Window, Singles | None]]:
        """With the states that count, if the text was written just now. `tick` is as in `Runner.sample`."""
        size, opening = min(_BATCH, self._runner.batch_size(self._length)), self._runner.opening
        for first in range(0, self._texts, size):
            states = None
            if (held_out, first) not in self._written:
                texts = range(first, min(first + size, self._texts))
                seeds = ([self._seed, held_out, text] for text in texts)
                draws = np.array([np.random.default_rng(seed).random(self._length) for seed in seeds])
                self._written[held_out, first], states = self._runner.sample(draws, tick)
            for row, written in enumerate(self._written[held_out, first]):
                count = min(self._length, self._count - (first + row) * self._length)
                ids = np.array([*opening, *written[:count]], np.intp)
                counted = np.r_[np.zeros(len(opening) - 1, bool), np.ones(count, bool), False]
                yield Window(ids, counted), None if states is None else states[row, :count].copy()
