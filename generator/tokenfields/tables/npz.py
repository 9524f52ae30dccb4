"""Read NumPy's .npz archives. Only the arrays that are used are unpacked, after a check of their sizes."""

import struct
import zlib
from dataclasses import replace
from typing import IO, TYPE_CHECKING, Any

from numpy.typing import NDArray

from tokenfields.errors import TokenfieldsError
from tokenfields.tables import names
from tokenfields.tables.column_roles import Grid, interpret
from tokenfields.tables.key_roles import (
    Form,
    Shapes,
    choose_keys,
    column_keys,
    has_a_column_per_token,
    keys_beside_columns,
)
from tokenfields.tables.limits import MAX_HEAD_TOKENS, MAX_TOKENS, check_shape, too_many_tokens
from tokenfields.tables.npy import Header, check_rows, load, read_header, to_list
from tokenfields.tables.other_formats import other_archive
from tokenfields.tables.states import states_key, wanted_key
from tokenfields.tables.table import DraftTable, Intake
from tokenfields.text import excerpt

if TYPE_CHECKING:
    from zipfile import ZipFile

MAGIC = (b"PK\x03\x04", b"PK\x05\x06")

_MAX_ARRAYS = 2000
_MAX_DIRECTORY = 2**20
_STORED, _DEFLATED = 0, 8


def read_npz(stream: IO[bytes], size: int, limit: int, intake: Intake) -> DraftTable:
    """`limit` bounds the bytes that are unpacked."""
    import zipfile  # Slow to import, and the page seldom needs it.

    _check_directory(stream, size)
    try:
        with zipfile.ZipFile(stream) as file:
            return _read(_Archive(file, limit), intake)
    except TokenfieldsError:
        raise
    except (
        *(zipfile.BadZipFile, zlib.error, struct.error),
        *(EOFError, OSError, ValueError, OverflowError, RuntimeError),
    ) as error:
        raise TokenfieldsError(f"The .npz archive is damaged or cut off: {excerpt(error, 100)}") from None


def _check_directory(stream: IO[bytes], size: int) -> None:
    """`zipfile` lists every member when it opens an archive, so look at the size of that list first."""
    stream.seek(max(0, size - 2**17))
    tail = stream.read()
    if b"PK\x05\x06" not in tail:
        raise TokenfieldsError("The .npz archive is cut off: its table of contents is missing.")
    for signature, start, digits in ((b"PK\x06\x06", 40, 8), (b"PK\x05\x06", 12, 4)):
        at = tail.rfind(signature, tail.rfind(b"PK\x05\x06") - 76 if len(tail) > 98 else 0)
        if at >= 0:
            if int.from_bytes(tail[at + start : at + start + digits], "little") > _MAX_DIRECTORY:
                raise TokenfieldsError("The archive lists too many files to be a vocabulary.")
            return


class _Archive:
    """An archive holds its arrays' headers by name, and a budget of bytes for unpacking them."""

    def __init__(self, file: "ZipFile", budget: int) -> None:
        self._file, self._budget = file, budget
        found = [info for info in file.infolist() if info.filename.endswith(".npy")]
        found = [info for info in found if not info.filename.startswith("__MACOSX/")]
        if not found:
            raise other_archive(file.namelist())
        if len(found) > _MAX_ARRAYS:
            raise TokenfieldsError(f"The archive has {len(found):,} arrays. The limit is {_MAX_ARRAYS:,}.")
        self._members = {info.filename.removesuffix(".npy"): info for info in found}
        if len(self._members) < len(found):
            raise TokenfieldsError("The archive has two arrays of the same name.")
        self.headers: dict[str, Header] = {}
        for name, info in self._members.items():
            what = f"The array {excerpt(name)}"
            # Other methods unpack without a bound on their output.
            if info.compress_type not in (_STORED, _DEFLATED) or info.flag_bits & 1:
                raise TokenfieldsError(
                    f"{what} is encrypted or compressed in an unusual way. Save it with numpy.savez."
                )
            with file.open(info) as member:
                self.headers[name] = read_header(member, info.file_size, what)

    def reserve(self, chosen: list[str]) -> None:
        total = sum(self._members[name].file_size for name in chosen)
        if total > self._budget:
            raise TokenfieldsError(
                f"The archive unpacks to {total / 2**20:,.0f} MB. The limit is {self._budget // 2**20:,} MB."
            )

    def array(self, name: str) -> NDArray[Any]:
        with self._file.open(self._members[name]) as member:
            return load(member, self.headers[name], self._budget)

    def values(self, name: str, limit: int) -> list[Any]:
        if (count := max(self.headers[name].shape, default=0)) > limit:
            raise too_many_tokens(count, limit)
        return to_list(self.array(name), self.headers[name].what)


def _read(archive: _Archive, intake: Intake) -> DraftTable:
    headers = archive.headers
    widths = {name: h.shape[-1] if len(h.shape) > 1 else None for name, h in headers.items()}
    if intake.wants_states and (key := wanted_key(widths)):
        archive.reserve([key])
        return DraftTable(archive.array(key), are_states=names.key(key) in names.STATES)
    key = states_key(widths)
    draft = _read_head(archive, {name: header for name, header in headers.items() if name != key}, intake)
    if key is None:
        return draft
    archive.reserve([key])
    return replace(draft, states=(key, archive.array(key)))


def _read_head(archive: _Archive, headers: dict[str, Header], intake: Intake) -> DraftTable:
    forms = {name: _form(header) for name, header in headers.items()}
    shapes = {name: header.shape for name, header in headers.items()}
    if {"x", "y", "z"} <= {names.normal(name) for name, form in forms.items() if form == "numbers"}:
        return _read_columns(archive, shapes, intake)
    if len(forms) == 1:
        forms = dict.fromkeys(forms, "matrix")
    keys = choose_keys(forms, shapes, intake)
    header, turned = archive.headers[keys.rows], has_a_column_per_token(keys, shapes, intake)
    check_rows(header._replace(shape=header.shape[::-1]) if turned else header, intake.wide)
    scale = next((name for name in forms if "scale" in name.lower() and name not in keys), None)
    if scale and header.dtype.kind in "iu" and header.dtype.itemsize == 1:
        raise TokenfieldsError(
            f"The rows are 8-bit integers beside the key {excerpt(scale)}, so they look quantised. "
            "Save the weights that they stand for, as float32."
        )
    archive.reserve([name for name in keys if name is not None])
    labels = None if keys.labels is None else archive.values(keys.labels, MAX_HEAD_TOKENS)
    bias, gain, norm_bias = (None if name is None else archive.array(name) for name in keys[2:])
    rows = archive.array(keys.rows)
    return DraftTable(rows.T if turned else rows, labels, bias, gain, norm_bias=norm_bias)


def _read_columns(archive: _Archive, shapes: Shapes, intake: Intake) -> DraftTable:
    """Read savez(x=…, y=…, z=…), which has one array for each column."""
    chosen = column_keys(shapes)
    first = archive.headers[chosen[0]].shape
    for what, shape, *_ in (archive.headers[name] for name in chosen):
        if shape != first:
            raise TokenfieldsError(f"{what} has shape {shape}, but {excerpt(chosen[0])} has {first}.")
    check_shape((first[0], 3), wide=False)
    archive.reserve(chosen)
    draft = interpret(Grid(chosen, [archive.values(name, MAX_TOKENS) for name in chosen]), intake)
    gain, norm_bias = (archive.array(name) if name else None for name in keys_beside_columns(shapes, intake))
    return DraftTable(draft.rows, draft.labels, draft.bias, gain, norm_bias=norm_bias)


def _form(header: Header) -> Form:
    if header.dtype.hasobject:
        return "objects"
    if header.dtype.names or not header.shape:
        return "other"
    if header.dtype.kind in "US":
        return "strings"
    return "matrix" if len(header.shape) > 1 else "numbers"
