"""Write a checkpoint's weights with only the kept tokens' rows, one shard at a time."""

import importlib
import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tokenfields.errors import TokenfieldsError
from tokenfields.geometry.arrays import Ints
from tokenfields.models.sources.layout import Layout
from tokenfields.models.sources.weights import SINGLE, Weights

Shape = tuple[int, ...]


class TokenAxes:
    """Which tensors are indexed by token: those whose shape changes with the size of the vocabulary.

    `before` and `after` are the model without its weights, as the old and the new configuration make it.
    """

    def __init__(self, before: Any, after: Any, layout: Layout, rows: int, count: int) -> None:
        self._rows, self._head = rows, (layout.head_tensor, layout.head_bias_tensor)
        old, new = (
            {name: tuple(each.shape) for name, each in m.state_dict().items()} for m in (before, after)
        )
        self._shapes = old
        self._axes = {name: _differences(shape, new.get(name, ())) for name, shape in old.items()}
        for name, axes in self._axes.items():
            if name not in new or any((old[name][axis], new[name][axis]) != (rows, count) for axis in axes):
                raise TokenfieldsError(
                    f"{name} depends on the size of the vocabulary, but has no row for each token, so this "
                    "model cannot be pruned."
                )

    def of(self, name: str, shape: Shape) -> tuple[int, ...]:
        """Return the token axes of a stored tensor, though it may have another name than in the model."""
        if self._rows not in shape:
            return ()
        if name in self._head:
            return (shape.index(self._rows),)
        alike = [own for own, each in self._shapes.items() if each == shape]
        named = [own for own in alike if f".{own}".endswith(f".{name}") or name.endswith(f".{own}")]
        found = {self._axes[own] for own in named or alike}
        if len(found) != 1:
            raise TokenfieldsError(
                f"{name} has the shape {shape}, so it may be indexed by token, but the model does not show "
                "whether it is. If the model does not need it, remove it from the checkpoint."
            )
        return found.pop()


def _differences(before: Shape, after: Shape) -> tuple[int, ...]:
    return tuple(axis for axis, sizes in enumerate(zip(before, after, strict=False)) if sizes[0] != sizes[1])


def write_weights(
    weights: Weights, axes: TokenAxes, kept: Ints, is_tied: bool, folder: Path, head: str
) -> None:
    """Write safetensors, in the stored dtypes and in as many shards. Only pruned tensors are copied."""
    torch: Any = importlib.import_module("torch")
    save = importlib.import_module("safetensors.torch").save_file
    ids, names = torch.as_tensor(kept), weights.shards
    weight_map: dict[str, str] = {}
    total = 0
    for number, shard in enumerate(names, 1):
        tensors = _unshared(weights.tensors_in(shard), head if is_tied else "")
        for name, tensor in tensors.items():
            for axis in axes.of(name, tuple(tensor.shape)):
                tensors[name] = tensors[name].index_select(axis, ids)
        file = SINGLE if len(names) == 1 else f"model-{number:05}-of-{len(names):05}.safetensors"
        save(tensors, folder / file, metadata={"format": "pt"})
        shutil.copymode(folder / "config.json", folder / file)  # the library makes it private
        weight_map |= dict.fromkeys(tensors, file)
        total += sum(tensor.nbytes for tensor in tensors.values())
        del tensors
    if len(names) > 1:
        index = {"metadata": {"total_size": total}, "weight_map": weight_map}
        (folder / f"{SINGLE}.index.json").write_text(json.dumps(index, indent=2) + "\n")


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
