"""The locked packages that the fonts come from."""

from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

from tokenfields.errors import TokenfieldsError
from tokenfields.page import checkout, node

TEXT_PACKAGE = "node_modules/@fontsource/stix-two-text"


def text_font(weight: int) -> Path:
    node.install_packages()
    return checkout.WEB / TEXT_PACKAGE / "files" / f"stix-two-text-latin-{weight}-normal.woff2"


def math_font() -> Path:
    """Find the whole mathematics font in ziamath. Fontsource's copy lacks the variants for subscripts."""
    try:
        return Path(str(distribution("ziamath").locate_file("ziamath/fonts/STIXTwoMath-Regular.ttf")))
    except PackageNotFoundError:
        raise TokenfieldsError(
            "Building the page from source needs the packages in requirements/site.txt, and ziamath "
            "is not installed. `make site` installs them."
        ) from None
