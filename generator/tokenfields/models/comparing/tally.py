"""Run models on the same windows, and sum how far each is from the reference."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, TypedDict

import numpy as np

from tokenfields.geometry.arrays import Ints
from tokenfields.head.stored import Stored, blocks
from tokenfields.models.comparing.pair import naming
from tokenfields.models.corpus.windows import Window
from tokenfields.models.model import CausalModel
from tokenfields.models.running.faults import NotFiniteError

#: A model may ban a token with a logit of minus infinity.
_LEAST_LOG = -1e4


class Run(NamedTuple):
    """A model at a window's positions that count: its states, its logits as a tensor, and its picks."""

    states: Stored
    logits: Any
    greedy: Ints


def run(model: CausalModel, window: Window) -> Run:
    counted = np.flatnonzero(window.counted)
    is_unbroken = counted[-1] - counted[0] == len(counted) - 1
    wanted = slice(counted[0], counted[-1] + 1) if is_unbroken else counted  # A slice copies nothing.
    with naming(model):
        states, output = model.body.forward(window.ids[None, :-1], use_cache=False)
        logits = output.logits[0, wanted]
        picks = greedy(logits)
        if not logits[np.arange(len(picks)), picks].isfinite().all():
            raise NotFiniteError("the model's logits hold NaN or infinity")
    return Run(states[0, wanted], logits, picks)


def greedy(logits: Any, dtype: Any = None, shift: Any = None) -> Ints:
    """Return each row's first largest logit, after adding any `shift` and rounding to any `dtype`."""
    found = []
    for block in row_blocks(logits):
        part = logits[block] if shift is None else logits[block] + shift[block]
        part = part.to(dtype or logits.dtype).float()
        # On the CPU, NumPy's argmax is several times as quick as torch's.
        found.append(part.numpy().argmax(-1) if part.is_cpu else part.argmax(-1).cpu().numpy())
    return np.concatenate(found)


def row_blocks(matrix: Any) -> Iterator[slice]:
    """Cut the rows into runs that stay in the processor's cache, or that keep an accelerator busy."""
    return blocks(len(matrix), matrix.shape[1], 1 << (18 if matrix.is_cpu else 24))


class Distance(TypedDict):
    """How far a model is from the reference."""

    #: The share of positions whose greedy token differs.
    changed: float
    #: The mean of KL(reference ‖ model), in nats.
    kl: float
    perplexity: float


@dataclass
class Tally:
    """Sums over the positions so far. `loss` is the reference's and then the other's, in nats."""

    positions: int = 0
    changed: int = 0
    kl: float = 0.0
    loss: tuple[float, float] = (0.0, 0.0)

    def add(self, reference: Run, other: Run, targets: Ints) -> None:
        logits, sums = (reference.logits, other.logits.to(reference.logits.device)), np.zeros(3)
        for block in row_blocks(reference.logits):
            p, q = (each[block].float().log_softmax(-1).clamp_(min=_LEAST_LOG) for each in logits)
            places = np.arange(len(p)), targets[block]
            sums[:2] -= float(p[places].sum()), float(q[places].sum())
            sums[2] -= float(q.sub_(p).mul_(p.exp_()).sum())
        self.positions += len(targets)
        self.changed += int((reference.greedy != other.greedy).sum())
        self.loss, self.kl = (self.loss[0] + sums[0], self.loss[1] + sums[1]), self.kl + sums[2]

    @property
    def perplexities(self) -> list[float]:
        return [math.exp(min(loss / self.positions, 700)) for loss in self.loss]

    @property
    def distance(self) -> Distance:
        kl = max(float(self.kl) / self.positions, 0.0)
        return {"changed": self.changed / self.positions, "kl": kl, "perplexity": self.perplexities[1]}
