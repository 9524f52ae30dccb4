"""A model that answers as the reader types. An edit recomputes only from the first changed token."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from tokenfields.formats.report import Position
from tokenfields.geometry.arrays import Floats
from tokenfields.head.device import Device
from tokenfields.head.scorer import Scorer
from tokenfields.positions.choices import Reading, choices
from tokenfields.transformer.forward import Transformer
from tokenfields.transformer.tokenizer import Tokenizer

#: So many tokens are read at once. A newer edit waits for at most one such run.
RUN = 16

Pause = Callable[[float], None]
"""It hears what share of long work is done, and may raise to interrupt it. What is done is not lost."""


class LiveModel:
    """`start` stands in for an empty text, and the model ends a text with any of `stops`."""

    def __init__(
        self, transformer: Transformer, device: Device, tokenizer: Tokenizer, start: int, stops: Sequence[int]
    ) -> None:
        self.transformer, self.tokenizer, self.start, self.stops = transformer, tokenizer, start, stops
        self.head = transformer.head()
        self.scorer = Scorer(self.head, device=device)
        self._scored_by: Scorer | None = None
        self._scored_ids: list[int] = []
        self._positions: list[Position] = []

    def _read(self, ids: list[int], pause: Pause = lambda share: None) -> None:
        known = _shared_length(ids, self.transformer.ids)
        for start in range(known, len(ids), RUN):
            if start > known:
                pause(start / len(ids))
            self.transformer.read(start, ids[start : start + RUN])

    def state(self, ids: list[int], pause: Pause) -> Floats:
        """Return the normalised state after these tokens."""
        self._read(ids, pause)
        state: Floats = self.head.normalise(
            self.transformer.stream(slice(len(ids) - 1, len(ids))).states[-1]
        )[0]
        return state

    def positions(self, scorer: Scorer, ids: list[int], pause: Pause = lambda share: None) -> list[Position]:
        """Describe every position of a text, with the sharpness and the tokens that `scorer` has."""
        if scorer is not self._scored_by:
            self._positions.clear()
        elif ids != self._scored_ids:
            # A position also has the probability of the token after it.
            del self._positions[max(_shared_length(ids, self._scored_ids) - 1, 0) :]
        self._scored_by, self._scored_ids, known = scorer, ids, len(self._positions)
        for start in range(known, len(ids), RUN):
            if start > known:
                pause(start / len(ids))
            self._positions += self._choices(scorer, ids, slice(start, start + RUN))
        return list(self._positions)

    def against(self, scorer: Scorer, ids: list[int], at: int, rivals: Sequence[int]) -> Position:
        """Describe one position, with a path against these rivals."""
        return self._choices(scorer, ids, slice(at, at + 1), rivals)[0]

    def _choices(
        self, scorer: Scorer, ids: list[int], run: slice, rivals: Sequence[int] = ()
    ) -> list[Position]:
        self._read(ids[: run.stop])
        stream = self.transformer.stream(slice(run.start, min(run.stop, len(ids))))
        reading = Reading(
            np.array(ids[run.start : run.stop + 1]), stream.states[-1].astype(np.float64), stream
        )
        return choices(scorer, reading, self.tokenizer.labels.__getitem__, {0: rivals})

    @cached_property
    def mean_row(self) -> Floats:
        """The mean of the rows as they are stored."""
        mean: Floats = self.head.weight.mean(axis=0, dtype=np.float64)
        return mean


def _shared_length(first: list[int], second: list[int]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((at for at, (a, b) in pairs if a != b), min(len(first), len(second)))
