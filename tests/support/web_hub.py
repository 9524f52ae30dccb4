"""A local stand-in for the Hugging Face Hub as a browser meets it, and a Chromium that reaches only that."""

import json
import re
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

from browsers import chromium_path, sandboxed

COMMIT, FILES_HOST = "0123456789abcdef" * 2 + "01234567", "cas-bridge.xethub.hf.co"


class WebHub(ThreadingHTTPServer):
    """`models` maps names to folders. Large files are redirected to another origin, as on the real Hub.

    `faults` maps a file's name to `stall`, `cut`, `elsewhere`, `short` or a status. `requests` has each one's
    method, host, path and headers.
    """

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        key, certificate = folder / "key.pem", folder / "certificate.pem"
        options = "req -x509 -newkey rsa:2048 -nodes -subj /CN=hub -days 2"
        subprocess.run(
            ["openssl", *options.split(), "-keyout", key, "-out", certificate],
            capture_output=True,
            check=True,
        )
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, key)
        self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.models, self.faults, self.requests, self.released = {}, {}, [], threading.Event()
        self.lists_sizes = True

    def handle_error(self, *_):
        """A browser that cancels a download closes its connection."""

    def fetched(self):
        return {path.rpartition("/")[2] for _, _, path, _ in self.requests if not path.startswith("/api/")}


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def parse_request(self):
        is_read = super().parse_request()
        if is_read:
            self.server.requests.append((self.command, self.headers["Host"], self.path, dict(self.headers)))
        return is_read

    def do_GET(self):
        hub = self.server
        found = re.fullmatch(r"/(api/models/)?(.+)/(?:resolve|revision)/([^/?]+)(?:/(.+)|\?.*)", self.path)
        is_listing, name, revision, file = found.groups()
        if name.startswith("gated/"):
            return self.answer(401, b"Access to this model is restricted.", {"X-Error-Code": "GatedRepo"})
        if name not in hub.models:
            return self.answer(401, b"Invalid username or password.", {"X-Error-Code": "RepoNotFound"})
        if unquote(revision) not in ("main", COMMIT):
            return self.answer(404, b"", {"X-Error-Code": "RevisionNotFound"})
        if is_listing:
            files = [
                {"rfilename": each.name, "size": each.stat().st_size} for each in hub.models[name].iterdir()
            ]
            return self.answer(
                200 if hub.lists_sizes else 500, json.dumps({"siblings": files * hub.lists_sizes}).encode()
            )
        path, fault = hub.models[name] / file, hub.faults.get(file)
        if not path.exists():
            return self.answer(404, b"", {"X-Error-Code": "EntryNotFound"})
        if file.endswith(".safetensors") and self.headers["Host"] == "huggingface.co":
            host = "example.org" if fault == "elsewhere" else FILES_HOST
            return self.answer(302, b"", {"Location": f"https://{host}{self.path}"})
        if isinstance(fault, int):
            return self.answer(fault, b"")
        size = path.stat().st_size
        sent = size * 3 // 4 if fault in ("stall", "cut", "short") else size
        self.answer(200, b"", {"X-Repo-Commit": COMMIT, "Content-Length": sent if fault == "short" else size})
        with path.open("rb") as stream:
            for start in range(0, sent, 1 << 20):
                self.wfile.write(stream.read(min(1 << 20, sent - start)))
        if fault == "stall":
            hub.released.wait()

    def answer(self, status, body, headers=()):
        self.send_response(status)
        shared = {
            "Access-Control-Allow-Origin": "*",
            "Access-Control-Expose-Headers": "X-Repo-Commit,X-Error-Code",
        }
        for name, value in (shared | {"Content-Length": len(body)} | dict(headers)).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)


@contextmanager
def serving(folder):
    hub = WebHub(folder)
    threading.Thread(target=hub.serve_forever, daemon=True).start()
    try:
        yield hub
    finally:
        hub.released.set()
        hub.shutdown()
        with suppress(OSError):
            hub.server_close()


def launch_options(hub):
    """Options for a Chromium in which the Hub's hosts and one other are this server, and none else exists."""
    hosts = (
        f"MAP {host} 127.0.0.1:{hub.server_port}" for host in ("huggingface.co", FILES_HOST, "example.org")
    )
    rules = f"--host-resolver-rules={', '.join(hosts)}, MAP * ~NOTFOUND"
    arguments = [rules, "--ignore-certificate-errors", "--no-proxy-server"]
    return {"executable_path": chromium_path(), "chromium_sandbox": sandboxed(), "args": arguments}
