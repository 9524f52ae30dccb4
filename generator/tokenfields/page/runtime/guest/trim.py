"""Follow imports from a set of modules to everything that they can reach."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from .imports import find_module, imported_names, is_within, with_parents

_NUMPY_NAME = re.compile(rb"\bnumpy(?:\.\w+)+(?=\0)")


def reachable_files(
    roots: Iterable[str],
    folders: Sequence[Path],
    present: Iterable[str],
    not_followed: Sequence[str],
    stand_ins: Mapping[str, str],
) -> dict[str, bytes]:
    """Return the files of `roots` and of all that they may import, by their path on `sys.path`.

    The modules in `present` are already shipped, and optional imports of `not_followed` are ignored.
    A stand-in replaces a module with all its submodules.
    """
    files: dict[str, bytes] = {}
    pending = {parent for root in roots for parent in with_parents(root)}.difference(present)
    seen = {*pending, *present}
    while pending:
        name = pending.pop()
        found = find_module(name, folders)
        if found is None or (name not in stand_ins and is_within(name, stand_ins)):
            continue
        folder, path = found
        files[path] = stand_ins[name].encode() if name in stand_ins else (folder / path).read_bytes()
        for other, required in _imports_of(files[path], path).items():
            if other not in seen and (required or not is_within(other, not_followed)):
                seen.add(other)
                pending.add(other)
    return files


def _imports_of(content: bytes, path: str) -> dict[str, bool]:
    if path.endswith(".py"):
        return imported_names(content, path)
    # NumPy's C code imports modules by name, and those names are among its strings.
    return {parent: False for name in _NUMPY_NAME.findall(content) for parent in with_parents(name.decode())}
