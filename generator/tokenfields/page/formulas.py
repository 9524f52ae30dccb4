"""LaTeX as MathML, with each symbol in the colour of the thing that it names."""

import html
import re
import unicodedata
from contextlib import suppress
from xml.etree.ElementTree import Element, SubElement, tostring

from latex2mathml.converter import convert_to_element
from markupsafe import Markup

_COLOURS = {"x": "probe", "ε": "probe", "s": "scale", "σ": "scale", "β": "beta", "c": "naive"}
_THIN = "0.167em"
_SMALLEST_RADICAL = "0.82em"
_OPENING, _CLOSING = set("([{⟨"), set(")]}⟩")
_SCRIPTED = {"msub", "msup", "msubsup"}
_FORMULA = r'<math display="inline">(?:(?!</math>).)*</math>'
_PATTERN = re.compile(
    r"<script\b.*?</script>"
    rf"|(?P<before>[(\[“‘]*)(?P<formula>{_FORMULA})(?P<ends>(?:</(?:a|b|i|em|strong)>)*)(?P<after>[^\s<]*)",
    re.DOTALL,
)


def mathml(latex: str, display: str = "inline") -> Markup:
    formula = convert_to_element(latex, display=display)
    del formula.attrib["xmlns"]
    for element in formula.iter():
        if element.text:
            element.text = html.unescape(element.text).replace("\\_", "_")
            _mend_symbol(element)
    for row in formula.iter("mrow"):
        _mend_spacing(row)
    for subscripted in formula.iter("msub"):
        _level_subscript(subscripted)
    if display == "inline":
        for root in list(formula.iter("msqrt")):
            _fit_root(root)
    return Markup(tostring(formula, encoding="unicode"))


def styled(character: str, style: str) -> str:
    """A letter or digit in one of Unicode's mathematical alphabets, such as "bold", if it is in there."""
    if (character, style) == ("h", "italic"):
        return "ℎ"
    name = re.sub(r"LATIN |GREEK |LETTER |LUNATE ", "", unicodedata.name(character, ""))
    with suppress(KeyError):
        return unicodedata.lookup(f"MATHEMATICAL {style.replace('-', ' ')} {name}")
    return character


def _mend_symbol(element: Element) -> None:
    text = element.text or ""
    if element.tag == "mi" and text in _COLOURS:
        element.set("class", f"symbol-{_COLOURS[text]}")
    if element.get("mathvariant", "normal") != "normal":  # Chromium knows no other value.
        style = element.attrib.pop("mathvariant")
        element.text = "".join(styled(character, style) for character in text)
    if element.tag == "mo" and text == "^":
        # Browsers would draw a caret, and Chromium sets a hat as if the letter were upright, and touching it.
        element.text, element.attrib = "ˆ", {"stretchy": "false", "style": "padding:0 0 .08em .12em"}
    elif element.tag == "mo" and text in ("⊙", "⊕", "⊗"):  # Firefox would make them as large as a sum.
        element.set("largeop", "false")
    elif element.tag == "mo" and text in ("/", "⊤", "|"):
        _space(element, "0", "0")


def _mend_spacing(row: Element) -> None:
    """Space functions' names and signs by their neighbours, as TeX does and browsers do not."""
    items = [_base(child) for child in row]
    for before, item, after in zip([None, *items], items, [*items[1:], None], strict=False):
        follows_operand = before is not None and (before.tag != "mo" or before.text in _CLOSING)
        if item.tag in ("mi", "mo") and re.fullmatch(r"[A-Za-z]{2,}", item.text or ""):
            spaced_before = before is not None and (
                (follows_operand and before.tag != "mspace") or before.get("form") == "prefix"
            )
            spaced_after = after is not None and after.tag != "mspace" and after.text not in _OPENING
            item.tag = "mo"
            _space(item, _THIN if spaced_before else "0", _THIN if spaced_after else "0")
        elif item.tag == "mo" and item.text in ("−", "+", "±") and not follows_operand:
            item.set("form", "prefix")


def _level_subscript(subscripted: Element) -> None:
    """Put subscripts at one height. Browsers would hang that of a p lower than that of a v."""
    base = subscripted[0]
    if base.tag in ("mi", "mtext"):
        subscripted[0] = Element("mpadded", depth="0")
        subscripted[0].append(base)


def _fit_root(root: Element) -> None:
    """Give the root of one symbol its true width. Chromium leaves room for the font's widest radical."""
    symbols = [element for element in root.iter() if element.tag not in ("msqrt", "mrow")]
    if [symbol.tag for symbol in symbols] in (["mi"], ["mn"]):
        root.clear()
        root.tag = "mrow"
        SubElement(SubElement(root, "mpadded", width="0"), "msqrt").extend(symbols)
        SubElement(root, "mspace", width=_SMALLEST_RADICAL)
        SubElement(root, "mphantom").extend(symbols)


def _base(element: Element) -> Element:
    return element[0] if element.tag in _SCRIPTED else element


def _space(operator: Element, left: str, right: str) -> None:
    operator.attrib.update(lspace=left, rspace=right)


def keep_with_formulas(page: str) -> str:
    """Forbid a line break between an inline formula and whatever touches it.

    To a browser a formula is a box, like a picture, and it may break the line on either side of one.
    Scripts and data blocks are left alone. Elsewhere users' text is escaped, and so holds no formula.
    """

    def joined(match: re.Match[str]) -> str:
        if not (match["before"] or match["after"]):
            return match[0]
        whole = match["before"] + match["formula"] + match["after"]
        return f'<span style="white-space:nowrap">{whole}</span>{match["ends"]}'

    return _PATTERN.sub(joined, page)
