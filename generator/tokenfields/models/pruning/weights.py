"""Find the tensors that have a row for each token, and keep only some of those rows."""

import importlib
from typing import Any

from tokenfields.errors import TokenfieldsError
from tokenfields.geometry.arrays import Ints
from tokenfields.models.sources.layout import Layout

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

    def with_rows(self, kept: Ints, tensors: dict[str, Any]) -> dict[str, Any]:
        """Drop the other tokens' rows. Only tensors that lose rows are copied."""
        ids = importlib.import_module("torch").as_tensor(kept)
        for name, tensor in tensors.items():
            for axis in self.of(name, tuple(tensor.shape)):
                tensors[name] = tensors[name].index_select(axis, ids)
        return tensors


def _differences(before: Shape, after: Shape) -> tuple[int, ...]:
    return tuple(axis for axis, sizes in enumerate(zip(before, after, strict=False)) if sizes[0] != sizes[1])
