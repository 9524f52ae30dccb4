"""The letter model's forward pass: an embedding and a GRU, whose memory two heads read.

`network.py` is the same network in torch, and the weights have its names.
"""

from collections.abc import Mapping
from typing import Literal

import numpy as np

from tokenfields.geometry.arrays import Floats, unit
from tokenfields.geometry.fold import DIMENSION, fold

HeadName = Literal["narrow", "wide"]

#: The model reads this before any text, so a text starts as a sentence does.
PRIMER = ". "


class LetterModel:
    def __init__(self, alphabet: str, weights: Mapping[str, Floats]) -> None:
        self.alphabet, self.weights = alphabet, weights
        self._inputs = weights["embedding.weight"] @ weights["gru.weight_ih_l0"].T + weights["gru.bias_ih_l0"]
        self.primed: Floats = np.zeros(weights["gru.weight_hh_l0"].shape[1])
        for letter in PRIMER:
            self.primed = self.step(self.primed, letter)

    def step(self, memory: Floats, letter: str) -> Floats:
        """Advance the GRU's memory by one letter."""
        given, size = self._inputs[self.alphabet.index(letter)], len(memory)
        kept = _times(self.weights["gru.weight_hh_l0"], memory) + self.weights["gru.bias_hh_l0"]
        gates = 1 / (1 + np.exp(-given[: 2 * size] - kept[: 2 * size]))
        fresh = np.tanh(given[2 * size :] + gates[:size] * kept[2 * size :])
        result: Floats = fresh + gates[size:] * (memory - fresh)
        return result

    def hidden_state(self, head: HeadName, memory: Floats) -> Floats:
        """Return a head's d-dimensional hidden state, from before its LayerNorm."""
        w = self.weights
        inner = np.maximum(_times(w[f"{head}.hidden.weight"], memory) + w[f"{head}.hidden.bias"], 0)
        return _times(w[f"{head}.project.weight"], inner) + w[f"{head}.project.bias"]

    def gain(self, head: HeadName) -> Floats:
        return self.weights[f"{head}.norm.weight"]

    def rows(self, head: HeadName) -> Floats:
        return self.weights[f"{head}.rows.weight"]

    def points(self, head: HeadName) -> Floats:
        """Return the folded rows. At a unit state x the logits are √d · points @ x."""
        return visible_part(self.rows(head) * self.gain(head))


def visible_part(vectors: Floats) -> Floats:
    """Subtract each (n, d) row's mean, which a LayerNorm hides. At d = 4, return the globe's three axes."""
    return fold(vectors) if vectors.shape[1] == DIMENSION else vectors - vectors.mean(axis=1, keepdims=True)


def on_sphere(hidden: Floats) -> Floats:
    """Apply the LayerNorm to (n, d) hidden states, and scale them to unit length."""
    return unit(visible_part(hidden))


def _times(matrix: Floats, vector: Floats) -> Floats:
    """Multiply a matrix by a vector. In the page, which has no BLAS, this takes half as long as `@`."""
    result: Floats = np.einsum("ij,j->i", matrix, vector)
    return result
