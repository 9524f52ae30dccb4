"""A decoder's forward pass, which keeps each token's keys, values and residual stream."""

import math

import numpy as np

from tokenfields.errors import TokenfieldsError
from tokenfields.formats.paths import steps_of
from tokenfields.head.device import Device
from tokenfields.head.head import Head
from tokenfields.head.stored import Singles, Stored
from tokenfields.positions.paths import Stream
from tokenfields.transformer.architecture import Architecture


class Transformer:
    """`weights` are by the names of `tensors.py`, and `device` takes the matrix products.

    Attributes:
        ids: the tokens that have been read so far.
    """

    def __init__(self, shape: Architecture, weights: dict[str, Singles], device: Device) -> None:
        self.shape, self._weights, self._multiply = shape, weights, device.multiply
        self.ids: list[int] = []
        room = _padded(shape.context)
        self._keys = np.zeros((shape.layers, shape.shared_heads, room, shape.head_width), np.float32)
        self._values = np.zeros((shape.layers, shape.shared_heads, shape.head_width, room), np.float32)
        self._stream = np.zeros((1 + 2 * shape.layers, room, shape.width), np.float32)
        angles = np.outer(np.arange(room), shape.frequencies)[:, None]
        self._cos, self._sin = np.cos(angles).astype(np.float32), np.sin(angles).astype(np.float32)

    def head(self) -> Head:
        shape, weights = self.shape, self._weights
        gain, bias = weights["final_norm.weight"], weights.get("final_norm.bias")
        return Head(
            weights["embedding.weight" if shape.tied else "head.weight"],
            shape.norm,
            gain.astype(np.float64),
            None if bias is None else bias.astype(np.float64),
            epsilon=shape.epsilon,
            logit_scale=shape.logit_scale,
        )

    def stream(self, tokens: slice) -> Stream:
        """Return the residual stream of some tokens that have been read. Reading others overwrites it."""
        return Stream(steps_of(["am"] * self.shape.layers)[:-1], list(self._stream[:, tokens]))

    def read(self, start: int, ids: list[int]) -> None:
        """Read these tokens after the first `start`, in place of any that followed those."""
        del self.ids[start:]
        shape, at = self.shape, slice(start, start + len(ids))
        x = self._weights["embedding.weight"][ids]
        if shape.family == "gpt2":
            x += self._weights["positions.weight"][at]
        self._stream[0, at] = x
        for layer in range(shape.layers):
            normed = self._norm(f"{layer}.first_norm", x)
            middle = x + self._attention(layer, normed, at)
            if shape.family != "cohere":  # Its attention and its MLP share one norm.
                normed = self._norm(f"{layer}.second_norm", x if shape.parallel else middle)
            x = middle + self._mlp(layer, normed)
            self._stream[2 * layer + 1, at], self._stream[2 * layer + 2, at] = middle, x
        if not np.isfinite(x).all():
            raise TokenfieldsError("The model's hidden states hold NaN or infinity.")
        self.ids += ids

    def _attention(self, layer: int, x: Stored, at: slice) -> Stored:
        shape, count = self.shape, len(x)
        queries, keys, values = self._projections(layer, x)
        if shape.normed_heads:
            queries, keys = self._norm(f"{layer}.q_norm", queries), self._norm(f"{layer}.k_norm", keys)
        self._keys[layer, :, at] = self._rotated(keys, at).transpose(1, 0, 2)
        self._values[layer, :, :, at] = values.transpose(1, 2, 0)
        # The heads that share their keys and values take one product together.
        queries = (self._rotated(queries, at) * shape.scales[layer]).transpose(1, 0, 2)
        groups, seen = queries.reshape(shape.shared_heads, -1, shape.head_width), _padded(at.stop)
        scores = np.stack(
            [self._multiply(*pair) for pair in zip(groups, self._keys[layer, :, :seen].mT, strict=True)]
        )
        scores = scores.reshape(shape.heads, count, seen)
        scores[:, np.arange(seen) > np.arange(at.start, at.stop)[:, None]] = -np.inf
        shares = np.exp(scores - scores.max(axis=-1, keepdims=True))
        shares = (shares / shares.sum(axis=-1, keepdims=True)).reshape(shape.shared_heads, -1, seen)
        pairs = zip(shares, self._values[layer, :, :, :seen].mT, strict=True)
        mixed = np.stack([self._multiply(*pair) for pair in pairs]).reshape(shape.heads, count, -1)
        return self._linear(f"{layer}.out", mixed.transpose(1, 0, 2).reshape(count, -1))

    def _projections(self, layer: int, x: Stored) -> list[Stored]:
        """Return the queries, the keys and the values, each (tokens, heads, head width)."""
        count, heads, width = len(x), self.shape.heads, self.shape.head_width
        if self.shape.family == "gpt2":
            return list(self._linear(f"{layer}.qkv", x).reshape(count, 3, heads, width).transpose(1, 0, 2, 3))
        if self.shape.family == "gpt_neox":
            return list(self._linear(f"{layer}.qkv", x).reshape(count, heads, 3, width).transpose(2, 0, 1, 3))
        return [self._linear(f"{layer}.{name}", x).reshape(count, -1, width) for name in "qkv"]

    def _rotated(self, x: Stored, at: slice) -> Stored:
        """Apply the rotary embedding in place. Cohere pairs neighbours, and the others pair two halves."""
        half, cos, sin = len(self.shape.frequencies), self._cos[at], self._sin[at]
        is_cohere = self.shape.family == "cohere"
        a, b = (x[..., 0::2], x[..., 1::2]) if is_cohere else (x[..., :half], x[..., half : 2 * half])
        a[:], b[:] = a * cos - b * sin, b * cos + a * sin
        return x

    def _mlp(self, layer: int, x: Stored) -> Stored:
        inner, is_gated = self._linear(f"{layer}.up", x), f"{layer}.gate.weight" in self._weights
        active = _activated(self.shape.activation, self._linear(f"{layer}.gate", x) if is_gated else inner)
        return self._linear(f"{layer}.down", active * inner if is_gated else active)

    def _norm(self, name: str, x: Stored) -> Stored:
        if self.shape.norm == "layernorm":
            x = x - x.mean(axis=-1, keepdims=True)
        spread = np.sqrt(np.vecdot(x, x)[..., None] / x.shape[-1] + self.shape.epsilon)
        return self._with_bias(name, x / spread * self._weights[f"{name}.weight"])

    def _linear(self, name: str, x: Stored) -> Stored:
        return self._with_bias(name, self._multiply(x, self._weights[f"{name}.weight"].T))

    def _with_bias(self, name: str, x: Stored) -> Stored:
        if (bias := self._weights.get(f"{name}.bias")) is not None:
            x += bias
        return x


def _padded(tokens: int) -> int:
    """The page's products take four numbers at a time. The causal mask hides the tokens that are added."""
    return -(-tokens // 4) * 4


def _activated(name: str, x: Stored) -> Stored:
    if name == "relu":
        return x.clip(min=0)
    if name == "gelu":
        return x * _normal_cdf(x)
    # The tanh approximation of GELU is a sigmoid too, since 1 + tanh(u) = 2 · sigmoid(2u).
    steepened = x if name in ("silu", "swish") else x * (1 + 0.044715 * x * x) * (2 * math.sqrt(2 / math.pi))
    active: Stored = x / (1 + np.exp(np.minimum(-steepened, 80)))
    return active


def _normal_cdf(x: Stored) -> Stored:
    """NumPy has no erf. This is formula 26.2.17 of Abramowitz and Stegun, which is within 1e-7."""
    t = 1 / (1 + 0.2316419 * abs(x))
    series = t * (0.319381530 + t * (-0.356563782 + t * (1.781477937 + t * (-1.821255978 + t * 1.330274429))))
    tail = series * np.exp(-0.5 * x * x) / math.sqrt(math.tau)
    share: Stored = np.where(x > 0, 1 - tail, tail)
    return share
