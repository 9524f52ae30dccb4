"""Read NumPy's .npy files. `np.load` reads an array only once its header has passed our checks."""

import math
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.lib.format import MAGIC_PREFIX, read_array_header_1_0, read_array_header_2_0, read_magic
from numpy.typing import NDArray

from tokenfields.errors import TokenfieldsError
from tokenfields.tables.column_roles import Grid, interpret
from tokenfields.tables.limits import check_shape
from tokenfields.tables.table import DraftTable, Intake
from tokenfields.text import excerpt

_MAX_HEADER = 10_000
_OTHER_TYPES = {"c": "complex numbers", "f": "long doubles", "V": "nested records or raw bytes (bfloat16?)"}


class Header(NamedTuple):
    #: The array as a message names it.
    what: str
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    #: How many bytes follow the header.
    available: int


def read_npy(stream: IO[bytes], size: int, limit: int, intake: Intake, path: str | None) -> DraftTable:
    """With a `path`, a wide head is mapped into memory instead of read."""
    header = read_header(stream, size, "The .npy file")
    check_rows(header, intake.wide)
    is_wide = header.shape[1:] > (4,)
    array = load(path if path and is_wide else stream, header, limit)
    if fields := array.dtype.names:
        return interpret(Grid(fields, [to_list(array[name], header.what) for name in fields]), intake)
    return DraftTable(array)


def read_header(stream: IO[bytes], size: int, what: str) -> Header:
    start = stream.read(12)
    # NumPy would read all of a header before it looked at the length.
    is_first_version = start[6:7] == b"\x01"
    length = int.from_bytes(start[8 : 10 if is_first_version else 12], "little")
    if start.startswith(MAGIC_PREFIX) and length > _MAX_HEADER:
        raise TokenfieldsError(f"{what} claims a header of {length:,} bytes. The limit is {_MAX_HEADER:,}.")
    stream.seek(0)
    with _refusing(f"{what} has a damaged header, or is cut off inside its header"):
        read_magic(stream)
        # Version 3 differs from 2 only in how the names of fields are encoded.
        read = read_array_header_1_0 if is_first_version else read_array_header_2_0
        shape, _, dtype = read(stream)
        if min(shape, default=0) < 0:
            raise ValueError(f"its shape is {shape}")
    return Header(what, shape, dtype, size - stream.tell())


def check_rows(header: Header, wide: bool) -> None:
    """Refuse a matrix, or a list of records, by its header alone."""
    _check_type(header)
    is_records = header.dtype.names and len(header.shape) == 1
    check_shape((header.shape[0], 3) if is_records else header.shape, wide)


def load(source: IO[bytes] | str, header: Header, limit: int) -> NDArray[Any]:
    """Load the array, if it is complete and within `limit` bytes. A path is memory-mapped."""
    _check_type(header)
    what, shape, dtype, available = header
    size = math.prod(shape) * dtype.itemsize
    if max((size, *shape)) > limit:
        raise TokenfieldsError(f"{what} has shape {shape}, over the limit of {limit // 2**20:,} MB.")
    if available < size:
        raise TokenfieldsError(
            f"{what} is cut off: its shape {shape} needs {size:,} bytes, and {available:,} are there."
        )
    if available > size:
        raise TokenfieldsError(
            f"{what} has {available - size:,} bytes more than its shape {shape} needs. "
            "To save several arrays, use numpy.savez."
        )
    if not isinstance(source, str):
        source.seek(0)
    with _refusing(f"{what} is damaged"):
        array: NDArray[Any] = np.load(source, "r" if isinstance(source, str) else None, allow_pickle=False)
    return array


def to_list(array: NDArray[Any], what: str) -> list[Any]:
    if array.ndim == 0 or max(array.shape) < array.size:
        raise TokenfieldsError(f"{what} has shape {array.shape}. It needs one value per token.")
    if array.dtype.kind == "U":
        # NumPy trusts the characters in a string array.
        invalid = np.frombuffer(array.tobytes(), f"{array.dtype.str[0]}u4") > sys.maxunicode
        if invalid.any():
            row = int(invalid.argmax()) * 4 // array.itemsize
            raise TokenfieldsError(f"{what} has an invalid character in row {row + 1:,}.")
    return array.ravel().tolist()  # type: ignore[no-any-return]


def _check_type(header: Header) -> None:
    if header.dtype.hasobject:
        raise TokenfieldsError(
            f"{header.what} holds pickled Python objects, which are never loaded because they can run code. "
            "Save numbers with dtype=float, and labels with dtype=str in an .npz."
        )
    for dtype in [header.dtype[name] for name in header.dtype.names or ()] or [header.dtype]:
        # Long doubles are left out: their layout differs between machines.
        if dtype.kind not in "fiubUS" or dtype.char == "g" or not dtype.itemsize:
            found = _OTHER_TYPES.get(dtype.kind, "values of an unknown type")
            raise TokenfieldsError(f"{header.what} holds {found}, as {dtype.str}. Save it as float32.")


@contextmanager
def _refusing(problem: str) -> Iterator[None]:
    """NumPy parses a header as Python, so damage comes as almost any exception, or as a warning."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except MemoryError:
        raise
    except Exception as error:
        raise TokenfieldsError(f"{problem}: {excerpt(error, 100)}") from None
