"""Map the tensors of a safetensors file or a pickle into memory, bfloat16 included, without reading them."""

import importlib
import json
import math
import pickle
import warnings
import zipfile
from abc import ABC, abstractmethod
from collections.abc import Collection
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike
from packaging.version import Version
from safetensors import SafetensorError, safe_open

from tokenfields.errors import TokenfieldsError
from tokenfields.head.stored import BFLOAT16, Stored

_DTYPES: dict[str, DTypeLike] = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "BF16": BFLOAT16}
SAFE_TORCH = "2.10"
"""Before this, a crafted file could run code in spite of `weights_only` (CVE-2025-32434, CVE-2026-24747)."""


class WeightFile(ABC):
    """One file of a checkpoint's weights. `entries` are its tensors' names, as they are stored."""

    entries: Collection[str]

    @abstractmethod
    def tensor(self, name: str) -> Stored:
        """Return a tensor of floats, in the precision that it is stored in."""

    def for_torch(self) -> dict[str, object]:
        """Return every tensor of a file, as a `torch.Tensor`."""
        raise NotImplementedError


class TensorPlace(NamedTuple):
    """What a safetensors header says of one tensor. `start` and `stop` count from the start of the file."""

    name: str
    dtype: str
    shape: tuple[int, ...]
    start: int
    stop: int

    def check(self) -> None:
        """Refuse what cannot be part of a head. This needs none of the tensor's bytes."""
        if self.dtype not in _DTYPES:
            raise quantised(self.name, self.dtype)
        if not self.shape or min(self.shape) <= 0:
            raise TokenfieldsError(f"{self.name} is empty: its shape is {self.shape}.")
        if math.prod(self.shape) * np.dtype(_DTYPES[self.dtype]).itemsize != self.stop - self.start:
            raise TokenfieldsError(f"{self.name} is damaged: its bytes do not fit its shape, {self.shape}.")

    def mapped(self, path: Path, offset: int) -> Stored:
        self.check()
        return np.asarray(np.memmap(path, _DTYPES[self.dtype], "r", offset, self.shape))


def read_header(header: bytes) -> dict[str, TensorPlace]:
    """Parse the JSON that follows a file's first eight bytes."""
    return {
        name: TensorPlace(
            name,
            str(entry["dtype"]),
            tuple(map(int, entry["shape"])),
            *(8 + len(header) + int(offset) for offset in entry["data_offsets"]),
        )
        for name, entry in json.loads(header).items()
        if name != "__metadata__"
    }


def from_torch(name: str, tensor: Any) -> Stored:
    """Return a tensor on the CPU as an array that shares its memory."""
    torch: Any = importlib.import_module("torch")
    if tensor.dtype not in (torch.bfloat16, torch.float16, torch.float32, torch.float64):
        raise quantised(name, str(tensor.dtype).removeprefix("torch."))
    if tensor.is_meta or tensor.layout != torch.strided or not tensor.ndim or not tensor.numel():
        raise TokenfieldsError(f"{name} is empty or sparse: its shape is {tuple(tensor.shape)}.")
    is_bfloat16 = tensor.dtype == torch.bfloat16
    values: Stored = tensor.view(torch.int16).numpy().view(BFLOAT16) if is_bfloat16 else tensor.numpy()
    return values


def to_torch(values: Stored) -> Any:
    """Return an array as a tensor that shares its memory, and that must not be written to."""
    torch: Any = importlib.import_module("torch")
    with warnings.catch_warnings():  # It may be mapped from its file.
        warnings.filterwarnings("ignore", "The given NumPy array is not writable")
        if values.dtype == BFLOAT16:
            return torch.as_tensor(values.view(np.int16)).view(torch.bfloat16)
        return torch.as_tensor(values)


def quantised(name: str, dtype: str) -> TokenfieldsError:
    return TokenfieldsError(
        f"{name} is stored as {dtype}. Quantised tensors are not supported: "
        "use a checkpoint in bfloat16, float16, float32 or float64."
    )


def unreadable(file: str, cause: object) -> TokenfieldsError:
    return TokenfieldsError(
        f"{file} is not a readable safetensors file ({cause}). It may be cut short, or be a Git LFS pointer."
    )


class TensorFile(WeightFile):
    """One `.safetensors` file. The library checks it; its NumPy reader would copy whole tensors."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            with safe_open(path, framework="numpy"), path.open("rb") as file:
                self.entries = self._places = read_header(file.read(int.from_bytes(file.read(8), "little")))
        except (SafetensorError, OSError) as error:
            raise unreadable(path.name, error) from None

    def tensor(self, name: str) -> Stored:
        return self._places[name].mapped(self.path, self._places[name].start)

    def for_torch(self) -> dict[str, object]:
        with safe_open(self.path, framework="pt") as file:
            return {name: file.get_tensor(name) for name in self.entries}


def safe_torch(file: str) -> Any:
    """Return the torch module, if it can read `file` safely."""
    if not find_spec("torch"):
        raise TokenfieldsError(
            f"{file} holds pickled weights, which only torch can read safely. "
            f'Install the models extra, or torch alone: pip install "torch>={SAFE_TORCH}".'
        )
    torch: Any = importlib.import_module("torch")
    if Version(torch.__version__) < Version(SAFE_TORCH):
        raise TokenfieldsError(
            f"{file} holds pickled weights, which could run code in torch {torch.__version__}. "
            f'Upgrade it: pip install "torch>={SAFE_TORCH}".'
        )
    return torch


class PickleFile(WeightFile):
    """It is mapped into memory, unless it is in the format of torch before 1.6."""

    def __init__(self, path: Path) -> None:
        self._torch = safe_torch(path.name)
        try:
            content = self._torch.load(path, "cpu", weights_only=True, mmap=zipfile.is_zipfile(path))
        except pickle.UnpicklingError:  # torch's own message advises loading it unsafely
            raise TokenfieldsError(
                f"{path.name} was not loaded: it is damaged, is a Git LFS pointer, or holds Python objects "
                "besides tensors, which could run code."
            ) from None
        except Exception as error:  # a damaged pickle raises many kinds
            cause = (str(error).strip() or repr(error)).splitlines()[0].partition(". ")[0]
            raise TokenfieldsError(
                f"{path.name} is not a readable PyTorch file ({cause}). It may be cut short."
            ) from None
        entries = content.items() if isinstance(content, dict) else ()
        self._tensors = {str(name): value for name, value in entries if self._torch.is_tensor(value)}
        self.entries = self._tensors.keys()
        if not self.entries:
            raise TokenfieldsError(f"{path.name} does not hold a state dict, which maps names to tensors.")

    def tensor(self, name: str) -> Stored:
        return from_torch(name, self._tensors[name].detach())

    def for_torch(self) -> dict[str, object]:
        return dict(self._tensors)
