"""Score a model on texts, with all of its tokens or as it would be with only some."""

import importlib
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tokenfields.errors import Message, TokenfieldsError
from tokenfields.geometry.arrays import Bools, Floats, Ints
from tokenfields.models.corpus.encoder import Encoder
from tokenfields.models.corpus.windows import Excerpt, window_of
from tokenfields.models.model import CausalModel
from tokenfields.models.pruning.writer import Writer
from tokenfields.models.running.faults import as_array
from tokenfields.models.sources.wrappers import quiet_transformers
from tokenfields.progress import bar


class Reader(NamedTuple):
    """A model with a tokenizer. If it has `kept`, the tokenizer's ids stand for only those of its rows."""

    model: CausalModel
    encoder: Encoder
    kept: Ints | None = None

    @staticmethod
    def pruned(model: CausalModel, writer: Writer, kept: Ints) -> "Reader":
        """Make what the pruned model would be, without writing it. It splits text anew, as that would."""
        new = writer.new_ids(kept)
        backend = importlib.import_module("tokenizers").Tokenizer.from_str(
            json.dumps(writer.tokenizer.pruned(new))
        )
        tokenizer = quiet_transformers().PreTrainedTokenizerFast(tokenizer_object=backend)
        encoder = replace(model.encoder, tokenizer=tokenizer, rows=len(kept))
        vars(encoder)["start"] = tuple(new[token] for token in model.encoder.start)
        return Reader(model, encoder, kept)


@dataclass
class Score:
    """Sums over a text.

    Attributes:
        mass: each token's summed probability.
        windows: for each excerpt, its ids, which of them count, and the greedy token after those.
    """

    mass: Floats
    windows: list[tuple[Ints, Bools, Ints]]
    bits_per_byte: float = 0.0

    @property
    def greedy(self) -> Ints:
        return np.concatenate([picked for _, _, picked in self.windows])


Texts = Mapping[str, Sequence[Excerpt]]


def text_bytes(excerpts: Sequence[Excerpt]) -> int:
    spans = (each.text[start:stop] for each in excerpts for start, stop in each.spans)
    return sum(len(text.encode(errors="replace")) for text in spans)


def score(reader: Reader, texts: Texts, title: str) -> dict[str, Score]:
    """Read each of the texts."""
    results, done, context = {}, 0, reader.model.context
    with bar(title, sum(map(len, texts.values()))) as show:
        for name, excerpts in texts.items():
            result, nats = Score(np.zeros(reader.encoder.rows), []), 0.0
            for excerpt in excerpts:
                ids, counted = window_of(reader.encoder, excerpt)
                picked = [np.zeros(0, np.intp)]
                # A very small vocabulary can need more tokens than the model takes, so it reads in runs.
                for start in range(0, len(ids) - 1, context):
                    run = slice(start, min(start + context, len(ids) - 1))
                    greedy, loss, mass = _predict(reader, ids[run], ids[1:][run], counted[run])
                    picked.append(greedy)
                    nats += loss
                    result.mass[: len(mass)] += mass[: len(result.mass)]
                result.windows.append((ids, counted, np.concatenate(picked)))
                show(done := done + 1)
            if not any(counted.any() for _, counted, _ in result.windows):
                raise TokenfieldsError(Message("No text is left to hold out. Give more with {text}."))
            results[name] = replace(result, bits_per_byte=nats / math.log(2) / text_bytes(excerpts))
    return results


def _predict(reader: Reader, ids: Ints, targets: Ints, counted: Bools) -> tuple[Ints, float, Floats]:
    """Return the greedy tokens, the loss and each row's summed probability, over the states that count."""
    kept = reader.kept
    logits = reader.model.body.forward((ids if kept is None else kept[ids])[None], use_cache=False)[1].logits[
        0
    ]
    logits = (logits if kept is None else logits[:, kept]).float()
    greedy = logits.argmax(-1).cpu().numpy()[counted]
    # The work is done in place, because a copy of the logits would cost a tenth of a small model's time.
    logits -= logits.amax(-1, keepdim=True)
    following = logits[np.arange(len(ids)), targets]
    totals = logits.exp_().sum(-1)
    mass = as_array((logits.new_tensor(counted) / totals) @ logits).astype(np.float64)
    if not np.isfinite(mass).all():
        raise TokenfieldsError("The model's logits hold NaN or infinity, so it cannot be scored.")
    return greedy, float(as_array(totals.log() - following)[counted].sum()), mass


def agreement(original: Score, pruned: Score, kept: Ints, sizes: Ints) -> float:
    """Return the share of the places where both models start a token at which they pick the same one.

    `sizes` are the original tokens' lengths.
    """
    same = places = 0
    for (ids, counted, picked), (own_ids, own_counted, own) in zip(
        original.windows, pruned.windows, strict=True
    ):
        starts = sizes[ids].cumsum()[counted], sizes[kept[own_ids]].cumsum()[own_counted]
        _, here, there = np.intersect1d(*starts, return_indices=True)
        same += int((picked[here] == kept[own[there]]).sum())
        places += len(here)
    return same / max(places, 1)
