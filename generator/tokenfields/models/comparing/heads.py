"""Run either model's head on either model's states."""

import math
from typing import Any

import numpy as np

from tokenfields.geometry.arrays import Ints
from tokenfields.head.stored import Stored
from tokenfields.models.comparing.tally import Run, greedy, row_blocks
from tokenfields.models.model import CausalModel, StoredModel
from tokenfields.models.running.placement import TorchDevice
from tokenfields.models.sources.tensors import to_torch


class RunningHead:
    """A head with its weights rounded as its model holds them, and with its products in float32.

    Attributes:
        dtype: torch's type of the model's own product, to which its logits are rounded.
        weight, bias: the logits before any soft cap are `features(hidden) @ weight.T + bias`.
    """

    def __init__(self, model: CausalModel, device: TorchDevice) -> None:
        self._head = head = model.head
        self._device, core = device, model.body.core
        self.dtype = getattr(core.get_output_embeddings(), "weight", core).dtype
        # The head of a model in memory was read from it, and is rounded already.
        held = core.dtype if isinstance(model, StoredModel) else device.xp.float32

        def rounded(values: Stored | None) -> Any:
            return None if values is None else to_torch(values).to(device.name, held).float()

        offset = model.checkpoint.layout.gain_offset or 0.0
        self._gain = None if head.gain is None else rounded(head.gain - offset) + offset
        self._norm_bias, self._projection = rounded(head.norm_bias), rounded(head.projection)
        self.weight = rounded(head.weight)
        self.bias = head.logit_scale * rounded(
            np.zeros(head.rows) if head.head_bias is None else head.head_bias
        )

    def equals(self, other: "RunningHead") -> bool:
        ours, theirs = (
            (head.norm, np.float32(head.epsilon), head.logit_scale, head.softcap)
            for head in (self._head, other._head)
        )
        parts = [
            (each._gain, each._norm_bias, each._projection, each.weight, each.bias) for each in (self, other)
        ]
        return ours == theirs and all(
            a is b if a is None or b is None else a.equal(b) for a, b in zip(*parts, strict=True)
        )

    def features(self, hidden: Stored) -> Any:
        head = self._head
        states = self._device.put((math.sqrt(head.dimension) * head.normalise(hidden)).astype(np.float32))
        states = states if self._gain is None else states * self._gain
        states = states if self._norm_bias is None else states + self._norm_bias
        states = states if self._projection is None else self._device.multiply(states, self._projection.T)
        return states * head.logit_scale

    def logits(self, features: Any, ids: Any = slice(None)) -> Any:
        logits, cap = (
            self._device.multiply(features, self.weight[ids].T).add_(self.bias[ids]),
            self._head.softcap,
        )
        return logits if cap is None else logits.div_(cap).tanh_().mul_(cap)


class HeadSwap:
    """It finds the greedy tokens with one model's head at the other's states, from the rows that could win.

    Apart from a term that all tokens share, the swap moves a logit by at most ‖row‖ ‖Δfeatures‖ + ‖Δrow‖
    ‖features‖ + |Δbias|, with Δrow measured from its mean. A token that trails by more than that cannot win.
    """

    def __init__(self, ours: RunningHead, theirs: RunningHead, torch: Any) -> None:
        self._heads, self._torch = (ours, theirs), torch
        mean, biases = theirs.weight.mean(0) - ours.weight.mean(0), theirs.bias - ours.bias
        changes = [(theirs.weight[at] - ours.weight[at] - mean).norm(dim=1) for at in row_blocks(ours.weight)]
        self._spans = torch.stack([ours.weight.norm(dim=1), torch.cat(changes), abs(biases - biases.mean())])

    def picks(self, head: RunningHead, run: Run) -> Ints:
        """Return the picks of `head` at the states of the other model's run."""
        ours, theirs = (each.features(run.states) for each in self._heads)
        features, dtype = ours if head is self._heads[0] else theirs, self._heads[0].dtype
        ids = self._contenders(run, ours, theirs)
        if 2 * len(ids) > len(head.weight):  # Copying so many rows would cost more than it saves.
            return greedy(head.logits(features), dtype)
        picks: Ints = ids.cpu().numpy()[greedy(head.logits(features, ids), dtype)]
        return picks

    def _contenders(self, run: Run, ours: Any, theirs: Any) -> Any:
        """Allow for the rounding of the run's features and logits too, as the check of a head does."""
        torch, logits = self._torch, run.logits.to(ours.device)
        rounding = max(1e-6, *(torch.finfo(each).eps for each in (logits.dtype, self._heads[0].dtype)))
        moved = (theirs - ours).norm(dim=1) + 4 * rounding * theirs.abs().amax(1)
        sizes = torch.stack([moved, theirs.norm(dim=1), torch.ones_like(moved)], 1)
        top = logits[np.arange(len(logits)), run.greedy].float()
        least = top - 6 * rounding * top.abs() - (sizes * self._spans.T[run.greedy]).sum(1)
        leads = [
            (logits[at] - least[at, None]).addmm_(sizes[at], self._spans).amax(0) for at in row_blocks(logits)
        ]
        return (torch.stack(leads).amax(0) >= 0).nonzero()[:, 0]
