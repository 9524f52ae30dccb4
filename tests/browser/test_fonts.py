"""The inlined fonts, and how formulas sit in the prose."""

import gzip
import re
import unicodedata

import pytest
from drivers import open_tab
from support.fonts import characters, fonts_in

from tokenfields.page.assets import load_assets

# Every piece of text that asks for one of our fonts, shown or not.
TEXTS = """() => {
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), texts = [];
  while (walker.nextNode()) {
    const { data, parentElement: parent } = walker.currentNode, style = getComputedStyle(parent);
    const family = style.fontFamily.match(/^"(Tokenfields \\w+)"/)?.[1];
    const italic = parent.matches("mi:not([mathvariant])") && data.length === 1;
    if (family) texts.push([family, style.fontWeight > 500 ? 700 : 400, italic, data]);
  }
  return texts;
}"""

# For each width of the essay, the punctuation that has been parted from its formula.
STRANDED = """(() => {
  const essay = document.querySelector("#essay"), pairs = [], stranded = [];
  const walker = document.createTreeWalker(essay, NodeFilter.SHOW_TEXT);
  for (const formula of essay.querySelectorAll("math[display=inline]")) {
    walker.currentNode = formula;
    while (walker.nextNode() && formula.contains(walker.currentNode));
    if (!/^[.,:;?!)’]/.test(walker.currentNode.data)) continue;
    const mark = new Range();
    mark.setStart(walker.currentNode, 0);
    mark.setEnd(walker.currentNode, 1);
    if (formula.getClientRects().length) pairs.push([formula, mark]);
  }
  for (let width = 280; width <= 700; width += 3) {
    essay.style.width = `${width}px`;
    for (const [formula, mark] of pairs) {
      const gap = mark.getBoundingClientRect().left - formula.getBoundingClientRect().right;
      if (Math.abs(gap) > 2) stranded.push([width, formula.textContent + mark]);
    }
  }
  essay.style.width = "";
  return { checked: pairs.length, stranded };
})()"""


@pytest.fixture
def essay(tab):
    tab.set(section="essay").page.evaluate("document.fonts.ready.then(() => {})")
    return tab


def test_the_fonts_are_small_and_come_after_the_first_view_with_their_licence(site):
    page, style = site.read_text(encoding="utf-8"), load_assets().font_style
    assert page.index("</script>", page.index('id="application"')) < page.index("@font-face")
    assert page.index(style) < page.index("<script", page.index(style)) < page.rindex("data-runtime")
    assert len(gzip.compress(style.encode())) < 70_000
    notices = re.search(r'data-block="notices">(.*?)</script>', page, re.DOTALL)[1]
    assert "The STIX Fonts Project Authors" in notices
    assert "SIL OPEN FONT LICENSE Version 1.1" in notices


def test_every_character_of_the_formulas_and_the_prose_has_a_glyph(essay, site):
    fonts = {face: characters(font) for face, font in fonts_in(site.read_text(encoding="utf-8")).items()}
    math = fonts["Tokenfields Math", 400]
    slanted = {unicodedata.normalize("NFKC", each) for each in math if "ITALIC" in unicodedata.name(each)}
    texts = essay.page.evaluate(TEXTS)
    assert {family for family, *_ in texts} == {"Tokenfields Math", "Tokenfields Text"}
    missing = set()
    for family, weight, italic, text in texts:
        if italic and text.isalpha() and unicodedata.name(text).startswith(("LATIN", "GREEK")):
            missing |= {unicodedata.normalize("NFKC", text)} - slanted - {"h"}
        else:
            missing |= set(text) - fonts.get((family, weight), set()) - math - {"\n"}
    assert missing == set()
    assert "ℎ" in math  # Unicode has the italic h apart from its alphabet.


@pytest.mark.parametrize(
    ("selector", "faces"),
    [
        ("#essay :is(mi, mn, mo, mtext)", {"TokenfieldsMathRegular"}),
        (
            "#essay p:not(.note, .borrowed)",
            {"TokenfieldsTextRegular", "TokenfieldsTextBold", "TokenfieldsMathRegular"},
        ),
    ],
)
def test_the_essay_is_drawn_with_the_inlined_fonts_alone(essay, selector, faces):
    session = essay.page.context.new_cdp_session(essay.page)
    root = session.send("DOM.getDocument")["root"]["nodeId"]
    session.send("CSS.enable")
    used = {
        (font["postScriptName"], font["isCustomFont"])
        for node in session.send("DOM.querySelectorAll", {"nodeId": root, "selector": selector})["nodeIds"]
        for font in session.send("CSS.getPlatformFontsForNode", {"nodeId": node})["fonts"]
    }
    session.detach()
    assert used
    assert used <= {(face, True) for face in faces}


def test_no_punctuation_is_parted_from_its_formula(essay):
    found = essay.page.evaluate(STRANDED)
    assert found["checked"] > 5
    assert found["stranded"] == []


def test_firefox_takes_the_fonts_and_keeps_the_punctuation(site):
    with open_tab("firefox") as tab:
        tab.open(site.as_uri())
        tab.evaluate("await tokenfields.set({section: 'essay'})")
        states = tab.evaluate(
            "await Promise.all([...document.fonts].map(async (f) => (await f.load()).status))"
        )
        found = tab.evaluate(STRANDED)
    assert states == ["loaded"] * 3
    assert found["checked"] > 5
    assert found["stranded"] == []
