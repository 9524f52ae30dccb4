"""Read a model's `config.json` as transformers does, and refuse whatever our forward pass does not do."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from tokenfields.errors import TokenfieldsError
from tokenfields.geometry.arrays import Floats
from tokenfields.head.head import Norm
from tokenfields.text import excerpt

MOST_TOKENS = 256
"""The limit on a text, with any chat template and continuation."""
FAMILIES = "GPT-2, GPT-NeoX, Llama, Qwen 2, Qwen 3 and Cohere"
ACTIVATIONS = ("silu", "swish", "relu", "gelu", "gelu_new", "gelu_fast", "gelu_pytorch_tanh")

_LLAMA = {"hidden_act": "silu", "rms_norm_eps": 1e-6, "max_position_embeddings": 2048, "rope_theta": 1e4}
_QWEN = _LLAMA | {"max_position_embeddings": 32768, "num_key_value_heads": 32}
#: What transformers takes for a setting that a configuration leaves out. The main sizes must be given.
_DEFAULTS: dict[str, dict[str, Any]] = {
    "gpt2": {
        "activation_function": "gelu_new",
        "layer_norm_epsilon": 1e-5,
        "max_position_embeddings": 1024,
        "scale_attn_weights": True,
        "tie_word_embeddings": True,
    },
    "gpt_neox": {
        "hidden_act": "gelu",
        "layer_norm_eps": 1e-5,
        "max_position_embeddings": 2048,
        "rotary_emb_base": 1e4,
        "rotary_pct": 0.25,
        "use_parallel_residual": True,
        "attention_bias": True,
    },
    "llama": _LLAMA,
    "qwen2": _QWEN,
    "qwen3": _QWEN | {"head_dim": 128},
    "cohere": {
        "hidden_act": "silu",
        "layer_norm_eps": 1e-5,
        "max_position_embeddings": 8192,
        "rope_theta": 5e5,
        "logit_scale": 0.0625,
        "tie_word_embeddings": True,
    },
}
_GPT2_NAMES = {
    "n_embd": "hidden_size",
    "n_head": "num_attention_heads",
    "n_layer": "num_hidden_layers",
    "n_positions": "max_position_embeddings",
}
#: Each of these changes the model if it is set at all, in a way that we do not implement.
_REFUSED = (
    *("quantization_config", "compression_config", "quantization", "auto_map", "transformers_weights"),
    *("add_cross_attention", "is_encoder_decoder", "pruned_heads", "rope_interleaved", "per_layer_config"),
)


@dataclass(frozen=True, eq=False)
class Architecture:
    """The shape of a decoder, in the terms that its families share.

    Attributes:
        frequencies: those of the rotary embedding. GPT-2 has none, and a row for each position instead.
        parallel: whether attention and the MLP both read the layer's input.
        scales: what each layer multiplies its attention scores by.
        biased: the projections that have a bias, of `qkv`, `out` and `mlp`.
    """

    family: str
    rows: int
    width: int
    layers: int
    heads: int
    shared_heads: int
    head_width: int
    inner: int
    positions: int
    norm: Norm
    epsilon: float
    activation: str
    frequencies: Floats
    parallel: bool
    scales: tuple[float, ...]
    biased: frozenset[str]
    normed_heads: bool
    tied: bool
    logit_scale: float

    @property
    def context(self) -> int:
        return min(self.positions, MOST_TOKENS)


class _Config:
    def __init__(self, values: Mapping[str, Any]) -> None:
        self.values = values

    def size(self, key: str, otherwise: int | None = None, most: int = 1 << 24) -> int:
        value = otherwise if self.values.get(key) is None else self.values[key]
        if type(value) is not int or not 0 < value <= most:
            raise self._damaged(key, f"a whole number from 1 to {most:,}")
        return value

    def number(self, key: str) -> float:
        value = self.values.get(key)
        if not isinstance(value, int | float) or not 0 <= value < 1e30:
            raise self._damaged(key, "a positive number")
        return float(value)

    def refuse(self, key: str) -> TokenfieldsError:
        return TokenfieldsError(
            f"config.json sets {key} to {excerpt(self.values.get(key), 60)}, which the page does not "
            "implement."
        )

    def _damaged(self, key: str, wanted: str) -> TokenfieldsError:
        found = f"not {excerpt(self.values[key])}" if key in self.values else "and it has none"
        return TokenfieldsError(f"config.json needs {wanted} for {key}, {found}.")


def read_architecture(given: Mapping[str, Any]) -> Architecture:
    """Raises `TokenfieldsError`, with the cause, unless our forward pass gives what transformers would."""
    family = str(given.get("model_type"))
    if family not in _DEFAULTS:
        kind = f"is of the type {excerpt(family)}" if "model_type" in given else "names no model_type"
        raise TokenfieldsError(f"This model {kind}. The page runs {FAMILIES}.")
    is_gpt2, is_neox, is_cohere = (family == each for each in ("gpt2", "gpt_neox", "cohere"))
    renamed = {new: given[old] for old, new in _GPT2_NAMES.items() if is_gpt2 and old in given}
    config = _Config(values := _DEFAULTS[family] | renamed | dict(given))
    _refuse_unimplemented(config)
    width, heads = config.size("hidden_size"), config.size("num_attention_heads")
    layers, is_fused = config.size("num_hidden_layers", most=1000), is_gpt2 or is_neox
    head_width = width // heads if is_fused else config.size("head_dim", width // heads, most=4096)
    shared_heads = heads if is_fused else config.size("num_key_value_heads", heads)
    if is_neox and config.size("head_dim", head_width) != head_width:
        raise config.refuse("head_dim")
    if heads % shared_heads or (is_fused and width % heads):
        raise TokenfieldsError("The heads in config.json do not divide its hidden size, or one another.")
    activation = "activation_function" if is_gpt2 else "hidden_act"
    if values[activation] not in ACTIVATIONS:
        raise config.refuse(activation)
    scale = 1.0 if is_gpt2 and not values["scale_attn_weights"] else head_width**-0.5
    is_falling = is_gpt2 and values.get("scale_attn_by_inverse_layer_idx")
    attention_bias = is_gpt2 or (family != "qwen2" and values.get("attention_bias"))
    biases = {
        "qkv": attention_bias or family == "qwen2",
        "out": attention_bias,
        "mlp": is_fused or (family == "llama" and values.get("mlp_bias")),
    }
    return Architecture(
        family,
        config.size("vocab_size"),
        width,
        layers,
        heads,
        shared_heads,
        head_width,
        inner=config.size("n_inner", 4 * width) if is_gpt2 else config.size("intermediate_size"),
        positions=config.size("max_position_embeddings"),
        norm="layernorm" if is_fused or is_cohere else "rmsnorm",
        epsilon=config.number(next(key for key in _DEFAULTS[family] if "_eps" in key)),
        activation=values[activation],
        frequencies=np.zeros(0) if is_gpt2 else _frequencies(config, head_width, is_neox),
        parallel=is_cohere or bool(is_neox and values["use_parallel_residual"]),
        scales=tuple(scale / (layer + 1 if is_falling else 1) for layer in range(layers)),
        biased=frozenset(name for name, has in biases.items() if has),
        normed_heads=family == "qwen3" or bool(is_cohere and values.get("use_qk_norm")),
        tied=bool(values.get("tie_word_embeddings")),
        logit_scale=config.number("logit_scale") if is_cohere else 1.0,
    )


def _refuse_unimplemented(config: _Config) -> None:
    values = config.values
    for key in _REFUSED:
        if values.get(key):
            raise config.refuse(key)
    if values.get("is_causal") is False:
        raise config.refuse("is_causal")
    classes = values.get("architectures") or ["ForCausalLM"]
    if not any(ending in str(classes) for ending in ("ForCausalLM", "LMHeadModel", "DoubleHeadsModel")):
        raise TokenfieldsError(f"This model is a {excerpt(classes)}, which has no head that predicts tokens.")
    kinds = values.get("layer_types") or []
    if not isinstance(kinds, list) or any(
        kind not in ("full_attention", "sliding_attention") for kind in kinds
    ):
        raise config.refuse("layer_types")
    # A window that holds the longest text changes nothing.
    is_windowed = values.get("use_sliding_window") or "sliding_attention" in kinds
    if is_windowed and config.size("sliding_window", 4096) < MOST_TOKENS:
        raise config.refuse("sliding_window")


def _frequencies(config: _Config, head_width: int, is_neox: bool) -> Floats:
    """Return the angle by which each pair of a head's numbers turns from one position to the next."""
    values = config.values
    key = "rope_scaling" if values.get("rope_scaling") else "rope_parameters"
    own = values.get(key) or {}
    if not isinstance(own, dict) or any(isinstance(value, dict) for value in own.values()):
        raise config.refuse(key)
    share = values["rotary_pct"] if is_neox else values.get("partial_rotary_factor") or 1.0
    theta = values["rotary_emb_base" if is_neox else "rope_theta"]
    rope = _Config({"rope_theta": theta, "partial_rotary_factor": share} | own)
    turned = int(head_width * rope.number("partial_rotary_factor"))
    if turned % 2 or turned > head_width or not (is_neox or turned == head_width):
        raise rope.refuse("partial_rotary_factor")
    plain: Floats = rope.number("rope_theta") ** -(np.arange(0, turned, 2) / max(turned, 1))
    match own.get("rope_type", own.get("type", "default")):
        case "default":
            return plain
        case "linear":
            return plain / rope.number("factor")
        case "llama3":
            # Slow rotations are slowed by the factor, quick ones stay, and those between are mixed.
            low, high = rope.number("low_freq_factor"), rope.number("high_freq_factor")
            turns = plain * rope.size("original_max_position_embeddings") / math.tau
            kept = np.clip((turns - low) / (high - low), 0, 1)
            return plain * (kept + (1 - kept) / rope.number("factor"))
    raise config.refuse(key)
