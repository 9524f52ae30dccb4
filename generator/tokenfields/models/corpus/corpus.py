"""A corpus: its two halves, each as pieces in an order that is spread over all of it."""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from tokenfields.errors import Message, TokenfieldsError
from tokenfields.models.corpus.encoder import Encoder
from tokenfields.models.corpus.files import File, find_files
from tokenfields.models.corpus.fitting import Fitted, fitted, shortened
from tokenfields.models.corpus.large import LargeCorpus
from tokenfields.models.corpus.pieces import Piece, piece_of, pieces_in, scattered, sides_of
from tokenfields.models.corpus.records import Document, documents_in
from tokenfields.models.corpus.tally import Tally

SMALL_BYTES = 8 << 20
SMALL_FILES = 1000


class SmallCorpus:
    """It is read whole, so every record is checked, and its pieces do not depend on how it was saved."""

    def __init__(self, files: Sequence[File], tally: Tally) -> None:
        self._documents: list[Document] = []
        for file in files:
            with tally.reading(file):
                text, encoding = file.read()
                tally.decoded(file, encoding)
                self._documents += tally.usable(documents_in(file, text))
        if not self._documents:
            raise tally.nothing_to_count()
        self._sides = sides_of(list(map(len, self._documents)))
        tally.dealt(self._sides)

    def pieces(self, held_out: bool) -> Iterator[Piece]:
        found = pieces_in(held_out, self._documents, self._sides)
        return (piece_of(*found[index]) for index in scattered(len(found)))


class Corpus:
    """Files and folders. Raises `TokenfieldsError` with the place and the cause of what cannot be read."""

    def __init__(self, paths: Sequence[str | Path]) -> None:
        self._files, self.tally = find_files(paths), Tally(paths)
        size = sum(file.size for file in self._files)
        self._is_small = size <= SMALL_BYTES and len(self._files) <= SMALL_FILES
        self._reader = (SmallCorpus if self._is_small else LargeCorpus)(self._files, self.tally)

    def pieces(self, held_out: bool) -> Iterator[Piece]:
        """All of one half, lazily, and always in the same order."""
        return self._reader.pieces(held_out)

    def check(self, encoder: Encoder) -> None:
        """Refuse text that this model cannot read. It is called before any weights are loaded."""
        for held_out in (False, True):
            next(self.windows(encoder, held_out, 1))

    def windows(self, encoder: Encoder, held_out: bool, count: int) -> Iterator[Fitted]:
        """Yield one half's excerpts with their windows, until `count` states count or the half ends."""
        left = count
        for excerpt, window in (each for piece in self.pieces(held_out) for each in fitted(encoder, piece)):
            found = int(window.counted.sum())
            yield (excerpt, window) if found <= left else shortened(encoder, excerpt, window, left)
            left -= min(found, left)
            if not left:
                return
        if left == count:
            purpose = "hold out" if held_out else "calibrate on"
            raise TokenfieldsError(
                f"{self.tally.names()} is too short to split: it has nothing to {purpose}."
            )

    @property
    def description(self) -> str:
        """Sentences that say what was read and what is held out. They are published with a result."""
        return f"The text of {self.tally.names()}. {self.tally.method()}"

    @property
    def notes(self) -> list[str | Message]:
        """What the user should know about the text that has been read so far."""
        return [*self.tally.notes()]

    def version(self) -> str:
        """Text that changes whenever the corpus does. A large one is judged by its files' sizes and times."""
        digest = hashlib.sha256(ascii(self.tally.names()).encode() if self._is_small else b"")
        for file in self._files:
            if self._is_small or file.content:
                with file.opened() as data:
                    digest.update(hashlib.sha256(data).digest())
            else:
                digest.update(ascii(file).encode())
        return digest.hexdigest()
