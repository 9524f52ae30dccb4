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
    tab.set(prune=0.3, by="random")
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
