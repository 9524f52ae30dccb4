"""Typing through the letter model, as a reader would."""

import json

import numpy as np
import pytest
from support.page import axes, column, degrees_between, number
from unit.letters.bundled import ALPHABET, RECORD, logits, normed, softmax

BOX = "#typed-text"
PATH_INK = (0x3B, 0x1F, 0x9E)


@pytest.fixture
def typing(tab):
    tab.page.evaluate("document.querySelector('#click-types').checked = false")
    return tab.press("Type")


def typed(tab, text):
    tab.page.fill(BOX, text)
    return tab.settle()


def read(tab):
    return "".join(position["token"] for position in tab.report()["positions"])


def written(tab):
    return tab.settle().page.text_content("[data-out=writing] mark")


def strip(tab, row):
    return tab.settle().page.locator(f"#letters [role=option] {row}").all_text_contents()


def test_the_example_is_one_click_away_and_draws_before_python(new_tab, site, tmp_path):
    page = site.read_text(encoding="utf-8")
    (tmp_path / "early.html").write_text(
        page[: page.index('<script type="text/plain" data-runtime')], "utf-8"
    )
    tab = new_tab(tmp_path / "early.html").load(engine="failed")
    tab.page.get_by_role("button", name="Type", exact=True).click()
    tab.until("document.querySelector('[data-out=guessed]').textContent.includes(' of ')")
    assert len(tab.page.locator("#letters [role=option]").all()) == len(tab.page.input_value(BOX)) > 20
    assert (tab.picture("map") == PATH_INK).all(axis=2).sum() > 150


def test_the_strip_and_the_path_show_the_models_own_numbers(typing):
    typing.page.fill(BOX, "")
    typing.page.locator(BOX).press_sequentially("The Wolf!")
    text = "the wolf."
    chances = softmax(logits("narrow", normed("narrow", text)))[:-1]
    assert strip(typing, "b") == list(text.replace(" ", "␣"))
    assert strip(typing, "i") == [ALPHABET[best].replace(" ", "␣") for best in chances.argmax(axis=1)]
    for shown, row, letter in zip(strip(typing, "small"), chances, text, strict=True):
        assert number(shown) == pytest.approx(100 * row[ALPHABET.index(letter)], abs=1)
    picture, corner = typing.picture("map"), typing.disc("map")[0] - typing.disc("map")[1] - 1
    for position in typing.report()["positions"][:-1]:
        x, y = (typing.pixel_of("map", position["point"]) - corner).round().astype(int)
        assert (picture[y - 8 : y + 9, x - 8 : x + 9] == PATH_INK).all(axis=2).any()


def test_clicking_and_arrowing_move_the_probe(typing):
    points = [position["point"] for position in typed(typing, "a cat").report()["positions"]]
    typing.page.click("#letters [data-at='2']")
    for key, place in [(None, 2), ("ArrowLeft", 1), ("Home", 0), ("ArrowLeft", 0), ("End", 4)]:
        if key:
            typing.page.keyboard.press(key)
        assert typing.settle().report()["probe"]["point"] == pytest.approx(points[place])
        assert typing.page.get_attribute("#letters [aria-selected]", "data-at") == str(place)
    typing.page.mouse.click(*typing.pixel_of("map", -np.array(points[4]) + 0.3))
    assert degrees_between(typing.settle().report()["probe"]["point"], points[4]) > 90
    typing.page.click("#letters [data-at='4']")
    assert typing.settle().report()["probe"]["point"] == pytest.approx(points[4])


@pytest.mark.parametrize(
    "text", ["a & b=c #d 50% %41+1.", "<img src=x onerror=alert(1)>", 'é🙂\n"שלום" ', ""]
)
def test_any_text_survives_a_link_as_text(typing, text):
    link, before = typed(typing, text).link(), typing.report()
    typing.follow("#v=1").follow(link[link.index("#") :])
    assert typing.page.input_value(BOX) == text
    assert typing.report() == before
    assert not typing.alert()
    assert not typing.page.locator("img").count()


def test_past_the_limit_the_box_keeps_everything_and_says_so(typing):
    typed(typing, "ab" * 130)
    assert "limit is 200 characters, and this text would have 260" in typing.alert()
    assert (len(typing.page.input_value(BOX)), read(typing)) == (260, "ab" * 100)
    assert not typed(typing, "ab" * 100).alert()
    assert "at most 200 characters" in typing.follow(f"#v=1&vocab=letters/4&text={'a' * 201}").alert()


def test_continuing_greedily_and_by_sampling(typing):
    greedy = written(typed(typing, "so"))
    first = written(typing.press("Draw a sample"))
    assert len({greedy, first, written(typing.press("Draw a sample"))}) == 3
    assert written(typing.set(seed=1)) == first
    assert read(typing.press("Add it to the text")) == "so" + first == typing.page.input_value(BOX)


def test_a_click_types_a_letter_only_when_asked(typing):
    points = column(typed(typing, "x").report(), "point")
    pixel = typing.disc("map")[0] + np.array([40, 70])
    typing.page.mouse.click(*pixel)
    assert read(typing.settle()) == "x"
    typing.reach("#click-types").check()
    pixel = typing.disc("map")[0] + np.array([-60, 50])
    typing.page.mouse.click(*pixel)
    assert read(typing.settle()) == "x" + ALPHABET[(points @ typing.state_under("map", pixel)).argmax()]


def test_deleting_a_letter_changes_what_is_written(typing):
    before = written(typing)
    assert "t" in before
    typing.reach(f"#alphabet-panel .chips [data-token='{ALPHABET.index('t')}']").click()
    assert "t" not in written(typing.settle().press("Remove"))
    assert written(typing.press("Undo")) == before


def test_a_letter_can_be_dragged_out_of_the_hull(typing):
    report = typing.report()
    buried = int((~column(report, "reachable")).argmax())
    typing.reach(f"#alphabet-panel .chips [data-token='{buried}']").click()
    box, settings = typing.settle().page.locator("[data-figure=hull]").bounding_box(), typing.settings()
    stretch = min(0.47 * box["width"], 0.49 * box["height"]) / column(report, "scale").max()
    _, across, up = axes(settings, "globe") @ report["tokens"][buried]["point"]
    centre = np.array([box["x"] + box["width"] / 2, box["y"] + min(box["height"], box["width"]) / 2])
    typing.drag(centre + stretch * np.array([across, -up]), centre + np.array([0.49 * box["width"], 0]))
    assert typing.report()["tokens"][buried]["reachable"]
    assert typing.settings()["view"] == settings["view"]


def test_the_wide_head_keeps_the_text_and_stands_beside_the_narrow_one(typing):
    narrow = written(typed(typing, "the king"))
    beside = typing.reach("[data-out=wide-writing] mark").text_content()
    typing.page.check("[data-typing=head][value='letters/wide']")
    assert (typing.settle().settings()["vocab"], read(typing)) == ("letters/wide", "the king")
    assert narrow != written(typing) == beside
    table = typing.reach("table.heads").inner_text()
    assert all(f"{RECORD[head]['bits']:.2f}" in table for head in ("narrow", "wide"))
    assert typing.page.get_attribute(".stage", "data-figures") == "globe"
    assert not typing.page.locator("[data-key=unreachable], .swatch.unreachable").count()


def test_training_plays_to_its_end_and_typing_brings_back_the_final_weights(typing):
    final = typing.report()["tokens"]
    typing.reach("#snapshot").fill("0")
    assert typing.settle().report()["statistics"]["reachable"] == len(ALPHABET)
    assert number(typing.out("trained")) == pytest.approx(RECORD["snapshots"][0]["bits"], abs=0.005)
    assert not (typing.picture("map") == PATH_INK).all(axis=2).any()
    typing.page.fill("#snapshot", "16")
    typing.press("Play").until("tokenfields.settings().snapshot === -1")
    typing.until("document.querySelector('[data-action=play]').textContent === 'Play'")
    typing.reach(f"#alphabet-panel .chips [data-token='{ALPHABET.index('t')}']").click()
    assert "t" not in written(typing.settle().press("Remove"))
    typing.press("Undo").reach("#snapshot").fill("3")
    assert typed(typing, "a").report()["tokens"] == final


def test_a_report_and_a_saved_page_open_on_the_same_text(typing, new_tab, tmp_path):
    report = typed(typing, "A & b").press("Controls").report()
    (tmp_path / "saved.html").write_bytes(typing.download("[data-action=save-page]"))
    saved = new_tab(tmp_path / "saved.html").load()
    assert saved.report() == report
    fresh = new_tab().load()
    fresh.page.evaluate("(text) => tokenfields.open(text)", json.dumps(report))
    assert fresh.settle().report()["positions"] == report["positions"]


def test_an_embed_can_be_typed_in(tab):
    tab.follow("#v=1&vocab=letters/4&embed=map&controls=text")
    assert read(typed(tab, "hi")) == "hi"
    assert tab.page.inner_text(".strip [data-out=guessed]").endswith(" of 2")


def test_states_can_be_added_to_a_vocabulary_on_screen(tab, tmp_path):
    rows, states = (np.random.default_rng(seed).normal(size=(size, 4)) for seed, size in ((0, 12), (1, 60)))
    assert tab.page.is_hidden("[data-setting=states][value=real]")
    tab.page.evaluate("(text) => tokenfields.open(text)", json.dumps(rows.tolist()))
    tab.set(edits="r1").reach("[data-action=pick-states]")
    np.save(tmp_path / "states.npy", states)
    with tab.page.expect_file_chooser() as chooser:
        tab.page.click("[data-action=pick-states]")
    chooser.value.set_files(tmp_path / "states.npy")
    tab.until("tokenfields.settings().states === 'real'")
    winners = ((states - states.mean(axis=1, keepdims=True)) @ rows.T).argmax(axis=1)[30:]
    assert column(tab.settle().report(), "wins") == pytest.approx(np.bincount(winners, minlength=12) / 30)
    assert tab.settings()["edits"] == "r1"
    assert tab.press("Pruning").page.inner_text("[data-key=states]") == "real states"


def test_the_first_impression_is_of_right_guesses_with_the_reason_for_its_limits(typing):
    right, typed_count = map(int, typing.out("guessed").split(" of "))
    assert right > 0.6 * typed_count
    assert "too few to spell words" in typing.page.inner_text("#type")
    assert written(typing) not in typing.page.inner_text("main")


def test_letters_that_it_cannot_read_are_named(typing):
    assert "cannot read П р и в е т" in typed(typing, "Привет").page.inner_text("#type")
    assert "cannot read" not in typed(typing, "hello").page.inner_text("#type")


def test_the_text_and_each_heads_edits_are_there_on_return(typing):
    own = typed(typing, "my own words").set(edits="m3:0,0,2").settings()
    typing.press("Real models").page.get_by_role("link", name="Explain a sentence").click()
    assert typing.settle().press("Type").settings() == own
    typing.page.check("[data-typing=head][value='letters/wide']")
    assert "keeps its 1 edit" in typing.settle().page.inner_text(".messages")
    typing.page.check("[data-typing=head][value='letters/4']")
    assert typing.settle().settings() == own
    assert typing.press("Undo").settings()["edits"] == ""


def test_the_count_of_fields_is_that_of_the_snapshot_on_screen(typing):
    counts = typing.set(topic="training").page.evaluate(
        """async () => {
          const counts = [];
          for (const snapshot of [0, 18]) {
            await tokenfields.set({ snapshot });
            counts.push(parseInt(document.querySelector(".strip [data-out=reachable]").textContent));
          }
          return counts;
        }"""
    )
    assert counts == [len(ALPHABET), typing.report()["statistics"]["reachable"]]
