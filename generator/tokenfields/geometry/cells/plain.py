"""Exact cells without biases: token i's cell is the normal cone of the convex hull at its point."""

import numpy as np

from tokenfields.geometry.arrays import Floats, cross, dot, norm, unit
from tokenfields.geometry.cells.arcs import SAME_CORNER, Arcs
from tokenfields.geometry.cells.diagram import SMALLEST_AREA, Diagram
from tokenfields.geometry.hull.mesh import following
from tokenfields.geometry.hull.predicates import Cloud
from tokenfields.geometry.hull.solid import Solid
from tokenfields.geometry.sphere import TAU, frames


def normal_cones(hull: Solid, tolerance: float) -> Diagram:
    """Turn a hull into a diagram: vertices become cells, edges borders, and the faces' normals corners."""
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


def lunes(ring: Floats) -> Diagram:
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
