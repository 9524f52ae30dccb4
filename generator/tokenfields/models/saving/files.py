"""Write and copy the small files of a checkpoint."""

import json
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from tokenfields.models.sources.files import ModelFiles

#: These hold no ids. A multimodal model needs them.
PROCESSOR_FILES = ("preprocessor_config.json", "processor_config.json", "video_preprocessor_config.json")
#: These name code or files that a copy does not have, or a place on this computer.
_DROPPED = (
    "auto_map",
    "transformers_weights",
    "_name_or_path",
    "name_or_path",
    "is_local",
    "local_files_only",
)


def without_dropped(settings: Mapping[str, Any]) -> dict[str, Any]:
    kept = {key: value for key, value in settings.items() if key not in _DROPPED}
    return {key: without_dropped(value) if isinstance(value, dict) else value for key, value in kept.items()}


def write_json(file: Path, content: object, indent: int | None = 2) -> None:
    file.write_text(json.dumps(content, indent=indent, ensure_ascii=False) + "\n", encoding="utf-8")


def copy_files(files: ModelFiles, names: Iterable[str], folder: Path) -> None:
    """Copy those of these files that a model has."""
    for name in names:
        if file := files.file(name):
            (folder / name).parent.mkdir(exist_ok=True)
            shutil.copyfile(file, folder / name)
