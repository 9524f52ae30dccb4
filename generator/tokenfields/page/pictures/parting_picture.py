"""Two models' states on one slice, at the token where their continuations part."""

import math

import numpy as np

from tokenfields.explorer.texts.path_view import fixed_colours
from tokenfields.geometry.arrays import Floats, Ints, norm
from tokenfields.geometry.cells import colouring
from tokenfields.geometry.vocabulary import Vocabulary
from tokenfields.models.comparing.parting import PartingSlice
from tokenfields.page.pictures.fields_picture import HALF, LEAST_REACH, Fields, flat, grid
from tokenfields.page.pictures.palette import INK, PAPER, STATE

#: Marks that are closer than this, in pixels, get their names on opposite sides.
_NEAR = 40


def parting_picture(cut: PartingSlice) -> str:
    vocabulary = Vocabulary(cut.rows[:, :3], cut.rows[:, 3])
    fields = Fields(vocabulary, cut.ids.tolist(), cut.labels, _colours(vocabulary))
    other = flat(cut.other[None])[0]
    reach = min(max(1.35 * float(norm(other[None])[0]), 2 * _to_border(cut.rows), LEAST_REACH), math.pi)
    x, y = other[0] * HALF / reach, -other[1] * HALF / reach
    below = y > 0 or (math.hypot(x, y) < _NEAR and y >= 0)
    names = (("reference", 0.0, -11 if below else 20, STATE), ("other", x, y + (20 if below else -11), INK))
    marks = (
        f'<path d="M0,0L{x:.1f},{y:.1f}" stroke="{INK}" stroke-width="1.5" stroke-dasharray="4 3"/>'
        f'<circle id="other" cx="{x:.1f}" cy="{y:.1f}" r="5" fill="{PAPER}" stroke="{INK}" stroke-width="2"/>'
        f'<circle r="4" fill="{STATE}" stroke="{PAPER}" stroke-width="1.5"/>'
    )
    across, down = grid()
    taken = np.zeros(across.shape, bool)
    for name, left, top, colour in names:
        taken |= (abs(across - left) < 40) & (abs(down - top) < 22)
        marks += (
            f'<text x="{left:.0f}" y="{top:.0f}" text-anchor="middle" font-size="12" fill="{colour}" '
            f'stroke="{PAPER}" stroke-width="3" paint-order="stroke">{name}</text>'
        )
    for share in np.linspace(0, 1, 20):
        taken |= np.hypot(across - share * x, down - share * y) < 7
    return fields.svg(reach, marks, taken, (0, 1))


def _to_border(rows: Floats) -> float:
    """Return the angle from the reference's state to where the first two rows tie."""
    lead, across, _, bias = rows[0] - rows[1]
    length = math.hypot(lead, across)
    return abs(math.acos(-bias / length) - math.acos(lead / length)) if abs(bias) < length else 0.0


def _colours(vocabulary: Vocabulary) -> Ints:
    rows, fixed = range(len(vocabulary)), fixed_colours(0, 1, None)
    preferred = np.array([fixed.get(row, row % colouring.COLOURS) for row in rows])
    return colouring.settle(preferred, vocabulary.cells, -np.array(rows, float))
