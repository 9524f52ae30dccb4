"""Read `pytorch_model.bin` with torch's restricted unpickler, which builds tensors and runs no code."""

import importlib
import pickle
import zipfile
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from packaging.version import Version

from tokenfields.errors import TokenfieldsError
from tokenfields.head.stored import Stored
from tokenfields.models.sources.tensors import WeightFile, from_torch

SAFE_TORCH = "2.10"
"""Before this, a crafted file could run code in spite of `weights_only` (CVE-2025-32434, CVE-2026-24747)."""


def safe_torch(file: str) -> Any:
    """The torch module, if it can read `file` safely."""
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
