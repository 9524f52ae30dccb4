"""Find an architecture's entry in the table, by changing a tiny model's settings one at a time."""

import contextlib
import math
import re
from collections.abc import Iterator
from dataclasses import replace
from operator import attrgetter
from typing import Any

from architectures.build import LAYERS, ROWS, WIDTH, Settings, build, configure, torch, transformers
from architectures.measure import Measured, MisfitError, measure, saved_tensors, tensor_names

Entry = dict[str, object]

_UNTIED: Settings = {"tie_word_embeddings": False}
_IRRELEVANT = re.compile(
    "drop|token_i|initiali[sz]er|loss|rope|rout|expert|moe|output_(att|hid)|use_cache|return_dict|time_step"
    "|tie_word|is_encoder_decoder|summary"
)
_RELEVANT = re.compile("eps|scal|cap|mult|logit|dim_model|(unpadded|output)_vocab")
#: A configuration may accept these as aliases for one of its own settings.
_ALIASES = ("rms_norm_eps", "layer_norm_eps", "layer_norm_epsilon", "norm_eps", "norm_epsilon")


def _same(a: float | None, b: float | None) -> bool:
    return a is b if a is None or b is None else math.isclose(a, b, rel_tol=2e-3)


def _text_config(config: Any) -> Any:
    return getattr(config, "text_config", None) or config


def _values(config: Any) -> Settings:
    """Return the language model's settings, with the epsilons that it keeps one level down."""
    values: Settings = _text_config(config).to_dict()
    nested = {key: value for key, value in values.items() if isinstance(value, dict)}
    return values | {
        f"{key}.{name}": part[name] for key, part in nested.items() for name in part if "eps" in str(name)
    }


def _changes(values: Settings) -> Iterator[tuple[str, bool | float]]:
    """Yield another value for each setting that could affect the head."""
    for key, value in values.items():
        if _IRRELEVANT.search(key):
            continue
        if isinstance(value, bool):
            yield key, not value
        elif "vocab" in key and _RELEVANT.search(key):
            yield key, ROWS - 7
        elif isinstance(value, float) or (value is None and _RELEVANT.search(key)):
            yield key, 0.75 * (value or 4.0)
        elif isinstance(value, int) and _RELEVANT.search(key):
            yield key, 2 * value


def _setting(kind: str, key: str) -> Entry:
    """Return a setting's default, and every key under which a configuration may give it."""
    own, read = _text_config(configure(kind, {})), attrgetter(key)
    try:
        default = read(_text_config(transformers.AutoConfig.for_model(kind)))
    except Exception:  # it has no default configuration, and the tiny model's is the nearest
        default = read(own)
    odd, keys = 3 * (read(own) or 1.0), []
    for other in dict.fromkeys([*own.attribute_map, *_ALIASES]):
        with contextlib.suppress(Exception):
            if other != key and read(_text_config(configure(kind, {other: odd}))) == odd:
                keys.append(other)
    return {"keys": [*keys, key], "default": default}


def _tensors(kind: str, changes: Settings, found: Measured) -> Entry:
    """Name the head's tensors. A tied model does not save its head, so an untied one gives that name."""
    model, untied = (build(configure(kind, changes | tying)) for tying in ({}, _UNTIED))
    names, untied_names = tensor_names(model), tensor_names(untied)
    norm, head, own = (
        model.get_submodule(found.final_norm),
        *(m.get_submodule(found.head) for m in (model, untied)),
    )
    embedding = model.get_input_embeddings().weight
    heads = [
        name
        for name in untied_names(own.weight)
        if name not in untied_names(untied.get_input_embeddings().weight)
    ]
    heads = heads or [f"{found.head}.weight"]

    def templated(tensors: list[str]) -> list[str]:
        return [name.replace(f".{LAYERS - 1}.", ".{last}.") for name in tensors]

    return {
        "norm": found.norm,
        "gain_offset": found.gain_offset,
        "tied": torch.equal(head.weight, embedding) or bool(getattr(model.config, "tie_word_embeddings", 0)),
        "head": heads,
        "embedding": [name for name in names(embedding) if name not in heads],
        "gain": templated(names(norm.weight)) if found.has_gain else [],
        "norm_bias": templated(names(norm.bias)) if found.has_norm_bias else [],
        "head_bias": list(dict.fromkeys(untied_names(own.bias) + names(head.bias)))
        if found.has_head_bias
        else [],
    }


def _layer_count(kind: str, values: Settings, base: Measured) -> Entry:
    """Find the setting that says which layer's norm is the final one."""
    for key in (key for key, value in values.items() if value == LAYERS and "layer" in key):
        if measure(build(configure(kind, {key: LAYERS + 1}))).final_norm != base.final_norm:
            return _setting(kind, key)
    raise LookupError(f"No setting of {kind} gives the layer of {base.final_norm}.")


def _switch(key: str, old: object, value: bool | float, then: Entry) -> Entry:
    if old is not None and not isinstance(value, bool):
        raise LookupError(f"The table cannot say that some values of {key} lead to {then}.")
    return {"key": key, "when": value if isinstance(value, bool) else "set", "then": then}


def _saves_more_rows(model: Any, found: Measured) -> bool:
    """Whether the head on disk has rows that give no logit."""
    weight = model.get_submodule(found.head).weight
    return found.logits < len(weight) or not any(
        values.shape == weight.shape for values in saved_tensors(model).values()
    )


def _structure(found: Measured) -> Measured:
    return replace(found, epsilon=0, scale=0, softcap=None, logits=0)


def describe(kind: str) -> Entry:
    """Return `Family`'s fields and `switches`, or a `refusal`. Raises if a change is not understood."""
    config = configure(kind, {})
    values = _values(config)
    try:
        base = measure(build(config))
    except MisfitError as error:
        return {"refusal": str(error)}
    entry = _tensors(kind, {}, base) | {"epsilon": {"keys": [], "default": base.epsilon}}
    if "{last}" in str(entry["gain"]):
        entry["layers"] = _layer_count(kind, values, base)
    if base.softcap is not None:
        entry["softcap"] = {"keys": [], "default": float(f"{base.softcap:.3g}")}
    switches: list[Entry] = []
    unexplained = base.scale
    for key, value in _changes(values):
        old = values[key] if isinstance(values[key], int | float) else None
        try:
            model = build(configure(kind, {key: value}))
            found = measure(model)
        except MisfitError as error:
            switches.append(_switch(key, old, value, {"refusal": str(error)}))
            continue
        except Exception:  # transformers does not allow that value
            continue
        ratio = value / (old if isinstance(old, int | float) and old else 1.0)
        if _structure(found) != _structure(base):
            then = {
                name: new for name, new in _tensors(kind, {key: value}, found).items() if new != entry[name]
            }
            if not _same(found.epsilon, base.epsilon):
                fixed = {"keys": [], "default": found.epsilon}
                then["epsilon"] = _setting(kind, key) if _same(found.epsilon, value) else fixed
            if "{last}" in str(then.get("gain")) and "layers" not in entry:
                then = {"refusal": "it has no final norm"}
            switches.append(_switch(key, old, value, then))
        elif found.logits != base.logits:
            if _saves_more_rows(model, found):
                entry["unpadded"] = _setting(kind, key)
        elif not _same(found.epsilon, base.epsilon) and _same(found.epsilon, value):
            entry["epsilon"] = _setting(kind, key)
        elif not _same(found.softcap, base.softcap) and _same(found.softcap, value):
            entry["softcap"] = _setting(kind, key)
        elif not _same(found.scale, base.scale) and _same(found.scale, base.scale * ratio):
            entry["multiplier"] = _setting(kind, key)
            unexplained /= value / ratio
        elif not _same(found.scale, base.scale) and _same(found.scale, base.scale / ratio):
            entry["divisor"] = _setting(kind, key)
            unexplained *= value / ratio
        elif not all(_same(getattr(found, n), getattr(base, n)) for n in ("epsilon", "scale", "softcap")):
            raise LookupError(f"{key}={value} turns {kind}'s {base} into {found}.")
    if _same(unexplained, 1 / WIDTH) and "divisor" not in entry:
        entry["divisor"] = _setting(kind, "hidden_size")
    elif not _same(unexplained, 1):
        raise LookupError(f"No setting of {kind} explains a factor of {unexplained} in its logits.")
    return entry | {"switches": switches}
