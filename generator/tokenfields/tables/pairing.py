"""Decide which of two files holds the rows, and which their labels."""

from collections.abc import Sequence
from typing import NamedTuple

from tokenfields.errors import TokenfieldsError
from tokenfields.tables.labels import LabelsFile
from tokenfields.tables.reader import read_table
from tokenfields.tables.table import Table
from tokenfields.text import excerpt


class Pair(NamedTuple):
    table: Table
    #: Of the file with the rows.
    name: str


def read_pair(files: Sequence[tuple[bytes, str]]) -> Pair:
    """Read two files, each given as (content, name), in either order."""
    first, second = (LabelsFile(*file) for file in files)
    both = f"{excerpt(first.name, 200)} and {excerpt(second.name, 200)}"
    holders = [file for file in (first, second) if not file.lacks_coordinates()]
    if len(holders) != 1:
        # A glance can mislead: labels may stand beside several figures, and rows under many comments.
        problem = (
            "are not one file of rows and one of labels. Open one vocabulary at a time"
            if holders
            else "both hold labels. One of them must have 3 or 4 numbers in each row"
        )
        holders = [file for file in (first, second) if _is_bare(file)]
        if len(holders) != 1:
            raise TokenfieldsError(f"{both} {problem}.")
    rows = holders[0]
    return Pair(read_table(rows.data, rows.name, labels=second if rows is first else first), rows.name)


def _is_bare(file: LabelsFile) -> bool:
    try:
        return read_table(file.data, file.name).labels is None
    except TokenfieldsError:
        return False
