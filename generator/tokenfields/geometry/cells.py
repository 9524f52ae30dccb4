"""Exact cells. Without biases, token i's cell is the normal cone of the convex hull at its point."""

import math

import numpy as np

from .arcs import SAME_CORNER, Arcs
from .arrays import Floats, Ints, cross, dot, norm, unit
from .biased import biased_cells
from .diagram import SMALLEST_AREA, Diagram
from .grouping import first_of_group
from .hull import Solid, convex_hull
from .mesh import following
from .predicates import Cloud
from .sphere import TAU, frames

# Differences under this share of the largest coordinate are taken for rounding.
ROUNDING = 16 * float(np.finfo(np.float64).eps)


def find_cells(points: Floats, bias: Floats | None = None, magnitude: float = 0.0) -> Diagram:
    """Divide the sphere by argmax(points @ x + bias), for (n, 3) points. The gauge need not be fixed.

    `magnitude` is the size of the numbers that the points were computed from, if that is larger than
    their own, since it sets how much rounding they carry.
    """
    if bias is not None and bias.min() < bias.max():
        lifted, tolerance = normalised(np.column_stack((points, bias - bias.max())), magnitude, bias)
        return biased_cells(np.ascontiguousarray(lifted[:, :3]), lifted[:, 3].copy(), tolerance)
    points, tolerance = normalised(points, magnitude)
    hull = convex_hull(points, tolerance)
    if isinstance(hull, Solid):
        return _normal_cones(hull, tolerance).renumbered(hull.ids, len(points))
    return _lunes(points[hull]).renumbered(hull, len(points))


def find_duplicates(points: Floats, bias: Floats | None = None, magnitude: float = 0.0) -> Ints:
    """For each token, the lowest id with the same point and bias, which is its own unless it repeats one."""
    return first_of_group(*normalised(points if bias is None else np.column_stack((points, bias)), magnitude))


def normalised(points: Floats, magnitude: float, reach: Floats | None = None) -> tuple[Floats, float]:
    """The points scaled exactly, by a power of two, into [−1, 1], and their rounding at that scale.

    Of `reach` (the biases) only the largest counts towards rounding, so one that bans a token does no harm.
    """
    largest = max(magnitude, float(points[:, :3].max()), -float(points[:, :3].min()))
    if reach is not None:
        largest = max(largest, abs(float(reach.max())))
    mantissa, exponent = math.frexp(largest)
    return points * math.ldexp(1.0, -exponent), ROUNDING * mantissa


def _normal_cones(hull: Solid, tolerance: float) -> Diagram:
    """Hull vertices are cells, edges are borders, and the faces' normals are the corners."""
    area = np.zeros(len(hull.ids))
    area[hull.tails] = np.maximum(hull.defects[hull.tails], SMALLEST_AREA)
    edge = (np.arange(len(hull.tails)) < hull.mesh.twins).nonzero()[0]
    twin = hull.mesh.twins[edge]
    start, end = hull.normals.take(twin // 3, axis=0), hull.normals.take(edge // 3, axis=0)
    sweep = np.arctan2(norm(cross(start, end)), dot(start, end))
    axis = unit(hull.edges.take(twin, axis=0))
    borders = Arcs(hull.tails[edge], hull.tails[twin], axis, np.zeros(len(edge)), start, end, sweep)

    # An edge between two triangles of one flat face is no border.
    short = (sweep < SAME_CORNER / 2).nonzero()[0]
    if len(short):
        depth = np.minimum(
            np.abs(dot(start[short], hull.edges[following(edge[short])])),
            np.abs(dot(end[short], hull.edges[following(twin[short])])),
        )
        flat = short[depth <= tolerance]
        if len(flat):
            borders = borders.take(np.delete(np.arange(len(edge)), flat))
    return Diagram(area, borders)


def _lunes(ring: Floats) -> Diagram:
    """The cells of a flat hull, given its vertices in order: the sphere, two hemispheres, or lunes."""
    count = len(ring)
    if count == 1:
        return Diagram(np.ones(1), Arcs.none())
    ids = np.arange(count)
    axis = unit(ring - np.roll(ring, -1, axis=0))
    if count == 2:
        start = frames(axis[:1])[0]
        equator = Arcs(ids[:1], ids[1:], axis[:1], np.zeros(1), start, start, np.full(1, TAU))
        return Diagram(np.full(2, 0.5), equator)
    before = np.roll(axis, 1, axis=0)
    turn = np.arctan2(norm(cross(before, axis)), dot(before, axis))
    far = int(norm(ring - ring[0]).argmax())
    wide = int(norm(cross(ring - ring[0], np.broadcast_to(ring[far] - ring[0], ring.shape))).argmax())
    pole = Cloud(ring).normals(np.array([sorted((0, far, wide))])).repeat(count, axis=0)
    borders = Arcs(ids, np.roll(ids, -1), axis, np.zeros(count), -pole, pole, np.full(count, np.pi))
    return Diagram(np.maximum(turn / TAU, SMALLEST_AREA), borders)
