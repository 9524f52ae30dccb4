"""Decide which columns of a table hold the coordinates, the labels, the bias, the gain and an index."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from tokenfields.errors import TokenfieldsError
from tokenfields.geometry.arrays import Floats
from tokenfields.tables import names
from tokenfields.tables.limits import check_shape
from tokenfields.tables.numerals import Kind, counts_up, kind, parse_columns
from tokenfields.tables.table import DraftTable, Intake, row_name
from tokenfields.text import excerpt, from_spreadsheet_safe

#: "mixed" is whole numbers with a few words: digit tokens, or a typing mistake.
Content = Literal["whole", "decimal", "mixed", "text", "blank"]

_SAMPLE = 200
#: From this many rows on, a column's pattern is taken to be no accident.
_CONVINCING = 5
_NAME_THEM = "Add a header that names each column, such as label,x,y,z,bias or id,w0,w1,w2,w3."


@dataclass(frozen=True)
class Grid:
    """The columns are equally long. Text has a `delimiter` and strings. Other sources have typed cells."""

    header: Sequence[str] | None
    columns: Sequence[Sequence[Any]]
    row_name: Callable[[int], str] = row_name
    delimiter: str = ""


@dataclass(eq=False)
class _Column:
    title: str
    #: The normal name; None without a header.
    name: str | None
    cells: Sequence[Any] = field(repr=False)
    content: Content


def interpret(grid: Grid, intake: Intake) -> DraftTable:
    """Give each column its role, by name where it has one and otherwise by content."""
    columns = _describe(grid, intake)
    bias = _only(columns, _bias_names(columns), "bias")
    gain = _only(columns, ("gain", "gamma"), "gain")
    label = _named_label(columns)
    reserved = (*names.LABEL, *names.INDEX, *names.STATISTIC)
    free = [c for c in columns if c not in (bias, gain) and (c.name not in reserved or _unnamed_values(c))]
    coordinates = _named_coordinates(free)
    if label is None:
        label = _unnamed_label([c for c in columns if c not in (bias, gain, *(coordinates or ()))], free)
    if coordinates is None:
        numeric = [c for c in free if c is not label and c.content not in ("text", "blank")]
        coordinates, label = _unnamed_coordinates(numeric, label, intake)
    advice = (
        f" If one column is a bias or a label, say so. {_NAME_THEM}" if len(coordinates) in (5, 6) else ""
    )
    if len(coordinates) < 3:
        _blame_text(grid, [c for c in free if c is not label])
    check_shape((len(grid.columns[0]), len(coordinates)), intake.wide, advice)

    values = _numbers(grid, coordinates + ([bias] if bias else []))
    labels = None if label is None else label.cells
    if labels is not None and grid.delimiter and {c.name for c in columns} >= set(names.EXPORT_COLUMNS):
        labels = [from_spreadsheet_safe(cell) if "'" in cell or "\\" in cell else cell for cell in labels]
    for role, column in (("labels", label), ("bias", bias), ("gain", gain)):
        if column:
            intake.understood.append(f"{role} from column {column.title}")
    if order := _id_order(columns):
        values, labels = values[order], None if labels is None else [labels[row] for row in order]
        intake.remarks.append("rows sorted by id")
    _caution_if_pruned(columns, intake)
    used = {label, bias, gain, *coordinates}
    intake.ignored += [_mention(column) for column in columns if column not in used]
    return DraftTable(
        rows=values[:, : len(coordinates)],
        labels=labels,
        bias=values[:, -1] if bias else None,
        gain=_gain(grid, gain, len(coordinates)) if gain else None,
        sorted_by_id=bool(order),
    )


def _caution_if_pruned(columns: list[_Column], intake: Intake) -> None:
    marks = next((column.cells for column in columns if column.name == "pruned"), ())
    if count := sum(str(cell).strip().lower() in ("true", "1") for cell in marks):
        intake.caution = (
            f"The table marks {count:,} token{'s' * (count != 1)} as pruned, and all have been loaded. "
            "A table keeps neither pruning nor β. The JSON report keeps both."
        )


def _describe(grid: Grid, intake: Intake) -> list[_Column]:
    """Return the columns, without those that only a trailing delimiter or a spreadsheet's margin made."""
    # In JSON a string is a word, unless the numbers were written as strings too.
    typed = any(type(cells[0]) in (int, float) for cells in grid.columns)
    columns = []
    gaps: list[str] = []
    for index, cells in enumerate(grid.columns):
        written = grid.header[index].strip() if grid.header else ""
        content = _content(cells, typed)
        if written or content != "blank":
            name = names.normal(written) if grid.header else None
            columns.append(_Column(excerpt(written) or str(index + 1), name, cells, content))
            if gaps and len(columns) > 1:
                intake.ignored += gaps
            gaps = []
        else:
            gaps.append(f"empty column {index + 1}")
    return columns


def _content(cells: Sequence[Any], typed: bool) -> Content:
    def kind_of(cell: object) -> Kind:
        if type(cell) is str:
            return "word" if typed else kind(cell)
        return "decimal" if type(cell) in (int, float) else "missing" if cell is None else "word"

    sample = cells[:: max(1, len(cells) // _SAMPLE)]
    kinds = Counter(map(kind_of, sample))
    if kinds["word"] > kinds["whole"] + kinds["decimal"]:
        return "text"
    if kinds["decimal"]:
        return "decimal"
    if kinds["whole"]:
        return "whole" if counts_up(cells) or "word" not in map(kind_of, set(map(str, cells))) else "mixed"
    spellings = {str(cell).strip().lower() for cell in cells}
    if spellings == {""}:
        return "blank"
    return "decimal" if typed or spellings <= {"", "nan", "inf", "-inf"} else "text"


def _unnamed_values(column: _Column) -> bool:
    """An empty header cell marks pandas' index, but not above fractions."""
    return column.name == "" and column.content == "decimal" and not counts_up(column.cells)


def _bias_names(columns: list[_Column]) -> tuple[str, ...]:
    """The name b means a bias, except in a, b, c."""
    return names.BIAS if any(c.name in ("a", "c", "g") for c in columns) else (*names.BIAS, "b")


def _only(columns: list[_Column], spellings: Sequence[str], role: str) -> _Column | None:
    found = [column for column in columns if column.name in spellings]
    if len(found) > 1:
        raise TokenfieldsError(f"Columns {_list(found)} could each be the {role}. Keep one of them.")
    return found[0] if found else None


def _named_label(columns: list[_Column]) -> _Column | None:
    """Find the best-named column of words. Beside one, a column "token" of numbers holds ids."""
    found = [column for name in names.LABEL for column in columns if column.name == name]
    if not found:
        return None
    best = next((column for column in found if column.content in ("text", "mixed")), found[0])
    return _only(columns, [str(best.name)], "labels")


def _named_coordinates(free: list[_Column]) -> list[_Column] | None:
    """Find x, y, z and perhaps w, or a numbered family such as w0 … w3, in the order of their names."""
    families: dict[str, list[tuple[int, _Column]]] = {}
    for column in free:
        if column.name in names.AXES:
            families.setdefault(" axes", []).append((names.AXES.index(column.name), column))
        elif column.name and (parts := names.numbered(column.name)):
            families.setdefault(parts[0], []).append((parts[1], column))
    complete = [family for family in families.values() if len(family) >= 3]
    if not complete:
        return None
    if len(complete) > 1:
        first, second = (_list([column for _, column in family]) for family in complete[:2])
        raise TokenfieldsError(f"Columns {first} and columns {second} could each be the rows. Keep one set.")
    chosen = [column for _, column in complete[0]]
    for name, count in Counter(column.name for column in chosen).items():
        if count > 1:
            raise TokenfieldsError(f"The header has {count} columns named {excerpt(name)}. Keep one of them.")
    if [column.name for column in chosen] != ["w", "x", "y", "z"]:
        chosen = [column for _, column in sorted(complete[0], key=lambda member: member[0])]
    others = [c for c in free if c not in chosen and c.content in ("whole", "decimal")]
    if len(chosen) == 3 and len(others) == 1 and not counts_up(others[0].cells):
        raise TokenfieldsError(
            f"Column {others[0].title} may be a fourth coordinate beside {_list(chosen)}, or something else. "
            "Name the coordinates w0, w1, w2, w3, or name this column bias, label or id, or remove it."
        )
    return chosen


def _unnamed_label(columns: list[_Column], free: list[_Column]) -> _Column | None:
    """Find the one column of words among `columns`."""
    found = [c for c in columns if c.content == "text" and c.name not in names.STATISTIC]
    numeric = [c for c in free if c.content in ("whole", "decimal")]
    if not found and (len(numeric) >= 4 or [c.content for c in numeric] == ["decimal"] * 3):
        found = [c for c in columns if c.content == "mixed"]
    if not found:
        return next((c for c in columns if c.content == "mixed" and c.name in names.INDEX), None)
    if len(found) > 1 and len(numeric) >= 3:
        raise TokenfieldsError(f"Columns {_list(found)} all hold text. Name one of them label in a header.")
    # Words in the midst of the numbers are more likely numbers in a spelling that is not understood.
    inner = [c for c in free if c is found[0] or (c in numeric and not counts_up(c.cells))][1:-1]
    if found[0].name is None and found[0] in inner:
        found[0].content = "decimal"
        return None
    return found[0]


def _unnamed_coordinates(
    numeric: list[_Column], label: _Column | None, intake: Intake
) -> tuple[list[_Column], _Column | None]:
    """Set aside an index or numeric labels at either edge, where the content leaves no doubt."""
    if len(numeric) < 4:
        return numeric, label
    count = len(numeric[0].cells)
    for edge, rest in ((numeric[0], numeric[1:]), (numeric[-1], numeric[:-1])):
        stands_out = edge.content == "whole" and all(column.content == "decimal" for column in rest)
        if count > 1 and counts_up(edge.cells):
            if len(rest) >= 4 or (stands_out and count >= 3):
                return rest, label
            if count < _CONVINCING:
                intake.remarks.append(f"column {edge.title} taken as a coordinate although it counts up")
                continue
            raise TokenfieldsError(
                f"Column {edge.title} counts up, so it may be an index or a coordinate. {_NAME_THEM}"
            )
        if stands_out and len(set(edge.cells)) == count:
            if len(rest) >= 4 and label is None and edge is numeric[0]:
                return rest, edge
            if count >= _CONVINCING:
                raise TokenfieldsError(
                    f"Column {edge.title} holds distinct whole numbers beside fractions, so it may be ids, "
                    f"labels or a coordinate. {_NAME_THEM}"
                )
    return numeric, label


def _blame_text(grid: Grid, columns: list[_Column]) -> None:
    """Where numbers are lacking, name the first cell that should have been one."""
    if len(columns) >= 3:
        _numbers(grid, columns)


def _numbers(grid: Grid, columns: list[_Column]) -> Floats:
    return parse_columns(
        [column.cells for column in columns],
        lambda row, index: f"{grid.row_name(row)}, column {columns[index].title}",
        grid.delimiter,
    )


def _gain(grid: Grid, column: _Column, width: int) -> Floats:
    """A gain column has its d values at the top, as one would type them beside a table."""
    if any(cell is not None and str(cell).strip() for cell in column.cells[width:]):
        raise TokenfieldsError(
            f"Column {column.title} has more than {width} values. A gain has one value per dimension, "
            "not one per token."
        )
    return _numbers(grid, [_Column(column.title, column.name, column.cells[:width], "decimal")])[:, 0]


def _id_order(columns: list[_Column]) -> list[int] | None:
    """Return the rows' order by id, if an id column holds 0 … n − 1 in another order."""
    for column in columns:
        if column.name in names.TOKEN_ID and not counts_up(column.cells):
            try:
                ids = np.array([float(cell) for cell in column.cells])
            except (ValueError, TypeError, OverflowError):
                continue
            order = ids.argsort()
            if (ids[order] == np.arange(len(ids))).all():
                return [int(row) for row in order]
    return None


def _mention(column: _Column) -> str:
    is_index = column.name == "" or (column.name is None and counts_up(column.cells))
    return f"{'index ' * is_index}column {column.title}"


def _list(columns: list[_Column]) -> str:
    return ", ".join(column.title for column in columns[:6]) + ", …" * (len(columns) > 6)
