"""Where a pruned model goes: a folder, or a GGUF file with its report beside it."""

import json
import os
from pathlib import Path

from tokenfields.errors import Message, Option, TokenfieldsError, published
from tokenfields.geometry.arrays import Ints
from tokenfields.models.model import CausalModel
from tokenfields.models.pruning.checkpoint import CheckpointWriter
from tokenfields.models.pruning.gguf_file import GgufWriter
from tokenfields.models.pruning.report import TO_GGUF, PruningRecord, card_lines
from tokenfields.models.pruning.writer import Writer
from tokenfields.models.saving.card import write_card
from tokenfields.models.saving.original import refuse_own_folder, stored_checkpoint
from tokenfields.models.sources.checkpoint import Checkpoint
from tokenfields.models.sources.gguf import GgufFiles
from tokenfields.output.names import KEPT_FILES
from tokenfields.output.ownership import sealed_json
from tokenfields.output.staging import Output, ResultFolder, SealedFiles, files_in

RECORD_FILE = "pruning.json"


class ToFolder:
    def __init__(self, model: CausalModel, path: Path, draft: bool) -> None:
        self._model, self._draft = model, draft
        self.output: Output = ResultFolder(path, "prune", exclusive=True)
        refuse_own_folder(model, path)

    def start(self) -> tuple[Checkpoint, Writer | None]:
        """Refuse what is in the way. Returns the original as files, and the writer, which a draft lacks."""
        model = self._model
        self.output.check(())
        if self._draft:
            return model.checkpoint, None
        stored = stored_checkpoint(model, self.output)
        own = stored.files if stored is model.checkpoint and model.given_tokenizer is None else None
        return stored, CheckpointWriter(stored, model.tokenizer, own, model.head.rows)

    def finish(self, record: PruningRecord, kept: Ints, warnings: list[str | Message]) -> None:
        """Write the report beside the model. This may add to the warnings."""
        folder = self.output.new
        (folder / KEPT_FILES[0]).write_text(json.dumps(kept.tolist()) + "\n")
        if not self._draft:
            warnings += write_card(self._model, card_lines(record), folder)
        record["warnings"], record["files"] = list(map(published, warnings)), files_in(folder)
        (folder / RECORD_FILE).write_text(json.dumps(record, indent=1) + "\n")


class ToGguf:
    def __init__(self, model: CausalModel, path: Path, draft: bool) -> None:
        if draft:
            raise TokenfieldsError(
                Message("{asked} writes a folder, and no GGUF file.", asked=Option("draft", True))
            )
        if not isinstance(files := model.checkpoint.files, GgufFiles):
            raise TokenfieldsError(f"{model.name} is not a GGUF file, so it cannot give one. {TO_GGUF}")
        if model.given_tokenizer is not None:
            raise TokenfieldsError(
                Message("A GGUF file is pruned with its own tokenizer. Leave out {tokenizer}.")
            )
        if path.exists() and path.samefile(files.path):
            raise TokenfieldsError(
                Message("{path} is the original. Name another file with {out}.", path=path)
            )
        self._model, self._files, self._names = model, files, (path.name, f"{path.stem}.{RECORD_FILE}")
        self.output: Output = SealedFiles(path, self._names[1])

    def start(self) -> tuple[Checkpoint, Writer | None]:
        self.output.check(self._names)
        return self._model.checkpoint, GgufWriter(self._files, self._model.tokenizer, self._names[0])

    def finish(self, record: PruningRecord, kept: Ints, warnings: list[str | Message]) -> None:
        record["warnings"], record["files"] = list(map(published, warnings)), [self._names[0]]
        (self.output.new / self._names[1]).write_text(json.dumps(sealed_json(record), indent=1) + "\n")


def destination(model: CausalModel, out: str | Path, draft: bool) -> ToFolder | ToGguf:
    path = Path(os.path.expanduser(out))
    return (ToGguf if path.suffix.lower() == ".gguf" else ToFolder)(model, path, draft)
