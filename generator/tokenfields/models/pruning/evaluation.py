"""Evaluate a pruned model: hold its logits to the original's, and score both on the held-out text."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from tokenfields.errors import Message, TokenfieldsError
from tokenfields.geometry.arrays import Bools, Floats, Ints
from tokenfields.head.stored import Stored, spread
from tokenfields.models.corpus.windows import Excerpt, window_of
from tokenfields.models.model import CausalModel
from tokenfields.models.running.faults import as_array
from tokenfields.progress import bar

_TOKENS = 64
#: The most that a logit may differ in float32, as a share of the largest.
_AGREEMENT = 1e-4
_AWKWARD = " Naïve 猫 🙂\tЖ\n\n  x² ʘ ᚠ 𐍈 1,024!"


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
    # The work is done in place, because a copy of the logits would cost a tenth of a small model's time.
    logits -= logits.amax(-1, keepdim=True)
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


class Reference(NamedTuple):
    """What the original makes of some kept tokens and some texts. It outlasts the model."""

    #: New ids, and the kept rows' logits after each.
    ids: Ints
    logits: Stored
    rounding: float
    #: Each text, what decoding its tokens gives back, and the ids of an empty text.
    round_trips: list[tuple[str, str]]
    start: list[int]


def reference_of(model: CausalModel, kept: Ints, texts: Sequence[str]) -> Reference:
    # Shuffled, so that tokens from all over the vocabulary come before one another.
    ids = np.random.default_rng(0).permutation(spread(len(kept), min(_TOKENS, model.context)))
    tokenizer, logits = model.tokenizer, _logits(model, kept[ids])[:, kept]
    encoded = [(text, _ids(tokenizer, text)) for text in (_AWKWARD, *texts)]
    exact = [(text, tokenizer.decode(own)) for text, own in encoded if tokenizer.unk_token_id not in own]
    return Reference(ids, logits, model.body.rounding, exact, tokenizer("")["input_ids"])


def _ids(tokenizer: Any, text: str) -> list[int]:
    """Encode a text that no model will read. `Encoder.encode` would refuse an id that has no row."""
    return list(tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"])


def _logits(model: CausalModel, ids: Ints) -> Stored:
    return as_array(model.body.forward(ids[None], use_cache=False)[1].logits[0])


def check_pruned(
    pruned: CausalModel, original: Reference, new: Mapping[int, int], pieces: Mapping[int, str]
) -> float:
    """Return the largest difference of a logit. `new` maps the original ids that stay to their new ones."""
    tokenizer = pruned.tokenizer
    found = tokenizer.convert_ids_to_tokens(list(new.values()))
    for token, piece in zip(new, found, strict=True):
        if piece != pieces.get(token):
            raise _wrong(
                f"the token {pieces.get(token)!r} should have the id {new[token]}, which {piece!r} has"
            )
    if tokenizer("")["input_ids"] != [new[token] for token in original.start]:
        raise _wrong("the tokenizer starts or ends a text with other tokens")
    for text, back in original.round_trips:
        if tokenizer.decode(_ids(tokenizer, text)) != back:
            raise _wrong(f"the tokenizer cannot spell {text[:60]!r}")
    logits = _logits(pruned, original.ids)
    is_same = logits == original.logits  # a model may ban a token with an infinity
    error = float(np.abs(logits[~is_same] - original.logits[~is_same]).max(initial=0))
    size = float(np.abs(logits[np.abs(logits) < 1e30]).max(initial=0))
    if not error <= size * max(_AGREEMENT, 8 * max(original.rounding, pruned.body.rounding)):
        raise _wrong(f"a logit differs by {error:.3g}, so this architecture depends on its tokens' ids")
    return error


def _wrong(cause: str) -> TokenfieldsError:
    return TokenfieldsError(f"The pruned model does not match the original: {cause}. Nothing was written.")
