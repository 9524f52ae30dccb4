"""Random sequences of a reader's actions. After each, the page is what its link says, and no work is lost."""

import json
import random

import numpy as np
import pytest
from support.page import points_of

from tokenfields.page.story.phrases import PHRASES

DEMOS = {"demo:mild": 0.15, "demo:equal": 0, "demo:wide": 1}
VOCABULARIES = ["letters/4", "letters/wide", "smollm2/borders", "smollm2/text"]

# All that is in sight, but for what only a history can give: Undo, Redo and a changed demo's name.
SEEN = """() => {
  const aside = [...document.querySelectorAll(".undoing, #demo")];
  for (const node of aside) node.style.visibility = "hidden";
  const text = document.querySelector("main").innerText.replace(/\\s+/g, " ");
  for (const node of aside) node.style.visibility = "";
  const visible = (selector) =>
    [...document.querySelectorAll(selector)].filter((node) => node.checkVisibility());
  return {
    text,
    section: document.querySelector(".masthead [aria-current]").textContent,
    inputs: visible(".column :is(input, textarea)").map((node) => [node.value, node.checked]),
  };
}"""


class Reader:
    """Acts through the page, and remembers what it has done to each subject."""

    def __init__(self, tab, seed):
        self.tab, self.page, self.draw = tab, tab.page, random.Random(seed)
        self.work, self.made, self.own, self.depth = {}, set(), tab.settings(), self.entries()

    def entries(self):
        return self.page.evaluate("navigation.currentEntry.index")

    def note(self):
        settings = self.tab.settings()
        if settings["step"] <= 0 and not (settings["section"] == "essay" and settings["topic"]):
            self.own = settings
            self.work[settings["vocab"], settings["sigma"]] = settings["edits"]

    def home(self):
        """Leave the tour or the essay, which must return the reader's own figure."""
        settings = self.tab.press("Controls").settings()
        names = ("vocab", "sigma", "edits", "text", "shift", "prune", "view")
        assert [settings[name] for name in names] == [self.own[name] for name in names]

    def edit(self):
        self.home()
        if self.own["vocab"] == "smollm2/text":
            self.switch("demo:mild")
        before = self.tab.set(snapshot=-1).settings()
        taken = {int(edit[1:].split(":")[0]) for edit in before["edits"].split(";") if edit}
        token = self.draw.choice([token for token in range(28) if token not in taken])
        self.tab.set(token=token).press("Inspector")
        if before["vocab"] in ("toy", "letters/4") and self.draw.random() < 0.6:
            start = self.tab.show("map").pixel_of("map", points_of(self.tab.report())[0][token])
            self.tab.drag(start, self.tab.disc("map")[0] + (self.draw.uniform(20, 90), 30))
        else:
            self.tab.press("Remove")
        *earlier, last = self.tab.settings()["edits"].split(";")
        assert ";".join(earlier) == before["edits"]
        self.made.add(last)

    def switch(self, choice=None):
        self.home()
        now = (self.own["vocab"], self.own["sigma"])
        keys = {name: ("toy", sigma) for name, sigma in DEMOS.items()} | {
            name: (name, 0.15) for name in VOCABULARIES
        }
        choice = choice or self.draw.choice([name for name, key in keys.items() if key != now])
        self.page.select_option("#demo", choice)
        assert self.tab.settle().settings()["edits"] == self.work.get(keys[choice], "")

    def back(self):
        if self.entries() > self.depth:
            self.page.evaluate("navigation.back().finished.then(() => {})")
            own = self.page.evaluate("history.state.own")
            if own:
                self.tab.settle().press("Controls")

    def undo(self):
        before = self.tab.settings()
        *earlier, last = before["edits"].split(";")
        self.page.evaluate("document.activeElement.blur()")
        self.page.keyboard.press("Control+z")
        undone = {"edits": ";".join(earlier), "snapshot": -1} if last in self.made else {}
        assert self.tab.settle().settings() == before | undone

    def tour(self):
        self.tab.press("Tour")
        self.page.get_by_role("link", name=f"Step {self.draw.randint(1, 12)}", exact=True).click()

    def essay(self):
        self.tab.press("Essay").page.click(f"#essay [data-claim={self.draw.choice(list(PHRASES))}]")

    def type(self):
        self.tab.press("Type").page.fill("#typed-text", self.draw.choice(["the king", "a cat sat", "so she"]))

    def play(self):
        self.tab.press("Type").page.check("[data-typing=head][value='letters/4']")
        self.tab.settle().reach("#snapshot").fill("16")
        self.tab.press("Play").until("document.querySelector('[data-action=play]').textContent === 'Play'")

    def export(self):
        asked = self.tab.settings()
        with self.page.expect_download() as saved:
            self.tab.reach("[data-action=export-report]").click()
            self.tour()
        assert json.loads(saved.value.path().read_bytes())["settings"] == asked


@pytest.mark.parametrize("seed", range(3))
def test_after_any_action_the_page_is_its_link_and_undo_takes_back_one_edit(new_tab, seed):
    tab, fresh = (new_tab(reduced_motion="reduce") for _ in range(2))
    reader = Reader(tab.load("#v=1&step=-1"), seed)
    actions = ["edit", "switch", "back", "undo"] * 3 + ["tour", "essay", "type", "play", "export", "edit"]
    reader.draw.shuffle(actions)
    done = []
    for action in ["edit", *actions]:
        done.append(action)
        getattr(reader, action)()
        tab.page.mouse.move(0, 0)
        tab.page.evaluate("for (const fold of document.querySelectorAll('details')) fold.open = false")
        tab.page.evaluate("document.activeElement.blur()")
        link = tab.settle().link()
        reader.note()
        fresh.load(link[link.index("#") :])
        assert tab.settings() == fresh.settings(), done
        seen, expected = tab.page.evaluate(SEEN), fresh.page.evaluate(SEEN)
        assert seen == expected, (link, done)
        for name in tab.page.get_attribute(".stage", "data-figures").split():
            assert np.array_equal(tab.picture(name), fresh.picture(name)), (name, link, done)
    assert tab.problems == []


def test_undo_after_another_demo_and_back_takes_one_edit_of_this_one(tab):
    for token in (63, 1):
        tab.set(token=token).press("Remove")
    tab.page.select_option("#demo", "demo:wide")
    tab.set(token=9).press("Remove").page.go_back()
    tab.until("tokenfields.settings().sigma === 0.15")
    assert tab.settle().press("Undo").settings()["edits"] == "r63"
    assert tab.press("Redo").settings()["edits"] == "r63;r1"
    assert tab.page.is_disabled("#controls [data-action=redo]")


def test_a_subject_can_be_started_afresh_and_back_undoes_that(tab):
    tab.page.select_option("#demo", "demo:wide")
    first = tab.settle().settings()
    changed = tab.set(sigma=0.8, edits="r1").settings()
    assert tab.page.inner_text("#demo option:checked") == "Changed: A wide spread (σ = 1)"
    assert tab.press("Start afresh").settings() == first
    tab.page.go_back()
    tab.until("tokenfields.settings().sigma === 0.8")
    assert tab.settings() == changed
