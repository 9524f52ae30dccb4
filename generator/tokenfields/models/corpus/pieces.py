"""Cut documents into pieces, and deal them into the half to calibrate on and the half that is held out."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tokenfields.models.corpus.records import Chat, Document

#: About 256 tokens of English.
PIECE_CHARACTERS = 1024
_CHAT_CHARACTERS = 4 * PIECE_CHARACTERS
_SEVERAL = 4
_LONG = 2 * PIECE_CHARACTERS

Side = bool | None
"""Whether a document is held out. None if its second half is."""


class ChatPart(NamedTuple):
    """One of `parts` equal shares of what the assistant says."""

    chat: Chat
    part: int
    parts: int


Piece = str | ChatPart


def sides_of(sizes: Sequence[int]) -> list[Side]:
    """Whole documents are dealt so that the halves are equally long.

    One is split if it is alone, or if it is long and either one of a few or longer than all the others.
    """
    total, is_few = sum(sizes), len(sizes) < _SEVERAL
    sides: list[Side] = [None] * len(sizes)
    lead = 0
    # Equal sizes are shuffled, because two kinds of document may alternate.
    shuffled = np.random.default_rng(0).permutation(len(sizes)).tolist()
    for index in sorted(shuffled, key=lambda index: -sizes[index]):
        size = sizes[index]
        if len(sizes) > 1 and not (size > _LONG and (is_few or 2 * size > total)):
            sides[index] = lead > 0
            lead += -size if lead > 0 else size
    return sides


def count_parts(size: int, most: int, side: Side) -> int:
    return 2 * math.ceil(size / most / 2) if side is None else math.ceil(size / most)


def parts_in(held_out: bool, parts: int, side: Side) -> range:
    if side is None:
        return range(parts // 2, parts) if held_out else range(parts // 2)
    return range(parts if side == held_out else 0)


def text_part(read: Callable[[int, int], str], size: int, part: int, parts: int) -> str:
    """One of `parts` that make up a text exactly. Each ends at a line's end, or a word's, if one is near."""
    start, stop, end = (min(size, (part + step) * size // parts) for step in range(3))
    block, following = read(start, stop), read(stop, end)
    return (block + following)[_first_break(block) if part else 0 : len(block) + _first_break(following)]


def _first_break(block: str) -> int:
    near = block[: len(block) // 2 + 1]
    found = re.search(r"[\r\n](?=[^\r\n])", near) or re.search(r"\S(?= )", near)
    return found.end() if found else 0


def piece_of(document: Document, part: int, parts: int) -> Piece:
    if isinstance(document, Chat):
        return ChatPart(document, part, parts)
    return text_part(lambda start, stop: document[start:stop], len(document), part, parts)


def pieces_in(
    held_out: bool, documents: Sequence[Document], sides: Sequence[Side]
) -> list[tuple[Document, int, int]]:
    """The arguments of `piece_of` for each piece in one half."""
    found: list[tuple[Document, int, int]] = []
    for document, side in zip(documents, sides, strict=True):
        most = _CHAT_CHARACTERS if isinstance(document, Chat) else PIECE_CHARACTERS
        parts = count_parts(len(document), most, side)
        found.extend((document, part, parts) for part in parts_in(held_out, parts, side))
    return found


def scattered(count: int) -> Iterator[int]:
    """Every index below `count`, in an order of which any start is spread over all of them."""
    step = round(count * (math.sqrt(5) - 1) / 2)
    while count and math.gcd(step, count) != 1:
        step += 1
    return ((count // 2 + index * step) % count for index in range(count))
