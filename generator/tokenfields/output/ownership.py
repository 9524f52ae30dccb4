"""Tell whether a file is one that we wrote and that nobody has changed since.

A folder of results lists its files' checksums in `tokenfields.json`. A file that stands alone is *sealed*:
it holds its own checksum.
"""

import csv
import hashlib
import io
import json
import struct
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from tokenfields import versions

CHECKSUMS_FILE = "tokenfields.json"
#: The key of a GGUF file's own checksum, which must be among its first.
GGUF_SEAL = "tokenfields.checksum"


class Checksums(NamedTuple):
    """The command that wrote a folder, and the checksum of each of its files, by name."""

    command: str
    files: dict[str, str]


def checksum(path: Path) -> str:
    """Hash what a file says, so that other line ends, quoting, spacing or compression make no difference."""
    if path.suffix == ".json":
        return _json_checksum(json.loads(path.read_bytes()))
    if path.suffix == ".csv":
        return _json_checksum(csv_rows(path.read_bytes()))
    with path.open("rb") as file:
        if path.suffix != ".npz":
            return hashlib.file_digest(file, "sha256").hexdigest()
        import numpy as np  # A build that is up to date takes less time than this import.

        digest = hashlib.sha256()
        for key, array in sorted(np.load(file).items()):
            digest.update(f"{key} {array.dtype} {array.shape}".encode() + array.tobytes())
        return digest.hexdigest()


def _json_checksum(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def csv_rows(content: bytes) -> list[list[str]]:
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig"), newline="")))


def is_unchanged(path: Path, expected: str) -> bool:
    try:
        return checksum(path) == expected
    except MemoryError:
        raise
    except Exception:  # the parsers and NumPy raise many kinds for a damaged file
        return False


def write_checksums(folder: Path, command: str, names: Iterable[str]) -> None:
    sums = {name: checksum(folder / name) for name in sorted(names)}
    record = {"format": versions.CHECKSUMS, "command": command, "checksums": sums}
    (folder / CHECKSUMS_FILE).write_text(json.dumps(record, indent=1) + "\n")


def read_checksums(folder: Path) -> Checksums | None:
    """Return a folder's checksums, or None if it has none. Raises `ValueError` if they are damaged."""
    if not (folder / CHECKSUMS_FILE).exists():
        return None
    match json.loads((folder / CHECKSUMS_FILE).read_bytes()):
        case {"format": 1, "checksums": dict(sums)}:
            # Only `analyze` wrote format 1, and it left out source.json.
            origin = folder / "source.json"
            return Checksums("analyze", sums | ({origin.name: checksum(origin)} if origin.is_file() else {}))
        case {"format": version, "checksums": dict(sums), **rest}:
            versions.check_version(CHECKSUMS_FILE, version, versions.CHECKSUMS)
            return Checksums(str(rest.get("command")), sums)
    raise ValueError(f"{CHECKSUMS_FILE} holds no checksums")


def sealed_page(html: bytes) -> bytes:
    return html + f"\n<!-- {hashlib.sha256(html).hexdigest()} -->\n".encode()


def sealed_image(chunks: bytes) -> bytes:
    """End a PNG file with a hash of its other chunks. An image editor might keep a plain mark."""
    mark = b"Software\0tokenfields " + hashlib.sha256(chunks).hexdigest().encode()
    return chunks + png_chunk(b"tEXt", mark) + png_chunk(b"IEND", b"")


def png_chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def sealed_json(document: Mapping[str, object]) -> dict[str, object]:
    rest = {key: value for key, value in document.items() if key != "checksum"}
    return rest | {"checksum": _json_checksum(rest)}


def _gguf_seal(path: Path) -> tuple[int, bytes, bytes]:
    """Return where the checksum lies, what it is, and what it should be: the hash of all the other bytes."""
    with path.open("rb") as file:
        start = file.read(1024)
        before, key, rest = start.partition(GGUF_SEAL.encode() + struct.pack("<IQ", 8, 64))  # A string.
        digest = hashlib.file_digest(file, lambda: hashlib.sha256(before + key + rest[64:]))
    return len(before + key), rest[:64], digest.hexdigest().encode()


def seal_gguf(path: Path) -> None:
    """Fill in the 64 characters that a file has under `GGUF_SEAL`."""
    place, _, seal = _gguf_seal(path)
    with path.open("r+b") as file:
        file.seek(place)
        file.write(seal)


def is_sealed(path: Path) -> bool:
    """Whether a page, an image, a GGUF file or a JSON file still matches the checksum that it holds."""
    if path.suffix.lower() == ".gguf":
        _, found, expected = _gguf_seal(path)
        return found == expected
    content = path.read_bytes()
    if path.suffix.lower() != ".json":
        seal = sealed_image if path.suffix == ".png" else sealed_page
        return content == seal(content[: -len(seal(b""))])
    try:
        document = json.loads(content)
        return bool(document["checksum"] == sealed_json(document)["checksum"])
    except (ValueError, LookupError, TypeError, RecursionError):
        return False
