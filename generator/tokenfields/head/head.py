"""A model's last layer: the final norm, folded into the rows of `lm_head`."""

import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from tokenfields.errors import TokenfieldsError
from tokenfields.geometry.arrays import Floats, Ints, dot, norm
from tokenfields.head.after_norm import AfterNorm
from tokenfields.head.borders import Flips, flips
from tokenfields.head.points import Points
from tokenfields.head.stored import Stored, blocks, widen

Norm = Literal["layernorm", "rmsnorm"]


def log_softmax(logits: Stored) -> Floats:
    """Log-probabilities along the last axis, in float64."""
    shifted: Floats = np.subtract(logits, logits.max(axis=-1, keepdims=True), dtype=np.float64)
    shifted -= np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
    return shifted


@dataclass(frozen=True, eq=False)
class Head:
    """At the unit state x the logits are `cap(beta * (fold() @ x + bias))`.

    `weight` stays as it is stored, perhaps mapped from its file, and every method works through it in blocks.
    A checkpoint's bfloat16 has a dtype of its own, so an array of integers holds integers.
    In TransformerLens's words, `fold` is `fold_ln`, and subtracting `centre` is `center_unembed`.
    """

    weight: Stored
    norm: Norm = "layernorm"
    gain: Floats | None = None
    norm_bias: Floats | None = None
    head_bias: Floats | None = None
    projection: Floats | None = None
    """OPT's `project_out`, between the norm and the head."""
    epsilon: float = 0.0
    logit_scale: float = 1.0
    softcap: float | None = None

    def __post_init__(self) -> None:
        if self.weight.ndim != 2 or not self.weight.size:
            raise TokenfieldsError(f"The head must be a matrix, but its shape is {self.weight.shape}.")
        if self.norm not in ("layernorm", "rmsnorm"):
            raise TokenfieldsError(f"The norm must be layernorm or rmsnorm, not {self.norm!r}.")
        if self.head_bias is not None and self.head_bias.shape == (
            1,
            self.rows,
        ):  # as BART and its kin store it
            object.__setattr__(self, "head_bias", self.head_bias[0])
        for part, values, shape in (
            ("projection", self.projection, (self.weight.shape[1], self.dimension)),
            ("norm's gain", self.gain, (self.dimension,)),
            ("norm's bias", self.norm_bias, (self.dimension,)),
            ("head's bias", self.head_bias, (self.rows,)),
        ):
            if values is not None and values.shape != shape:
                raise TokenfieldsError(f"The {part} has shape {values.shape}, but the head needs {shape}.")
            if values is not None and not np.isfinite(values).all():
                raise TokenfieldsError(f"The {part} holds NaN or infinity.")
        for part, value in (("logit scale", self.logit_scale), ("soft cap", self.softcap)):
            if value is not None and not 1e-30 <= value <= 1e30:
                raise TokenfieldsError(
                    f"The {part} must be a positive number, from 1e-30 to 1e30, not {value}."
                )
        if not 0 <= self.epsilon < math.inf:
            raise TokenfieldsError(f"The norm's epsilon must be zero or positive, not {self.epsilon}.")

    @property
    def rows(self) -> int:
        return len(self.weight)

    @property
    def dimension(self) -> int:
        """d, the length of a hidden state."""
        return int((self.weight if self.projection is None else self.projection).shape[-1])

    @property
    def beta(self) -> float:
        """The sharpness, logit_scale · √d."""
        return self.logit_scale * math.sqrt(self.dimension)

    def blocks(self) -> Iterator[slice]:
        """Cut the rows into runs for matrix products."""
        return blocks(self.rows, self.dimension, 1 << 20)

    def small_blocks(self) -> Iterator[slice]:
        """Cut the rows into runs that stay in the processor's cache, for work on each row by itself."""
        return blocks(self.rows, self.dimension, 1 << 16)

    def unfolded(self, ids: slice | Ints = slice(None)) -> Floats:
        """Return rows as they act on the norm's output: (len(ids), d)."""
        rows = widen(self.weight[ids])
        if not math.isfinite(rows.sum()):
            raise TokenfieldsError("The head holds NaN or infinity.")
        return rows if self.projection is None else rows @ self.projection

    def fold(self, ids: slice | Ints = slice(None)) -> Floats:
        """Return rows times the gain, less what a normalised state cannot see: (len(ids), d)."""
        rows = self.unfolded(ids)
        if self.gain is not None:
            rows *= self.gain
        if self.norm == "layernorm":
            rows -= rows.mean(axis=1, keepdims=True)
        return rows

    @cached_property
    def bias(self) -> Floats:
        """Each token's constant, from the norm's bias and the head's, divided by √d: (rows,)."""
        total = np.zeros(self.rows) if self.head_bias is None else self.head_bias.copy()
        if self.norm_bias is not None:
            for block in self.small_blocks():
                total[block] += dot(self.unfolded(block), self.norm_bias)
        return total / math.sqrt(self.dimension)

    @cached_property
    def centre(self) -> Floats:
        """The mean folded row. Subtracting it fixes the gauge."""
        total: Floats = sum((self.fold(block).sum(axis=0) for block in self.small_blocks()), np.zeros(1))
        return total / self.rows

    @cached_property
    def scales(self) -> Floats:
        """The length of each folded row, with the gauge fixed: (rows,)."""
        return np.concatenate([norm(self.fold(block) - self.centre) for block in self.small_blocks()])

    @cached_property
    def naive_norms(self) -> Floats:
        """The length of each row as it is stored, with no gain and no gauge: (rows,)."""
        return np.concatenate([norm(widen(self.weight[block])) for block in self.blocks()])

    def _states(self, hidden: Any) -> Stored:
        # A torch tensor may need a gradient, lie on another device, or be of a type that NumPy lacks.
        states = np.asarray(hidden.detach().cpu().double() if hasattr(hidden, "detach") else hidden)
        if states.ndim != 2 or states.shape[1] != self.dimension:
            raise TokenfieldsError(f"Hidden states need the shape (n, {self.dimension}), not {states.shape}.")
        return states

    def normalise(self, hidden: ArrayLike) -> Floats:
        """Put hidden states (n, d) on the sphere. The norm's epsilon leaves them just inside it."""
        states = self._centred(hidden)
        states /= self._radii(states)[:, None]
        return states

    def radii(self, hidden: ArrayLike) -> Floats:
        """Return the length by which `normalise` divides each hidden state."""
        return self._radii(self._centred(hidden))

    def _centred(self, hidden: ArrayLike) -> Floats:
        states = self._states(hidden).astype(np.float64)
        if not np.isfinite(states).all():
            raise TokenfieldsError("The hidden states hold NaN or infinity.")
        if self.norm == "layernorm":
            states -= states.mean(axis=1, keepdims=True)
        return states

    def _radii(self, centred: Floats) -> Floats:
        radius = np.sqrt(norm(centred) ** 2 + self.epsilon * self.dimension)
        return np.where(radius > 0, radius, 1.0)

    def before_the_norm(self, hidden: ArrayLike) -> Floats | None:
        """Undo the final norm on states (n, d) that have plainly been through it, or else return None."""
        gain = np.ones(self.dimension) if self.gain is None else self.gain
        shift = np.zeros(self.dimension) if self.norm_bias is None else self.norm_bias
        return AfterNorm(gain, shift, self.norm == "layernorm").undo(self._states(hidden))

    def cap(self, logits: Floats) -> Floats:
        """Apply the soft cap, if there is one. The logits must not have been shifted."""
        return logits if self.softcap is None else self.softcap * np.tanh(logits / self.softcap)

    def log_probs(self, hidden: ArrayLike) -> Floats:
        """Return the model's log-probabilities (n, rows) at hidden states (n, d) from before the final norm.

        It warns if the states are plainly from after the norm, as transformers' `last_hidden_state` is.
        """
        states = self._unspoilt(hidden)
        scores = np.concatenate([states @ self.fold(block).T for block in self.blocks()], axis=1)
        return log_softmax(self.cap(self.beta * (scores + self.bias)))

    def flip_angles(self, hidden: ArrayLike) -> Flips:
        """Find the least turn that changes the greedy token, at states (n, d) from before the final norm.

        It warns as `log_probs` does. The first call makes a float32 copy of the rows, which the head keeps.
        """
        states = self._unspoilt(hidden)
        return flips(self.points, states)

    @cached_property
    def points(self) -> Points:
        """The rows in the sphere's own coordinates, with a float32 copy of them."""
        return Points(self)

    def _unspoilt(self, hidden: ArrayLike) -> Floats:
        states = self.normalise(hidden)
        if self.before_the_norm(hidden) is not None:
            warnings.warn(
                "These hidden states have already been through the final norm, as transformers' "
                "last_hidden_state has, so its gain and bias are applied twice and the result is wrong. "
                "Pass the norm's input, or head.before_the_norm(hidden).",
                stacklevel=3,
            )
        return states
