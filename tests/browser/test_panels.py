"""Every control, moved as a reader would, and the numbers that come back."""

import re

import numpy as np
import pytest
from scipy.spatial import ConvexHull
from scipy.special import entr, softmax
from scipy.stats import spearmanr
from support.page import column, number, points_of

from tokenfields.explorer.report import report as native_report
from tokenfields.explorer.scene import Scene
from tokenfields.formats.settings import SCHEMA, Settings
from tokenfields.page.render import SLIDERS
from tokenfields.page.story.demos import DEMOS

# What each control must visibly change, and the settings under which it does.
EFFECTS = {
    "beta": ("map", {"shade": "blend"}),
    "shift": ("lengths", {}),
    "shiftdir": ("lengths", {"shift": 1}),
    "by": ("map", {"prune": 0.8, "shift": 1}),
    "kappa": ("map", {"states": "clusters"}),
    "calib": ("map", {"states": "clusters"}),
    "axis": ("chart", {}),
}


def changes_the_picture(tab, name, act):
    figure, needed = EFFECTS.get(name, ("map", {}))
    tab.set(**needed).show("globe", figure).reach(f"[data-setting={name}]")
    before = tab.show("globe", figure).picture(figure)
    act()
    return not np.array_equal(tab.settle().picture(figure), before)


@pytest.mark.parametrize("name", SLIDERS)
def test_a_slider_drags_and_its_box_follows(tab, name):
    slider = tab.page.locator(f"#{name}")

    def drag():
        slider.scroll_into_view_if_needed()
        box = slider.bounding_box()
        tab.drag(*((box["x"] + share * box["width"], box["y"] + box["height"] / 2) for share in (0.3, 0.57)))

    assert changes_the_picture(tab, name, drag)
    value = tab.settings()[name]
    assert SLIDERS[name].low < value < SLIDERS[name].high
    assert float(tab.page.locator(f"#controls [type=number][data-setting={name}]").input_value()) == value
    for figure in tab.page.locator(".stage figure:visible").all():
        box = figure.bounding_box()
        assert 0 < box["y"] < 900 - box["height"]


@pytest.mark.parametrize("name", SLIDERS)
def test_a_slider_reaches_both_ends_by_keyboard(tab, name):
    tab.set(states="clusters", n=8)
    for key, end in (("End", SLIDERS[name].high), ("Home", SLIDERS[name].low)):
        tab.reach(f"#{name}").press(key)
        assert tab.settle().settings()[name] == end


@pytest.mark.parametrize(
    ("name", "value"),
    [
        (name, value)
        for name, rule in SCHEMA.items()
        for value in list(rule.get("choices", ()))[1:]
        if name not in ("embed", "section", "write", "tint", "against")  # these have their own tests
    ],
)
def test_each_choice_applies(tab, name, value):
    def choose():
        if tab.page.locator(f"select#{name}").count():
            tab.page.select_option(f"#{name}", value)
        else:
            tab.page.check(f"[data-setting={name}][value={value}]")

    if value == "real":
        tab.follow("#v=1&vocab=letters/4&section=controls&states=uniform")
    assert changes_the_picture(tab, name, choose)
    assert tab.settings()[name] == value


@pytest.mark.parametrize("name", ["cull", "band"])
def test_each_flag_applies(tab, name):
    assert changes_the_picture(tab, name, lambda: tab.page.check(f"[data-setting={name}]"))
    assert tab.settings()[name] is True


@pytest.mark.parametrize(
    ("name", "value"), [("seed", 42), ("n", 42), ("probe", [12, 42]), ("shiftdir", [40, 42])]
)
def test_a_typed_number_applies_and_a_wrong_one_is_named(tab, name, value):
    box = tab.page.locator(f"#controls [type=number][data-setting={name}]").last

    def enter(text):
        box.fill(text)
        box.press("Enter")

    assert changes_the_picture(tab, name, lambda: enter("42"))
    enter("-400")
    assert re.match(f"{SCHEMA[name]['title']}( latitude)? must be", tab.alert())
    assert tab.settle().settings()[name] == value
    assert box.input_value() == "42"


def test_the_buttons(tab):
    assert tab.press("Resample").settings()["seed"] == 2
    assert tab.set(beta=1).press("Command-R 35B").settings()["beta"] == 5.66
    assert number(tab.out("logit-scale")) * 4**0.5 == 5.66
    assert tab.press("Zoom in").press("Zoom in").press("Zoom out").settings()["zoom"] == 2
    assert tab.press("Turn to the probe").settings()["view"] == [12, 8]
    assert tab.set(states="clusters").press("Add a centre at the probe").settings()["centres"][3] == [12, 8]
    assert len(tab.press("Remove the last").press("Remove the last").settings()["centres"]) == 2
    tab.page.get_by_label("Centre 2 latitude").fill("33")
    tab.page.keyboard.press("Enter")
    assert tab.settle().settings()["centres"][1][1] == 33


@pytest.mark.parametrize("demo", DEMOS, ids=lambda demo: demo.name)
def test_a_demo_gives_the_numbers_that_python_gives_outside_the_page(tab, demo):
    tab.page.select_option("#demo", f"demo:{demo.name}")
    report, native = tab.report(), native_report(Scene(Settings().changed(demo.settings)))
    assert tab.out("lesson") == demo.lesson
    for name in ("point", "area", "kept_area", "mass", "naive_norm", "pruned", "reachable"):
        assert np.allclose(column(report, name), column(native, name), rtol=0, atol=1e-9)
    assert report["pruning"] == pytest.approx(native["pruning"], abs=1e-9)


def test_the_readouts_agree_with_scipy(tab):
    report = tab.set(sigma=0.1, shift=1, prune=0.4, by="random", probe=[-20, 33]).report()
    points, kept = points_of(report)[0], ~column(report, "pruned")
    area, scale = column(report, "kept_area"), np.linalg.norm(points, axis=1)
    corners = np.flatnonzero(kept)[ConvexHull(points[kept]).vertices]
    logits = 5.66 * points[kept] @ report["probe"]["point"]
    expected = {
        "reachable": (len(corners), 0),
        "unreachable": (kept.sum() - len(corners), 0),
        "median": (100 * np.median(area[corners]), 0.05),
        "effective": (np.exp(entr(area).sum()), 0.05),
        "scale-area": (spearmanr(scale[kept], area[kept])[0], 0.005),
        "naive-scale": (spearmanr(scale, column(report, "naive_norm"))[0], 0.005),
        "changed": (100 * column(report, "area")[~kept].sum(), 0.05),
        "margin": (np.diff(np.sort(logits))[-1], 0.005),
        "entropy": (entr(softmax(logits)).sum(), 0.005),
        "gauge-change": (0, 1e-12),
    }
    for name, (value, rounding) in expected.items():
        assert number(tab.out(name)) == pytest.approx(value, abs=rounding), name
    shown = tab.page.locator("[data-out=top-tokens] .bar").all_text_contents()
    assert list(map(number, shown)) == pytest.approx(100 * np.sort(softmax(logits))[:-9:-1], abs=0.05)


def test_the_token_table_sorts_and_pages(tab):
    scale = column(tab.report(), "scale")

    def listed():
        chips = tab.settle().page.locator("[data-out=token-rows] [data-token]").all()
        return [int(chip.get_attribute("data-token")) for chip in chips]

    tab.reach("#token-table summary").click()
    tab.press("Scale")
    assert listed() == list(np.argsort(-scale)[:12])
    tab.press("Next")
    assert listed() == list(np.argsort(-scale)[12:24])
    tab.page.click("[data-column=scale]")
    assert listed() == list(np.argsort(scale)[:12])


def test_the_newest_of_a_burst_of_changes_wins(tab):
    tab.page.evaluate(
        "Promise.all([2000, 3, 900, 17, 400, 40].map((n, k) => tokenfields.set({n, sigma: k / 20})))"
    )
    burst = tab.picture("map")
    assert np.array_equal(tab.follow("#v=1").follow("#v=1&n=40&sigma=0.25").picture("map"), burst)
