"""Read safetensors files as their bytes arrive, straight into the float32 arrays that the model uses."""

import json
import math
from collections.abc import Generator
from typing import Any

import numpy as np

from tokenfields.errors import TokenfieldsError
from tokenfields.head.stored import Singles
from tokenfields.text import excerpt
from tokenfields.transformer.architecture import Architecture
from tokenfields.transformer.tensors import Tensor, bare_name, tensors_of

_DTYPES = {"F32": "<f4", "F16": "<f2", "BF16": "<u2", "F64": "<f8"}
_LONGEST_HEADER = 1 << 24
#: So many numbers are converted at a time.
_RUN = 1 << 18

#: It yields how many bytes it needs next, and is sent them.
_Parser = Generator[int, bytes, None]


class WeightReader:
    """Give it each file's bytes in order, and end each with `end_file`. A fault raises `TokenfieldsError`."""

    def __init__(self, architecture: Architecture) -> None:
        self._tensors = tensors_of(architecture)
        shapes = {each.name: each.shape for each in self._tensors.values()}
        self._weights = {name: np.empty(shape, np.float32) for name, shape in shapes.items()}
        self._read: set[str] = set()
        self._parser: _Parser | None = None
        self._wanted, self._waiting, self._is_whole = 0, b"", False

    def feed(self, file: str, data: bytes) -> None:
        if self._parser is None:
            self._parser = self._parse(file)
            self._wanted = next(self._parser)
        data, at = self._waiting + data, 0
        while len(data) - at >= self._wanted:
            at, piece = at + self._wanted, data[at : at + self._wanted]
            self._wanted = self._parser.send(piece)
        self._waiting = data[at:]

    def end_file(self, file: str) -> None:
        if not self._is_whole:
            raise _damaged(file, "it is cut short")
        self._parser, self._is_whole = None, False

    def weights(self) -> dict[str, Singles]:
        for stored, tensor in reversed(self._tensors.items()):
            if tensor.name not in self._read:
                raise TokenfieldsError(f"The weights lack {stored}, which config.json asks for.")
        return self._weights

    def _parse(self, file: str) -> _Parser:
        length = int.from_bytes((yield 8), "little")
        if length > _LONGEST_HEADER:
            raise _damaged(file, "it may be a Git LFS pointer, or a web page")
        for name, tensor, dtype, size in self._plan(file, (yield length)):
            if tensor is not None:
                yield from self._fill(name, tensor, dtype)
                continue
            for start in range(0, size, _RUN):
                yield min(_RUN, size - start)
        self._is_whole = True
        yield 1
        raise _damaged(file, "it goes on after its last tensor")

    def _plan(self, file: str, header: bytes) -> list[tuple[str, Tensor | None, str, int]]:
        """List a file's tensors in their order, with their sizes in bytes. All are checked first."""
        try:
            entries = [
                (each["data_offsets"], name, each)
                for name, each in json.loads(header).items()
                if name != "__metadata__"
            ]
            plan, end = [], 0
            for (start, stop), name, entry in sorted(entries):
                tensor = self._match(name, entry)
                size = (
                    stop - start
                    if tensor is None
                    else math.prod(tensor.shape) * np.dtype(_DTYPES[entry["dtype"]]).itemsize
                )
                if (start, stop) != (end, end + size):
                    raise _damaged(file, f"{excerpt(name, 80)} is not where its header says")
                plan.append((name, tensor, entry["dtype"], int(size)))
                end = stop
        except TokenfieldsError:
            raise
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise _damaged(file, "its header cannot be read") from None
        return plan

    def _match(self, name: str, entry: dict[str, Any]) -> Tensor | None:
        if (bare := bare_name(name)) is None:
            return None
        name, tensor = excerpt(name, 80), self._tensors.get(bare)
        if entry["dtype"] not in _DTYPES:
            raise TokenfieldsError(
                f"{name} is stored as {excerpt(entry['dtype'])}. The page runs no quantised model."
            )
        if tensor is None:
            raise TokenfieldsError(f"The weights hold {name}, for which config.json has no place.")
        wanted = tensor.shape[::-1] if tensor.is_transposed else tensor.shape
        if tuple(entry["shape"]) != wanted:
            found = excerpt(tuple(entry["shape"]))
            raise TokenfieldsError(f"{name} has the shape {found}, and config.json asks for {wanted}.")
        return tensor

    def _fill(self, name: str, tensor: Tensor, dtype: str) -> _Parser:
        weight, kind = self._weights[tensor.name], np.dtype(_DTYPES[dtype])
        flat, is_second = weight.reshape(-1), tensor.name in self._read
        for start in range(0, flat.size, _RUN):
            place = flat[start : start + _RUN]
            stored = np.frombuffer((yield place.size * kind.itemsize), kind)
            # A bfloat16 is the upper half of a float32.
            values = (
                (stored.astype(np.uint32) << 16).view(np.float32)
                if dtype == "BF16"
                else stored.astype(np.float32)
            )
            if not np.isfinite(values).all():
                raise TokenfieldsError(f"{name} holds NaN or infinity.")
            if is_second and not np.array_equal(place, values):
                raise TokenfieldsError(f"{name} differs from the tensor to which config.json ties it.")
            place[:] = values
        if tensor.is_transposed:
            weight[:] = flat.reshape(tensor.shape[::-1]).T.copy()
        self._read.add(tensor.name)


def _damaged(file: str, cause: str) -> TokenfieldsError:
    return TokenfieldsError(f"{excerpt(file, 80)} is not a whole safetensors file: {cause}.")
