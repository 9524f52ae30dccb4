"""Store a head's rows in fewer bits. The gauge is free only until they are rounded."""

from dataclasses import replace
from typing import Literal

import numpy as np

from tokenfields.geometry.arrays import Floats
from tokenfields.geometry.fold import DIMENSION, RADIUS, fold, lift
from tokenfields.geometry.vocabulary import Vocabulary

Rounding = Literal["off", "bfloat16", "int8", "int4"]

_LARGEST_INTEGER = {"int8": 127, "int4": 7}


def rounded(rows: Floats, rounding: Rounding) -> Floats:
    """Round (n, d) rows to the nearest that the format can store, with ties going to the even one.

    bfloat16 keeps 8 significant bits of each number. An integer format keeps one scale for each row, at
    which the row's largest number is the largest integer.
    """
    if rounding == "off":
        return rows
    if rounding == "bfloat16":
        steps = np.ldexp(1.0, np.maximum(np.frexp(rows)[1] - 8, -133))
    else:
        steps = np.abs(rows).max(axis=1, keepdims=True) / _LARGEST_INTEGER[rounding]
        steps[steps == 0] = 1
    result: Floats = np.rint(rows / steps) * steps
    return result


def stored(
    exact: Vocabulary,
    shift: Floats,
    rounding: Rounding,
    rows: Floats,
    gain: Floats | None = None,
    norm_bias: Floats | None = None,
) -> Vocabulary:
    """Shift every row and round it. Returns the vocabulary that those rows make, with the shift taken off.

    Args:
        exact: the vocabulary of `rows`, in which tokens may since have been moved or added.
        shift: shape (3,), the gauge shift, as the sphere sees it.
        rows: the (n, 3) points or (n, 4) rows as they were given. These are the numbers that are rounded.
        gain, norm_bias: the final norm's, which are not rounded.
    """
    given = np.zeros((len(exact), rows.shape[1]))
    given[: len(rows)] = rows
    gain = np.ones(rows.shape[1]) if gain is None else gain
    is_folded = rows.shape[1] == DIMENSION

    def seen(values: Floats) -> Floats:
        return fold(values, gain) if is_folded else values * gain

    moves = exact.raw - seen(given) + shift
    # A number whose gain is zero is never read, so nothing needs to be added to it.
    shifted = given + (lift(moves) if is_folded else moves) / np.where(gain == 0, np.inf, gain)
    errors = rounded(shifted, rounding) - shifted
    bias = exact.bias if norm_bias is None else exact.bias + errors @ norm_bias / RADIUS
    magnitude = max(exact.magnitude, float(np.abs(shifted * gain).max()))
    return replace(exact, raw=exact.raw + seen(errors), bias=bias, magnitude=magnitude)
