"""The map as plain SVG, for readers without JavaScript."""

import numpy as np

from tokenfields.explorer import quantities
from tokenfields.explorer.scene import Scene
from tokenfields.geometry.arrays import Floats
from tokenfields.geometry.cells.anchors import anchors
from tokenfields.geometry.cells.rings import refined_rings, signed_area
from tokenfields.page.pictures.palette import PALETTE

_RADIUS = 400


def static_map(scene: Scene) -> str:
    vocabulary, colours = scene.get(quantities.vocabulary), scene.get(quantities.colours)
    cells = vocabulary.cells
    shapes: list[str] = []
    for token, outlines in refined_rings(
        cells.borders, lambda _arc, a, _middle, b: np.hypot(*(_lambert(a) - _lambert(b)).T) > 25
    ).items():
        flat = [_lambert(outline) for outline in outlines]
        path = "".join("M" + " ".join(f"{x:.0f},{-y:.0f}" for x, y in ring) + "Z" for ring in flat)
        # The cell that holds the centre's antipode is turned inside out, so it goes first, as the ground.
        if sum(map(signed_area, flat)) < 0:
            shapes.insert(0, f'<circle r="{_RADIUS}" fill="{PALETTE[colours[token]]}"/>')
        else:
            shapes.append(f'<path d="{path}" fill="{PALETTE[colours[token]]}"/>')
    places, room = anchors(vocabulary.points, vocabulary.bias, cells)
    labels = scene.get(quantities.labels)
    for token, (x, y), free in zip(cells.owners, _lambert(places), room, strict=True):
        if free > 0.12 and np.hypot(x, y) < 0.9 * _RADIUS:
            shapes.append(f'<text x="{x:.0f}" y="{6 - y:.0f}" stroke="none">{labels[token]}</text>')
    return (
        '<svg viewBox="-402 -402 804 804" role="img" aria-label="Map of token fields" stroke="#1b1f2a" '
        f'fill="#1b1f2a" font-size="20" text-anchor="middle">{"".join(shapes)}</svg>'
    )


def _lambert(points: Floats) -> Floats:
    return _RADIUS * points[:, 1:] / np.sqrt(2 + 2 * points[:, :1])
