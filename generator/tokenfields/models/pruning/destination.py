"""The folder that pruning writes, which appears whole or not at all."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tokenfields.errors import Message, TokenfieldsError
from tokenfields.folders import check_writable, make_folder, writing_to

RECORD_FILE = "pruning.json"


def listed_files(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if not path.is_dir())


def check_destination(folder: Path, source: str | Path) -> None:
    """It must be new, empty, or hold only an earlier result. `source` may be the model's folder."""
    check_writable(folder, [])
    if source and Path(source).is_dir() and folder.resolve().is_relative_to(Path(source).resolve()):
        refusal = "{folder} is in the model's own folder, which is never changed. Name another with {out}."
        raise TokenfieldsError(Message(refusal, folder=folder))
    ours: set[str] = set()
    with suppress(OSError, ValueError, KeyError, TypeError):
        ours = {RECORD_FILE, *json.loads((folder / RECORD_FILE).read_bytes())["files"]}
    others = (path.relative_to(folder).as_posix() for path in folder.rglob("*") if not path.is_dir())
    if other := next((name for name in others if name not in ours), None):
        refusal = "{folder} holds {other}, which no pruning wrote. Move it away, or name another with {out}."
        raise TokenfieldsError(Message(refusal, folder=folder, other=other))


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """Gives an empty folder, which takes the place of `folder` if the block ends well.

    Its parent is scratch space on the same disk, and is removed either way.
    """
    target = folder.resolve()
    make_folder(target.parent)
    with writing_to(folder):
        scratch = tempfile.TemporaryDirectory(dir=target.parent, prefix=f".{target.name}-")
    with scratch:
        new, old = Path(scratch.name, "new"), Path(scratch.name, "old")
        make_folder(new)
        yield new
        check_destination(folder, "")  # a file may have been put there since
        with writing_to(folder):
            if target.exists():
                target.rename(old)
            try:
                new.rename(target)
            except BaseException:
                if old.exists():
                    old.rename(target)
                raise
