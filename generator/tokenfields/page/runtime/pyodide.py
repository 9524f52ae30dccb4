"""Pyodide as the page has it, and running Python inside it under Node."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path

from tokenfields.page import cache, checkout, node
from tokenfields.page.runtime import downloads

_WASM = "pyodide.asm.wasm"
_ROUTING = checkout.WEB / "scripts" / "route-calls.mjs"


def routed_key() -> str:
    return cache.digest(downloads.pyodide_version(), _ROUTING)


def routed() -> Path:
    """A folder with Pyodide, whose WebAssembly makes its indirect calls through routers."""

    def fill(folder: Path) -> None:
        node.run_script(_ROUTING.name, str(downloads.PYODIDE / _WASM), str(folder / _WASM))
        for name in ("pyodide.asm.mjs", "pyodide-lock.json"):
            shutil.copy(downloads.PYODIDE / name, folder)

    return cache.cached("routed", routed_key(), fill)


def run_in_pyodide(
    code: str, path: Mapping[str, Path], mounts: Mapping[str, Path], env: Mapping[str, str]
) -> str:
    """Run `code` and return what it printed. An exception or a non-zero exit raises `TokenfieldsError`.

    `path` and `mounts` map folders in Pyodide to folders on the host. Those in `path` make up `sys.path`,
    so one of them must hold a standard library.
    """
    job = {"pyodide": routed(), "code": code, "path": dict(path), "mounts": dict(mounts), "env": dict(env)}
    return node.run_script("pyodide.mjs", json.dumps(job, default=str))
