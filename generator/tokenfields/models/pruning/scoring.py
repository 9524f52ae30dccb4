"""How well a model predicts the held-out text, in a form in which two tokenizers can be compared."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from tokenfields.errors import Message, TokenfieldsError
from tokenfields.geometry.arrays import Bools, Floats, Ints
from tokenfields.models.corpus.excerpts import Excerpt, window_of
from tokenfields.models.model import CausalModel
from tokenfields.models.running.faults import as_array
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


def score(
    model: CausalModel, excerpts: Sequence[Excerpt], sizes: Ints, title: str, kept: Ints | None
) -> Score:
    """Read the excerpts. `sizes` are the tokens' lengths. The probability of any `kept` ids is summed too."""
    result = Score()
    with bar(title, len(excerpts)) as show:
        for done, excerpt in enumerate(excerpts, 1):
            ids, counted = window_of(model.encoder, excerpt)
            picked = [np.zeros(0, np.intp)]
            # A very small vocabulary can need more tokens than the model takes, which it then reads in runs.
            for start in range(0, len(ids) - 1, model.context):
                run = slice(start, min(start + model.context, len(ids) - 1))
                greedy, nats, mass = _predict(model, ids[run], ids[1:][run], counted[run])
                picked.append(greedy)
                result.bits += nats / math.log(2)
                result.kept_mass += 0.0 if kept is None else float(mass[kept].sum())
            result.tokens += int(counted.sum())
            result.choices.append((sizes[ids].cumsum()[counted], np.concatenate(picked)))
            show(done)
    if not result.tokens:
        raise TokenfieldsError(Message("No text is left to hold out. Give more with {text}."))
    return result


def _predict(model: CausalModel, ids: Ints, targets: Ints, counted: Bools) -> tuple[Ints, float, Floats]:
    """Return the greedy tokens, the loss and each row's summed probability, over the states that count."""
    logits = model.body.forward(ids[None], use_cache=False)[1].logits[0].float()
    greedy = logits.argmax(-1).cpu().numpy()[counted]
    logits -= logits.amax(
        -1, keepdim=True
    )  # A copy of the logits would cost a tenth of a small model's time.
    following = logits[np.arange(len(ids)), targets]
    totals = logits.exp_().sum(-1)
    mass = as_array((logits.new_tensor(counted) / totals) @ logits).astype(np.float64)
    if not np.isfinite(mass).all():
        raise TokenfieldsError("The model's logits hold NaN or infinity, so it cannot be scored.")
    return greedy, float(as_array(totals.log() - following)[counted].sum()), mass


def agreement(original: Score, pruned: Score, kept: Ints) -> float:
    """Return the share of the places where both models start a token at which they pick the same one."""
    same = places = 0
    for (starts, picked), (own_starts, own) in zip(original.choices, pruned.choices, strict=True):
        _, here, there = np.intersect1d(starts, own_starts, return_indices=True)
        same += int((picked[here] == kept[own[there]]).sum())
        places += len(here)
    return same / max(places, 1)
