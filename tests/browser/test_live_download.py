"""Getting a live model, against a local Hub that redirects across origins, stalls and fails."""

import json
import re

import pytest
from playwright.sync_api import Error, expect
from support import live_models
from support.live_models import open_files, positions
from support.page import DESKTOP, Explorable
from support.web_hub import COMMIT, FILES_HOST, launch_options, serving
from unit.formats.stored import load

from tokenfields.page.build import build

NAME, SECRET = "maker/tiny", "a secret cat"
LINK = f"#v=1&vocab=live&model={NAME}&revision={COMMIT}&text=a%20secret%20cat&at=3&versus=%20dog"
#: Its weights take several pieces.
LARGE = {"hidden_size": 512, "intermediate_size": 1024}
STORED = """(work) => new Promise((resolve) => {
  const opening = indexedDB.open("tokenfields-models", 1);
  opening.onupgradeneeded = () => opening.result.createObjectStore("models");
  opening.onsuccess = () => {
    const store = opening.result.transaction("models", "readwrite").objectStore("models");
    for (const [key, value] of work) store.put(value.bytes ? new Uint8Array(value.bytes) : value, key);
    store.getAllKeys().onsuccess = (event) => resolve(event.target.result);
  };
})"""


@pytest.fixture(scope="module")
def served(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("hub")
    with serving(folder) as hub:
        own = browser.browser_type.launch(**launch_options(hub))
        yield hub, own
        own.close()


@pytest.fixture
def hub(served, tmp_path):
    hub = served[0]
    hub.models, hub.faults, hub.requests, hub.lists_sizes = (
        {NAME: live_models.save(tmp_path / "tiny")},
        {},
        [],
        True,
    )
    hub.released.clear()
    yield hub
    hub.released.set()


@pytest.fixture
def tab(served, hub, site):
    context = served[1].new_context(**DESKTOP)
    opened = Explorable(context, site)
    yield opened
    assert [
        problem for problem in opened.problems if not re.search("Failed to load|Content Security", problem)
    ] == []
    context.close()


def open_model(tab, name=NAME):
    tab.page.evaluate("(name) => tokenfields.openModel(name)", name)
    return tab.settle()


def stored_keys(tab):
    return tab.page.evaluate(STORED, [])


def test_a_link_fetches_nothing_until_the_reader_has_seen_the_size_and_the_model_is_then_kept(tab, hub):
    hub.models[NAME] = live_models.save(hub.models[NAME].with_name("sharded"), sharded=True, **LARGE)
    page, button = tab.load(LINK).page, tab.page.locator("#live-hub button")
    expect(button).to_have_text("Look it up on huggingface.co (a few kB)")
    assert (hub.requests, NAME in tab.out("live-wanted")) == ([], True)
    button.click()
    size = sum(each.stat().st_size for each in hub.models[NAME].glob("*.safetensors"))
    expect(button).to_have_text(f"Download {size / 1e6:.0f} MB from huggingface.co")
    assert hub.fetched() == {"config.json"}
    button.click()
    expect(page.locator("#passage")).to_be_visible(timeout=60_000)
    found = positions(tab.settle())
    assert "".join(position["token"] for position in found) == SECRET
    assert (found[3]["path"]["labels"][1], tab.out("passage-place")) == (" dog", "Position 3")

    assert {host for _, host, _, _ in hub.requests} == {"huggingface.co", FILES_HOST}
    for method, _, path, headers in hub.requests:
        assert (method, COMMIT in path, {"Referer", "Cookie", "Range"} & headers.keys()) == (
            "GET",
            True,
            set(),
        )
        assert not re.search("secret|dog", path + json.dumps(headers))

    hub.requests.clear()
    assert (positions(tab.load(LINK)), hub.requests) == (found, [])
    tab.press(f"Remove {NAME}")
    expect(page.locator("#live-kept")).to_be_hidden()
    assert stored_keys(tab) == []
    assert (tab.load(LINK).page.is_hidden("#passage"), hub.requests) == (True, [])


def test_an_offered_model_takes_one_press_and_its_link_has_the_commit(tab, hub):
    hub.models["HuggingFaceTB/SmolLM2-135M-Instruct"] = hub.models[NAME]
    tab.load("#v=1&step=14").press("Run a real model")
    assert hub.requests == []
    tab.press("Download 271 MB from huggingface.co")
    assert f"model=HuggingFaceTB/SmolLM2-135M-Instruct&revision={COMMIT}&text=In%202024" in tab.link()
    assert "beta" not in tab.link()
    assert [path.split("/")[4] for _, _, path, _ in hub.requests[:2]] == ["main", COMMIT]


def test_what_cannot_be_run_is_refused_before_any_weights_and_the_model_on_screen_stays(tab, hub, tmp_path):
    before = positions(open_model(tab.load()))
    configs = {
        "odd": {"model_type": "mamba"},
        "huge": {"intermediate_size": 10**7},
        "yarn": {"rope_scaling": {"type": "yarn"}},
    }
    for name in (*configs, "pickled", "wordless"):
        hub.models[f"maker/{name}"] = folder = live_models.save(tmp_path / name)
        (folder / "config.json").write_text(json.dumps(live_models.CONFIG | configs.get(name, {})))
    (tmp_path / "pickled/model.safetensors").rename(tmp_path / "pickled/pytorch_model.bin")
    (tmp_path / "wordless/tokenizer.json").unlink()
    causes = {
        "maker/odd": "of the type mamba",
        "maker/huge": "too large for the page",
        "maker/yarn": "sets rope_scaling",
        "gated/model": "is gated",
        "maker/absent": "no public model called maker/absent",
        f"https://huggingface.co/{NAME}/tree/v9": "at the revision v9",
        "../../x": "is not the name of a model",
        "maker/wordless": "has no tokenizer.json",
        "maker/pickled": "reads only safetensors",
    }
    hub.requests.clear()
    for name, cause in causes.items():
        with pytest.raises(Error, match=cause):
            open_model(tab, name)
    assert FILES_HOST not in {host for _, host, _, _ in hub.requests}
    assert (positions(tab), len([key for key in stored_keys(tab) if key[0] == "model"])) == (before, 1)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("cut", "broke off"), ("short", "is cut short"), (503, "error 503"), ("elsewhere", "cannot be reached")],
)
def test_a_broken_download_is_neither_used_nor_kept(tab, hub, fault, cause):
    live_models.save(hub.models[NAME], **LARGE)
    hub.faults["model.safetensors"] = fault
    with pytest.raises(Error, match=cause):
        open_model(tab.load(LINK))
    assert (stored_keys(tab), tab.page.is_hidden("#passage")) == ([], True)
    assert "example.org" not in {host for _, host, _, _ in hub.requests}
    hub.faults.clear()
    assert "".join(position["token"] for position in positions(open_model(tab))) == SECRET


def test_a_stalled_download_shows_its_progress_can_be_cancelled_and_times_out(tab, hub):
    hub.models["maker/large"] = live_models.save(hub.models[NAME].with_name("large"), **LARGE)
    tab.page.clock.install()
    before = positions(open_model(tab.load(LINK)))
    hub.faults["model.safetensors"] = "stall"
    for ending, words in (
        (lambda: tab.page.click("#live-loading button"), "cancelled"),
        (lambda: tab.page.clock.fast_forward(31_000), "Nothing came"),
    ):
        tab.page.evaluate("() => { window.outcome = tokenfields.openModel('maker/large').catch(String) }")
        expect(tab.page.locator("#live-loading p")).to_have_text(
            re.compile(r"large: 1[3-7] MB of 22 MB"), timeout=60_000
        )
        ending()
        assert words in tab.page.evaluate("outcome")
        # The model that it would have replaced comes back from storage.
        assert (
            positions(tab.settle()),
            {key[1] for key in stored_keys(tab)} == {stored_keys(tab)[0][1]},
        ) == (before, True)


@pytest.mark.parametrize(
    "denial",
    [
        "Object.defineProperty(window, 'indexedDB', { get() { throw Error('SecurityError') } })",
        """const put = IDBObjectStore.prototype.put;
        IDBObjectStore.prototype.put = function (value, key) {
          if (key[2] === "model.safetensors") throw new DOMException("Full", "QuotaExceededError");
          return put.call(this, value, key);
        }""",
    ],
    ids=["denied", "full"],
)
def test_without_storage_the_model_still_runs(tab, hub, denial):
    tab.page.add_init_script(denial)
    assert len(positions(open_model(tab.load(LINK)))) == 8
    assert "cannot store the model" in tab.alert()
    if "Quota" in denial:
        assert stored_keys(tab) == []


def test_a_kept_model_of_format_1_opens_and_a_damaged_one_is_removed(tab, hub):
    released = load("kept-model-v1.json")
    tab.load().page.evaluate(STORED, released["entries"])
    found = positions(tab.load(released["link"]))
    assert [position["winner"] for position in found] == released["winners"]
    assert [position["probability"] for position in found] == pytest.approx(
        released["probabilities"], rel=1e-4
    )
    key, piece = next(entry for entry in released["entries"] if "model.safetensors" in entry[0])
    piece["bytes"][-4] ^= 1
    tab.page.evaluate(STORED, [[key, piece]])
    assert "was damaged, and has been removed" in tab.load(released["link"]).alert()
    assert (stored_keys(tab), tab.page.is_hidden("#passage"), hub.requests) == ([], True, [])


def test_without_the_hubs_list_the_size_is_an_estimate(tab, hub):
    hub.lists_sizes = False
    live_models.save(hub.models[NAME], **LARGE)
    tab.load(LINK).page.click("#live-hub button")
    expect(tab.page.locator("#live-hub button")).to_have_text("Download about 22 MB from huggingface.co")


def test_an_offline_page_can_reach_nothing_and_runs_a_model_from_disk(tab, hub, tmp_path):
    tab.address = build(tmp_path / "offline", [], offline=True)[0].as_uri()
    assert tab.load(LINK).page.locator("#live-hub").count() == 0
    with pytest.raises(Error, match="built to stay offline"):
        open_model(tab)
    assert tab.page.evaluate("fetch('https://huggingface.co/a/b/resolve/main/c').then(() => 1, () => 0)") == 0
    assert (len(positions(open_files(tab, hub.models[NAME]))), hub.requests) == (8, [])
