"""A head as gauge-fixed points, with a float32 copy of them, for work that takes many products."""

import math

import numpy as np

from tokenfields.geometry.arrays import Floats, Ints, dot, norm
from tokenfields.head.scorer import SINGLE, Allocate, Measured, Scorer, constant_terms
from tokenfields.head.stored import Stored


class Points(Scorer):
    """`matrix` has the points themselves, (rows, k). Without the mean row, scores keep more digits."""

    def _read(self, reach: float, probe: Floats, allocate: Allocate) -> Measured:
        head = self.head
        self.unit = float(head.scales.max() + reach) or 1.0
        self.matrix = allocate(self.count, self.k)
        keys, sizes = np.zeros((2, self.count))
        for block in head.small_blocks():
            self.matrix[block] = points = self.exact(block)
            rows = head.unfolded(block)
            keys[block] = dot(points, probe)
            sizes[block] = constant_terms(head, block, rows) + norm(
                rows if head.gain is None else rows * head.gain
            )
        return Measured((head.scales / self.unit) ** 2, keys, (float(sizes.max()) or 1.0) / self.unit)

    @property
    def rounding(self) -> float:
        """How far the model's own float32 arithmetic can move a lead."""
        return 2 * (self.head.dimension + 4) * SINGLE * self.size

    def exact(self, ids: slice | Ints) -> Floats:
        return self.reduce(self.head.fold(ids) - self.head.centre) / self.unit

    def _facing(self, vectors: Stored) -> Stored:
        return vectors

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
