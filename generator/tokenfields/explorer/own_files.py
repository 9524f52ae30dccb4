"""What the page learns about the files that a reader opens, and about a vocabulary that came by link."""

from tokenfields.errors import TokenfieldsError
from tokenfields.explorer import quantities as q
from tokenfields.explorer.opening import (
    Opened,
    first_settings,
    open_to_show,
    own_name,
    relabelled,
    scene_of,
    with_states,
)
from tokenfields.explorer.scene import Scene
from tokenfields.explorer.shapes import OpenedFile, OpenedVocabulary
from tokenfields.explorer.subjects.choosing import subject_of
from tokenfields.formats.source import Source, numbered
from tokenfields.tables import Table, read_table
from tokenfields.tables.labels import LabelsFile
from tokenfields.tables.pairing import read_pair
from tokenfields.tables.reader import read_states
from tokenfields.text import excerpt, visible

_PASTED = "Pasted text"


def open_files(scene: Scene, data: bytes, sizes: list[tuple[str, int]], ordered: bool) -> OpenedFile:
    """Open a vocabulary, a vocabulary and its labels, or labels for the vocabulary that `scene` shows."""
    files = []
    for name, size in sizes:
        files.append((data[:size], name))
        data = data[size:]
    if len(files) == 2 and not ordered:
        return _open(scene, *read_pair(files))
    try:
        table = read_table(*files[0], labels=LabelsFile(*files[1]) if len(files) == 2 else None)
    except TokenfieldsError as error:
        if len(files) == 2 or not LabelsFile(*files[0]).lacks_coordinates():
            raise
        if not _shows_a_table(scene):
            raise TokenfieldsError(
                f"{error} If these are labels, open them together with their rows."
            ) from None
        return _label(scene, LabelsFile(*files[0]))
    return _open(scene, table, files[0][1])


def open_states(scene: Scene, data: bytes, name: str) -> OpenedFile:
    """Open real hidden states for the vocabulary that `scene` shows. Every other setting and edit stays."""
    if not _shows_a_table(scene):
        raise TokenfieldsError("Hidden states go with a vocabulary of your own. Open its file first.")
    source = scene.get(q.source)
    states = read_states(data, name, source.rows.shape[1])
    opened = with_states(source, Table(source.rows, gain=source.gain), states)
    return _keeping_settings(scene, opened)


def describe(packed: str) -> OpenedVocabulary:
    """Describe a link's vocabulary. The link is read first, so the vocabulary's own defaults do not apply."""
    source = Source.unpack(packed)
    entry = _entry(source, Opened(source, packed, {"vocab": own_name(source), "data": packed}))
    entry["defaults"] = {}
    return entry


def _shows_a_table(scene: Scene) -> bool:
    try:
        return "files" in scene.subject.offer["controls"]
    except TokenfieldsError:
        return False


def _open(scene: Scene, table: Table, name: str) -> OpenedFile:
    opened = open_to_show(table, name or _PASTED, scene.library)
    scene_of(opened, scene.library).get(q.kept_cells)  # refuse it now, while the page still has the old one
    return _answer(scene, opened, table.summary, table.caution)


def _label(scene: Scene, file: LabelsFile) -> OpenedFile:
    """Relabel the vocabulary on screen. The tokens are the same, so every setting and edit stays."""
    return _keeping_settings(scene, relabelled(scene.get(q.source), file))


def _keeping_settings(scene: Scene, opened: Opened) -> OpenedFile:
    assert opened.source is not None
    settings = scene.current.as_dict() | opened.settings
    return _answer(scene, opened._replace(settings=settings), opened.source.understood, "")


def _answer(scene: Scene, opened: Opened, summary: str, caution: str) -> OpenedFile:
    entry = None
    if opened.source is not None:
        scene.library[opened.settings["vocab"]] = opened.source
        entry = _entry(opened.source, opened)
    return {"settings": opened.settings, "summary": summary, "caution": caution, "entry": entry}


def _entry(source: Source, opened: Opened) -> OpenedVocabulary:
    return {
        "name": opened.settings["vocab"],
        "title": _pasted_title(source) if source.title == _PASTED else source.title or "Untitled",
        "defaults": source.defaults,
        "opening": first_settings(source),
        "kind": subject_of(source).kind,
        "packed": opened.packed,
        "inLink": bool(opened.settings["data"]),
    }


def _pasted_title(source: Source) -> str:
    """Make a title from pasted text's content, since it has no file name."""
    count, first = len(source.rows), list(source.labels[:3])
    if first == numbered(len(first)):
        return f"Pasted: {count:,} × {source.rows.shape[1]} numbers"
    labels = ", ".join(excerpt(visible(label), 12) for label in first)
    return f"Pasted: {labels}, …" if count > 3 else f"Pasted: {labels}"
