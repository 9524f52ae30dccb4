"""`tokenfields build`: from sources to one file."""

import hashlib
import tempfile
from pathlib import Path

from ..geometry.errors import TokenfieldsError
from ..progress import step
from . import cache
from .assets import load_assets, sources_digest


def build(folder: Path, additions: list[Path]) -> tuple[Path, bool]:
    """Write `folder/index.html`, unless it is up to date. Returns its path, and whether it was written.

    The old page stays in place until the new one is whole.
    """
    page = folder / "index.html"
    for path in additions:
        if not path.exists():
            raise TokenfieldsError(f"There is no file or folder called {path}.")
    inputs = cache.digest(sources_digest(), *(item for path in additions for item in _identity(path)))
    if _is_built_from(page, inputs):
        return page, False

    # These take longer to import than an unchanged build takes in all.
    from .additions import read_additions
    from .demos import DEMOS, checked_scene
    from .render import render

    added = read_additions(additions)
    assets = load_assets()
    with step(f"Computing {len(DEMOS)} demos and checking them against SciPy"):
        scenes = [checked_scene(demo) for demo in DEMOS]
    with step("Writing the page"):
        _replace(page, _sealed(render(assets, scenes, added, inputs).encode()))
    return page, True


def _identity(path: Path) -> list[Path | str]:
    if path.is_dir():
        return [
            file for name in ("analysis.json", "slices.bin", "report.json") if (file := path / name).is_file()
        ]
    return [path.name, path]


def _sealed(content: bytes) -> bytes:
    """With its own hash at the end, by which a later build knows that the page is intact."""
    return content + f"\n<!-- {hashlib.sha256(content).hexdigest()} -->\n".encode()


def _is_built_from(page: Path, inputs: str) -> bool:
    content = page.read_bytes() if page.is_file() else b""
    return f'data-inputs="{inputs}"'.encode() in content[:4096] and content == _sealed(
        content[: -len(_sealed(b""))]
    )


def _replace(page: Path, content: bytes) -> None:
    page.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=page.parent, prefix=".") as scratch:
        draft = Path(scratch, page.name)
        draft.write_bytes(content)
        draft.replace(page)
