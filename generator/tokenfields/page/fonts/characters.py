"""Which characters the fonts must have: a fixed stock, and whatever else the templates use."""

import html
import re
import string
from pathlib import Path
from xml.etree.ElementTree import fromstring

from jinja2 import Environment, nodes

from tokenfields.page import cache
from tokenfields.page.formulas import mathml, styled

_ASCII = string.ascii_letters + string.digits + string.punctuation + " "
# The script writes some of the prose, such as a model's figures.
_TYPOGRAPHY = "\N{NO-BREAK SPACE}\N{THIN SPACE}‘’“”–—…°±·×−"
# What `_`, `-` and `'` can turn into with no LaTeX command, and the radical, which is in no element's text.
_IMPLIED = "\N{NO-BREAK SPACE}−′″√"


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
