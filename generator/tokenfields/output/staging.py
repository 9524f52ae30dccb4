"""Write results whole or not at all, and replace only what we wrote and nobody has changed since.

A run holds a lock, and keeps its unfinished work in a hidden folder beside the results. Its new files are
swapped in once all of them are whole. Whatever a killed run left is put right by the next one.
"""

import errno
import filecmp
import os
import re
import shutil
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from tokenfields.errors import TokenfieldsError
from tokenfields.output.ownership import (
    CHECKSUMS_FILE,
    is_sealed,
    is_unchanged,
    read_checksums,
    write_checksums,
)

#: A reader takes a folder for a result because it has one of these, so they leave first and arrive last.
_INDEXES = ("report.json", "analysis.json", "config.json")
#: File managers and version control leave these anywhere, and nothing loads them.
_CLUTTER = re.compile(r"\..*|Thumbs\.db|desktop\.ini")


class Changes(NamedTuple):
    """The names of the files that a run wrote, and of the earlier run's that it replaced and removed."""

    written: list[str]
    replaced: list[str]
    removed: list[str]


@contextmanager
def writing_to(place: Path) -> Iterator[None]:
    """Turn a failed write into a message that names the place and the cause, such as a full disk."""
    try:
        yield
    except OSError as error:
        raise TokenfieldsError(f"Cannot write to {place}: {error.strerror or error}.") from None
    except Exception as error:  # safetensors and tokenizers put the system's error into their own
        if code := re.search(r"\(os error (\d+)\)", str(error)):
            raise TokenfieldsError(f"Cannot write to {place}: {os.strerror(int(code[1]))}.") from None
        raise


@contextmanager
def cache_entry(path: Path) -> Iterator[Path]:
    """Yield a place to make a file or folder of a cache, which then takes the place of `path` in one step."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as scratch:
        yield Path(scratch, path.name)
        Path(scratch, path.name).replace(path)


def files_in(folder: Path) -> list[str]:
    """List the files in a folder and below it."""
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


class Output(ABC):
    """Some files in a folder. The folder itself, its permissions and its other files stay as they are.

    Attributes:
        new: inside `locked`, the folder in which to put the files that `commit` swaps in.
        scratch: a place on the same disk for anything else that the run needs for a while.
    """

    def __init__(self, folder: Path, work: str, place: Path) -> None:
        self.folder, self._work, self._place = folder, folder / work, place
        self.new, self.scratch = self._work / "new", self._work / "scratch"
        self._old, self._ready, self._saved = self._work / "old", self._work / "ready", self._work / "saved"

    @abstractmethod
    def _ours(self) -> set[str]:
        """Return the names of the earlier run's files, less those that have changed since."""

    def check(self, names: Iterable[str]) -> set[str]:
        """Refuse now, and not after the work, unless these files can be written. Returns `_ours`."""
        with self.locked(), writing_to(self._place):
            ours = self._ours()
            for name in sorted(set(names) - ours):
                if os.path.lexists(self.folder / name):
                    raise _not_ours(self.folder / name)
            return ours

    def write(self, files: Mapping[str, bytes]) -> Changes:
        with self.locked(), writing_to(self._place):
            for name, content in files.items():
                (self.new / name).write_bytes(content)
            return self.commit()

    def commit(self) -> Changes:
        """Put the files in `new` in the place of the earlier run's."""
        with writing_to(self._place):
            names = set(files_in(self.new))
            earlier = self.check(names)  # a file may have been saved there during the work
            for name in names & earlier:
                shutil.copymode(self.folder / name, self.new / name)
            if len(names | earlier) == 1:  # one file can be replaced without ever being absent
                _move(names, self.new, self.folder)
            else:
                _move(_index_last(earlier)[::-1], self.folder, self._old)
                self.new.rename(self._ready)
            self._settle()
            shutil.rmtree(self._saved, ignore_errors=True)
        return Changes(sorted(names), sorted(earlier & names), sorted(earlier - names))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other runs out. A thread may take the lock again while it holds it."""
        created = [path for path in (self.folder, *self.folder.parents) if not os.path.lexists(path)]
        with writing_to(self._place):
            _refuse_other_than_folder(created[-1].parent if created else self.folder)
            self._work.mkdir(parents=True, exist_ok=True)
            lock = FileLock(os.path.realpath(self._work / "lock"), timeout=0, is_singleton=True)
            try:
                lock.acquire()
            except Timeout:
                raise TokenfieldsError(
                    f"Another run is writing to {self._place}. Wait for it to end, or name another place."
                ) from None
        is_outermost = lock.lock_counter == 1
        try:
            with writing_to(self._place):
                if is_outermost:
                    self._settle()
                self.new.mkdir(exist_ok=True)
            yield
        finally:
            with suppress(OSError):  # whatever cannot be put right now is put right by the next run
                if is_outermost:
                    self._settle()
                    self._tidy(created)
            lock.release()

    def _settle(self) -> None:
        """End a swap: move the new files in if the old ones are all out, and else move the old ones back."""
        source = self._ready if self._ready.exists() else self._old
        missing = [name for name in files_in(source) if not os.path.lexists(self.folder / name)]
        _move(_index_last(missing), source, self.folder)
        for leftover in (self._old, self._ready, self.new, self.scratch):
            if leftover.exists():
                shutil.rmtree(leftover)

    def _tidy(self, created: list[Path]) -> None:
        """Leave nothing behind but work from which a later run can resume."""
        for name in files_in(self._saved):
            finished = self.folder / name
            if not (finished.is_file() and filecmp.cmp(self._saved / name, finished, shallow=False)):
                return
        shutil.rmtree(self._work)
        for path in created:
            path.rmdir()  # This fails, as it should, for a folder that holds anything.


class SealedFiles(Output):
    """Files that each hold their own checksum. Any of the `others` that a run leaves out is removed."""

    def __init__(self, file: Path, *others: str) -> None:
        super().__init__(file.parent, f".{file.name[:200]}.tokenfields", file)
        self._names = (file.name, *others)

    def _ours(self) -> set[str]:
        paths = (self.folder / name for name in self._names)
        return {path.name for path in paths if path.is_file() and not path.is_symlink() and is_sealed(path)}


def checked_file(path: str | Path, endings: Mapping[str, str]) -> Path:
    """Refuse before the work a file that could not be written, or that is someone else's.

    `endings` says what each suffix that is allowed stands for.
    """
    file = Path(os.path.expanduser(path))
    if {".htm": ".html"}.get(file.suffix.lower(), file.suffix.lower()) not in endings:
        *some, last = (f"in {suffix}, for {what}" for suffix, what in endings.items())
        raise TokenfieldsError(f"{path} must end {', '.join(some)}, or {last}.")
    SealedFiles(file).check([file.name])
    return file


class ResultFolder(Output):
    """A folder that holds one run of a `command`, with the checksums of its files.

    An `exclusive` folder may hold nothing else, because another program would load that too.
    """

    def __init__(self, folder: str | Path, command: str, exclusive: bool = False) -> None:
        path = Path(os.path.expanduser(folder))
        super().__init__(path, ".tokenfields", path)
        self._command, self._exclusive = command, exclusive
        self._checked: set[tuple[str, str, int, int]] = set()

    def check(self, names: Iterable[str] = ()) -> set[str]:
        ours = super().check([*names, CHECKSUMS_FILE])
        for path in sorted(self.folder.iterdir()) if self._exclusive else ():
            inside = files_in(path) if path.is_dir() and not path.is_symlink() else None
            names = [path.name] if inside is None else [f"{path.name}/{name}" for name in inside]
            if not _CLUTTER.fullmatch(path.name) and (others := sorted(set(names) - ours)):
                raise _not_ours(self.folder / others[0])
        return ours

    def commit(self) -> Changes:
        with writing_to(self.folder):
            write_checksums(self.new, self._command, files_in(self.new))
        return super().commit()

    def working_file(self, name: str) -> Path:
        """Return where a run keeps a file while it grows. It starts as the last run left it."""
        working = self._saved / name
        with writing_to(self.folder):
            if not working.exists() and name in self._ours():
                with cache_entry(working) as copy:
                    shutil.copyfile(self.folder / name, copy)
        return working

    def _ours(self) -> set[str]:
        try:
            recorded = read_checksums(self.folder)
        except TokenfieldsError:
            raise
        except ValueError:
            recorded = None
        if recorded is None:
            return set()
        if recorded.command != self._command:
            raise TokenfieldsError(
                f"{self.folder} holds what `tokenfields {recorded.command}` wrote. Name another folder."
            )
        return {CHECKSUMS_FILE, *(name for name, sum in recorded.files.items() if self._has(name, sum))}

    def _has(self, name: str, expected: str) -> bool:
        """Check a file of the record. Weights are large, so one that was not touched is hashed only once."""
        path = self.folder / name
        if os.path.realpath(path) != os.path.join(os.path.realpath(self.folder), name) or not path.is_file():
            return False  # it is gone, is a link, or lies outside the folder
        key = name, str(expected), path.stat().st_size, path.stat().st_ctime_ns
        if key not in self._checked and is_unchanged(path, expected):
            self._checked.add(key)
        return key in self._checked


def _refuse_other_than_folder(path: Path) -> None:
    os.stat(path)  # This names the cause for a broken link or a loop of links.
    if not path.is_dir():
        raise OSError(errno.ENOTDIR, f"{path} is a file, and not a folder")


def _not_ours(path: Path) -> TokenfieldsError:
    return TokenfieldsError(
        f"{path} was not written by tokenfields, or may have been changed since, so nothing is replaced. "
        "Move it away, or name another place."
    )


def _index_last(names: Iterable[str]) -> list[str]:
    return sorted(names, key=lambda name: (name in _INDEXES, name))


def _move(names: Iterable[str], source: Path, target: Path) -> None:
    for name in names:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).replace(target / name)
        if "/" in name:
            with suppress(OSError):  # it still holds something
                (source / name).parent.rmdir()
