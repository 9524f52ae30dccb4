"""The tensors that an architecture needs: our name for each, its name in a checkpoint, and its shape."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from tokenfields.transformer.architecture import Architecture

_LLAMA = {
    "embedding": "embed_tokens",
    "layers": "layers",
    "final_norm": "norm",
    "first_norm": "input_layernorm",
    "second_norm": "post_attention_layernorm",
    **{name: f"self_attn.{name}_proj" for name in "qkv"},
    **{name: f"self_attn.{name}" for name in ("q_norm", "k_norm")},
    "out": "self_attn.o_proj",
    **{name: f"mlp.{name}_proj" for name in ("gate", "up", "down")},
}
_NAMES = {
    "gpt2": {
        "embedding": "wte",
        "positions": "wpe",
        "layers": "h",
        "final_norm": "ln_f",
        "first_norm": "ln_1",
        "second_norm": "ln_2",
        "qkv": "attn.c_attn",
        "out": "attn.c_proj",
        "up": "mlp.c_fc",
        "down": "mlp.c_proj",
    },
    "gpt_neox": {
        "embedding": "embed_in",
        "layers": "layers",
        "final_norm": "final_layer_norm",
        "first_norm": "input_layernorm",
        "second_norm": "post_attention_layernorm",
        "qkv": "attention.query_key_value",
        "out": "attention.dense",
        "up": "mlp.dense_h_to_4h",
        "down": "mlp.dense_4h_to_h",
    },
    "cohere": {ours: theirs for ours, theirs in _LLAMA.items() if ours != "second_norm"},
}
#: Older checkpoints hold masks and tables that are no weights, and GPT-2's may hold a second task's head.
_UNUSED = r".*\.(masked_bias|(attn|attention)\.bias|inv_freq)|multiple_choice_head\..*"


class Tensor(NamedTuple):
    """Our names are such as `3.up.weight`. A matrix has a row for each output, unless it `is_transposed`."""

    name: str
    shape: tuple[int, ...]
    is_transposed: bool = False


def bare_name(stored: str) -> str | None:
    """Drop the prefixes in which checkpoints differ. Returns None for a tensor that no model uses."""
    name = re.sub(r"^(transformer|gpt_neox|model)\.", "", stored).replace("embed_out.", "lm_head.")
    return None if re.fullmatch(_UNUSED, name) else name


def tensors_of(model: Architecture) -> dict[str, Tensor]:
    """List the tensors by their bare names. A tied head is the embedding, under a second name."""
    names = _NAMES.get(model.family, _LLAMA)
    head = Tensor("embedding.weight" if model.tied else "head.weight", (model.rows, model.width))
    found = {"lm_head.weight": head}
    outer: dict[str, tuple[int, ...]] = {
        "embedding": (model.rows, model.width),
        "positions": (model.positions, model.width),
    }
    places: list[tuple[str, str, dict[str, tuple[int, ...]]]] = [
        ("", "", outer | {"final_norm": (model.width,)})
    ]
    places += [(f"{at}.", f"{names['layers']}.{at}.", _layer_shapes(model)) for at in range(model.layers)]
    for ours, theirs, shapes in places:
        for module in filter(names.__contains__, shapes):
            for kind, tensor in _parameters(model, module, shapes[module]):
                found[f"{theirs}{names[module]}.{kind}"] = tensor._replace(name=f"{ours}{module}.{kind}")
    return found


def count_parameters(model: Architecture) -> int:
    return sum(
        math.prod(shape) for shape in {each.name: each.shape for each in tensors_of(model).values()}.values()
    )


def _layer_shapes(model: Architecture) -> dict[str, tuple[int, ...]]:
    width, queries, keys = model.width, model.heads * model.head_width, model.shared_heads * model.head_width
    shapes: dict[str, tuple[int, ...]] = {
        "first_norm": (width,),
        "second_norm": (width,),
        "qkv": (3 * width, width),
        "q": (queries, width),
        "k": (keys, width),
        "v": (keys, width),
        "out": (width, queries),
        "gate": (model.inner, width),
        "up": (model.inner, width),
        "down": (width, model.inner),
    }
    if model.normed_heads:
        for name, heads in (("q_norm", model.heads), ("k_norm", model.shared_heads)):
            shapes[name] = (heads, model.head_width) if model.family == "cohere" else (model.head_width,)
    return shapes


def _parameters(model: Architecture, module: str, shape: tuple[int, ...]) -> Iterator[tuple[str, Tensor]]:
    group = {"q": "qkv", "k": "qkv", "v": "qkv", "gate": "mlp", "up": "mlp", "down": "mlp"}.get(
        module, module
    )
    yield "weight", Tensor("", shape, model.family == "gpt2" and group in model.biased)
    if group in model.biased or (module.endswith("norm") and model.family in ("gpt2", "gpt_neox")):
        yield "bias", Tensor("", shape[:1])
