"""Build results kept under the hash of their inputs."""

import hashlib
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from filelock import FileLock

from tokenfields.output.staging import cache_entry
from tokenfields.page import checkout

KEPT_VERSIONS = 4


def files_under(folder: Path) -> Iterator[Path]:
    """Return every source file below `folder`, in a fixed order, without bytecode and hidden files."""
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name == "__pycache__":
            continue
        if path.is_dir():
            yield from files_under(path)
        else:
            yield path


def digest(*inputs: Path | str | bytes) -> str:
    """Hash strings, files and whole folders by content, wherever they happen to lie."""
    total = hashlib.sha256()
    for item in inputs:
        for part in _parts(item):
            total.update(len(part).to_bytes(8) + part)
    return total.hexdigest()[:20]


def _parts(item: Path | str | bytes) -> Iterator[bytes]:
    if not isinstance(item, Path):
        yield item.encode() if isinstance(item, str) else item
    elif item.is_dir():
        for path in files_under(item):
            yield path.relative_to(item).as_posix().encode()
            yield path.read_bytes()
    else:
        yield item.read_bytes()


def lock(name: str) -> FileLock:
    """Return a lock that keeps two builds from making the same thing at once."""
    checkout.CACHE.mkdir(parents=True, exist_ok=True)
    return FileLock(checkout.CACHE / f"{name}.lock")


def cached(name: str, key: str, fill: Callable[[Path], object]) -> Path:
    """Return the folder that `fill` made for `key`, made now if need be.

    A folder appears whole or not at all. Only the most recently used versions of each name are kept.
    """
    versions = checkout.CACHE / name
    folder = versions / key
    with lock(name):
        if not folder.is_dir():
            with cache_entry(folder) as draft:
                draft.mkdir()
                fill(draft)
            older = sorted(set(versions.iterdir()) - {folder}, key=lambda path: -path.stat().st_mtime_ns)
            for stale in older[KEPT_VERSIONS - 1 :]:
                shutil.rmtree(stale)
        folder.touch()
    return folder
