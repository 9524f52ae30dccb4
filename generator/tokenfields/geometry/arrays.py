"""Array types, and the row-wise operations that every module needs."""

from typing import Any

import numpy as np

# Spelt out, because importing `numpy.typing` would slow the page's start.
Floats = np.ndarray[tuple[Any, ...], np.dtype[np.float64]]
Ints = np.ndarray[tuple[Any, ...], np.dtype[np.intp]]
Bools = np.ndarray[tuple[Any, ...], np.dtype[np.bool_]]


def dot(a: Floats, b: Floats) -> Floats:
    """Row-by-row dot products of two (n, k) arrays."""
    result: Floats = np.vecdot(a, b)
    return result


def norm(a: Floats) -> Floats:
    """The length of each row of an (n, k) array."""
    return np.sqrt(dot(a, a))


def unit(a: Floats) -> Floats:
    """Scale each row to length 1. A zero row stays zero."""
    length = norm(a)
    result: Floats = a / np.where(length > 0, length, 1.0)[:, None]
    return result


def cross(a: Floats, b: Floats) -> Floats:
    """Row-by-row cross products, with a fraction of `numpy.cross`'s overhead."""
    out = np.empty(a.shape)
    out[:, 0] = a[:, 1] * b[:, 2] - a[:, 2] * b[:, 1]
    out[:, 1] = a[:, 2] * b[:, 0] - a[:, 0] * b[:, 2]
    out[:, 2] = a[:, 0] * b[:, 1] - a[:, 1] * b[:, 0]
    return out


def totals(index: Ints, weights: Floats, size: int) -> Floats:
    """The sum of the weights at each index below `size`."""
    return np.bincount(index, weights, size).astype(np.float64, copy=False)


def distinct(values: Ints) -> Ints:
    """The distinct values, in ascending order."""
    ordered = np.sort(values)
    return ordered[run_starts(ordered)]


def run_starts(values: Ints) -> Bools:
    """Mark where each run of equal values begins."""
    first = np.ones(len(values), dtype=bool)
    first[1:] = values[1:] != values[:-1]
    return first


def ranges(starts: Ints, counts: Ints) -> tuple[Ints, Ints]:
    """Concatenate the ranges [start, start + count). Returns each element's range, and the elements."""
    owner = np.arange(len(counts)).repeat(counts)
    return owner, np.arange(len(owner)) + (starts - counts.cumsum() + counts)[owner]
