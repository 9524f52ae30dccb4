"""The pinned parts of the runtime, fetched through pip and npm so that mirrors and proxies work."""

import importlib.util
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from tokenfields.errors import TokenfieldsError
from tokenfields.page import cache, checkout, node
from tokenfields.page.download_errors import download_error
from tokenfields.progress import step

PYODIDE = checkout.NODE_MODULES / "pyodide"
PYTHON_VERSION = "3.14"
PLATFORM = "pyemscripten_2026_0_wasm32"


def pyodide_version() -> str:
    return str(node.locked_packages()["node_modules/pyodide"]["version"])


def standard_library() -> Path:
    """Return a folder with Pyodide's whole standard library, as source."""

    def fill(folder: Path) -> None:
        node.install_packages()
        _unzip(PYODIDE / "python_stdlib.zip", folder)

    return cache.cached("standard-library", pyodide_version(), fill)


def wheel_lock(name: str) -> Path:
    return checkout.WHEEL_LOCKS / f"{name}.txt"


def wheels(name: str) -> Path:
    """Return a folder with the wheels in `requirements/pyodide/NAME.txt`, checked and unpacked."""
    lock_file = wheel_lock(name)

    def fill(folder: Path) -> None:
        with step(f"Downloading requirements/pyodide/{name}.txt"), tempfile.TemporaryDirectory() as scratch:
            _pip_download(lock_file, scratch)
            for wheel in sorted(Path(scratch).iterdir()):
                _unzip(wheel, folder)

    return cache.cached(f"wheels-{name}", cache.digest(lock_file), fill)


def _pip_download(lock_file: Path, destination: str) -> None:
    if importlib.util.find_spec("pip") is None:
        raise TokenfieldsError(f"Building the page from source needs pip, and {sys.executable} has none.")
    command = [
        *(sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:"),
        *("--python-version", PYTHON_VERSION, "--platform", PLATFORM, "--retries", "2"),
        *("--require-hashes", "--requirement", str(lock_file), "--dest", destination),
    ]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        raise download_error(lock_file, result.stderr)


def _unzip(archive: Path, folder: Path) -> None:
    with zipfile.ZipFile(archive) as opened:
        opened.extractall(folder)
