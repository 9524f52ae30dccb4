"""Run a model over calibration text. The first states are kept, and any others are made as they are used."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from tokenfields.head.stored import Singles
from tokenfields.models.states.calibration_text import CalibrationText
from tokenfields.models.states.hidden import HiddenStates
from tokenfields.models.states.options import DEFAULT_STATES
from tokenfields.progress import bar

#: So many of each half are kept. Windows come from all over the text, so the first are a fair sample.
KEPT_STATES = DEFAULT_STATES // 2
_BATCH_STATES = 1024


def first_states(text: CalibrationText, kind: str, rows: int) -> HiddenStates:
    """Compute the states that are kept. If the text has more, the result's `rest` makes them later."""
    kept = min(text.per_half, KEPT_STATES)
    stream = _Stream(text, rows)
    with bar("Reading the text" if kind == "text" else "Sampling text", 2 * kept) as show:
        stream.show = lambda made: show(min(made, 2 * kept))
        # Asking for one more than there can be lets the text run to its end.
        calibration, held_out = (stream.take(half, kept + (kept == text.per_half)) for half in (False, True))
        stream.show = lambda _: None
    states = stream.so_far(HiddenStates(np.concatenate(calibration), np.concatenate(held_out), kind, ""))
    return replace(states, totals=None) if states.rest is None else states


class _Stream:
    def __init__(self, text: CalibrationText, rows: int) -> None:
        self._text, self._frequency = text, np.zeros(rows, np.intp)
        self._unfinished = {half: text.states(half, self._tick) for half in (False, True)}
        self._taken, self._made = [0, 0], 0
        self.show: Callable[[int], None] = lambda _: None

    def _tick(self, more: int) -> None:
        self._made += more
        self.show(self._made)

    def take(self, held_out: bool, count: int) -> list[Singles]:
        """Compute the next windows' states, until there are `count` more."""
        found, goal = [], self._taken[held_out] + count
        for window, states in self._unfinished[held_out]:
            found.append(states)
            self._taken[held_out] += len(states)
            if not held_out:
                np.add.at(self._frequency, window.targets, 1)
            if self._taken[held_out] >= goal:
                return found
        del self._unfinished[held_out]
        return found

    def batches(self, held_out: bool) -> Iterator[Singles]:
        while held_out in self._unfinished:
            if found := self.take(held_out, _BATCH_STATES):
                yield np.concatenate(found)

    def so_far(self, states: HiddenStates) -> HiddenStates:
        first, second = (
            self._text.per_half if half in self._unfinished else self._taken[half] for half in (False, True)
        )
        return replace(
            states,
            source=self._text.source,
            frequency=self._frequency.copy(),
            notes=tuple(self._text.notes),
            totals=(first, second),
            rest=self if self._unfinished else None,
        )
