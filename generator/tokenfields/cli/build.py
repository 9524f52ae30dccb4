"""`tokenfields build`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from tokenfields.cli.flags import with_labels


def build(
    out: Annotated[Path, Option("--out", "-o", metavar="DIR", help="Where to write index.html.")] = Path(
        "site"
    ),
    add: Annotated[
        list[Path] | None,
        Option(
            metavar="SOURCE",
            help="A vocabulary file, or a folder that analyze wrote. "
            "Repeatable: the page opens on the first.",
        ),
    ] = None,
    labels: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="The tokens' labels, if they are in a file of their own. One per --add."),
    ] = None,
    url: Annotated[
        str | None,
        Option(
            metavar="ADDRESS",
            help="Where the page will be published. Links to it then show a picture, written as preview.png.",
        ),
    ] = None,
    offline: Annotated[
        bool, Option("--offline", help="Forbid every request, so that a live model can come only from disk.")
    ] = False,
) -> None:
    """Write the explorable as one self-contained HTML file."""
    from tokenfields.page import build as site
    from tokenfields.page.address import PREVIEW_FILE

    page, written = site.build(out, with_labels(add or [], labels or []), url, offline)
    if written:
        beside = "" if url is None else f" and {page.with_name(PREVIEW_FILE)}"
        print(f"Wrote {page} ({page.stat().st_size / 1e6:.1f} MB){beside}.", file=sys.stderr)
    else:
        print(f"{page} is up to date.", file=sys.stderr)
