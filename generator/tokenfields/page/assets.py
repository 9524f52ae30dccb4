"""Everything in the page that does not depend on its data: built in a checkout, prebuilt in a wheel."""

import json
import shutil
from dataclasses import asdict, dataclass
from pathlib import Path

from tokenfields.page import cache, checkout, node, runtime
from tokenfields.page.notices import licence_notices

PREBUILT = Path(__file__).parent / "prebuilt"

RUNTIME_POLICY = {"script-src": "'wasm-unsafe-eval'", "worker-src": "blob:"}
"""What the runtime needs from a content security policy, beyond `default-src 'none'`."""


@dataclass(frozen=True)
class Assets:
    script: str
    """The page's script, safe inside `<script>`."""
    style: str
    """The page's style sheet, safe inside `<style>`."""
    font_style: str
    """`@font-face` rules with the fonts in them. They belong after what the first view takes."""
    templates: Path
    runtime_html: str
    """Inert `<script data-runtime>` blocks that hold Python. They belong last in the file."""
    notices: list[tuple[str, str]]
    """The name and licence text of everything bundled."""


def load_assets() -> Assets:
    """Read an installed wheel's assets, or build whichever of a checkout's have changed."""
    return _read_prebuilt() if PREBUILT.is_dir() else _build()


def sources_digest() -> str:
    """A hash of all the code, data and lock files that the page is built from."""
    if PREBUILT.is_dir():
        return cache.digest(checkout.PACKAGE)
    web = [checkout.WEB / "templates", *node.SOURCES]
    return cache.digest(checkout.PACKAGE, checkout.SITE_LOCK, checkout.WHEEL_LOCKS, *web)


def write_prebuilt(folder: Path) -> None:
    """Build the assets into `folder`, in the form that a wheel carries."""
    fields = asdict(_build())
    shutil.copytree(fields.pop("templates"), folder / "templates")
    (folder / "assets.json").write_text(json.dumps(fields), encoding="utf-8")


def _read_prebuilt() -> Assets:
    fields = json.loads((PREBUILT / "assets.json").read_bytes())
    fields["notices"] = [(name, text) for name, text in fields["notices"]]
    return Assets(templates=PREBUILT / "templates", **fields)


def _build() -> Assets:
    # This takes longer to import than an unchanged build takes in all.
    from tokenfields.page.fonts.style import font_style

    templates = checkout.WEB / "templates"
    script = node.bundle("src/main.ts")
    style = node.bundle("styles/main.css")
    worker = node.bundle(runtime.WORKER_ENTRY)
    return Assets(
        script=script.text,
        style=style.text,
        font_style=font_style(templates),
        templates=templates,
        runtime_html=runtime.runtime_html(worker.text),
        notices=licence_notices({*script.packages, *style.packages, *worker.packages}),
    )
