"""Remove what comes along when text is copied from a chat, a notebook or a terminal."""

import re

from tokenfields.errors import TokenfieldsError
from tokenfields.tables.table import Intake

_OPENING_FENCE = re.compile(r"(\s*+)```\w*+ *+(?=[\r\n])")
# Either tensor([[…]]) and array([[…]]), or the [[1. 2. 3.] …]] of `print`, which has no commas.
_PRINTED_START = re.compile(
    r"\s*+(?:(?:Parameter containing:\s*+)?(?:np\.|torch\.)?(?:tensor|array)\(\[\s*+\["
    r"|\[\[(?=\s*+[-+.0-9e]++ ++[-+.0-9]))"
)
_PRINTED_END = re.compile(r"\]\s*+,?\s*+\](?:[^\[\]]*\))?\s*+\Z")


def unwrap(text: str, intake: Intake) -> str:
    """Return the text inside a Markdown fence, with a printed array turned into plain rows."""
    if (opening := _OPENING_FENCE.match(text)) and (closing := text.rstrip()).endswith(("\n```", "\r```")):
        text = opening[1] + closing[opening.end() : -3]
    start = _PRINTED_START.match(text)
    if start is None:
        return text
    end = _PRINTED_END.search(text, max(start.end(), len(text) - 1000))
    if end is None:
        raise TokenfieldsError("The printed array has no closing brackets. Is it cut off?")
    if "..." in text:
        raise TokenfieldsError("The printed array leaves rows out (“...”). Save it with numpy.save instead.")
    intake.remarks.append("from a printed array")
    inside = text[start.end() : end.start()].translate(str.maketrans(",\r\n", "   "))
    return inside.replace("[", "").replace("]", "\n") + "\n"
