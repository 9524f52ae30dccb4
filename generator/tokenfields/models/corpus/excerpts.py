"""An excerpt is text that fits a model, and a window is the token ids in which the model reads it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tokenfields.geometry.arrays import Bools, Ints
from tokenfields.models.corpus.encoder import Encoder

Spans = tuple[tuple[int, int], ...]


@dataclass(frozen=True)
class Excerpt:
    """An excerpt holds text and no ids, so that a pruned model's tokenizer can read it too.

    Attributes:
        text: a plain text, or a chat as its template renders it.
        spans: the characters whose prediction counts: all of a plain text, and of a chat the assistant's
            turns with their end-of-turn tokens.
        is_chat: whether a chat template wrote it, and so chose its start tokens.
    """

    text: str
    spans: Spans
    is_chat: bool


class Window(NamedTuple):
    """A window's `ids` start as the model expects. If `counted[i]`, the state after `ids[i]` counts.

    That state predicts `ids[i + 1]`, so the last never counts.
    """

    ids: Ints
    counted: Bools

    @property
    def targets(self) -> Ints:
        """Return the token that follows each state that counts."""
        return self.ids[1:][self.counted[:-1]]


def plain(text: str) -> Excerpt:
    return Excerpt(text, ((0, len(text)),), False)


def window_of(encoder: Encoder, excerpt: Excerpt) -> Window:
    """Encode an excerpt, with its start tokens once. Without any, the first token is not predicted."""
    if excerpt.spans == ((0, len(excerpt.text)),):
        ids = encoder.encode(excerpt.text)
        inside = np.ones(len(ids), bool)
    else:
        ids, places = encoder.encode_with_offsets(excerpt.text)
        inside = within(places, excerpt.spans)
    own = encoder.start_length(ids)
    start = encoder.start if own or not excerpt.is_chat else ()
    predicted = np.concatenate([np.zeros(len(start), bool), inside[own:], [False]])
    return Window(np.array([*start, *ids[own:]], np.intp), predicted[1:])


def within(places: Ints, spans: Spans) -> Bools:
    """Tell which tokens overlap a span. A tokenizer may give a space's token no width."""
    inside, (starts, stops) = np.zeros(len(places), bool), places.T
    for start, stop in spans:
        inside |= ((starts < stop) & (stops > start)) | ((start < starts) & (stops <= stop))
    return inside
