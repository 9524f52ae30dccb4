"""The runtime's archives, each cached by itself so that a change redoes only its own."""

import json
import tempfile
from collections.abc import Mapping
from pathlib import Path

from tokenfields.page import cache
from tokenfields.page.runtime import contents, downloads
from tokenfields.page.runtime.guest.imports import find_module
from tokenfields.page.runtime.pyodide import run_in_pyodide, tuned, tuned_key
from tokenfields.progress import step

ARCHIVE = "archive.zst"
_HERE = Path(__file__).parent
_GUEST = _HERE / "guest"

# No docstrings, column tables or timestamps in the bytecode, and sets in a fixed order.
_COMPILER_ENV = {
    "PYTHONOPTIMIZE": "2",
    "PYTHONNODEBUGRANGES": "1",
    "SOURCE_DATE_EPOCH": "1700000000",
    "PYTHONHASHSEED": "0",
}


def interpreter() -> Path:
    """Pyodide's WebAssembly."""

    def fill(folder: Path) -> None:
        with step("Packing Pyodide"):
            _run_guest("interpreter", {}, {"/pyodide": tuned(), "/out": folder})

    return cache.cached("interpreter", _key(tuned_key()), fill) / ARCHIVE


def library() -> Path:
    """Compile all that the interpreter and the wheels can reach of the standard library and themselves."""
    return (
        _trimmed("library", [*contents.IMPORTED_BY_THE_INTERPRETER, *contents.ALWAYS_IMPORTED], []) / ARCHIVE
    )


def imports() -> Path:
    """Whatever else our own code can reach, as bytecode."""
    present = json.loads(library().with_name("modules.json").read_bytes())
    folders = [downloads.standard_library(), *map(downloads.wheels, contents.WHEELS)]
    names = contents.application_imports(contents.application_sources()) - set(present)
    return (
        _trimmed("imports", sorted(name for name in names if find_module(name, folders)), present) / ARCHIVE
    )


def _trimmed(name: str, roots: list[str], present: list[str]) -> Path:
    arguments = {
        "wheels": contents.WHEELS,
        "roots": roots,
        "present": present,
        "not_followed": [*contents.NOT_FOLLOWED, *contents.UNAVAILABLE],
        "stand_ins": {module: path.read_text("utf-8") for module, path in contents.STAND_INS.items()},
    }

    def fill(folder: Path) -> None:
        wheels = {f"/{wheel}": downloads.wheels(wheel) for wheel in contents.WHEELS}
        with step(f"Trimming and compiling Python's {name}"):
            _run_guest("library", arguments, {**wheels, "/out": folder})

    return cache.cached(name, _key(json.dumps(arguments), *map(downloads.wheel_lock, contents.WHEELS)), fill)


def application() -> Path:
    """Our own packages, as bytecode."""
    sources = contents.application_sources()

    def fill(folder: Path) -> None:
        with step("Compiling the page's Python"), tempfile.TemporaryDirectory() as scratch:
            for name, source in sources.items():
                path = Path(scratch, name)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(source)
            _run_guest("application", {}, {"/sources": Path(scratch), "/out": folder})

    return cache.cached("application", _key(*sources, *sources.values()), fill) / ARCHIVE


def _key(*inputs: Path | str | bytes) -> str:
    tools = (downloads.pyodide_version(), downloads.wheel_lock("compiler"), _GUEST, Path(__file__))
    return cache.digest(*tools, *inputs)


def _run_guest(task: str, arguments: Mapping[str, object], mounts: Mapping[str, Path]) -> None:
    code = f"import json; from guest import tasks; tasks.{task}(**json.loads({json.dumps(arguments)!r}))"
    path = {"/stdlib": downloads.standard_library(), "/compiler": downloads.wheels("compiler")}
    run_in_pyodide(code, path, {"/home/pyodide/guest": _GUEST, **mounts}, _COMPILER_ENV)
