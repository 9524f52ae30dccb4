"""Read word2vec's text format: a size line, then each token as it is written, followed by its numbers."""

import re
from itertools import islice

from tokenfields.errors import TokenfieldsError
from tokenfields.tables.limits import check_shape, check_value_count
from tokenfields.tables.numerals import counts_up, is_number, kind
from tokenfields.tables.splitting import Rows, lines_of
from tokenfields.tables.table import Intake
from tokenfields.text import excerpt

_SIZE = re.compile(r"[\r\n]*+([0-9]{1,9})[ \t]([0-9]{1,9})[ \t]*+[\r\n]")
_SAMPLE_ROWS = 200


def split_word2vec(text: str, intake: Intake) -> Rows | None:
    """Return each row's label and its last d fields, or None if the text is some other table."""
    size = _SIZE.match(text)
    if size is None:
        return None
    count, width = int(size[1]), int(size[2])
    check_value_count(text.count(" ") - text.count("  ") + text.count("\t"), intake.wide)
    filled = ((number, line) for number, line in enumerate(lines_of(text), start=1) if line.strip())
    body = list(islice(filled, 1, min(count, intake.max_tokens) + 2))
    sample = [_cells(line, width) for _, line in body[:_SAMPLE_ROWS]]
    if len(body) != count or 2 * sum(_is_plain(cells, width) for cells in sample) <= len(sample):
        return None
    check_shape((count, width), intake.wide)
    rows = Rows([_cells(line, width) for _, line in body], [number for number, _ in body], " ")
    for cells, (number, line) in zip(rows.cells, body, strict=True):
        if len(cells) <= width:
            raise TokenfieldsError(
                f"Row {number:,} needs a token and {width:,} numbers, as the size line says, but reads "
                f"“{excerpt(line.rstrip(), 60)}”.{' Is the file cut off?' * (cells is rows.cells[-1])}"
            )
    if count > 1 and counts_up([cells[0] for cells in rows.cells]):
        return None  # An index, as in any other table.
    intake.understood.append("labels from column 1")
    if spaced := sum(" " in cells[0].strip() for cells in rows.cells):
        intake.remarks.append(f"{spaced:,} of them with a space inside")
    intake.ignored.append("1 line above the table")
    return rows


def _cells(line: str, width: int) -> list[str]:
    """One space or tab ends the label, so that any other belongs to it."""
    spaced = line.rstrip().replace("\t", " ")
    cells = spaced.rsplit(" ", width)
    if "" in cells[1:]:
        cells = spaced.rsplit(None, width)
    return [line[: len(cells[0])], *cells[1:]]


def _is_plain(cells: list[str], width: int) -> bool:
    """Tell a token's row from one with another delimiter, padding, or more numbers than were announced."""
    _, space, last_word = cells[0].rpartition(" ")
    is_label = not space or not cells[0].strip() or (last_word != "" and kind(last_word) != "decimal")
    return is_label and len(cells) > width > 0 and all(is_number(c) and c[-1] != "," for c in cells[1:25])
