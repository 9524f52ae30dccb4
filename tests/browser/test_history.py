"""The reader's state is theirs: Back, Forward and a reload all give it back."""

import json
from pathlib import Path

import numpy as np
import pytest
from drivers import open_tab
from support.page import column

import tokenfields
from browser.test_files import as_npy, pick

LINK = "#v=1&n=30&sigma=0.4&prune=0.2&edits=m3:40,10,1.2"
WORK = {"prune": 0.3, "by": "area", "edits": "m3:40,10,1.2;r5"}
TRAVEL = """(steps) => new Promise((resolve) => {
  addEventListener("popstate", () => setTimeout(resolve), { once: true });
  history.go(steps);
})"""
DENY_STORAGE = "indexedDB.open = () => { throw new DOMException('Denied', 'SecurityError'); }"
STORED = """new Promise((resolve) => {
  indexedDB.open("tokenfields").onsuccess = ({ target: { result } }) => {
    const request = result.transaction("vocabularies").objectStore("vocabularies").getAll();
    request.onsuccess = () => resolve(request.result.map(({ vocabulary }) => vocabulary.title).sort());
  };
})"""


def large(seed, count=400):
    """Too many rows for a link."""
    return np.random.default_rng(seed).normal(size=(count, 4))


def as_text(rows):
    return "\n".join(",".join(map(repr, row)) for row in rows.tolist())


def travel(tab, steps):
    tab.page.evaluate(TRAVEL, steps)
    return tab


def asked_for_the_file(tab):
    tab.page.wait_for_selector("[role=alert] [data-action=pick-file]")
    tab.page.wait_for_selector("html[data-engine=ready]", state="attached")
    return tab


@pytest.mark.parametrize("step", ["demo", "file"])
def test_back_returns_to_the_link_and_forward_leaves_it_again(tab, step):
    before = tab.follow(LINK).report()
    if step == "demo":
        tab.page.select_option("#demo", "demo:wide")
    else:
        pick(tab, "head.npy", as_npy(large(0)))
    after = tab.report()
    assert len(after["tokens"]) == {"demo": 64, "file": 400}[step]
    assert (after["settings"]["prune"], after["settings"]["edits"]) == (0, "")
    assert travel(tab, -1).report() == before
    assert travel(tab, 1).report() == after


def test_large_vocabularies_survive_a_reload_with_their_pruning_and_edits(new_tab):
    tab = new_tab().load(LINK)
    linked = tab.report()
    first = pick(tab, "first.npy", as_npy(large(1))).set(**WORK).report()
    second = pick(tab, "second.npy", as_npy(large(2))).set(prune=0.5).report()
    tab.page.reload()
    assert tab.report() == second
    assert column(second, "area") == pytest.approx(tokenfields.areas(large(2)), abs=1e-9)
    assert travel(tab, -1).report() == first
    assert tab.page.locator("#demo option:checked").text_content() == "first.npy"
    assert travel(tab, -1).report() == linked
    assert (tab.alert(), tab.problems) == ("", [])


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_vocabulary_of_each_format_opens(new_tab, version):
    record = json.loads((Path(__file__).parents[1] / "fixtures" / f"shelf-v{version}.json").read_bytes())
    tab = new_tab().load()
    tab.page.evaluate(
        """(record) => new Promise((resolve) => {
          const request = indexedDB.open("tokenfields", 1);
          request.onupgradeneeded = () =>
            request.result.createObjectStore("vocabularies").createIndex("usage", "usage");
          request.onsuccess = () => {
            const change = request.result.transaction("vocabularies", "readwrite");
            change.objectStore("vocabularies").put(record, record.vocabulary.name);
            change.oncomplete = resolve;
          };
        })""",
        record,
    )
    points = column(tab.load(f"#v=1&vocab={record['vocabulary']['name']}").report(), "point")
    rows = np.random.default_rng(7).normal(size=(260, 3))
    assert np.allclose(points, rows - rows.mean(axis=0), rtol=0, atol=1e-12)
    assert tab.page.locator("#demo [label='Your vocabularies'] option:checked").text_content() == "rows.csv"


def test_only_the_last_eight_vocabularies_are_stored(new_tab):
    tab = new_tab().load()
    for seed in range(10):
        tab.page.evaluate("([text, name]) => tokenfields.open(text, name)", [as_text(large(seed)), f"{seed}"])
    tab.page.evaluate("tokenfields.open('1,0,0\\n0,1,0', 'small')")
    assert tab.page.evaluate(STORED) == list("23456789")


def test_without_storage_the_page_asks_for_the_file_and_keeps_the_work(new_tab):
    tab = new_tab()
    tab.page.add_init_script(DENY_STORAGE)
    pick(tab.load(), "mine.npy", as_npy(large(3)), expect="a reload will ask for it")
    expected, picture = tab.set(**WORK).report(), tab.picture("map")
    for _ in range(2):
        tab.page.reload()
        assert "needs “mine.npy”" in asked_for_the_file(tab).alert()
        assert tab.settings() == expected["settings"]
    assert not tab.page.locator("[data-out=top-tokens] tr").count()
    assert (
        len(np.unique(tab.picture("map").reshape(-1, 3), axis=0))
        < len(np.unique(picture.reshape(-1, 3), axis=0)) / 4
    )

    other = pick(
        tab, "mine.npy", as_npy(large(4)), expect="differs from the one that was asked for"
    ).settings()
    assert (other["prune"], other["edits"]) == (0, "")
    asked_for_the_file(travel(tab, -1))
    pick(tab, "mine.npy", as_npy(large(3)))
    assert tab.report() == expected
    assert np.array_equal(tab.picture("map"), picture)
    assert (tab.alert(), tab.problems) == ("", [])


def test_a_reader_without_the_file_can_go_on_with_the_plain_toy(tab):
    plain = tab.report()
    tab.page.evaluate("location.hash = '#v=1&vocab=own-00000000&prune=0.5&edits=r3'")
    assert "Open its file again" in asked_for_the_file(tab).page.evaluate(
        "tokenfields.report().catch(String)"
    )
    assert tab.press("Show the toy instead").report() == plain
    assert not tab.alert()


# In Firefox


@pytest.fixture(scope="module")
def other():
    with open_tab("firefox") as tab:
        yield tab


def opened_afresh(tab, address):
    tab.open("about:blank")
    tab.open(address)
    return tab.evaluate("await tokenfields.report()")


def test_a_link_goes_round_in_firefox(other, site):
    opened_afresh(other, site.as_uri() + LINK)
    other.evaluate(f"await tokenfields.open({as_text(large(5, 20))!r}, 'small.csv')")
    other.evaluate(f"await tokenfields.set({WORK})")
    expected, link = other.evaluate("[await tokenfields.report(), tokenfields.link()]")
    assert opened_afresh(other, link) == expected
    assert len(expected["tokens"]) == 20


def test_back_and_reload_in_firefox(other, site):
    def report():
        return other.evaluate("await tokenfields.report()")

    linked = opened_afresh(other, site.as_uri() + LINK)
    choice = "Object.assign(document.querySelector('#demo'), {value: 'demo:wide'})"
    other.evaluate(f"{choice}.dispatchEvent(new Event('change'))")
    assert report()["settings"]["sigma"] == 1
    other.evaluate(f"await ({TRAVEL})(-1)")
    assert report() == linked
    other.evaluate(f"await tokenfields.open({as_text(large(6))!r}, 'large.csv')")
    other.evaluate(f"await tokenfields.set({WORK})")
    worked = report()
    other.reload()
    assert report() == worked
    assert len(worked["tokens"]) == 400
    other.evaluate(f"await ({TRAVEL})(-1)")
    assert report() == linked


def test_a_saved_page_opens_and_saves_again_in_firefox(other, site, tmp_path):
    # The driver has no way to a download, so the file is taken from its link.
    save = """await new Promise((resolve) => {
      const [blobs, address] = [new Map(), URL.createObjectURL];
      URL.createObjectURL = (blob) => { const url = address(blob); blobs.set(url, blob); return url; };
      HTMLAnchorElement.prototype.click = function () { resolve(blobs.get(this.href).text()); };
      document.querySelector("[data-action=save-page]").click();
    })"""
    opened_afresh(other, site.as_uri())
    other.evaluate(f"await tokenfields.open({as_text(large(7))!r}, 'large.csv')")
    other.evaluate(f"await tokenfields.set({WORK})")
    expected = other.evaluate("await tokenfields.report()")
    for name in ("first.html", "second.html"):
        (tmp_path / name).write_text(other.evaluate(save), encoding="utf-8")
        other.evaluate(
            "await new Promise((done) => indexedDB.deleteDatabase('tokenfields').onsuccess = done)"
        )
        assert opened_afresh(other, (tmp_path / name).as_uri()) == expected
