"""What the page learns about the files that a reader opens, and about a vocabulary that came by link."""

from dataclasses import replace

from tokenfields.errors import TokenfieldsError
from tokenfields.explorer import quantities as q
from tokenfields.explorer.files.file_shapes import OpenedFile, OpenedVocabulary
from tokenfields.explorer.files.naming import names_of, own_name
from tokenfields.explorer.files.opening import (
    Opened,
    first_settings,
    head_of,
    open_to_show,
    relabelled,
    scene_of,
    state_width,
    with_states,
)
from tokenfields.explorer.scene import Scene
from tokenfields.explorer.subjects.choosing import subject_of
from tokenfields.formats.source import Source, numbered
from tokenfields.tables import Table, read_table
from tokenfields.tables.labels import LabelsFile
from tokenfields.tables.pairing import File, holds_only_states, read_together
from tokenfields.tables.reader import read_states
from tokenfields.text import excerpt, visible

_PASTED = "Pasted text"


def open_files(scene: Scene, data: bytes, sizes: list[tuple[str, int]], ordered: bool) -> OpenedFile:
    """Open a vocabulary with any labels and states, or one file of those for the vocabulary on screen."""
    files = []
    for name, size in sizes:
        files.append((data[:size], name))
        data = data[size:]
    if len(files) == 1:
        return _open_alone(scene, files[0], ordered)
    if ordered:
        return _open(scene, read_table(*files[0], labels=LabelsFile(*files[1])), files[0][1])
    (table, name), states = read_together(files)
    if states is not None:
        table = replace(table, states=read_states(*states, state_width(table)))
    return _open(scene, table, name)


def _open_alone(scene: Scene, file: File, is_vocabulary: bool) -> OpenedFile:
    if not is_vocabulary and holds_only_states(file):
        if not _shows_a_table(scene):
            raise TokenfieldsError(
                f"{excerpt(file[1], 200) or 'The text'} seems to hold hidden states, so open it together "
                "with its vocabulary. If it does hold a vocabulary, call it rows."
            )
        return open_states(scene, *file)
    try:
        table = read_table(*file)
    except TokenfieldsError as error:
        labels = LabelsFile(*file, explicit=False)
        if not labels.lacks_coordinates():
            raise
        if not _shows_a_table(scene):
            raise TokenfieldsError(
                f"{error} If these are labels, open them together with their rows."
            ) from None
        return _label(scene, labels)
    return _open(scene, table, file[1])


def open_states(scene: Scene, data: bytes, name: str) -> OpenedFile:
    """Open real hidden states for the vocabulary that `scene` shows. Every other setting and edit stays."""
    if not _shows_a_table(scene):
        raise TokenfieldsError("Hidden states go with a vocabulary of your own. Open its file first.")
    source = _shown(scene)
    head = head_of(source)
    return _keeping_settings(scene, with_states(source, head, read_states(data, name, head.rows.shape[1])))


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


def _shown(scene: Scene) -> Source:
    """Return the vocabulary on screen as it was last read, since its packed form lacks some former names."""
    shown, read = scene.get(q.source), scene.library.get(scene.current.vocab)
    return read if read is not None and own_name(read) == own_name(shown) else shown


def _open(scene: Scene, table: Table, name: str) -> OpenedFile:
    opened = open_to_show(table, name or _PASTED, scene.library)
    scene_of(opened, scene.library).get(q.kept_cells)  # refuse it now, while the page still has the old one
    return _answer(scene, opened, table.summary, table.caution)


def _label(scene: Scene, file: LabelsFile) -> OpenedFile:
    """Relabel the vocabulary on screen. The tokens are the same, so every setting and edit stays."""
    return _keeping_settings(scene, relabelled(_shown(scene), file))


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
        "aliases": [name for name in names_of(source) if name != opened.settings["vocab"]],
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
