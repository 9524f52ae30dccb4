"""Split text into rows of cells, by finding the delimiter and honouring quotes."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import NamedTuple

from tokenfields.errors import TokenfieldsError
from tokenfields.tables.limits import check_value_count, too_many_tokens
from tokenfields.tables.names import EXPORT_COLUMNS
from tokenfields.tables.numerals import is_number
from tokenfields.tables.table import Intake

#: In order of preference. A space stands for any run of spaces and tabs.
_DELIMITERS = "\t;,| "
#: Rows beyond the token limit that may be titles and comments.
_SPARE_ROWS = 1000
_SAMPLE_ROWS = 200
_SAMPLE_CHARACTERS = 2**20

#: Room for a row of the widest head.
_MAX_LINE = 2**21

# `str.splitlines` would also break at form feeds and the like, which belong to labels.
_LINE = re.compile(r"[^\r\n]++(?:\r\n?|\n)?|\r\n?|\n")
_WORD = re.compile(r'"((?:[^"]|"")*+)"(?![^ \t\r\n])|([^ \t\r\n]+)')
DECLARATION = re.compile(r'(?i)"?sep=([^\w\r\n"])"?[,;\t]*(?:\r\n?|\n)')


class Rows(NamedTuple):
    """This holds the rows that are not empty, and the line on which each begins."""

    cells: list[list[str]]
    lines: list[int]
    delimiter: str

    def select(self, keep: list[int]) -> "Rows":
        return Rows([self.cells[i] for i in keep], [self.lines[i] for i in keep], self.delimiter)


class _BadQuotes(Exception):
    def __init__(self, line: int, reason: str) -> None:
        super().__init__(f"Row {line:,} {reason}")


@contextmanager
def _long_cells() -> Iterator[None]:
    """`csv` has one limit on a cell for the whole process, and it is below ours on a line."""
    before = csv.field_size_limit(_MAX_LINE)
    try:
        yield
    finally:
        csv.field_size_limit(before)


@_long_cells()
def split(text: str, intake: Intake) -> Rows:
    """Split delimited text, giving up as soon as it has too many rows."""
    limit = intake.max_tokens
    if max(text.count("\n"), text.count("\r")) > 4 * limit:
        raise too_many_tokens(limit=limit)
    if declared := DECLARATION.match(text):
        text, delimiter = "\n" + text[declared.end() :], declared[1]
    else:
        sample = text[:_SAMPLE_CHARACTERS]
        delimiter = max(_DELIMITERS, key=lambda candidate: _score(sample, candidate))
    if delimiter == " ":
        check_value_count(text.count(" ") - text.count("  ") + text.count("\t"), intake.wide)
    else:
        check_value_count(text.count(delimiter), intake.wide)
    try:
        return _collect(text, delimiter, True, limit)
    except _BadQuotes as error:
        # A program that joins cells without quoting writes the token " as it stands.
        edge = re.escape(delimiter) + r"\r\n"
        uses_quotes = re.search(rf'(?<![^{edge}])"[^"\r\n]+"(?![^{edge}])', text)
        cut_off = re.search(rf'(?<![^{edge}])"[^"{edge}]+\Z', text[-4096:])
        if uses_quotes or cut_off:
            raise TokenfieldsError(str(error)) from None
    intake.remarks.append("quotation marks taken literally")
    return _collect(text, delimiter, False, limit)


def _collect(text: str, delimiter: str, quoted: bool, limit: int) -> Rows:
    kept, lines = [], []
    for line, cells in _records(text, delimiter, quoted):
        if cells and (cells[-1].strip() or "".join(cells).strip()):
            kept.append(cells)
            lines.append(line)
            if len(lines) > limit + _SPARE_ROWS:
                raise too_many_tokens(limit=limit)
    return Rows(kept, lines, delimiter)


def _records(text: str, delimiter: str, quoted: bool) -> Iterator[tuple[int, list[str]]]:
    """Yield each row's first line and its cells."""
    if delimiter == " ":
        yield from enumerate(map(_words, lines_of(text)), start=1)
        return
    reader = csv.reader(
        lines_of(text),
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=quoted and _pads_quoted_cells(text[:_SAMPLE_CHARACTERS], delimiter),
        strict=True,
    )
    is_export = text.startswith(",".join(EXPORT_COLUMNS[:5]))
    line = 1
    try:
        for cells in reader:
            if reader.line_num > line and not is_export and _swallows_a_row(cells, delimiter):
                raise _BadQuotes(line, "opens a quotation mark that swallows the rows after it.")
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise _BadQuotes(line, _explain(error)) from None


def lines_of(text: str) -> Iterator[str]:
    for number, match in enumerate(_LINE.finditer(text), start=1):
        if len(line := match[0]) > _MAX_LINE:
            raise TokenfieldsError(
                f"Row {number:,} is {len(line):,} characters long. Is the matrix transposed? "
                "Each token needs a row of its own."
            )
        yield line


def _explain(error: csv.Error) -> str:
    if "end of data" in str(error):
        return "opens a quotation mark that never closes. Is the file cut off?"
    if "field limit" in str(error):
        return f"opens a quotation mark that does not close within {csv.field_size_limit():,} characters."
    return 'has text after a closing quotation mark. Inside quotes, write " as "".'


def _words(line: str) -> list[str]:
    """`csv` has no delimiter that is a run of spaces and tabs."""
    if '"' not in line:
        return list(filter(None, line.rstrip("\r\n").replace("\t", " ").split(" ")))
    return [bare or quoted.replace('""', '"') for quoted, bare in _WORD.findall(line)]


def _pads_quoted_cells(sample: str, delimiter: str) -> bool:
    """Tell whether cells are written as in 1, 2, 3, "a, b"."""
    mark = re.escape(delimiter)
    return f'{delimiter} "' in sample and not re.search(rf'{mark}[^\s"]', re.sub(r'"[^"]*"', '""', sample))


def _swallows_a_row(cells: list[str], delimiter: str) -> bool:
    """Tell whether a quoted cell that spans lines has taken in the numbers of a whole row."""
    return any(
        sum(map(is_number, line.split(delimiter, 16))) >= 3
        for cell in cells
        if "\n" in cell or "\r" in cell
        for line in re.split(r"[\r\n]+", cell, maxsplit=16)
    )


def _score(sample: str, delimiter: str) -> tuple[int, int]:
    """Count the rows of numbers that agree in width, and the numbers that split out, up to three a row."""
    if delimiter not in sample and delimiter != " ":
        return 0, 0
    best = (0, 0)
    for quoted in (True, False):
        numbers, widths = 0, Counter[int]()
        try:
            rows = (cells for _, cells in _records(sample, delimiter, quoted) if any(cells))
            for cells in islice(rows, _SAMPLE_ROWS):
                found = min(3, sum(map(is_number, cells[:24])))
                numbers += found
                widths[len(cells)] += found > 1
        except _BadQuotes:
            best = max(best, (max(widths.values(), default=0), numbers))
        else:
            return max(best, (max(widths.values(), default=0), numbers))
    return best
