"""Pyodide as the page has it, and running Python inside it under Node."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path

from tokenfields.page import cache, checkout, node
from tokenfields.page.runtime import downloads

_WASM, _SCRIPT, _LOCK = "pyodide.asm.wasm", "pyodide.asm.mjs", "pyodide-lock.json"
_TUNERS = (checkout.WEB / "scripts" / "tune-wasm.mjs", checkout.WEB / "scripts" / "wasm")


def tuned_key() -> str:
    return cache.digest(downloads.pyodide_version(), downloads.wheel_lock("numpy"), *_TUNERS)


def tuned() -> Path:
    """Return a folder with Pyodide, its WebAssembly rewritten for the page. It can link only NumPy."""

    def fill(folder: Path) -> None:
        libraries = sorted(downloads.wheels("numpy").rglob("*.so"))
        paths = [downloads.PYODIDE / _WASM, downloads.PYODIDE / _SCRIPT, folder / _WASM, *libraries]
        node.run_script("tune-wasm.mjs", *map(str, paths))
        for name in (_SCRIPT, _LOCK):
            shutil.copy(downloads.PYODIDE / name, folder)

    return cache.cached("tuned-pyodide", tuned_key(), fill)


def run_in_pyodide(
    code: str, path: Mapping[str, Path], mounts: Mapping[str, Path], env: Mapping[str, str]
) -> str:
    """Run `code` and return what it printed. An exception or a non-zero exit raises `TokenfieldsError`.

    `path` and `mounts` map folders in Pyodide to folders on the host. Those in `path` make up `sys.path`,
    so one of them must hold a standard library.
    """
    job = {"pyodide": tuned(), "code": code, "path": dict(path), "mounts": dict(mounts), "env": dict(env)}
    return node.run_script("pyodide.mjs", json.dumps(job, default=str))
