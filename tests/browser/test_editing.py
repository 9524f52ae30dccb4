"""The token inspector, and the history of edits."""

import numpy as np
import pytest
from support.page import column, degrees_between, number, points_of


def pruned_labels(tab):
    report = tab.report()
    return list(column(report, "label")[column(report, "pruned")])


def slide(tab, selector, *values):
    """One stroke of a slider, with pauses long enough for the picture to follow."""
    slider = tab.reach(selector)
    slider.focus()
    for value in values:
        slider.evaluate("(s, value) => { s.value = value; s.dispatchEvent(new Event('input')) }", value)
        tab.settle()


def test_the_inspector_names_what_encloses_a_token_and_surfaces_it(tab):
    report = tab.set(token=9).report()
    assert not report["tokens"][9]["reachable"]
    parts = tab.page.locator("[data-out=token-verdict] .weighted")
    ids = [int(chip.get_attribute("data-token")) for chip in parts.locator("[data-token]").all()]
    weights = [number(part.evaluate("(part) => part.lastChild.data")) / 100 for part in parts.all()]
    points = points_of(report)[0]
    assert len(ids) <= 4
    assert np.allclose(weights @ points[ids], points[9], atol=0.003)
    assert tab.press("Raise it past that").report()["tokens"][9]["reachable"]


def test_a_token_is_scaled_removed_restored_and_added(tab):
    before = tab.set(token=63).report()["tokens"][63]
    tab.reach("#token-slider").press("End")
    assert tab.report()["tokens"][63]["area"] > before["area"]
    tab.page.fill("#token-scale", "0.25")
    tab.page.keyboard.press("Enter")
    assert tab.report()["tokens"][63]["scale"] == pytest.approx(0.25)
    assert tab.press("Reset").press("Remove").report()["tokens"][63]["kept_area"] == 0
    assert tab.press("Restore").report()["tokens"][63] == before
    assert tab.press("Add a token at the probe").report()["probe"]["winner"] == 64


def test_a_token_scaled_to_nothing_and_back_keeps_its_direction(tab):
    before = points_of(tab.set(token=1).report())[0][1]
    slide(tab, "#token-slider", 0, 1)
    assert degrees_between(points_of(tab.report())[0][1], before) < 0.02


def test_undo_and_redo_follow_a_token_when_the_vocabulary_changes(tab):
    tab.press("Add a token at the probe").press("Remove").press("Reset").set(n=100)
    assert pruned_labels(tab.press("Undo").press("Undo")) == ["new1"]
    tab.press("Undo").press("Resample")
    assert tab.page.locator("#controls [data-action=redo]").is_disabled()


def test_dragging_n_down_and_back_loses_no_edit(tab):
    removed = pruned_labels(tab.set(token=12).press("Remove"))
    slide(tab, "#n", 1.5, 0.5, 1.2, 2)
    assert pruned_labels(tab) == removed
    assert tab.press("Undo").settings()["n"] == 64


def test_restoring_overrules_pruning_and_the_last_token_stays(tab):
    assert (
        not tab.set(token=12).press("Remove").set(prune=1).press("Restore").report()["tokens"][12]["pruned"]
    )
    assert (
        tab.follow("#v=1&n=1&token=0")
        .page.locator("#inspector-panel [data-action=toggle-token]")
        .is_disabled()
    )


def test_biases_are_shown_and_an_added_token_still_wins(tab):
    tab.page.select_option("#demo", "demo:bias")
    bias = tab.report()["tokens"][tab.settings()["token"]]["bias"]
    assert number(tab.out("token-bias")) == pytest.approx(bias, abs=5e-4)
    for row in tab.page.locator("[data-out=top-tokens] tr").all():
        _, logit, scale, angle, bias = map(number, row.locator("td").all_text_contents())
        assert logit == pytest.approx(5.66 * (scale * np.cos(np.radians(angle)) + bias), abs=0.07)
    assert tab.press("Add a token at the probe").report()["probe"]["winner"] == 20


@pytest.mark.parametrize(
    "button", ["[data-out=token-neighbours] button", "[data-action=deselect]", "[data-action=reset]"]
)
def test_the_keyboard_stays_in_its_panel_when_its_button_goes(tab, button):
    tab.set(token=1, edits="r7", topic="inspector").reach(button).press("Enter")
    assert tab.settle().page.evaluate(
        "document.activeElement.matches('#controls, #controls section, #controls :enabled')"
    )


def test_the_inspectors_controls_follow_an_undo_a_correction_and_a_double_click(tab):
    slider = tab.set(token=63).reach("#token-slider")
    before = slider.input_value()
    slider.click(position={"x": 10, "y": 10})
    tab.settle()
    assert slider.input_value() != before
    tab.page.keyboard.press("Control+z")
    tab.settle()
    assert slider.input_value() == before
    for text, is_wrong in (("-1", True), ("1", False)):
        tab.page.fill("#token-scale", text)
        tab.page.keyboard.press("Enter")
        assert bool(tab.settle().alert()) == is_wrong
    tab.page.dblclick("[data-action=add-token]", delay=150)
    assert len(tab.report()["tokens"]) == 65
