"""The pruned checkpoint's files: its configuration, weights and tokenizer."""

import json
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tokenfields.errors import TokenfieldsError
from tokenfields.geometry.arrays import Bools, Ints
from tokenfields.models.pruning.closure import with_ancestors
from tokenfields.models.pruning.stored_ids import is_about_tokens, named_ids, renumbered
from tokenfields.models.pruning.tokenizer import TokenizerFile
from tokenfields.models.pruning.weights import TokenAxes
from tokenfields.models.running.loading import build_skeleton
from tokenfields.models.saving.files import PROCESSOR_FILES, copy_files, without_dropped, write_json
from tokenfields.models.saving.weights import is_tied, write_weights
from tokenfields.models.sources.checkpoint import Checkpoint
from tokenfields.models.sources.config import CONFIG_FILE, GENERATION_FILE, ModelConfig
from tokenfields.models.sources.wrappers import cause_of

_TOKENIZER_FILE, _TOKENIZER_SETTINGS = "tokenizer.json", "tokenizer_config.json"


class CheckpointWriter:
    """Writes the pruned checkpoint. It refuses all that it can before the model is run.

    Attributes:
        parents: for each row, the two tokens from which BPE makes it, or -1.
        needed: the rows that must stay, with their ancestors.
        usable: the rows that may stay, which padding may not.
    """

    def __init__(self, checkpoint: Checkpoint, tokenizer: Any, rows: int) -> None:
        weights, self._layout, self._rows = checkpoint.weights, checkpoint.layout, rows
        self._weights, self._loaded_tokenizer = weights, tokenizer
        self.tokenizer = TokenizerFile(tokenizer)
        stored = weights.files.json(CONFIG_FILE) or {}
        self.skeleton = _skeleton(stored, "transformers cannot build it")
        self._config = without_dropped(_with_defaults(stored, self.skeleton.config.to_dict()))
        self._generation = weights.files.json(GENERATION_FILE)
        named = named_ids(self._config) | named_ids(self._generation or {}) | {*tokenizer.all_special_ids}
        wanted = [token for token in named | self.tokenizer.needed if token is not None and 0 <= token < rows]
        self.parents = self.tokenizer.parents(rows)
        self.needed: Bools = np.zeros(rows, dtype=bool)
        self.needed[list(with_ancestors(wanted, self.parents, self.needed))] = True
        self.usable: Bools = self.needed | np.isin(np.arange(rows), list(self.tokenizer.pieces))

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

    def new_ids(self, kept: Ints) -> dict[int, int]:
        """Map old ids to new ones. Tokens that the tokenizer needs past the head's last row stay past it."""
        beyond = sorted(token for token in self.tokenizer.needed if token >= self._rows)
        return {token: new for new, token in enumerate([*kept.tolist(), *beyond])}

    def _renumbered(self, settings: Mapping[str, Any], kept: Ints) -> dict[str, Any]:
        return renumbered(settings, self.new_ids(kept), self._rows, len(kept))

    def write(self, kept: Ints, folder: Path) -> None:
        """Write the pruned checkpoint into an empty folder."""
        self._write_tokenizer(kept, folder)
        write_json(folder / CONFIG_FILE, self._renumbered(self._config, kept))
        if self._generation is not None:
            write_json(folder / GENERATION_FILE, self._renumbered(self._generation, kept))
        copy_files(self._weights.files, PROCESSOR_FILES, folder)
        tied_head = (self._layout.head_tensor or "") if is_tied(self.skeleton) else ""
        write_weights(self._weights, folder, partial(self._axes.with_rows, kept), tied_head)

    def _write_tokenizer(self, kept: Ints, folder: Path) -> None:
        """Let transformers write the settings and chat templates, and write the vocabulary ourselves."""
        self._loaded_tokenizer.save_pretrained(folder)
        for file in folder.iterdir():
            if "chat_template" not in file.name and file.name != _TOKENIZER_SETTINGS:
                file.unlink()
        new = self.new_ids(kept)
        write_json(folder / _TOKENIZER_FILE, self.tokenizer.pruned(new), indent=None)
        stored = without_dropped(json.loads((folder / _TOKENIZER_SETTINGS).read_bytes()))
        settings = {key: value for key, value in stored.items() if not key.endswith("_file")}
        if added := settings.get("added_tokens_decoder"):
            settings["added_tokens_decoder"] = {str(new[int(token)]): each for token, each in added.items()}
        write_json(folder / _TOKENIZER_SETTINGS, self._renumbered(settings, kept))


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
