"""A stand-in for the Hub on this machine, which the real client talks to."""

import hashlib
import json
import re
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import unquote

import huggingface_hub
import pytest
from huggingface_hub import constants

COMMIT = "0123456789abcdef0123456789abcdef01234567"
TOKEN = "hf_made_up"
LIST = "the list of files"
_REFUSALS = {"gated": (403, "GatedRepo"), "absent": (404, "RepoNotFound"), "blocked": (403, "")}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server, unquote(self.path.partition("?")[0])
        if listing := re.fullmatch(r"/api/models/org/([^/]+)(?:/revision/(.+))?", path):
            model, revision, name = listing[1], listing[2] or "main", LIST
        elif file := re.fullmatch(r"(?:/moved)?/org/([^/]+)/resolve/([^/]+)/(.+)", path):
            model, revision, name = file.groups()
        else:
            hub.strays.append(path)
            return self.answer(404)
        hub.requests.append(name)
        folder = hub.folder / model
        if model in _REFUSALS:
            return self.answer(*_REFUSALS[model])
        if hub.private and self.headers["Authorization"] != f"Bearer {TOKEN}":
            return self.answer(401)
        if revision not in ("main", "v1", COMMIT):
            return self.answer(404, "RevisionNotFound")
        if name in hub.failures:
            return self.answer(hub.failures[name])
        if name == LIST:
            paths = [path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()]
            info = {"id": f"org/{model}", "sha": COMMIT, "siblings": [{"rfilename": path} for path in paths]}
            return self.answer(200, body=json.dumps(info).encode())
        if not (folder / name).is_file():
            return self.answer(*hub.absence)
        if hub.redirects and not path.startswith("/moved"):
            return self.answer(307, Location=f"/moved{self.path}")
        return self.send_file(name, (folder / name).read_bytes())

    do_HEAD = do_GET

    def send_file(self, name, content):
        hub, status, extra = self.server, 200, {"ETag": hashlib.sha256(content).hexdigest()}
        asked = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers["Range"] or "")
        if asked and hub.ranges != "ignored":
            first = 0 if hub.ranges == "misplaced" else int(asked[1])
            last = min(int(asked[2]), len(content) - 1)
            if first > last:
                return self.answer(416)
            extra["Content-Range"] = f"bytes {first}-{last}/{len(content)}"
            status, content = 206, content[first : last + 1 + (hub.ranges == "long")]
        sent = content[: hub.breaks_after] if status == 206 else content
        if self.command == "GET":
            hub.sent[name] = hub.sent.get(name, 0) + len(sent)
        return self.answer(status, body=sent, **{"Content-Length": len(content)}, **extra)

    def answer(self, status, code="", body=b"", **extra):
        self.send_response(status)
        headers = {"X-Error-Code": code, "X-Repo-Commit": COMMIT, "Content-Length": len(body)} | extra
        for key, value in headers.items():
            self.send_header(key, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


class Hub(ThreadingHTTPServer):
    """Serves each folder of `folder` as org/NAME. A test sets the other attributes to make it misbehave."""

    def __init__(self, folder, monkeypatch):
        super().__init__(("127.0.0.1", 0), Handler)
        self.folder, self._monkeypatch = folder, monkeypatch
        self.requests, self.strays, self.sent = [], [], {}
        self.failures, self.absence = {}, (404, "EntryNotFound")
        self.ranges, self.breaks_after = "honoured", None
        self.private = self.redirects = False

    def weight_bytes(self):
        return sum(size for name, size in self.sent.items() if name.endswith((".safetensors", ".bin")))

    def go_offline(self):
        self._monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """The client has an empty cache and a made-up token, and does not wait before it tries again."""
    server = Hub(tmp_path / "hub", monkeypatch)
    endpoint = f"http://127.0.0.1:{server.server_port}"
    for name, value in {
        "ENDPOINT": endpoint,
        "HUGGINGFACE_CO_URL_TEMPLATE": endpoint + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HUB_CACHE": str(tmp_path / "cache"),
        "HF_ASSETS_CACHE": str(tmp_path / "assets"),
        "HF_HUB_OFFLINE": False,
        "HF_HUB_DISABLE_TELEMETRY": True,
    }.items():
        monkeypatch.setattr(constants, name, value)
    for name, value in {"NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1", "HF_TOKEN": TOKEN}.items():
        monkeypatch.setenv(name, value)
    if transformers_hub := sys.modules.get("transformers.utils.hub"):  # it keeps a client, with its address
        monkeypatch.setattr(transformers_hub, "_hf_api", None, raising=False)
    impatient = SimpleNamespace(**vars(time) | {"sleep": lambda _: None})
    monkeypatch.setattr("huggingface_hub.utils._http.time", impatient)
    huggingface_hub.close_session()
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    huggingface_hub.close_session()
    server.shutdown()
    server.server_close()
