"""A checkpoint's files, wherever they are, and those in a folder."""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from tokenfields.errors import TokenfieldsError
from tokenfields.models.sources.tensors import PickleFile, TensorFile, WeightFile, safe_torch


class FetchError(TokenfieldsError):
    """A file could not be had, or whether it exists could not be told. It is never taken for absent."""


class ModelFiles(ABC):
    name: str
    """What to call the model."""
    location: str
    """What opens it again: the folder's path, or the Hub id or address."""
    root: str
    """The folder's path or the Hub id. The files are in its `subfolder`."""
    subfolder = ""
    revision: str | None = None

    @abstractmethod
    def file(self, name: str) -> Path | None:
        """Return the file on this disk, fetched if need be, or None if the checkpoint has no such file."""

    @abstractmethod
    def has(self, name: str) -> bool:
        """Whether the checkpoint has the file. This downloads nothing."""

    @abstractmethod
    def names(self) -> list[str]:
        """List the files that it is known to have. One in a folder of its own has a slash in its name."""

    def is_listed(self) -> bool:
        """Whether `names` gives every file."""
        return True

    def weights(self, name: str, whole: bool = False) -> WeightFile:
        """Open a file of tensors that it has. Unless `whole`, each may be fetched when it is asked for."""
        is_pickle = not name.endswith(".safetensors")
        if is_pickle:
            safe_torch(name)  # before it is downloaded
        path = self.file(name)
        if path is None:
            raise TokenfieldsError(f"{self.name} has no file {name}.")
        return PickleFile(path) if is_pickle else TensorFile(path)

    def version(self) -> str:
        """Return text that changes whenever the checkpoint does."""
        return f"{self.location}@{self.revision}"

    def stored_bytes(self, names: Iterable[str]) -> int:
        """Return the room that these files of tensors take. This fetches any that are not here yet."""
        return sum(file.stat().st_size for file in map(self.file, names) if file)

    def unload(self) -> None:  # noqa: B027
        """Free any weights that were unpacked into memory."""

    def json(self, name: str) -> dict[str, object] | None:
        path = self.file(name)
        if path is None:
            return None
        try:
            content = json.loads(path.read_bytes())
        except (ValueError, OSError) as error:
            raise TokenfieldsError(f"{name} of {self.name} cannot be read as JSON: {error}") from None
        if not isinstance(content, dict):
            raise TokenfieldsError(f"{name} of {self.name} does not hold a JSON object.")
        return content

    def card_metadata(self) -> dict[str, Any]:
        """Return what the header of the model card declares, such as `license`."""
        from huggingface_hub import ModelCard

        card = self.file("README.md")
        text = card.read_text("utf-8-sig", "replace") if card else ""
        with suppress(Exception):  # YAML raises many kinds, and a card that cannot be read declares nothing
            if text.lstrip().startswith("---"):
                declared: Any = ModelCard(text, ignore_metadata_errors=True).data
                return dict(declared.to_dict())
        return {}


class Folder(ModelFiles):
    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        self.name = self.path.name
        self.location = self.root = str(self.path)

    def file(self, name: str) -> Path | None:
        return self.path / name if self.has(name) else None

    def has(self, name: str) -> bool:
        return (self.path / name).is_file()

    def names(self) -> list[str]:
        paths = [*self.path.glob("*"), *self.path.glob("*/*")]
        return sorted(path.relative_to(self.path).as_posix() for path in paths if os.path.isfile(path))

    def version(self) -> str:
        files = [(file, file.stat()) for file in sorted(self.path.iterdir()) if file.is_file()]
        return "\n".join(f"{file} {status.st_size} {status.st_mtime_ns}" for file, status in files)
