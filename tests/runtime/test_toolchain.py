"""The cache, the downloads and the messages for a machine that lacks something."""

import hashlib
import json
import os
import socket
import tarfile
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from tokenfields.errors import TokenfieldsError
from tokenfields.page import cache, checkout, node
from tokenfields.page.runtime import downloads
from tokenfields.progress import step


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(checkout, "CACHE", tmp_path / "cache")


@pytest.fixture
def closed_port():
    """The address of a port of ours on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}/"


def test_the_digest_follows_content_and_names_but_not_location(tmp_path):
    def digest(folder, files):
        for name, text in files.items():
            (tmp_path / folder / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / folder / name).write_text(text)
        return cache.digest(tmp_path / folder)

    original = digest("original", {"a.py": "1"})
    assert digest("moved", {"a.py": "1", "__pycache__/a.pyc": "", ".DS_Store": ""}) == original
    assert digest("edited", {"a.py": "2"}) != original
    assert digest("renamed", {"b.py": "1"}) != original
    assert cache.digest("ab", "c") != cache.digest("a", "bc")


def test_builds_that_run_at_once_share_one_result():
    together = threading.Barrier(4)
    fills = []

    def fill(folder):
        fills.append(folder)
        threading.Event().wait(0.1)
        (folder / "result").write_text("whole")

    def build(_):
        together.wait()
        return (cache.cached("layer", "key", fill) / "result").read_text()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(build, range(4))) == ["whole"] * 4
    assert len(fills) == 1


def test_a_failed_step_leaves_nothing_to_be_mistaken_for_a_result():
    def fail(folder):
        (folder / "half").touch()
        raise OSError("disk full")

    with pytest.raises(OSError, match="disk full"):
        cache.cached("layer", "key", fail)
    assert os.listdir(cache.cached("layer", "key", lambda folder: (folder / "whole").touch())) == ["whole"]


def test_old_versions_are_dropped():
    for version in range(10):
        newest = cache.cached("layer", str(version), lambda folder: None)
    assert newest.is_dir()
    assert len(os.listdir(newest.parent)) == cache.KEPT_VERSIONS


def test_a_missing_or_old_node_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(TokenfieldsError, match=r"needs Node\.js 20 or newer, and there is no `node`"):
        node.run_script("bundle.mjs")
    (tmp_path / "node").write_text("#!/bin/sh\necho v18.19.0\n")
    (tmp_path / "node").chmod(0o755)
    with pytest.raises(TokenfieldsError, match=r"needs Node\.js 20 or newer, but .* is v18\.19\.0"):
        node.run_script("bundle.mjs")


def test_a_bundle_is_safe_inside_a_script_element(tmp_path):
    (tmp_path / "entry.ts").write_text('console.log("</script><!--<script>");')
    text = node.bundle(str(tmp_path / "entry.ts")).text
    assert "console.log" in text
    assert "</script" not in text
    assert "<!--" not in text


def test_a_mistake_in_typescript_is_reported_with_its_place(tmp_path):
    (tmp_path / "entry.ts").write_text("\nconst = 1;")
    with pytest.raises(TokenfieldsError, match=r"entry\.ts:2"):
        node.bundle(str(tmp_path / "entry.ts"))


@pytest.fixture
def wheel(tmp_path, monkeypatch, closed_port):
    """A tiny wheel pinned in `tiny.txt`, and a pip that has nowhere to get it from."""
    path = tmp_path / "tiny-1.0-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("tiny.py", "value = 1")
        archive.writestr("tiny-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n")
        archive.writestr("tiny-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n")
    sha256 = hashlib.sha256(path.read_bytes()).hexdigest()
    (tmp_path / "tiny.txt").write_text(f"tiny==1.0 --hash=sha256:{sha256}\n")
    monkeypatch.setattr(checkout, "WHEEL_LOCKS", tmp_path)
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_INDEX_URL", closed_port)
    return path


def test_a_wheel_is_downloaded_only_once(wheel, monkeypatch):
    monkeypatch.setenv("PIP_FIND_LINKS", str(wheel.parent))
    downloads.wheels("tiny")
    wheel.unlink()
    assert (downloads.wheels("tiny") / "tiny.py").read_text() == "value = 1"


def test_a_wheel_with_the_wrong_hash_is_refused(wheel, monkeypatch):
    monkeypatch.setenv("PIP_FIND_LINKS", str(wheel.parent))
    with zipfile.ZipFile(wheel, "a") as archive:
        archive.writestr("extra.py", "")
    with pytest.raises(TokenfieldsError, match=r"does not have the hash that .*tiny\.txt pins"):
        downloads.wheels("tiny")


def test_pip_without_a_network_says_so(wheel):
    with pytest.raises(TokenfieldsError, match="registry cannot be reached"):
        downloads.wheels("tiny")


@pytest.fixture
def npm_project(tmp_path, monkeypatch, closed_port):
    """Locks one package, with a hash that nothing has, for an npm whose registry is out of reach."""
    monkeypatch.setattr(checkout, "WEB", tmp_path)
    monkeypatch.setattr(checkout, "NODE_MODULES", tmp_path / "node_modules")
    monkeypatch.setattr(checkout, "NODE_LOCK", tmp_path / "package-lock.json")
    monkeypatch.setenv("npm_config_registry", closed_port)
    monkeypatch.setenv("npm_config_cache", str(tmp_path / "npm"))
    monkeypatch.setenv("npm_config_fetch_retries", "0")

    def lock(wanted, **entry):
        project = {"dependencies": {"tiny": wanted}}
        entry |= {"version": "1.0.0", "integrity": f"sha512-{'A' * 86}=="}
        packages = {"": project, "node_modules/tiny": entry}
        (tmp_path / "package.json").write_text(json.dumps(project))
        checkout.NODE_LOCK.write_text(json.dumps({"lockfileVersion": 3, "packages": packages}))

    return lock


def test_npm_without_a_network_says_so(npm_project):
    npm_project("1.0.0")
    with pytest.raises(TokenfieldsError, match="registry cannot be reached"):
        node.install_packages()


def test_an_npm_package_with_the_wrong_hash_is_refused(npm_project, tmp_path):
    with tarfile.open(tmp_path / "tiny.tgz", "w:gz") as archive:
        (tmp_path / "manifest").write_text('{"name": "tiny", "version": "1.0.0"}')
        archive.add(tmp_path / "manifest", "package/package.json")
    npm_project("file:tiny.tgz", resolved="file:tiny.tgz")
    with pytest.raises(TokenfieldsError, match="does not have the hash"):
        node.install_packages()


@pytest.mark.parametrize("terminal", [False, True])
def test_progress_goes_to_standard_error_as_it_stands(capsys, monkeypatch, terminal):
    monkeypatch.setenv("TTY_COMPATIBLE", str(int(terminal)))
    with step("Reading [bold]a.csv"), step("Inner"):
        pass
    out, err = capsys.readouterr()
    assert out == ""
    assert "Reading [bold]a.csv" in err
    assert "Inner" in err
    assert ("\x1b" in err) == terminal
