"""A path through the layers as an SVG image that needs no script: its arrows, and a bar for each step."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from tokenfields.explorer.texts.path_view import DIRECT_EFFECTS, signed
from tokenfields.explorer.texts.text_shapes import PathView
from tokenfields.formats.paths import PathStep
from tokenfields.geometry.arrays import Floats
from tokenfields.page.pictures.palette import INK, PALETTE, PAPER, PART_COLOURS, STATE, svg_text

WIDTH, HEIGHT = 760, 372
#: The plane's and the bars' left and right, and the top and bottom that they share.
_PLANE, _BARS, _TOP, _BOTTOM = (46, 346), (404, 748), 44, 304
#: Each side of zero takes at least this share of an axis, so that all three fields are seen.
_LEAST_SHARE = 0.26
_MUTED = "#5d6370"
_KEY = {"attention": "attention", "mlp": "MLP", "block": "whole layer"}

Scale = Callable[[float], float]


def path_picture(view: PathView) -> str:
    """Draw the path. Its bars are the pushes against the first rival."""
    caption = f"Each arrow and bar is one step, in logits. {DIRECT_EFFECTS}"
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{HEIGHT}" '
        f'viewBox="0 0 {WIDTH} {HEIGHT}" font-family="sans-serif" font-size="11" fill="{INK}" '
        f'stroke-linejoin="round" stroke-linecap="round"><title>{svg_text(view["answers"][0])}</title>'
        f'<rect width="{WIDTH}" height="{HEIGHT}" fill="{PAPER}"/>'
        + _text(12, 22, view["answers"][0], 'font-size="15" font-weight="bold"')
        + "".join([*_plane(view), *_bars(view)])
        + _text(12, HEIGHT - 9, caption, f'fill="{_MUTED}"')
        + "</svg>"
    )


def _plane(view: PathView) -> Iterator[str]:
    leads = np.cumsum([[0, 0], *(step["push"] for step in view["steps"])], axis=0)
    (left, right), (low, high) = (_span(column) for column in leads.T)
    x, y = _scale((left, right), _PLANE), _scale((low, high), (_BOTTOM, _TOP))
    far = max(left, low)  # The rivals' border leaves the picture here.
    fields = (
        [(0, 0), (right, 0), (right, high), (0, high)],
        [(0, 0), (0, high), (left, high), (left, far), (far, far)],
        [(0, 0), (right, 0), (right, low), (far, low), (far, far)],
    )
    for corners, colour in zip(fields, view["colours"], strict=True):
        points = " ".join(f"{x(u):.1f},{y(v):.1f}" for u, v in corners)
        yield f'<polygon points="{points}" fill="{PALETTE[colour]}" stroke="{INK}" stroke-width="0.7"/>'
    winner, first, second = view["names"]
    yield _text(_PLANE[1] - 6, _TOP + 16, winner, 'font-size="13" font-weight="bold" text-anchor="end"')
    yield _text(_PLANE[0] + 6, _TOP + 16, first, 'font-size="13"')
    yield _text(_PLANE[1] - 6, _BOTTOM - 8, second, 'font-size="13" text-anchor="end"')
    yield from (
        _text(x(tick), _BOTTOM + 14, _number(tick), 'text-anchor="middle"') for tick in _ticks(left, right)
    )
    yield _text(sum(_PLANE) / 2, _BOTTOM + 30, f"lead over {first}", 'text-anchor="middle"')
    yield from _upright_axis(_PLANE[0], y, _ticks(low, high), f"lead over {second}")
    places = np.array([(x(u), y(v)) for u, v in leads])
    steps = view["steps"]
    strongest = max(range(len(steps)), key=lambda index: steps[index]["push"][0])
    for index in sorted(range(len(steps)), key=lambda index: index == strongest):
        ink = PART_COLOURS.get(steps[index]["part"], INK)
        yield _arrow(places[index], places[index + 1], ink, 3 if index == strongest else 1.1)
    yield f'<circle cx="{x(0):.1f}" cy="{y(0):.1f}" r="3" fill="{PAPER}" stroke="{INK}"/>'
    yield f'<circle cx="{places[-1, 0]:.1f}" cy="{places[-1, 1]:.1f}" r="4" fill="{STATE}" stroke="{PAPER}"/>'
    yield _arrow_name(steps[strongest], places, strongest)


def _arrow(start: Floats, end: Floats, colour: str, weight: float) -> str:
    length = math.dist(start, end)
    back = (start - end) * min((4 + 1.8 * weight) / max(length, 1e-9), 0.5)
    side = 0.45 * back[::-1] * [1, -1]
    outline = " ".join(f"{x:.1f},{y:.1f}" for x, y in (start, end, end + back + side, end + back - side, end))
    return f'<polyline points="{outline}" fill="{colour}" stroke="{colour}" stroke-width="{weight}"/>'


def _arrow_name(step: PathStep, places: Floats, index: int) -> str:
    """Name an arrow at that corner of its middle where the name hides least of the path."""
    word = {"mlp": "MLP", "block": "layer"}.get(step["part"], step["part"])
    name = word if step["layer"] is None else f"{word} {step['layer']}"
    half, inked = np.array([3.4 * len(name) + 4, 10]), np.linspace(places[:-1], places[1:], 6).reshape(-1, 2)
    corners = (places[index] + places[index + 1]) / 2 + half * [(1, 1), (1, -1), (-1, 1), (-1, -1)]
    corners[:, 0] = corners[:, 0].clip(_PLANE[0] + half[0], _PLANE[1] - half[0])
    x, y = min(corners, key=lambda corner: (abs(inked - corner) < half - 1).all(axis=1).sum())
    halo = f'stroke="{PAPER}" stroke-width="3" paint-order="stroke"'
    colour = PART_COLOURS.get(step["part"], INK)
    return _text(x, y + 4, name, f'text-anchor="middle" font-weight="bold" fill="{colour}" {halo}')


def _bars(view: PathView) -> Iterator[str]:
    steps, (left, right) = view["steps"], _BARS
    pushes = [step["push"][0] for step in steps]
    room = 0.08 * (max(*pushes, 0) - min(*pushes, 0)) or 1.0
    low, high = min(*pushes, 0) - room, max(*pushes, 0) + room
    y, width = _scale((low, high), (_BOTTOM, _TOP + 18)), (right - left) / len(steps)
    yield from _upright_axis(left, y, _ticks(low, high), f"push towards {view['names'][0]}")
    for index, (step, title) in enumerate(zip(steps, view["titles"], strict=True)):
        top, bottom = sorted((y(0), y(step["push"][0])))
        yield (
            f'<rect x="{left + (index + 0.1) * width:.1f}" y="{top:.1f}" width="{0.8 * width:.1f}" '
            f'height="{bottom - top:.1f}" fill="{PART_COLOURS.get(step["part"], INK)}">'
            f"<title>{title}: {signed(step['push'][0])}</title></rect>"
        )
    yield f'<path d="M{left},{y(0):.1f}H{right}" stroke="{_MUTED}"/>'
    layers = [step["layer"] for step in steps]
    for layer in _ticks(0, max(layer or 0 for layer in layers), most=12):
        if own := [index for index, each in enumerate(layers) if each == layer]:
            middle = left + (own[0] + own[-1] + 1) / 2 * width
            yield _text(middle, _BOTTOM + 14, _number(layer), 'text-anchor="middle"')
    yield _text((left + right) / 2, _BOTTOM + 30, "layer", 'text-anchor="middle"')
    parts = dict.fromkeys(step["part"] for step in steps)
    at = float(left)
    for part in parts:
        yield f'<rect x="{at}" y="{_TOP}" width="8" height="8" fill="{PART_COLOURS.get(part, INK)}"/>'
        yield _text(at + 11, _TOP + 8, _KEY.get(part, part))
        at += 22 + 6.8 * len(_KEY.get(part, part))


def _upright_axis(left: float, y: Scale, ticks: list[float], title: str) -> Iterator[str]:
    yield from (_text(left - 5, y(tick) + 4, _number(tick), 'text-anchor="end"') for tick in ticks)
    turned = f'transform="translate({left - 33},{(_TOP + _BOTTOM) / 2}) rotate(-90)" text-anchor="middle"'
    yield _text(0, 0, title, turned)


def _span(leads: Floats) -> tuple[float, float]:
    extent, odds = float(np.ptp(leads)) or 1.0, _LEAST_SHARE / (1 - _LEAST_SHARE)
    low, high = float(leads.min()) - 0.14 * extent, float(leads.max()) + 0.2 * extent
    return min(low, -high * odds), max(high, -low * odds)


def _scale(domain: tuple[float, float], pixels: tuple[float, float]) -> Scale:
    return lambda value: float(np.interp(value, domain, pixels))


def _ticks(low: float, high: float, most: int = 6) -> list[float]:
    least = (high - low) / most or 1.0
    power = 10.0 ** math.floor(math.log10(least))
    step = next(power * each for each in (1, 2, 5, 10) if power * each >= least)
    return [round(step * count, 12) for count in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _number(value: float) -> str:
    return f"{value:g}".replace("-", "−")


def _text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{svg_text(words)}</text>'
