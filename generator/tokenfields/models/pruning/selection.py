"""Choose the tokens that stay, and write them as a checkpoint or as a draft vocabulary."""

import importlib
import io
import json
from pathlib import Path

import numpy as np

from tokenfields.errors import Message, Option, TokenfieldsError
from tokenfields.geometry.arrays import Bools, Ints
from tokenfields.head.stored import Stored
from tokenfields.models import ranking
from tokenfields.models.model import CausalModel
from tokenfields.models.pruning.checkpoint import CheckpointWriter
from tokenfields.models.pruning.closure import take_by_worth, take_in_order
from tokenfields.models.states.calibration_text import CalibrationText
from tokenfields.models.states.measuring import counts_and_mass, uniform_wins
from tokenfields.output.names import KEPT_FILES


class Selection:
    """Which tokens may stay and which must. Making one refuses all that it can before the model is run.

    With no `writer` the result is a draft vocabulary, which needs no new tokenizer.
    """

    def __init__(self, model: CausalModel, keep: str | int, writer: CheckpointWriter | None) -> None:
        self._model, self.writer, self.count = model, writer, ranking.keep_count(keep, model.tokens)
        self.needed: Bools = writer.needed if writer else ranking.protected(model.tokens)
        if self.count < (least := int(self.needed.sum())):
            refusal = (
                "{asked} is fewer than the {least:,} tokens that must stay: the special ones, and those that "
                "spell any text."
            )
            raise TokenfieldsError(Message(refusal, asked=Option("keep", str(keep)), least=least))
        if writer:
            self.count = min(self.count, int(writer.usable.sum()))
            writer.prepare(self.count)

    def choose(self, text: CalibrationText, by: str, seed: int) -> tuple[Ints, int]:
        """Return the kept ids, ascending, and the number of states that ranked them."""
        scores, seen = self._score(text, by, seed)
        if (writer := self.writer) is None:
            return ranking.choose(scores, self.count, self._model.tokens, self.needed), seen
        take = take_by_worth if ranking.criterion(by).additive else take_in_order
        return np.flatnonzero(take(scores, writer.usable, writer.parents, self.needed, self.count)), seen

    def _score(self, text: CalibrationText, by: str, seed: int) -> tuple[Stored, int]:
        """Measure only what the criterion needs. Only sums are kept, so memory does not grow."""
        model, criterion, seen = self._model, ranking.criterion(by), 0
        known = ranking.Measured(model.head, seed)
        if criterion.needs == "states":
            batches = (states for _, states in text.states(held_out=False))
            counts, mass = counts_and_mass(model.points, batches, text.per_half)
            known, seen = known._replace(counts=counts, mass=mass), int(counts.sum())
        elif criterion.needs == "text":
            frequency = np.zeros(model.head.rows, np.intp)
            for window in text.windows(held_out=False):
                np.add.at(frequency, window.targets, 1)
            known, seen = known._replace(frequency=frequency), int(frequency.sum())
        elif criterion.needs == "uniform states":
            known = known._replace(wins=uniform_wins(model.points, None, seed))
        return np.asarray(criterion.score(known)), seen

    def write(self, kept: Ints, folder: Path) -> None:
        if self.writer:
            self.writer.write(kept, folder)
        else:
            _write_draft(kept, self._model.head.rows, folder)
        (folder / KEPT_FILES[0]).write_text(json.dumps(kept.tolist()) + "\n")


def _write_draft(kept: Ints, rows: int, folder: Path) -> None:
    """Write the two arrays that vLLM's speculators reads, and the list that SGLang reads."""
    # The libraries do not say why a write of their own failed, so they write to memory.
    files = {name: io.BytesIO() for name in ("d2t.npy", "t2d.npy", "token_map.pt")}
    np.save(files["d2t.npy"], (kept - np.arange(len(kept))).astype(np.int64))
    np.save(files["t2d.npy"], np.isin(np.arange(rows), kept))
    importlib.import_module("torch").save(kept.tolist(), files["token_map.pt"])
    for name, content in files.items():
        (folder / name).write_bytes(content.getvalue())
