"""The page's own Python, unpacked from the runtime's archives and run under Node."""

import json
from pathlib import Path

from tokenfields.page import checkout
from tokenfields.page.runtime import downloads, layers
from tokenfields.page.runtime.guest.archive import zstd
from tokenfields.page.runtime.pyodide import run_in_pyodide


def read_archive(path: Path) -> dict[str, bytes]:
    index, _, content = zstd.decompress(path.read_bytes()).partition(b"\n")
    files, offset = {}, 0
    for name, size in json.loads(index):
        files[name] = content[offset : offset + size]
        offset += size
    return files


def unpack_modules(folder: Path) -> None:
    for layer in (layers.library, layers.imports, layers.application):
        for name, content in read_archive(layer()).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)


def run_alone(library: Path, code: str) -> str:
    """Run `code` with nothing but what the page ships."""
    return run_in_pyodide(code, {"/library": library}, {}, {})


def run_with_borrowing(library: Path, code: str) -> str:
    """Run `code`, which may import anything, while our packages can import only what the page ships."""
    mounts = {
        "/stdlib": downloads.standard_library(),
        "/numpy": downloads.wheels("numpy"),
        "/pytest": downloads.wheels("pytest"),
        "/checkout": checkout.ROOT,
    }
    path = {"/library": library, "/guest": Path(__file__).parent / "guest"}
    return run_in_pyodide(f"import numpy, borrowing\nborrowing.lend()\n{code}", path, mounts, {})
