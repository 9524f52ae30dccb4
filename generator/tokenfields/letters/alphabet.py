"""The letter model's alphabet, and how any text is read in it."""

import re
import unicodedata
from collections import Counter
from functools import lru_cache

from tokenfields.errors import TokenfieldsError

MOST_LETTERS = 100
#: A letter that is rarer than this is read as the letter under its accent, or as a space.
_RAREST = 1e-4
_APOSTROPHES = "'’ʼ"
_STOPS = "!?…。！？؟।"
_FOREIGN = "\0"
_GAP = re.compile(f" *{_FOREIGN}[ {_FOREIGN}]*")


def alphabet_of(text: str) -> str:
    """Build a text's alphabet: a space, a full stop, and then its letters in lower case."""
    counts = Counter(unicodedata.normalize("NFC", text).lower())
    letters = {
        c: n for c, n in counts.items() if unicodedata.category(c)[0] in "LM" and c not in _APOSTROPHES
    }
    common = sorted(c for c, n in letters.items() if n >= _RAREST * sum(letters.values()))
    if not 2 <= len(common) <= MOST_LETTERS:
        raise TokenfieldsError(
            f"The text uses {len(common):,} different letters, and the model needs from 2 to {MOST_LETTERS}."
        )
    return " ." + "".join(common)


def read(alphabet: str, text: str) -> str:
    """Rewrite a text in the alphabet's symbols. A text that has only those is left as it is.

    Capitals become small letters, accents that the alphabet lacks and apostrophes are dropped, and whatever
    ends a sentence becomes a full stop. Anything else, together with the spaces beside it, is one space.
    """
    marked = "".join(_symbols(alphabet, c) for c in unicodedata.normalize("NFC", text))
    return _GAP.sub(lambda gap: " " if gap.start() else "", marked)


def unknown_letters(alphabet: str, text: str) -> str:
    """List, once each, the text's letters and digits that the alphabet can read only as a space."""
    characters = dict.fromkeys(unicodedata.normalize("NFC", text))
    return "".join(c for c in characters if c.isalnum() and _FOREIGN in _symbols(alphabet, c))


@lru_cache(maxsize=1024)
def _symbols(alphabet: str, character: str) -> str:
    if character in _STOPS:
        return "."
    if character.lower() in alphabet and len(character.lower()) == 1:
        return character.lower()
    plain = [c for c in unicodedata.normalize("NFKD", character).casefold() if c not in _APOSTROPHES]
    return "".join(c if c in alphabet else _FOREIGN for c in plain if unicodedata.category(c) != "Mn")
