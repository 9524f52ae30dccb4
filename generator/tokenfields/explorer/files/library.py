"""The vocabularies besides the toy: the bundled model's slices, the letter model, and what a user adds."""

import json
import re
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import zip_longest
from pathlib import Path
from typing import Any

from tokenfields.errors import TokenfieldsError
from tokenfields.explorer import quantities
from tokenfields.explorer.files.naming import names_of, own_name
from tokenfields.explorer.files.opening import Opened, first_settings, open_to_show, scene_of
from tokenfields.explorer.files.slices import slice_sources
from tokenfields.explorer.scene import Scene
from tokenfields.explorer.subjects.letter_sources import LetterSource, letter_sources
from tokenfields.explorer.texts.close_calls import opening_settings
from tokenfields.formats.analysis import ARRAYS_FILE, MANIFEST_FILE, StoredAnalysis, read_analysis
from tokenfields.formats.explanation import StoredExplanation, checked_explanation
from tokenfields.formats.report import REPORT_FILE, TOKENS_FILE
from tokenfields.formats.source import Source
from tokenfields.letters.stored import MODEL_FILE, RECORD_FILE, TrainingRecord
from tokenfields.tables import read_file

BUNDLED_MODEL = Path(__file__).parents[2] / "bundled" / "smollm2"
BUNDLED_TEXT = BUNDLED_MODEL / "text.json"
BUNDLED_TEXT_NAME = f"{BUNDLED_MODEL.name}/text"
BUNDLED_LETTERS = BUNDLED_MODEL.with_name("letters")


class LabelsPath(type(Path())):  # type: ignore[misc]  # Python 3.11 cannot subclass `Path` itself
    """A path among a page's additions that holds the labels for the addition before it."""


@dataclass(frozen=True)
class Model:
    name: str
    analysis: StoredAnalysis
    arrays: bytes

    @property
    def sources(self) -> dict[str, Source]:
        return slice_sources(self.name, self.analysis)


@dataclass
class Additions:
    """The models and vocabularies that a page carries. `opening` has the first addition's settings."""

    models: list[Model] = field(default_factory=list)
    tables: dict[str, tuple[Source, str]] = field(default_factory=dict)
    scenes: list[Scene] = field(default_factory=list)
    opening: dict[str, Any] | None = None


@cache
def bundled_letters() -> dict[str, LetterSource]:
    return letter_sources((BUNDLED_LETTERS / MODEL_FILE).read_bytes())


def bundled_record() -> TrainingRecord:
    record: TrainingRecord = json.loads((BUNDLED_LETTERS / RECORD_FILE).read_bytes())
    return record


def read_additions(paths: list[Path]) -> Additions:
    found = Additions([Model(BUNDLED_MODEL.name, *_read_folder(BUNDLED_MODEL))])
    _add_text(found, checked_explanation(json.loads(BUNDLED_TEXT.read_bytes())), BUNDLED_TEXT_NAME)
    for path, following in zip_longest(paths, paths[1:]):
        if isinstance(path, LabelsPath):
            continue
        labels = following if isinstance(following, LabelsPath) else None
        path = report_in(path) or path
        if path.is_dir() and labels is not None:
            raise TokenfieldsError(f"{path} is a folder, and {labels} can label only a file of rows.")
        settings = _add_model(found, path) if path.is_dir() else _add_table(found, path, labels)
        found.opening = found.opening or settings
    return found


def explaining(text: StoredExplanation) -> Additions:
    """Return the additions for a page that opens on an explained text."""
    found = read_additions([])
    opened = _add_text(found, text)
    found.opening = opened.settings
    found.scenes.append(scene_of(opened))
    return found


def showing(opened: Opened) -> Additions:
    """Return the additions for a page that opens on a vocabulary that comes from no file."""
    found = read_additions([])
    found.opening = _add_opened(found, opened) | {"step": -1}  # whoever made it needs no tour
    return found


def _add_text(found: Additions, text: StoredExplanation, name: str = "") -> Opened:
    source = Source.explaining(text)
    name, source = name or own_name(source), replace(source, defaults=first_settings(source))
    found.tables[name] = source, source.pack()
    return Opened(source, found.tables[name][1], {"vocab": name} | source.defaults | opening_settings(text))


def report_in(folder: Path) -> Path | None:
    """Return the report's path, if `analyze` wrote this folder for a vocabulary and not a real model."""
    report, table = folder / REPORT_FILE, folder / TOKENS_FILE
    if not report.is_file() or not (folder / MANIFEST_FILE).exists():
        return report if report.is_file() else None
    # Both kinds of run write the table, so it tells which was the last.
    return report if table.is_file() and table.read_bytes().startswith(b"id,label,x,") else None


def library(paths: list[Path]) -> dict[str, Source]:
    """Return the vocabularies of a page with these additions, keyed by their names in links."""
    found = read_additions(paths)
    tables = {name: source for name, (source, _) in found.tables.items()}
    slices = {name: source for model in found.models for name, source in model.sources.items()}
    aliases = {alias: source for source in tables.values() for alias in names_of(source)}
    return {**aliases, **tables, **slices, **bundled_letters()}


def _read_folder(folder: Path) -> tuple[StoredAnalysis, bytes]:
    for name in (MANIFEST_FILE, ARRAYS_FILE):
        if not (folder / name).is_file():
            raise TokenfieldsError(
                f"{folder} has no {name}. Add a vocabulary file, or a folder that "
                "`tokenfields analyze` wrote."
            )
    arrays = (folder / ARRAYS_FILE).read_bytes()
    try:
        return read_analysis((folder / MANIFEST_FILE).read_bytes(), arrays), arrays
    except TokenfieldsError as error:
        raise TokenfieldsError(f"{folder}: {error}") from None


def _add_model(found: Additions, folder: Path) -> dict[str, Any] | None:
    analysis, arrays = _read_folder(folder)
    stem = (
        re.sub(r"[^a-z0-9.]+", "-", Path(analysis.summary["model"]["name"]).name.lower()).strip("-")[:60]
        or "model"
    )
    taken = {model.name for model in found.models}
    name = next(name for name in (stem, *(f"{stem}-{k + 2}" for k in range(len(taken)))) if name not in taken)
    found.models.append(Model(name, analysis, arrays))
    return next(({"vocab": vocab} for vocab in found.models[-1].sources), None)


def _add_table(found: Additions, path: Path, labels: Path | None) -> dict[str, Any]:
    table = read_file(path, labels=labels)
    try:
        return _add_opened(found, open_to_show(table, path.name, bundled_letters()))
    except TokenfieldsError as error:
        raise TokenfieldsError(f"{path}: {error}") from None


def _add_opened(found: Additions, opened: Opened) -> dict[str, Any]:
    if opened.source is not None:
        found.tables[opened.settings["vocab"]] = (opened.source, opened.packed)
        # The page holds the vocabulary, so its links need not.
        opened = opened._replace(settings=opened.settings | {"data": ""})
    found.scenes.append(scene_of(opened, bundled_letters()))
    found.scenes[-1].get(quantities.kept_cells)  # what the page would refuse stops the build
    return opened.settings
