"""Parse JSON and JSON Lines, after checking that the result will fit in memory."""

import json
import re
from typing import Any

import numpy as np

from tokenfields.errors import TokenfieldsError
from tokenfields.tables.limits import MAX_TOKENS, check_value_count, too_many_tokens
from tokenfields.text import excerpt

_MAX_DEPTH = 32
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{},'))

_OPENING = re.compile(r"""\s*+(?:\[\s*+(?:[\[\]{"0-9-]|\Z)|\{\s*+(?:["'}]|\Z))""")
# A table whose first token is a bracket.
_BRACKET_TOKEN = re.compile(r"\s*+[\[\]{}]++[,;\t ]++[-+]?[0-9][^\[\]\r\n]*+(?![^\r\n])")
_SPACE = re.compile(r"[ \t\r\n]*+")
_PREAMBLE = re.compile(r"(?:\s*+(?://|#)[^\r\n]*+){0,100}+")


def looks_like_json(text: str) -> bool:
    start = _skip(_PREAMBLE, text, 0)
    return _OPENING.match(text, start) is not None and _BRACKET_TOKEN.match(text, start) is None


def parse_json(text: str, wide: bool) -> Any:
    """Return the document, or the list of them if there are several in a row."""
    position = _skip(_PREAMBLE, text, 0)
    _check_size(text[position:], wide)
    decoder = json.JSONDecoder(object_pairs_hook=_object)
    documents: list[Any] = []
    try:
        while (position := _skip(_SPACE, text, position)) < len(text):
            if documents and text[position] not in "[{":
                raise json.JSONDecodeError("Extra data", text, position)
            document, position = decoder.raw_decode(text, position)
            documents.append(document)
    except json.JSONDecodeError as error:
        where = f"line {error.lineno:,}, column {error.colno:,}"
        if error.msg.startswith("Unterminated") or not re.search(r"[\]}]", text[error.pos :]):
            raise TokenfieldsError(f"The JSON breaks off at {where}. Is the file cut off?") from None
        before, near = text[max(0, error.pos - 200) : error.pos].rstrip(), text[error.pos : error.pos + 20]
        trailing = before.endswith(",") and near.startswith(("]", "}"))
        cause = "Illegal trailing comma" if trailing else error.msg.removesuffix(" at")
        raise TokenfieldsError(f"The JSON is not valid at {where}, at “{excerpt(near)}”: {cause}.") from None
    except TokenfieldsError:
        raise
    except ValueError:
        raise TokenfieldsError("The JSON holds a whole number with thousands of digits.") from None
    return documents[0] if len(documents) == 1 else documents


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """`json` would keep the last of two equal keys and so lose a token."""
    result = dict(pairs)
    if len(result) < len(pairs):
        keys = sorted(key for key, _ in pairs)
        repeated = next(key for index, key in enumerate(keys[1:]) if key == keys[index])
        raise TokenfieldsError(f"The key “{excerpt(repeated)}” appears twice in one JSON object.")
    return result


def _check_size(text: str, wide: bool) -> None:
    """Count the brackets and commas outside strings. Parsed, each costs far more than its one byte."""
    plain = text.encode().replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = np.frombuffer(plain.translate(None, _NOT_STRUCTURE), np.uint8)
    marks = marks[~np.logical_xor.accumulate(marks == ord('"'))]
    structure = marks.tobytes()
    # A report has one object and one list for each token, and a few more of both.
    if not wide and max(structure.count(b"["), structure.count(b"{")) > MAX_TOKENS + 50_000:
        raise too_many_tokens()
    check_value_count(structure.count(b",") + structure.count(b"[") + structure.count(b"{"), wide)
    brackets = np.frombuffer(structure.translate(None, b',"'), np.uint8)
    steps = np.where((brackets == ord("[")) | (brackets == ord("{")), np.int8(1), np.int8(-1))
    if steps.cumsum(dtype=np.int32).max(initial=0) > _MAX_DEPTH:
        raise TokenfieldsError(f"The JSON is nested more than {_MAX_DEPTH} levels deep, so it is no table.")
