"""Figures as SVG and PNG, and the page inside a blog post."""

import html
from xml.etree import ElementTree

import numpy as np
import pytest

FIGURES = ["globe", "map", "chart", "hull", "loss", "model-pruning", "model-mass", "model-flips"]
SVG = "{http://www.w3.org/2000/svg}"


def export(tab, figure, kind):
    return tab.download(f"[data-which={figure}][data-format={kind}]")


@pytest.mark.parametrize("figure", FIGURES)
def test_the_svg_is_vector_with_real_text_and_looks_like_the_png(tab, new_tab, figure):
    tab.set(prune=0.3, by="random", section="models" if figure.startswith("model") else "controls")
    svg, png = export(tab, figure, "svg"), tab.decode(export(tab, figure, "png"))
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
    root = ElementTree.fromstring(export(tab, "globe", "svg"))
    assert len(root.findall(f".//{SVG}image")) == 1
    assert root.findall(f".//{SVG}path")
    assert np.array_equal(tab.settle().picture("globe"), before)


def test_labels_stay_text_in_svg(tab):
    tab.page.evaluate("(text) => tokenfields.open(text)", "token,x,y,z\n<b>&amp;,1,0,0\n]]>\x01,-1,0,0\n")
    root = ElementTree.fromstring(export(tab, "map", "svg"))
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
    tab.set(n=12).page.click("text=Embed in a blog post")
    code = tab.press("Copy embed code").page.evaluate("navigator.clipboard.readText()")
    assert "n=12" in html.unescape(code)
    (tmp_path / "post.html").write_text(f"<p>A post</p>{code}", encoding="utf-8")
    post = new_tab().page
    post.goto((tmp_path / "post.html").as_uri())
    inner = post.frames[1]
    inner.locator("#sigma").press("Home")
    assert inner.evaluate("tokenfields.report().then((report) => report.statistics.reachable)") == 12


@pytest.mark.parametrize(
    ("view", "control"), [("globe", "shift"), ("chart", "beta"), ("hull", "shift"), ("map", "beta")]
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
    assert "applies only to the toy head" in tab.page.inner_text(".tray")
    tab.set(embed="off", shade="argmax").page.click("text=Embed in a blog post")
    tab.page.select_option("#embed-view", "chart")
    offered = tab.settle().page.locator("[name=embed-control]:enabled").all()
    assert [box.get_attribute("value") for box in offered] == ["shift", "prune", "by"]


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
