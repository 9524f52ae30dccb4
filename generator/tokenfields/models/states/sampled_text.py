"""Text that a model writes itself, for when the user gives none."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from tokenfields.geometry.arrays import Ints
from tokenfields.head.stored import Singles
from tokenfields.models.corpus.excerpts import Window
from tokenfields.models.corpus.fitting import most_tokens
from tokenfields.models.model import CausalModel
from tokenfields.models.running.generation import Sampler

_LENGTH = 128
_BATCH = 80


class SampledText:
    """Two halves of `count` tokens each. Ids are remembered, because writing is slow."""

    def __init__(self, model: CausalModel, count: int, seed: int) -> None:
        self._start, self._count, self._seed = _start(model), count, seed
        self._sampler = Sampler(model.body, self._start)
        self._length = max(1, min(_LENGTH, most_tokens(model.context) - len(self._start), count))
        self._texts = math.ceil(count / self._length)
        self._written: dict[tuple[bool, int], Ints] = {}
        self.source = (
            f"{2 * self._texts:,} texts of {self._length} tokens that the model sampled itself, "
            f"at temperature 1 with seed {seed}. Half of the texts are held out."
        )

    def windows(self, held_out: bool, tick: Callable[[int], None]) -> Iterator[tuple[Window, Singles | None]]:
        """Yield each window, with the states that count if it was written just now."""
        size, start = min(_BATCH, self._sampler.batch_size(self._length)), self._start
        for first in range(0, self._texts, size):
            states = None
            if (held_out, first) not in self._written:
                texts = range(first, min(first + size, self._texts))
                seeds = ([self._seed, held_out, text] for text in texts)
                draws = np.array([np.random.default_rng(seed).random(self._length) for seed in seeds])
                self._written[held_out, first], states = self._sampler.sample(draws, tick)
            for row, written in enumerate(self._written[held_out, first]):
                count = min(self._length, self._count - (first + row) * self._length)
                ids = np.array([*start, *written[:count]], np.intp)
                counted = np.r_[np.zeros(len(start) - 1, bool), np.ones(count, bool), False]
                yield Window(ids, counted), None if states is None else states[row, :count].copy()


def _start(model: CausalModel) -> tuple[int, ...]:
    """Return the tokens after which the model writes. There is always at least one."""
    if model.tokenizer is not None and model.encoder.start:
        return model.encoder.start
    stated = map(model.special_id, ("bos_token_id", "eos_token_id"))
    return (next((token for token in stated if token is not None), 0),)
