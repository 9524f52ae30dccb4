"""Random numbers that are the same, bit for bit, on every platform and NumPy version.

A shared link must show the same vocabulary for good. NumPy's generators do not promise a fixed stream, and
its exp, log, sin and cos differ in the last place between processors. So the numbers come from SplitMix64
of a counter, and the functions from series that use only + − × ÷ √, which IEEE 754 fixes exactly.
"""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from .arrays import Floats

_LN2 = 0.6931471805599453
_Words = np.ndarray[tuple[Any, ...], np.dtype[np.uint64]]


def _mix(z: _Words) -> _Words:
    z = z + np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@lru_cache(maxsize=64)
def _key(seed: int, stream: str) -> np.uint64:
    key = np.array([seed], dtype=np.uint64)
    for byte in stream.encode():
        key = _mix(key) ^ np.uint64(byte)
    return np.uint64(_mix(key)[0])


def uniform(seed: int, stream: str, count: int) -> Floats:
    """The first `count` numbers in (0, 1) of a named stream. Asking for more keeps the earlier ones."""
    bits = _mix(_key(seed, stream) + np.arange(count, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15))
    return ((bits >> np.uint64(12)).astype(np.float64) + 0.5) / 2.0**52


def normal(seed: int, stream: str, count: int) -> Floats:
    """Standard normal numbers, by the Box-Muller transform."""
    radius = np.sqrt(-2 * log(uniform(seed, stream + " radius", count)))
    return radius * cos_sin(uniform(seed, stream + " angle", count))[0]


def on_sphere(height: Floats, turns: Floats) -> Floats:
    """Unit vectors from their z coordinate and their azimuth as a share of a turn."""
    radius = np.sqrt(np.maximum(1 - height * height, 0))
    cosine, sine = cos_sin(turns)
    return np.stack([radius * cosine, radius * sine, height], axis=1)


def _series(x: Floats, coefficients: list[float]) -> Floats:
    total = np.zeros_like(x)
    for coefficient in reversed(coefficients):
        total = total * x + coefficient
    return total


def exp(x: Floats) -> Floats:
    twos = np.rint(x / _LN2)
    rest = _series(x - twos * _LN2, [1 / math.factorial(k) for k in range(14)])
    result: Floats = np.ldexp(rest, twos.astype(np.int32))
    return result


def log(x: Floats) -> Floats:
    mantissa, twos = np.frexp(x)
    ratio = (mantissa - 1) / (mantissa + 1)
    result: Floats = twos * _LN2 + 2 * ratio * _series(ratio * ratio, [1 / (2 * k + 1) for k in range(17)])
    return result


def cos_sin(turns: Floats) -> tuple[Floats, Floats]:
    """The cosine and sine of 2π · turns."""
    halves = np.rint(2 * turns)
    angle = (2 * turns - halves) * math.pi
    sign = 1 - 2 * (halves % 2)
    cosine = _series(angle * angle, [(-1) ** k / math.factorial(2 * k) for k in range(11)])
    sine = angle * _series(angle * angle, [(-1) ** k / math.factorial(2 * k + 1) for k in range(11)])
    return sign * cosine, sign * sine
