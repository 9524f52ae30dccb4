"""An explanation's summary, on slices whose fields and angles are known in closed form or by brute force."""

import base64
import json
import math
import re
from html import unescape
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest
from support.passages import explained

from tokenfields.explorer.texts.explained import positions
from tokenfields.formats.explanation import labels_of
from tokenfields.page import cell
from tokenfields.page.cell import frame_html
from tokenfields.page.pictures.slice_picture import slice_pictures


def summary_html(stored):
    """The summary of findings whose slices are these."""
    found = SimpleNamespace(outline=stored, numbers=positions(stored), labels=labels_of(stored))
    found.alone, found.path_view = lambda at: stored | {"positions": [stored["positions"][at]]}, lambda: None
    return cell.summary_html(found)


def position(rows, bias=None, flip=None, labels=None, token="a"):
    """The first row wins at (1, 0, 0), and `flip` is the angle to the second's field."""
    table = np.column_stack([rows, np.zeros(len(rows)) if bias is None else bias])
    x, y, z, b = (table - table[0]).T
    return {
        "token": token,
        "id": 0,
        "chances": [0.5, 0.25],
        "flip": [] if flip is None else [1, flip],
        "ids": list(range(len(rows))),
        "labels": labels or [f"t{row}" for row in range(len(rows))],
        "winner": table[0].tolist(),
        "rows": np.array([-x - b, y, z, b]).tolist(),
        "mean": [0, 0, 0],
        "rest": [],
    }


def corner(first, second=20.0, **words):
    """Between unit rows a border lies halfway: `first` degrees to the right, and `second` degrees up."""
    a, b = np.radians([2 * first, 2 * second])
    rows = [[1, 0, 0], [np.cos(a), np.sin(a), 0], [np.cos(b), 0, np.sin(b)], [-1, -0.3, -0.2]]
    return position(rows, flip=first, **words)


def text(*positions, **more):
    return {
        "explanation": 1,
        "model": "m",
        "size": 99,
        "dimension": 8,
        "beta": 1.0,
        "positions": positions,
    } | more


class Drawn:
    """A picture, measured by its own scale bar."""

    def __init__(self, svg):
        root = ElementTree.fromstring(svg)
        paths = {
            path.get("id") or int(path.get("data-id")): path.get("d") for path in root.iterfind(".//{*}path")
        }
        *labels, angle, scale = root.iterfind(".//{*}text")
        self.angle = angle.text
        self.labels = {label.text: (float(label.get("x")), float(label.get("y")) - 4) for label in labels}
        self.per_pixel = float(scale.text.removesuffix("°")) / float(
            re.search(r"h([\d.]+)", paths.pop("scale"))[1]
        )
        self.arrow = float(re.search(r"H([\d.]+)", paths.pop("way"))[1])
        self.fields = paths

    def owners(self, x, y):
        """The fields whose outlines enclose a pixel, by the even-odd rule."""
        found = []
        for row, path in self.fields.items():
            crossings = 0
            for ring in path.split("M")[1:]:
                if "A" in ring:
                    crossings += math.hypot(x, y) < float(ring.split(",")[0])
                    continue
                a = np.array([point.split(",") for point in ring.removesuffix("Z").split()], dtype=float)
                b = np.roll(a, 1, axis=0)
                cut = (a[:, 1] > y) != (b[:, 1] > y)
                (ax, ay), (bx, by) = a[cut].T, b[cut].T
                crossings += (ax + (y - ay) * (bx - ax) / (by - ay) > x).sum()
            found += [row] * int(crossings % 2)
        return found


@pytest.mark.parametrize(("first", "second"), [(10, 20), (0.5, 0.6), (0.002, 0.004), (40, 60)])
def test_the_borders_the_arrow_and_the_labels_are_where_the_scale_says(first, second):
    (picture,) = slice_pictures(text(corner(first, second)), 0)
    drawn = Drawn(picture.svg)
    right, up = first / drawn.per_pixel, second / drawn.per_pixel
    assert drawn.arrow == pytest.approx(right, abs=0.3)
    assert float(drawn.angle.removesuffix("°")) == first
    assert 50 < up < 100
    pixels = [(right - 1, 0), (right + 1, 0), (0, 1 - up), (0, -1 - up)]
    assert [drawn.owners(*pixel) for pixel in pixels] == [[0], [1], [0], [2]]
    assert [drawn.owners(*drawn.labels[f"t{row}"]) for row in range(3)] == [[0], [1], [2]]


def test_a_flip_too_small_to_see_gets_a_closer_picture():
    wide, close = (Drawn(picture.svg) for picture in slice_pictures(text(corner(0.003, 2)), 0))
    assert wide.owners(0, -1 - 2 / wide.per_pixel) == [2]
    assert close.arrow == pytest.approx(0.003 / close.per_pixel, abs=0.3)
    assert [close.owners(close.arrow + step, 0) for step in (-1, 1)] == [[0], [1]]


def test_a_state_exactly_on_a_border():
    tie = position([[1, 0, 0], [1, 1, 0], [0.8, 0, 1], [0.5, 0.5, -2]], flip=0.0)
    for picture in slice_pictures(text(tie), 0):
        assert [Drawn(picture.svg).owners(x, 3) for x in (-20, 20)] == [[0], [1]]


@pytest.mark.parametrize("seed", range(12))
def test_every_pixel_has_the_argmax(seed):
    random = np.random.default_rng(seed)
    count = [2, 3, 5, 60][seed % 4]
    rows, bias = random.normal(size=(count, 3)), random.normal(size=count) * 0.3 * (seed > 3)
    order = np.argsort(-rows[:, 0] - bias)
    rows, bias = rows[order], bias[order]
    drawn = Drawn(slice_pictures(text(position(rows, bias, flip=5.0)), 0)[0].svg)

    def argmax(x, y):
        angle, way = math.radians(math.hypot(x, y) * drawn.per_pixel), math.atan2(-y, x)
        state = [math.cos(angle), math.sin(angle) * math.cos(way), math.sin(angle) * math.sin(way)]
        return int((rows @ state + bias).argmax()) if angle < math.pi else None

    around = [(0, 0), (2, 0), (-2, 0), (0, 2), (0, -2)]
    pixels = [
        (x, y)
        for x, y in random.uniform(-150, 150, (300, 2))
        if len({argmax(x + i, y + j) for i, j in around}) == 1
    ]
    expected = [[] if (row := argmax(*pixel)) is None else [row] for pixel in pixels]
    assert [drawn.owners(*pixel) for pixel in pixels] == expected
    assert len({row for found in expected for row in found}) >= min(count, 2)


def pictures(html):
    return [Drawn(base64.b64decode(data)) for data in re.findall(r"base64,([^\"]*)", html)]


def test_a_token_shows_the_choice_in_its_place_and_the_closest_is_drawn():
    steps = [corner(5, token="a"), corner(0.2, 0.3, token="t0"), corner(2, token="c"), corner(1, token="d")]
    html = summary_html(text(*steps, written=3))
    cells = re.findall(r'rgba\(([^)]*)\)" title="Position (\d+)[^"]*of (.*?) away[^"]*">(.*?)</span>', html)
    assert [cell[1:] for cell in cells] == [
        ("0", "5.0°", "t0"),
        ("1", "0.20°", "c"),
        ("2", "2.0°", "<u>d</u>"),
        ("3", "1.0°", "…"),
    ]
    assert re.findall(r"<tr><td>(\d+)", html) == ["1", "3", "2", "0"]
    (drawn,) = pictures(html)
    assert drawn.arrow * drawn.per_pixel == pytest.approx(0.2, rel=0.01)
    # 0.2° is halfway along the logarithmic scale, which gives a quarter of --heat over white.
    *colour, opacity = map(float, cells[1][0].split(","))
    quarter = (3 * np.array([0xF3, 0xF4, 0xF2]) + np.array([0xF7, 0xA1, 0xB5])) / 4
    assert opacity * np.array(colour) + (1 - opacity) * 255 == pytest.approx(quarter, abs=4)


def test_markup_and_unprintable_characters_stay_text():
    nasty = '"><i>&\0\ud800\uffff'
    html = summary_html(
        text(*[corner(5, labels=[nasty[:6], nasty[6:7], nasty[7:], "x"], token=nasty)] * 2, model=nasty)
    )
    assert "<i>" not in html
    assert '"><i>&\\x00\\ud800' in unescape(html)
    assert {'"><i>&', "\\x00", "\\ud800\ufffd"} <= set(pictures(html)[0].labels)


@pytest.mark.parametrize(
    ("label", "whole"), [(" understanding", True), ('"' * 99, False), ("\\" * 99, False), ("😀" * 99, False)]
)
def test_the_longest_text_stays_under_a_megabyte(label, whole):
    step = corner(0.0123, labels=["w" + label] * 4, token=label)
    html = summary_html(text(*[step] * 2048, written=1))
    assert len(json.dumps(html)) < 1_000_000
    assert html.count(" title=") == 2048
    assert (html.count("<u> understanding</u>") == 2047) == whole


def test_the_longest_text_of_split_characters_stays_under_a_megabyte():
    steps = [corner(0.0123, labels=["😀" * 9] * 4, token="<0x98><0x80>😀<0xF0><0x9F>")] * 2048
    html = summary_html(text(*steps[1:], corner(1, token="<0x98><0x80>😀"), written=1))
    assert len(json.dumps(html)) < 1_000_000
    assert html.count("😀</u>") == 2 * 2047


def test_a_chat_is_running_text_in_which_a_shared_character_tells_of_each_token():
    labels = ["<|user|>", "Hi", " <0xF0><0x9F>", "<0x98><0x80>", "\n", "<|assistant|>", "Yes"]
    html = summary_html(text(*(corner(1, token=label) for label in labels)))
    strip = re.search(r"<code [^>]*pre-wrap.*?</code>", html, re.DOTALL)[0]
    assert unescape(re.sub("<[^>]*>", "", strip)) == "user<|user|>Hi 😀↵\nassistant<|assistant|>Yes…"
    assert re.findall(r"Position (\d)", re.search('title="([^"]*)">😀', strip)[1]) == ["1", "2"]


def test_with_no_border_or_with_fields_left_out_it_says_so():
    alone = summary_html(text(position([[1, 0, 0]])))
    assert ("no border to draw" in alone, "<img" in alone) == (True, False)
    assert "More than 25.0° from the state" in summary_html(text(corner(10) | {"reach": 25}))
    assert "missing" not in summary_html(text(corner(1, 2) | {"reach": 25}))


def test_a_frame_holds_its_page_unchanged():
    page = '<p title="a\'b">&amp; é</p></iframe>'
    assert unescape(re.search('srcdoc="([^"]*)"', frame_html(page.encode(), 500))[1]) == page


@pytest.mark.parametrize("layers", [6, 60])
def test_a_summary_has_the_path_that_was_asked_about_and_cuts_one_slice(layers):
    found = explained(layers=layers, at=1, versus=[7], label=lambda token: f'<b>"&\uffff{token}')
    html = cell.summary_html(found)
    svg = ElementTree.fromstring(base64.b64decode(re.search(r'base64,(.*?)"', html)[1]))
    assert svg.findtext("{*}title").endswith('ahead of “<b>"&\ufffd7”.')
    assert len(svg.findall("{*}polyline")) == 2 * layers + 1
    assert ('<b>"' not in html, "at position 1," in html, len(found._slicer._cut)) == (True, True, 1)
    # The state is in the winner's field, as far from its two borders as the leads say.
    (left, bottom), (x, y) = (
        [float(dot.get(key)) for key in ("cx", "cy")] for dot in svg.iterfind("{*}circle")
    )
    arrows = [
        np.array(re.split("[ ,]", each.get("points"))[:4], float) for each in svg.iterfind("{*}polyline")
    ]
    pushes = np.array([step.push for step in found.positions[1].path.steps[:-1]])
    scale = np.array([x - left, y - bottom]) / pushes.sum(axis=0)
    assert scale[0] > 0 > scale[1]
    drawn = np.sort([arrow[2:] - arrow[:2] for arrow in arrows], axis=0)
    np.testing.assert_allclose(drawn, np.sort(pushes * scale, axis=0), rtol=0.02, atol=0.15)
