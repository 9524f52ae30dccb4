"""Find the files of a corpus, and tell their formats."""

import gzip
import io
import json
import os
import re
import stat
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple, cast

from tokenfields.errors import TokenfieldsError
from tokenfields.text import SAVE_AS_UTF8, terminal_safe

TEXT, JSON_LINES, JSON, PARQUET, ARROW = "plain text", "JSON Lines", "JSON", "Parquet", "Arrow"

_HEAD_BYTES = 1 << 14
_UNPACK = "Unpack it first."
_UNREAD = {
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": ("is compressed with zstd", _UNPACK),
    rb"\xfd7zXZ\0": ("is compressed with xz", _UNPACK),
    rb"BZh[1-9]1AY&SY": ("is compressed with bzip2", _UNPACK),
    rb"7z\xbc\xaf|.{257}ustar[\0 ]": ("is a tar or 7z archive", _UNPACK),
    rb"PK\x03\x04": ("is a zip archive or an Office document", "Unpack it, or save it as plain text."),
    rb"\s*%PDF-[0-9]": ("is a PDF", "Extract its text, as `pdftotext` does."),
    rb"\{\\rtf1": ("is an RTF document", "Save it as plain text."),
    rb"version https://git-lfs": ("is a Git LFS pointer", "Fetch the data with `git lfs pull`."),
}
_SIGNATURES = re.compile(b"|".join(b"(%s)" % signature for signature in _UNREAD), re.DOTALL)
_TABLE = re.compile(rb"(PAR1\x15)|ARROW1\0\0|\xff{4}.{3}\0", re.DOTALL)
_CARD = r"((readme|licen[cs]e)([-_][a-z]+)*|dataset_?card|changelog|copying|notice|citation)"
_METADATA = r"(dataset_infos?|dataset_dict|dataset-metadata|state)\.json|desktop\.ini"


class File(NamedTuple):
    """A file of a corpus. Only a pipe, which can be read just once, has `content`.

    A file that is not read has no `format`, and its `fault` says why, in words that follow its name.
    """

    path: str
    size: int = 0
    content: bytes | None = None
    format: str = ""
    fault: str = ""
    is_gzip: bool = False
    starts_as_utf8: bool = True

    def __str__(self) -> str:
        return terminal_safe(self.path)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with _reported(self.path), io.BytesIO(self.content) if self.content else open(self.path, "rb") as raw:
            is_gzip, _ = raw.read(2) == b"\x1f\x8b", raw.seek(0)
            yield cast(IO[bytes], gzip.GzipFile(fileobj=raw)) if is_gzip else raw


def find_files(paths: Sequence[str | Path]) -> tuple[list[File], list[File]]:
    """Return the files to read, each once, and the files of folders that are left out."""
    found: dict[object, File] = {}
    for path in map(os.path.expanduser, paths):
        with _reported(path):
            files = _in_folder(path) if os.path.isdir(path) else [_identified(path, os.stat(path))]
        if not any(file.format for file in files):
            raise _refusal(path, files)
        for file in files:
            if not found.setdefault(identity := _status(file.path)[0], file).format:
                found[identity] = file
    return [file for file in found.values() if file.format], [file for file in found.values() if file.fault]


@contextmanager
def _reported(path: str) -> Iterator[None]:
    try:
        yield
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise TokenfieldsError(f"{terminal_safe(path)} is a damaged gzip file: {error}.") from None
    except OSError as error:
        name = terminal_safe(str(error.filename or path))
        raise TokenfieldsError(f"{name} cannot be read: {error.strerror or error}.") from None


def _refusal(path: str, files: list[File]) -> TokenfieldsError:
    """Name the file that is likeliest to hold the data, among some that are not read."""
    advice, files = dict(_UNREAD.values()), [file for file in files if file.fault != "is not data"]
    if not files:
        return TokenfieldsError(f"The folder {terminal_safe(path)} holds no files of data.")
    file = max(files, key=lambda file: (file.fault in advice, file.size))
    usual = "Give plain text, JSON, JSON Lines, Parquet or Arrow."
    return TokenfieldsError(f"{file} {file.fault}, so it is not read. {advice.get(file.fault, usual)}")


def _in_folder(folder: str) -> list[File]:
    """List a folder's files, unless most of its data is in a form that is not read."""
    files = list(_walk(folder, {_status(parent)[0] for parent in Path(folder).resolve().parents}))
    has_records = any(file.format not in ("", TEXT) and not _describes_data(file, False) for file in files)
    files = [File(f.path, fault="is not data") if _describes_data(f, has_records) else f for f in files]
    packed = [file for file in files if (file.fault, _UNPACK) in _UNREAD.values()]
    if sum(file.size for file in packed) > sum(file.size for file in files if file.format):
        raise _refusal(folder, packed)
    if not has_records and (pointers := [file for file in files if "LFS" in file.fault]):
        raise _refusal(folder, pointers)
    return files


def _describes_data(file: File, has_records: bool) -> bool:
    """Tell a data set's card, licence, metadata or loading script. Other Python files may be the data."""
    folder, name = os.path.split(file.path)
    if not name.endswith(".py") or file.format != TEXT:
        return bool(re.fullmatch(rf"(?i){_CARD}(\.(md|txt|rst|cff))?|{_METADATA}", name))
    with file.open() as stream:
        is_builder = re.search(rb"\bclass \w+\((datasets\.)?\w+BasedBuilder\)", stream.read(1 << 20))
    return has_records or bool(is_builder) or name == f"{os.path.basename(os.path.abspath(folder))}.py"


def _status(path: str | Path) -> tuple[object, os.stat_result]:
    """Return a value that is equal for all the paths to one file or folder, and its status."""
    try:
        status = os.stat(path)
    except OSError:  # a broken link
        status = os.lstat(path)
    return (status.st_dev, status.st_ino or os.path.realpath(path)), status


def _walk(path: str, seen: set[object]) -> Iterator[File]:
    """Yield the files at or below a path, except hidden ones. Links are followed to what is not in `seen`."""
    identity, status = _status(path)
    if identity in seen:
        return
    seen.add(identity)
    if stat.S_ISDIR(status.st_mode):
        for name in sorted(name for name in os.listdir(path) if not name.startswith(".")):
            yield from _walk(os.path.join(path, name), seen)
    else:
        is_file = stat.S_ISREG(status.st_mode)
        yield _identified(path, status) if is_file else File(path, fault="is a broken link or a device")


def _identified(path: str, status: os.stat_result) -> File:
    """Tell a file's format from its first bytes."""
    content = None if stat.S_ISREG(status.st_mode) else Path(path).read_bytes() or b"\n"
    with File(path, content=content).open() as stream:
        head, is_gzip = stream.read(_HEAD_BYTES), isinstance(stream, gzip.GzipFile)
    file = File(path, len(content) if content else status.st_size, content, is_gzip=is_gzip)
    if table := _TABLE.match(head):
        found = PARQUET if table[1] else ARROW
        return file._replace(fault=f"is {found} inside gzip") if is_gzip else file._replace(format=found)
    if other := _SIGNATURES.match(head):
        return file._replace(fault=list(_UNREAD.values())[(other.lastindex or 1) - 1][0])
    # This text only tells the format. What is read later must decode without errors.
    text = head.decode(json.detect_encoding(head), "replace").lstrip("\ufeff")
    name = path.lower().removesuffix(".gz")
    if b"\0" in head and len(re.findall("[\0-\x08\ufffd]", text)) > max(1, len(text) // 1000):
        if name.endswith((".txt", ".md", ".json", ".jsonl", ".ndjson")):
            raise TokenfieldsError(f"{file} is not UTF-8 text: it holds NUL characters. {SAVE_AS_UTF8}")
        return file._replace(fault="is binary")
    if not text.strip() and len(head) < _HEAD_BYTES:
        return file._replace(fault="holds no text")
    # The head may end inside a character.
    is_utf8 = b"\0" not in head[:2] and head.startswith(head.decode(errors="replace")[:-1].encode())
    return file._replace(format=_text_format(name, text), starts_as_utf8=is_utf8)


def _text_format(name: str, text: str) -> str:
    if re.match(r'\s*\[[ \t]*[\r\n]\s*\{\s*"', text):
        return JSON
    is_record = re.match(r'\s*\{[ \t]*"', text) and not re.match(r"\s*[^\r\n]*[,\[{:][ \t]*[\r\n]", text)
    if is_record or name.endswith((".jsonl", ".ndjson")):
        return JSON_LINES
    return JSON if name.endswith(".json") or re.match(r'\s*(\[\s*)?\{\s*"', text) else TEXT
