"""`make models` on a Mac for which the pinned PyTorch has no wheel."""

import os
import shutil
import subprocess
import sys

import pytest

from tokenfields.page import checkout

FILES = ["Makefile", "pyproject.toml", "generator/check_torch_platform.py"]
LOCKS = [f"requirements/{name}.txt" for name in ("site", "dev", "models")]


@pytest.fixture
def make(tmp_path):
    """Runs make in a checkout with nothing installed, where Python reports this version of macOS."""
    for name in FILES + LOCKS:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(checkout.ROOT / name, tmp_path / name)

    def run(target, release, processor):
        version = (release, ("", "", ""), processor)
        (tmp_path / "sitecustomize.py").write_text(f"import platform\nplatform.mac_ver = lambda: {version}\n")
        environment = {"PATH": os.environ["PATH"], "PYTHONPATH": str(tmp_path), "PIP_NO_INDEX": "1"}
        line = ["make", *target.split(), f"PYTHON={sys.executable}"]
        return subprocess.run(line, cwd=tmp_path, env=environment, capture_output=True, text=True)

    return run


@pytest.mark.parametrize("target", ["models", "test-models", "site MODEL=a/b"])
@pytest.mark.parametrize(("release", "processor"), [("15.3", "x86_64"), ("13.7.1", "arm64")])
def test_make_stops_before_it_installs_anything(make, tmp_path, target, release, processor):
    result = make(target, release, processor)
    assert result.returncode == 2
    assert f"macOS 14 or newer, and this Python is for {processor} on macOS {release}." in result.stderr
    assert "you can still run `make site`" in result.stderr
    assert not (tmp_path / ".venv").exists()


@pytest.mark.parametrize(("release", "processor"), [("14.0", "arm64"), ("26.1", "arm64"), ("", "")])
def test_newer_macs_and_other_systems_pass(make, release, processor):
    result = make("torch-platform", release, processor)
    assert (result.returncode, result.stderr) == (0, "")
