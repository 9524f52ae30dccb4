"""What each architecture does between its last hidden state and its logits, as transformers has it.

`families.json` holds the table. `make families` measures it on a tiny random model of each architecture.
"""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from tokenfields.head.head import Norm
from tokenfields.models.sources.config import Constant, ModelConfig

TABLE_FILE = Path(__file__).with_name("families.json")


@dataclass(frozen=True)
class Switch:
    """A setting that changes the head: a flag with the value `when`, or a number that is `set` at all."""

    key: str
    when: bool | Literal["set"]
    then: Mapping[str, Any]

    def is_on(self, config: ModelConfig) -> bool:
        value = config.values.get(self.key)
        return value is not None and self.when in ("set", bool(value))


@dataclass(frozen=True, kw_only=True)
class Family:
    """Each tensor has the names that it may be saved under, and none if the architecture lacks it.

    Attributes:
        layers: the count of layers, if the final norm is the last layer's. `{last}` in a name is that layer.
        unpadded: how many of the stored rows the model uses, if it may drop some.
        refusal: a clause that says why the logits are not a head applied to a final norm.
    """

    norm: Norm = "rmsnorm"
    tied: bool = False
    head: tuple[str, ...] = ("lm_head.weight",)
    embedding: tuple[str, ...] = ("model.embed_tokens.weight",)
    gain: tuple[str, ...] = ("model.norm.weight",)
    norm_bias: tuple[str, ...] = ()
    head_bias: tuple[str, ...] = ()
    gain_offset: float = 0.0
    epsilon: Constant | None = None
    multiplier: Constant | None = None
    divisor: Constant | None = None
    softcap: Constant | None = None
    layers: Constant | None = None
    unpadded: Constant | None = None
    switches: tuple[Switch, ...] = ()
    refusal: str | None = None

    def configured(self, config: ModelConfig) -> "Family":
        """Return the family with the switches applied that these settings turn on."""
        family = self
        for switch in self.switches:
            if switch.is_on(config):
                family = replace(family, **switch.then)
        return family


def _fields(entry: Mapping[str, Any]) -> Mapping[str, Any]:
    def read(name: str, value: Any) -> object:
        if name == "switches":
            return tuple(Switch(each["key"], each["when"], _fields(each["then"])) for each in value)
        if isinstance(value, dict):
            return Constant(tuple(value["keys"]), value["default"])
        return tuple(value) if isinstance(value, list) else value

    return {name: read(name, value) for name, value in entry.items()}


_TABLE = {kind: Family(**_fields(entry)) for kind, entry in json.loads(TABLE_FILE.read_bytes()).items()}
FAMILIES = {kind: family for kind, family in _TABLE.items() if family.refusal is None}
#: The architectures that are known not to fit, with the reason.
MISFITS = {kind: family.refusal for kind, family in _TABLE.items() if family.refusal is not None}


def spellings(*names: str) -> list[str]:
    """List the names that a tensor may have on disk: as given, saved from the bare model, or nested."""
    return list(dict.fromkeys(spelling for name in names for spelling in _spellings(name)))


def _spellings(name: str) -> Iterable[str]:
    bare = name.partition(".")[2] if name.count(".") > 1 else name
    yield from (name, bare, f"language_model.{name}", f"model.language_model.{bare}")
    yield from (f"text_model.{name}", f"model.text_model.{bare}", f"decoder.{name}")
    if name == "model.decoder.embed_tokens.weight":  # a whole encoder-decoder has one embedding for both
        yield from ("model.shared.weight", "shared.weight")
    if "LayerNorm." in name:  # BERT's first checkpoints
        yield name.replace(".weight", ".gamma").replace(".bias", ".beta")
