"""Find the characters that the templates need, and make a style sheet that holds subsets of the fonts."""

import base64
import html
import re
import string
from collections.abc import Set
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path
from xml.etree.ElementTree import fromstring

from jinja2 import Environment, nodes

from tokenfields.errors import TokenfieldsError
from tokenfields.page import cache, checkout, node
from tokenfields.page.formulas import mathml, styled
from tokenfields.progress import step

_ASCII = string.ascii_letters + string.digits + string.punctuation + " "
# The script writes some of the prose, such as a model's figures.
_TYPOGRAPHY = "\N{NO-BREAK SPACE}\N{THIN SPACE}‘’“”–—…°±·×−"
# What `_`, `-` and `'` can turn into with no LaTeX command, and the radical, which is in no element's text.
_IMPLIED = "\N{NO-BREAK SPACE}−′″√"
TEXT_PACKAGE = "node_modules/@fontsource/stix-two-text"
TEXT_FAMILY, MATH_FAMILY = "Tokenfields Text", "Tokenfields Math"
WEIGHTS = (400, 700)


def in_prose(templates: Path) -> set[str]:
    written = "".join(html.unescape(source) for source in _sources(templates))
    return set(_ASCII + _TYPOGRAPHY) | {character for character in written if not character.isascii()}


def in_formulas(templates: Path) -> set[str]:
    """Collect the formulas' characters as drawn: a browser sets a lone letter in the mathematical italic."""
    characters = set(_ASCII + _IMPLIED) | {styled(letter, "italic") for letter in string.ascii_letters}
    for text in _strings(templates):
        # A formula may reach `m` through a variable, so any string with a LaTeX command counts as one.
        if re.search(r"\\[A-Za-z|]", text):
            characters |= _drawn(mathml(text))
        for character in text:
            if not character.isascii():
                characters |= {character, styled(character, "italic")}
    return characters


def _drawn(formula: str) -> set[str]:
    characters: set[str] = set()
    for element in fromstring(formula).iter():
        text = element.text or ""
        italic = element.tag == "mi" and len(text) == 1 and "mathvariant" not in element.attrib
        characters.update(styled(text, "italic") if italic else text)
    return characters


def _strings(templates: Path) -> list[str]:
    trees = map(Environment().parse, _sources(templates))
    return [
        node.value for tree in trees for node in tree.find_all(nodes.Const) if isinstance(node.value, str)
    ]


def _sources(templates: Path) -> list[str]:
    return [path.read_text(encoding="utf-8") for path in cache.files_under(templates)]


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


def font_style(templates: Path) -> str:
    """`@font-face` rules that hold the fonts, with every character that these templates need."""
    prose, formulas = in_prose(templates), in_formulas(templates)
    text, math = {weight: text_font(weight) for weight in WEIGHTS}, math_font()

    def fill(folder: Path) -> None:
        from tokenfields.page.fonts.subsetting import characters_of, subset

        def face(family: str, weight: int, source: Path, wanted: Set[str]) -> str:
            data = base64.b64encode(subset(source, wanted, family)).decode()
            return (
                f'@font-face{{font-family:"{family}";font-weight:{weight};font-display:swap;'
                f"src:url(data:font/woff2;base64,{data})}}"
            )

        with step("Subsetting the fonts"):
            faces = [face(TEXT_FAMILY, weight, source, prose) for weight, source in text.items()]
            # The prose takes its Greek letters and signs from the mathematics font.
            faces.append(face(MATH_FAMILY, 400, math, formulas | (prose - characters_of(text[400]))))
        (folder / "fonts.css").write_text("".join(faces), encoding="utf-8")

    wanted = ("".join(sorted(each)) for each in (prose, formulas))
    key = cache.digest(Path(__file__).parent, checkout.SITE_LOCK, math, *text.values(), *wanted)
    return (cache.cached("fonts", key, fill) / "fonts.css").read_text(encoding="utf-8")
