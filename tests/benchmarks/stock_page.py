"""The baseline for start-up and size: the same Pyodide and NumPy, inlined untrimmed as source."""

import base64
import gzip
import io
import json
import zipfile
from pathlib import Path

from tokenfields.page import cache, node
from tokenfields.page.runtime import downloads

# `import numpy` loads none of these.
_OPTIONAL = {"tests", "testing", "f2py", "fft", "ma", "polynomial", "random", "_pyinstaller"}

_WORKER = """
onmessage = async ({ data: blocks }) => {
  const bytes = (name) => {
    const text = atob(blocks[name]);
    const packed = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
    const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
    return new Response(stream).arrayBuffer();
  };
  const load = async (name) =>
    import(URL.createObjectURL(new Blob([await bytes(name)], { type: "text/javascript" })));
  const headers = { "Content-Type": "application/wasm" };
  globalThis.fetch = async (url) => new Response(await bytes(String(url).split("/").pop()), { headers });
  const numpy = bytes("numpy.zip");
  const [{ loadPyodide }, emscripten] = await Promise.all([load("pyodide.mjs"), load("pyodide.asm.mjs")]);
  const pyodide = await loadPyodide({
    indexURL: "inline://pyodide/",
    createPyodideModule: emscripten.default,
    lockFileContents: LOCK,
  });
  pyodide.unpackArchive(await numpy, "zip");
  pyodide.runPython("import numpy");
  postMessage("ready");
};
"""

_SCRIPT = """
const worker = new Worker("data:text/javascript;base64,WORKER", { type: "module" });
worker.onmessage = () => {
  performance.mark("engine-ready");
  document.documentElement.dataset.engine = "ready";
};
const blocks = [...document.querySelectorAll("script[id]")];
worker.postMessage(Object.fromEntries(blocks.map((block) => [block.id, block.text])));
"""


def write_stock_page(path: Path) -> None:
    """Write a page that sets the mark `engine-ready`, and `data-engine=ready`, once NumPy is imported."""
    node.install_packages()
    names = ("pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm", "python_stdlib.zip")
    files = {name: (downloads.PYODIDE / name).read_bytes() for name in names} | {"numpy.zip": _numpy_zip()}
    blocks = [
        f'<script type="text/plain" id="{name}">{_base64(gzip.compress(data, mtime=0))}</script>'
        for name, data in files.items()
    ]
    info = json.loads((downloads.PYODIDE / "pyodide-lock.json").read_bytes())["info"]
    worker = _WORKER.replace("LOCK", json.dumps({"info": info, "packages": {}}))
    script = _SCRIPT.replace("WORKER", _base64(worker.encode()))
    head = '<!doctype html><html data-engine="loading"><meta charset="utf-8"><title>Stock Pyodide</title>'
    path.write_text("\n".join([head, *blocks, f"<script>{script}</script>"]), encoding="utf-8")


def _numpy_zip() -> bytes:
    wheel = downloads.wheels("numpy")
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for file in cache.files_under(wheel / "numpy"):
            name = file.relative_to(wheel)
            if file.suffix in (".py", ".so") and _OPTIONAL.isdisjoint(name.parts):
                archive.writestr(zipfile.ZipInfo(name.as_posix()), file.read_bytes())
    return buffer.getvalue()


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
