"""Read labels from a file of their own, such as the `metadata.tsv` of Embedding Projector."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import dropwhile, islice
from typing import NamedTuple

from numpy.lib.format import MAGIC_PREFIX

from tokenfields.errors import TokenfieldsError
from tokenfields.tables import names, npy, npz
from tokenfields.tables.json_text import parse_json
from tokenfields.tables.limits import MAX_HEAD_TOKENS, MAX_TEXT_BYTES, too_many_tokens
from tokenfields.tables.numerals import counts_up, kind
from tokenfields.tables.other_formats import refuse_other_formats
from tokenfields.tables.splitting import DECLARATION, lines_of
from tokenfields.tables.table import checked_labels
from tokenfields.text import decode, excerpt, from_spreadsheet_safe

_SAMPLE = 200
# A bracket alone on its line may be a token, so JSON must also go on or end as JSON does.
_JSON = re.compile(r'\s*+(?:\[\s*+["\[{]|\{\s*+"[^\n]*:|\[\s*+[-0-9][-+.0-9eE]*+\s*+,)')
_HEADINGS = (*names.LABEL, *filter(None, names.INDEX), *names.STATISTIC)
_PARTS = (*names.BIAS, *names.BIAS_KEYS, *names.GAIN, *names.NORM_BIAS)
_WHERE_A_BIAS_GOES = "A bias or a gain goes in the rows' own file, as a column or a key of that name."
_NUMBERS = (
    f"It holds numbers, so it may be a bias or a gain. {_WHERE_A_BIAS_GOES} "
    "If the numbers are labels, put them under the heading label, or save them with dtype=str."
)


class Labels(NamedTuple):
    labels: tuple[str, ...]
    #: Where they came from, and what was left out, in words that go on from a summary.
    remark: str
    #: The same, as earlier releases wrote it.
    former_remark: str

    def added_to(self, summary: str, replacing: bool, formerly: bool = False) -> str:
        remark = self.former_remark if formerly else self.remark
        return f"{summary}; {remark}{', in place of the earlier ones' if replacing else ''}"


class _Reading(NamedTuple):
    """A reading is one way to understand a file."""

    labels: Sequence[object]
    remarks: tuple[str, ...] = ()
    #: The file itself says that these are labels, by a column's name, a key, or their type.
    declared: bool = False
    #: The name of a column beside them that would change the logits, and is not read.
    unread: str = ""


class LabelsFile(NamedTuple):
    data: bytes
    name: str
    #: The user gave it as labels, and did not just choose it among other files.
    explicit: bool = True

    def read(self, count: int) -> Labels:
        """Return the labels of `count` tokens, by id. That count tells whether there is a header."""
        name = excerpt(self.name, 200) or "the pasted text"
        sizes = []
        try:
            for reading in self._readings():
                self._refuse_numbers(reading)
                if len(reading.labels) == count:
                    now, formerly = (
                        f"labels from {name} ({', '.join(remarks)})" if remarks else f"labels from {name}"
                        for remarks in (reading.remarks, reading.remarks + former_remarks(self.data))
                    )
                    return Labels(checked_labels(reading.labels, count), now, formerly)
                sizes.append(len(reading.labels))
        except TokenfieldsError as error:
            raise TokenfieldsError(f"The labels in {name} cannot be read. {error}") from None
        raise TokenfieldsError(
            f"There {'is 1 row' if count == 1 else f'are {count:,} rows'}, and {name} has {sizes[0]:,} "
            f"label{'s' * (sizes[0] != 1)}. Give one per token. A header must name its column label."
        )

    def _refuse_numbers(self, reading: _Reading) -> None:
        """Refuse what may as well be a bias or a gain, which would be lost if it were taken for labels."""
        if reading.unread and not self.explicit:
            raise TokenfieldsError(f"Its column {reading.unread} would not be read. {_WHERE_A_BIAS_GOES}")
        cells = [text for cell in reading.labels if (text := str(cell).strip())]
        if reading.declared or not cells:
            return
        # Comments or a heading may stand above the numbers, and a mistake among them.
        cells = list(dropwhile(lambda cell: cell.startswith(("#", "%")) or names.key(cell) in _PARTS, cells))
        kinds = Counter(map(kind, cells[:: max(1, len(cells) // _SAMPLE)]))
        if 2 * kinds["decimal"] > kinds.total():
            raise TokenfieldsError(_NUMBERS)
        may_be_bias = kinds["decimal"] or (kinds["whole"] and not self.explicit and not counts_up(cells))
        if may_be_bias and all(kind(cell) != "word" for cell in cells):
            raise TokenfieldsError(_NUMBERS)

    def lacks_coordinates(self) -> bool:
        """Tell whether this can only be labels, and so is not a vocabulary with a mistake in it."""
        try:
            next(self._readings())
            if self.data.startswith(MAGIC_PREFIX) or _is_json(text := decode(self.data, self.name)):
                return True
            rows = [re.findall(r"[^\s,;|\[\]()]+", line) for line in islice(lines_of(text), _SAMPLE)]
        except TokenfieldsError:
            return False
        has_heading = any(names.normal(cell) in names.LABEL for cell in rows[0])
        kinds = [[kind(cell) for cell in cells] for cells in rows if cells]
        numeric = [
            row.count("decimal") > 1
            or len(row) - row.count("word") > 2
            or (row == ["whole"] * 2 and not has_heading)
            for row in kinds
        ]
        return 4 * sum(numeric) < len(numeric)

    def _readings(self) -> Iterator[_Reading]:
        """Yield at least one reading of the file, with the likeliest first."""
        if self.data.startswith(MAGIC_PREFIX):
            stream = io.BytesIO(self.data)
            header = npy.read_header(stream, len(self.data), "The .npy file")
            if header.dtype.kind in "fV" and (header.dtype.names or len(header.shape) != 1):
                raise TokenfieldsError("The array holds fractions or records. Save labels with dtype=str.")
            values = npy.to_list(npy.load(stream, header, MAX_TEXT_BYTES), header.what)
            yield _Reading(values, declared=header.dtype.kind in "US")
            return
        if self.data.startswith(npz.MAGIC):
            raise TokenfieldsError("This is an archive or a workbook. Save labels as text, JSON or .npy.")
        refuse_other_formats(self.data[:4096])
        text = decode(self.data, "The file")
        if max(text.count("\n"), text.count("\r")) > 2 * MAX_HEAD_TOKENS:
            raise too_many_tokens(limit=MAX_HEAD_TOKENS)
        yield from [_from_json(text)] if _is_json(text) else _from_text(text)


def former_remarks(data: bytes) -> tuple[str, ...]:
    """Return what earlier releases said of a file's encoding. Their links' names depend on these words."""
    encoding = json.detect_encoding(data[:4])[:6].upper()
    return (f"read as {encoding}",) if encoding in ("UTF-16", "UTF-32") else ()


def _is_json(text: str) -> bool:
    return bool(_JSON.match(text)) and (text.rstrip().endswith(("]", "}")) or text.count('",') > 1)


def _from_json(text: str) -> _Reading:
    """Read a list, a list under a key such as `labels`, or a tokenizer's mapping between tokens and ids."""
    document = parse_json(text, wide=True)
    declared = isinstance(document, dict)
    if isinstance(document, dict):
        keys = [key for key, value in document.items() if isinstance(value, list)]
        if len(keys) == len(document) == 1 and names.normal(keys[0]) in names.LABEL:
            document = document[keys[0]]
        elif any(names.key(key) in _PARTS for key in keys):
            raise TokenfieldsError(_WHERE_A_BIAS_GOES)
        elif all(type(value) is int for value in document.values()):
            document = _by_id(list(document), list(map(str, document.values())))
        elif all(type(value) is str for value in document.values()):
            document = _by_id(list(document.values()), list(document))
    if not isinstance(document, list) or any(isinstance(item, list | dict) for item in document):
        raise TokenfieldsError("In JSON, give a list of strings, or map the tokens to the ids 0, 1, 2, …")
    return _Reading(document, declared=declared or all(isinstance(item, str) for item in document))


def _by_id(labels: Sequence[str], ids: Sequence[str]) -> list[str] | None:
    """Return the labels in order, if the ids are 0 … n − 1."""
    found = dict(zip(map(str.strip, ids), labels, strict=True))
    order = list(map(str, range(len(labels))))
    return [found[token] for token in order] if found.keys() == set(order) else None


def _from_text(text: str) -> Iterator[_Reading]:
    if declared := DECLARATION.match(text):
        text = text[declared.end() :]
    lines = [line.rstrip("\r\n") for line in lines_of(text.rstrip("\r\n"))]
    if not any(lines):
        raise TokenfieldsError("The file is empty.")
    # In a single column of numbers, a comma marks decimals.
    delimiters = "\t;" if all(kind(line) != "word" for line in lines[:_SAMPLE]) else "\t;,"
    for delimiter in declared[1] if declared else delimiters:
        splits = _unquoted(text, delimiter) or [], [line.split(delimiter) for line in lines]
        filled = ([cells for cells in rows if "".join(cells).strip()] for rows in splits)
        tables = [rows for rows in filled if _is_table(rows, delimiter)]
        for rows in tables:
            yield from _from_columns(rows)
        if tables:
            return
    tabs = [number for number, line in enumerate(lines, start=1) if "\t" in line.strip()]
    if 2 * len(tabs) > len(lines):
        width = lines[tabs[0] - 1].count("\t")
        odd = next(number for number, line in enumerate(lines, start=1) if line.count("\t") != width)
        raise TokenfieldsError(f"Row {odd:,} does not have {width + 1} columns, as row {tabs[0]:,} does.")
    single = _unquoted(text, ",")
    if single and max(map(len, single)) == 1:
        lines = ["".join(cells) for cells in single]
    yield from _from_lines(lines)
    for kept in (list(filter(None, lines)), list(filter(str.strip, lines))):
        for reading in _from_lines(kept) if 0 < len(kept) < len(lines) else ():
            yield reading._replace(remarks=(*reading.remarks, "ignored empty rows"))


def _unquoted(text: str, delimiter: str) -> list[list[str]] | None:
    """Split into cells, if a CSV writer put the quotes there: around all text, or only where needed."""
    if '"' not in text:
        return None
    text = text.rstrip("\r\n")
    try:
        rows = list(csv.reader(lines_of(text), delimiter=delimiter, strict=True))
    except csv.Error:
        return None
    quoted = re.findall(r'"(?:[^"]|"")*+"', text)
    needed = all(re.search(r'[",;\t\r\n]|\A\s|\s\Z|\A\Z', cell[1:-1]) for cell in quoted)
    return rows if needed or len(quoted) >= sum(map(any, rows)) - _is_header(rows[0]) else None


def _is_table(rows: list[list[str]], delimiter: str) -> bool:
    """Commas may belong to labels, so they make columns only under a header or beside numbers."""
    if len(set(map(len, rows))) != 1 or len(rows[0]) < 2:
        return False
    return (
        delimiter == "\t"
        or _is_header(rows[0])
        or any(_is_numeric(column[1:] or column) or not any(column) for column in zip(*rows, strict=True))
    )


def _is_header(cells: Sequence[str]) -> bool:
    return any(names.normal(cell) in _HEADINGS for cell in cells)


def _is_numeric(column: Sequence[str]) -> bool:
    return all(kind(cell) in ("whole", "decimal") for cell in column[:: max(1, len(column) // _SAMPLE)])


def _from_lines(lines: list[str]) -> Iterator[_Reading]:
    # Embedding Projector writes no header above a single column, and "word" may well be a token.
    if names.normal(lines[0]) not in (*names.LABEL, "0") or counts_up(lines):
        yield _Reading(lines)
        return
    yield _Reading(lines[1:], (f"column {excerpt(lines[0])}",), names.normal(lines[0]) in names.LABEL)
    yield _Reading(lines, (f"the first row, “{excerpt(lines[0])}”, taken as a label and not a header",))


def _from_columns(rows: list[list[str]]) -> Iterator[_Reading]:
    first, columns = rows[0], list(zip(*rows[1:], strict=True))
    # Words above numbers are a header, whatever they say, and a number above numbers is none.
    above = [cell for cell, column in zip(first, columns, strict=False) if _is_numeric(column)]
    is_label = any(names.normal(cell) in names.LABEL for cell in first)
    if columns and (not above or not _is_numeric(above)):
        yield _chosen(first, columns)
    if not columns or (_is_numeric(above) if above else not is_label):
        yield _chosen(None, list(zip(*rows, strict=True)))


def _chosen(header: list[str] | None, columns: list[tuple[str, ...]]) -> _Reading:
    """Choose the best-named column of words, or else the first."""
    titles = [excerpt(cell.strip()) or str(k + 1) for k, cell in enumerate(header or [""] * len(columns))]
    keys = [names.normal(cell) for cell in header or ()]
    named = [keys.index(name) for name in names.LABEL if name in keys]
    filled = [k for k, column in enumerate(columns) if any(column)]
    words = [k for k in filled if not _is_numeric(columns[k])]
    plain = [k for k in filled if not counts_up(columns[k])]
    chosen = [*(k for k in named if k in words), *named, *words, *plain, 0][0]
    labels: Sequence[str] = columns[chosen]
    remarks = [f"column {titles[chosen]}"]
    if not any(labels):
        raise TokenfieldsError(f"Column {titles[chosen]} is empty.")
    if chosen not in named and "decimal" in map(kind, labels[:_SAMPLE]) and chosen not in words:
        raise TokenfieldsError("No column holds text. If numbers are the labels, name their column label.")
    if header and chosen and all(cell.startswith(" ") for cell in (header[chosen], *labels)):
        labels = [cell[1:] for cell in labels]
        remarks.append("ignored the space after each delimiter")
    if {"id", "label", "area"} <= set(keys):  # a token table that we wrote
        labels = list(map(from_spreadsheet_safe, labels))
    for k, key in enumerate(keys):
        if key in names.TOKEN_ID and not counts_up(columns[k]) and (ordered := _by_id(labels, columns[k])):
            labels = ordered
            remarks.append("sorted by id")
            break
    if others := [titles[k] for k in filled if k != chosen]:
        remarks.append(f"ignored column {', '.join(others[:6])}" + ", …" * (len(others) > 6))
    unread = [titles[k] for k, key in enumerate(keys) if key in (*names.BIAS, "gain") and k != chosen]
    return _Reading(labels, tuple(remarks), chosen in named, unread[0] if unread else "")
