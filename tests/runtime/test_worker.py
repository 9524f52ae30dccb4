"""`web/src/runtime` in real browsers, with a bridge made for the purpose."""

import base64
import hashlib
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from drivers import ScriptError, open_tab
from runtime.shipped import read_archive

from tokenfields.page import node, runtime
from tokenfields.page.assets import RUNTIME_POLICY
from tokenfields.page.runtime import layers
from tokenfields.page.runtime.guest.archive import pack

BRIDGE = b"""
import os
import numpy as np

def handle(request, payload):
    if request == "refuse":
        raise ValueError("Row 3 is ragged.\\nSecond line.")
    if request == "crash":
        os.abort()
    while request == "spin":
        pass
    if payload is None:
        return request.encode()
    assert type(payload) is bytes
    return (np.frombuffer(payload, np.uint8) + 1).tobytes()
"""


def with_block(html, name, change):
    """`html` with one block's text replaced by `change(text)`."""
    return re.sub(f'(?<=data-runtime="{name}">)[^<]*', lambda match: change(match[0]), html)


def with_archive(html, name, files):
    return with_block(html, name, lambda _: base64.b64encode(pack(files, level=1)).decode())


def with_bridge(html, source):
    return with_archive(html, "application", {"tokenfields/explorer/bridge.py": source})


def with_wasm(html, wasm):
    return with_archive(html, "interpreter", read_archive(layers.interpreter()) | {"pyodide.asm.wasm": wasm})


def page(blocks, prelude="", policy=RUNTIME_POLICY):
    script = prelude + node.bundle("../tests/runtime/probe.ts").text
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    rules = {"default-src": "'none'", **policy, "script-src": f"'sha256-{digest}' {policy['script-src']}"}
    content = "; ".join(f"{name} {value}" for name, value in rules.items())
    head = f'<meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="{content}">'
    return f"<!doctype html>{head}<body><script>{script}</script>\n{blocks}"


@pytest.fixture(scope="module")
def blocks():
    return with_bridge(runtime.runtime_html(node.bundle(runtime.WORKER_ENTRY).text), BRIDGE)


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def tab(request):
    with open_tab(request.param) as tab:
        yield tab


@pytest.fixture
def load(tab, tmp_path):
    def load(html):
        (tmp_path / "index.html").write_text(html, encoding="utf-8")
        tab.open((tmp_path / "index.html").as_uri())

    return load


def call(tab, request):
    return tab.evaluate(f"new TextDecoder().decode(await (await python).call({request!r}))")


def test_calls_carry_text_bytes_and_errors(tab, load, blocks):
    load(page(blocks))
    assert call(tab, "σ → 🙂") == "σ → 🙂"
    assert call(tab, "") == ""
    tab.evaluate("globalThis.payload = new Uint8Array([9, 0, 1, 255]).subarray(1)")
    assert tab.evaluate("[...(await (await python).call('add', payload))]") == [1, 2, 0]
    assert tab.evaluate("payload.buffer.byteLength") == 0, "the buffer was copied, not transferred"
    with pytest.raises(ScriptError, match=r"^Error: Row 3 is ragged\.\nSecond line\.$"):
        call(tab, "refuse")
    assert call(tab, "still here") == "still here"
    assert tab.evaluate("violations") == []


def test_memory_levels_off(tab, load, blocks):
    load(page(blocks))
    heap_after_calls = """await python.then(async (python) => {
        for (let i = 0; i < 40; i++) {
            await python.call("add", new Uint8Array(2e6));
            await python.call("refuse", new Uint8Array(2e6)).catch(() => {});
        }
        return python.memory();
    })"""
    first = tab.evaluate(heap_after_calls)
    assert first > 10e6
    assert tab.evaluate(heap_after_calls) == first


def test_a_stopped_or_dead_worker_rejects_its_calls_and_another_can_start(tab, load, blocks):
    load(page(blocks))
    stopped = """await python.then(async (python) => {
        const calls = [python.call("spin"), python.call("queued")];
        python.stop();
        return (await Promise.allSettled([...calls, python.call("late")])).map((call) => call.reason.message);
    })"""
    assert tab.evaluate(stopped) == ["Python was stopped."] * 3
    tab.evaluate("globalThis.python = startPython(), null")
    assert call(tab, "again") == "again"
    crashed = (
        """await python.then((python) => Promise.allSettled([python.call("crash"), python.call("next")]))"""
    )
    assert [outcome["status"] for outcome in tab.evaluate(crashed)] == ["rejected"] * 2


def flip_a_letter(text):
    middle = len(text) // 2
    return text[:middle] + ("A" if text[middle] != "A" else "B") + text[middle + 1 :]


FAST_CLOCK = "{ const real = setInterval; globalThis.setInterval = (tick) => real(tick, 1); }"
FAILURES = {
    "no blocks": (lambda blocks: page(""), "missing or cut off"),
    "cut in the middle": (lambda blocks: page(blocks[: len(blocks) // 2]), "missing or cut off"),
    "cut near the end": (lambda blocks: page(blocks[:-100]), "missing or cut off"),
    "damaged worker": (lambda blocks: page(with_block(blocks, "worker", flip_a_letter)), "damaged"),
    "damaged interpreter": (lambda blocks: page(with_block(blocks, "interpreter", flip_a_letter)), "damaged"),
    "short library": (lambda blocks: page(with_block(blocks, "library", lambda t: t[:4000])), "damaged"),
    "not base64": (lambda blocks: page(with_block(blocks, "application", lambda t: "!")), "damaged"),
    "no WebAssembly": (lambda blocks: page(blocks, "delete globalThis.WebAssembly;"), "needs WebAssembly"),
    "no workers": (lambda blocks: page(blocks, "delete globalThis.Worker;"), "needs a web worker"),
    "workers blocked": (
        lambda blocks: page(blocks, policy={**RUNTIME_POLICY, "worker-src": "'none'"}),
        "needs a web worker",
    ),
    "WebAssembly blocked": (
        lambda blocks: page(blocks, policy={**RUNTIME_POLICY, "script-src": ""}),
        "cannot run .*WebAssembly",
    ),
    "WebAssembly not understood": (
        lambda blocks: page(with_wasm(blocks, b"\0asm\x09\0\0\0")),
        "cannot run .*WebAssembly",
    ),
    "import fails": (lambda blocks: page(with_bridge(blocks, b"import absent")), "No module named 'absent'"),
    "import hangs": (
        lambda blocks: page(with_bridge(blocks, b"while True: pass"), FAST_CLOCK),
        "did not start within",
    ),
}


@pytest.mark.parametrize("failure", FAILURES)
def test_a_failed_start_says_why(tab, load, blocks, failure):
    make_page, message = FAILURES[failure]
    load(make_page(blocks))
    with pytest.raises(ScriptError, match=message):
        tab.evaluate("await python")


def test_a_download_that_stalls_is_waited_for_and_nothing_else_is_requested(tab, blocks):
    # The page's clock runs fast until the file has arrived, so a watchdog that counted the stall would fire.
    prelude = """{
        const real = setInterval;
        const arrived = () => document.querySelector("[data-runtime=end]");
        globalThis.setInterval = (tick, ms) => real(tick, arrived() ? ms : 1);
    }"""
    html = page(blocks, prelude).encode()
    requested = []

    class Stalling(BaseHTTPRequestHandler):
        def do_GET(self):
            requested.append(self.path)
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(html[: len(html) // 2])
            threading.Event().wait(1)
            self.wfile.write(html[len(html) // 2 :])

    with ThreadingHTTPServer(("127.0.0.1", 0), Stalling) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            tab.open(f"http://127.0.0.1:{server.server_port}/sub/path/")
            assert call(tab, "whole") == "whole"
        finally:
            server.shutdown()
    assert set(requested) - {"/favicon.ico"} == {"/sub/path/"}
