"""The page's one entry point into Python: a JSON request in, packed data out."""

from __future__ import annotations

import base64
import json
import math
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from tokenfields.errors import TokenfieldsError
from tokenfields.explorer import letter_heads, parts, wire
from tokenfields.explorer.scene import Scene, Unfinished
from tokenfields.formats.settings import Settings, SomeSettings
from tokenfields.formats.source import Source

if TYPE_CHECKING:
    from tokenfields.explorer.file_shapes import OpenedFile, OpenedVocabulary
    from tokenfields.explorer.shapes import PartsAnswer, Refusal, TextAnswer
    from tokenfields.formats.report import Report

_SLICE = 0.012  # seconds of slow work before the page may send something more urgent
_TYPING_SLICE = 0.002  # a keystroke has less time to wait than a slider's next move
_scene = Scene()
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
    _scene.deadline = time.monotonic() + (_TYPING_SLICE if letter_heads.head(_scene) else _SLICE)
    try:
        return {"parts": parts.compute(_scene, names)}
    except Unfinished:
        return {"parts": None}


def _scene_block(_: bytes, names: list[str]) -> TextAnswer:
    return {"text": base64.b64encode(wire.pack(parts.compute(_scene, names))).decode()}


# Reading files, models and writing reports import what they need when first used, to keep start-up short.


def _open(data: bytes, files: list[tuple[str, int]], ordered: bool) -> OpenedFile:
    """Open the files joined in `data`, given their names and sizes. If `ordered`, any labels come last."""
    from tokenfields.explorer.own_files import open_files

    return open_files(_scene, data, files, ordered)


def _open_states(data: bytes, name: str) -> OpenedFile:
    from tokenfields.explorer.own_files import open_states

    return open_states(_scene, data, name)


def _describe(packed: bytes) -> OpenedVocabulary:
    from tokenfields.explorer.own_files import describe

    return describe(packed.decode())


def _add_vocabulary(packed: bytes, name: str) -> None:
    _scene.library[name] = Source.unpack(packed.decode())


def _add_model(arrays: bytes, name: str, manifest: str) -> None:
    from tokenfields.explorer.slices import slice_sources
    from tokenfields.formats.analysis import read_analysis

    _scene.library.update(slice_sources(name, read_analysis(manifest.encode(), arrays)))


def _add_letters(data: bytes) -> None:
    from tokenfields.explorer.letter_sources import letter_sources

    _scene.library.update(letter_sources(data))


def _report(_: bytes) -> Report:
    from tokenfields.explorer.report import report

    return report(_scene)


def _table(_: bytes) -> TextAnswer:
    from tokenfields.explorer.report import token_table

    return {"text": token_table(_scene)}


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
}
