"""Any reader, any device."""

from pathlib import Path

import pytest

from tokenfields.page.story.topics import TOPICS

AXE = Path(__file__).parents[2] / "web" / "node_modules" / "axe-core" / "axe.min.js"
STATES = [
    "#v=1",
    "#v=1&step=9&states=clusters&prune=0.5&bias=0.1&token=9&shade=entropy&sigma=7",
    "#v=1&vocab=smollm2/prompts&step=10",
    "#v=1&step=-1&states=clusters&prune=0.5&bias=0.1&token=9",
    "#v=1&section=essay",
    "#v=1&section=models",
    "#v=1&embed=globe&controls=sigma,dots",
    "#v=1&vocab=letters/4&token=24",
    "#v=1&vocab=letters/wide&text=",
    "#v=1&step=11",
    "#v=1&step=14",
    "#v=1&section=essay&topic=inside&token=5",
    "#v=1&vocab=smollm2/text",
    *(f"#v=1&step=-1&token=9&topic={topic['name']}" for topic in TOPICS["controls"][1:]),
    *(f"#v=1&vocab=letters/4&token=24&topic={topic['name']}" for topic in TOPICS["type"][1:]),
]


def unfold(tab):
    tab.page.evaluate("for (const details of document.querySelectorAll('details')) details.open = true")
    return tab.settle()


@pytest.mark.parametrize("theme", ["light", "dark"])
@pytest.mark.parametrize("device", ["tab", "phone"])
def test_axe_finds_no_violation(request, device, theme):
    tab = request.getfixturevalue(device)
    tab.page.emulate_media(color_scheme=theme)
    tab.page.evaluate(AXE.read_text(encoding="utf-8"))
    for state in [*STATES, "Share"]:
        found = unfold(tab.press(state) if state == "Share" else tab.follow(state)).page.evaluate(
            "axe.run().then((result) => result.violations)"
        )
        assert [(rule["id"], node["target"]) for rule in found for node in rule["nodes"]] == [], state


@pytest.mark.parametrize(
    "size",
    [(360, 640), (390, 844), (667, 375), (844, 390), (768, 1024), (900, 700), (1280, 640), (3440, 1440)],
)
def test_nothing_scrolls_sideways_and_the_views_stay_in_sight_of_every_slider(tab, size):
    tab.page.set_viewport_size({"width": size[0], "height": size[1]})
    uncovered = """(node) => {
      const { left, top, right, bottom } = node.getBoundingClientRect();
      const hit = document.elementFromPoint((left + right) / 2, (top + bottom) / 2);
      return top >= 0 && bottom <= innerHeight && node.contains(hit);
    }"""
    for state in STATES[7:] + STATES[5:0:-1]:
        unfold(tab.follow(state.replace("&sigma=7", "")))
        assert tab.page.evaluate("document.documentElement.scrollWidth") <= size[0]
        for slider in tab.page.locator("[type=range]:visible").all():
            slider.evaluate("(slider) => slider.scrollIntoView()")
            for node in (slider, *tab.page.locator(".stage .canvas:visible").all()):
                assert node.evaluate(uncovered), (state, slider.get_attribute("id"))


def test_a_view_is_larger_alone_on_a_phone(phone):
    _, small = phone.disc("globe")
    assert phone.press("Map").disc("globe")[1] > 1.45 * small
    assert phone.press("Map").disc("globe")[1] == small


def test_the_theme_follows_the_system_until_the_reader_chooses(new_tab):
    tab = new_tab(color_scheme="dark").load()
    assert tab.picture("chart").mean() < 90
    assert tab.press("Switch between light and dark").picture("chart").mean() > 180
    assert tab.load().picture("chart").mean() > 180


def test_reduced_motion_stops_all_motion(tab):
    assert not tab.page.evaluate(
        """[...document.querySelectorAll("*")].map((node) => getComputedStyle(node)).some((style) =>
          parseFloat(style.transitionDuration) || style.animationName !== "none" ||
          style.scrollBehavior !== "auto")"""
    )


def test_the_views_describe_themselves(tab):
    reachable = tab.set(n=9, sigma=0).report()["statistics"]["reachable"]
    for view in tab.page.locator("[data-view]").all():
        first = view.get_attribute("aria-describedby").split()[0]
        assert f"{reachable} fields" in tab.page.text_content(f"#{first}")
