"""What a model predicts over a window of text, summed on its own device."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tokenfields.errors import TokenfieldsError
from tokenfields.geometry.arrays import Bools, Floats, Ints
from tokenfields.models.corpus.excerpts import Window
from tokenfields.models.running.hooks import as_array
from tokenfields.models.running.runner import Runner


class Predicted(NamedTuple):
    """Over the states that count: each row's summed probability, the loss, and any greedy tokens."""

    mass: Floats
    nats: float
    greedy: Ints


def predictions(runner: Runner, window: Window, greedy: bool) -> Iterator[Predicted]:
    """A very small vocabulary can need more tokens than the model takes, which it then reads in runs."""
    ids, counted = window
    for start in range(0, len(ids) - 1, runner.longest):
        run = slice(start, min(start + runner.longest, len(ids) - 1))
        yield _predict(runner, ids[run], ids[1:][run], counted[run], greedy)


def _predict(runner: Runner, ids: Ints, targets: Ints, counted: Bools, greedy: bool) -> Predicted:
    """The softmax is taken in place. A copy of the logits would cost a tenth of a small model's time."""
    logits = runner.tap.forward(ids[None], use_cache=False)[1].logits[0].float()
    picked = logits.argmax(-1).cpu().numpy()[counted] if greedy else np.zeros(0, np.intp)
    logits -= logits.amax(-1, keepdim=True)
    following = logits[np.arange(len(ids)), targets]
    totals = logits.exp_().sum(-1)
    mass = as_array((logits.new_tensor(counted) / totals) @ logits).astype(np.float64)
    if not np.isfinite(mass).all():
        raise TokenfieldsError("The model's logits hold NaN or infinity, so its tokens cannot be ranked.")
    return Predicted(mass, float(as_array(totals.log() - following)[counted].sum()), picked)
