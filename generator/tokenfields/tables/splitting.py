"""Text to rows of cells: finding the delimiter, and honouring quotes."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from tokenfields.geometry.errors import TokenfieldsError
from tokenfields.tables.limits import MAX_HEAD_TOKENS, MAX_TOKENS, check_value_count, too_many_tokens
from tokenfields.tables.numerals import is_number
from tokenfields.tables.table import Reading
from tokenfields.tables.text import EXPORT_COLUMNS

#: In order of preference. A space stands for any run of spaces and tabs.
_DELIMITERS = "\t;,| "
#: Rows beyond the token limit that may be titles and comments.
_SPARE_ROWS = 1000
_SAMPLE_ROWS = 200
_SAMPLE_CHARACTERS = 2**20

# Not `str.splitlines` and `str.split`, which also break at characters that belong to labels.
_LINE = re.compile(r"[^\r\n]++(?:\r\n?|\n)?|\r\n?|\n")
_WORD = re.compile(r'"((?:[^"]|"")*+)"(?![^ \t\r\n])|([^ \t\r\n]+)')
_BARE_WORD = re.compile(r"[^ \t\r\n]+")
_DECLARATION = re.compile(r'(?i)"?sep=([^\w\r\n"])"?[,;\t]*(?:\r\n?|\n)')


class Rows(NamedTuple):
    """The rows that are not empty, and the line on which each begins."""

    cells: list[list[str]]
    lines: list[int]
    delimiter: str

    def select(self, keep: list[int]) -> "Rows":
        return Rows([self.cells[i] for i in keep], [self.lines[i] for i in keep], self.delimiter)


class _BadQuotes(Exception):
    def __init__(self, line: int, reason: str) -> None:
        super().__init__(f"Row {line:,} {reason}")


def split(text: str, reading: Reading) -> Rows:
    """Split delimited text, giving up as soon as it has too many rows."""
    limit = MAX_HEAD_TOKENS if reading.wide else MAX_TOKENS
    if max(text.count("\n"), text.count("\r")) > 4 * limit:
        raise too_many_tokens(limit=limit)
    if declared := _DECLARATION.match(text):
        text, delimiter = "\n" + text[declared.end() :], declared[1]
    else:
        sample = text[:_SAMPLE_CHARACTERS]
        delimiter = max(_DELIMITERS, key=lambda candidate: _score(sample, candidate))
    if delimiter == " ":
        check_value_count(text.count(" ") - text.count("  ") + text.count("\t"), reading.wide)
    else:
        check_value_count(text.count(delimiter), reading.wide)
    try:
        return _collect(text, delimiter, True, limit)
    except _BadQuotes as error:
        # A program that joins cells without quoting writes the token " as it stands.
        edge = re.escape(delimiter) + r"\r\n"
        uses_quotes = re.search(rf'(?<![^{edge}])"[^"\r\n]+"(?![^{edge}])', text)
        cut_off = re.search(rf'(?<![^{edge}])"[^"{edge}]+\Z', text[-4096:])
        if uses_quotes or cut_off or '"' not in text:
            raise TokenfieldsError(str(error)) from None
    reading.remarks.append("quotation marks taken literally")
    try:
        return _collect(text, delimiter, False, limit)
    except _BadQuotes as error:
        raise TokenfieldsError(str(error)) from None


def _collect(text: str, delimiter: str, quoted: bool, limit: int) -> Rows:
    rows = Rows([], [], delimiter)
    for line, cells in _records(text, delimiter, quoted):
        if cells and (cells[-1].strip() or "".join(cells).strip()):
            rows.cells.append(cells)
            rows.lines.append(line)
            if len(rows.lines) > limit + _SPARE_ROWS:
                raise too_many_tokens(limit=limit)
    return rows


def _records(text: str, delimiter: str, quoted: bool) -> Iterator[tuple[int, list[str]]]:
    lines = map(re.Match.group, _LINE.finditer(text))
    if delimiter == " ":
        yield from enumerate(map(_words, lines), start=1)
        return
    reader = csv.reader(
        lines,
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=quoted and _pads_quoted_cells(text[:_SAMPLE_CHARACTERS], delimiter),
        strict=True,
    )
    line, is_export = 1, text.startswith(",".join(EXPORT_COLUMNS[:5]))
    try:
        for cells in reader:
            if reader.line_num > line and not is_export and _swallows_a_row(cells, delimiter):
                raise _BadQuotes(line, "opens a quotation mark that swallows the rows after it.")
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if "end of data" in str(error):
            raise _BadQuotes(line, "opens a quotation mark that never closes. Is the file cut off?") from None
        if "field limit" in str(error):
            raise _BadQuotes(line, f"has a cell of over {csv.field_size_limit():,} characters.") from None
        raise _BadQuotes(
            line, 'has text after a closing quotation mark. Inside quotes, write " as "".'
        ) from None


def _words(line: str) -> list[str]:
    if '"' not in line:
        return _BARE_WORD.findall(line)
    return [bare or quoted.replace('""', '"') for quoted, bare in _WORD.findall(line)]


def _pads_quoted_cells(sample: str, delimiter: str) -> bool:
    """Whether cells are written as in 1, 2, 3, "a, b"."""
    mark = re.escape(delimiter)
    return f'{delimiter} "' in sample and not re.search(rf'{mark}[^\s"]', re.sub(r'"[^"]*"', '""', sample))


def _swallows_a_row(cells: list[str], delimiter: str) -> bool:
    """Whether a quoted cell that spans lines has taken in the numbers of a whole row."""
    return any(
        sum(map(is_number, line.split(delimiter, 16))) >= 3
        for cell in cells
        if "\n" in cell or "\r" in cell
        for line in re.split(r"[\r\n]+", cell, maxsplit=16)
    )


def _score(sample: str, delimiter: str) -> tuple[int, int]:
    """How many rows of numbers agree in width, and how many numbers are set free, up to three a row."""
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
