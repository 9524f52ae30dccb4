"""Decode users' files, and escape their text for a spreadsheet, a terminal or a display."""

import json
import re
from collections.abc import Iterable, Sequence

from tokenfields.errors import TokenfieldsError

SAVE_AS_UTF8 = (
    "Save it as UTF-8: choose that encoding in an editor, or “CSV UTF-8” in a spreadsheet, "
    "or convert it with iconv."
)

# A spreadsheet set to another locale starts a new cell after ; or a tab, and a new row after a line end,
# even inside our quotes. Apostrophes that are already there count too, which makes the guard reversible.
_FORMULA = r"""(?:[^\S\t\r\n]|['"])*+[-=+@＝＋－＠]"""
# These compile on first use, because this module is imported while the page starts.
_UNGUARDED = rf"\A(?='*+[\t\r])|(?:\A|(?<=[;\t\r\n]))(?={_FORMULA})"
_GUARD = rf"\A'(?='*+[\t\r])|(?:\A|(?<=[;\t\r\n]))'(?={_FORMULA})"

# UTF-8 cannot hold a lone surrogate. It is written as \udxxx, and backslashes before that form are doubled.
_SURROGATE = r"(?<!\\)(\\*+)(?:([\ud800-\udfff])|(?<=\\)(?=ud[89a-f][0-9a-f]{2}))"
_WRITTEN_SURROGATE = r"(?<!\\)(\\++)u(d[89a-f][0-9a-f]{2})"

_CONTROL = r"[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
_BLANK = r"[\xa0\xad\u2000-\u200b\u202f\u205f\u2060\u3000\ufeff]"
_NEEDS_QUOTES = r'[",;\t\r\n]|\A\s|\s\Z'


def decode(data: bytes, name: str) -> str:
    """Return the text of a file in UTF-8, UTF-16 or UTF-32, without the byte-order marks at its start.

    Raises:
        TokenfieldsError: the bytes do not decode. The message starts with `name`.
    """
    try:
        return data.decode(json.detect_encoding(data)).lstrip("\ufeff")
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(error.encoding).count("\n") + 1
        cause = f"is not valid {error.encoding.upper()} on line {line:,}"
        raise TokenfieldsError(f"{terminal_safe(name)} {cause}. {SAVE_AS_UTF8}") from None


def plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def spreadsheet_safe(label: str) -> str:
    """Put an apostrophe wherever a formula could start in a label. `from_spreadsheet_safe` undoes this."""

    def write(match: re.Match[str]) -> str:
        return match[1] * 2 + (f"\\u{ord(match[2]):04x}" if match[2] else "")

    return re.sub(_UNGUARDED, "'", re.sub(_SURROGATE, write, label))


def from_spreadsheet_safe(cell: str) -> str:
    """Return the label that `spreadsheet_safe` turned into this cell."""

    def read(match: re.Match[str]) -> str:
        pairs, escaped = divmod(len(match[1]), 2)
        return "\\" * pairs + (chr(int(match[2], 16)) if escaped else f"u{match[2]}")

    return re.sub(_WRITTEN_SURROGATE, read, re.sub(_GUARD, "", cell))


def terminal_safe(label: str) -> str:
    """Write a label's control, escape and bidirectional characters as Python escapes."""
    return re.sub(_CONTROL, _escape, label)


def visible(label: str) -> str:
    """Format a label for display, so that no two kinds of blank look the same."""
    if not label:
        return "∅"
    rest = label.lstrip(" ")
    core = rest.rstrip(" ")
    marked = "␣" * (len(label) - len(rest)) + core + "␣" * (len(rest) - len(core))
    return re.sub(_BLANK, _escape, terminal_safe(marked.replace("\n", "↵").replace("\t", "⇥")))


def excerpt(value: object, limit: int = 40) -> str:
    """Shorten and escape a value from the user's file, so that a message can quote it."""
    text = str(value)
    return terminal_safe(text if len(text) <= limit else text[: limit - 1] + "…")


def write_csv(header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    """Return CSV in which strings are spreadsheet-safe, floats keep every digit and None is an empty cell."""
    return "".join(",".join(map(_cell, row)) + "\n" for part in ([header], rows) for row in part)


def _cell(value: object) -> str:
    """Format one cell. `csv.writer` cannot quote just the cells with a semicolon or an outer space."""
    if isinstance(value, str):
        safe = spreadsheet_safe(value)
        return '"' + safe.replace('"', '""') + '"' if re.search(_NEEDS_QUOTES, safe) else safe
    return "" if value is None else str(value).lower()


def _escape(match: re.Match[str]) -> str:
    return ascii(match[0])[1:-1]
