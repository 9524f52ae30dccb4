"""The mouse, the keyboard and fingers on the figures."""

import numpy as np
import pytest
from support.page import column, degrees_between, points_of, vector

FEATURED = 63  # a token with a large field, in sight on both views


def winner_at(report, state):
    points, bias = points_of(report)
    return int((points @ state + bias).argmax())


@pytest.mark.parametrize("zoom", [1, 40])
def test_the_grabbed_point_stays_under_the_pointer(tab, zoom):
    centre, _ = tab.set(n=3, zoom=zoom).disc("globe")
    for start, end in [((60, -70), (-90, 40)), ((-20, -120), (100, 90)), ((0, 100), (5, -130))]:
        grabbed = tab.state_under("globe", centre + start)
        tab.drag(centre + start, centre + end)
        assert np.linalg.norm(tab.pixel_of("globe", grabbed) - (centre + end)) < 1
    assert tab.settings()["probe"] == [12, 8]


def test_the_wheel_zooms_about_the_pointer_and_then_lets_the_page_scroll(tab):
    pixel = tab.disc("globe")[0].round() + (50, 30)
    under = tab.state_under("globe", pixel)
    tab.page.mouse.move(*pixel)
    tab.page.mouse.wheel(0, -400)
    tab.until("tokenfields.settings().zoom > 2")
    assert np.linalg.norm(tab.pixel_of("globe", under) - pixel) < 1
    tab.press("Reset the view").press("Essay").page.mouse.move(*pixel)
    tab.page.mouse.wheel(0, 300)
    tab.until("scrollY > 0")


@pytest.mark.parametrize("view", ["globe", "map"])
def test_a_click_places_the_probe(tab, view):
    target = vector(55, 30)
    tab.page.mouse.click(*tab.pixel_of(view, target))
    report = tab.report()
    assert degrees_between(report["probe"]["point"], target) < 0.6
    assert report["probe"]["winner"] == winner_at(report, report["probe"]["point"])
    assert report["tokens"][report["probe"]["winner"]]["label"] in tab.out("winner")


@pytest.mark.parametrize("view", ["globe", "map"])
def test_the_probe_drags_and_the_globe_stays(tab, view):
    before = tab.settings()
    tab.drag(tab.pixel_of(view, vector(*before["probe"])), tab.pixel_of(view, vector(50, 50)))
    after = tab.settings()
    assert degrees_between(vector(*after["probe"]), vector(50, 50)) < 0.6
    assert after["view"] == before["view"]


def test_a_dragged_token_takes_its_field_along_and_undoes_in_one_step(tab):
    before = tab.report()
    start, target = points_of(before)[0][FEATURED], vector(-30, -40)
    tab.drag(tab.pixel_of("map", start), tab.pixel_of("map", target), release=False)
    during = tab.report()
    tab.page.mouse.up()
    assert degrees_between(points_of(during)[0][FEATURED], target) < 1
    assert not np.allclose(column(during, "area"), column(before, "area"), atol=1e-3)
    assert f"edits=m{FEATURED}:" in tab.link()
    assert tab.press("Undo").report()["tokens"] == before["tokens"]
    assert tab.press("Redo").report()["tokens"] == during["tokens"]
    assert tab.press("Reset").report()["tokens"] == before["tokens"]
    tab.page.keyboard.press("Control+z")
    assert tab.report()["tokens"] == during["tokens"]


def test_a_turn_that_starts_on_a_dot_offers_undo_on_the_spot(tab):
    start = tab.pixel_of("globe", points_of(tab.report())[0][FEATURED])
    assert tab.drag(start, start + (40, 0)).settings()["edits"]
    tab.page.locator(".messages").get_by_role("button", name="Undo").click()
    assert not tab.settle().settings()["edits"]
    assert not tab.page.locator(".message").count()


def test_a_cluster_centre_drags(tab):
    centres = tab.set(states="clusters").settings()["centres"]
    tab.drag(tab.pixel_of("map", vector(*centres[1])), tab.pixel_of("map", vector(-60, -30)))
    moved = tab.settings()["centres"]
    assert degrees_between(vector(*moved[1]), vector(-60, -30)) < 1
    assert moved[::2] == centres[::2]


def test_the_hull_turns_with_the_globe(tab):
    before = tab.show("globe", "hull").picture("hull")
    assert not np.array_equal(tab.set(view=[100, 0]).picture("hull"), before)
    box = tab.page.locator("[data-figure=hull]").bounding_box()
    tab.drag((box["x"] + 100, box["y"] + 100), (box["x"] + 160, box["y"] + 100))
    assert 70 < tab.settings()["view"][0] < 95


@pytest.mark.parametrize("where", ["globe", "map", "chart", "list"])
def test_hovering_a_token_highlights_it_everywhere(tab, where):
    figures = ("globe", "map" if where == "map" else "chart")
    report = tab.set(probe=[70, -45], view=[70, -20], topic="probe").show(*figures).report()
    largest = int(column(report, "area").argmax())
    chip = tab.page.locator(f'[data-out=top-tokens] [data-token="{largest}"]')
    before = {name: tab.picture(name) for name in figures}
    if where == "list":
        chip.hover()
    elif where == "chart":
        box = tab.page.locator("[data-figure=chart]").bounding_box()
        for x in range(30, 70, 3):
            tab.page.mouse.move(box["x"] + x, box["y"] + 100)
            if "hovered" in tab.settle().page.locator(f'[data-token="{largest}"]').first.get_attribute(
                "class"
            ):
                break
    else:
        tab.page.mouse.move(*tab.pixel_of(where, points_of(report)[0][largest]))
    tab.settle()
    assert "hovered" in chip.get_attribute("class")
    assert not any(np.array_equal(tab.picture(name), picture) for name, picture in before.items())
    tab.page.mouse.down()
    tab.page.mouse.up()
    assert tab.settle().settings()["token"] == largest


def test_the_keyboard_turns_zooms_probes_and_selects(tab):
    keyboard = tab.set(view=[0, 0], probe=[0, 0]).page.keyboard
    tab.page.focus("[data-view=globe]")
    for key in ("ArrowRight", "ArrowUp", "+", "Shift+ArrowLeft", "Enter"):
        keyboard.press(key)
        tab.settle()
    settings = tab.settings()
    assert min(settings["view"]) > 5
    assert settings["zoom"] > 1
    assert settings["probe"][0] < -1
    assert settings["token"] == tab.report()["probe"]["winner"]
    tab.page.focus("[data-view=map]")
    keyboard.press("ArrowDown")
    assert tab.settings()["probe"][1] == pytest.approx(settings["probe"][1] - 2, abs=0.2)


def swipe(phone, *fingers):
    """Moves each finger from its first place to its second."""
    device = phone.page.context.new_cdp_session(phone.page)
    for kind, share in [("touchStart", 0), *(("touchMove", k / 8) for k in range(1, 9))]:
        places = [start + share * (end - start) for start, end in fingers]
        points = [{"x": x, "y": y, "id": k} for k, (x, y) in enumerate(places)]
        device.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        phone.settle()
    device.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    phone.settle()


def test_a_finger_turns_and_probes_and_two_pinch(phone):
    centre, _ = phone.disc("globe")
    grabbed = phone.state_under("globe", centre + (-40, -20))
    swipe(phone, (centre + (-40, -20), centre + (40, -10)))
    assert np.linalg.norm(phone.pixel_of("globe", grabbed) - centre - (40, -10)) < 1.5
    swipe(phone, (centre - (15, 0), centre - (45, 0)), (centre + (15, 0), centre + (45, 0)))
    assert phone.settings()["zoom"] == pytest.approx(3, rel=0.05)
    assert phone.page.evaluate("visualViewport.scale") == 1
    phone.page.touchscreen.tap(*phone.pixel_of("map", vector(-70, -30)))
    assert degrees_between(vector(*phone.settle().settings()["probe"]), vector(-70, -30)) < 2


def test_a_finger_drags_a_dot_of_the_tour_at_once(phone):
    before = phone.follow("#v=1&step=2").settings()
    start = phone.pixel_of("globe", points_of(phone.report())[0][13])
    swipe(phone, (start, start + (30, -10)))
    assert phone.settings()["edits"].startswith("m13:")
    assert phone.settings()["view"] == before["view"]


def test_a_finger_moving_up_the_globe_scrolls_the_page(phone):
    centre, _ = phone.press("Essay").disc("globe")
    swipe(phone, (centre + (30, 40), centre + (30, -90)))
    assert phone.page.evaluate("scrollY") > 40
    assert phone.settings()["view"] == [30, 35]
