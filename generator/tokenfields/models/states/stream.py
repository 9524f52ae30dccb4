"""Run a model over calibration text. The first states are kept, and any others are made as they are used."""

from collections.abc import Callable, Iterator

import numpy as np

from tokenfields.head.stored import Singles, Stored
from tokenfields.models.states.calibration_text import CalibrationText
from tokenfields.models.states.hidden import HiddenStates
from tokenfields.models.states.options import DEFAULT_STATES
from tokenfields.progress import bar

#: So many of each half are kept. Windows come from all over the text, so the first are a fair sample.
KEPT_STATES = DEFAULT_STATES // 2
_BATCH_STATES = 1024


class StreamedStates(HiddenStates):
    """States that a model computes. Their `frequency`, `source` and `notes` follow the text as it is read.

    Attributes:
        unread: for each half that has more than was kept, the rest. It holds on to the model.
    """

    frequency: Stored

    def __init__(self, text: CalibrationText, kind: str, rows: int) -> None:
        self.frequency, self._asked, self._taken, self._made = (
            np.zeros(rows, np.intp),
            text.per_half,
            [0, 0],
            0,
        )
        self.unread = {half: (text, text.states(half, self._tick)) for half in (False, True)}
        kept = min(text.per_half, KEPT_STATES)
        with bar("Reading the text" if kind == "text" else "Sampling text", 2 * kept) as show:
            self._show: Callable[[int], None] = lambda made: show(min(made, 2 * kept))
            # Asking for one more than there can be lets the text run to its end.
            first, second = (self._take(half, kept + (kept == text.per_half)) for half in (False, True))
        self._show = lambda _: None
        halves = np.concatenate(first), np.concatenate(second)
        super().__init__(*halves, kind, self.source, frequency=self.frequency, notes=self.notes)

    def count(self, held_out: bool) -> int:
        return self._asked if held_out in self.unread else self._taken[held_out]

    def batches(self, held_out: bool) -> Iterator[Stored]:
        yield from super().batches(held_out)
        while held_out in self.unread:
            if found := self._take(held_out, _BATCH_STATES):
                yield np.concatenate(found)

    def _tick(self, more: int) -> None:
        self._made += more
        self._show(self._made)

    def _take(self, held_out: bool, count: int) -> list[Singles]:
        """Compute the next windows' states, until there are `count` more."""
        (text, windows), found, goal = self.unread[held_out], [], self._taken[held_out] + count
        for window, states in windows:
            found.append(states)
            self._taken[held_out] += len(states)
            if not held_out:
                np.add.at(self.frequency, window.targets, 1)
            if self._taken[held_out] >= goal:
                break
        else:
            del self.unread[held_out]
        self.source, self.notes = text.source, text.notes
        return found
