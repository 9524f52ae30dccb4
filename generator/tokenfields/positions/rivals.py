"""Find the token that a user means by a rival's text."""

from collections.abc import Callable, Iterable
from functools import cached_property
from numbers import Integral

from tokenfields.errors import TokenfieldsError
from tokenfields.text import excerpt, visible

_MOST_LISTED = 8


def quoted(label: str) -> str:
    return f"“{excerpt(label)}”"


class TokenFinder:
    """`encode` gives a text's ids with no token added, and `label` the text of each of the `rows` ids."""

    def __init__(self, encode: Callable[[str], list[int]], label: Callable[[int], str], rows: int) -> None:
        self._encode, self._label, self._rows = encode, label, rows

    def rival(self, name: str | int) -> int:
        """Return the id of a token that is given by its exact text, or by its id."""
        if isinstance(name, Integral):
            if not 0 <= int(name) < self._rows:
                raise TokenfieldsError(f"There is no token {name}: the ids go from 0 to {self._rows - 1:,}.")
            return int(name)
        text = str(name)
        if (token := self.encoded(text)) is not None:
            return token
        # A tokenizer may add a space to a text, or never give some token for its own text.
        if text in self._by_label:
            return self._by_label[text]
        raise TokenfieldsError(self._refusal(text))

    def encoded(self, text: str) -> int | None:
        """Return the token that the tokenizer gives for exactly this text, if it gives one."""
        return next((token for token in self._ids(text)[-1:] if self._label(token) == text), None)

    def _ids(self, text: str) -> list[int]:
        return self._encode(text.encode(errors="replace").decode())

    @cached_property
    def _by_label(self) -> dict[str, int]:
        """Each token under its text, and under its name in our tables, where ␣ is a space."""
        labels = {self._label(token): token for token in reversed(range(self._rows))}
        named = {visible(label): token for label, token in labels.items()}
        return {name: token for name, token in (named | labels).items() if name}

    def _refusal(self, text: str) -> str:
        pieces, word = [self._label(token) for token in self._ids(text)], text.strip()
        if len(pieces) > 1:
            listed = ", ".join(map(quoted, pieces[:_MOST_LISTED])) + ", …" * (len(pieces) > _MOST_LISTED)
            cause = f"The rival {quoted(text)} is {len(pieces):,} tokens: {listed}. A rival must be one."
        else:
            read = f", which reads it as {quoted(pieces[0])}" if pieces else ""
            cause = f"The rival {quoted(text)} is no token of this tokenizer{read}."
        spellings = (space + each for each in (word, word.capitalize(), word.lower()) for space in (" ", ""))
        if word and (whole := self._first_token(spellings)):
            return f"{cause} Try {quoted(whole)}{', with its leading space' * (whole[0] == ' ' != text[0])}."
        start = next((piece for piece in map(self._label, self._ids(f" {word}")) if piece.strip()), "")
        if word and word.startswith(start.strip() or "\0"):
            return f"{cause} Try {quoted(start)}, which is how the model would start it after a word."
        return f"{cause} Try {quoted(pieces[0])}." if len(pieces) > 1 else cause

    def _first_token(self, texts: Iterable[str]) -> str | None:
        return next((text for text in texts if text in self._by_label), None)
