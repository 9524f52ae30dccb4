"""From points and biases to exact cells, by whichever method applies."""

import math

import numpy as np

from tokenfields.errors import TokenfieldsError
from tokenfields.geometry.arrays import Floats, Ints
from tokenfields.geometry.cells.biased import biased_cells
from tokenfields.geometry.cells.diagram import Diagram
from tokenfields.geometry.cells.plain import lunes, normal_cones
from tokenfields.geometry.grouping import first_of_group
from tokenfields.geometry.hull.convex import convex_hull
from tokenfields.geometry.hull.solid import Solid

# Differences under this share of the largest coordinate are taken for rounding.
ROUNDING = 16 * float(np.finfo(np.float64).eps)


def find_cells(points: Floats, bias: Floats | None = None, magnitude: float = 0.0) -> Diagram:
    """Divide the sphere by argmax(points @ x + bias), for (n, 3) points. The gauge need not be fixed.

    `magnitude` is the size of the numbers that the points were computed from, if that is larger than
    their own, since it sets how much rounding they carry.
    """
    diagram = _divided(points, bias, magnitude)
    if not abs(diagram.area.sum() - 1) <= 1e-9:
        raise TokenfieldsError(
            f"The cells' areas add up to {diagram.area.sum():.10g} of the sphere, so they are wrong and are "
            "not shown. This is a fault in tokenfields: please report it, with the vocabulary."
        )
    return diagram


def _divided(points: Floats, bias: Floats | None, magnitude: float) -> Diagram:
    if bias is not None and bias.min() < bias.max():
        lifted, tolerance = normalised(np.column_stack((points, bias)), magnitude, bias)
        return biased_cells(np.ascontiguousarray(lifted[:, :3]), lifted[:, 3].copy(), tolerance)
    points, tolerance = normalised(points, magnitude)
    hull = convex_hull(points, tolerance)
    if isinstance(hull, Solid):
        return normal_cones(hull, tolerance).renumbered(hull.ids, len(points))
    return lunes(points[hull]).renumbered(hull, len(points))


def find_duplicates(points: Floats, bias: Floats | None = None, magnitude: float = 0.0) -> Ints:
    """Return the lowest id with each token's point and bias, which is its own unless it is a duplicate."""
    return first_of_group(*normalised(points if bias is None else np.column_stack((points, bias)), magnitude))


def normalised(points: Floats, magnitude: float, reach: Floats | None = None) -> tuple[Floats, float]:
    """Scale the points into [−1, 1], exactly, by a power of two. Also returns their rounding at that scale.

    Of `reach` (the biases) only the largest counts towards rounding, so one that bans a token does no harm.
    """
    largest = max(magnitude, float(points[:, :3].max()), -float(points[:, :3].min()))
    if reach is not None:
        largest = max(largest, abs(float(reach.max())))
    mantissa, exponent = math.frexp(largest)
    return points * math.ldexp(1.0, -exponent), ROUNDING * mantissa
