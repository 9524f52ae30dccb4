"""An explained text in the page: the bundled one, a link on the stock page, and a page of its own."""

import json
from xml.etree import ElementTree

import numpy as np
import pytest
from support.page import number
from support.passages import affine, explained, passage_of, random_head, spelling

from browser.test_access import AXE, unfold
from tokenfields.explorer.files.library import BUNDLED_TEXT
from tokenfields.formats.link import parse_link
from tokenfields.formats.source import deflated
from tokenfields.geometry.sphere import to_degrees
from tokenfields.models.explaining.explain import Findings
from tokenfields.notebook.explanation import Explanation

BUNDLED = json.loads(BUNDLED_TEXT.read_bytes())["positions"]
HOSTILE = '</script><img src=x onerror="alert(1)">'
CELLS = "#passage-strip [role=option]"


def assert_shows(tab, position):
    """In the panel and in the report."""
    document = tab.report()
    ids = [token["model_id"] for token in document["tokens"]]
    assert (ids[document["probe"]["winner"]], ids[document["probe"]["flip_to"]]) == (
        position["winner"],
        position["rival"],
    )
    assert document["probe"]["probability"] == pytest.approx(position["probability"], rel=1e-5)
    assert document["probe"]["flip_angle_deg"] == pytest.approx(position["flip_angle_deg"], rel=1e-5)
    angle = number(tab.out("passage-flip").split("is a turn of")[-1])
    assert angle == pytest.approx(position["flip_angle_deg"], rel=0.06)
    assert tab.out("passage-winner").endswith(f"({position['probability']:.1%})")


def settings_on_offer(tab):
    """Go through every panel of the controls, and return to the section that was showing."""
    section, found = tab.page.inner_text(".masthead [aria-current]"), set()
    for name in tab.press("Controls").page.locator(".contents button:visible").all_text_contents():
        inputs = unfold(tab.press(name)).page.locator(".panel [data-setting]:visible")
        found |= {each.get_attribute("data-setting") for each in inputs.all()}
    tab.press(section)
    return found


def test_a_visitor_reaches_the_bundled_text_and_walks_along_it(tab):
    tab.press("Real models").page.get_by_role("link", name="Explain a sentence").click()
    assert tab.settle().page.locator(CELLS).count() == len(BUNDLED)
    tab.page.locator(CELLS).nth(3).click()
    assert tab.out("passage-place") == "Position 3"
    tab.page.keyboard.press("ArrowRight")
    assert (tab.settle().settings()["at"], tab.page.locator("#passage [aria-selected]").text_content()) == (
        4,
        "Canberra",
    )
    assert_shows(tab, tab.report()["positions"][4])
    closest = np.argsort([position["flip"][1] for position in BUNDLED])
    assert [tab.press("Next close call").settings()["at"] for _ in range(3)] == closest[:3].tolist()
    tab.page.locator(CELLS).nth(int(closest[5])).click()
    assert tab.press("Next close call").settings()["at"] == closest[0]
    assert tab.press("Previous token").settings()["at"] == closest[0] - 1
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
    tab.page.click("#passage summary")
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
        lines = phone.set(at=at).page.locator("#passage .choice :is(p, bdi)")
        assert lines.evaluate_all("(all) => all.every((each) => each.scrollWidth <= each.clientWidth)"), at


def test_choosing_a_position_makes_its_flip_angle_large_enough_to_see(tab):
    tab.follow("#v=1&vocab=smollm2/text")
    assert (tab.settings()["zoom"], tab.out("passage-place")) == (18, "Position 27")  # as it was released
    for at, position in enumerate(BUNDLED):
        tab.page.locator(CELLS).nth(at).click()
        zoom = parse_link(tab.settle().link())["zoom"]
        assert 0.28 < zoom * np.sin(np.radians(position["flip"][1])) < 0.53, at


def test_the_bundled_text_opens_on_a_close_call_between_words_which_its_link_spells_out(tab):
    tab.page.select_option("#demo", "smollm2/text")
    assert (tab.out("passage-winner"), tab.out("passage-flip")) == (
        "␣former (17.4%)",
        "␣original is a turn of 0.16° away.",
    )
    assert parse_link(tab.link()).items() >= {"at": 24, "zoom": 110}.items()


def test_the_border_of_a_very_close_call_is_drawn_where_its_angle_says(tab):
    head, angle = random_head(), 3e-4
    passage = passage_of(head, 1)
    first, state = Findings(passage).positions[0], passage.reading.hidden[0]
    gap = np.subtract(*affine(head)[0][[first["winner"], first["rival"]]])
    gap /= np.linalg.norm(gap)
    on_border = state - (state @ gap) * gap
    passage.reading.hidden[0] = on_border + np.tan(np.radians(angle)) * np.linalg.norm(on_border) * gap
    tab.follow(Findings(passage).positions[0]["link"])
    picture, (_, radius) = tab.picture("globe"), tab.disc("globe")
    length = radius * tab.settings()["zoom"] * np.radians(angle)
    assert length > 0.28 * radius
    row, border = picture[int(1.7 * radius)], round(radius + 1 + length)
    assert (row[border - 3] == row[border - 30]).all()
    assert (row[border + 3] == row[border + 30]).all()
    assert (row[border - 3] != row[border + 3]).any()


def test_a_tap_on_the_globe_leaves_the_states_line_and_numbers(phone):
    phone.follow("#v=1&vocab=smollm2/text&eps=0").page.locator(CELLS).nth(4).tap()
    words, before = phone.settle().page.inner_text("#passage .choice"), phone.picture("globe")
    centre, radius = phone.disc("globe")
    phone.page.touchscreen.tap(*(centre + radius * np.array([-0.3, 0.6])))
    assert phone.out("passage-probe").startswith("␣Canberra (≈")
    assert phone.page.inner_text("#passage .choice") == words
    # The line runs rightwards from the middle, under its label.
    middle = len(before) // 2
    line = np.s_[middle - 44 : middle + 6, middle + 20 : int(1.25 * middle)]
    assert (abs(before[line] - [0xC2, 0x10, 0x4B]).max(axis=2) < 30).sum() > 20
    assert (phone.picture("globe")[line] == before[line]).all()


@pytest.mark.parametrize("link", ["#v=1&topic=probe", "#v=1&vocab=smollm2/text&at=4"])
def test_the_line_is_labelled_with_its_angle(tab, link):
    angle = tab.follow(link).report()["probe"]["flip_angle_deg"]
    svg = ElementTree.fromstring(tab.export("globe", "svg"))
    written = [number(each.text) for each in svg.iterfind(".//{*}text[@fill='#c2104b']")]
    assert written == [pytest.approx(angle, rel=0.02)]


def test_a_chat_reads_as_text_and_each_token_of_a_split_character_can_be_chosen(tab):
    labels = ["<|im_start|>", "user", "\n", "Hi", " <0xF0><0x9F>", "<0x98>", "<0x80>", "\n", "you"]
    labels += ["<|im_end|>", "\n", "<|im_start|>", "assistant", "\n", "Yes"]
    found = Findings(spelling(labels))
    page = tab.follow(f"#v=1&vocab=text&data={deflated(found.stored)}").page
    assert page.locator("#passage-strip .role").all_text_contents() == ["user", "assistant"]
    assert page.locator("#passage-strip .words").all_text_contents() == [
        "<|im_start|>user\nHi 😀\nyou<|im_end|>\n",
        "<|im_start|>assistant\nYes…",
    ]
    boxes = [page.locator(CELLS).nth(at).bounding_box() for at in range(8)]
    assert boxes[7]["y"] >= boxes[2]["y"] + boxes[2]["height"]
    for at in (3, 4, 5):
        page.mouse.click(boxes[at]["x"] + boxes[at]["width"] / 2, boxes[at]["y"] + boxes[at]["height"] / 2)
        assert tab.settle().settings()["at"] == at
        assert_shows(tab, found.positions[at])
    page.evaluate(AXE.read_text(encoding="utf-8"))
    for theme in ("light", "dark"):
        page.emulate_media(color_scheme=theme)
        rules = unfold(tab).page.evaluate("axe.run('#passage').then((result) => result.violations)")
        assert [(rule["id"], node["target"]) for rule in rules for node in rule["nodes"]] == []
    for at in (3, 4, 5):
        assert tab.follow(found.positions[at]["link"]).page.text_content("#passage-strip").endswith("Hi 😀")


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
    position, following = explained("capped and biased", count=9, name=HOSTILE).positions[6:8]
    tab.follow(position["link"])
    assert_shows(tab, position)
    assert tab.out("passage-place") == "Position 6"
    assert tab.page.text_content("#passage-strip").endswith(position["token"] + following["token"])
    assert tab.page.get_attribute("#passage-title", "title") == HOSTILE
    assert settings_on_offer(tab) == {"band", "eps", "probe"}

    centre, radius = tab.disc("globe")
    tab.page.mouse.click(*(centre + 0.5 * radius))
    assert "≈" in tab.out("passage-probe")
    assert tab.press("Controls").press("Probe").page.locator(".approximate-only").is_visible()
    assert_shows(tab.press("Explain").press("Back to the state"), position)

    with pytest.raises(Exception, match="needs the whole vocabulary"):
        tab.set(prune=0.5)
    assert tab.settle().settings()["prune"] == 0
    assert_shows(tab, position)

    tab.press("Controls").page.select_option("#demo", index=1)
    assert {"prune", "beta", "shift"} <= settings_on_offer(tab.settle())


def test_a_dot_of_an_explained_text_cannot_be_moved(tab):
    tab.follow("#v=1&vocab=smollm2/text&token=0")
    tab.set(zoom=1, view=to_degrees(np.array([tab.report()["tokens"][0]["point"]]))[0].tolist())
    start = tab.pixel_of("globe", np.array(tab.report()["tokens"][0]["point"]))
    assert tab.drag(start, start + 20).settings()["edits"] == ""
    assert not tab.alert()


def test_a_cut_off_link_says_so(tab):
    tab.follow(explained().positions[0]["link"][:-40])
    assert "damaged or cut off" in tab.alert()
    assert tab.page.locator("#passage").is_hidden()
    assert [tab.settings()[name] for name in ("vocab", "zoom", "view")] == ["toy", 1, [30, 35]]


def test_a_page_of_its_own_opens_on_the_text_before_python_and_gives_the_same_links(
    site, new_tab, tab, tmp_path
):
    def label(token):
        return HOSTILE if token % 7 == 0 else f" t{token}"

    result = Explanation(passage_of(random_head("biased"), 200, label=label, given=190, layers=30))
    page = result.save(tmp_path / "text.html")
    assert page.stat().st_size - site.stat().st_size < 1e6

    own = new_tab(page, permissions=["clipboard-read", "clipboard-write"])
    own.page.add_init_script("delete window.WebAssembly")
    assert own.load(engine="failed").page.locator(CELLS).count() == 200
    assert own.page.locator("#passage-strip .own").count() == 10

    own = new_tab(page, permissions=["clipboard-read", "clipboard-write"]).load()
    assert_shows(own, result.positions[own.settings()["at"]])
    assert_shows(own.set(at=77), result.positions[77])
    own.press("Copy this position’s link")
    fragment = "#" + own.page.evaluate("navigator.clipboard.readText()").split("#")[1]
    assert_shows(tab.follow(fragment), result.positions[77])
    assert not own.problems
    assert own.page.locator("img").count() == 0

    (tmp_path / "saved.html").write_bytes(tab.download("[data-action=save-page]"))
    assert_shows(new_tab(tmp_path / "saved.html").load(), result.positions[77])
