"""Read numbers as people and programs spell them."""

import re
from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np

from tokenfields.errors import TokenfieldsError
from tokenfields.geometry.arrays import Floats
from tokenfields.tables.limits import MAX_MAGNITUDE
from tokenfields.tables.table import unusable
from tokenfields.text import excerpt

Kind = Literal["whole", "decimal", "missing", "word"]

_MAX_LENGTH = 400

_WHOLE = re.compile(r"[-+]?(?:0|[1-9][0-9]*+)")
_DECIMAL = re.compile(r"[-+]?(?:[0-9]++[.,][0-9]*+|[.,][0-9]++|[0-9]++(?=[eE]))(?:[eE][-+]?[0-9]++)?")
_MISSING = re.compile(r"(?i)|[-+]?(?:nan|inf|infinity)|na|n/a|<na>|null|none|#[a-z/0]{3,}[!?]|#n/a")
# What Python prints for a scalar, Excel's ="…", and Excel's mark for text.
_WRAPPED = re.compile(r"""(?:tensor|np\.float[0-9]+)\(([^(),]+)\)|="([^"]+)"|'([-+.0-9][^']*)'?""")
_FORTRAN_EXPONENT = re.compile(r"(?<=[0-9.])[dD](?=[-+][0-9])")
_THOUSANDS = re.compile(r"\s*[-+−]?[1-9][0-9]{0,2},[0-9]{3}\s*")


def kind(cell: str) -> Kind:
    """Tell what a cell looks like. 007 is a word, as no program writes a number that way."""
    if len(cell) > _MAX_LENGTH:
        return "word"
    text = _plain(cell)
    if _DECIMAL.fullmatch(text):
        return "decimal"
    if _WHOLE.fullmatch(text):
        return "whole"
    return "missing" if _MISSING.fullmatch(text) else "word"


def is_number(cell: str) -> bool:
    return kind(cell) in ("whole", "decimal")


def counts_up(cells: Sequence[Any]) -> bool:
    """Tell whether the cells are 0, 1, 2, … or 1, 2, 3, …"""
    try:
        first = float(cells[0])
        return first in (0, 1) and all(float(cell) == first + row for row, cell in enumerate(cells))
    except (ValueError, TypeError, OverflowError):
        return False


def parse_columns(
    columns: Sequence[Sequence[Any]], place: Callable[[int, int], str], delimiter: str
) -> Floats:
    """Parse k columns of cells as an (n, k) matrix of finite numbers. `place(row, column)` names a cell."""
    matrix = np.empty((len(columns[0]), len(columns)))
    commas = _has_decimal_commas(columns, place, delimiter)
    for index, column in enumerate(columns):
        values = _parse_quickly(column, commas)
        if values is None:
            values = [_parse(cell, commas) for cell in column]
            if None in values:
                row = values.index(None)
                raise TokenfieldsError(f"{place(row, index)} {_complaint(column[row])}")
        matrix[:, index] = values
    fine = np.abs(matrix) <= MAX_MAGNITUDE
    if not fine.all():
        row, index = divmod(int(fine.argmin()), len(columns))
        raise TokenfieldsError(f"{place(row, index)} {unusable(float(matrix[row, index]))}")
    return matrix


def _plain(cell: str) -> str:
    text = cell.strip().replace("−", "-").replace("–", "-")
    if wrapped := _WRAPPED.fullmatch(text):
        text = wrapped[1] or wrapped[2] or wrapped[3]
    return _FORTRAN_EXPONENT.sub("e", text)


def _has_decimal_commas(
    columns: Sequence[Sequence[Any]], place: Callable[[int, int], str], delimiter: str
) -> bool:
    """One decimal mark holds for the whole file, and 1,234 alone does not tell which."""

    def find(mark: str, unless: re.Pattern[str] | None = None) -> tuple[int, int] | None:
        for index, column in enumerate(columns):
            if delimiter and mark in "".join(column):
                for row, cell in enumerate(column):
                    if mark in cell and is_number(cell) and not (unless and unless.fullmatch(cell)):
                        return row, index
        return None

    def quote(at: tuple[int, int]) -> str:
        return f"{place(*at)} holds “{excerpt(columns[at[1]][at[0]])}”"

    comma = find(",")
    if comma is None:
        return False
    if point := find("."):
        raise TokenfieldsError(
            f"The numbers mix commas and points. {quote(comma)}. {quote(point)}. "
            "Use one decimal mark and no thousands separators."
        )
    if delimiter != ";" and find(",", unless=_THOUSANDS) is None:
        raise TokenfieldsError(
            f"{quote(comma)}, where the comma may mark decimals or thousands. "
            "Use a decimal point and no thousands separators."
        )
    return True


def _parse_quickly(column: Sequence[Any], commas: bool) -> Sequence[float | None] | None:
    """Convert the whole column with `float`, unless that would let through true, 1_0 or foreign digits."""
    types = set(map(type, column))
    if types == {str}:
        joined = "".join(column)
        if "_" in joined or not joined.isascii():
            return None
        if commas:
            column = [cell.replace(",", ".") for cell in column]
    elif not types <= {int, float}:
        return None
    try:
        return list(map(float, column))
    except (ValueError, OverflowError):
        return None


def _parse(cell: object, commas: bool) -> float | None:
    if not isinstance(cell, str | int | float):
        return None
    text = _plain(str(cell))
    if "_" in text or not text.isascii():
        return None
    try:
        return float(text.replace(",", ".") if commas else text)
    except ValueError:
        return None


def _complaint(cell: object) -> str:
    if cell is None or (isinstance(cell, str) and not cell.strip()):
        return f"is {'null' if cell is None else 'empty'}, where a number belongs."
    return f"holds “{excerpt(cell)}”, which is not a number."
