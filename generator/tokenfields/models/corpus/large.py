"""Take pieces from a corpus that is too large to read, by jumping to places in its files."""

import bisect
import hashlib
import itertools
import math
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from typing import TypeVar

from tokenfields.errors import TokenfieldsError
from tokenfields.models.corpus.files import Bytes, File, NotTextError, Parts, plain_line_ends
from tokenfields.models.corpus.pieces import (
    PIECE_CHARACTERS,
    Piece,
    Side,
    count_parts,
    parts_in,
    piece_of,
    pieces_in,
    scattered,
    sides_of,
    text_part,
)
from tokenfields.models.corpus.records import Document, documents_in, form_of, from_line
from tokenfields.models.corpus.tally import Tally

#: The most that is parsed as one JSON value.
MOST_JSON_BYTES = 64_000_000

T = TypeVar("T")


class LargeCorpus:
    """The files' bytes are cut into slots. A slot stands for the pieces whose place is in it."""

    def __init__(self, files: Sequence[File], tally: Tally) -> None:
        self._files, self._tally = files, tally
        self._bytes = sum(file.size for file in files)
        self._sides = sides_of([file.size for file in files])
        self._starts = [0, *itertools.accumulate(count_parts(f.size, PIECE_CHARACTERS, None) for f in files)]
        self._parts, self._whole = lru_cache(64)(Parts), lru_cache(2)(self._read_whole)
        self._binary: set[int] = set()
        for file in files:
            if file.is_named and not self._parts(file).head:
                raise TokenfieldsError(f"{file} holds no text.")

    def pieces(self, held_out: bool) -> Iterator[Piece]:
        for slot in scattered(self._starts[-1]):
            index = bisect.bisect(self._starts, slot) - 1
            first, found = self._starts[index], []
            if index not in self._binary:
                with self._tally.reading(self._files[index]):
                    found = self._in_slot(index, slot - first, self._starts[index + 1] - first, held_out)
            yield from found

    def _in_slot(self, index: int, slot: int, slots: int, held_out: bool) -> list[Piece]:
        file, side = self._files[index], self._sides[index]
        try:
            reader = self._parts(file)
        except NotTextError:
            self._binary.add(index)
            raise
        self._tally.decoded(file, reader.encoding)
        form = form_of(file, reader.head)
        if form == "json":
            return [piece_of(*each) for each in _share(self._whole(index)[held_out], slot, slot + 1, slots)]
        with file.opened() as data:
            if form == "lines":
                start, stop = (each * file.size // slots for each in (slot, slot + 1))
                return list(self._in_lines(index, data, start, stop, held_out))
            self._tally.dealt([side])
            parts = count_parts(file.size, PIECE_CHARACTERS * reader.width, side)
            half, read = parts_in(held_out, parts, side), partial(reader.text, data)
            chosen = (part for part in _share(range(parts), slot, slot + 1, slots) if part in half)
            return [plain_line_ends(text_part(read, file.size, part, parts)) for part in chosen]

    def _read_whole(self, index: int) -> list[list[tuple[Document, int, int]]]:
        file = self._files[index]
        _refuse_too_long(str(file), file.size)
        documents = self._tally.usable(documents_in(file, file.read().text))
        sides = sides_of(list(map(len, documents))) if len(documents) != 1 else [self._sides[index]]
        self._tally.dealt(sides)
        return [pieces_in(held_out, documents, sides) for held_out in (False, True)]

    def _in_lines(self, index: int, data: Bytes, start: int, stop: int, held_out: bool) -> Iterator[Piece]:
        reader, at = self._parts(self._files[index]), start
        while at < stop:
            first, at = reader.line(data, at)
            side = self._side_of_line(index, first, at - first)
            if side not in (None, held_out):
                continue
            place = partial(_line_at, reader, first)
            if at - first > MOST_JSON_BYTES:
                _refuse_too_long(place(), at - first)
            if (line := reader.text(data, first, at)).strip():
                documents = self._tally.usable([from_line(line, place)])
                self._tally.dealt([side])
                pieces = pieces_in(held_out, documents, [side] * len(documents))
                yield from (
                    piece_of(*each) for each in _share(pieces, start - first, stop - first, at - first)
                )

    def _side_of_line(self, index: int, start: int, size: int) -> Side:
        """By the toss of a coin, unless the record is much of the corpus."""
        if 8 * size > self._bytes:
            return None
        return hashlib.sha256(f"{index} {start}".encode()).digest()[0] < 128


def _share(items: Sequence[T], start: int, stop: int, length: int) -> Sequence[T]:
    """Those between two places, when the items are laid out evenly along a length."""
    low, high = (math.ceil(max(0, at) * len(items) / length) for at in (start, stop))
    return items[low:high]


def _line_at(reader: Parts, start: int) -> str:
    return f"{reader.file}, line {reader.line_number(start):,}"


def _refuse_too_long(place: str, size: int) -> None:
    if size > MOST_JSON_BYTES:
        raise TokenfieldsError(
            f"{place} is one JSON value of {size / 1e6:,.0f} MB, and the limit is "
            f"{MOST_JSON_BYTES / 1e6:.0f} MB. Put each record on its own line, "
            "as `jq -c '.[]' FILE > FILE.jsonl` does."
        )
