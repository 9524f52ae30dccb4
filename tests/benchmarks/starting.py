"""Size, first view and Python ready, beside the stock page.

Each load uses a new browser. From disk, about a third of the time goes on the first view and on parsing the
file, and under a tenth on unpacking. The rest goes on instantiating the WebAssembly, starting CPython, and
importing NumPy and our code.
"""

import gzip
import http.server
import tempfile
import threading
import time
from collections import defaultdict
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median

from benchmarks.harness import SITE, fresh_tab, row
from benchmarks.stock_page import write_stock_page

ROUNDS = 9
BYTES_PER_SECOND = 10e6 / 8
CHUNK = 8192


@contextmanager
def slow_link(pages):
    """Serves gzipped pages by name, at 10 Mbit/s."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            body = pages.get(self.path[1:], b"")
            self.send_response(200 if body else 404)
            self.send_header("Content-Type", "text/html")
            self.send_header("Content-Encoding", "gzip")
            self.end_headers()
            started = time.monotonic()
            # Python can be ready, and the browser closed, before the last bytes have been sent.
            with suppress(ConnectionError):
                for sent in range(0, len(body), CHUNK):
                    time.sleep(max(started + (sent + CHUNK) / BYTES_PER_SECOND - time.monotonic(), 0))
                    self.wfile.write(body[sent : sent + CHUNK])

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def marks(address):
    with fresh_tab(address) as tab:
        time.sleep(1)  # the browser's own start-up
        tab.page.goto(tab.address, wait_until="commit")
        return tab.page.evaluate(
            """new Promise((resolve) => new PerformanceObserver(() => {
              const entries = performance.getEntriesByType("mark");
              const marks = Object.fromEntries(entries.map((mark) => [mark.name, mark.startTime]));
              if (marks["engine-ready"]) resolve(marks);
            }).observe({ type: "mark", buffered: true }))"""
        )


def run():
    times = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        files = {"ours": SITE, "stock": Path(folder, "stock.html")}
        write_stock_page(files["stock"])
        packed = {name: gzip.compress(path.read_bytes(), 6) for name, path in files.items()}
        with slow_link(packed) as server:
            for _ in range(ROUNDS):
                for name, path in files.items():
                    for place, address in (("disk", path), ("link", server + name)):
                        for mark, value in marks(address).items():
                            times[name, place, mark].append(value)

    def timed(work, place, mark, target):
        ours, stock = times["ours", place, mark], times["stock", place, "engine-ready"]
        return row(work, median(ours), median(stock), "ms", target)

    page = SITE.read_bytes()
    first_view = page[: page.index(b"</script>", page.index(b'id="application"'))]
    return [
        timed("Python ready, from disk", "disk", "engine-ready", "0.34×"),
        timed("First view, at 10 Mbit/s", "link", "first-view", "0.05×"),
        timed("Python ready, at 10 Mbit/s", "link", "engine-ready", None),
        row("Gzipped page", len(packed["ours"]) / 1e6, len(packed["stock"]) / 1e6, "MB", "6.6 MB"),
        row(
            "Gzipped, as far as the first view", len(gzip.compress(first_view, 6)) / 1e3, None, "kB", "300 kB"
        ),
    ]
