"""Pyodide, NumPy and our own Python, packed into blocks for the page. See docs/architecture.md."""

import base64
import gzip

from tokenfields.page.runtime import layers

WORKER_ENTRY = "src/runtime/worker.ts"


def runtime_html(worker_script: str) -> str:
    """Return the inert blocks that `web/src/runtime/blocks.ts` reads, in the order in which it needs them."""
    blocks = {
        "worker": gzip.compress(worker_script.encode(), compresslevel=6, mtime=0),
        "interpreter": layers.interpreter().read_bytes(),
        "library": layers.library().read_bytes(),
        "imports": layers.imports().read_bytes(),
        "application": layers.application().read_bytes(),
        # A block is known to be whole once the parser has reached the next one.
        "end": b"",
    }
    return "\n".join(
        f'<script type="text/plain" data-runtime="{name}">{base64.b64encode(data).decode()}</script>'
        for name, data in blocks.items()
    )
