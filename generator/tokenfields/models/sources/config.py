"""A checkpoint's `config.json`."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from tokenfields.errors import TokenfieldsError

CONFIG_FILE = "config.json"
GENERATION_FILE = "generation_config.json"


@dataclass(frozen=True)
class Constant:
    """A number given under any of `keys`, in which a dot nests. With no keys, it is fixed."""

    keys: tuple[str, ...]
    default: float | None


@dataclass(frozen=True)
class ModelConfig:
    values: Mapping[str, object]

    @property
    def model_type(self) -> str:
        return str(self.values.get("model_type"))

    @property
    def text(self) -> "ModelConfig":
        """The language model's own settings, which a multimodal model nests."""
        nested = self.values.get("text_config")
        return ModelConfig(nested) if isinstance(nested, dict) else self

    def positive(self, key: str, default: float | None) -> float | None:
        """Read a setting that must be a positive number, if it has a value."""
        value = self.values.get(key, default)
        if value is None:
            return None
        if not isinstance(value, int | float) or not 0 < value < math.inf:
            raise TokenfieldsError(f"{key} in {CONFIG_FILE} must be a positive number, not {value!r}.")
        return float(value)

    def number(self, constant: Constant | None) -> float | None:
        if constant is None:
            return None
        for key in constant.keys:
            outer, _, inner = key.rpartition(".")
            values = self.values.get(outer) if outer else self.values
            if isinstance(values, Mapping) and inner in values:
                return ModelConfig(values).positive(inner, None)
        return constant.default

    def token_ids(self) -> set[int]:
        """Return the start, stop and padding tokens that it names."""
        keys = ("bos_token_id", "eos_token_id", "pad_token_id")
        named = [config.values.get(key) for config in (self, self.text) for key in keys]
        listed = [token for value in named for token in (value if isinstance(value, list) else [value])]
        return {token for token in listed if isinstance(token, int)}
