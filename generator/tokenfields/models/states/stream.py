"""Compute hidden states over calibration text, and save them so that a second run need not."""

import hashlib
import io
import json
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from tokenfields.errors import published
from tokenfields.head.stored import Singles, Stored
from tokenfields.models.states.calibration_text import CalibrationText
from tokenfields.models.states.hidden import HiddenStates
from tokenfields.models.states.options import DEFAULT_STATES
from tokenfields.output.staging import cache_entry, writing_to
from tokenfields.progress import bar, step

#: So many of each half are kept. Windows come from all over the text, so the first are a fair sample.
KEPT_STATES = DEFAULT_STATES // 2
_BATCH_STATES = 1024
_FORMAT = 3


class StreamedStates(HiddenStates):
    """States that a model computes. Their `frequency`, `source` and `notes` follow the text as it is read.

    Attributes:
        unread: for each half that has more than was kept, the rest. It holds on to the model.
    """

    frequency: Stored

    def __init__(self, text: CalibrationText, kind: str, rows: int) -> None:
        self.frequency = np.zeros(rows, np.intp)
        self._asked = text.per_half
        self._taken = [0, 0]
        self._made = 0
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


def reuse_or_compute(
    path: Path | None, request: object, compute: Callable[[], StreamedStates]
) -> HiddenStates:
    """Load the states that were saved for this `request`, or compute and save them.

    `request` is plain data, and holds all that the states depend on. Too many to keep are not saved.
    """
    key = hashlib.sha256(json.dumps([_FORMAT, request]).encode()).hexdigest()
    if path is not None and (states := _load(path, key)) is not None:
        return states
    computed = compute()
    computed.key = "" if computed.unread else key
    if path is not None and computed.key:
        with writing_to(path.parent), cache_entry(path) as file:
            file.write_bytes(states_to_bytes(computed))
    return computed


def states_to_bytes(states: HiddenStates) -> bytes:
    file = io.BytesIO()
    np.savez(
        file,
        key=states.key,
        calibration=states.calibration,
        held_out=states.held_out,
        kind=states.kind,
        source=states.source,
        frequency=np.asarray(states.frequency),
        notes=json.dumps(list(map(published, states.notes))),
    )
    return file.getvalue()


def _load(path: Path, key: str) -> HiddenStates | None:
    try:
        with path.open("rb") as file, np.load(file) as saved:
            if saved["key"] != key:
                return None
            with step(f"Reusing the hidden states in {path.name}"):
                halves = saved["calibration"], saved["held_out"]
            return HiddenStates(
                *halves,
                str(saved["kind"]),
                str(saved["source"]),
                key=key,
                frequency=saved["frequency"],
                notes=json.loads(str(saved["notes"])),
            )
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile):
        return None
