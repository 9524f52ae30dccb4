"""A head as gauge-fixed points in the sphere's own space: fast in float32, exact on request."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from tokenfields.errors import TokenfieldsError
from tokenfields.geometry.arrays import Floats, Ints, dot, norm, unit
from tokenfields.geometry.toy import streams
from tokenfields.head.device import CPU, Device
from tokenfields.head.stored import Singles, Stored

if TYPE_CHECKING:
    from tokenfields.head.head import Head

_SINGLE, _DOUBLE = 2.0**-24, 2.0**-53


def _in_memory(rows: int, columns: int) -> Singles:
    return np.empty((rows, columns), np.float32)


class Points:
    """Token i's score at the unit state x is `exact(i) @ x + bias[i]`, and one unit is `logit` logits.

    Scores are scaled to lie within ±1. A state has k coordinates: d, or d − 1 behind a LayerNorm.
    `allocate` finds room for the float32 copy of the rows, and `device` takes the products with it.
    """

    def __init__(
        self, head: Head, allocate: Callable[[int, int], Singles] = _in_memory, device: Device = CPU
    ) -> None:
        self.head, self.device = head, device
        self.count, self.k = head.rows, head.dimension - (head.norm == "layernorm")
        if self.k < 2:
            raise TokenfieldsError(f"A head with d = {head.dimension} has no sphere of states to divide.")
        bias = head.bias - (head.bias.max() + head.bias.min()) / 2
        self.unit = float(head.scales.max() + bias.max()) or 1.0
        self.logit = head.beta * self.unit
        self.bias: Floats = bias / self.unit
        self.biased = bool(self.bias.any())

        # A sum of d products errs by at most d · roundoff · the sum of their sizes (Higham, Accuracy and
        # Stability of Numerical Algorithms, section 3.1), and a lead is the difference of two such sums.
        size = (_largest_term_sum(head) or 1.0) / self.unit
        self.error = 2 * (self.k + 8) * _SINGLE
        """How far a lead from `scores` can be off."""
        self.rounding = 2 * (head.dimension + 4) * _SINGLE * size
        """How far the model's own float32 arithmetic can move a lead."""
        self.tolerance = 16 * (head.dimension + 64) * _DOUBLE * size
        """A lead smaller than this is a tie, even in float64."""

        self.matrix = allocate(self.count, self.k)
        probe = unit(streams.normal(0, "equal rows", self.k)[None])[0]
        keys = self.bias.copy()
        for block in head.small_blocks():
            self.matrix[block] = rows = self.exact(block)
            keys[block] += dot(rows, probe)
        self.first = self._first_equal(keys)
        """The lowest id of a row equal to each row. That one wins the tie, as in `argmax`."""
        self.is_copy = self.first != np.arange(self.count)
        self.rival_bias: Singles = np.where(self.is_copy, -np.inf, self.bias).astype(np.float32)
        """The bias, with later copies of a row put out of the race."""
        self._columns, self._rival_bias = device.put(self.matrix).T, device.put(self.rival_bias)

    def exact(self, ids: slice | Ints) -> Floats:
        return self.reduce(self.head.fold(ids) - self.head.centre) / self.unit

    def gaps(self, token: int, rivals: Ints) -> tuple[Floats, Floats]:
        """Return (G, c) such that the token's leads over its rivals at x are G @ x + c."""
        rows = self.exact(np.append(rivals, token))
        return rows[-1] - rows[:-1], self.bias[token] - self.bias[rivals]

    def products(self, vectors: Stored) -> Any:
        """Multiply vectors, (n, k) or (k,), with every row in float32. The result stays on the device."""
        return self.device.multiply(self.device.put(vectors.astype(np.float32)), self._columns)

    def scores_on_device(self, states: Stored) -> Any:
        scores = self.products(states)
        scores += self._rival_bias
        return scores

    def scores(self, states: Stored) -> Singles:
        """Return every token's score, in float32, at each state."""
        return self.device.get(self.scores_on_device(states))

    def closest_rivals(self, token: int, state: Floats, count: int) -> tuple[Ints, Floats]:
        """Return the token's `count` strongest rivals at a state, strongest first, with its exact leads."""
        scores = self.scores(state)
        scores[token] = -np.inf
        count = min(count, int(np.isfinite(scores).sum()))
        cut = np.partition(scores, -count)[-count] - self.error * max(1.0, math.sqrt(state @ state))
        rivals = np.flatnonzero(scores >= cut)
        gaps, offsets = self.gaps(token, rivals)
        leads = gaps @ state + offsets
        order = np.argsort(leads, kind="stable")[:count]
        return rivals[order], leads[order]

    def reduce(self, vectors: Floats) -> Floats:
        """Express vectors of hidden space in the sphere's k coordinates."""
        return _mirror(vectors)[..., :-1] if self.head.norm == "layernorm" else vectors

    def lift(self, vectors: Floats) -> Floats:
        """Return the hidden-space vectors that have these k coordinates."""
        if self.head.norm != "layernorm":
            return vectors
        return _mirror(np.concatenate([vectors, np.zeros((*vectors.shape[:-1], 1))], axis=-1))

    def _first_equal(self, keys: Floats) -> Ints:
        first = np.arange(self.count)
        order = np.argsort(keys, kind="stable")
        near = np.diff(keys[order]) <= self.tolerance
        edges = np.flatnonzero(np.diff(near, prepend=False, append=False))
        for start, stop in edges.reshape(-1, 2):
            group = np.sort(order[start : stop + 1])
            while len(group) > 1:
                gaps, offsets = self.gaps(group[0], group)
                equal = norm(gaps) + abs(offsets) <= self.tolerance
                first[group[equal]] = group[0]
                group = group[~equal]
        return first


def _mirror(vectors: Floats) -> Floats:
    """Apply the Householder reflection that swaps the direction of (1, ..., 1) with the last axis."""
    normal = np.full(vectors.shape[-1], 1 / math.sqrt(vectors.shape[-1]))
    normal[-1] -= 1
    mirrored: Floats = vectors - dot(vectors, normal)[..., None] * (2 * normal / (normal @ normal))
    return mirrored


def _largest_term_sum(head: Head) -> float:
    """Return a bound on the summed sizes of the terms in any one logit, divided by beta."""
    sizes = np.zeros(head.rows) if head.head_bias is None else abs(head.head_bias) / math.sqrt(head.dimension)
    for block in head.small_blocks():
        rows = head.unfolded(block)
        sizes[block] += norm(rows if head.gain is None else rows * head.gain)
        if head.norm_bias is not None:
            sizes[block] += dot(abs(rows), abs(head.norm_bias)) / math.sqrt(head.dimension)
    return float(sizes.max())
