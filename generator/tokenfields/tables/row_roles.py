"""Decide which rows of a text are titles, comments, the header and the data."""

import re
from collections import Counter

from tokenfields.errors import TokenfieldsError
from tokenfields.tables import names
from tokenfields.tables.numerals import counts_up, is_number, kind
from tokenfields.tables.splitting import Rows
from tokenfields.tables.table import Intake
from tokenfields.text import excerpt

#: The data must begin within this many rows, and show its numbers within this many cells.
_SEARCH_ROWS = 1000
_SEARCH_CELLS = 24

_REMARK_STARTS = frozenset(("", *"#/%-=+:"))
_RULE = re.compile(r"[-=:+|\s]*+")


def find_header_and_body(rows: Rows, intake: Intake) -> tuple[list[str] | None, Rows]:
    """Find the header, if there is one, and the rows of data, all of one width."""
    model = _model_row(rows)
    starts = [
        kind(cells[0]) for cells in rows.cells[:_SEARCH_ROWS] if _is_data(cells) and not _commented(cells)
    ]
    numbers_first = 2 * starts.count("decimal") > len(starts)
    comments = {
        i
        for i, cells in enumerate(rows.cells)
        if cells[0].lstrip()[:1] in _REMARK_STARTS and _is_remark(cells, model, rows.delimiter, numbers_first)
    }
    first = next(i for i, cells in enumerate(rows.cells) if i not in comments and _resembles(cells, model))
    header, start = _find_header(rows, first, model)
    if header is None:
        # Without a header to draw the line, a short row of numbers is a broken row rather than a title.
        start = next(
            i
            for i, cells in enumerate(rows.cells)
            if i == first
            or (i not in comments and _is_broken(cells, model) and not _is_size(cells, rows, model))
        )
    keep = [i for i in range(start, len(rows.cells)) if i not in comments]
    if header is not None:
        # Files that were joined end to end repeat their header.
        keep = [i for i in keep if rows.cells[i] != rows.cells[start - 1]]
    if not keep:
        raise TokenfieldsError("There is a header but no rows. A vocabulary needs at least one token.")
    above = start - (header is not None)
    below = len(rows.cells) - start - len(keep)
    if above:
        intake.ignored.append(f"{above:,} line{'s' * (above > 1)} above the table")
    if below:
        intake.ignored.append(f"{below:,} comment or header line{'s' * (below > 1)} in the table")
    body = rows.select(keep)
    _even_out(header, body)
    return header, body


def _numbers(cells: list[str]) -> int:
    """Count the cells that hold a number, or the NaN that a program wrote for one."""
    return sum(is_number(c) or c.strip().lower() in ("nan", "inf", "-inf") for c in cells[:_SEARCH_CELLS])


def _is_data(cells: list[str]) -> bool:
    """Tell whether a row is mostly numbers, unlike a title that mentions some."""
    words = sum(kind(cell) == "word" for cell in cells[:_SEARCH_CELLS])
    return _numbers(cells) >= max(1, min(3, words))


def _filled(cells: list[str]) -> int:
    """Return the width of a row without the empty cells at its end."""
    return next((index + 1 for index in reversed(range(len(cells))) if cells[index].strip()), 0)


def _commented(cells: list[str]) -> bool:
    return cells[0].lstrip().startswith(("#", "//", "%"))


def _model_row(rows: Rows) -> list[str]:
    """Find a typical row of data: the last of the most common width near the top."""
    top = rows.cells[:_SEARCH_ROWS]
    data = [cells for cells in top if _is_data(cells)]
    data = [cells for cells in data if _numbers(cells) >= 3] or data
    data = [cells for cells in data if not _commented(cells)] or [c for c in data if _numbers(c) >= 3]
    if data:
        width = Counter(map(len, data)).most_common(1)[0][0]
        return max((cells for cells in reversed(data) if len(cells) == width), key=_numbers)
    if len(top) <= 1 or all(map(_commented, top)):
        raise TokenfieldsError("There are no rows of numbers. A vocabulary needs at least one token.")
    second = excerpt(rows.delimiter.join(top[1]))
    raise TokenfieldsError(
        f"There are no rows of numbers: row {rows.lines[1]:,} reads “{second}”. "
        "Each token needs 3 or 4 numbers, separated by commas, semicolons, tabs or spaces."
    )


def _resembles(cells: list[str], model: list[str]) -> bool:
    return cells is model or (_is_data(cells) and _numbers(cells) >= min(3, _numbers(model)))


def _is_broken(cells: list[str], model: list[str]) -> bool:
    """Tell a row of data with missing or misspelt cells from a title."""
    if len(cells) != len(model):
        return _is_data(cells)
    values = (cell for cell in cells[1:_SEARCH_CELLS] if cell.strip())
    return _is_data(cells) or any(kind(cell) in ("decimal", "missing") for cell in values)


def _is_remark(cells: list[str], model: list[str], delimiter: str, numbers_first: bool) -> bool:
    """Recognise a comment or a ruled line. The tokens # and ##ing are neither: numbers follow them."""
    if cells is model:
        return False
    if not _commented(cells):
        return not cells[-1][-1:].isdigit() and _is_rule(cells)
    if kind(cells[0]) == "missing":
        return False
    if len(cells) == 1:
        return not cells[0].lstrip().startswith("##") or " " in cells[0].strip()
    if numbers_first and (len(cells) != len(model) or is_number(cells[0].lstrip("#/% "))):
        return True
    if delimiter == " ":
        return not is_number(cells[1])
    # A word such as ##ing before empty cells is a token that lacks its numbers.
    return _numbers(cells[1:]) == 0 and (len(cells) != len(model) or " " in cells[0].strip())


def _is_rule(cells: list[str]) -> bool:
    """Recognise a line such as |---|---|. A lone dash in each cell stands for a missing value."""
    line = " ".join(cells)
    return _RULE.fullmatch(line) is not None and any(mark in line for mark in ("--", "==", ":-", "-:"))


def _is_size(cells: list[str], rows: Rows, model: list[str]) -> bool:
    """Recognise the "rows dimensions" line that starts a word2vec file."""
    if cells is not rows.cells[0] or cells[1:] != [str(len(model) - 1)] or kind(cells[0]) != "whole":
        return False
    if cells[0] != str(len(rows.cells) - 1):
        raise TokenfieldsError(
            f"Row {rows.lines[0]} announces {excerpt(cells[0])} tokens, but {len(rows.cells) - 1:,} follow. "
            "Is the file cut off?"
        )
    return True


def _find_header(rows: Rows, first: int, model: list[str]) -> tuple[list[str] | None, int]:
    """Return the header and the index of the row after it, given the first row that looks like data."""
    if _is_numbered_header(rows, first):
        return rows.cells[first], first + 1
    above = [(i + 1, _uncommented(rows.cells[i], len(model))) for i in reversed(range(first))]
    for start, cells in above:
        known = sum(map(names.is_known, cells[:_SEARCH_CELLS]))
        if known >= 3 and 2 * known > min(_filled(cells), _SEARCH_CELLS) and not any(map(is_number, cells)):
            return cells, start
    # Names of the user's own count only directly above the data, and at its width.
    for start, cells in above:
        if _is_rule(cells):
            continue
        named = sum(1 for cell in cells if cell.strip())
        fits = _filled(model) <= len(cells) + 1 and _filled(cells) <= len(model)
        full = named >= max(2, sum(1 for cell in model if cell.strip()) - 1)
        if fits and full and not _numbers(cells) and not _is_broken(cells, model):
            # Any sentence splits at its spaces, and one about a token must not cost a coordinate.
            is_prose = (rows.delimiter == " " or _commented(rows.cells[start - 1])) and kind(
                model[0]
            ) == "decimal"
            takes_a_column = any(
                names.normal(cell) in (*names.LABEL, *names.INDEX, *names.STATISTIC) for cell in cells
            )
            if is_prose and (len(cells) != len(model) or (takes_a_column and all(map(is_number, model)))):
                break
            return cells, start
        break
    return None, first


def _uncommented(cells: list[str], width: int) -> list[str]:
    """Read a header as `savetxt` writes it: after a #, and perhaps with another delimiter than the data's."""
    if not _commented(cells) or (cells[0].strip() == "#" and len(cells) == width):
        return cells
    cells = [cells[0].lstrip("#/% "), *cells[1:]]
    if not cells[0]:
        del cells[0]
    if _filled(cells) == 1:
        return re.findall(r"[^\s,;]+", cells[0])
    return cells


def _is_numbered_header(rows: Rows, index: int) -> bool:
    """pandas names its columns 0, 1, 2, 3, which a row of whole numbers may also spell."""
    cells = rows.cells[index]
    numbers = [cell.strip() for cell in cells if is_number(cell)]
    if len(numbers) < 3 or numbers != [str(number) for number in range(len(numbers))]:
        return False
    words = [cell for cell in cells if not is_number(cell)]
    if index > 0 and sum(map(names.is_known, rows.cells[index - 1][:_SEARCH_CELLS])) >= 3:
        return False
    if not all(names.is_known(word) or not word.strip() for word in words):
        return False
    below = rows.cells[index + 1 : index + _SEARCH_ROWS]
    if not below:
        return bool(words)
    if any(word.strip() for word in words) or (not cells[0].strip() and below[0][0].strip()):
        return True
    if any(kind(cell) == "decimal" for row in below for cell in row[:_SEARCH_CELLS]):
        return True
    raise TokenfieldsError(
        f"Row {rows.lines[index]:,} reads {excerpt(', '.join(numbers))}, which may be a header or a token. "
        "Name the columns, such as x,y,z or w0,w1,w2,w3, in its place or above it."
    )


def _even_out(header: list[str] | None, body: Rows) -> None:
    """Bring the header and the rows to one width, where only empty cells at the end make them differ."""
    widths = Counter(map(len, body.cells))
    width = widths.most_common(1)[0][0]
    expected = "most rows have" if widths[width] > 1 else f"row {body.lines[0]:,} has"
    if header is not None:
        if len(header) == width - 1 and _has_row_names(header, body):
            header.insert(0, "")
        width, expected = max(_filled(header), min(width, len(header))), "the header has"
        header[:] = (header + [""] * width)[:width]
    elif all(not cells[-1].strip() for cells in body.cells if len(cells) == width):
        width = max(_filled(cells) for cells in body.cells if len(cells) == width)
    # A gain column is filled in its first rows only.
    least = width - 1 if header and names.normal(header[-1]) in ("gain", "gamma", "") else width
    if set(widths) != {width}:
        for cells, line in zip(body.cells, body.lines, strict=True):
            if len(cells) < least or (len(cells) > width and _filled(cells) > width):
                raise _ragged(cells, line, f"{expected} {width}", len(cells) < width, body)
            cells[width:] = [""] * (width - len(cells))


def _has_row_names(header: list[str], body: Rows) -> bool:
    """R, and pandas when it prints, leave the first column out of the header."""
    top = body.cells[:_SEARCH_ROWS]
    if not any(cells[-1].strip() for cells in top):
        return False
    if all(kind(cells[0]) == "whole" for cells in top):
        return counts_up([cells[0] for cells in top])
    is_label = names.normal(header[0]) in names.LABEL
    return not is_label and all(kind(cells[0]) != "decimal" for cells in top)


def _ragged(cells: list[str], line: int, expected: str, short: bool, body: Rows) -> TokenfieldsError:
    if short:
        advice = " Is the file cut off?" if cells is body.cells[-1] else ""
    elif body.delimiter == ",":
        advice = " A label or a number with a comma in it needs double quotes."
    else:
        advice = " A label with the delimiter in it needs double quotes."
    return TokenfieldsError(
        f"Row {line:,} has {len(cells):,} column{'s' * (len(cells) != 1)}, but {expected}: "
        f"“{excerpt(body.delimiter.join(cells), 60)}”.{advice}"
    )
