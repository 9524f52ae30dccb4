"""The HTML of a notebook cell's output: an explanation's summary, or the whole page in a frame.

A notebook that is not trusted loses its scripts, style sheets, classes, frames and inline SVG, and any style
with a variable in it. So the summary has only plain inline styles, and its pictures are images.
"""

import base64
import json
import math
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from tokenfields.explorer.explained import positions
from tokenfields.formats.explanation import StoredExplanation
from tokenfields.formats.report import Position
from tokenfields.page import checkout
from tokenfields.page.assets import PREBUILT
from tokenfields.page.palette import TINTS
from tokenfields.page.slice_picture import SIDE, slice_pictures
from tokenfields.text import excerpt, visible

#: The most bytes in a summary as JSON, which is how a notebook stores it.
_MOST_BYTES = 980_000
#: Tokens are cut to the first of these lengths, in characters, at which the summary fits.
_LABEL_LENGTHS = (18, 10, 6, 3, 1)
_CLOSEST_CALLS = 5
#: Red, green, blue and opacity. Over white or black, they give the ends of the page's scale in that theme.
_COLD, _HOT = np.array([128, 128, 128, 0.1]), np.array([250, 80, 128, 0.57])


class _Place(NamedTuple):
    """A token, with the position before it, whose state predicts it. The first token has none."""

    token: str
    at: int
    choice: Position | None
    agrees: bool
    is_written: bool


def summary_html(text: StoredExplanation) -> str:
    """Render the strip of tokens, the closest calls, and pictures of the closest one."""
    listed = positions(text)
    flipping = [(each["flip_angle_deg"], at) for at, each in enumerate(listed) if each["rival"] is not None]
    closest = [at for _, at in sorted(flipping)[:_CLOSEST_CALLS]]
    pictures = slice_pictures(text, closest[0]) if closest else []
    exact_within = text["positions"][closest[0]].get("reach", math.inf) if closest else math.inf
    for length in _LABEL_LENGTHS:
        html = _render(
            "summary.html",
            text=text,
            positions=listed,
            places=list(_places(text, listed)),
            closest=closest,
            images=[base64.b64encode(picture.svg.encode()).decode() for picture in pictures],
            side=SIDE,
            exact_within=exact_within if pictures and exact_within < pictures[0].extent else None,
            ends=TINTS["flip"],
            length=length,
        )
        if len(json.dumps(html)) <= _MOST_BYTES:
            break
    return html


def frame_html(page: bytes, height: int) -> str:
    """Put a page in a sandboxed frame, which shares no storage or history with the notebook or others."""
    return _render("frame.html", page=page.decode(), height=height)


def _places(text: StoredExplanation, listed: list[Position]) -> Iterator[_Place]:
    tokens, written = [each["token"] for each in listed], text.get("written", len(listed))
    for place, (token, choice) in enumerate(zip([*tokens, "…"], [None, *listed], strict=True)):
        agrees = choice is not None and place < len(tokens) and choice["winner_token"] == token
        yield _Place(token, place - 1, choice, agrees, written <= place < len(tokens))


def _tint(angle: float | None) -> str:
    weakest, strongest = TINTS["flip"]
    within = weakest if angle is None else min(max(angle, strongest), weakest)
    share = math.log(within / weakest) / math.log(strongest / weakest)
    cold, hot = (1 - share) * _COLD[3], share * _HOT[3]
    red, green, blue = (cold * _COLD[:3] + hot * _HOT[:3]) / (cold + hot)
    return f"rgba({red:.0f},{green:.0f},{blue:.0f},{cold + hot:.2f})"


def _degrees(angle: float | None) -> str:
    return "–" if angle is None else f"{angle:#.2g}°" if 0 < angle < 1 else f"{angle:.1f}°"


def _chance(probability: float) -> str:
    if 0.9995 < probability < 1:
        return ">99.9%"
    return f"{probability:.1%}" if probability >= 0.01 else f"{100 * probability:.2g}%"


@cache
def _environment() -> Environment:
    """Load the notebook's templates. They need no built assets, so a checkout shows them without Node."""
    templates = (PREBUILT if PREBUILT.is_dir() else checkout.WEB) / "templates" / "notebook"
    environment = Environment(loader=FileSystemLoader(templates), autoescape=True, undefined=StrictUndefined)
    environment.filters.update(tint=_tint, degrees=_degrees, chance=_chance, visible=visible, excerpt=excerpt)
    return environment


def _render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)
