"""A vocabulary: one point per token in the sphere's own space, and what follows from the points alone."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tokenfields.errors import TokenfieldsError
from tokenfields.geometry.arrays import Floats, Ints, norm
from tokenfields.geometry.cells.diagram import Diagram
from tokenfields.geometry.cells.find import ROUNDING, find_cells, find_duplicates
from tokenfields.geometry.cells.winners import owners_at
from tokenfields.geometry.fold import DIMENSION, RADIUS, fix_gauge, fold
from tokenfields.geometry.softmax import Readout, softmax
from tokenfields.geometry.sphere import fibonacci


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """Tokens whose logit at the unit state x is β · (point · x + bias).

    Attributes:
        raw: shape (n, 3), the folded rows vᵢ before the gauge is fixed.
        bias: shape (n,), in the units of the points, so that β acts purely as an inverse temperature.
        magnitude: the size of the numbers that `raw` was computed from, which sets its rounding.
        cap: a soft cap on the logits, if the model has one.
        centre: shape (3,), the mean row, if these are only some of a head's rows.
    """

    raw: Floats
    bias: Floats
    magnitude: float = 0.0
    cap: float | None = None
    centre: Floats | None = None

    @staticmethod
    def from_rows(rows: Floats, gain: Floats | None = None, bias: Floats | None = None) -> "Vocabulary":
        """Build one from (n, 3) points, or from the (n, 4) rows of a head with logits w · (γ ⊙ x̂) + bias."""
        with np.errstate(over="ignore"):
            scaled = rows if gain is None else rows * gain
        magnitude = float(np.abs(scaled).max())
        bias = np.zeros(len(rows)) if bias is None else bias
        largest = max(magnitude, float(np.abs(bias).max()))
        if largest > 1e100 or 0 < magnitude < 1e-100:
            size = largest if largest > 1e100 else magnitude
            raise TokenfieldsError(
                f"The largest number is {size:.3g}, outside 1e-100 to 1e100. Multiply all rows and biases "
                "by one factor, which changes no cell."
            )
        if rows.shape[1] == DIMENSION:
            return Vocabulary(fold(scaled), bias / RADIUS, magnitude)
        return Vocabulary(scaled, bias, magnitude)

    def __len__(self) -> int:
        return len(self.raw)

    @cached_property
    def points(self) -> Floats:
        """The gauge-fixed points pᵢ, with shape (n, 3). One within rounding of the mean is exactly zero."""
        points = fix_gauge(self.raw) if self.centre is None else self.raw - self.centre
        points[norm(points) <= ROUNDING * self.magnitude] = 0
        return points

    @cached_property
    def scale(self) -> Floats:
        """Each token's scale sᵢ = ‖pᵢ‖, with shape (n,)."""
        return norm(self.points)

    @cached_property
    def has_bias(self) -> bool:
        """Whether the biases differ. A constant common to all tokens changes nothing."""
        return bool(self.bias.min() < self.bias.max())

    @cached_property
    def cells(self) -> Diagram:
        """The exact cells of the full vocabulary."""
        return find_cells(self.raw, self.bias, self.magnitude)

    @cached_property
    def duplicate_of(self) -> Ints:
        """For each of the n tokens, the lowest id with the same point and bias, which may be its own."""
        return find_duplicates(self.raw, self.bias if self.has_bias else None, self.magnitude)

    def cells_of(self, kept: Ints) -> Diagram:
        """The cells when only the `kept` ids, in ascending order, remain. Ids keep their meaning."""
        stays = np.zeros(len(self), dtype=bool)
        stays[kept] = True
        if stays[self.cells.owners].all():
            return self.cells
        return find_cells(self.raw[kept], self.bias[kept], self.magnitude).renumbered(kept, len(self))

    def winners(self, states: Floats) -> Ints:
        """Return the token that wins at each of (m, 3) unit states."""
        return owners_at(self.points, self.bias, self.cells, states)

    def wins(self, states: Floats) -> Floats:
        """Return each token's share of the wins at (m, 3) unit states, with shape (n,)."""
        return np.bincount(self.winners(states), minlength=len(self)) / len(states)

    def readout(self, beta: float) -> Readout:
        return Readout(self.points, self.bias, beta, self.cap, self.raw[0] - self.points[0])

    def naive_norm(self, shift: Floats) -> Floats:
        """Return each token's naive norm ‖vᵢ + c‖, which moves with the gauge, with shape (n,)."""
        return norm(self.raw + shift)

    def placed(self, token: int, point: Floats) -> "Vocabulary":
        """Move one token's row so that, with the gauge fixed afresh, it lies at `point`.

        The id just past the last adds a token, with the mean bias.
        """
        adding = token == len(self)
        raw = np.vstack((self.raw, point)) if adding else self.raw.copy()
        bias = (
            np.append(self.bias, self.bias.mean() if self.has_bias else self.bias[0]) if adding else self.bias
        )
        others = len(raw) - 1
        if others:
            raw[token] = (raw.sum(axis=0) - raw[token]) / others + point * (len(raw) / others)
        return replace(self, raw=raw, bias=bias, magnitude=max(self.magnitude, float(np.abs(raw).max())))


def largest_probability_change(exact: Vocabulary, stored: Vocabulary, beta: float, shift: Floats) -> float:
    """Compare every probability at a spread of states, between the rows vᵢ and the stored rows vᵢ + c."""
    states = fibonacci(int(np.clip(50_000 // len(exact), 3, 64)))
    plain = replace(exact.readout(beta), points=exact.raw, mean=np.zeros(3))
    shifted = replace(plain, points=stored.raw + shift, bias=stored.bias)
    before, after = (softmax(readout.logits(states)).probabilities for readout in (plain, shifted))
    return float(np.abs(after - before).max())
