"""A state's path through the layers: what each step adds to the winner's lead over two rivals.

The residual stream is a sum. The final norm divides all of it by one length, the final state's, so each
term adds a fixed amount to any difference of logits. This is direct logit attribution.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tokenfields.errors import TokenfieldsError
from tokenfields.formats.paths import PathStep, Step
from tokenfields.geometry.arrays import Floats, Ints
from tokenfields.head.head import Head
from tokenfields.head.stored import Stored, blocks


class Stream(NamedTuple):
    """The residual stream of a text. `states` has an array (tokens, d) for the end of each step."""

    steps: Sequence[Step]
    states: Sequence[Stored]


def path_steps(head: Head, beta: float, stream: Stream, tokens: Ints, leads: Floats) -> list[list[PathStep]]:
    """Return each position's steps, which end with the bias.

    `tokens`, (n, 3), has each position's winner and rivals, and `leads`, (n, 2), the winner's leads in logits
    before any soft cap. Raises `TokenfieldsError` unless the pushes add up to those.
    """
    runs = blocks(len(tokens), head.dimension, 1 << 16)
    pushes = beta * np.concatenate(
        [_pushes(head, [each[run] for each in stream.states], tokens[run]) for run in runs]
    )
    if not (abs(pushes.sum(axis=1) - leads) <= 1e-9 * (1 + abs(pushes).sum(axis=1))).all():
        raise TokenfieldsError(
            "The pushes of the layers do not add up to the lead, so they are wrong and are not shown. "
            "This is a fault in tokenfields: please report it, with the model's name."
        )
    steps = [*stream.steps, Step("bias")]
    return [
        [{"part": part, "layer": layer, "push": push} for (part, layer), push in zip(steps, own, strict=True)]
        for own in pushes.tolist()
    ]


def _pushes(head: Head, states: Sequence[Stored], tokens: Ints) -> Floats:
    """Behind a LayerNorm the folded rows are centred, which centres each term too."""
    rows = head.fold(tokens.ravel()).reshape(*tokens.shape, -1)
    gaps = (rows[:, :1] - rows[:, 1:]) / head.radii(states[-1])[:, None, None]
    leads = np.stack([np.vecdot(each[:, None], gaps) for each in states], axis=1)
    bias = head.bias[tokens[:, :1]] - head.bias[tokens[:, 1:]]
    pushes: Floats = np.concatenate([np.diff(leads, axis=1, prepend=0), bias[:, None]], axis=1)
    return pushes
