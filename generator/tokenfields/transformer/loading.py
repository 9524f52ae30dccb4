"""Make a live model from its files. The small ones come first, so most faults show before any weights."""

import json
import zlib
from collections.abc import Mapping
from functools import cached_property
from typing import Any, TypedDict

from tokenfields.errors import TokenfieldsError
from tokenfields.text import decode, excerpt
from tokenfields.transformer.architecture import Architecture, read_architecture
from tokenfields.transformer.forward import Transformer
from tokenfields.transformer.host import Host, HostDevice
from tokenfields.transformer.model import LiveModel
from tokenfields.transformer.tensors import count_parameters
from tokenfields.transformer.tokenizer import Tokenizer
from tokenfields.transformer.weights import WeightReader

MOST_PARAMETERS = 650_000_000
"""In float32 these take 2.6 GB, of the 4 GB that WebAssembly can address."""
#: A slice holds every row, and can be drawn for at most so many.
_MOST_ROWS = 300_000


class ModelPlan(TypedDict):
    """What a model's configuration says of its size."""

    parameters: int
    #: Of its weights as they are stored.
    bytes: int


def parsed(name: str, data: bytes) -> dict[str, Any]:
    try:
        document = json.loads(text := decode(data, name))
    except TokenfieldsError:
        raise
    except (ValueError, RecursionError) as error:
        raise TokenfieldsError(f"{name} is not valid JSON: {excerpt(error, 100)}.") from None
    if not isinstance(document, dict):
        raise TokenfieldsError(f"{name} must hold a JSON object, and holds {excerpt(text)}.")
    return document


def plan(config: Mapping[str, Any]) -> ModelPlan:
    """Raises `TokenfieldsError` for a model that the page cannot run."""
    shape = read_architecture(config)
    parameters = count_parameters(shape)
    if parameters > MOST_PARAMETERS or shape.rows > _MOST_ROWS:
        raise TokenfieldsError(
            f"This model is too large for the page: it has {parameters / 1e6:,.0f} million parameters and "
            f"{shape.rows:,} tokens, and the limits are {MOST_PARAMETERS // 10**6} million and "
            f"{_MOST_ROWS:,}. “tokenfields explain” runs it on your computer."
        )
    is_half = (config.get("dtype") or config.get("torch_dtype")) in ("float16", "bfloat16")
    return {"parameters": parameters, "bytes": parameters * (2 if is_half else 4)}


class Loading:
    """A model whose weights are on their way. `files` are its small ones, by name.

    Attributes:
        checksum: of all that has been read, which tells models from disk apart.
    """

    def __init__(self, host: Host, files: Mapping[str, bytes]) -> None:
        config, generation, settings = (
            parsed(name, files.get(name, b"{}"))
            for name in ("config.json", "generation_config.json", "tokenizer_config.json")
        )
        plan(config)
        self._host, self._shape = host, read_architecture(config)
        if "chat_template.jinja" in files:
            settings["chat_template"] = decode(files["chat_template.jinja"], "chat_template.jinja")
        definition = decode(files["tokenizer.json"], "tokenizer.json")
        self._tokenizer = Tokenizer(host, definition, settings, self._shape.rows)
        self._stops = _token_ids(self._shape, generation.get("eos_token_id"), config.get("eos_token_id"))
        self._start = _token_ids(self._shape, config.get("bos_token_id"), self._stops, 0)[0]
        self.checksum = zlib.crc32(b"".join(files[name] for name in sorted(files)))

    def feed(self, file: str, data: bytes) -> None:
        self.checksum = zlib.crc32(data, self.checksum)
        self.reader.feed(file, data)

    @cached_property
    def reader(self) -> WeightReader:
        """It takes the room for all the weights, so it is made only when the first of them come."""
        return WeightReader(self._shape)

    def finish(self) -> LiveModel:
        device = HostDevice(self._host)
        transformer = Transformer(self._shape, self.reader.weights(), device)
        return LiveModel(transformer, device, self._tokenizer, self._start, self._stops)


def _token_ids(shape: Architecture, *values: object) -> list[int]:
    listed = (token for value in values for token in (value if isinstance(value, list) else [value]))
    return [token for token in listed if isinstance(token, int) and 0 <= token < shape.rows]
