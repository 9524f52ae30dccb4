"""Read the documents of a file: all of them, or only those that lie in some ranges of its bytes."""

import io
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import IO, Any

from tokenfields.errors import TokenfieldsError
from tokenfields.models.corpus.documents import Document, Place, document_of, is_chat, text_chunk, used_keys
from tokenfields.models.corpus.files import ARROW, JSON, JSON_LINES, PARQUET, TEXT, File
from tokenfields.models.sources.wrappers import cause_of
from tokenfields.text import SAVE_AS_UTF8, decode, excerpt, plain_line_ends

#: A JSON value is parsed whole, so its size has a limit.
MOST_JSON_BYTES = 64_000_000
_BATCH_ROWS = 64
_STEP_BYTES = 1 << 16

Ranges = Sequence[tuple[int, int]]


def all_documents(file: File) -> Iterator[Document]:
    if file.format not in (TEXT, JSON_LINES):
        yield from (document for _, _, document in documents_at(file, [(0, file.size)]))
    elif file.format == TEXT:
        yield text if (text := _whole_text(file)).strip() else ""
    else:
        for number, line in enumerate(_whole_text(file).split("\n"), 1):
            yield _from_line(line, partial("{}, line {:,}".format, file, number))


def documents_at(file: File, ranges: Ranges) -> Iterator[tuple[float, float, Document]]:
    """Yield the records that overlap some sorted ranges of bytes, each with its own start and stop.

    The records of a JSON array and the rows of a table are taken to be equally long.
    """
    if file.format == JSON_LINES:
        for start, line in _lines_at(file, ranges):
            place = partial(_line_number, file, start)
            _check_json_size(len(line), place)
            yield start, start + len(line), _from_line(_utf8(line, place), place)
        return
    for index, count, record in (_items_at if file.format == JSON else _rows_at)(file, ranges):
        place = partial("{}, record {:,}".format, file, index + 1)
        yield index * file.size / count, (index + 1) * file.size / count, document_of(record, place)


def text_chunks(file: File, indices: Sequence[int], count: int) -> Iterator[str]:
    """Yield some of the `count` chunks of a plain text. Its bytes are cut first, and decoded after."""

    @lru_cache(1)  # Neighbouring chunks share a range, and seeking back is slow in gzip.
    def read(start: int, stop: int) -> str:
        stream.seek(start)
        return stream.read(stop - start).decode("latin-1")

    with file.open() as stream:
        for index in indices:
            place = partial("{}, near byte {:,},".format, file, index * file.size // count)
            yield plain_line_ends(_utf8(text_chunk(read, file.size, index, count).encode("latin-1"), place))


def not_utf8(place: str) -> TokenfieldsError:
    return TokenfieldsError(f"{place} is not valid UTF-8, which a large corpus must be. {SAVE_AS_UTF8}")


def _utf8(data: bytes, place: Place) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise not_utf8(place()) from None


def _whole_text(file: File) -> str:
    with file.open() as stream:
        return plain_line_ends(decode(stream.read(), file.path))


def _lines_at(file: File, ranges: Ranges) -> Iterator[tuple[int, bytes]]:
    at = 0
    with file.open() as stream:
        for start, stop in ranges:
            if start > at and not file.is_gzip:
                at = stream.seek(_line_start(stream, start))
            while at < stop and (line := stream.readline(MOST_JSON_BYTES + 1)):
                if at + len(line) > start or len(line) > MOST_JSON_BYTES:
                    yield at, line
                at += len(line)


def _line_start(stream: IO[bytes], at: int) -> int:
    for stop in range(at, 0, -_STEP_BYTES):
        start = stream.seek(max(0, stop - _STEP_BYTES))
        if (found := stream.read(stop - start).rfind(b"\n")) >= 0:
            return start + found + 1
    return 0


def _line_number(file: File, at: int) -> str:
    """Name the line that starts at a byte. This reads all that comes before it, so it is for messages."""
    with file.open() as stream:
        before = (stream.read(min(_STEP_BYTES, at - start)) for start in range(0, at, _STEP_BYTES))
        number = 1 + sum(data.count(b"\n") for data in before)
    return f"{file}, line {number:,}"


def _from_line(line: str, place: Place) -> Document:
    line = line.lstrip("\ufeff")  # Files that were joined have a byte-order mark at each seam.
    return document_of(_parsed(line, place), place) if line.strip() else ""


def _parsed(text: str, place: Place, is_file: bool = False) -> object:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        where = f"{place()}, line {error.lineno:,}" if is_file else place()
        cause = f"{error.msg.removesuffix(' at')} at column {error.colno:,}"
        raise TokenfieldsError(f"{where} is not valid JSON: {cause}.") from None
    except (ValueError, RecursionError) as error:
        raise TokenfieldsError(f"{place()} cannot be read as JSON: {excerpt(error, 100)}") from None


def _check_json_size(size: int, place: Place) -> None:
    if size > MOST_JSON_BYTES:
        raise TokenfieldsError(
            f"{place()} is one JSON value of over {MOST_JSON_BYTES / 1e6:.0f} MB, which is the limit. "
            "Put each record on its own line, as `jq -c '.[]' FILE > FILE.jsonl` does."
        )


def _indices(file: File, ranges: Ranges, count: int) -> list[int]:
    """Return which of `count` equally long records overlap the ranges."""
    size = file.size or 1
    spans = (range(start * count // size, -(-stop * count // size)) for start, stop in ranges)
    return sorted({index for span in spans for index in span})


def _items_at(file: File, ranges: Ranges) -> Iterator[tuple[int, int, object]]:
    _check_json_size(file.size, file.__str__)
    whole = _parsed(_whole_text(file), file.__str__, is_file=True)
    records = whole if isinstance(whole, list) and not is_chat(whole) else [whole]
    return ((index, len(records), records[index]) for index in _indices(file, ranges, len(records)))


def measured(file: File) -> File:
    """Give a file the size of its text. A gzip file is read through, and a table's size is estimated."""
    if file.is_gzip:
        with file.open() as stream:
            return file._replace(size=stream.seek(0, io.SEEK_END))
    if file.format not in (PARQUET, ARROW):
        return file
    with _row_groups(file) as groups:
        count = sum(rows for rows, _, _ in groups)
        first = next((batch for rows, _, batches in groups if rows for batch in batches()), None)
    guess = count * first.nbytes // len(first) if first else 0
    return file._replace(size=max(count, guess, sum(size for _, size, _ in groups)))


def _rows_at(file: File, ranges: Ranges) -> Iterator[tuple[int, int, object]]:
    with _row_groups(file) as groups:
        count, stop = sum(rows for rows, _, _ in groups), 0
        wanted = _indices(file, ranges, count)[::-1]
        for rows, _, batches in groups:
            start, stop, unread = stop, stop + rows, batches()
            while wanted and wanted[-1] < stop:
                batch = next(unread)
                while wanted and wanted[-1] < start + len(batch):
                    (row,) = batch.slice(wanted[-1] - start, 1).to_pylist()
                    yield wanted.pop(), count, {key: _without_nulls(value) for key, value in row.items()}
                start += len(batch)


def _without_nulls(value: object) -> object:
    """Drop the nulls with which a table fills the keys that only other rows have."""
    if isinstance(value, dict):
        return {key: _without_nulls(v) for key, v in value.items() if v is not None or key == "content"}
    return list(map(_without_nulls, value)) if isinstance(value, list) else value


@contextmanager
def _row_groups(file: File) -> Iterator[list[tuple[int, int, Any]]]:
    """Open a table, and give each row group's rows, its bytes, and a function that yields its batches."""
    try:
        import pyarrow.parquet
    except ImportError:
        raise TokenfieldsError(f"{file} is {file.format}, which needs `pip install pyarrow`.") from None
    with file.open() as stream:
        try:
            if file.format == ARROW:
                data = pyarrow.py_buffer(file.content) if file.content else pyarrow.memory_map(file.path)
                reader = pyarrow.ipc.open_file if stream.read(1) == b"A" else pyarrow.ipc.open_stream
                table = reader(data).read_all()
                table = table.select(used_keys(table.column_names))
                yield [(len(table), table.nbytes, lambda: iter(table.to_batches()))]
                return
            table = pyarrow.parquet.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
            batches = partial(table.iter_batches, _BATCH_ROWS, columns=used_keys(table.schema_arrow.names))
            groups = map(table.metadata.row_group, range(table.num_row_groups))
            yield [(g.num_rows, g.total_byte_size, partial(batches, [k])) for k, g in enumerate(groups)]
        except (pyarrow.ArrowException, OSError, UnicodeDecodeError) as error:
            raise TokenfieldsError(f"{file} cannot be read as {file.format} ({cause_of(error)}).") from None
