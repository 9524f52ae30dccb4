"""Driving the built page in Chromium, and the projections' formulas to check it against."""

import base64
import json
import re
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np

DESKTOP = {"viewport": {"width": 1440, "height": 900}}
PHONE = {
    "viewport": {"width": 390, "height": 844},
    "device_scale_factor": 2,
    "has_touch": True,
    "is_mobile": True,
}

# A wait ends as soon as its condition holds, so this only has to outlast Python's start on a busy machine.
PATIENCE_SECONDS = 180

_TWO_FRAMES = "new Promise(requestAnimationFrame).then(() => new Promise(requestAnimationFrame))"
_DECODE = """async (text) => {
  const image = await createImageBitmap(new Blob([Uint8Array.from(atob(text), (c) => c.charCodeAt(0))]));
  const context = new OffscreenCanvas(image.width, image.height).getContext("2d");
  context.drawImage(image, 0, 0);
  const reader = new FileReader();
  reader.readAsDataURL(new Blob([context.getImageData(0, 0, image.width, image.height).data]));
  await new Promise((resolve) => { reader.onload = resolve; });
  return [image.height, image.width, reader.result.split(",")[1]];
}"""

# Presses whatever a reader must press to get at the first of these nodes that is in the present section.
_OPEN = """async (nodes) => {
  if (nodes.some((node) => node.checkVisibility())) return;
  const tabOf = (node) => document.querySelector(`[aria-controls="${node.closest(".panel[id]")?.id}"]`);
  const node = nodes.find((each) => each.closest("[popover]") || (tabOf(each) ?? each.closest("details"))
    ?.closest(".column > *")?.checkVisibility());
  if (!node) return;
  if (node.closest("#sharing:not(:popover-open)")) document.querySelector("[popovertarget]").click();
  if (tabOf(node)?.ariaExpanded === "false") tabOf(node).click();
  for (let fold = node.closest("details"); fold; fold = fold.parentElement.closest("details"))
    if (!fold.open && !fold.firstElementChild.contains(node)) fold.firstElementChild.click();
  if (document.documentElement.dataset.engine === "ready") await tokenfields.settled().catch(() => {});
}"""


_PLAIN = str.maketrans("−⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "--0123456789", ",")


def number(text):
    return float(re.search(r"-?[\d.]+(e-?\d+)?", text.replace("×10", "e").translate(_PLAIN))[0])


def vector(longitude, latitude):
    longitude, latitude = np.radians([longitude, latitude])
    return np.array(
        [*(np.cos(latitude) * np.array([np.cos(longitude), np.sin(longitude)])), np.sin(latitude)]
    )


def degrees_between(a, b):
    return np.degrees(np.arctan2(np.linalg.norm(np.cross(a, b)), np.dot(a, b)))


def axes(settings, view):
    """The directions that face the reader, point right and point up."""
    (longitude, latitude), roll = (settings["view"], settings["roll"]) if view == "globe" else ((0, 0), 0)
    toward, east = vector(longitude, latitude), vector(longitude + 90, 0)
    north, cos, sin = np.cross(toward, east), np.cos(np.radians(roll)), np.sin(np.radians(roll))
    return np.array([toward, cos * east - sin * north, sin * east + cos * north])


def states_at(settings, view, across, up):
    """The unit states at places in a view, which are in units of its disc's radius."""
    if view == "globe":
        across, up = across / settings["zoom"], up / settings["zoom"]
        local = [np.sqrt(np.maximum(1 - across**2 - up**2, 0)), across, up]
    else:
        squared = np.minimum(across**2 + up**2, 1)
        local = [1 - 2 * squared, 2 * np.sqrt(1 - squared) * across, 2 * np.sqrt(1 - squared) * up]
    return np.stack(local, axis=-1) @ axes(settings, view)


def points_of(report):
    tokens = report["tokens"]
    return np.array([token["point"] for token in tokens]), np.array(
        [token.get("bias", 0) for token in tokens]
    )


def column(report, name):
    return np.array([token[name] for token in report["tokens"]])


class Explorable:
    """One tab. `problems` collects script and console errors, and `requests` every address asked for."""

    def __init__(self, context, address):
        self.page, self.problems, self.requests = context.new_page(), [], []
        self.page.set_default_timeout(PATIENCE_SECONDS * 1000)
        self.address = address.as_uri() if isinstance(address, Path) else address
        self.page.on("pageerror", lambda error: self.problems.append(str(error)))
        self.page.on("console", lambda note: note.type == "error" and self.problems.append(note.text))
        self.page.on("request", lambda request: self.requests.append(request.url))

    def load(self, fragment="", engine="ready"):
        self.page.goto("about:blank")
        self.page.goto(self.address + fragment)
        if engine != "loading":
            self.page.wait_for_selector("html:not([data-engine=loading])", state="attached")
        assert self.page.get_attribute("html", "data-engine") == engine, self.alert()
        return self.settle() if engine == "ready" else self

    def follow(self, fragment):
        """Edit the address, as a reader would."""
        self.page.evaluate(
            """(hash) => new Promise((resolve) => {
              history.replaceState(null, "", "#elsewhere");
              addEventListener("hashchange", () => setTimeout(resolve), { once: true });
              location.hash = hash;
            })""",
            fragment,
        )
        self.page.evaluate("tokenfields.settled().catch(() => tokenfields.settled())")
        return self

    def set(self, **values):
        self.page.evaluate("(values) => tokenfields.set(values)", values)
        return self.settle()

    def settle(self):
        self.page.evaluate("tokenfields.settled()")
        return self

    def until(self, condition):
        """Wait for a JavaScript condition. Playwright's own way needs `eval`, which the page forbids."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not self.page.evaluate(condition):
            assert time.monotonic() < deadline, condition
            time.sleep(0.02)

    def settings(self):
        return self.page.evaluate("tokenfields.settings()")

    def report(self):
        return json.loads(self.page.evaluate("tokenfields.report().then(JSON.stringify)"))

    def link(self):
        return self.page.evaluate("tokenfields.link()")

    def out(self, name):
        """The text of a readout in the panels."""
        return self.settle().page.locator(f'[data-out="{name}"]').last.text_content()

    def alert(self):
        return self.page.locator("[role=alert]").text_content()

    def press(self, name):
        self.reach(self.page.get_by_role("button", name=name, exact=True, include_hidden=True)).click()
        return self.settle()

    def reach(self, target):
        """Open the menu, panel or fold that holds an element, and return the element."""
        nodes = self.page.locator(target) if isinstance(target, str) else target
        nodes.evaluate_all(_OPEN)
        return nodes.locator("visible=true").first

    def show(self, *figures):
        """Put these figures on the stage, unless they are there."""
        if not all(self.page.is_visible(f".stage [data-name={name}]") for name in figures):
            self.set(figures=",".join(figures))
        return self

    def download(self, selector):
        with self.page.expect_download() as saved:
            self.reach(selector).click()
        return saved.value.path().read_bytes()

    @contextmanager
    def showing(self, figure):
        """Put a figure of the stage in sight for a moment, if it is put away."""
        before = self.settings()["figures"]
        is_away = self.page.locator(f".stage [data-name={figure}][hidden]").count()
        if is_away:
            self.set(figures=f"globe,{figure}")
        yield
        if is_away:
            self.set(figures=before)

    def export(self, figure, kind):
        with self.showing(figure):
            return self.download(f"[data-which={figure}][data-format={kind}]")

    def disc(self, view):
        """The centre and radius of a view on the screen."""
        box = self.page.locator(f"[data-view={view}]").bounding_box()
        return np.array([box["x"], box["y"]]) + box["width"] / 2, box["width"] / 2 - 1

    def pixel_of(self, view, point):
        settings, (centre, radius) = self.settings(), self.disc(view)
        depth, across, up = axes(settings, view) @ point / np.linalg.norm(point)
        stretch = settings["zoom"] if view == "globe" else 1 / np.sqrt(2 + 2 * depth)
        return centre + radius * stretch * np.array([across, -up])

    def state_under(self, view, pixel):
        centre, radius = self.disc(view)
        across, down = (pixel - centre) / radius
        return states_at(self.settings(), view, across, -down)

    def drag(self, start, end, release=True):
        mouse = self.page.mouse
        mouse.move(*start)
        mouse.down()
        mouse.move(*end, steps=5)
        if release:
            mouse.up()
        return self.settle()

    def decode(self, png):
        """An image's RGBA values, shape (rows, columns, 4)."""
        rows, columns, text = self.page.evaluate(_DECODE, base64.b64encode(png).decode())
        return np.frombuffer(base64.b64decode(text), np.uint8).reshape(rows, columns, 4).astype(int)

    def picture(self, name):
        """What a view or figure looks like on the screen. One that is put away is shown for the moment."""
        with self.showing(name):
            return self._photograph(name)

    def _photograph(self, name):
        target = self.page.locator(f"[data-view={name}], [data-figure={name}]")
        target.scroll_into_view_if_needed()
        self.page.evaluate(_TWO_FRAMES)  # a figure is brought up to date as it comes into sight
        # Browsers paint a canvas on whole pixels, wherever its box lies.
        box = {key: int(value + 0.5) for key, value in target.bounding_box().items()}
        png = self.page.screenshot(clip=box, style=".corner, .messages { visibility: hidden }")
        return self.decode(png)[..., :3]
