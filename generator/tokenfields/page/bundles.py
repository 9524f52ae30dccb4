"""The page's TypeScript and styles, bundled by esbuild."""

import json
from dataclasses import dataclass
from pathlib import Path

from tokenfields.page import cache, checkout, node
from tokenfields.progress import step

SOURCES = [
    checkout.WEB / "src",
    checkout.WEB / "styles",
    checkout.WEB / "scripts",
    checkout.WEB / "tsconfig.json",
    checkout.NODE_LOCK,
]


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
            (folder / "bundle.json").write_text(node.run_script("bundle.mjs", entry), encoding="utf-8")

    folder = cache.cached(
        f"bundle-{Path(entry).name}", cache.digest(entry, checkout.WEB / entry, *SOURCES), fill
    )
    return Bundle(**json.loads((folder / "bundle.json").read_bytes()))
