"""The address bar holds the whole state, and a link gives it back."""

import functools
import http.server
import json
import threading

import numpy as np
import pytest

from tokenfields.formats.link import parse_link
from tokenfields.formats.settings import Settings

BUSY = {
    "n": 90,
    "sigma": 0.07,
    "seed": 4,
    "beta": 9,
    "shift": 0.5,
    "prune": 0.25,
    "by": "calmass",
    "states": "clusters",
    "centres": [[10, 20], [-100.5, -3]],
    "eps": 2.5,
    "band": True,
    "probe": [30, -10],
    "view": [0, 20],
    "token": 5,
    "edits": "m3:40,10,1.2;a:-5,5,1.1;r7",
}


@pytest.fixture
def served(site, tmp_path):
    (tmp_path / "some" / "project").mkdir(parents=True)
    (tmp_path / "some" / "project" / "index.html").write_bytes(site.read_bytes())
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/some/project/"
        server.shutdown()


def test_a_copied_link_gives_the_same_picture_and_numbers_under_a_sub_path(tab, new_tab, served):
    link = tab.set(**BUSY).press("Copy link").page.evaluate("navigator.clipboard.readText()")
    tab.until(f"location.href === {json.dumps(link)}")
    fragment = link[link.index("#") :]
    assert len(f"https://someone.github.io/tokenfields/{fragment}") < 300
    other = new_tab(served).load(fragment)
    assert other.report() == tab.report()
    for view in ("globe", "map"):
        assert np.array_equal(other.picture(view), tab.picture(view))
    assert [url for url in other.requests if not url.startswith(("blob:", "data:"))] == [served]
    assert not other.problems


def test_python_reads_the_pages_link_as_the_page_does(tab):
    settings = Settings().changed(parse_link(tab.set(**BUSY).link())).as_dict()
    assert json.loads(json.dumps(settings)) == tab.settings()


def test_a_link_leaves_defaults_out(tab):
    assert tab.link().endswith("#v=1")
    assert tab.set(sigma=0.3, probe=[30, -10], seed=1).link().endswith("#v=1&sigma=0.3&probe=30,-10")


@pytest.mark.parametrize(
    ("damage", "named"),
    [
        ("sigma=9", "sigma"),
        ("sigma=NaN", "sigma"),
        ("seed=1.5", "seed"),
        ("probe=10", "probe"),
        ("by=colour", "by"),
        ("beta=%E0%A4", "beta"),
        ("edits=m3:1,2", "edits"),
        ("edits=m3:1,2,-1", "edits"),
        ("data=AAAA", "data"),
        ("vocab=missing", "vocab"),
        ("future=1", "future"),
        ("__proto__=1", "__proto__"),
        ("v=2", "newer"),
        ("layout=<img src=x>", "<img src=x>"),
    ],
)
def test_a_damaged_link_names_the_setting_and_the_rest_applies(tab, damage, named):
    report = tab.follow(f"#v=1&n=20&{damage}&eps=2").report()
    assert named in tab.alert()
    assert (len(report["tokens"]), report["settings"]["eps"]) == (20, 2)


def test_a_script_that_sets_a_wrong_value_is_refused(tab):
    assert "sigma must be" in tab.page.evaluate("tokenfields.set({sigma: -1, n: 5}).catch(String)")
    assert tab.settings()["n"] == 64


def test_a_long_link_is_pointed_out_once_it_is_asked_for(tab):
    assert not tab.set(edits=";".join(f"m{k % 64}:{k}.25,-10.25,1.125" for k in range(100))).alert()
    assert f"{len(tab.link()):,} characters" in tab.press("Copy link").alert()
    assert not tab.set(edits="").alert()


@pytest.mark.parametrize("action", ["copy-link", "copy-embed"])
def test_an_address_on_disk_is_copied_and_said_to_work_only_here(tab, action):
    tab.set(n=11).page.locator(f"[data-action={action}]").last.dispatch_event("click")
    assert "works only on this computer" in tab.alert()
    assert "n=11" in tab.settle().page.evaluate("navigator.clipboard.readText()")
    assert tab.download("[role=alert] [data-action=save-page]").startswith(b"<!doctype html>")
    assert not tab.alert()


def test_a_published_address_is_copied_without_a_warning(new_tab, site):
    tab = new_tab("https://fields.test/", permissions=["clipboard-read", "clipboard-write"])
    tab.page.route("https://fields.test/", lambda route: route.fulfill(path=site))
    assert not tab.load("#v=1&n=11").press("Copy link").alert()
    assert tab.page.evaluate("navigator.clipboard.readText()") == "https://fields.test/#v=1&n=11"


def test_the_embed_code_leaves_out_the_section_and_controls_that_do_not_apply(tab):
    code = tab.set(section="essay").page.evaluate(
        """() => {
          const boxes = [...document.querySelectorAll("[name=embed-control]")];
          const before = boxes.map(({ checked, disabled }) => ({ checked, disabled }));
          for (const box of boxes) {
            Object.assign(box, { checked: ["n", "beta"].includes(box.value), disabled: box.value === "n" });
          }
          document.querySelector("[data-action=copy-embed]").click();
          boxes.forEach((box, index) => Object.assign(box, before[index]));
          return navigator.clipboard.readText();
        }"""
    )
    assert '#v=1&amp;embed=globe&amp;controls=beta"' in code
    assert 'height="600"' in code


def test_a_refused_centre_is_named_by_its_label(tab):
    box = tab.set(states="clusters").reach("[aria-label='Centre 2 latitude']")
    for value, message in [
        ("95", "Centre 2 latitude must be a number from −90 to 90, not “95”.×"),
        ("5", ""),
    ]:
        box.fill(value)
        box.press("Enter")
        assert tab.alert() == message
    assert tab.settings()["centres"][1] == [40, 5]


def test_a_link_to_an_absent_model_leaves_the_toy_unpruned_and_unedited(tab):
    settings = tab.follow("#v=1&vocab=absent/prompts&prune=0.5&edits=r3&eps=2").settings()
    assert [settings[name] for name in ("vocab", "prune", "edits", "eps")] == ["toy", 0, "", 2]
    assert "Not applied: vocab, prune, edits." in tab.alert()


def test_dragging_rewrites_the_address_no_faster_than_safari_allows(new_tab):
    tab = new_tab().load()
    tab.page.clock.install()
    calls = tab.page.evaluate_handle(
        """() => {
          const [calls, replace] = [[], history.replaceState.bind(history)];
          history.replaceState = (...values) => calls.push(replace(...values));
          let turn = 0;
          setInterval(() => tokenfields.set({ view: [turn++ % 360, 0] }), 100);
          return calls;
        }"""
    )
    tab.page.clock.run_for(30_000)
    assert 30 < calls.evaluate("(calls) => calls.length") < 100


def test_a_link_with_too_many_fields_loses_only_its_size(tab):
    settings = tab.follow("#v=1&n=30000&sigma=0&seed=7&beta=9").settings()
    assert "20,000" in tab.alert()
    assert "Not applied: n." in tab.alert()
    assert [settings[name] for name in ("n", "sigma", "seed", "beta")] == [64, 0, 7, 9]
    assert not tab.set(n=100).alert()
