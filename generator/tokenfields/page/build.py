"""`tokenfields build`: from sources to one file."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from tokenfields.errors import TokenfieldsError
from tokenfields.output.ownership import is_sealed, sealed_page
from tokenfields.output.staging import SealedFiles
from tokenfields.page import cache
from tokenfields.page.address import PREVIEW_FILE, SiteAddress, site_address
from tokenfields.page.assets import load_assets, sources_digest
from tokenfields.progress import step

if TYPE_CHECKING:
    from tokenfields.explorer.files.library import Additions

PAGE_FILE = "index.html"


def build(
    folder: Path, additions: list[Path], url: str | None = None, offline: bool = False
) -> tuple[Path, bool]:
    """Write `folder/index.html`, unless it is up to date. Returns its path, and whether it was written.

    With the `url` at which it will be published, a picture for link previews is written beside it.
    An `offline` page may make no request, so it takes a live model only from disk.
    The old page stays in place until the new one is whole.
    """
    address = None if url is None else site_address(url)
    page, preview = folder / PAGE_FILE, folder / PREVIEW_FILE
    identities = (item for path in additions for item in _identity(path))
    inputs = cache.digest(
        sources_digest(), "" if address is None else address.page, str(offline), *identities
    )
    outputs = [page] if address is None else [preview, page]
    if all(path.is_file() and is_sealed(path) for path in outputs) and _is_built_from(page, inputs):
        return page, False
    output = SealedFiles(page, PREVIEW_FILE)
    with output.locked():
        output.check(path.name for path in outputs)
        # This and the imports below take longer than an unchanged build takes in all.
        from tokenfields.explorer.files.library import read_additions

        output.write(_files(read_additions(additions), inputs, address, offline))
    return page, True


def _is_built_from(page: Path, inputs: str) -> bool:
    with page.open("rb") as file:
        return f'data-inputs="{inputs}"'.encode() in file.read(4096)


def page_with(additions: Additions) -> bytes:
    """Build a page whose additions come from no file. No later build takes it for up to date."""
    return _files(additions, "0", None)[PAGE_FILE]


def _files(
    additions: Additions, inputs: str, address: SiteAddress | None, offline: bool = False
) -> dict[str, bytes]:
    from tokenfields.page.pictures.preview import preview_png
    from tokenfields.page.render import render
    from tokenfields.page.story.demos import DEMOS, checked_scene

    assets = load_assets()
    with step(f"Computing {len(DEMOS)} demos and checking them against SciPy"):
        scenes = [checked_scene(demo) for demo in DEMOS]
    with step("Writing the page"):
        page = sealed_page(render(assets, scenes, additions, inputs, address, offline).encode())
        return ({} if address is None else {PREVIEW_FILE: preview_png(scenes[0])}) | {PAGE_FILE: page}


def _identity(path: Path) -> list[Path | str]:
    """List what the page takes from an addition."""
    from tokenfields.formats.analysis import ARRAYS_FILE, MANIFEST_FILE
    from tokenfields.formats.report import REPORT_FILE
    from tokenfields.tables.limits import MAX_TEXT_BYTES

    if not path.exists():
        raise TokenfieldsError(f"There is no file or folder called {path}.")
    if path.is_dir():
        return [file for name in (MANIFEST_FILE, ARRAYS_FILE, REPORT_FILE) if (file := path / name).is_file()]
    if not path.is_file():
        raise TokenfieldsError(f"{path} is a pipe or a device. Save it as a file, and add that.")
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise TokenfieldsError(
            f"{path} is over {MAX_TEXT_BYTES // 2**20} MB, the limit for a file that is added to a page. "
            "For a real model's head, add the folder that `tokenfields analyze` writes."
        )
    return [ascii(path.name), path]
