"""The HTML of a notebook cell's output: an explanation's summary, or the whole page in a frame.

A notebook that is not trusted loses its scripts, style sheets, classes, frames and inline SVG, and any style
with a variable in it. So the summary has only plain inline styles, and its pictures are images.
"""

import base64
import json
import math
from functools import cache

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from tokenfields.explorer.texts.close_calls import close_calls
from tokenfields.explorer.texts.running_text import choice_name, marked_token, turns_of
from tokenfields.formats.report import Position
from tokenfields.models.explaining.explain import Findings
from tokenfields.page import checkout
from tokenfields.page.assets import PREBUILT
from tokenfields.page.pictures.fields_picture import SIDE
from tokenfields.page.pictures.palette import TINTS
from tokenfields.page.pictures.path_picture import path_picture
from tokenfields.page.pictures.slice_picture import degrees, slice_pictures
from tokenfields.text import excerpt

#: The most bytes in a summary as JSON, which is how a notebook stores it.
_MOST_BYTES = 980_000
#: Tokens are cut to the first of these lengths, in characters, at which the summary fits. The last
#: also leaves out what pointing at a token tells.
_LABEL_LENGTHS = (128, 18, 10, 6, 3, 1)
_CLOSEST_CALLS = 5
#: Red, green, blue and opacity. Over white or black, they give the ends of the page's scale in that theme.
_COLD, _HOT = np.array([128, 128, 128, 0.1]), np.array([250, 80, 128, 0.57])


def summary_html(found: Findings) -> str:
    """Render the running text, one path, the closest calls, and the slice at the closest."""
    text, listed, labels = found.outline, found.numbers, found.labels
    closest = close_calls(each["flip_angle_deg"] for each in listed)[:_CLOSEST_CALLS]
    alone = found.alone(closest[0]) if closest else None
    pictures = slice_pictures(alone, 0) if alone else []
    exact_within = alone["positions"][0].get("reach", math.inf) if alone else math.inf
    names, laid_out = [_names(labels, *pair) for pair in enumerate(listed)], turns_of(labels, text)
    view = found.path_view()
    for length in _LABEL_LENGTHS:
        html = render(
            "summary.html",
            text=text,
            positions=listed,
            turns=laid_out,
            names=names,
            closest=closest,
            images=[encoded(picture.svg) for picture in pictures],
            path=view
            and {"at": found.at, "answer": view["answers"][0], "image": encoded(path_picture(view))},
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
    return render("frame.html", page=page.decode(), height=height)


def encoded(svg: str) -> str:
    return base64.b64encode(svg.encode()).decode()


def _names(labels: list[str], at: int, position: Position) -> list[str]:
    """Name the token on which a position is marked, its winner and any rival."""
    choices = (label for label in (position["winner_token"], position["rival_token"]) if label is not None)
    return [marked_token(labels, at), *(choice_name(labels, at, label) for label in choices)]


def _ground(angles: list[float | None]) -> str:
    """Return a run's background. A character that several tokens share has a stripe for each."""
    if len(angles) == 1:
        return _tint(angles[0])
    stripes = (
        f"{_tint(angle)} {edge / len(angles):.0%}" for k, angle in enumerate(angles) for edge in (k, k + 1)
    )
    return f"linear-gradient(to right,{','.join(stripes)})"


def _lines(words: str, length: int) -> str:
    """Cut a run to a length, and make its line breaks visible."""
    return (words if len(words) <= length else words[: length - 1] + "…").replace("\n", "↵\n")


def _tint(angle: float | None) -> str:
    weakest, strongest = TINTS["flip"]
    within = weakest if angle is None else min(max(angle, strongest), weakest)
    share = (math.log(within / weakest) / math.log(strongest / weakest)) ** 2  # only close calls stand out
    cold, hot = (1 - share) * _COLD[3], share * _HOT[3]
    red, green, blue = (cold * _COLD[:3] + hot * _HOT[:3]) / (cold + hot)
    return f"rgba({red:.0f},{green:.0f},{blue:.0f},{cold + hot:.2f})"


def _degrees(angle: float | None) -> str:
    return "–" if angle is None else degrees(angle)


def _chance(probability: float) -> str:
    if 0.9995 < probability < 1:
        return ">99.9%"
    if 0 < probability < 1e-5:
        return "<0.001%"
    return f"{probability:.1%}" if probability >= 0.01 else f"{100 * probability:.2g}%"


@cache
def _environment() -> Environment:
    """Load the notebook's templates. They need no built assets, so a checkout shows them without Node."""
    templates = (PREBUILT if PREBUILT.is_dir() else checkout.WEB) / "templates" / "notebook"
    environment = Environment(loader=FileSystemLoader(templates), autoescape=True, undefined=StrictUndefined)
    environment.filters.update(tint=_tint, ground=_ground, lines=_lines)
    environment.filters.update(degrees=_degrees, chance=_chance, excerpt=excerpt)
    return environment


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)
