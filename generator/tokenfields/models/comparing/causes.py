"""Find why two models differ, by letting only the body, only the head or only the logits' rounding differ."""

import importlib
from collections import Counter
from typing import Any, TypedDict

import numpy as np

from tokenfields.geometry.arrays import Floats, Ints, dot
from tokenfields.head.head import Head
from tokenfields.head.stored import Stored, spread
from tokenfields.models.comparing.heads import HeadSwap, RunningHead
from tokenfields.models.comparing.tally import Run, greedy
from tokenfields.models.model import CausalModel
from tokenfields.models.running.placement import TorchDevice

#: Two heads are related if their centred rows have this cosine. Two bits a weight still leave 0.9.
_RELATED = 0.7


class Alone(TypedDict):
    """The share of greedy tokens that would change if only this differed."""

    body: float
    head: float
    logits: float


class Gauge(TypedDict):
    #: The mean size of the term that all of the other model's logits share at a position.
    shared_logit: float
    #: What `alone.logits` would be without that term. None under a soft cap, where it cannot be removed.
    logits_if_fixed: float | None


def why_no_split(first: Head, second: Head) -> str | None:
    """Return a clause that says why one model's states mean nothing to the other's head, if that is so."""
    for ours, theirs in (
        (first.dimension, second.dimension),
        (first.weight.shape[1], second.weight.shape[1]),
    ):
        if ours != theirs:
            return f"their hidden states have {ours:,} and {theirs:,} dimensions"
    a, b = (head.fold(spread(head.rows, 2048)) for head in (first, second))
    a, b = a - a.mean(axis=0), b - b.mean(axis=0)
    cosine = float((a * b).sum() / (np.linalg.norm(a) * np.linalg.norm(b) or 1))
    if cosine >= _RELATED:
        return None
    return f"their heads' rows are unlike (the cosine is {cosine:.2f}), so they do not share a hidden space"


def _shared_term(head: Head, hidden: Stored) -> Floats:
    """Return the mean logit at each state, before any soft cap. Fixing the gauge makes it zero."""
    return head.beta * (dot(head.normalise(hidden), head.centre) + float(head.bias.mean()))


class Causes:
    """It counts the greedy tokens that each difference would change by itself.

    A part that is the same in both models changes nothing, and costs no product.
    """

    def __init__(self, reference: CausalModel, other: CausalModel) -> None:
        self._device, self._heads = TorchDevice(reference.body.device), (reference.head, other.head)
        self._ours, self._theirs = RunningHead(reference, self._device), RunningHead(other, self._device)
        self._is_same_head = self._ours.equals(self._theirs)
        self._swap = HeadSwap(self._ours, self._theirs, self._device.xp)
        self._sums: Counter[str] = Counter()
        self._shared = 0.0

    def add(self, reference: Run, other: Run) -> None:
        picks = self.picks(reference, other)
        self._sums.update({name: int((own != picks["none"]).sum()) for name, own in picks.items()})
        self._sums["positions"] += len(reference.states)
        self._shared += float(abs(_shared_term(self._heads[1], other.states)).sum())

    def picks(self, reference: Run, other: Run) -> dict[str, Ints]:
        """Return the greedy tokens with each difference alone, with "none", and with the gauge "fixed"."""
        ours, theirs, states = self._ours, self._theirs, reference.states
        is_exact = _is_exact(ours.dtype)
        exact = reference.logits if is_exact else ours.logits(ours.features(states))
        none = reference.greedy if is_exact else greedy(exact, ours.dtype)
        picks = dict.fromkeys(("none", "body", "head", "logits", "fixed"), none)
        if self._is_same_head and is_exact and _is_exact(theirs.dtype):
            return picks | {"body": other.greedy}
        if not np.array_equal(states, other.states):
            picks["body"] = self._swap.picks(ours, other)
        if not self._is_same_head:
            picks["head"] = self._swap.picks(theirs, reference)
        if not (is_exact and _is_exact(theirs.dtype)):
            # How coarsely a logit is rounded depends on its size, and so on the other model's gauge.
            own, others = (_shared_term(head, states) for head in self._heads)
            is_free = self._heads[1].softcap is None
            picks["logits"] = self._rounded(exact, (others - own) * is_free)
            picks["fixed"] = self._rounded(exact, -own)
        return picks

    def _rounded(self, logits: Any, shift: Floats) -> Ints:
        return greedy(logits, self._theirs.dtype, self._device.put(shift.astype(np.float32)[:, None]))

    @property
    def alone(self) -> Alone:
        return {"body": self._share("body"), "head": self._share("head"), "logits": self._share("logits")}

    @property
    def gauge(self) -> Gauge:
        fixed = self._share("fixed") if self._heads[1].softcap is None else None
        return {"shared_logit": self._shared / self._sums["positions"], "logits_if_fixed": fixed}

    def _share(self, name: str) -> float:
        return self._sums[name] / self._sums["positions"]


def _is_exact(dtype: Any) -> bool:
    return bool(importlib.import_module("torch").finfo(dtype).bits >= 32)
