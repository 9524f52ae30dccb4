"""Run Python inside Pyodide, under Node."""

import json
from collections.abc import Mapping
from pathlib import Path

from tokenfields.page import node


def run_in_pyodide(
    code: str, path: Mapping[str, Path], mounts: Mapping[str, Path], env: Mapping[str, str]
) -> str:
    """Run `code` and return what it printed. An exception or a non-zero exit raises `TokenfieldsError`.

    `path` and `mounts` map folders in Pyodide to folders on the host. Those in `path` make up `sys.path`,
    so one of them must hold a standard library.
    """
    job = {"code": code, "path": dict(path), "mounts": dict(mounts), "env": dict(env)}
    return node.run_script("pyodide.mjs", json.dumps(job, default=str))
