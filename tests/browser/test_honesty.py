"""A picture never contradicts its words."""

import itertools
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from support.page import column, number, points_of, vector

from tokenfields.page.pictures.palette import RAMPS

SVG = "{http://www.w3.org/2000/svg}"
NAIVE, PROBE = "#f26a00", "#c2104b"
BLUE, ORANGE = "#1f63c4", "#e86400"


def has(picture, colour, within=6):
    return np.abs(picture[..., :3] - list(bytes.fromhex(colour[1:]))).max(axis=-1) <= within


def drawing(tab, figure):
    return ElementTree.fromstring(tab.export(figure, "svg"))


def words(root):
    return [text.text for text in root.iter(f"{SVG}text") if text.get("fill") != "none"]


def paths(root, **attributes):
    found = root.iter(f"{SVG}path")
    return [
        path.get("d")
        for path in found
        if all(path.get(k.replace("_", "-")) == v for k, v in attributes.items())
    ]


@pytest.mark.parametrize("figure", ["globe", "map", "lengths"])
def test_under_a_shift_the_orange_marks_move_and_nothing_else(tab, figure):
    tab.set(topic="gauge").show("globe", figure)
    colour = ORANGE if figure == "lengths" else NAIVE
    orange, others = [], []
    for shift in (0.02, 0.5, 4):
        orange.append(has(tab.set(shift=shift).picture(figure), colour, 30))
        shapes = drawing(tab, figure).iter()
        others.append([(shape.attrib, shape.text) for shape in shapes if shape.get("fill") != colour])
    assert others[0] == others[1] == others[2]
    for before, after in itertools.pairwise(orange):
        assert (before ^ after).sum() > 3 * (before & after).sum() + 100


@pytest.mark.parametrize("view", ["globe", "map"])
def test_the_first_shift_leaves_fields_dots_and_labels_still_to_the_pixel(tab, view):
    tab.set(topic="gauge").show(view)
    lowest = tab.page.locator(f"[data-view={view}] canvas").first
    before = lowest.evaluate("(canvas) => canvas.toDataURL()")
    assert has(tab.set(shift=1).picture(view), NAIVE).sum() > 100
    assert lowest.evaluate("(canvas) => canvas.toDataURL()") == before


def on_axis(root, heights):
    """Read heights off a chart's upright axis, as a reader would: by its first and last tick."""
    ticks = [text for text in root.iter(f"{SVG}text") if text.get("text-anchor") == "end"]
    grid = re.findall(r"M\S+ ([\d.]+)L", paths(root, stroke_width="0.7")[0])
    (low, high), ends = [number(ticks[k].text) for k in (0, -1)], [float(grid[k]) for k in (0, -1)]
    return low + (np.array(heights, dtype=float) - ends[0]) * (high - low) / (ends[1] - ends[0])


def dots(root, colour):
    """The values of a series of dots from left to right. The first dot is the key's."""
    return on_axis(root, [re.match(r"M\S+ ([\d.]+)", d)[1] for d in paths(root, fill=colour)[1:]])


@pytest.mark.parametrize(
    "values", [{"shift": 4}, {"shift": 30}, {"layout": "cone", "dots": "naive"}], ids=str
)
def test_the_lengths_read_true_on_one_axis(tab, values):
    report, root = tab.set(**values).report(), drawing(tab, "lengths")
    scales = np.linalg.norm(points_of(report)[0], axis=1)
    order = np.argsort(-scales)
    assert dots(root, BLUE) == pytest.approx(scales[order], abs=0.002)
    assert dots(root, ORANGE) == pytest.approx(column(report, "naive_norm")[order], abs=0.002)
    ticks = [number(text.text) for text in root.iter(f"{SVG}text") if text.get("text-anchor") == "end"]
    assert dots(root, ORANGE).max() < max(ticks)


def test_no_scale_moves_with_the_gauge_or_with_pruning(tab):
    still = drawing(tab, "lengths")
    assert len(paths(still, fill=BLUE)) == 65
    assert not paths(still, fill=ORANGE)
    assert "naive norm" not in words(still)
    for values in ({"shift": 4}, {"prune": 0.8, "by": "naive"}):
        assert paths(drawing(tab.set(**values), "lengths"), fill=BLUE) == paths(still, fill=BLUE)


def test_a_column_of_the_lengths_selects_its_token(tab):
    scales = column(tab.set(n=4).report(), "scale")
    chart = tab.show("lengths").page.locator("[data-figure=lengths]")
    chart.scroll_into_view_if_needed()
    box = chart.bounding_box()
    chart.click(position={"x": box["width"] - 12, "y": box["height"] / 2})
    assert tab.settle().settings()["token"] == scales.argmin()


def test_the_area_chart_knows_nothing_of_the_gauge(tab):
    before = ElementTree.tostring(drawing(tab, "chart"))
    assert ElementTree.tostring(drawing(tab.set(shift=2, dots="naive"), "chart")) == before


@pytest.mark.parametrize("prune", [0.5, 1])
def test_the_chart_says_what_its_bars_are_and_shows_each_area_after_pruning(tab, prune):
    plain = words(drawing(tab, "chart"))
    assert "pruned" not in plain
    assert f"{tab.report()['statistics']['unreachable']} with no field" in plain
    root = drawing(tab.set(prune=prune, by="random"), "chart")
    assert {"area", "after pruning", "pruned", "share of the sphere"} <= set(words(root))
    caps = re.findall(r"M\S+ ([\d.]+)L", paths(root, stroke="#1b1f2a", stroke_width="2")[-1])
    kept = column(tab.report(), "kept_area")
    assert np.sort(on_axis(root, caps)) == pytest.approx(100 * np.sort(kept[kept > 0]), abs=0.005)


def test_the_area_chart_of_a_slice_speaks_only_of_the_slice(tab):
    statistics = tab.follow("#v=1&vocab=smollm2/prompts&embed=chart").report()["statistics"]
    with tab.page.expect_download() as saved:
        tab.page.locator("[data-which=chart][data-format=svg]").first.dispatch_event("click")
    said = words(ElementTree.fromstring(saved.value.path().read_bytes()))
    assert {"share of this slice", f"{statistics['unreachable']:,} with no field here"} <= set(said)


def test_a_surfaced_token_has_the_same_words_on_the_map_and_in_the_chart(tab):
    report = tab.follow("#v=1&prune=0.5&by=random&figures=map,chart").report()
    token = report["tokens"][report["statistics"]["surfaced"][0]]
    tab.page.evaluate(
        """() => {
          const write = CanvasRenderingContext2D.prototype.fillText;
          window.written = [];
          CanvasRenderingContext2D.prototype.fillText = function (text, ...rest) {
            written.push(text);
            write.call(this, text, ...rest);
          };
          window.unwatch = () => { CanvasRenderingContext2D.prototype.fillText = write; return written; };
        }"""
    )
    tab.page.mouse.move(*tab.pixel_of("map", np.array(token["point"])))
    tags = [text for text in tab.settle().page.evaluate("unwatch()") if " · " in text and "scale" not in text]
    assert len(tags) >= 2
    for tag in tags:
        name, before, after = re.match(r"(\w+) · (\S+) before pruning, (\S+) after", tag).groups()
        assert (name, before) == (token["label"], "0%")
        assert number(after) == pytest.approx(100 * token["kept_area"], rel=0.05)
    assert len(paths(drawing(tab, "map"), fill="#fff04d")) == len(report["statistics"]["surfaced"]) + 1


def test_pruning_by_naive_norm_says_that_the_shift_changes_the_pruned_set(tab):
    assert "the fields stay" in tab.press("Gauge").page.inner_text("#gauge-panel")
    before = column(tab.set(prune=0.5, by="naive").report(), "pruned")
    after = column(tab.set(shift=2).report(), "pruned")
    assert "the fields stay" not in tab.page.inner_text("#gauge-panel")
    assert f"this shift: {(after & ~before).sum()} tokens" in tab.page.inner_text("#gauge-panel")


def test_numbers_say_which_vocabulary_they_are_of(tab):
    assert "pruning" not in tab.press("Statistics").page.inner_text("#statistics-panel h2")
    report = tab.set(prune=1).report()
    assert "after pruning" in tab.page.inner_text("#statistics-panel h2")
    assert "after pruning" in tab.page.inner_text(".strip")
    tab.page.click("#token-table summary")
    largest = max(report["tokens"], key=lambda token: token["area"])
    *_, area, mass, after = (
        tab.settle().page.locator("[data-out=token-rows] tr").first.locator("td").all_inner_texts()
    )
    assert [number(area), number(mass)] == pytest.approx(
        [100 * largest["area"], 100 * largest["mass"]], abs=0.05
    )
    assert after == ("pruned" if largest["pruned"] else "100%")


@pytest.mark.parametrize("link", ["prune=0.5", "prune=1", "prune=0.5&vocab=smollm2/prompts"])
def test_a_phone_has_room_to_say_that_the_probe_is_after_pruning(phone, link):
    phone.follow(f"#v=1&by=random&topic=probe&{link}")
    line = phone.page.locator(".strip [data-readout=winner]")
    assert line.is_visible()
    assert "after pruning" in line.inner_text().lower()
    assert line.evaluate("(line) => line.scrollWidth - line.clientWidth") == 0


def test_a_slice_says_so_and_has_one_name_for_its_mass(tab):
    tab.follow("#v=1&vocab=smollm2/prompts&by=mass&prune=0.02")
    assert tab.page.input_value("#by") == "calmass"
    assert "Flip angle within this slice" in tab.press("Probe").page.inner_text(".strip")
    assert tab.page.locator(".stage figure:visible").count() == 1
    assert not tab.page.locator(".picker:visible, [data-which=statistics]:visible").count()


@pytest.mark.parametrize("values", [{"n": 1}, {"eps": 0}, {"prune": 1}])
def test_an_empty_band_tints_nothing(tab, values):
    plain = tab.set(**values, topic="brittleness").picture("map")
    assert np.array_equal(tab.set(band=True).picture("map"), plain)


def test_the_key_is_the_same_in_both_themes_and_lists_only_what_is_drawn(tab):
    def key():
        return tab.settle().page.evaluate(
            """Object.fromEntries([...document.querySelectorAll("[data-key]")].map((item) =>
              [item.dataset.key, item.firstChild.toDataURL()]))"""
        )

    light = key()
    assert set(light) == {"probe", "dot", "unreachable"}
    tab.page.emulate_media(color_scheme="dark")
    tab.set(sigma=0, layout="even", bare=True)
    assert set(key()) == {"dot"}
    tab.follow("#v=1")
    assert key() == light


def test_the_rest_of_a_long_key_is_one_click_away(tab):
    entries = tab.follow("#v=1&topic=inspector&token=9&edits=r3").page.locator("[data-key]")
    assert entries.count() == 3
    assert tab.press("6 more").page.evaluate("document.activeElement.textContent") == "fewer"
    assert entries.count() == 9
    tab.press("fewer")
    assert entries.count() == 3


def test_an_export_takes_its_key_along_and_can_leave_the_probe_out(tab):
    tab.set(shade="entropy", prune=0.3, by="random", band=True, topic="vocabulary")
    root = drawing(tab, "map")
    assert {
        "area that changed hands",
        "within ε of a border",
        "unreachable: no field",
        "probe",
        "cone of turns up to ε",
    } <= set(words(root))
    assert f"entropy, 0 to {np.log(64 - 19):.1f} nats" in words(root)
    below = tab.decode(tab.download("[data-which=map][data-format=png]"))[4 * 640 :]
    assert all(has(below, colour).any() for colour in RAMPS["entropy"][::4])
    tab.reach("[data-setting=bare]").check()
    root = drawing(tab.set(band=False), "map")
    assert not paths(root, fill=PROBE) + paths(root, stroke=PROBE)
    assert "globe’s centre" not in words(root)


def test_a_scale_bar_has_a_ground_of_its_own(tab):
    tab.page.emulate_media(color_scheme="dark")
    corner = tab.decode(tab.set(zoom=9).download("[data-which=globe][data-format=png]"))[
        4 * 620 : 4 * 640, :60
    ]
    assert corner[..., 3].min() > 200
    assert np.ptp(corner[..., 0]) > 200


def test_the_probe_and_its_cone_show_at_the_maps_rim(tab):
    bare = tab.follow("#v=1&probe=180,0&view=180,0&bare=1&topic=brittleness").picture("map")
    picture = tab.set(bare=False).picture("map")
    assert has(picture, PROBE, 30).sum() > 2 * len(picture)
    assert (picture != bare).any(axis=-1).sum() > 4 * len(picture)


@pytest.mark.parametrize("up", [15, 25, 35])
def test_the_hover_tag_leaves_the_probe_in_sight(tab, up):
    spot = tab.pixel_of("globe", points_of(tab.report())[0][63]) - (0, up)
    tab.page.mouse.click(*spot)
    centre, radius = tab.settle().disc("globe")
    across, down = (spot - centre + radius + 1).astype(int)
    assert has(tab.picture("globe")[down - 2 : down + 3, across - 2 : across + 3], PROBE).sum() > 15


def test_the_globe_darkens_only_towards_its_edge_and_the_map_not_at_all(tab):
    tab.set(n=1, bare=True)
    for view, least in (("globe", 30), ("map", 0)):
        picture = tab.picture(view).sum(axis=-1)
        middle = len(picture) // 2
        places = np.hypot(*(np.indices(picture.shape) - middle)) / middle
        inner, outer = (
            np.median(picture[(low < places) & (places < high)]) for low, high in ((0, 0.6), (0.9, 0.97))
        )
        assert (inner - outer > least) if least else inner == outer
        assert (picture[places < 0.6] == inner).mean() > 0.85


def test_a_dot_outside_its_field_is_tied_to_it(tab):
    report = tab.set(sigma=0.3, bare=True, view=[0, 0], topic="inspector").report()
    points = points_of(report)[0]
    tethers = [d for d in paths(drawing(tab, "globe"), stroke_width="1.1", opacity="0.9") if "a" in d]
    assert tethers
    for tether in tethers:
        across, down = (
            np.array(re.match(r"M(\S+) (\S+)L(\S+) ([\d.]+)", tether).groups(), float).reshape(2, 2) - 320
        ).T / 319
        start, end = np.column_stack((np.sqrt(1 - across**2 - down**2), across, -down))
        token = (points @ start / np.linalg.norm(points, axis=1)).argmax()
        assert (points @ start).argmax() != token == (points @ end).argmax()


def test_rounding_noise_is_not_printed_as_data(tab):
    x, y, z = points_of(tab.report())[0][63]
    place = np.degrees([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))])
    assert vector(*place) @ [x, y, z] > 0
    tab.set(probe=place.tolist(), beta=5000, shift=1)
    assert not re.search(r"×10⁻\S+(?<!%)(\s|$)", tab.page.text_content("#controls"))
