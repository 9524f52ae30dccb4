"""Present a GGUF file as the checkpoint that transformers makes of it, with its weights dequantised."""

import importlib
import io
import json
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stderr
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from tokenfields.errors import TokenfieldsError
from tokenfields.head.stored import Stored
from tokenfields.models.sources.files import Folder, ModelFiles
from tokenfields.models.sources.tensors import WeightFile, from_torch
from tokenfields.models.sources.weights import SINGLE
from tokenfields.models.sources.wrappers import cause_of, quiet_transformers
from tokenfields.progress import step

DEQUANTISED = "These are the GGUF file's weights, dequantised. llama.cpp's own arithmetic rounds differently."
#: Llama 3 keeps its rotary scaling in this tensor, which transformers would pass over.
_FREQUENCIES = "rope_freqs.weight"
#: For these pre-tokenizers llama.cpp first splits off each digit, and transformers does not.
_SPLIT_DIGITS = ("smollm", "starcoder", "refact", "command-r", "codeshell", "exaone", "minerva-7b")


class GgufFiles(ModelFiles):
    """The configuration and the tokenizer are in a temporary folder, and the weights are read on first use.

    `home` is the folder or repository that holds the file, and may hold its licence.

    Attributes:
        reader: the `gguf` package's view of the file.
        parameters: how many numbers the file's tensors hold.
    """

    def __init__(self, path: Path, home: ModelFiles, location: str) -> None:
        self.path, self.home, self.location = path, home, location
        self.name, self.revision = path.name, home.revision
        if not all(map(find_spec, ("gguf", "torch", "transformers"))):
            raise TokenfieldsError(
                f"{self.name} is a GGUF file, which needs gguf, torch and transformers (the models extra)."
            )
        # transformers would prefer a config.json or a tokenizer that lay beside the file.
        self._temporary = tempfile.TemporaryDirectory(prefix="tokenfields-")
        self._source, self.root = Path(self._temporary.name), str(Path(self._temporary.name, "files"))
        # It would also look for a bare name in the working folder first.
        self._link = str(self._source / "model.gguf")
        Path(self._link).symlink_to(path.absolute())
        with step(f"Reading {self.name}"), self._reported():
            self.reader = importlib.import_module("gguf").GGUFReader(path)
            self._config = self._read_config()
            self._config.save_pretrained(self.root)
            self._read_tokenizer().save_pretrained(self.root)
        self._folder = Folder(Path(self.root))
        self.parameters = sum(
            int(each.n_elements) for each in self.reader.tensors if each.name != _FREQUENCIES
        )

    def value(self, key: str) -> Any:
        """Return an entry of the metadata, or None."""
        field = self.reader.get_field(key)
        return None if field is None else field.contents()

    @property
    def head_tensor(self) -> Any:
        """The file's tensor for the head, which is the embedding if they are tied."""
        tensors = {each.name: each for each in self.reader.tensors}
        return tensors.get("output.weight") or tensors["token_embd.weight"]

    def file(self, name: str) -> Path | None:
        return self._folder.file(name)

    def has(self, name: str) -> bool:
        return name in self.names()

    def names(self) -> list[str]:
        return [*self._folder.names(), SINGLE]

    def version(self) -> str:
        status = self.path.stat()
        return f"{self.location} {status.st_size} {status.st_mtime_ns}"

    def stored_bytes(self, names: Iterable[str]) -> int:
        return self.path.stat().st_size

    def unload(self) -> None:
        vars(self).pop("state", None)

    def card_metadata(self) -> dict[str, Any]:
        licence = self.value("general.license")
        return {"license": licence} if licence else {}

    def weights(self, name: str, whole: bool = False) -> WeightFile:
        torch: Any = importlib.import_module("torch")
        with self._reported(), torch.device("meta"):
            return _Dequantised(self, quiet_transformers().AutoModelForCausalLM.from_config(self._config))

    def _read_tokenizer(self) -> Any:
        tokenizer = quiet_transformers().AutoTokenizer.from_pretrained(self._source, gguf_file=self._link)
        if self.value("tokenizer.ggml.pre") in _SPLIT_DIGITS:
            steps, backend = importlib.import_module("tokenizers").pre_tokenizers, tokenizer.backend_tokenizer
            backend.pre_tokenizer = steps.Sequence([steps.Digits(True), backend.pre_tokenizer])
        return tokenizer

    def _read_config(self) -> Any:
        if (self.value("split.count") or 1) > 1:
            raise self._refusal("it is one part of a model. Join the parts with llama-gguf-split --merge")
        config = quiet_transformers().AutoConfig.from_pretrained(self._source, gguf_file=self._link)
        config.dtype = "float32"
        scaling = self.value(f"{self.value('general.architecture')}.rope.scaling.type")
        if scaling not in (None, "none") and f'_type": "{scaling}"' not in json.dumps(config.to_dict()):
            raise self._refusal(f"transformers would run it without its rotary scaling, {scaling}")
        for tensor in self.reader.tensors:
            if tensor.name == _FREQUENCIES:  # LongRoPE divides each frequency by a factor of its own.
                factors = tensor.data.tolist()
                config.rope_parameters |= {
                    "rope_type": "longrope",
                    "short_factor": factors,
                    "long_factor": factors,
                    "factor": 1.0,
                    "attention_factor": 1.0,
                    "original_max_position_embeddings": config.max_position_embeddings,
                }
        return config

    @cached_property
    def state(self) -> dict[str, Any]:
        """Every tensor, in float32 and under transformers' names."""
        transformers = quiet_transformers()
        # Some versions would keep the blocks, and fetch a kernel from the Hub to multiply them.
        has_kernels = hasattr(transformers, "GgufConfig")
        unpacked = {"quantization_config": transformers.GgufConfig(dequantize=True)} if has_kernels else {}
        with step(f"Dequantising {self.name}"), self._reported(), redirect_stderr(io.StringIO()):
            model, report = transformers.AutoModelForCausalLM.from_pretrained(
                self._source,
                gguf_file=self._link,
                config=self._config,
                dtype="float32",
                ignore_mismatched_sizes=True,  # so that they are reported by name
                output_loading_info=True,
                **unpacked,
            )
        if report["mismatched_keys"]:
            name, found, wanted = min(report["mismatched_keys"])
            raise self._refusal(f"{name} has the shape {(*found,)}, and transformers expects {(*wanted,)}")
        if report["missing_keys"]:
            raise self._refusal(f"it has no tensor for {min(report['missing_keys'])}")
        state = _unshared(model)
        if (unused := self.parameters - sum(each.numel() for each in state.values())) > 0:
            raise self._refusal(f"transformers would run it without {unused:,} of its weights")
        return state

    def _refusal(self, cause: str) -> TokenfieldsError:
        return TokenfieldsError(f"The GGUF file {self.name} cannot be used: {cause}.")

    @contextmanager
    def _reported(self) -> Iterator[None]:
        try:
            yield
        except (TokenfieldsError, MemoryError):
            raise
        except Exception as error:  # both libraries raise many kinds
            if not hasattr(self, "reader"):
                raise self._refusal(f"it is damaged or cut short ({cause_of(error)})") from None
            raise self._refusal(f"transformers cannot read it ({cause_of(error)})") from None


def _unshared(model: Any) -> dict[str, Any]:
    """Return a model's state, with a tied head only under the embedding's name."""
    named = dict(model.named_parameters()) | dict(model.named_buffers())
    return {name: tensor for name, tensor in model.state_dict().items() if name in named}


class _Dequantised(WeightFile):
    def __init__(self, files: GgufFiles, skeleton: Any) -> None:
        self._files, self.entries = files, _unshared(skeleton).keys()

    def tensor(self, name: str) -> Stored:
        return from_torch(name, self._files.state[name])

    def for_torch(self) -> dict[str, object]:
        return dict(self._files.state)
