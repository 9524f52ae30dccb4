"""The tour, the prose's controls and the real model."""

import re

import numpy as np
import pytest
from scipy.special import softmax
from support.page import degrees_between, vector

from tokenfields.explorer.files.library import BUNDLED_MODEL
from tokenfields.formats import steps
from tokenfields.formats.analysis import ARRAYS_FILE, MANIFEST_FILE, read_analysis
from tokenfields.formats.link import parse_link
from tokenfields.page.story import tour


@pytest.fixture(scope="module")
def analysis():
    return read_analysis(*((BUNDLED_MODEL / name).read_bytes() for name in (MANIFEST_FILE, ARRAYS_FILE)))


def test_the_tour_runs_by_keyboard_beside_the_figure_and_ends_on_the_model(tab):
    tab.page.get_by_role("link", name="Take the five-minute tour").focus()
    for name in tour.ROUTE:
        tab.page.keyboard.press("Enter")
        tab.page.wait_for_selector(f"#tour [data-step='{tour.numbers[name]}']")
        assert tab.settle().settings().items() >= steps.FIGURES[name].items()
        stage = tab.page.locator(".stage").bounding_box()
        assert tab.page.locator("#tour").bounding_box()["x"] > stage["x"] + stage["width"]
    assert tab.settings()["vocab"].startswith("smollm2/")
    tab.page.go_back()
    tab.page.wait_for_selector(f"#tour [data-step='{tour.numbers[tour.ROUTE[-2]]}']")
    assert tab.press("Leave the tour").settings()["step"] == -1
    assert not tab.alert()


OWN = "#v=1&n=20&sigma=0.7&step=-1"


@pytest.mark.parametrize("way", ["Leave the tour", "Finish", "Controls", "reload"])
def test_leaving_the_tour_returns_what_was_there(tab, way):
    own = tab.follow(OWN).set(token=3).press("Remove").settings()
    tab.press("Tour").page.get_by_role("link", name="Step 12").click()
    assert tab.settle().page.locator("#controls [data-action=undo]").is_disabled()
    if way == "reload":
        tab.page.reload()
    assert tab.settle().press("Finish" if way == "reload" else way).settings() == own
    if way != "reload":
        assert tab.press("Undo").settings() == own | {"edits": ""}


def test_a_steps_figure_can_be_kept_and_back_retraces_the_tour(tab):
    own = tab.follow(tour.links["sphere"]).follow(OWN).settings()
    tab.press("Tour").page.keyboard.press("PageDown")
    assert (
        tab.press("Explore this figure").settings().items()
        >= (steps.FIGURES["fields"] | {"step": -1}).items()
    )
    for step in (2, 1, -1):
        tab.page.go_back()
        tab.until(f"tokenfields.settings().step === {step}")
    assert tab.settings() == own


def test_the_tour_goes_on_from_where_it_was_left(tab):
    assert tab.follow(tour.links["scale"]).press("Essay").press("Tour").settings()["step"] == 3
    assert tab.follow(tour.links["recap"]).press("Finish").press("Tour").settings()["step"] == 1


def test_back_takes_a_phrases_numbers_away_with_its_figure(tab):
    tab.follow(OWN).press("Essay").page.click("[data-claim=surface]")
    assert tab.settle().page.is_visible(".strip [data-out=surfaced]")
    tab.page.go_back()
    tab.page.wait_for_selector(".strip [data-out=reachable]")
    assert not tab.page.is_visible(".strip [data-out=surfaced]")


def test_a_step_typed_by_hand_has_its_figure(tab):
    for link in ("#v=1&step=3", "#v=1&step=3&axis=log&bare=1&section=essay&embed=map&controls=n"):
        assert tab.follow(link).settings().items() >= steps.FIGURES["scale"].items()
        assert steps.with_figure(parse_link(link)).items() >= steps.FIGURES["scale"].items()


def test_a_clicker_and_the_arrows_move_through_the_tour(tab):
    tab.follow(tour.links["sphere"])
    for key, step in [
        ("PageUp", 1),
        ("PageDown", 2),
        ("ArrowRight", 3),
        ("ArrowDown", 4),
        ("ArrowLeft", 3),
        ("PageDown", 4),
    ]:
        tab.page.keyboard.press(key)
        assert tab.settle().settings()["step"] == step
    tab.page.locator("#unreachable-sigma").press("ArrowRight")
    assert [tab.settle().settings()[name] for name in ("step", "sigma")] == [4, 0.21]
    tab.page.keyboard.press("PageDown")
    assert tab.settle().settings()["step"] == 5
    tab.page.mouse.click(*tab.disc("globe")[0])
    tab.page.keyboard.press("ArrowRight")
    assert tab.settle().settings()["step"] == 6


def test_the_view_for_lectures_is_large_and_still_answers_the_pointer(new_tab):
    tab = new_tab(viewport={"width": 1920, "height": 1080}).load(tour.links["sphere"])

    def size():
        return tab.page.evaluate("parseFloat(getComputedStyle(document.querySelector('#tour p')).fontSize)")

    small, (_, radius) = size(), tab.disc("globe")
    tab.press("Full screen").until("document.fullscreenElement !== null")
    assert size() > 1.7 * small
    assert tab.disc("globe")[1] > radius
    tab.page.mouse.click(*tab.pixel_of("globe", vector(25, 30)))
    assert degrees_between(vector(*tab.settings()["probe"]), vector(25, 30)) < 0.6
    for _ in tour.links:
        assert tab.settle().page.evaluate("document.documentElement.scrollHeight <= innerHeight")
        tab.page.keyboard.press("PageDown")
    tab.press("Finish").until("document.fullscreenElement === null")
    assert size() == small


@pytest.mark.parametrize("index", [0, 1])
def test_the_probe_on_a_slice_is_the_softmax_over_all_rows(tab, analysis, index):
    part = analysis.slices[index]
    tab.page.select_option("#demo", f"smollm2/{part.name}")
    for number, (prompt, state) in enumerate(part.states):
        button = tab.settle().page.locator("#vocabulary-panel .prompt").nth(number)
        assert prompt in button.text_content()
        button.click()
        assert degrees_between(vector(*tab.settings()["probe"]), state) < 1e-5
        probabilities = softmax(analysis.beta * (part.points @ state))
        line = tab.out("winner")
        assert line.startswith(analysis.labels[probabilities.argmax()].replace(" ", "␣"))
        assert f"{probabilities.max():.1%}" in line


def test_search_zoom_gauge_pruning_and_links_work_on_a_slice(tab, analysis):
    tab.follow("#v=1&vocab=smollm2/prompts").reach("#search").fill("oatmeal")
    tab.page.keyboard.press("Enter")
    assert analysis.labels[tab.settle().settings()["token"]] == " oatmeal"
    assert "zoom=2000" in tab.set(zoom=2000, shift=1).link()
    assert float(tab.out("gauge-change").replace("−", "-")) < 1e-9
    report = tab.set(prune=0.75).report()
    kept = [token["id"] for token in report["tokens"] if not token["pruned"]]
    assert kept == sorted(analysis.rankings["mass"][-len(analysis.labels) // 4 :])
    link, picture = tab.link(), tab.picture("globe")
    assert np.array_equal(tab.follow("#v=1").follow(link[link.index("#") :]).picture("globe"), picture)


def test_the_real_models_section_shows_the_analysis(tab, analysis):
    assert tab.press("Real models").out("model-reachable") == f"{analysis.summary['verdicts']['reachable']:,}"
    assert analysis.summary["model"]["revision"][:7] in tab.out("model-name")
    tab.page.locator("[data-out=model-slices] a").last.click()
    tab.until("tokenfields.settings().vocab === 'smollm2/borders'")
    assert tab.settle().page.is_visible("[data-view=globe]")
    before = tab.press("Real models").picture("model-pruning")
    tab.page.select_option("#model-metric", "kl")
    assert not np.array_equal(tab.settle().picture("model-pruning"), before)
    tab.page.select_option("#model-metric", "agreement")


def test_the_essay_returns_the_readers_figure_and_its_undo(tab):
    own = tab.follow(OWN).set(token=3).press("Remove").settings()
    tab.press("Essay")
    for phrase in ("large_shift", "inside"):
        tab.page.click(f"#essay [data-claim={phrase}]")
    place = tab.settle().page.evaluate("scrollY")
    assert tab.settings()["edits"] == ""
    assert tab.press("Controls").settings() == own
    assert tab.press("Undo").settings() == own | {"edits": ""}
    tab.page.go_back()
    tab.until("tokenfields.settings().topic === 'inside'")
    assert tab.settle().page.evaluate("scrollY") == place > 1000


def test_the_essays_figure_can_be_kept_or_put_away(tab):
    own = tab.follow(OWN).press("Essay").settings()
    tab.page.click("[data-claim=large_shift]")
    assert tab.settle().press("Show mine").settings() == own
    tab.page.click("[data-claim=large_shift]")
    assert tab.settle().press("Explore it").settings()["section"] == "controls"
    assert tab.settings()["shift"] == 3


@pytest.mark.parametrize("name", ["scale", "unreachable"])
def test_a_click_leaves_the_ring_on_the_token_that_the_step_is_about(tab, name):
    before = tab.follow(tour.links[name]).settings()
    centre, radius = tab.disc("globe")
    tab.page.mouse.click(*(centre + radius / 2))
    tab.page.keyboard.press("Escape")
    assert [tab.settle().settings()[key] for key in ("token", "edits")] == [before["token"], before["edits"]]


def test_a_term_is_defined_before_it_is_used_and_each_step_concludes(tab):
    cards = [tab.page.locator(f"#tour [data-claim={name}]") for name in tour.ROUTE]
    words = [" ".join(card.locator("h2, p, li, label").all_text_contents()).lower() for card in cards]
    terms = {
        term.lower(): k for k, card in enumerate(cards) for term in card.locator("dfn").all_text_contents()
    }
    assert {"hull", "gauge", "sharpness", "field", "scale", "naive norm", "flip angle", "slice"} <= set(terms)
    for term, place in terms.items():
        assert not any(re.search(rf"\b{term}", text) for text in words[:place]), term
    assert [card.locator("> :last-child.conclusion").count() for card in cards[:-1]] == [1] * (len(cards) - 1)
    assert not re.search(r"\b(raw|cells?|catchment)\b", tab.page.text_content("main"), re.IGNORECASE)


def test_each_section_keeps_the_readers_place(tab):
    tab.press("Essay").page.evaluate("scrollTo(0, 1500)")
    assert tab.press("Controls").page.evaluate("scrollY") == 0
    assert tab.press("Essay").page.evaluate("scrollY") == 1500
