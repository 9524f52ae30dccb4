"""Exports, which are of the moment when they were asked for, and the page inside a blog post."""

import csv
import html
import io
import json
from xml.etree import ElementTree

import numpy as np
import pytest
from support.page import column, points_of

from browser.test_files import as_npy, pick

FIGURES = ["globe", "map", "chart", "lengths", "hull", "loss", "model-pruning", "model-mass", "model-flips"]
SVG = "{http://www.w3.org/2000/svg}"


@pytest.mark.parametrize("figure", FIGURES)
def test_the_svg_is_vector_with_real_text_and_looks_like_the_png(tab, new_tab, figure):
    tab.set(prune=0.3, by="random", section="models" if figure.startswith("model") else "controls")
    svg, png = tab.export(figure, "svg"), tab.decode(tab.export(figure, "png"))
    root = ElementTree.fromstring(svg)
    assert len(root.findall(f".//{SVG}path")) > 10
    assert root.findall(f".//{SVG}text")
    assert not root.findall(f".//{SVG}image")
    assert png.shape[1] >= 1900

    viewer = new_tab(device_scale_factor=4).page
    viewer.set_content(f"<body style='margin: 0'>{svg.decode()}")
    drawn = tab.decode(viewer.locator("svg").screenshot(omit_background=True))
    assert len(np.unique(png[::8, ::8].reshape(-1, 4), axis=0)) > 20
    assert (np.abs(drawn - png).max(axis=-1) > 40).mean() < 0.02


def test_soft_shading_exports_under_vector_borders(tab):
    before = tab.set(shade="entropy").picture("globe")
    root = ElementTree.fromstring(tab.export("globe", "svg"))
    assert len(root.findall(f".//{SVG}image")) == 1
    assert root.findall(f".//{SVG}path")
    assert np.array_equal(tab.settle().picture("globe"), before)


@pytest.mark.parametrize("figure", ["globe", "map", "chart", "hull"])
@pytest.mark.parametrize(("scheme", "paper"), [("light", "#fdfdfb"), ("dark", "#14171e")])
def test_a_figure_lies_wholly_on_its_themes_paper(tab, figure, scheme, paper):
    tab.page.emulate_media(color_scheme=scheme)
    tab.picture("globe")
    png, root = tab.decode(tab.export(figure, "png")), ElementTree.fromstring(tab.export(figure, "svg"))
    assert (png[..., 3] == 255).all()
    assert (png[[0, 0, -1, -1], [0, -1, 0, -1], :3] == list(bytes.fromhex(paper[1:]))).all()
    width, height = root.get("width"), root.get("height")
    ground = {"d": f"M0 0L{width} 0L{width} {height}L0 {height}Z", "fill": paper}
    assert root.find(f"{SVG}path").attrib == ground


# Nothing has been computed for the settings at the click, and they are gone straight after it.
_IN_PASSING = """([selector, before, after]) => {
  tokenfields.set(before);
  document.querySelector(selector).click();
  tokenfields.set(after);
}"""
ASKED = {"n": 40, "seed": 5, "prune": 0.3, "shift": 1, "shade": "entropy", "view": [70, 10], "token": 3}
LATER = {"n": 9, "seed": 2, "prune": 0, "shift": 0, "shade": "argmax", "view": [0, 0], "token": -1}


@pytest.mark.parametrize(
    "selector",
    [
        "[data-action=export-report]",
        "[data-action=export-table]",
        "[data-action=save-page]",
        "[data-which=map][data-format=png]",
        *(f"[data-which={name}][data-format=svg]" for name in ("globe", "chart", "lengths", "hull", "loss")),
    ],
)
def test_an_export_is_of_the_moment_of_its_click(tab, selector):
    with tab.page.expect_download() as saved:
        tab.page.evaluate(_IN_PASSING, [selector, ASKED, LATER])
    assert len(tab.settle().report()["tokens"]) == 9
    with tab.page.expect_download() as calmly:
        tab.set(**ASKED).page.locator(selector).dispatch_event("click")
    assert saved.value.path().read_bytes() == calmly.value.path().read_bytes()


def test_without_python_a_figure_exports_as_the_screen_has_it(tab, new_tab):
    stuck = new_tab()
    stuck.page.add_init_script("delete window.WebAssembly")
    stuck.load(engine="failed").page.locator("#sigma").press("End")
    assert stuck.export("map", "svg") == tab.export("map", "svg")


def test_a_scripts_report_is_of_the_moment_of_its_call(tab):
    sizes = tab.page.evaluate(
        """() => Promise.all([30, 3000, 7].map((n) => {
          tokenfields.set({ n });
          return tokenfields.report().then(({ tokens }) => tokens.length);
        }))"""
    )
    assert sizes == [30, 3000, 7]


@pytest.mark.parametrize("action", ["export-report", "export-table"])
def test_a_long_export_shows_progress_while_the_reader_moves_on(new_tab, action):
    rows = np.random.default_rng(0).normal(size=(100_000, 3))
    tab = pick(new_tab().load(), "large.npy", as_npy(rows))
    with tab.page.expect_download() as saved:
        tab.page.locator(f"[data-action={action}]").first.dispatch_event("click")
        tab.page.select_option("#demo", "demo:wide")
        assert len(tab.settle().report()["tokens"]) == 64
        assert "large.npy" in tab.page.inner_text(".working:has(progress[value])")
    text = saved.value.path().read_text(encoding="utf-8-sig")
    if action == "export-report":
        points = points_of(json.loads(text))[0]
    else:
        points = np.array([[row[k] for k in "xyz"] for row in csv.DictReader(io.StringIO(text))], dtype=float)
    assert np.abs(points - (rows - rows.mean(axis=0))).max() < 1e-12
    assert not tab.page.locator(".working").count()


def test_a_cancelled_export_gives_no_file_and_no_complaint(new_tab):
    tab, names = new_tab().load(), []
    pick(tab, "large.npy", as_npy(np.random.default_rng(0).normal(size=(100_000, 3))))
    tab.page.on("download", lambda file: names.append(file.suggested_filename))
    tab.page.locator("[data-action=export-report]").first.dispatch_event("click")
    tab.page.click(".working button")
    assert not tab.page.locator(".working").count()
    # This takes as long as the cancelled one would have.
    assert column(tab.report(), "area").sum() == pytest.approx(1)
    assert (names, tab.alert(), tab.problems) == ([], "", [])


def test_a_hosted_saved_page_has_a_link_that_works(tab, new_tab):
    expected = pick(tab, "head.npy", as_npy(np.random.default_rng(1).normal(size=(3000, 4)))).report()
    page = tab.download("[data-action=save-page]")

    def hosted():
        visitor = new_tab("https://blog.test/saved.html", permissions=["clipboard-write"], offline=True)
        visitor.page.route("**/*", lambda route: route.fulfill(body=page, content_type="text/html"))
        return visitor

    author = hosted().load().set(beta=3)
    for action in ("copy-link", "copy-embed"):
        author.page.locator(f"[data-action={action}]").first.dispatch_event("click")
        assert not author.page.locator("[data-topic=share]").count()
    report = hosted().load("#" + author.link().partition("#")[2]).report()
    assert (report["source"], report["settings"]["beta"]) == (expected["source"], 3)
    pick(author, "other.npy", as_npy(np.random.default_rng(2).normal(size=(3000, 4))))
    assert "too large for a link" in author.press("Copy link").alert()


def test_labels_stay_text_in_svg(tab):
    tab.page.evaluate("(text) => tokenfields.open(text)", "token,x,y,z\n<b>&amp;,1,0,0\n]]>\x01,-1,0,0\n")
    root = ElementTree.fromstring(tab.export("map", "svg"))
    assert "<b>&amp;" in [text.text for text in root.iter(f"{SVG}text")]


@pytest.mark.parametrize("view", ["globe", "map", "hull", "chart"])
@pytest.mark.parametrize("size", [(700, 500), (340, 500)])
def test_embed_mode_shows_one_view_and_the_chosen_controls(tab, view, size):
    tab.page.set_viewport_size({"width": size[0], "height": size[1]})
    tab.set(embed=view, controls="sigma,eps")
    (figure,) = tab.page.locator(".canvas:visible").all()
    box = figure.bounding_box()
    assert view in (figure.get_attribute("data-view"), figure.get_attribute("data-figure"))
    assert min(box["width"], box["height"]) > 280
    assert box["x"] + box["width"] / 2 == pytest.approx(size[0] / 2, abs=2)
    assert [s.get_attribute("id") for s in tab.page.locator("[type=range]:visible").all()] == ["sigma", "eps"]
    assert tab.page.evaluate("document.documentElement.scrollHeight") <= size[1]


def test_the_embed_code_works_in_another_page(tab, new_tab, tmp_path):
    tab.set(n=12).reach("text=Embed in a blog post").click()
    code = tab.press("Copy embed code").page.evaluate("navigator.clipboard.readText()")
    assert "n=12" in html.unescape(code)
    (tmp_path / "post.html").write_text(f"<p>A post</p>{code}", encoding="utf-8")
    post = new_tab().page
    post.goto((tmp_path / "post.html").as_uri())
    inner = post.frames[1]
    inner.locator("#sigma").press("Home")
    assert inner.evaluate("tokenfields.report().then((report) => report.statistics.reachable)") == 12


@pytest.mark.parametrize(
    ("view", "control"),
    [("globe", "shift"), ("chart", "beta"), ("chart", "shift"), ("hull", "shift"), ("map", "beta")],
)
def test_no_embedded_control_is_dead(tab, view, control):
    def picture():
        return tab.settle().page.screenshot(style=".tray { visibility: hidden }")

    tab.set(embed=view, controls=control)
    before = picture()
    tab.page.locator(f"#{control}").press("End")
    assert picture() != before


def test_an_embed_has_its_key_and_says_why_a_control_is_missing(tab):
    tab.follow("#v=1&vocab=smollm2/prompts&embed=map&controls=sigma&shade=entropy")
    assert tab.page.is_visible("[data-key=shading]")
    assert "does not apply to this vocabulary" in tab.page.inner_text(".tray")
    tab.set(embed="off", shade="argmax").reach("text=Embed in a blog post").click()
    assert tab.page.locator("#embed-view option:enabled").all_text_contents() == ["globe"]
    offered = tab.settle().page.locator("[name=embed-control]:enabled").all()
    assert [box.get_attribute("value") for box in offered] == ["beta", "shade", "shift", "prune", "by", "eps"]


def test_the_wheel_over_an_embedded_globe_scrolls_the_post(tab, new_tab, tmp_path):
    frame = f'<iframe src="{tab.address}#v=1&embed=globe" width=500 height=500></iframe>'
    (tmp_path / "post.html").write_text(
        f"<div style='height: 600px'></div>{frame}<div style='height: 2000px'></div>"
    )
    post = new_tab(tmp_path / "post.html")
    post.page.goto(post.address)
    post.page.frames[1].evaluate("tokenfields.settled()")
    post.page.evaluate("scrollTo(0, 600)")
    post.page.locator("iframe").hover()
    post.page.mouse.wheel(0, -300)
    post.until("scrollY < 400")
    assert post.page.frames[1].evaluate("tokenfields.settings().zoom") == 1
