"""A bare page that runs the shipped Python, with a benchmark's own code in place of the bridge."""

import base64
import re

from runtime.shipped import read_archive

from tokenfields.page import node, runtime
from tokenfields.page.runtime import layers
from tokenfields.page.runtime.guest.archive import pack


def python_page(bridge: bytes) -> str:
    """`ask(value)` in the page hands JSON to the `handle` function in `bridge`."""
    modules = {
        name: data for name, data in read_archive(layers.application()).items() if "/bridge." not in name
    }
    application = base64.b64encode(pack(modules | {"tokenfields/explorer/bridge.py": bridge})).decode()
    blocks = runtime.runtime_html(node.bundle(runtime.WORKER_ENTRY).text)
    blocks = re.sub('(?<=data-runtime="application">)[^<]*', application, blocks)
    script = node.bundle("../tests/benchmarks/cells.js").text
    return f'<!doctype html><meta charset="utf-8"><body><script>{script}</script>\n{blocks}'
