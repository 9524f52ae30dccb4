"""Write a changed copy of a checkpoint's weights, one shard at a time."""

import importlib
import json
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from tokenfields.models.sources.config import CONFIG_FILE
from tokenfields.models.sources.weights import INDEX, SINGLE, Weights

Tensors = dict[str, Any]


def is_tied(model: Any) -> bool:
    """Whether a transformers model's head is its embedding."""
    return getattr(model.get_output_embeddings(), "weight", None) is model.get_input_embeddings().weight


def write_weights(
    weights: Weights, folder: Path, change: Callable[[Tensors], Tensors], tied_head: str
) -> None:
    """Write safetensors beside the folder's configuration, in the stored dtypes and in as many shards.

    `change` is given each shard's tensors, which are mapped and not copied, and returns those to write.
    """
    save, names = importlib.import_module("safetensors.torch").save_file, weights.shards
    weight_map: dict[str, str] = {}
    total = 0
    for number, shard in enumerate(names, 1):
        tensors = change(_unshared(weights.tensors_in(shard), tied_head))
        file = SINGLE if len(names) == 1 else f"model-{number:05}-of-{len(names):05}.safetensors"
        save(tensors, folder / file, metadata={"format": "pt"})
        shutil.copymode(folder / CONFIG_FILE, folder / file)  # the library makes it private
        weight_map |= dict.fromkeys(tensors, file)
        total += sum(tensor.nbytes for tensor in tensors.values())
        del tensors
    if len(names) > 1:
        index = {"metadata": {"total_size": total}, "weight_map": weight_map}
        (folder / (SINGLE + INDEX)).write_text(json.dumps(index, indent=2) + "\n")


def _unshared(tensors: Mapping[str, Any], tied_head: str) -> dict[str, Any]:
    """Copy tensors that share storage, as in a pickle, which safetensors forbids. Drop a tied head."""
    plain: dict[str, Any] = {}
    seen: set[int] = set()
    for name in sorted(tensors, key=lambda name: name == tied_head):
        tensor = tensors[name]
        start = tensor.data_ptr() if tensor.numel() else None
        if start in seen and name == tied_head:
            continue
        plain[name] = (tensor.clone() if start in seen else tensor).contiguous()
        seen.add(start or -1)
    return plain
