"""Weights in the precision that they are stored in, and working through them in blocks."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tokenfields.geometry.arrays import Floats, Ints

#: An array of real numbers of any precision, or of `BFLOAT16`. It may be mapped from a file.
Stored = np.ndarray[tuple[Any, ...], np.dtype[Any]]
Singles = np.ndarray[tuple[Any, ...], np.dtype[np.float32]]

#: NumPy has no bfloat16, so its bits get a type of their own. `bits.view(BFLOAT16)` marks a uint16 array.
BFLOAT16 = np.dtype([("bfloat16", "<u2")])

_BLOCK_VALUES = 1 << 22


def widen(stored: Stored) -> Floats:
    """Return the stored values as a new float64 array."""
    if stored.dtype == BFLOAT16:
        # A bfloat16 is the upper half of a float32.
        stored = np.left_shift(stored["bfloat16"], 16, dtype=np.uint32).view(np.float32)
    return stored.astype(np.float64)


def blocks(count: int, width: int, values: int = _BLOCK_VALUES) -> Iterator[slice]:
    """Cut `count` rows of `width` numbers into runs of about `values` numbers."""
    size = max(1, values // width)
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def spread(count: int, most: int) -> Ints:
    """Return at most `most` evenly spaced indices below `count`."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.intp)
