"""How well a model predicts the held-out text, in a form in which two tokenizers can be compared."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from tokenfields.geometry.arrays import Ints
from tokenfields.models.corpus.excerpts import Excerpt, window_of
from tokenfields.models.pruning.predicting import predictions
from tokenfields.models.running.runner import Runner
from tokenfields.progress import bar


@dataclass
class Score:
    """Sums over the held-out text.

    Attributes:
        choices: for each excerpt, where in its text each counted token starts, and the greedy token there.
    """

    tokens: int = 0
    bits: float = 0.0
    kept_mass: float = 0.0
    choices: list[tuple[Ints, Ints]] = field(default_factory=list)

    def greedy(self) -> Ints:
        return np.concatenate([picked for _, picked in self.choices])


def text_bytes(excerpts: Sequence[Excerpt]) -> int:
    spans = (each.text[start:stop] for each in excerpts for start, stop in each.spans)
    return sum(len(text.encode(errors="replace")) for text in spans)


def score(runner: Runner, excerpts: Sequence[Excerpt], sizes: Ints, title: str, kept: Ints | None) -> Score:
    """`sizes` are the tokens' lengths. With the ids that are `kept`, it also sums their probability."""
    result = Score()
    with bar(title, len(excerpts)) as show:
        for done, excerpt in enumerate(excerpts, 1):
            ids, counted = window = window_of(runner.encoder, excerpt)
            picked = [np.zeros(0, np.intp)]
            for found in predictions(runner, window, greedy=True):
                picked.append(found.greedy)
                result.bits += found.nats / math.log(2)
                result.kept_mass += 0.0 if kept is None else float(found.mass[kept].sum())
            result.tokens += int(counted.sum())
            result.choices.append((sizes[ids].cumsum()[counted], np.concatenate(picked)))
            show(done)
    return result


def agreement(original: Score, pruned: Score, kept: Ints) -> float:
    """Of the places where both models start a token, the share where they pick the same one."""
    same = places = 0
    for (starts, picked), (own_starts, own) in zip(original.choices, pruned.choices, strict=True):
        _, here, there = np.intersect1d(starts, own_starts, return_indices=True)
        same += int((picked[here] == kept[own[there]]).sum())
        places += len(here)
    return same / max(places, 1)
