"""Draw the fields around a state on a slice, as an SVG image that needs no script and no style sheet.

The projection is azimuthal equidistant, so every angle from the state is true to one scale.
"""

import math
from collections.abc import Container, Iterator, Sequence

import numpy as np
from scipy.ndimage import distance_transform_edt

from tokenfields.geometry.arrays import Bools, Floats, Ints, norm
from tokenfields.geometry.cells.rings import refined_rings, signed_area
from tokenfields.geometry.cells.winners import winners
from tokenfields.geometry.vocabulary import Vocabulary
from tokenfields.page.pictures.palette import INK, PALETTE, PAPER, svg_text
from tokenfields.text import excerpt, visible

#: These are in pixels: a picture's side, and the step of the labels' grid.
SIDE, _STEP = 300, 3
HALF = SIDE // 2
#: The least reach, in radians. The stored rows' digits decide nothing finer.
LEAST_REACH = 1e-6
#: A border through the state's antipode has no place in the projection, so the centre is a little off.
_NUDGE = np.array([0, 3e-10, 1e-10])
_LETTER_WIDTH = 7.5


def flat(points: Floats) -> Floats:
    across = (points + _NUDGE)[:, 1:]
    length = np.maximum(norm(across), 1e-300)
    placed: Floats = across * (np.arctan2(length, points[:, 0]) / length)[:, None]
    return placed


def _too_coarse(_arc: Ints, first: Floats, middle: Floats, last: Floats) -> Bools:
    """Mark steps that are too long for their distance from the state, so outlines serve at any zoom."""
    coarse: Bools = norm(flat(first) - flat(last)) > 0.1 * norm(flat(middle)) + 0.01 * LEAST_REACH
    return coarse


class Fields:
    """The state is (1, 0, 0), and row 0 wins there. A `reach` is the angle to a side's middle, in radians."""

    def __init__(
        self, vocabulary: Vocabulary, ids: Sequence[int], names: Sequence[str], colours: Ints
    ) -> None:
        self.vocabulary, self._ids, self._names, self.colours = vocabulary, ids, names, colours
        rings = refined_rings(vocabulary.cells.borders, _too_coarse)
        self.outlines = {row: list(map(flat, found)) for row, found in rings.items()}

    def svg(self, reach: float, marks: str, taken: Bools, always: Container[int]) -> str:
        """`marks` go on top, at the places of the grid that are `taken`. Some rows `always` get a label."""
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{SIDE}" height="{SIDE}" '
            f'viewBox="{-HALF} {-HALF} {SIDE} {SIDE}" font-family="sans-serif" font-size="13" '
            f'fill="{INK}" stroke-linejoin="round">'
            f'<circle r="{SIDE}" fill="{PAPER}"/>'
            f'<g stroke="{INK}" fill-rule="evenodd">{"".join(self._fields(reach))}</g>'
            f'<g text-anchor="middle">{"".join(self._labels(reach, taken, always))}</g>'
            f"{marks}{_scale_bar(reach)}</svg>"
        )

    def _fields(self, reach: float) -> Iterator[str]:
        far = min(2 * reach, math.pi)
        for row, rings in self.outlines.items():
            if row and all(norm(ring).min() > far for ring in rings):
                continue
            # What lies beyond the picture is drawn in towards it, which keeps the numbers short.
            near = [ring * (far / np.maximum(norm(ring), far))[:, None] * HALF / reach for ring in rings]
            path = "".join("M" + " ".join(f"{x:.1f},{-y:.1f}" for x, y in ring) + "Z" for ring in near)
            if sum(map(signed_area, rings)) < 0:  # the field of the state's antipode is inside out
                rim = f"{far * HALF / reach:.1f}"
                path += f"M{rim},0A{rim},{rim} 0 0 0 -{rim},0A{rim},{rim} 0 0 0 {rim},0Z"
            token, colour = self._ids[row], PALETTE[self.colours[row]]
            yield f'<path data-id="{token}" d="{path}" fill="{colour}"/>'

    def owners(self, reach: float) -> Ints:
        """The winning row at each place of the grid, or -1 off the sphere."""
        x, y = grid() * reach / HALF
        angle = np.hypot(x, y)
        shrink = np.sinc(angle / math.pi)
        states = np.stack([np.cos(angle), x * shrink, -y * shrink], axis=-1).reshape(-1, 3)
        found = winners(self.vocabulary.points, self.vocabulary.bias, states).reshape(x.shape)
        return np.where(angle <= math.pi, found, -1)

    def _labels(self, reach: float, taken: Bools, always: Container[int]) -> Iterator[str]:
        """Place each label where its field has most room, clear of the scale and of the places `taken`."""
        owners, (x, y) = self.owners(reach), grid()
        owners[taken] = -1
        owners[(y > HALF - 34) & (x < 110 - HALF)] = -1
        for row in set(owners.ravel().tolist()) - {-1}:
            label = excerpt(visible(self._names[row]), 14)
            label = label if any(map(str.isalnum, label)) else f"“{label}”"  # a lone comma is only a speck
            width = _LETTER_WIDTH * len(label)
            # Room is measured in halves of the label's height and width.
            room = distance_transform_edt(np.pad(owners == row, 1), (_STEP / 8, 2 * _STEP / width))[
                1:-1, 1:-1
            ]
            if room.max() >= 1 or row in always:
                best = np.unravel_index(room.argmax(), room.shape)
                weight = ' font-weight="bold"' if row == 0 else ""
                yield f'<text x="{x[best]:.0f}" y="{y[best] + 4:.0f}"{weight}>{svg_text(label)}</text>'


def grid() -> Floats:
    """The x and the downward y of evenly spaced pixels."""
    return np.array(np.meshgrid(*[np.arange(_STEP / 2 - HALF, HALF, _STEP)] * 2))


def _scale_bar(reach: float) -> str:
    most = math.degrees(reach) * 0.6
    power = 10.0 ** math.floor(math.log10(most))
    angle = max(step * power for step in (1, 2, 5) if step * power <= most * (1 + 1e-9))
    length, left, low = math.radians(angle) / reach * HALF, 10 - HALF, HALF - 10
    return (
        f'<rect x="{left - 5}" y="{low - 22}" width="{max(length, 56) + 10:.0f}" height="27" rx="4" '
        f'fill="{PAPER}" opacity="0.85"/>'
        f'<path id="scale" d="M{left},{low - 4}v4h{length:.1f}v-4" fill="none" stroke="{INK}"/>'
        f'<text x="{left + 2}" y="{low - 7}" font-size="12">{angle:g}°</text>'
    )
