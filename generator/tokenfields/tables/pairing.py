"""Decide which of the files that were chosen together holds the rows, which labels and which states."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from tokenfields.errors import TokenfieldsError
from tokenfields.tables import names
from tokenfields.tables.labels import LabelsFile
from tokenfields.tables.reader import draft_states, read_table
from tokenfields.tables.table import Table
from tokenfields.text import decode, excerpt

#: A file's content and its name.
File = tuple[bytes, str]

_NAMES_STATES = {"state", "states", "hidden", "hiddens", "activations", "acts", "resid"}
_NAMES_ROWS = {"rows", "head", "weight", "weights", "unembed", "unembedding", "vocab", "vocabulary"}
_SAY_STATES = (
    "If a file holds hidden states, use “Add hidden states…”, or save the numbers alone and put “states” in "
    "its name."
)
#: How .npy, .npz and JSON files start.
_STRUCTURED = (b"\x93NUMPY", b"PK\x03", b"{", b"[")


class Pair(NamedTuple):
    table: Table
    #: Of the file with the rows.
    name: str


def read_together(files: Sequence[File]) -> tuple[Pair, File | None]:
    """Read a file of rows and any file of labels, in any order, and set aside any file of hidden states."""
    states = [file for file in files if holds_only_states(file)]
    others = [file for file in files if file not in states]
    if len(states) > 1 or len(others) > 2:
        listed = ", ".join(f"“{excerpt(name, 200)}”" for _, name in files)
        raise TokenfieldsError(
            f"These are {len(files)} files: {listed}. None was read. Open one vocabulary, with at most one "
            f"file of labels and one of hidden states. {_SAY_STATES}"
        )
    pair = read_pair(others) if len(others) == 2 else Pair(read_table(*others[0]), others[0][1])
    if states and pair.table.states is not None:
        raise TokenfieldsError(
            f"{excerpt(pair.name, 200)} and {excerpt(states[0][1], 200)} both hold hidden states. "
            "To replace the first file's states, open it alone, and then add the second."
        )
    return pair, next(iter(states), None)


def holds_only_states(file: File) -> bool:
    """Tell whether a file is plainly hidden states. A bare matrix could be rows, unless its name tells."""
    data, name = file
    words = set(names.normal(name).split("_"))
    is_named = bool(words & _NAMES_STATES and not words & _NAMES_ROWS)
    if not is_named and not _may_declare_states(data):
        return False
    try:
        draft = draft_states(data)
    except TokenfieldsError:
        # States with a mistake in them are still states, and reading them as such will name it.
        return is_named and not LabelsFile(*file).lacks_coordinates() and _table_in(data) is None
    if not draft.are_states:
        return draft.rows.ndim == 3 or (is_named and draft.rows.ndim == 2 and draft.labels is None)
    table = _table_in(data)
    return table is None or all(part is None for part in (table.states, table.labels, table.bias, table.gain))


def _may_declare_states(data: bytes) -> bool:
    """Glance at a file, since parsing a large text twice is slow. NumPy's files are quick to read."""
    if data.startswith(_STRUCTURED[:2]):
        return True
    start = b"".join(data[:200].removeprefix(b"\xef\xbb\xbf").split())
    has_the_key = b"states" in data or b"hidden" in data
    return start.startswith(b"[[[") or (start.startswith(b"{") and has_the_key and b'"format"' not in start)


def read_pair(files: Sequence[File]) -> Pair:
    """Read a file of rows and a file of labels, in either order."""
    first, second = (LabelsFile(*file, explicit=False) for file in files)
    both = f"{excerpt(first.name, 200)} and {excerpt(second.name, 200)}"
    holders = [file for file in (first, second) if not file.lacks_coordinates()]
    if len(holders) != 1:
        # A glance can mislead: labels may stand beside several figures, and rows under many comments.
        problem = (
            f"are not one file of rows and one of labels. Open one vocabulary at a time. {_SAY_STATES}"
            if holders
            else "both hold labels. One of them must have 3 or 4 numbers in each row."
        )
        tables = [(file, table) for file in (first, second) if (table := _table_in(file.data))]
        holders = [file for file, table in tables if table.labels is None]
        if len(holders) != 1 or (len(tables) == 2 and not any(_is_metadata(file) for file, _ in tables)):
            raise TokenfieldsError(f"{both} {problem}")
    rows = holders[0]
    return Pair(read_table(rows.data, rows.name, labels=second if rows is first else first), rows.name)


def _table_in(data: bytes) -> Table | None:
    try:
        return read_table(data)
    except TokenfieldsError:
        return None


def _is_metadata(file: LabelsFile) -> bool:
    """Tell whether a table's header names its labels, and does not name its numbers as coordinates."""
    if file.data.startswith(_STRUCTURED):
        return False
    heading = re.split(r"[\r\n]", decode(file.data, file.name), maxsplit=1)[0]
    cells = [names.normal(cell) for cell in re.split(r"[\t,;|]", heading)]
    coordinates = [cell for cell in cells if cell in names.AXES or names.numbered(cell)]
    return len(coordinates) < 3 and any(cell in names.LABEL for cell in cells)
