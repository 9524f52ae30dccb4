"""Find a corpus's files, and read one whole or in parts."""

import mmap
import os
import re
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from tokenfields.errors import TokenfieldsError
from tokenfields.text import Decoded, decode, terminal_safe

_HEAD_BYTES = 1 << 14
_CODECS = {
    "UTF-8": ["utf-8"],
    "Windows-1252": ["cp1252"],
    "UTF-16": ["utf-16-le", "utf-16-be"],
    "UTF-32": ["utf-32-le", "utf-32-be"],
}

Bytes = bytes | mmap.mmap


class NotTextError(TokenfieldsError):
    """A file is binary or blank. In a folder, such a file is passed over."""


class File(NamedTuple):
    """`is_named` tells one that the user named from one found in a folder. Only a pipe has `content`."""

    path: str
    size: int
    modified: int
    is_named: bool
    content: bytes | None = None

    def __str__(self) -> str:
        return terminal_safe(self.path)

    @contextmanager
    def opened(self) -> Iterator[Bytes]:
        """Its bytes, of which only those that are looked at are read."""
        if self.content is not None or not self.size:
            yield self.content or b""
            return
        with (
            _reported(self.path),
            open(self.path, "rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
        ):
            yield data

    def decoded(self, data: bytes) -> Decoded:
        try:
            found = decode(data)
        except TokenfieldsError as error:
            raise NotTextError(f"{self}: {error}") from None
        start = found.text[:_HEAD_BYTES]
        if start.count("\0") > max(1, len(start) // 1000):
            raise NotTextError(
                f"{self} is not text: it holds NUL characters. If it is UTF-16, save it as UTF-8."
            )
        return found

    def read(self) -> Decoded:
        """All its text, with plain line ends."""
        with self.opened() as data:
            text, encoding = self.decoded(data[:])
        if not text.strip():
            raise NotTextError(f"{self} holds no text.")
        return Decoded(plain_line_ends(text), encoding)


def plain_line_ends(text: str) -> str:
    return re.sub(r"\r\n?", "\n", text)


@contextmanager
def _reported(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        name = terminal_safe(str(error.filename or path))
        raise TokenfieldsError(f"{name} cannot be read: {error.strerror}.") from None


def find_files(paths: Sequence[str | Path]) -> list[File]:
    """Each file once. A folder gives all that are in it or below it, except hidden ones."""
    found: dict[str, File] = {}
    for path in map(os.path.expanduser, paths):
        with _reported(path):
            files = list(_walk(path)) if os.path.isdir(path) else [_named(path)]
        if not files:
            raise TokenfieldsError(f"The folder {terminal_safe(path)} holds no files.")
        for file in files:
            found.setdefault(os.path.abspath(file.path), file)
    return list(found.values())


def _named(path: str) -> File:
    status = os.stat(path)
    if stat.S_ISREG(status.st_mode):
        return File(path, status.st_size, status.st_mtime_ns, True)
    content = Path(path).read_bytes()
    return File(path, len(content), status.st_mtime_ns, True, content)


def _walk(folder: str) -> Iterator[File]:
    with os.scandir(folder) as listing:
        entries = sorted((each for each in listing if not each.name.startswith(".")), key=lambda e: e.name)
    for entry in entries:
        if entry.is_dir(follow_symlinks=False):
            yield from _walk(entry.path)
        elif entry.is_file():
            status = os.stat(entry.path)
            yield File(entry.path, status.st_size, status.st_mtime_ns, False)


class Parts:
    """Reads any range of a file's bytes as text, in the encoding that its start shows.

    Attributes:
        head: the text that it starts with.
        width: the bytes of an ASCII character.
    """

    def __init__(self, file: File) -> None:
        self.file = file
        with file.opened() as data:
            start = data[: _end_of_head(data)]
        self.head, self.encoding = file.decoded(start)
        self._codec = next(
            codec
            for codec in _CODECS[self.encoding]
            if start.decode(codec, "replace").lstrip("\ufeff") == self.head
        )
        # ASCII leaves the encoding open, so each part is then judged as if it followed the file's start.
        self._ascii = start[:256] if start.isascii() and self.encoding == "UTF-8" else b""
        self._newline = "\n".encode(self._codec)
        self.width = len(self._newline)

    def text(self, data: Bytes, start: int, stop: int) -> str:
        """A character belongs to the range in which it starts."""
        part = data[self._character(data, start) : self._character(data, stop)]
        if self._ascii and not part.isascii():
            return self.file.decoded(self._ascii + part).text[len(self._ascii) :]
        try:
            return part.decode(self._codec).lstrip("\ufeff" * (start == 0))
        except UnicodeDecodeError as error:
            cause = f"starts in {self.encoding}, and is not in it near byte {start + error.start:,}"
            raise NotTextError(f"{self.file} {cause}.") from None

    def _character(self, data: Bytes, at: int) -> int:
        """Where the first character at or after a byte starts."""
        at += -at % self.width
        if self.width == 1:
            return at + next((i for i, byte in enumerate(data[at : at + 3]) if byte >> 6 != 2), 3)
        unit = int.from_bytes(data[at : at + self.width], "little" if self._codec.endswith("le") else "big")
        return at + self.width * (0xDC00 <= unit <= 0xDFFF)

    def line(self, data: Bytes, at: int) -> tuple[int, int]:
        """The bytes of the line that holds a byte, with its line end."""
        at -= at % self.width
        before, after = data.rfind(self._newline, 0, at), data.find(self._newline, at)
        while before > 0 and before % self.width:
            before = data.rfind(self._newline, 0, before + self.width - 1)
        while after > 0 and after % self.width:
            after = data.find(self._newline, after + 1)
        return 0 if before < 0 else before + self.width, len(data) if after < 0 else after + self.width

    def line_number(self, at: int) -> int:
        """This reads all that comes before the byte, so it is only for messages."""
        step, lines = 1 << 22, 1
        for start in range(0, at, step):
            with self.file.opened() as data:
                lines += data[start : min(start + step, at)].decode(self._codec, "replace").count("\n")
        return lines


def _end_of_head(data: Bytes) -> int:
    """A place that is between two characters, whatever the encoding is."""
    if len(data) <= _HEAD_BYTES + 1:
        return len(data)
    for at in range(_HEAD_BYTES, 0, -4):
        if data[at] >> 6 != 2 and not any(0xDC <= byte <= 0xDF for byte in data[at : at + 2]):
            return at
    return _HEAD_BYTES
