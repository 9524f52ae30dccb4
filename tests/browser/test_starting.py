"""The page before Python is ready, when Python fails, and without JavaScript."""

import gzip
import os
import re

import numpy as np
from drivers import open_tab
from support.page import degrees_between, points_of, vector

from tokenfields.page.story.demos import DEMOS

# Holds every message to the worker back until the test lets go.
HOLD = """{
  const [held, post] = [[], Worker.prototype.postMessage];
  Worker.prototype.postMessage = function (...values) { held.push(() => post.apply(this, values)); };
  window.letGo = () => { Worker.prototype.postMessage = post; for (const send of held) send(); };
}"""


def frame(tab):
    tab.page.evaluate("new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)))")


def assert_demos_work(tab, reference):
    for demo in DEMOS:
        for each in (tab, reference):
            each.page.select_option("#demo", f"demo:{demo.name}")
        frame(tab)
        view = reference.settle().page.get_attribute(".stage", "data-figures").split()[0]
        assert np.array_equal(tab.picture(view), reference.picture(view)), demo.name
    before, (centre, _) = tab.picture("globe"), tab.disc("globe")
    tab.page.mouse.move(*(centre + (-100, 100)))
    tab.page.mouse.down()
    tab.page.mouse.move(*centre)
    tab.page.mouse.up()
    frame(tab)
    assert not np.array_equal(tab.picture("globe"), before)


def test_demos_work_while_python_starts_and_changes_wait_for_it(tab, new_tab):
    early = new_tab()
    early.page.add_init_script(HOLD)
    early.load(engine="loading")
    assert "Python is starting" in early.page.inner_text(".masthead")
    assert_demos_work(early, tab)
    early.reach("#n").press("Home")
    early.page.wait_for_selector("text=Your change applies as soon as")
    early.page.evaluate("letGo()")
    assert early.out("reachable") == "1 of 1"
    marks = early.page.evaluate("performance.getEntriesByType('mark').map((mark) => mark.name)")
    assert marks == ["first-view", "engine-ready"]


def test_a_link_shows_no_other_figure_while_python_starts(new_tab):
    early = new_tab()
    early.page.add_init_script(HOLD)
    early.load("#v=1&n=7", engine="loading").page.wait_for_selector("text=will draw this figure")
    assert not early.page.locator("[data-view=map]").evaluate(
        "(view) => view.checkVisibility({opacityProperty: true})"
    )
    early.page.evaluate("letGo()")
    assert len(np.unique(early.settle().picture("map").reshape(-1, 3), axis=0)) > 50


def test_the_first_300_kb_draw_the_default_view(tab, new_tab, site, tmp_path):
    text = site.read_text(encoding="utf-8")
    start = text[: text.index("</script>", text.index('id="application"')) + len("</script>")]
    assert len(gzip.compress(start.encode())) < 300_000
    (tmp_path / "cut.html").write_text(start, encoding="utf-8")
    cut = new_tab(tmp_path / "cut.html").load(engine="failed")
    assert np.array_equal(cut.picture("map"), tab.picture("map"))
    assert "incomplete" in cut.alert()


def test_without_webassembly_the_demos_work_and_a_message_says_why(tab, new_tab):
    broken = new_tab()
    broken.page.add_init_script("delete window.WebAssembly")
    broken.load(engine="failed")
    assert "WebAssembly" in broken.alert()
    assert_demos_work(broken, tab)
    assert "WebAssembly" in broken.page.evaluate("tokenfields.set({n: 5}).catch(String)")
    assert not broken.problems


def test_a_python_that_hangs_is_given_up_on(new_tab):
    tab = new_tab()
    tab.page.clock.install()
    tab.load().page.evaluate(f"() => {HOLD}")  # Playwright would call the bare block's value, `letGo`
    tab.page.locator("#n").press("Home")
    tab.page.clock.run_for(125_000)
    assert tab.page.get_attribute("html", "data-engine") == "failed"
    assert "did not answer" in tab.alert()
    tab.page.select_option("#demo", "demo:equal")
    tab.until("document.querySelector('[data-out=reachable]').textContent === '64 of 64'")


def test_every_shading_draws_without_webgl_and_after_a_lost_context(new_tab):
    tab = new_tab()
    tab.page.add_init_script(
        """const get = HTMLCanvasElement.prototype.getContext;
        HTMLCanvasElement.prototype.getContext = function (kind) {
          return kind === "2d" ? get.call(this, kind) : null;
        };"""
    )
    tab.load()
    pictures = [tab.set(shade=shade).picture("globe") for shade in ("argmax", "blend", "entropy", "token")]
    assert len({picture.tobytes() for picture in pictures}) == 4
    tab.page.evaluate(
        """for (const canvas of document.querySelectorAll("canvas")) {
          canvas.getContext("2d").reset();
          canvas.dispatchEvent(new Event("contextrestored"));
        }"""
    )
    assert np.array_equal(tab.settle().picture("globe"), pictures[-1])


def test_without_javascript_the_prose_and_a_figure_show(new_tab):
    page = (tab := new_tab(java_script_enabled=False)).page
    page.goto(tab.address)
    assert page.locator(".static svg path").count() > 20
    assert page.locator(".static svg").bounding_box()["width"] > 400
    assert page.locator("#essay math[display=block]").first.is_visible()
    assert not page.locator("input:visible, select:visible").count()


def test_the_file_asks_for_nothing_and_says_so_at_its_top(tab, site):
    top = site.read_bytes()[:4096].decode(errors="ignore")
    for tag in ("<title>Token receptive", 'name="description"', "og:title", "og:description", 'rel="icon"'):
        assert tag in top
    policy = re.search(r'Content-Security-Policy" content="([^"]+)', top)[1]
    assert "default-src 'none'" in policy
    assert "http" not in re.sub("connect-src[^;]*", "", policy)
    for host in re.search("connect-src([^;]*)", policy)[1].split():
        assert re.fullmatch(r"https://(\*\.)?(huggingface|hf)\.co", host)
    assert [url for url in tab.requests if not url.startswith(("blob:", "data:"))] == [tab.address]
    tab.reach("#notices summary").click()
    for name in ("Pyodide", "NumPy", "CPython", "d3-geo", "versor", "SmolLM2"):
        tab.page.wait_for_selector(f"[data-out=notices]:has-text('{name}')")


def test_from_start_to_probe_in_another_browser(site):
    with open_tab(os.environ.get("OTHER_BROWSER", "firefox")) as tab:
        tab.open(site.as_uri() + "#v=1&n=40")
        tab.evaluate("await tokenfields.set({sigma: 0.05, shade: 'blend'})")
        box = tab.evaluate("document.querySelector('[data-view=map]').getBoundingClientRect()")
        # A quarter turn from the map's centre lies at 1/√2 of its radius.
        tab.click(box["x"] + box["width"] / 2 + (box["width"] / 2 - 1) / 2**0.5, box["y"] + box["height"] / 2)
        report = tab.evaluate("await tokenfields.report()")
    points, state = points_of(report)[0], report["probe"]["point"]
    assert len(points) == 40
    assert degrees_between(state, vector(90, 0)) < 1
    assert report["probe"]["winner"] == (points @ state).argmax()
