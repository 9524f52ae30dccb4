"""The slice around one state of an explained text, as SVG images that need no script and no style sheet.

The projection is azimuthal equidistant, so every angle from the state is true to one scale.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.ndimage import binary_dilation, distance_transform_edt

from tokenfields.explorer import quantities
from tokenfields.explorer.scene import Scene
from tokenfields.formats.explanation import StoredExplanation
from tokenfields.formats.position_link import LINKED_TEXT, border_angles
from tokenfields.formats.settings import Settings
from tokenfields.formats.source import Source
from tokenfields.geometry.arrays import Bools, Floats, Ints, norm
from tokenfields.geometry.cells.rings import refined_rings, signed_area
from tokenfields.geometry.cells.winners import winners
from tokenfields.page.pictures.palette import INK, PALETTE, PAPER, STATE, svg_text
from tokenfields.text import excerpt, visible

#: These are in pixels: a picture's side, the shortest visible arrow, and the step of the labels' grid.
SIDE, _SHORTEST_ARROW, _STEP = 300, 16, 3
_HALF = SIDE // 2
#: The least reach, in radians. The stored rows' digits decide nothing finer.
_LEAST_REACH = 1e-6
#: A border through the state's antipode has no place in the projection, so the centre is a little off.
_NUDGE = np.array([0, 3e-10, 1e-10])
_LETTER_WIDTH = 7.5


class Picture(NamedTuple):
    svg: str
    #: The angle from the state to a corner, in degrees.
    extent: float


def slice_pictures(text: StoredExplanation, at: int) -> list[Picture]:
    """Draw the two nearest borders, and a close-up too if the arrow to the flip is too short to see."""
    drawing = _Drawing(text, at)
    reach = drawing.reach_of_two_borders()
    closer = max(3 * drawing.flip, _LEAST_REACH)
    needs_close_up = drawing.flip / reach * _HALF < _SHORTEST_ARROW and 2 * closer < reach
    reaches = [reach, closer] if needs_close_up else [reach]
    return [Picture(drawing.svg(r), math.degrees(r) * 2**0.5) for r in reaches]


def degrees(angle: float) -> str:
    """Write an angle with two digits or more, and without an exponent."""
    return f"{angle:.{1 - math.floor(math.log10(angle)) if 1e-6 < angle < 1 else 1}f}°"


def _flat(points: Floats) -> Floats:
    across = (points + _NUDGE)[:, 1:]
    length = np.maximum(norm(across), 1e-300)
    flat: Floats = across * (np.arctan2(length, points[:, 0]) / length)[:, None]
    return flat


def _too_coarse(_arc: Ints, first: Floats, middle: Floats, last: Floats) -> Bools:
    """Mark steps that are too long for their distance from the state, so outlines serve at any zoom."""
    coarse: Bools = norm(_flat(first) - _flat(last)) > 0.1 * norm(_flat(middle)) + 0.01 * _LEAST_REACH
    return coarse


class _Drawing:
    """Draws one position. A `reach` is the angle from the state to the middle of a side, in radians."""

    def __init__(self, text: StoredExplanation, at: int) -> None:
        scene = Scene(Settings(vocab=LINKED_TEXT, at=at), {LINKED_TEXT: Source.explaining(text)})
        self.position = text["positions"][at]
        self.flip = math.radians(self.position["flip"][1])
        self.vocabulary, self.colours = scene.get(quantities.vocabulary), scene.get(quantities.colours)
        rings = refined_rings(self.vocabulary.cells.borders, _too_coarse)
        self.outlines = {row: list(map(_flat, found)) for row, found in rings.items()}

    def reach_of_two_borders(self) -> float:
        angles = np.sort(border_angles(self.position)[self.vocabulary.cells.neighbours(0)])[:2]
        reach = max(1.7 * float(angles.max(initial=self.flip)), _LEAST_REACH)
        # A third field may hide the nearest part of the second border.
        while reach < math.pi:
            owners = self._owners(reach)
            if len(set(owners[binary_dilation(owners == 0)].tolist()) - {0, -1}) >= len(angles):
                return reach * 1.2
            reach *= 1.3
        return math.pi

    def svg(self, reach: float) -> str:
        way = self.flip / reach * _HALF
        tip = min(8, way / 2)
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{SIDE}" height="{SIDE}" '
            f'viewBox="{-_HALF} {-_HALF} {SIDE} {SIDE}" font-family="sans-serif" font-size="13" '
            f'fill="{INK}" stroke-linejoin="round">'
            f'<circle r="{SIDE}" fill="{PAPER}"/>'
            f'<g stroke="{INK}" fill-rule="evenodd">{"".join(self._fields(reach))}</g>'
            f'<g text-anchor="middle">{"".join(self._labels(reach, way))}</g>'
            f'<path id="way" d="M0,0H{way:.1f}m{-tip:.1f},{-tip / 2:.1f}l{tip:.1f},{tip / 2:.1f} '
            f'{-tip:.1f},{tip / 2:.1f}" fill="none" stroke="{STATE}" stroke-width="2"/>'
            f'<text id="angle" x="{way / 2:.0f}" y="-9" text-anchor="middle" font-weight="bold" '
            f'fill="{STATE}" stroke="{PAPER}" stroke-width="3" paint-order="stroke">'
            f"{degrees(self.position['flip'][1])}</text>"
            f'<circle r="4" fill="{STATE}" stroke="{PAPER}" stroke-width="1.5"/>{_scale_bar(reach)}</svg>'
        )

    def _fields(self, reach: float) -> Iterator[str]:
        far = min(2 * reach, math.pi)
        for row, rings in self.outlines.items():
            if row and all(norm(ring).min() > far for ring in rings):
                continue
            # What lies beyond the picture is drawn in towards it, which keeps the numbers short.
            near = [ring * (far / np.maximum(norm(ring), far))[:, None] * _HALF / reach for ring in rings]
            path = "".join("M" + " ".join(f"{x:.1f},{-y:.1f}" for x, y in ring) + "Z" for ring in near)
            if sum(map(signed_area, rings)) < 0:  # the field of the state's antipode is inside out
                rim = f"{far * _HALF / reach:.1f}"
                path += f"M{rim},0A{rim},{rim} 0 0 0 -{rim},0A{rim},{rim} 0 0 0 {rim},0Z"
            token, colour = self.position["ids"][row], PALETTE[self.colours[row]]
            yield f'<path data-id="{token}" d="{path}" fill="{colour}"/>'

    def _owners(self, reach: float) -> Ints:
        """The winning row at each place of the grid, or -1 off the sphere."""
        x, y = _grid() * reach / _HALF
        angle = np.hypot(x, y)
        shrink = np.sinc(angle / math.pi)
        states = np.stack([np.cos(angle), x * shrink, -y * shrink], axis=-1).reshape(-1, 3)
        found = winners(self.vocabulary.points, self.vocabulary.bias, states).reshape(x.shape)
        return np.where(angle <= math.pi, found, -1)

    def _labels(self, reach: float, way: float) -> Iterator[str]:
        """Place each label where its field has most room, clear of the arrow, its angle and the scale."""
        owners, (x, y) = self._owners(reach), _grid()
        owners[(abs(y) < 7) & (x > -7) & (x < way + 3)] = -1
        owners[(abs(y + 13) < 9) & (abs(x - way / 2) < 28)] = -1
        owners[(y > _HALF - 34) & (x < 110 - _HALF)] = -1
        for row in set(owners.ravel().tolist()) - {-1}:
            label = excerpt(visible(self.position["labels"][row]), 14)
            label = label if any(map(str.isalnum, label)) else f"“{label}”"  # a lone comma is only a speck
            width = _LETTER_WIDTH * len(label)
            # Room is measured in halves of the label's height and width.
            room = distance_transform_edt(np.pad(owners == row, 1), (_STEP / 8, 2 * _STEP / width))[
                1:-1, 1:-1
            ]
            if room.max() >= 1 or row in (0, self.position["flip"][0]):
                best = np.unravel_index(room.argmax(), room.shape)
                weight = ' font-weight="bold"' if row == 0 else ""
                yield f'<text x="{x[best]:.0f}" y="{y[best] + 4:.0f}"{weight}>{svg_text(label)}</text>'


def _grid() -> Floats:
    """The x and the downward y of evenly spaced pixels."""
    return np.array(np.meshgrid(*[np.arange(_STEP / 2 - _HALF, _HALF, _STEP)] * 2))


def _scale_bar(reach: float) -> str:
    most = math.degrees(reach) * 0.6
    power = 10.0 ** math.floor(math.log10(most))
    angle = max(step * power for step in (1, 2, 5) if step * power <= most * (1 + 1e-9))
    length, left, low = math.radians(angle) / reach * _HALF, 10 - _HALF, _HALF - 10
    return (
        f'<rect x="{left - 5}" y="{low - 22}" width="{max(length, 56) + 10:.0f}" height="27" rx="4" '
        f'fill="{PAPER}" opacity="0.85"/>'
        f'<path id="scale" d="M{left},{low - 4}v4h{length:.1f}v-4" fill="none" stroke="{INK}"/>'
        f'<text x="{left + 2}" y="{low - 7}" font-size="12">{angle:g}°</text>'
    )
