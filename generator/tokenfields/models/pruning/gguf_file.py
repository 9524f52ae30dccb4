"""Write a pruned GGUF file. A quantised row is whole blocks, so no weight is rounded again."""

import importlib
from pathlib import Path
from typing import Any

import numpy as np

from tokenfields.errors import TokenfieldsError
from tokenfields.geometry.arrays import Ints
from tokenfields.models.pruning.stored_ids import named_ids, renumbered
from tokenfields.models.pruning.tokenizer import TokenizerFile
from tokenfields.models.pruning.writer import Writer
from tokenfields.models.sources.files import Folder, ModelFiles
from tokenfields.models.sources.gguf import GgufFiles
from tokenfields.output.ownership import GGUF_SEAL, seal_gguf

#: Byte-level BPE and SentencePiece, by llama.cpp's names.
_PRUNABLE = ("gpt2", "llama")
_BY_TOKEN = ("token_embd.weight", "per_layer_token_embd.weight", "output.weight", "output.bias")
_TOKENS, _TYPES, _MERGES = (f"tokenizer.ggml.{name}" for name in ("tokens", "token_type", "merges"))
_KEPT_IDS = "tokenfields.kept_ids"
#: These describe the original alone.
_DROPPED = ("tokenizer.huggingface.json", "general.uuid", "general.size_label", _KEPT_IDS, GGUF_SEAL)
#: Where a file names no start, end or unknown token, llama.cpp takes one of the ids below this.
_DEFAULT_IDS = 12


class GgufWriter(Writer):
    def __init__(self, files: GgufFiles, tokenizer: Any, name: str) -> None:
        self._gguf: Any = importlib.import_module("gguf")
        self._reader, self._name = files.reader, name
        if (kind := files.value("tokenizer.ggml.model")) not in _PRUNABLE:
            raise TokenfieldsError(
                f"The tokenizer of {files.name} is of the type {kind}. In a GGUF file, only byte-level BPE "
                "(gpt2) and SentencePiece (llama) can be pruned."
            )
        keys = (key for key in self._reader.fields if not key.startswith("GGUF.") and key not in _DROPPED)
        self._values = {key: files.value(key) for key in keys}
        tokens, roles = self._values[_TOKENS], self._gguf.TokenType
        types = np.array(self._values.get(_TYPES) or [roles.NORMAL] * len(tokens))
        named = {
            *range(_DEFAULT_IDS),
            *np.flatnonzero(~np.isin(types, [roles.NORMAL, roles.UNUSED])).tolist(),
        }
        for key, value in self._values.items():
            named |= named_ids({key.rpartition(".")[2]: value})
        # llama.cpp refuses a BPE tokenizer that has no merges.
        joined = (merge.replace(" ", "", 1) for merge in self._values.get(_MERGES, ()))
        named.add(next((tokens.index(each) for each in joined if each in tokens), 0))
        super().__init__(TokenizerFile.of(tokenizer), len(tokens), named)
        self.usable &= self.needed | (types != roles.UNUSED)

    def prepare(self, count: int) -> None:
        """A GGUF file can have any number of tokens."""

    def write(self, kept: Ints, folder: Path) -> None:
        file = self._gguf.GGUFWriter(folder / self._name, self._values["general.architecture"])
        file.data_alignment = int(self._reader.alignment)
        file.add_string(GGUF_SEAL, "0" * 64)
        for key, value in self._metadata(kept).items():
            kind, *inner = self._reader.fields[key].types
            if key != "general.architecture" and value not in (None, []):
                file.add_key_value(key, value, kind, *inner)
        file.add_array(_KEPT_IDS, kept.tolist())
        for tensor in self._reader.tensors:
            data = tensor.data[kept] if tensor.name in _BY_TOKEN else tensor.data
            file.add_tensor(tensor.name, data, raw_dtype=tensor.tensor_type)
        try:
            file.write_header_to_file()
            file.write_kv_data_to_file()
            file.write_tensors_to_file()
        finally:
            file.close()
        seal_gguf(folder / self._name)

    def _metadata(self, kept: Ints) -> dict[str, Any]:
        new, pieces = self.new_ids(kept), {self._values[_TOKENS][token] for token in kept}

        def changed(key: str, value: Any) -> Any:
            if key == _MERGES:
                return [each for each in value if pieces >= {*each.split(" ", 1), each.replace(" ", "", 1)}]
            if key in (_TOKENS, _TYPES, "tokenizer.ggml.scores"):
                return [value[token] for token in kept]
            name = key.rpartition(".")[2]
            return renumbered({name: value}, new, self._rows, len(kept))[name]

        return {key: changed(key, value) for key, value in self._values.items()}

    def written(self, folder: Path) -> ModelFiles:
        return GgufFiles(folder / self._name, Folder(folder), str(folder / self._name))
