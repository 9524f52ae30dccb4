"""Read many prompts: the records of a list, or the lines of a JSONL file."""

import io
import json
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from tokenfields.errors import TokenfieldsError
from tokenfields.models.explaining.request import MOST_CHARACTERS, Request
from tokenfields.text import SAVE_AS_UTF8, excerpt

JSON_LINES = (".jsonl", ".ndjson")
#: JSON may write one character as twelve.
_LONGEST_LINE = 13 * MOST_CHARACTERS


def request_of(record: object, usual: Request) -> Request:
    """Read a text, or an object with a "text" and perhaps its own "versus" and "at". `usual` has the rest."""
    if not isinstance(record, dict):
        return replace(usual, text=record)  # type: ignore[arg-type]  # `Request` checks it
    key = next((key for key in ("text", "prompt") if record.get(key) is not None), None)
    if key is None:
        keys = excerpt(", ".join(map(str, record)), 80) or "none"
        raise TokenfieldsError(f'The record has no "text" and no "prompt". Its keys: {keys}.')
    own = {name: record[name] for name in ("versus", "at") if record.get(name) is not None}
    return replace(usual, text=record[key], **own)


def numbered_lines(file: Path) -> Iterator[tuple[int, str]]:
    """Yield each line that is not blank. `record_of` finds a line's faults, so that they spoil no other."""
    with file.open("rb") as stream:
        encoding = json.detect_encoding(stream.peek(4)[:4])
        errors = "surrogateescape" if encoding.startswith("utf-8") else "replace"
        text = io.TextIOWrapper(stream, encoding, errors)
        for number, line in enumerate(iter(partial(text.readline, _LONGEST_LINE + 1), ""), 1):
            # Files that were joined have a byte-order mark at each seam.
            if line.lstrip("\ufeff").strip():
                yield number, line.lstrip("\ufeff")
            while len(line) > _LONGEST_LINE and not line.endswith("\n"):
                line = text.readline(_LONGEST_LINE + 1)


def record_of(line: str) -> object:
    if len(line) > _LONGEST_LINE:
        raise TokenfieldsError(
            f"The line has over {_LONGEST_LINE:,} characters, which is too long for a prompt."
        )
    if re.search("[\udc80-\udcff]", line):
        raise TokenfieldsError(f"The line is not valid UTF-8. {SAVE_AS_UTF8}")
    try:
        return json.loads(line)
    except json.JSONDecodeError as error:
        cause = f"{error.msg.removesuffix(' at')} at column {error.pos + 1:,}"
    except (ValueError, RecursionError) as error:
        cause = excerpt(error, 100)
    raise TokenfieldsError(f"The line is not valid JSON: {cause}.")
