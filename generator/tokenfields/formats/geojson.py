"""Cells as GeoJSON (RFC 7946): longitude and latitude, anticlockwise, and cut at the antimeridian."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tokenfields.geometry.arrays import Bools, Floats, Ints, totals
from tokenfields.geometry.cells.diagram import Diagram
from tokenfields.geometry.cells.rings import refined_rings, signed_area
from tokenfields.geometry.sphere import SPHERE, to_degrees

_STEP = 1.0  # degrees between vertices, at most
# How far a straight step may stray from its arc: a share of the narrower cell's width, within these radians.
_STRAY_SHARE, _STRAY_RANGE = 1e-3, (1e-10, 1e-5)
_DECIMALS = 12
# A turn of a millionth of a degree, so that no border runs exactly through a pole or along the cut.
_NUDGE = np.eye(3) + 1e-8 * np.array([[0, 1.0, 0.7], [-1.0, 0, 0.4], [-0.7, -0.4, 0]])
# The map's corners, with how far each is along its edge, going anticlockwise from the south-east.
_CORNERS = {0: (180.0, -90.0), 180: (180.0, 90.0), 540: (-180.0, 90.0), 720: (-180.0, -90.0)}
_PERIMETER = 1080


def cells_geojson(cells: Diagram, labels: Sequence[str]) -> dict[str, Any]:
    """Return a feature collection with one feature for each token that has a cell."""
    features = [
        {
            "type": "Feature",
            "id": token,
            "properties": {"id": token, "label": labels[token], "area": float(cells.area[token])},
            "geometry": {"type": "MultiPolygon", "coordinates": shape},
        }
        for token, shape in sorted(cell_polygons(cells).items())
    ]
    return {"type": "FeatureCollection", "features": features}


def cell_polygons(cells: Diagram) -> dict[int, list[list[list[list[float]]]]]:
    """The coordinates of each reachable token's MultiPolygon."""
    borders, size = cells.borders, len(cells.area)
    perimeter = totals(borders.left, borders.length, size) + totals(borders.right, borders.length, size)
    width = SPHERE * cells.area / np.maximum(perimeter, 1e-300)
    allowed = (_STRAY_SHARE * np.minimum(width[borders.left], width[borders.right])).clip(*_STRAY_RANGE)

    def too_coarse(arc: Ints, *points: Floats) -> Bools:
        first, middle, last = map(_flat, points)
        before, after = ((b - a + 180) % 360 - 180 for a, b in ((first, middle), (middle, last)))
        chord = before + after
        # The triangle between the step and its two halves, against the step's length, both on the sphere.
        squeeze = np.cos(np.radians(middle[:, 1]))
        sliver = np.abs(before[:, 0] * after[:, 1] - before[:, 1] * after[:, 0]) * squeeze
        strays = sliver > np.degrees(allowed[arc]) * np.hypot(chord[:, 0] * squeeze, chord[:, 1])
        result: Bools = strays | (np.abs(chord).max(axis=1) > _STEP)
        return result

    outlines = refined_rings(borders, too_coarse)
    return {
        token: _polygons([_flat(ring) for ring in outlines.get(token, [])], float(cells.area[token]))
        for token in cells.owners.tolist()
    }


def _flat(points: Floats) -> Floats:
    return to_degrees(points @ _NUDGE)


def _polygons(outlines: list[Floats], area: float) -> list[list[list[list[float]]]]:
    uncut, pieces = [], []
    for ring in outlines:
        cut = _cut(ring)
        pieces += cut
        uncut += [] if cut else [ring]
    closed = uncut + _rejoined(pieces.copy())
    equal_area = [np.column_stack((ring[:, 0], np.sin(np.radians(ring[:, 1])))) for ring in closed]
    enclosed = sum(map(signed_area, equal_area)) / 720
    if area - enclosed > 0.5:
        # A cell that holds the whole cut has no ring around it, so its rings add up to a negative area.
        closed.append(np.array(list(_CORNERS.values())))
    elif enclosed - area > 0.5 or enclosed < 0:
        # The sides of a cell thinner than the least stray can cross, which turns it inside out.
        closed = [ring if signed_area(ring) > 0 else ring[::-1] for ring in uncut + pieces]
    shapes = [[ring] for ring in sorted((ring for ring in closed if signed_area(ring) > 0), key=signed_area)]
    for hole in (ring for ring in closed if signed_area(ring) < 0):
        next((shape for shape in shapes if _contains(shape[0], hole[len(hole) // 2])), []).append(hole)
    return [[np.vstack((ring, ring[0])).round(_DECIMALS).tolist() for ring in shape] for shape in shapes]


def _cut(ring: Floats) -> list[Floats]:
    """Cut a ring where it crosses the antimeridian. Each piece runs from edge to edge of the map."""
    after = np.roll(ring, -1, axis=0)
    crossings = (np.abs(after[:, 0] - ring[:, 0]) > 180).nonzero()[0]
    edge = np.copysign(180, ring[crossings, 0])
    share = (edge - ring[crossings, 0]) / (after[crossings, 0] + 2 * edge - ring[crossings, 0])
    latitude = ring[crossings, 1] + share * (after[crossings, 1] - ring[crossings, 1])
    stretches = []
    for k, begin in enumerate(crossings):
        following = (k + 1) % len(crossings)
        count = (crossings[following] - begin - 1) % len(ring) + 1
        between = ring[(begin + 1 + np.arange(count)) % len(ring)]
        stretches.append(
            np.vstack(((-edge[k], latitude[k]), between, (edge[following], latitude[following])))
        )
    return stretches


def _rejoined(pieces: list[Floats]) -> list[Floats]:
    """Close the pieces into rings, following the map's edge anticlockwise from each end to the next start."""

    def along(point: Floats) -> float:
        return float(90 + point[1] if point[0] > 0 else 630 - point[1])

    closed = []
    while pieces:
        ring = [pieces.pop()]
        while True:
            here = along(ring[-1][-1])
            gaps = [(along(piece[0]) - here) % _PERIMETER for piece in (*pieces, ring[0])]
            passed = sorted(((place - here) % _PERIMETER, corner) for place, corner in _CORNERS.items())
            ring += [np.array([corner]) for gap, corner in passed if gap < min(gaps)]
            if (nearest := gaps.index(min(gaps))) == len(pieces):
                break
            ring.append(pieces.pop(nearest))
        closed.append(np.vstack(ring))
    return closed


def _contains(ring: Floats, point: Floats) -> bool:
    (x, y), (next_x, next_y) = (ring - point).T, (np.roll(ring, -1, axis=0) - point).T
    return bool((((y > 0) != (next_y > 0)) & ((x * next_y - next_x * y > 0) == (next_y > y))).sum() % 2)
