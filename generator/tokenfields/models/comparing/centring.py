"""Write a checkpoint whose head has its mean row subtracted."""

from pathlib import Path
from typing import Any

from tokenfields.errors import TokenfieldsError
from tokenfields.head.stored import blocks
from tokenfields.models.model import CausalModel
from tokenfields.models.running.loading import build_skeleton
from tokenfields.models.running.tokenizing import tokenizer_files
from tokenfields.models.saving.files import PROCESSOR_FILES, copy_files, without_dropped, write_json
from tokenfields.models.saving.weights import Tensors, is_tied, write_weights
from tokenfields.models.sources.checkpoint import Checkpoint
from tokenfields.models.sources.config import CONFIG_FILE, GENERATION_FILE, ModelConfig
from tokenfields.models.sources.families import spellings


class Centring:
    """It refuses, before any work, an architecture whose head cannot be changed by itself.

    The new head is in float32. In half precision, the subtraction itself would round the rows.

    Attributes:
        untied: whether the head was the embedding, and now gets a tensor of its own.
    """

    def __init__(self, model: CausalModel, stored: Checkpoint) -> None:
        self._model, self._stored = model, stored
        self._config = without_dropped(stored.files.json(CONFIG_FILE) or {})
        self.untied = is_tied(build_skeleton(ModelConfig(self._config)))
        self._source = self._target = stored.layout.head_tensor or ""
        self._embedding = ""
        if not self.untied:
            return
        for settings in (self._config, self._config.get("text_config") or {}):
            settings["tie_word_embeddings"] = False
        skeleton = build_skeleton(ModelConfig(self._config))
        if is_tied(skeleton):
            raise TokenfieldsError(f"{model.name}'s architecture always ties its head to its embedding.")
        names = {tensor: name for name, tensor in skeleton.named_parameters()}
        head, embedding = (
            names[layer.weight]
            for layer in (skeleton.get_output_embeddings(), skeleton.get_input_embeddings())
        )
        # Of two tied names, a file may have either.
        self._target = stored.weights.find(spellings(head)) or head
        if self._source == self._target and not stored.weights.find(spellings(embedding)):
            self._embedding = embedding

    @property
    def head_tensor(self) -> str | None:
        """The new head's name, if the old one had to be named by hand."""
        return self._model.by_hand.head_tensor and self._target

    def write(self, folder: Path) -> None:
        files = self._stored.files
        write_json(folder / CONFIG_FILE, self._config)
        copy_files(files, (GENERATION_FILE, *PROCESSOR_FILES), folder)
        if files is self._model.checkpoint.files and self._model.given_tokenizer is None:
            copy_files(files, tokenizer_files(files), folder)
        else:
            self._model.tokenizer.save_pretrained(folder)
        write_weights(self._stored.weights, folder, self._changed, tied_head="")

    def _changed(self, tensors: Tensors) -> Tensors:
        if (head := tensors.get(self._source)) is not None:
            tensors |= {self._embedding: head} if self._embedding else {}
            tensors[self._target] = _centred(head)
        if (name := self._stored.layout.head_bias_tensor) in tensors:
            tensors[name] = _centred(tensors[name].reshape(-1, 1)).reshape(tensors[name].shape)
        return tensors


def _centred(rows: Any) -> Any:
    runs = list(blocks(len(rows), rows.shape[1]))
    mean = sum(rows[run].double().sum(0) for run in runs) / len(rows)
    centred = rows.clone() if rows.element_size() >= 4 else rows.float()
    for run in runs:
        centred[run] = rows[run].double() - mean
    return centred
