"""Cut an explained text's slices when a page, a picture or a link first needs them."""

import math
import weakref
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress

import numpy as np

from tokenfields.errors import TokenfieldsError
from tokenfields.formats.paths import stored_path
from tokenfields.formats.report import Position
from tokenfields.geometry.arrays import Floats, Ints
from tokenfields.head.scorer import Scorer
from tokenfields.head.stored import blocks
from tokenfields.models.explaining.kept import kept_of
from tokenfields.models.explaining.sequence import TokenSequence
from tokenfields.models.running.memory import allocate
from tokenfields.positions.slices import Slice, cut_slices
from tokenfields.progress import bar, quietly

QUICK = 100
"""Up to this many positions take too little time to be worth a progress bar."""
#: The slices that are held at once have this many numbers, which is 130 MB.
_VALUES = 1 << 24


class Slicer:
    """It shares the model's scorer for as long as the model is open, and makes its own after that."""

    def __init__(self, sequence: TokenSequence, positions: Sequence[Position]) -> None:
        self._kept, self._open = kept_of(sequence.model), weakref.ref(sequence.model.scorer)
        self._reading, self._label = sequence.reading._replace(stream=None), sequence.label
        self._positions, self._rows = positions, self._kept.head.rows
        self._device = sequence.model.scorer.device
        self._cut: dict[int, Slice] = {}

    def one(self, at: int) -> Slice:
        """Whoever asks for a second position will want more, and one pass over the head serves many."""
        if at not in self._cut:
            run = next(run for run in self._runs() if at < run.stop) if self._cut else slice(at, at + 1)
            self._cut_runs([run], lambda done: None)
        return self._cut[at]

    def all(self) -> list[Slice]:
        count = len(self._positions)
        runs = [run for run in self._runs() if not self._cut.keys() >= set(range(count)[run])]
        if runs:
            with quietly(), bar("Cutting the slices", count) if count > QUICK else nullcontext() as show:
                self._cut_runs(runs, show or (lambda done: None))
        return [self._cut[at] for at in range(count)]

    def __getstate__(self) -> dict[str, object]:
        """A copy takes all the slices along, and nothing of the model."""
        self.all()
        return {"_positions": self._positions, "_cut": self._cut, "_rows": self._rows}

    def _runs(self) -> list[slice]:
        return list(blocks(len(self._positions), 3 * self._rows, _VALUES))

    def _cut_runs(self, runs: list[slice], report: Callable[[int], None]) -> None:
        scorer = self._open() or Scorer(self._kept.head, allocate, self._device)
        for run in runs:
            for at, found in enumerate(
                cut_slices(scorer, self._reading, run, self._label, _corners), run.start
            ):
                position = self._positions[at]
                if not math.isclose(found.stored["chances"][0], position["probability"], rel_tol=1e-2):
                    raise TokenfieldsError(
                        "The model's weights have been overwritten since it explained this text, so its "
                        "slices cannot be cut. Explain the text again."
                    )
                if path := position["path"]:
                    found.stored["path"] = stored_path(path)
                self._cut.setdefault(at, found)
                report(at + 1)


def _corners(rows: Floats) -> Ints:
    """Only a corner of the hull of (row, bias) can win, and Qhull finds those ten times as quickly."""
    from scipy.spatial import ConvexHull, QhullError  # slow to import

    with suppress(QhullError):  # they lie flat
        return np.sort(ConvexHull(rows).vertices)
    return np.arange(len(rows))
