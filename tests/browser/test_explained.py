"""An explained text in the page: the bundled one, a link on the stock page, and a page of its own."""

import json

import numpy as np
import pytest
from support.page import number
from support.passages import explained, passage_of, random_head

from tokenfields.explorer.library import BUNDLED_TEXT
from tokenfields.models.explaining.explain import explain_sequence
from tokenfields.notebook.explanation import Explanation

BUNDLED = json.loads(BUNDLED_TEXT.read_bytes())["positions"]
HOSTILE = '</script><img src=x onerror="alert(1)">'
CELLS = "#passage-strip [role=option]"


def assert_shows(tab, position):
    """In the panel, on the stage and in the report."""
    document = tab.report()
    ids = [token["model_id"] for token in document["tokens"]]
    assert (ids[document["probe"]["winner"]], ids[document["probe"]["flip_to"]]) == (
        position["winner"],
        position["rival"],
    )
    assert document["probe"]["probability"] == pytest.approx(position["probability"], rel=1e-5)
    assert document["probe"]["flip_angle_deg"] == pytest.approx(position["flip_angle_deg"], rel=1e-5)
    assert number(tab.out("passage-flip")) == pytest.approx(position["flip_angle_deg"], rel=0.06)
    assert tab.out("passage-winner").endswith(f"{position['probability']:.1%}")
    assert f"probability {position['probability']:.1%}. In full dimension, a turn" in tab.out("probe-line")


def settings_on_offer(tab):
    inputs = tab.page.locator("[data-setting]").locator("visible=true")
    return {each.get_attribute("data-setting") for each in inputs.all()}


def test_a_visitor_reaches_the_bundled_text_and_walks_along_it(tab):
    tab.press("Real models").page.get_by_role("link", name="Explain a sentence").click()
    assert tab.settle().page.locator(CELLS).count() == len(BUNDLED)
    tab.page.locator(CELLS).nth(3).click()
    assert tab.out("passage-place") == "Position 3"
    tab.page.keyboard.press("ArrowRight")
    assert (tab.settle().settings()["at"], tab.page.locator("#passage [aria-selected] b").inner_text()) == (
        4,
        "␣Canberra",
    )
    assert_shows(tab, tab.report()["positions"][4])
    closest = np.argsort([position["flip"][1] for position in BUNDLED])
    assert [tab.press("Next close call").settings()["at"] for _ in range(3)] == closest[:3].tolist()
    tab.page.go_back()
    assert tab.settle().page.locator("#models").is_visible()


@pytest.mark.parametrize("tint", ["flip", "surprise"])
def test_the_strip_is_strongest_where_the_key_says(tab, tint):
    tab.follow(f"#v=1&vocab=smollm2/text&tint={tint}")
    shares = tab.page.locator(CELLS).evaluate_all(
        "cells => cells.map(c => +c.style.getPropertyValue('--share'))"
    )
    if tint == "flip":
        expected = np.log([position["flip"][1] / 2 for position in BUNDLED]) / np.log(0.01)
    else:
        expected = -np.log2([position["chances"][1] for position in BUNDLED[:-1]] + [1]) / 12
    np.testing.assert_allclose(shares, expected.clip(0, 1), atol=1e-9)
    assert tab.page.locator(".ramp").locator("visible=true").inner_text().split() == (
        ["2°", "0.02°"] if tint == "flip" else ["0", "12", "bits"]
    )


def test_on_a_phone_the_strip_the_answer_and_the_globe_are_in_sight_together(phone):
    phone.page.set_viewport_size({"width": 390, "height": 720})
    phone.follow("#v=1&vocab=smollm2/text&at=20")
    for selector in ("[data-view=globe]", "#passage [aria-selected]", "[data-out=passage-flip]"):
        box = phone.page.locator(selector).bounding_box()
        assert 0 <= box["y"] < box["y"] + box["height"] <= 720, selector
    assert phone.page.evaluate("document.documentElement.scrollWidth") == 390
    for at in range(len(BUNDLED)):
        line = phone.set(at=at).page.locator(".probe-line")
        assert line.evaluate("(line) => line.scrollWidth - line.clientWidth") == 0, at


@pytest.mark.parametrize("route", ["models", "demo"])
def test_on_a_phone_the_text_opens_in_sight(phone, route):
    if route == "models":
        phone.press("Real models").page.get_by_role("link", name="Explain a sentence").click()
    else:
        phone.page.locator("#demo").scroll_into_view_if_needed()
        phone.page.select_option("#demo", "smollm2/text")
    stage, cell = (phone.settle().page.locator(each).bounding_box() for each in (".stage", "#passage-strip"))
    assert stage["y"] + stage["height"] <= cell["y"] < 600


def test_a_link_opens_on_the_stock_page_with_only_the_controls_that_are_right(tab):
    position = explained("capped and biased", count=9, name=HOSTILE).positions[6]
    tab.follow(position["link"])
    assert_shows(tab, position)
    assert tab.out("passage-place") == "Position 6"
    assert tab.out("passage-lead").endswith(position["token"] + "…")
    assert tab.page.get_attribute("#passage-title", "title") == HOSTILE
    assert settings_on_offer(tab) == {"axis", "band", "bare", "eps", "probe"}
    assert tab.page.locator(".approximate-only").is_hidden()

    centre, radius = tab.disc("globe")
    tab.page.mouse.click(*(centre + 0.5 * radius))
    assert "≈" in tab.out("probe-line")
    assert "Within this slice" in tab.out("probe-line")
    assert tab.page.locator(".approximate-only").is_visible()
    assert_shows(tab.press("Back to the state"), position)

    with pytest.raises(Exception, match="needs the whole vocabulary"):
        tab.set(prune=0.5)
    assert tab.settle().settings()["prune"] == 0
    assert_shows(tab, position)

    tab.page.select_option("#demo", index=1)
    assert {"prune", "beta", "shift"} <= settings_on_offer(tab.settle())


def test_a_dot_of_an_explained_text_cannot_be_moved(tab):
    tab.follow("#v=1&vocab=smollm2/text&token=0")
    start = tab.pixel_of("map", np.array(tab.report()["tokens"][0]["point"]))
    assert tab.drag(start, start + 20).settings()["edits"] == ""
    assert not tab.alert()


def test_a_cut_off_link_says_so(tab):
    tab.follow(explained().positions[0]["link"][:-40])
    assert "damaged or cut off" in tab.alert()
    assert tab.page.locator("#passage").is_hidden()


def test_a_page_of_its_own_opens_on_the_text_before_python_and_gives_the_same_links(
    site, new_tab, tab, tmp_path
):
    def label(token):
        return HOSTILE if token % 7 == 0 else f" t{token}"

    result = Explanation(explain_sequence(passage_of(random_head("biased"), 200, label=label, given=190)))
    page = result.save(tmp_path / "text.html")
    assert page.stat().st_size - site.stat().st_size < 1e6

    own = new_tab(page, permissions=["clipboard-read", "clipboard-write"])
    own.page.add_init_script("delete window.WebAssembly")
    assert own.load(engine="failed").page.locator(CELLS).count() == 200
    assert own.page.locator("#passage-strip .own").count() == 10

    own = new_tab(page, permissions=["clipboard-read", "clipboard-write"]).load()
    assert_shows(own, result.positions[-1])
    assert_shows(own.set(at=77), result.positions[77])
    own.press("Copy this position’s link")
    fragment = "#" + own.page.evaluate("navigator.clipboard.readText()").split("#")[1]
    assert_shows(tab.follow(fragment), result.positions[77])
    assert not own.problems
    assert own.page.locator("img").count() == 0

    (tmp_path / "saved.html").write_bytes(tab.download("[data-action=save-page]"))
    assert_shows(new_tab(tmp_path / "saved.html").load(), result.positions[77])
