"""Join tokens into the characters that a reader sees. A label writes each stray byte as `<0xE2>`."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

#: What stray bytes are a part of, if their neighbours do not say.
UNFINISHED = "a character"
_BYTE = "<0x[89A-F][0-9A-F]>"
#: A byte that starts a character in UTF-8, with those that carry it on.
_SEQUENCE = "<0x[C-F][0-9A-F]>(?:<0x[89AB][0-9A-F]>)*"
_JOINER = "\u200d"
#: No character is split across more tokens than this, even an emoji of a whole family.
_MOST_PARTS = 40


class Character(NamedTuple):
    """What reads as one character, such as a letter with its accents, and the tokens that spell it."""

    text: str
    tokens: range


def whole_characters(text: str) -> str:
    """Replace the bytes in joined labels with the characters that they spell. Stray bytes stay."""
    return re.sub(_SEQUENCE, lambda found: _decoded(found[0]), text)


def characters(labels: Sequence[str]) -> list[Character]:
    """Split the text that these tokens spell into its characters."""
    found: list[Character] = []
    for each in _code_points(labels):
        if found and _carries_on(found[-1].text, each.text):
            last = found.pop()
            each = Character(last.text + each.text, range(last.tokens.start, each.tokens.stop))
        found.append(each)
    return found


def part_of(labels: Sequence[str], token: int) -> str | None:
    """Name the characters that a token spells only with its neighbours, or return None if it is whole."""
    own = [each.text for each in _characters_of(labels, token) if len(each.tokens) > 1]
    if own and not re.search(_BYTE, "".join(own)):
        return "".join(own)
    return UNFINISHED if re.search(_BYTE, labels[token]) else None


def rest_of_character(labels: Sequence[str], token: int) -> str:
    """Return what must follow a token to finish its last character."""
    stop = max((each.tokens.stop for each in _characters_of(labels, token)), default=0)
    return re.sub(_SEQUENCE + r"\Z", "", whole_characters("".join(labels[token + 1 : stop])))


def _characters_of(labels: Sequence[str], token: int) -> Iterator[Character]:
    start, stop = token, token + 1
    while start > max(token - _MOST_PARTS, 0) and _may_share(labels, start):
        start -= 1
    while stop < min(token + _MOST_PARTS, len(labels)) and _may_share(labels, stop):
        stop += 1
    for text, tokens in characters(labels[start:stop]):
        if token - start in tokens:
            yield Character(text, range(start + tokens.start, start + tokens.stop))


def _may_share(labels: Sequence[str], token: int) -> bool:
    """Tell from its near neighbours whether a token could share a character with the one before it."""
    before, after = (whole_characters("".join(labels[max(at, 0) : at + 4])) for at in (token - 4, token))
    return after.startswith("<0x") or _carries_on(before[-1:], after[:1])


def _code_points(labels: Sequence[str]) -> Iterator[Character]:
    # Each label is read alone, so that “<0xE2>” in the text itself, which takes several tokens, is no byte.
    units = [(unit, at) for at, label in enumerate(labels) for unit in re.findall(f"(?s){_BYTE}|.", label)]
    kinds = "".join("." if len(unit) == 1 else "S" if unit[3] >= "C" else "c" for unit, _ in units)
    for found in re.finditer("Sc*|.", kinds):
        own = units[found.start() : found.end()]
        text = "".join(unit for unit, _ in own)
        yield Character(text if len(text) == 1 else _decoded(text), range(own[0][1], own[-1][1] + 1))


def _decoded(written: str) -> str:
    text = bytes.fromhex(written.replace("<0x", "").replace(">", "")).decode(errors="surrogateescape")
    return re.sub("[\udc80-\udcff]", lambda stray: f"<0x{ord(stray[0]) - 0xDC00:02X}>", text)


def _carries_on(before: str, point: str) -> bool:
    """Tell whether a code point belongs to the character before it: a mark, or part of an emoji or a flag."""
    if point.isascii() or len(point) > 1 or before.isspace():
        return False
    if "\U0001f1e6" <= point <= "\U0001f1ff":
        return len(before) == 1 and "\U0001f1e6" <= before <= "\U0001f1ff"
    is_modifier = "\U0001f3fb" <= point <= "\U0001f3ff" or "\U000e0020" <= point <= "\U000e007f"
    return is_modifier or _JOINER in (before[-1:], point) or unicodedata.category(point)[0] == "M"
