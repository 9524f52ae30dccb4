"""exp(δ · x) as a short sum of products of a function of δ and a function of x.

That holds for unit states x, and offsets δ no longer than `REACH`. A polynomial in t = δ · x stands for
exp(t), and multiplying it out gives monomials δ^α x^α. On the sphere z² = 1 − x² − y², which leaves
`TERMS` functions of the state.
"""

from functools import cache
from math import comb
from typing import NamedTuple

import numpy as np

from tokenfields.geometry.arrays import Floats, Ints

REACH = 3.04
RELATIVE_ERROR = 1e-5
_DEGREE = 10
TERMS = (_DEGREE + 1) ** 2
_LEAN = 0.25  # moves Chebyshev's nodes to where exp is small, which evens out the relative error

# Exponents of x and y, by total degree.
_PAIRS = [(total - b, b) for total in range(_DEGREE + 1) for b in range(total + 1)]
_BELOW_TOP = len(_PAIRS) - _DEGREE - 1


class Monomials(NamedTuple):
    """The monomials of n vectors, as two factors."""

    plane: Floats  # (66, n): xᵃ yᵇ
    height: Floats  # (11, n): zᶜ


def monomials(vectors: Floats) -> Monomials:
    x, y, z = np.ascontiguousarray(vectors.T)
    plane, height = np.empty((len(_PAIRS), len(x))), np.empty((_DEGREE + 1, len(x)))
    plane[0] = height[0] = 1
    for degree in range(1, _DEGREE + 1):
        start = degree * (degree + 1) // 2
        np.multiply(plane[start - degree : start], x, out=plane[start : start + degree])
        np.multiply(plane[start - 1], y, out=plane[start + degree])
        np.multiply(height[degree - 1], z, out=height[degree])
    return Monomials(plane, height)


def state_terms(states: Floats) -> Floats:
    """Evaluate every xᵃ yᵇ and then every xᵃ yᵇ z at each state, as (m, TERMS)."""
    plane = monomials(states).plane.T
    return np.hstack((plane, plane[:, :_BELOW_TOP] * states[:, 2:]))


class Expansion(NamedTuple):
    """The linear maps from an offset's monomials to the coefficients of `state_terms`."""

    used: Ints  # the places, in the outer product of `height` and `plane`, whose degree is low enough
    value: Floats  # (used, TERMS), for exp(t)
    moment: Floats  # the same for t exp(t), which entropy needs


@cache
def expansion() -> Expansion:
    used, degrees, rows = [], [], []
    for c in range(_DEGREE + 1):
        for place, (a, b) in enumerate(_PAIRS[: comb(_DEGREE - c + 2, 2)]):
            used.append(c * len(_PAIRS) + place)
            degrees.append(a + b + c)
            rows.append(comb(a + b + c, c) * comb(a + b, b) * _on_sphere(a, b, c))
    angles = (np.arange(_DEGREE + 1) + 0.5) * np.pi / (_DEGREE + 1)
    nodes = REACH * (np.cos(angles) - _LEAN * np.sin(angles) ** 2)
    value, moment = (_through(nodes, factor * np.exp(nodes))[degrees, None] * rows for factor in (1, nodes))
    return Expansion(np.array(used), value, moment)


def _on_sphere(a: int, b: int, c: int) -> Floats:
    """Write xᵃ yᵇ zᶜ as a linear combination of `state_terms`."""
    mix = np.zeros(TERMS)
    for k in range(c // 2 + 1):
        for j in range(k + 1):
            place = comb(a + b + 2 * k + 1, 2) + b + 2 * j
            mix[c % 2 * len(_PAIRS) + place] = (-1) ** k * comb(c // 2, k) * comb(k, j)
    return mix


def _through(nodes: Floats, values: Floats) -> Floats:
    """The coefficients, lowest first, of the polynomial through these points, by divided differences."""
    differences, coefficients = values.copy(), np.zeros(len(nodes))
    for k in range(1, len(nodes)):
        differences[k:] = np.diff(differences[k - 1 :]) / (nodes[k:] - nodes[:-k])
    for node, difference in zip(nodes[::-1], differences[::-1], strict=True):
        coefficients = np.append(difference, coefficients[:-1]) - node * coefficients
    return coefficients
