import pytest
from support.fonts import characters, fonts_in

from tokenfields.errors import TokenfieldsError
from tokenfields.page import checkout
from tokenfields.page.fonts import style
from tokenfields.page.fonts.style import font_style

pytestmark = pytest.mark.slow

MATH, TEXT, BOLD = ("Tokenfields Math", 400), ("Tokenfields Text", 400), ("Tokenfields Text", 700)


@pytest.fixture(scope="module")
def fonts():
    return fonts_in(font_style(checkout.WEB / "templates"))


def test_the_fonts_have_our_names_and_their_authors_copyright(fonts):
    assert set(fonts) == {MATH, TEXT, BOLD}
    for (family, weight), font in fonts.items():
        name = font["name"].getDebugName
        assert (name(1), font["OS/2"].usWeightClass) == (family, weight)
        assert [number for number in range(7) if "STIX" in name(number)] == [0]


@pytest.mark.parametrize("character", "√(){}[]|∑")
def test_a_sign_keeps_its_larger_sizes(fonts, character):
    variants = fonts[MATH]["MATH"].table.MathVariants
    index = variants.VertGlyphCoverage.glyphs.index(fonts[MATH].getBestCmap()[ord(character)])
    construction = variants.VertGlyphConstruction[index]
    assert construction.VariantCount > 1 or character == "|"
    assert construction.GlyphAssembly or character == "∑"


def test_letters_and_digits_keep_their_script_sizes(fonts):
    table, glyphs = fonts[MATH]["GSUB"].table, fonts[MATH].getBestCmap()
    feature = next(each.Feature for each in table.FeatureList.FeatureRecord if each.FeatureTag == "ssty")
    parts = [part for index in feature.LookupListIndex for part in table.LookupList.Lookup[index].SubTable]
    smaller = {glyph for part in parts for glyph in getattr(part, "ExtSubTable", part).alternates}
    assert {glyphs[ord(character)] for character in "𝑖𝑗k2"} <= smaller


def test_the_subsets_follow_the_templates(tmp_path, monkeypatch):
    monkeypatch.setattr(checkout, "CACHE", tmp_path / "cache")
    (templates := tmp_path / "templates").mkdir()

    def build(text):
        (templates / "essay.html").write_text(text, encoding="utf-8")
        return {face: characters(font) for face, font in fonts_in(font_style(templates)).items()}

    before = build("Plain.")
    after = build(r'Å&eacute; ψ {% for f in ["\\xi \\oint \\mathbf{7}", "ζ"] %}{{ m(f) }}{% endfor %}')
    assert after[TEXT] - before[TEXT] == after[BOLD] - before[BOLD] == set("Åé")
    assert after[MATH] - before[MATH] == set("ψ𝜉∮𝟕ζ𝜁")


def test_a_missing_font_package_is_named(monkeypatch):
    installed = style.distribution
    monkeypatch.setattr(style, "distribution", lambda name: installed(f"no-{name}"))
    with pytest.raises(TokenfieldsError, match="ziamath is not installed"):
        style.math_font()
