"""Write a pruned tokenizer as the same files that the original has, so that the same programs load it."""

import importlib
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from tokenfields.models.pruning.tokenizer import TokenizerFile
from tokenfields.models.running.tokenizing import tokenizer_files
from tokenfields.models.saving.files import copy_files, without_dropped, write_json
from tokenfields.models.sources.files import Folder, ModelFiles
from tokenfields.models.sources.pieces import sentencepiece_model

_TOKENIZER, _SETTINGS, _SENTENCEPIECE = "tokenizer.json", "tokenizer_config.json", "tokenizer.model"


class TokenizerWriter:
    """`own` are the files from which the tokenizer was `loaded`. Without any, transformers saves some.

    transformers 5 rebuilds parts of a tokenizer as it loads one. Earlier versions take the files as they
    are, so those are what is pruned.

    Attributes:
        running: the tokenizer as it runs here.
    """

    def __init__(self, loaded: Any, own: ModelFiles | None) -> None:
        self.running = self._stored = TokenizerFile.of(loaded)
        if own is None:
            self._temporary = tempfile.TemporaryDirectory(prefix="tokenfields-")
            loaded.save_pretrained(self._temporary.name)
            own = Folder(Path(self._temporary.name))
        elif file := own.file(_TOKENIZER):
            self._stored = TokenizerFile(importlib.import_module("tokenizers").Tokenizer.from_file(str(file)))
            self.running.needed |= self._stored.needed
        self._files = own

    def write(self, new: Mapping[int, int], renumbered: Callable[[Any], Any], folder: Path) -> None:
        """`new` maps the ids that stay to their new ones, and `renumbered` does that for settings."""
        files, document = self._files, self._stored.pruned(new)
        without_ids = (name for name in tokenizer_files(files) if "chat_template" in name)
        copy_files(files, {*without_ids, "special_tokens_map.json"}, folder)
        write_json(folder / _TOKENIZER, document, indent=None)
        if (settings := files.json(_SETTINGS)) is not None:
            write_json(folder / _SETTINGS, renumbered(_portable(settings, new)))
        added: Any = files.json("added_tokens.json")
        if added is not None:
            write_json(folder / "added_tokens.json", {text: new[k] for text, k in added.items() if k in new})
        if files.has("vocab.json") and files.has("merges.txt") and "merges" in document["model"]:
            write_json(folder / "vocab.json", document["model"]["vocab"], indent=None)
            lines = ["#version: 0.2", *map(" ".join, document["model"]["merges"]), ""]
            (folder / "merges.txt").write_bytes("\n".join(lines).encode())
        if (file := files.file(_SENTENCEPIECE)) and (model := sentencepiece_model(file)):
            self._write_sentencepiece(model, new, folder / _SENTENCEPIECE)

    def _write_sentencepiece(self, model: Any, new: Mapping[int, int], file: Path) -> None:
        ordinary = ((k, each.piece) for k, each in enumerate(model.pieces) if each.type == each.NORMAL)
        if any(self._stored.pieces.get(token) != piece for token, piece in ordinary):
            return  # Its ids are not the model's, so no id in a pruned copy would be either.
        kept = [each for token, each in enumerate(model.pieces) if token in new]
        model.ClearField("pieces")
        model.DiscardUnknownFields()  # They may hold a self-test, with the original's pieces.
        model.pieces.extend(kept)
        model.trainer_spec.vocab_size = len(kept)
        for role in ("unk_id", "bos_id", "eos_id", "pad_id"):
            setattr(model.trainer_spec, role, new.get(getattr(model.trainer_spec, role), -1))
        file.write_bytes(model.SerializeToString())


def _portable(stored: Mapping[str, Any], new: Mapping[int, int]) -> dict[str, Any]:
    """Renumber the added tokens, and spell what transformers 5 has renamed as both it and 4.57 read it."""
    settings = {key: value for key, value in without_dropped(stored).items() if not key.endswith("_file")}
    if added := settings.get("added_tokens_decoder"):
        settings["added_tokens_decoder"] = {str(new[int(token)]): each for token, each in added.items()}
    if settings.get("tokenizer_class") == "TokenizersBackend":
        settings["tokenizer_class"] = "PreTrainedTokenizerFast"
    if isinstance(settings.get("extra_special_tokens"), list):
        settings["additional_special_tokens"] = settings.pop("extra_special_tokens")
    return settings
