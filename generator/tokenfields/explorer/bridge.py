"""The page's one entry point into Python: a JSON request in, packed data out."""

from __future__ import annotations

import itertools
import json
import math
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from tokenfields.errors import TokenfieldsError
from tokenfields.explorer import parts, wire
from tokenfields.explorer.jobs import Unfinished
from tokenfields.explorer.scene import Scene
from tokenfields.formats.settings import Settings, SomeSettings
from tokenfields.formats.source import Source

if TYPE_CHECKING:
    from tokenfields.explorer.exports import Export, ExportAnswer, Writer
    from tokenfields.explorer.files.file_shapes import OpenedFile, OpenedVocabulary
    from tokenfields.explorer.shapes import PartsAnswer, Refusal

_EXPORT_SLICE = 0.025  # a longer slice loses less time between two requests
_scene = Scene()
#: These exports are unfinished. The page asks for more of each by its ticket.
_exports: dict[int, Export] = {}
_tickets = itertools.count()
#: These are the last settings that were sent, both as they came and after checking.
_last: tuple[SomeSettings, Settings] = ({}, Settings())


def handle(request: str, payload: bytes | None = None) -> bytes:
    """Answer {"op": name, ...}. A user's mistake comes back as a `Refusal`."""
    arguments = json.loads(request)
    try:
        if "settings" in arguments:
            _scene.current = _sent_settings(arguments.pop("settings"))
        _scene.deadline = math.inf
        return wire.pack(OPERATIONS[arguments.pop("op")](payload or b"", **arguments))
    except TokenfieldsError as error:
        return _refusal(str(error), error.setting)
    except MemoryError:
        return _refusal("This vocabulary needs more memory than the browser gives Python.")


def _refusal(message: str, setting: str | None = None) -> bytes:
    answer: Refusal = {"error": message, "setting": setting}
    return wire.pack(answer)


def _sent_settings(values: SomeSettings) -> Settings:
    """Check the settings. An error here blames no setting, so the page goes back to its last picture.

    A blamed setting is reset to its default, so one malformed edit would cost the reader all the others.
    """
    global _last
    sent, settings = _last if _last[0].keys() == values.keys() else ({}, Settings())
    # Checking them all takes a millisecond, and a request seldom changes more than one.
    fresh = {name: value for name, value in values.items() if not _is_same(value, sent.get(name, ...))}
    try:
        _last = values, settings.changed(fresh) if fresh else settings
    except TokenfieldsError as error:
        error.setting = None
        raise
    return _last[1]


def _is_same(a: object, b: object) -> bool:
    return type(a) is type(b) and a == b


def _parts(_: bytes, names: list[str]) -> PartsAnswer:
    _scene.deadline = time.monotonic() + _scene.subject.time_slice
    try:
        return {"parts": parts.compute(_scene, names)}
    except Unfinished:
        return {"parts": None}


# Reading files, models and writing reports import what they need when first used, to keep start-up short.


def _open(data: bytes, files: list[tuple[str, int]], ordered: bool) -> OpenedFile:
    """Open the files joined in `data`, given their names and sizes. If `ordered`, any labels come last."""
    from tokenfields.explorer.files.own_files import open_files

    return open_files(_scene, data, files, ordered)


def _open_states(data: bytes, name: str) -> OpenedFile:
    from tokenfields.explorer.files.own_files import open_states

    return open_states(_scene, data, name)


def _describe(packed: bytes) -> OpenedVocabulary:
    from tokenfields.explorer.files.own_files import describe

    return describe(packed.decode())


def _add_vocabulary(packed: bytes, name: str) -> None:
    _scene.library[name] = Source.unpack(packed.decode())


def _add_model(arrays: bytes, name: str, manifest: str) -> None:
    from tokenfields.explorer.files.slices import slice_sources
    from tokenfields.formats.analysis import read_analysis

    _scene.library.update(slice_sources(name, read_analysis(manifest.encode(), arrays)))


def _add_letters(data: bytes) -> None:
    from tokenfields.explorer.subjects.letter_sources import letter_sources

    _scene.library.update(letter_sources(data))


def _report(_: bytes) -> ExportAnswer:
    from tokenfields.explorer.exports import write_report

    return _begin_export(write_report)


def _table(_: bytes) -> ExportAnswer:
    from tokenfields.explorer.exports import write_table

    return _begin_export(write_table)


def _scene_block(_: bytes, names: list[str]) -> ExportAnswer:
    from tokenfields.explorer.exports import write_parts

    return _begin_export(lambda scene: write_parts(scene, names))


def _begin_export(write: Writer) -> ExportAnswer:
    from tokenfields.explorer.exports import Export

    ticket = next(_tickets)
    _exports[ticket] = Export(_scene, write)
    return _continue_export(b"", ticket)


def _continue_export(_: bytes, ticket: int) -> ExportAnswer:
    export = _exports.pop(ticket)  # one that fails is not put back
    text, share = export.advance(_EXPORT_SLICE)
    if not export.is_done:
        _exports[ticket] = export
    return {"text": text, "share": share, "ticket": None if export.is_done else ticket}


def _cancel_export(_: bytes, ticket: int) -> None:
    del _exports[ticket]


OPERATIONS: dict[str, Callable[..., object]] = {
    "parts": _parts,
    "scene": _scene_block,
    "open": _open,
    "open_states": _open_states,
    "describe": _describe,
    "add_vocabulary": _add_vocabulary,
    "add_model": _add_model,
    "add_letters": _add_letters,
    "report": _report,
    "table": _table,
    "continue_export": _continue_export,
    "cancel_export": _cancel_export,
}
