"""Read from source which modules a file imports."""

import ast
import os
from collections.abc import Iterable
from pathlib import Path

_EXTENSION = ".cpython-314-wasm32-emscripten.so"
_NEVER_TRUE = {"TYPE_CHECKING", "typing.TYPE_CHECKING", "False", "__name__ == '__main__'"}


def is_within(name: str, packages: Iterable[str]) -> bool:
    """Whether the dotted `name` is one of `packages` or lies inside one."""
    return any(name == package or name.startswith(f"{package}.") for package in packages)


def with_parents(name: str) -> list[str]:
    """`a.b.c` gives `a`, `a.b` and `a.b.c`."""
    parts = name.split(".")
    return [".".join(parts[: count + 1]) for count in range(len(parts))]


def module_name(path: str) -> str:
    """`a/b/__init__.py` and `a/b.pyc` both give `a.b`."""
    return path.partition(".")[0].removesuffix("/__init__").replace("/", ".")


def find_module(name: str, folders: Iterable[Path]) -> tuple[Path, str] | None:
    """Return the folder that holds the module `name` and the module's path within it, if it has a file."""
    stem = name.replace(".", "/")
    for folder in folders:
        for path in (f"{stem}/__init__.py", f"{stem}.py", stem + _EXTENSION):
            if _exists(folder, path):
                return folder, path
    return None


def _exists(folder: Path, path: str) -> bool:
    """Checks the letter case too, or the class `string.Template` could match a file on macOS."""
    for part in path.split("/"):
        if not (folder / part).exists() or part not in os.listdir(folder):
            return False
        folder /= part
    return True


def imported_names(source: bytes, path: str) -> dict[str, bool]:
    """Return the dotted names that a file may import, each with whether importing the file requires it.

    `from a import b` gives both `a` and `a.b`, since only the disk can tell whether `b` is a module.
    `np.ma` gives `numpy.ma`, since NumPy imports its subpackages when they are first looked up.
    An import inside a function, a `try` or an `if` is optional.
    """
    package = path.split("/")[:-1]
    names: dict[str, bool] = {}

    def add(name: str, required: bool) -> None:
        for parent in with_parents(name):
            names[parent] = required or names.get(parent, False)

    pending: list[tuple[ast.AST, bool]] = [(ast.parse(source, path), True)]
    while pending:
        node, required = pending.pop()
        if isinstance(node, ast.Import):
            for alias in node.names:
                add(alias.name, required)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) + 1 - node.level] if node.level else []
            module = ".".join([*base, node.module] if node.module else base)
            for alias in node.names:
                add(f"{module}.{alias.name}", required)
        elif isinstance(node, ast.Attribute) and getattr(node.value, "id", None) in ("np", "numpy"):
            add(f"numpy.{node.attr}", False)
        elif isinstance(node, ast.If) and ast.unparse(node.test) in _NEVER_TRUE:
            pending += [(child, required) for child in node.orelse]
        else:
            optional = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Try | ast.If)
            pending += [(child, required and not optional) for child in ast.iter_child_nodes(node)]
    return names
