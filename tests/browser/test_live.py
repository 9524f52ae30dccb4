"""Using a live model in a reader's order. tests/models has its numbers against transformers."""

import re

import numpy as np
import pytest
from playwright.sync_api import Error, expect
from support import live_models
from support.live_models import open_files, positions
from support.page import PHONE

from browser.test_access import AXE, unfold
from tokenfields.formats.link import parse_link

BOX, CONTINUE = "#live-text", "[data-action=continue-text]"


@pytest.fixture
def folder(tmp_path):
    return live_models.save(tmp_path / "my model")


@pytest.fixture
def live(new_tab, folder):
    tab = new_tab(offline=True).load("#v=1&step=-1").press("Explain").press("Try your own words")
    tab.page.set_input_files("#model-folder", folder)
    expect(tab.page.locator("#passage")).to_be_visible(timeout=60_000)
    yield tab.settle()
    assert (tab.problems, [url for url in tab.requests if url.startswith("http")]) == ([], [])


def test_typing_writing_and_naming_a_rival(live):
    page = live.page
    page.fill(BOX, "")
    page.keyboard.type("a cat sat")
    found = positions(live.settle())
    assert [position["token"] for position in found] == ["a", " cat", " sat"]
    assert page.text_content("#passage-strip") == "a cat sat…"
    assert (live.out("live-model"), live.out("live-length")) == ("Model: my-model", "3 of 256 tokens")
    assert 0.27 < live.settings()["zoom"] * np.sin(np.radians(found[-1]["flip_angle_deg"])) < 0.33

    page.click("#live-rival input")
    page.keyboard.type("dog\n")
    assert live.out("path-answer").endswith("ahead of “␣dog”.")
    page.keyboard.type("s\n")
    expect(page.locator("[role=alert]")).to_contain_text("is 2 tokens: “ dog”, “s”")
    live.settle()

    page.locator("[data-action=write-token]").nth(1).click()
    expect(page.locator(BOX)).to_have_value("a cat sat" + found[-1]["top"][1]["token"])
    text, last = live.settings()["text"], positions(live.settle())[-1]
    angle = np.radians(last["flip_angle_deg"]) * 1.05
    page.mouse.click(*live.pixel_of("globe", np.array([np.cos(angle), np.sin(angle), 0])))
    expect(page.locator(BOX)).to_have_value(text + last["rival_token"])

    # At an earlier position a click only moves the probe, and no text is lost.
    text = live.settle().settings()["text"]
    page.locator("#passage-strip [role=option]").first.click()
    live.settle().page.mouse.click(*live.disc("globe")[0] + 30)
    assert (live.settle().settings()["text"], page.is_visible("#passage-moved")) == (text, True)


def test_it_continues_greedily_until_it_is_stopped_and_a_chat_keeps_its_reply_apart(live):
    page = live.set(text="the cat", chat=True).page
    prompt = positions(live)
    page.click(CONTINUE)
    live.until("tokenfields.settings().reply.length > 3")
    page.locator(CONTINUE).evaluate("(button) => button.textContent === 'Stop' && button.click()")
    expect(page.locator(CONTINUE)).to_have_text("Let it continue")
    reply = live.settle().settings()["reply"]
    assert (reply.startswith(prompt[-1]["winner_token"]), live.settings()["text"]) == (True, "the cat")
    assert page.locator("#passage-strip .role").all_text_contents() == ["user", "assistant"]
    assert "".join(page.locator("#passage-strip .own").all_text_contents()).replace(" ", "") == reply.replace(
        " ", ""
    )
    page.fill(BOX, "the dog")
    assert live.settle().settings()["reply"] == ""


def test_a_link_holds_the_figure_and_asks_for_the_same_files(live, new_tab, folder, tmp_path):
    text = "a & b = #1 %20 <img src=x>\n😀 cat"
    live.set(text=text, at=4, versus=[" dog", "&"], beta=2, prune=0.02, by="ids")
    link, before = live.link(), positions(live)
    assert parse_link(link).items() >= {"text": text, "at": 4, "versus": " dog\n&", "beta": 2}.items()
    assert (before[4]["path"]["labels"][1:], live.page.locator("img").count()) == ([" dog", "&"], 0)
    (tmp_path / "saved.html").write_bytes(live.download("[data-action=save-page]"))
    for other in (
        new_tab(offline=True).load(link[link.index("#") :]),
        new_tab(tmp_path / "saved.html").load(),
    ):
        assert "from files. Choose them again" in other.out("live-wanted")
        with pytest.raises(Error, match="has not been loaded"):
            other.report()
        assert positions(open_files(other, folder)) == before
    # Another model's tokens are not this one's, but the reader's words stay.
    settings = open_files(other, live_models.save(tmp_path / "other", seed=1, hidden_size=36)).settings()
    assert [settings[name] for name in ("text", "at", "versus", "beta")] == [text, -1, "", 6]


def test_an_edited_text_gives_what_a_fresh_one_does(live, new_tab, folder):
    fresh, random = open_files(new_tab().load(), folder), np.random.default_rng(0)
    words = ["a"] * 40
    for _ in range(6):
        at = random.integers(len(words))
        words[at : at + random.integers(4)] = random.choice([*live_models.WORDS, "x", "é"], 2).tolist()
        edited = positions(live.set(text="".join(words)))
        fresh.set(text="?")
        for position, expected in zip(edited, positions(fresh.set(text="".join(words))), strict=True):
            keys = "id", "winner", "rival", "probability", "next_probability", "flip_angle_deg"
            assert [position[key] or 0 for key in keys] == pytest.approx(
                [expected[key] or 0 for key in keys], rel=1e-3
            )


def test_a_text_past_the_limit_stays_in_its_box(live):
    live.page.fill(BOX, "the cat")
    live.settle().page.fill(BOX, "x" * 300)
    expect(live.page.locator("[role=alert]")).to_contain_text("300 tokens, and the page reads at most 256")
    assert (live.settle().settings()["text"], live.page.input_value(BOX)) == ("the cat", "x" * 300)
    assert len(positions(live.set(text="x" * 256))) == 256
    live.page.click(CONTINUE)
    expect(live.page.locator(".messages")).to_contain_text("reached the limit of 256 tokens")
    assert len(positions(live.set(text=""))) == 1


def test_long_work_shows_its_progress_and_gives_way_to_a_newer_edit(new_tab, tmp_path):
    tab = open_files(
        new_tab().load(),
        live_models.save(tmp_path, hidden_size=512, intermediate_size=2048, num_hidden_layers=6),
    )
    shares = tab.page.evaluate(
        """async () => {
          const waiting = document.querySelector(".waiting"), seen = [];
          new MutationObserver(() => {
            seen.push(waiting.textContent);
            if (/%/.test(waiting.textContent)) tokenfields.set({ text: "the cat" });
          }).observe(waiting, { childList: true, subtree: true, characterData: true });
          await tokenfields.set({ text: "x".repeat(256) });
          return seen;
        }"""
    )
    assert 0 < max(int(share) for share in re.findall(r"reading: (\d+)%", " ".join(shares))) < 60
    assert (tab.out("live-length"), tab.out("waiting")) == ("4 of 256 tokens", "")


def test_the_controls_act_on_it_and_the_other_subjects_are_as_they_were(live):
    before = positions(live.set(text="the cat sat"))
    live.press("Controls").press("Inspector").set(token=before[-1]["winner"]).press("Remove")
    assert positions(live)[-1]["winner"] == before[-1]["top"][1]["id"]
    assert positions(live.press("Undo")) == before
    for change, cause in (
        ({"by": "area", "prune": 0.5}, "cannot be pruned by area"),
        ({"edits": "m1:0,0,1"}, "not moved"),
    ):
        with pytest.raises(Error, match=cause):
            live.set(**change)
    assert live.set(prune=0, shade="blend").press("Type").settings()["vocab"] == "letters/4"
    assert positions(live.press("Explain")) == before
    assert live.page.is_visible("[data-figure=path]")
    report = live.download("[data-action=export-report]").decode()
    live.page.evaluate("(text) => tokenfields.open(text, 'report.json')", report)
    assert (len(live.report()["tokens"]), live.settings()["vocab"][:4]) == (280, "own-")


def test_on_a_phone_and_for_a_screen_reader(new_tab, folder):
    tab = new_tab(**PHONE | {"viewport": {"width": 390, "height": 720}}).load(
        "#v=1&vocab=live&text=the%20cat"
    )
    page = tab.page
    page.evaluate(AXE.read_text(encoding="utf-8"))
    for selector in ("#live-hub button", BOX):
        box = page.locator(selector).bounding_box()
        assert 0 < box["y"] < box["y"] + box["height"] < 720, selector
        for theme in ("light", "dark"):
            page.emulate_media(color_scheme=theme)
            rules = page.evaluate("axe.run('main').then((result) => result.violations)")
            assert [(rule["id"], node["target"]) for rule in rules for node in rule["nodes"]] == []
        open_files(tab, folder)
    assert unfold(tab).page.evaluate("document.documentElement.scrollWidth") == 390
