"""The pruned checkpoint's files: its configuration, weights and tokenizer."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tokenfields.errors import TokenfieldsError
from tokenfields.geometry.arrays import Ints
from tokenfields.models.pruning.stored_ids import is_about_tokens, named_ids, renumbered
from tokenfields.models.pruning.tokenizer_files import TokenizerWriter
from tokenfields.models.pruning.weights import TokenAxes
from tokenfields.models.pruning.writer import Writer
from tokenfields.models.running.loading import build_skeleton
from tokenfields.models.saving.files import PROCESSOR_FILES, copy_files, without_dropped, write_json
from tokenfields.models.saving.weights import is_tied, write_weights
from tokenfields.models.sources.checkpoint import Checkpoint
from tokenfields.models.sources.config import CONFIG_FILE, GENERATION_FILE, ModelConfig
from tokenfields.models.sources.files import Folder, ModelFiles
from tokenfields.models.sources.wrappers import cause_of


class CheckpointWriter(Writer):
    """`tokenizer_files` are those from which the tokenizer was loaded, if they are the model's own."""

    def __init__(
        self, checkpoint: Checkpoint, tokenizer: Any, tokenizer_files: ModelFiles | None, rows: int
    ) -> None:
        self._weights, self._layout = checkpoint.weights, checkpoint.layout
        self._tokenizer_writer = TokenizerWriter(tokenizer, tokenizer_files)
        stored = checkpoint.files.json(CONFIG_FILE) or {}
        self.skeleton = _skeleton(stored, "transformers cannot build it")
        self._config = without_dropped(_with_defaults(stored, self.skeleton.config.to_dict()))
        self._generation = checkpoint.files.json(GENERATION_FILE)
        named = named_ids(self._config) | named_ids(self._generation or {}) | {*tokenizer.all_special_ids}
        super().__init__(self._tokenizer_writer.running, rows, named)

    def prepare(self, count: int) -> None:
        """Find the tensors that lose rows. That depends only on how many tokens stay, and not on which."""
        some = np.sort(np.argsort(~self.needed, kind="stable")[:count])
        after = _skeleton(
            self._renumbered(self._config, some), f"its architecture cannot have {count:,} tokens"
        )
        self._axes = TokenAxes(self.skeleton, after, self._layout, self._rows, count)
        for shard in self._weights.shards:
            for name, tensor in self._weights.tensors_in(shard).items():
                self._axes.of(name, tuple(tensor.shape))

    def _renumbered(self, settings: Mapping[str, Any], kept: Ints) -> dict[str, Any]:
        return renumbered(settings, self.new_ids(kept), self._rows, len(kept))

    def write(self, kept: Ints, folder: Path) -> None:
        self._tokenizer_writer.write(self.new_ids(kept), partial(self._renumbered, kept=kept), folder)
        write_json(folder / CONFIG_FILE, self._renumbered(self._config, kept))
        if self._generation is not None:
            write_json(folder / GENERATION_FILE, self._renumbered(self._generation, kept))
        copy_files(self._weights.files, PROCESSOR_FILES, folder)
        tied_head = (self._layout.head_tensor or "") if is_tied(self.skeleton) else ""
        write_weights(self._weights, folder, partial(self._axes.with_rows, kept), tied_head)

    def written(self, folder: Path) -> ModelFiles:
        return Folder(folder)


def _skeleton(config: Mapping[str, Any], refusal: str) -> Any:
    try:
        return build_skeleton(ModelConfig(config))
    except Exception as error:  # each architecture checks its settings in its own way
        raise TokenfieldsError(f"The model cannot be pruned: {refusal} ({cause_of(error)}).") from None


def _with_defaults(stored: Mapping[str, Any], whole: Mapping[str, Any]) -> dict[str, Any]:
    """Write out each id that a file leaves to its class's default, because it is about to change."""
    settings = {key: value for key, value in whole.items() if is_about_tokens(key) and value is not None}
    settings |= stored
    if isinstance(whole.get("text_config"), dict) and isinstance(stored.get("text_config"), dict):
        settings["text_config"] = _with_defaults(stored["text_config"], whole["text_config"])
    return settings
