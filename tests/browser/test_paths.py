"""The path through the layers in the page: its numbers, its pointer and keyboard, and its exports."""

import re
from xml.etree import ElementTree

import numpy as np
import pytest
from support.passages import explained
from unit.formats.stored import load

from browser.test_access import AXE

FIGURE = "[data-figure=path]"


def deep(layers=60):
    return explained("biased", layers=layers, at=2, versus=[7, 9]).positions[2]


def pushes_of(position):
    return np.array([step["push"] for step in position["path"]["steps"]])


def shown_pushes(tab):
    return [float(each.replace("−", "-")) for each in re.findall(r"([+−]?[\d.]+) over", tab.out("path-step"))]


def lit_rows(tab):
    """The rows of pixels that the light's own layer has painted."""
    script = """(canvas) => canvas.hidden ? [] : [...new Set(
        [...new Uint32Array(canvas.getContext("2d")
            .getImageData(0, 0, canvas.width, canvas.height).data.buffer)]
            .flatMap((pixel, at) => pixel ? [Math.floor(at / canvas.width)] : []))]"""
    return np.array(tab.settle().page.locator(f"{FIGURE} canvas").last.evaluate(script))


def test_the_explain_tab_teaches_the_path_of_the_bundled_text(tab):
    tab.press("Explain").page.locator("#passage-strip [role=option]").nth(4).click()
    assert tab.out("path-answer") == "The MLP in layer 28 did most to put “␣Canberra” ahead of “␣Sydney”."
    position = tab.report()["positions"][4]
    assert shown_pushes(tab) == pytest.approx(pushes_of(position).sum(axis=0), abs=0.005)
    assert shown_pushes(tab)[1] == pytest.approx(position["margin"], abs=0.005)
    assert "These are direct effects" in tab.page.inner_text("#passage")
    tab.page.get_by_label("␣located?").check()
    assert tab.out("path-answer") == "Attention in layer 23 did most to put “␣Canberra” ahead of “␣located”."
    link = tab.link()
    assert tab.follow("#v=1").follow(link).out("path-answer").endswith("“␣located”.")


def test_the_keyboard_goes_through_every_step(tab):
    position = deep(6)
    pushes, page = pushes_of(position), tab.follow(position["link"]).page
    page.focus(FIGURE)
    page.keyboard.press("ArrowRight")
    assert shown_pushes(tab) == pytest.approx(pushes[pushes[:, 0].argmax()], abs=0.007)
    assert tab.out("path-answer").startswith(tab.out("path-step").split(":")[0])
    page.keyboard.press("Home")
    for push in [*pushes, pushes[-1]]:
        assert shown_pushes(tab) == pytest.approx(push, abs=0.007)
        page.keyboard.press("ArrowRight")
    assert tab.out("path-step").startswith("The bias")
    page.keyboard.press("Escape")
    assert (tab.out("path-step").startswith("The whole lead"), len(lit_rows(tab))) == (True, 0)
    page.evaluate(AXE.read_text(encoding="utf-8"))
    for theme in ("light", "dark"):
        page.emulate_media(color_scheme=theme)
        rules = page.evaluate("axe.run('main').then((result) => result.violations)")
        assert [(rule["id"], node["target"]) for rule in rules for node in rule["nodes"]] == []


def test_pointing_at_a_bar_lights_its_arrow_and_pointing_at_that_lights_the_bar(tab):
    page = tab.follow(deep(6)["link"]).page
    box = page.locator(FIGURE).bounding_box()
    page.mouse.move(box["x"] + box["width"] - 12, box["y"] + box["height"] - 60)
    rows, words = lit_rows(tab), tab.out("path-step")
    arrow = rows[: np.flatnonzero(np.diff(rows) > 1)[0] + 1]
    assert (words.startswith("The bias"), arrow.max() < 0.66 * box["height"] < rows.max()) == (True, True)
    found = set()
    for x in range(40, int(box["width"]), 8):
        page.mouse.move(box["x"] + x, box["y"] + arrow.mean())
        if tab.out("path-step") == words:
            found.add(tuple(lit_rows(tab)))
    assert found == {tuple(rows)}
    page.mouse.move(0, 0)
    assert len(lit_rows(tab)) == 0


def test_on_a_phone_sixty_layers_fit_above_the_text_and_a_tap_holds_a_step(phone):
    phone.page.set_viewport_size({"width": 390, "height": 720})
    page = phone.follow(deep()["link"]).page
    for selector in ("[data-out=path-answer]", FIGURE, "[data-out=path-step]", "#passage h2"):
        box = page.locator(selector).bounding_box()
        assert 0 <= box["y"] < box["y"] + box["height"] <= 720, selector
    box = page.locator(FIGURE).bounding_box()
    assert (box["width"] > 340, page.evaluate("document.documentElement.scrollWidth")) == (True, 390)
    page.touchscreen.tap(box["x"] + box["width"] / 2, box["y"] + box["height"] - 40)
    assert re.match(r".* in layer 2\d:", phone.out("path-step"))
    assert phone.press("Globe").page.locator(FIGURE).is_hidden()
    assert phone.press("Path").page.locator("[data-view=globe]").is_hidden()


@pytest.mark.parametrize("rival", [0, 1])
def test_the_exported_bars_and_arrows_are_the_pushes(tab, rival):
    position = deep()
    tab.follow(position["link"]).set(against=["first", "second"][rival])
    svg, pushes = ElementTree.fromstring(tab.export("path", "svg")), pushes_of(position)
    shapes = [each for each in svg.iterfind(".//{*}path") if len(each) and "␣" not in each[0].text]
    corners = [np.array(re.findall(r"-?[\d.]+", each.get("d")), float).reshape(-1, 2) for each in shapes]
    heights = np.array([bar[0, 1] - bar[2, 1] for bar in corners[len(pushes) :]])
    np.testing.assert_allclose(heights / heights.max(), pushes[:, rival] / pushes[:, rival].max(), atol=0.01)
    arrows = {
        shape[0].text: each[1] - each[0] for shape, each in zip(shapes[: len(pushes)], corners, strict=False)
    }
    drawn = np.array([arrows[bar[0].text] for bar in shapes[len(pushes) :]]) * [1, -1]
    expected = pushes[:, [rival, 1 - rival]]
    np.testing.assert_allclose(drawn / drawn.max(axis=0), expected / expected.max(axis=0), atol=0.02)
    words = " ".join(svg.itertext())
    assert (tab.out("path-answer") in words, "direct effects" in words) == (True, True)
    assert tab.export("path", "png").startswith(b"\x89PNG")


def test_a_released_link_opens_on_its_globe_and_says_that_it_has_no_path(tab):
    page = tab.follow(load("explanation-v1.json")["links"][0]["link"]).page
    assert (page.get_attribute(".stage", "data-figures"), page.locator(".against").is_hidden()) == (
        "globe",
        True,
    )
    assert "has no path" in tab.press("Path").page.inner_text("[data-name=path]")
