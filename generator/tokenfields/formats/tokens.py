"""What the commands and the page agree on about a tokenizer: its tokens' labels, and its template's date."""

import re
from datetime import datetime
from typing import Literal

Kind = Literal["text", "special", "byte", "padding"]
"""A special token was added to the vocabulary, or starts, stops or pads a text. A byte is needed to spell
any text, and padding is a row without a token."""


def padding_label(token: int) -> str:
    return f"<padding {token}>"


def _byte_alphabet() -> dict[str, int]:
    """GPT-2's spelling of bytes: printable ones as themselves, the others in order from U+0100."""
    printable = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
    others = [byte for byte in range(256) if byte not in printable]
    return {chr(byte): byte for byte in printable} | {chr(256 + i): byte for i, byte in enumerate(others)}


_BYTES = _byte_alphabet()


def read_piece(piece: str, byte_level: bool) -> tuple[str, Kind]:
    """Return the text of a token, from the tokenizer's own spelling of it."""
    if byte_level and all(character in _BYTES for character in piece):
        return label_of(bytes(map(_BYTES.__getitem__, piece))), "byte" if len(piece) == 1 else "text"
    if re.fullmatch(r"<0x[0-9A-F]{2}>", piece):  # SentencePiece's byte fallback
        return label_of(bytes.fromhex(piece[3:5])), "byte"
    return label_of(piece.replace("▁", " ").encode(errors="surrogatepass")), "text"


def label_of(data: bytes) -> str:
    """Decode UTF-8, writing each byte that is not part of a character as `<0xE2>`."""
    escaped = data.decode("utf-8", "surrogateescape")
    return re.sub("[\udc80-\udcff]", lambda found: f"<0x{ord(found[0]) - 0xDC00:02X}>", escaped)


def with_fixed_date(template: str) -> str:
    """Give a chat template a macro in place of the clock. Its date is the default of Llama 3's templates."""
    if "strftime_now" not in template:
        return template
    codes = (f"|replace('%{code}', '{datetime(2024, 7, 26):%{code}}')" for code in "aAbBcdDeFHIjmMpSTxXyYzZ")
    return (
        "{% macro strftime_now(f) %}{{ f|replace('%-', '%')"
        + "".join(codes)
        + " }}{% endmacro %}{{ '' }}"
        + template
    )
