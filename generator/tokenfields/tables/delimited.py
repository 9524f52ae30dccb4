"""Read CSV, TSV and whitespace-separated text as a table."""

import re
from dataclasses import replace

from tokenfields.errors import TokenfieldsError
from tokenfields.geometry.arrays import Floats
from tokenfields.tables.column_roles import Grid, interpret
from tokenfields.tables.limits import check_shape
from tokenfields.tables.numerals import is_number, parse_columns
from tokenfields.tables.row_roles import find_header_and_body
from tokenfields.tables.splitting import Rows, split
from tokenfields.tables.table import DraftTable, Intake
from tokenfields.tables.word2vec import split_word2vec
from tokenfields.text import excerpt

#: More columns than a table of 3 or 4 coordinates plausibly carries along.
_MAX_COLUMNS = 64

_GAIN = re.compile(r"(?is)\s*#\s*(?:gain|gamma)\s*[:=](.*)")
_TOTAL = re.compile(r"(?i)\s*(?:(?:grand )?totals?|sum):?\s*")
_EXPONENT_FORM = re.compile(r"\s*[-+]?[0-9]\.[0-9]+[eE][-+][0-9]{2,}")


def read_delimited(text: str, intake: Intake) -> DraftTable:
    if rows := split_word2vec(text, intake):
        return _read_word2vec(text, rows)
    rows = split(text, intake)
    rows, gain = _take_gain(rows)
    header, body = find_header_and_body(rows, intake)
    width = len(body.cells[0])
    if width > _MAX_COLUMNS:
        words = _MAX_COLUMNS - sum(map(is_number, body.cells[-1][:_MAX_COLUMNS]))
        check_shape((len(body.cells), width - words), intake.wide)
    columns = _columns(header, body, intake)
    if not text.endswith(("\n", "\r")):
        _check_last_number(columns[-1], body.lines[-1])
    grid = Grid(header, columns, lambda row: f"Row {body.lines[row]:,}", body.delimiter)
    draft = interpret(grid, intake)
    if _ends_in_totals(draft):
        raise TokenfieldsError(
            f"Row {body.lines[-1]:,} holds the sums of the rows above it, so it looks like a spreadsheet's "
            "totals. Remove it, or move it up if it is a token."
        )
    if draft.gain is not None:
        if gain is not None:
            raise TokenfieldsError("The file has both a gain line and a gain column. Keep one of them.")
        gain = draft.gain
    elif gain is not None:
        intake.understood.append("gain from the “# gain:” line")
    elif draft.labels and draft.rows.shape[1] == 4 and "gain" in (draft.labels[0], draft.labels[-1]):
        intake.remarks.append("the row “gain” read as a token (a gain is written “# gain: …”)")
    return replace(draft, gain=gain)


def _read_word2vec(text: str, rows: Rows) -> DraftTable:
    labels, *columns = zip(*rows.cells, strict=True)
    if not text.endswith(("\n", "\r")):
        _check_last_number(columns[-1], rows.lines[-1])
    values = parse_columns(columns, lambda row, index: f"Row {rows.lines[row]:,}, column {index + 2}", " ")
    return DraftTable(values, labels)


def _ends_in_totals(draft: DraftTable) -> bool:
    if not draft.labels or len(draft.labels) < 3 or not _TOTAL.fullmatch(str(draft.labels[-1])):
        return False
    sums = draft.rows[:-1].sum(axis=0)
    return bool(sums.any() and abs(sums - draft.rows[-1]).max() <= 0.01 * abs(sums).max())


def _take_gain(rows: Rows) -> tuple[Rows, Floats | None]:
    """Remove the `# gain: …` line, in which any delimiter may separate the numbers."""
    found = [
        (index, match[1])
        for index, cells in enumerate(rows.cells)
        if "#" in cells[0] and (match := _GAIN.match(("," if rows.delimiter == "," else " ").join(cells)))
    ]
    if not found:
        return rows, None
    index, written = found[0]
    line = rows.lines[index]
    if len(found) > 1:
        raise TokenfieldsError(f"Rows {line:,} and {rows.lines[found[1][0]]:,} both give a gain. Keep one.")
    words = [word.strip(",") for word in re.findall(r"[^\s;|\[\]()]+", written) if word.strip(",")]
    if len(words) == 1 or "." in written:
        words = re.findall(r"[^\s,]+", " ".join(words))
    if not words:
        raise TokenfieldsError(f"Row {line:,} announces a gain but has no numbers.")
    gain = parse_columns([words], lambda row, _: f"Row {line:,}, gain value {row + 1}", ";")[:, 0]
    return rows.select([i for i in range(len(rows.cells)) if i != index]), gain


def _columns(header: list[str] | None, body: Rows, intake: Intake) -> list[tuple[str, ...]]:
    """In "1, 2, 3, a" the space belongs to the delimiter, if the header or else every cell has it."""
    columns = list(zip(*body.cells, strict=True))
    if body.delimiter == "|" and not "".join(columns[0] + columns[-1]).strip():
        return [tuple(map(str.strip, column)) for column in columns]
    evidence = [header, body.cells[0][:-1]] if header else body.cells
    if len(columns) > 2 and all(cell.startswith(" ") for cells in evidence for cell in cells[1:] if cell):
        intake.ignored.append("the space beside each delimiter")
        columns[1:] = [tuple(cell.removeprefix(" ") for cell in column) for column in columns[1:]]
        if all(cell.endswith(" ") for cells in evidence for cell in cells[:-1] if cell):
            columns[:-1] = [tuple(cell.removesuffix(" ") for cell in column) for column in columns[:-1]]
    return columns


def _check_last_number(column: tuple[str, ...], line: int) -> None:
    """`savetxt` ends every number with an exponent, and one that lost it is wrong by powers of ten."""
    others = column[-20:-1]
    if others and all(map(_EXPONENT_FORM.fullmatch, others)) and not _EXPONENT_FORM.fullmatch(column[-1]):
        raise TokenfieldsError(
            f"Row {line:,} ends in “{excerpt(column[-1])}”, so the file looks cut off. "
            "If that number is complete, end the row with a line break."
        )
