"""What was met while a corpus was read, and the sentences that say so."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from tokenfields.errors import TokenfieldsError
from tokenfields.models.corpus.files import File, NotTextError
from tokenfields.models.corpus.pieces import Side
from tokenfields.models.corpus.records import Chat, Document
from tokenfields.text import terminal_safe

_NAMES = 5
#: If so many records in a row have nothing to count, the rest of a large corpus is not searched.
_PATIENCE = 100_000


class Tally:
    def __init__(self, paths: Sequence[str | Path]) -> None:
        self._paths = list(dict.fromkeys(map(os.path.expanduser, paths)))
        self._encodings: dict[str, str] = {}
        self._sides: set[Side] = set()
        self._unanswered: Chat | None = None
        self._barren = 0
        self._has_chats = False
        self._passed_over: dict[str, None] = {}

    @contextmanager
    def reading(self, file: File) -> Iterator[None]:
        try:
            yield
        except NotTextError:
            if file.is_named or (file.size and file.path.lower().endswith((".json", ".jsonl", ".ndjson"))):
                raise
            self._passed_over[file.path] = None

    def decoded(self, file: File, encoding: str) -> None:
        if file.is_named and encoding != "UTF-8":
            self._encodings[file.path] = encoding

    def dealt(self, sides: Iterable[Side]) -> None:
        self._sides.update(sides)

    def usable(self, documents: Iterable[Document]) -> list[Document]:
        """Those that have something to count."""
        found = []
        for document in documents:
            if document:
                found.append(document)
                self._has_chats |= isinstance(document, Chat)
            elif isinstance(document, Chat) and self._unanswered is None:
                self._unanswered = document
            self._barren = 0 if document else self._barren + 1
            if self._barren > _PATIENCE:
                raise self.nothing_to_count()
        return found

    def nothing_to_count(self) -> TokenfieldsError:
        if self._unanswered is None:
            return TokenfieldsError(f"{self.names()} holds no text.")
        place = self._unanswered.place()
        return TokenfieldsError(f'{place} has no turn by the "assistant", and only such turns are counted.')

    def names(self) -> str:
        def name(path: str) -> str:
            read_as = f" (read as {self._encodings[path]})" if path in self._encodings else ""
            return terminal_safe(os.path.basename(os.path.abspath(path))) + read_as

        more = len(self._paths) - _NAMES
        return ", ".join(map(name, self._paths[:_NAMES])) + f" and {more:,} more" * (more > 0)

    def method(self) -> str:
        """What counts, and what is held out."""
        if None not in self._sides:
            held_out = "Half of the documents are held out whole."
        elif len(self._sides) == 1:
            held_out = "The second half of each document is held out."
        else:
            held_out = "The second half of a long document is held out, and other documents whole."
        return "In chats, only the assistant's turns count. " * self._has_chats + held_out

    def notes(self) -> Iterator[str]:
        if self._passed_over:
            first, more = terminal_safe(next(iter(self._passed_over))), len(self._passed_over) - 1
            yield f"{first} was passed over, because it holds no text." + f" So were {more:,} more files." * (
                more > 0
            )
        if self._unanswered is not None:
            yield 'Chats with no turn by the "assistant" were passed over.'
