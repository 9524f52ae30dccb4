"""The slice around one state of an explained text, with an arrow to its nearest border."""

import math
from typing import NamedTuple

import numpy as np
from scipy.ndimage import binary_dilation

from tokenfields.explorer import quantities
from tokenfields.explorer.scene import Scene
from tokenfields.formats.explanation import StoredExplanation
from tokenfields.formats.position_link import LINKED_TEXT, border_angles
from tokenfields.formats.settings import Settings
from tokenfields.formats.source import Source
from tokenfields.page.pictures.fields_picture import HALF, LEAST_REACH, Fields, grid
from tokenfields.page.pictures.palette import PAPER, STATE

#: The shortest arrow that can be seen, in pixels.
_SHORTEST_ARROW = 16


class Picture(NamedTuple):
    svg: str
    #: The angle from the state to a corner, in degrees.
    extent: float


def slice_pictures(text: StoredExplanation, at: int) -> list[Picture]:
    """Draw the two nearest borders, and a close-up too if the arrow to the flip is too short to see."""
    drawing = _Drawing(text, at)
    reach = drawing.reach_of_two_borders()
    closer = max(3 * drawing.flip, LEAST_REACH)
    needs_close_up = drawing.flip / reach * HALF < _SHORTEST_ARROW and 2 * closer < reach
    reaches = [reach, closer] if needs_close_up else [reach]
    return [Picture(drawing.svg(r), math.degrees(r) * 2**0.5) for r in reaches]


def degrees(angle: float) -> str:
    """Write an angle with two digits or more, and without an exponent."""
    return f"{angle:.{1 - math.floor(math.log10(angle)) if 1e-6 < angle < 1 else 1}f}°"


class _Drawing:
    """Draws one position. A `reach` is the angle from the state to the middle of a side, in radians."""

    def __init__(self, text: StoredExplanation, at: int) -> None:
        scene = Scene(Settings(vocab=LINKED_TEXT, at=at), {LINKED_TEXT: Source.explaining(text)})
        self.position = text["positions"][at]
        self.flip = math.radians(self.position["flip"][1])
        self.vocabulary, ids, names = (
            scene.get(quantities.vocabulary),
            self.position["ids"],
            self.position["labels"],
        )
        self._fields = Fields(self.vocabulary, ids, names, scene.get(quantities.colours))

    def reach_of_two_borders(self) -> float:
        angles = np.sort(border_angles(self.position)[self.vocabulary.cells.neighbours(0)])[:2]
        reach = max(1.7 * float(angles.max(initial=self.flip)), LEAST_REACH)
        # A third field may hide the nearest part of the second border.
        while reach < math.pi:
            owners = self._fields.owners(reach)
            if len(set(owners[binary_dilation(owners == 0)].tolist()) - {0, -1}) >= len(angles):
                return reach * 1.2
            reach *= 1.3
        return math.pi

    def svg(self, reach: float) -> str:
        way = self.flip / reach * HALF
        tip = min(8, way / 2)
        marks = (
            f'<path id="way" d="M0,0H{way:.1f}m{-tip:.1f},{-tip / 2:.1f}l{tip:.1f},{tip / 2:.1f} '
            f'{-tip:.1f},{tip / 2:.1f}" fill="none" stroke="{STATE}" stroke-width="2"/>'
            f'<text id="angle" x="{way / 2:.0f}" y="-9" text-anchor="middle" font-weight="bold" '
            f'fill="{STATE}" stroke="{PAPER}" stroke-width="3" paint-order="stroke">'
            f"{degrees(self.position['flip'][1])}</text>"
            f'<circle r="4" fill="{STATE}" stroke="{PAPER}" stroke-width="1.5"/>'
        )
        x, y = grid()
        taken = ((abs(y) < 7) & (x > -7) & (x < way + 3)) | ((abs(y + 13) < 9) & (abs(x - way / 2) < 28))
        return self._fields.svg(reach, marks, taken, (0, int(self.position["flip"][0])))
