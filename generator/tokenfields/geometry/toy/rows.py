"""Toy heads: real 4-dimensional rows and a gain, as a pure function of a few settings.

Token i's numbers depend on the seed and on i alone. So raising N keeps the earlier tokens, and changing σ
keeps the directions. Links rely on these exact numbers: the streams and constants here must not change.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from tokenfields.geometry.arrays import Floats
from tokenfields.geometry.fold import RADIUS, lift
from tokenfields.geometry.toy import series, streams
from tokenfields.geometry.toy.states import carry, clustered_states, uniform_states

_CLUSTERS, _CLUSTER_CONCENTRATION = 5, 24.0
_CONE_AXIS, _CONE_DEPTH = np.array([[0.8, 0.36, 0.48]]), 0.12
_LATTICE_STEP = 1897  # of all odd steps below 2¹³, spreads 12 to 4,096 points most evenly


class ToyHead(NamedTuple):
    rows: Floats  # (n, 4)
    gain: Floats  # (4,)
    bias: Floats  # (n,)


def toy_head(count: int, sigma: float, layout: str, seed: int, bias_spread: float = 0.0) -> ToyHead:
    """A head whose rows fold to the layout's directions at lengths exp(σ · zᵢ), with z normal."""
    towards, gain, unseen, bias = _draws(count, layout, seed)
    lengths = series.exp(sigma * scale_draws(count, seed))
    rows = (lift(towards * lengths[:, None]) + unseen[:, None]) / gain
    return ToyHead(rows, gain.copy(), RADIUS * bias_spread * bias)


@lru_cache(maxsize=1)
def _draws(count: int, layout: str, seed: int) -> tuple[Floats, Floats, Floats, Floats]:
    """Draw the random numbers that stay the same while σ or the bias spread moves."""
    gain = 0.6 + 0.8 * streams.uniform(seed, "gain", 4)
    unseen = 0.25 * streams.normal(seed, "along ones", count)  # LayerNorm hides this component
    return directions(count, layout, seed), gain, unseen, streams.normal(seed, "bias", count)


@lru_cache(maxsize=2)
def scale_draws(count: int, seed: int) -> Floats:
    """The normal numbers zᵢ behind the lengths, read-only."""
    draws = streams.normal(seed, "scale", count)
    draws.flags.writeable = False
    return draws


def directions(count: int, layout: str, seed: int) -> Floats:
    """Return the layout's unit vectors, with shape (count, 3)."""
    if layout == "uniform":
        return uniform_states(seed, "direction", count)
    if layout == "clustered":
        centres = uniform_states(seed, "cluster", _CLUSTERS)
        return clustered_states(seed, "direction", count, centres, _CLUSTER_CONCENTRATION)
    if layout == "cone":
        height = 1 - _CONE_DEPTH * streams.uniform(seed, "direction height", count)
        local = streams.on_sphere(height, streams.uniform(seed, "direction azimuth", count))
        return carry(local, _CONE_AXIS.repeat(count, axis=0))
    return carry(_even(count), uniform_states(seed, "pole", 1).repeat(count, axis=0))


def _even(count: int) -> Floats:
    """Spread points by a lattice sequence, in which each falls into a gap left by the earlier ones."""
    index, mirrored = np.arange(count), np.zeros(count)
    for bit in range(count.bit_length()):
        mirrored += ((index >> bit) & 1) / 2.0 ** (bit + 1)
    return streams.on_sphere(1 - 2 * ((mirrored + 1 / 3) % 1), mirrored * _LATTICE_STEP % 1)
