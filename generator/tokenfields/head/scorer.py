"""A head's rows as points in the sphere's own space: scored quickly in float32, and exactly on request."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tokenfields.errors import TokenfieldsError
from tokenfields.geometry.arrays import Bools, Floats, Ints, dot, norm, unit
from tokenfields.geometry.toy import streams
from tokenfields.head.device import CPU, Device
from tokenfields.head.stored import Singles, Stored

if TYPE_CHECKING:
    from tokenfields.head.head import Head

SINGLE, _DOUBLE = 2.0**-24, 2.0**-53
Allocate = Callable[[int, int], Singles]


def _in_memory(rows: int, columns: int) -> Singles:
    return np.empty((rows, columns), np.float32)


class Measured(NamedTuple):
    """Each row's squared length and its product with a probe, and a bound on a score's summed terms."""

    squares: Floats
    keys: Floats
    size: float


class Scorer:
    """Token i's score at the unit state x is `exact(i) @ x + bias[i]`, and one unit is `logit` logits.

    Scores are scaled to lie within ±1. A state has k coordinates: d, or d − 1 behind a LayerNorm.
    `device` takes the products with `matrix`, which is the head's own weights. Only if those are in half
    precision, or behind a projection, is it a copy, for which `allocate` finds room.

    Attributes:
        error: how far a lead from `scores` can be off.
        tolerance: a lead smaller than this is a tie, even in float64.
        first: the lowest id of a row equal to each row. That one wins the tie, as in `argmax`.
        beta: the sharpness, which is the head's own unless it has been changed.
        rival_bias: the bias, with later copies of a row and any `removed` tokens put out of the race.
    """

    unit: float
    matrix: Stored

    def __init__(self, head: Head, allocate: Allocate = _in_memory, device: Device = CPU) -> None:
        self.head, self.device = head, device
        self.count, self.k = head.rows, head.dimension - (head.norm == "layernorm")
        if self.k < 2:
            raise TokenfieldsError(f"A head with d = {head.dimension} has no sphere of states to divide.")
        bias = head.bias - (head.bias.max() + head.bias.min()) / 2
        probe = unit(streams.normal(0, "equal rows", self.k)[None])[0]
        squares, keys, self.size = self._read(float(bias.max()), probe, allocate)
        self.squares: Singles = squares.astype(np.float32)
        self.beta, self.removed = head.beta, np.zeros(self.count, dtype=bool)
        self.bias: Floats = bias / self.unit
        self.biased = bool(self.bias.any())
        # A sum of d products errs by at most d · roundoff · the sum of their sizes (Higham, Accuracy and
        # Stability of Numerical Algorithms, section 3.1), and a lead is the difference of two such sums.
        self.error = 2 * (self.k + 8) * SINGLE
        self.tolerance = 16 * (head.dimension + 64) * _DOUBLE * self.size
        self._columns = device.put(self.matrix).T
        self._set_copies(self._first_equal(keys + self.bias))

    def _set_copies(self, first: Ints) -> None:
        self.first, self.is_copy = first, first != np.arange(self.count)
        self.copies = np.flatnonzero(self.is_copy)
        self.rival_bias = np.where(self.is_copy | self.removed, -np.inf, self.bias).astype(self.matrix.dtype)
        self._rival_bias = self.device.put(self.rival_bias)

    @property
    def logit(self) -> float:
        return self.beta * self.unit

    def at_sharpness(self, beta: float) -> Scorer:
        other = copy.copy(self)
        other.beta = beta
        return other

    def without(self, removed: Bools) -> Scorer:
        """Return a scorer under which these tokens are never chosen. Ids keep their meaning."""
        other, kept = copy.copy(self), np.flatnonzero(~removed)
        other.removed, lowest = removed, np.arange(self.count)
        lowest[self.first[kept[::-1]]] = kept[::-1]  # Of equal rows, the first that is kept is written last.
        other._set_copies(np.where(removed, np.arange(self.count), lowest[self.first]))
        return other

    def _read(self, reach: float, probe: Floats, allocate: Allocate) -> Measured:
        """Set `unit` and `matrix`, in one pass over the rows. `reach` is the largest bias."""
        head, probe = self.head, self.lift(probe)
        is_plain = head.weight.dtype in (np.float32, np.float64) and head.weight.flags.c_contiguous
        is_usable = is_plain and head.projection is None
        self.matrix = head.weight if is_usable else allocate(self.count, head.dimension)
        squares, sums, keys, constants = np.zeros((4, self.count))
        for block in head.small_blocks():
            rows = head.unfolded(block)
            if not is_usable:
                self.matrix[block] = rows
            constants[block] = constant_terms(head, block, rows)
            if head.gain is not None:
                rows *= head.gain
            squares[block], keys[block] = dot(rows, rows), dot(rows, probe)
            if head.norm == "layernorm":
                sums[block] = rows.sum(axis=1)
        self.unit = math.sqrt(squares.max()) + reach or 1.0
        size = float((np.sqrt(squares) + constants).max()) or 1.0
        return Measured(
            (squares - sums**2 / head.dimension) / self.unit**2, keys / self.unit, size / self.unit
        )

    def exact(self, ids: slice | Ints) -> Floats:
        return self.reduce(self.head.fold(ids)) / self.unit

    def exact_scores(self, ids: Ints, state: Floats) -> Floats:
        scores: Floats = self.exact(ids) @ state + self.bias[ids]
        return scores

    def gaps(self, token: int, rivals: Ints) -> tuple[Floats, Floats]:
        """Return (G, c) such that the token's leads over its rivals at x are G @ x + c."""
        rows = self.exact(np.append(rivals, token))
        return rows[-1] - rows[:-1], self.bias[token] - self.bias[rivals]

    def products(self, vectors: Stored) -> Any:
        """Multiply vectors, (n, k) or (k,), with every row. The result stays on the device."""
        return self.device.multiply(
            self.device.put(self._facing(vectors).astype(self.matrix.dtype)), self._columns
        )

    def _facing(self, vectors: Stored) -> Stored:
        """Return the vectors to multiply with `matrix`. They take the gain, so that the rows need not."""
        return self.lift(vectors) * (1.0 if self.head.gain is None else self.head.gain) / self.unit

    def scores_on_device(self, states: Stored) -> Any:
        scores = self.products(states)
        scores += self._rival_bias
        return scores

    def scores(self, states: Stored) -> Stored:
        """Return every token's score at each state, in the precision of `matrix`."""
        return self.device.get(self.scores_on_device(states))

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


def constant_terms(head: Head, block: slice, rows: Floats) -> Floats:
    """Return the summed sizes of the biases' terms in the logits of some unfolded rows, divided by beta."""
    sizes = np.zeros(len(rows)) if head.head_bias is None else abs(head.head_bias[block])
    if head.norm_bias is not None:
        sizes = sizes + dot(abs(rows), abs(head.norm_bias))
    return sizes / math.sqrt(head.dimension)
