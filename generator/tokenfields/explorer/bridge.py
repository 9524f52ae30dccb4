"""The page's one entry point into Python: a JSON request in, packed data out."""

from __future__ import annotations

import gc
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
    from tokenfields.explorer.live.arrival import Arrival, LoadedModel
    from tokenfields.explorer.live.writing import Written
    from tokenfields.explorer.shapes import PartsAnswer, Refusal
    from tokenfields.transformer.host import Host
    from tokenfields.transformer.loading import ModelPlan

_EXPORT_SLICE = 0.025  # a longer slice loses less time between two requests
_scene = Scene()
#: These exports are unfinished. The page asks for more of each by its ticket.
_exports: dict[int, Export] = {}
_tickets = itertools.count()
#: The worker adds what a live model needs of JavaScript, before the first is loaded.
hosts: list[Host] = []
#: This holds the live model whose weights are on their way, if there is one.
_arriving: list[Arrival] = []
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
        return _refusal(
            "This needs more memory than the browser gives Python.", "model" if _arriving else None
        )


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
    except Unfinished as unfinished:
        return {"parts": None, "share": unfinished.share}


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


def _plan_model(config: bytes) -> ModelPlan:
    from tokenfields.transformer.loading import parsed, plan

    return plan(parsed("config.json", config))


def _begin_model(data: bytes, files: list[tuple[str, int]]) -> None:
    """Read a live model's small files. Any model that is held stays until the weights begin to come."""
    from tokenfields.explorer.live.arrival import Arrival

    _arriving[:] = [Arrival(hosts[0], data, files)]


def _unload_model(_: bytes) -> None:
    from tokenfields.explorer.live.arrival import unload

    unload(_scene)


def _feed_model(data: bytes, file: str) -> None:
    """Take the next bytes of a file of weights. No bytes end the file."""
    loading = _arriving[0].loading
    loading.feed(file, data) if data else loading.reader.end_file(file)


def _finish_model(_: bytes, name: str, revision: str, checksum: int | None = None) -> LoadedModel:
    return _arriving.pop().finish(_scene, name, revision, checksum)


def _abandon_model(_: bytes) -> None:
    _arriving.clear()
    gc.collect()


def _write_token(_: bytes, token: int | None) -> Written:
    from tokenfields.explorer.live.writing import write

    return write(_scene, token)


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
    "plan_model": _plan_model,
    "begin_model": _begin_model,
    "unload_model": _unload_model,
    "feed_model": _feed_model,
    "finish_model": _finish_model,
    "abandon_model": _abandon_model,
    "write_token": _write_token,
    "report": _report,
    "table": _table,
    "continue_export": _continue_export,
    "cancel_export": _cancel_export,
}
