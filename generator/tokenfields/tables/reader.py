"""Read bytes or a path as a `Table`. The content decides the format, and the name is only for messages."""

import gc
import io
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import IO, Any

from numpy.lib.format import MAGIC_PREFIX
from numpy.typing import NDArray

from tokenfields.errors import Message, TokenfieldsError
from tokenfields.geometry.fold import DIMENSION
from tokenfields.tables import npy, npz
from tokenfields.tables.delimited import read_delimited
from tokenfields.tables.json_shapes import read_document
from tokenfields.tables.json_text import looks_like_json, parse_json
from tokenfields.tables.labels import LabelsFile, former_remarks
from tokenfields.tables.limits import MAX_HEAD_BYTES, MAX_PAGE_BYTES, MAX_TEXT_BYTES, check_shape
from tokenfields.tables.other_formats import refuse_binary_word2vec, refuse_other_formats
from tokenfields.tables.pasted import unwrap
from tokenfields.tables.states import checked_states, no_states
from tokenfields.tables.table import DraftTable, Intake, Table, assemble
from tokenfields.text import decode, excerpt


def read_table(data: bytes, name: str = "", *, wide: bool = False, labels: LabelsFile | None = None) -> Table:
    """Read delimited text, JSON, .npy or .npz.

    Args:
        data: the file's content.
        name: the file's name, with which messages begin.
        wide: also accept a real model's head, with d > 4.
        labels: a second file, whose labels take the place of any in the first.

    Raises:
        TokenfieldsError: the content is wrong, ambiguous or too large.

    >>> read_table(b"token,x,y,z\\nthe,1,0,0\\ncat,0,1,0\\n").summary
    '2 tokens, points in 3-D, labels from column token'
    """
    with _reported(name):
        return _read(io.BytesIO(data), len(data), Intake(wide), labels)


def read_file(
    path: str | os.PathLike[str],
    *,
    wide: bool = False,
    labels: str | os.PathLike[str] | None = None,
    upright: bool = False,
) -> Table:
    """Read a file as `read_table` does, but check its size first, and memory-map a wide .npy.

    With `upright`, the caller knows that a wide matrix has a row for each token, however few they are.
    """
    intake = Intake(wide, upright)
    name, beside = os.fspath(path), None if labels is None else labels_file(labels)
    with _reported(name), _open(name) as stream:
        status = os.fstat(stream.fileno())
        if stat.S_ISREG(status.st_mode):
            return _read(stream, status.st_size, intake, beside, path=name)
        # A pipe has no size, and cannot be read twice.
        data = _content(stream)
        return _read(io.BytesIO(data), len(data), intake, beside)


def read_states(data: bytes, name: str, width: int) -> NDArray[Any]:
    """Read a file's hidden states as (m, width). It holds them alone, or under a key such as `states`."""
    with _reported(name):
        return checked_states(draft_states(data).rows, width)


def draft_states(data: bytes) -> DraftTable:
    """Find a file's hidden states, unchecked, as the draft's rows. A vocabulary without any is refused."""
    stream = io.BytesIO(data)
    if data.startswith(MAGIC_PREFIX):
        header = npy.read_header(stream, len(data), "The .npy file")
        return DraftTable(npy.load(stream, header, MAX_TEXT_BYTES))
    draft = _read_draft(stream, len(data), Intake(wants_states=True), None)
    if any(part is not None for part in (draft.bias, draft.gain, draft.norm_bias, draft.document)):
        raise no_states()
    return draft


def states_file(path: str | os.PathLike[str], width: int) -> NDArray[Any]:
    name = os.fspath(path)
    with _reported(name), _open(name) as stream:
        data = _content(stream)
    return read_states(data, name, width)


def labels_file(path: str | os.PathLike[str]) -> LabelsFile:
    """Read a labels file. It keeps only its base name, as in the page, so links work from any folder."""
    name = os.fspath(path)
    with _reported(name), _open(name) as stream:
        return LabelsFile(_content(stream), os.path.basename(name))


def _open(name: str) -> IO[bytes]:
    if "\0" in name:
        raise TokenfieldsError("A file's name cannot contain a null character.")
    return open(name, "rb")


def _content(stream: IO[bytes]) -> bytes:
    data = stream.read(MAX_TEXT_BYTES + 1)
    _check_text_size(len(data))
    return data


@contextmanager
def _reported(name: str) -> Iterator[None]:
    prefix = f"{excerpt(name, 200)}: " if name else ""
    try:
        yield
    except TokenfieldsError as error:
        raise TokenfieldsError(f"{prefix}{error}") from None
    except OSError as error:
        raise TokenfieldsError(f"{prefix}The file cannot be read: {error.strerror or error}.") from None
    except MemoryError:
        raise TokenfieldsError(f"{prefix}There is not enough memory to read the file.") from None


def _read(
    stream: IO[bytes], size: int, intake: Intake, beside: LabelsFile | None, path: str | None = None
) -> Table:
    draft = _read_draft(stream, size, intake, path)
    others = draft.bias, draft.gain, draft.document, draft.norm_bias
    check_shape(draft.rows.shape, intake.wide)
    states = _own_states(draft, intake)
    if beside is None:
        return replace(assemble(intake, draft.rows, draft.labels, *others), states=states)
    found = beside.read(len(draft.rows))
    table = assemble(intake, draft.rows, found.labels, *others)
    return replace(
        table,
        states=states,
        summary=found.added_to(table.summary, draft.labels is not None),
        former_summary=found.added_to(table.former_summary, draft.labels is not None, formerly=True),
        notes=(*table.notes, Message("It has {remark}.", remark=found.remark)),
    )


def _own_states(draft: DraftTable, intake: Intake) -> NDArray[Any] | None:
    if draft.states is None:
        return None
    (key, values), width = draft.states, draft.rows.shape[1]
    if width > DIMENSION:
        intake.ignored.append(f"key {excerpt(key)}")
        return None
    return checked_states(values, width)


def _read_draft(stream: IO[bytes], size: int, intake: Intake, path: str | None) -> DraftTable:
    start = stream.read(4096)
    stream.seek(0)
    limit = MAX_HEAD_BYTES if intake.wide else MAX_PAGE_BYTES if path is None else MAX_TEXT_BYTES
    if not start:
        raise TokenfieldsError("The file is empty: there are no rows.")
    if MAGIC_PREFIX.startswith(start[: len(MAGIC_PREFIX)]):
        return npy.read_npy(stream, size, limit, intake, path)
    if start.startswith(npz.MAGIC):
        return npz.read_npz(stream, size, limit, intake)
    refuse_other_formats(start)
    try:
        _check_text_size(size)
        intake.former_remarks = former_remarks(start)
        return _read_text(decode(stream.read(), "The file"), intake)
    except TokenfieldsError:
        # It has no signature that text could not have too.
        refuse_binary_word2vec(start)
        raise


def _read_text(text: str, intake: Intake) -> DraftTable:
    # DOS tools end a file with Ctrl-Z.
    text = unwrap(text[:-1] if text.endswith(("\n\x1a", "\r\x1a")) else text, intake)
    with _without_cycle_collection():
        if looks_like_json(text):
            return read_document(parse_json(text, intake.wide), intake)
        return read_delimited(text, intake)


@contextmanager
def _without_cycle_collection() -> Iterator[None]:
    """The collector would walk the growing list of rows again and again, and find no cycle in it."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _check_text_size(size: int) -> None:
    if size > MAX_TEXT_BYTES:
        raise TokenfieldsError(
            f"The file is over {MAX_TEXT_BYTES // 2**20} MB, the limit for text. Save a large head as .npy."
        )
