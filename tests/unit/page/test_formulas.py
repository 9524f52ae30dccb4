from xml.etree.ElementTree import fromstring

import pytest
from markupsafe import escape

from tokenfields.page.formulas import keep_with_formulas, mathml

X = str(mathml("x"))


@pytest.mark.parametrize(
    ("latex", "spaced"),
    [
        (r"s \cos\theta", (True, True)),
        (r"2\sin(t)", (True, False)),
        (r"h - \operatorname{mean} h", (False, True)),
        (r"a = -\log b", (True, True)),
        (r"\min_j x", (False, True)),
        (r"\Pr(i)", (False, False)),
    ],
)
def test_a_functions_name_is_spaced_as_in_tex(latex, spaced):
    [name] = [each for each in fromstring(mathml(latex)).iter("mo") if each.text.isalpha()]
    assert (name.get("lspace") != "0", name.get("rspace") != "0") == spaced


def test_only_a_sign_is_a_prefix():
    signs = [each for each in fromstring(mathml("(a) - b = -c")).iter("mo") if each.text == "−"]
    assert [sign.get("form") for sign in signs] == [None, "prefix"]


def test_bold_symbols_are_characters_of_their_own():
    formula = mathml(r"\mathbf{1}\mathbf{x}\boldsymbol{\beta}")
    assert "".join(fromstring(formula).itertext()) == "𝟏𝐱𝜷"
    assert "mathvariant" not in formula


def test_a_formula_escapes_its_text():
    assert "".join(fromstring(mathml(r"a < \text{b\_c<d}")).itertext()) == "a<b_c<d"


def unbroken(text):
    return f'<span style="white-space:nowrap">{text}</span>'


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        (f"a {X} and {X}. B", f"a {X} and {unbroken(f'{X}.')} B"),
        (f"a ({X}), b", f"a {unbroken(f'({X}),')} b"),
        (f"{X}’s field", f"{unbroken(f'{X}’s')} field"),
        (f"<p>{X}:</p>", f"<p>{unbroken(f'{X}:')}</p>"),
        (f"<b>at {X}</b>, so", f"<b>at {unbroken(f'{X},')}</b> so"),
    ],
)
def test_what_touches_a_formula_stays_with_it(page, expected):
    assert keep_with_formulas(page) == expected


@pytest.mark.parametrize(
    "page",
    [f'<script type="text/plain">\n{X}.</script>', str(escape(f"{X}.")), f"{mathml('x', 'block')}."],
)
def test_scripts_users_text_and_displayed_formulas_are_left_alone(page):
    assert keep_with_formulas(page) == page
