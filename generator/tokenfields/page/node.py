"""Run the build's Node scripts, which bundle the page's TypeScript and styles with esbuild."""

import json
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tokenfields.errors import TokenfieldsError
from tokenfields.page import cache, checkout
from tokenfields.page.download_errors import download_error
from tokenfields.progress import step

OLDEST_NODE = 20
SOURCES = [
    checkout.WEB / "src",
    checkout.WEB / "styles",
    checkout.WEB / "scripts",
    checkout.WEB / "tsconfig.json",
    checkout.NODE_LOCK,
]


def find_node() -> str:
    """The path of a recent enough Node.js."""
    needed = f"Building the page from source needs Node.js {OLDEST_NODE} or newer"
    node = shutil.which("node")
    if node is None:
        raise TokenfieldsError(f"{needed}, and there is no `node` on the PATH.")
    version = subprocess.run([node, "--version"], capture_output=True, text=True).stdout.strip()
    major = re.match(r"v(\d+)", version)
    if major is None or int(major[1]) < OLDEST_NODE:
        raise TokenfieldsError(f"{needed}, but {node} is {version or 'not working'}.")
    return node


def locked_packages() -> dict[str, dict[str, Any]]:
    """The npm lock file's entries, by their path below `web/`."""
    packages: dict[str, dict[str, Any]] = json.loads(checkout.NODE_LOCK.read_bytes())["packages"]
    return packages


def install_packages() -> None:
    """Install the build's npm packages, unless the locked versions are already there."""
    with cache.lock("npm"):
        if _installed():
            return
        find_node()
        npm = shutil.which("npm")
        if npm is None:
            raise TokenfieldsError("Building the page from source needs npm, and there is none on the PATH.")
        with step("Downloading the npm packages"):
            command = [npm, "ci", "--omit=dev", "--ignore-scripts", "--no-audit", "--no-fund"]
            result = subprocess.run(command, cwd=checkout.WEB, capture_output=True, text=True)
        if result.returncode:
            raise download_error(checkout.NODE_LOCK, result.stderr)


def _installed() -> bool:
    record = checkout.NODE_MODULES / ".package-lock.json"
    present = json.loads(record.read_bytes())["packages"] if record.exists() else {}
    return all(
        present.get(path, {}).get("version") == entry["version"]
        for path, entry in locked_packages().items()
        if path and not entry.get("dev") and not entry.get("optional")
    )


def run_script(name: str, *arguments: str) -> str:
    """Run a script in `web/scripts` and return what it printed."""
    node = find_node()
    install_packages()
    command = [node, str(checkout.WEB / "scripts" / name), *arguments]
    result = subprocess.run(
        command, cwd=checkout.WEB, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8"
    )
    if result.returncode:
        raise TokenfieldsError(f"web/scripts/{name} failed:\n{(result.stdout + result.stderr).strip()}")
    return result.stdout


@dataclass(frozen=True)
class Bundle:
    text: str
    """The minified code, which is safe inside a `<script>` or `<style>` element."""
    packages: list[str]
    """The npm packages that have code in it, by their path below `web/`."""


def bundle(entry: str) -> Bundle:
    """Bundle one entry point, given by its path below `web/`."""

    def fill(folder: Path) -> None:
        with step(f"Bundling web/{entry}"):
            (folder / "bundle.json").write_text(run_script("bundle.mjs", entry), encoding="utf-8")

    folder = cache.cached(
        f"bundle-{Path(entry).name}", cache.digest(entry, checkout.WEB / entry, *SOURCES), fill
    )
    return Bundle(**json.loads((folder / "bundle.json").read_bytes()))
