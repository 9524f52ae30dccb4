"""A stretch of calibration text, and the window of token ids in which a model reads it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tokenfields.geometry.arrays import Bools, Ints
from tokenfields.models.corpus.encoder import Encoder

Spans = tuple[tuple[int, int], ...]


@dataclass(frozen=True)
class Excerpt:
    """It says nothing of any tokenizer's ids, so that any tokenizer can read it.

    Attributes:
        text: a chat is already rendered by its template.
        spans: the characters whose prediction counts: all of a plain text, and of a chat the assistant's
            turns with their end-of-turn tokens.
        is_chat: then it has its own start tokens.
    """

    text: str
    spans: Spans
    is_chat: bool


class Window(NamedTuple):
    """`ids` start as the model expects. If `counted[i]`, the state after `ids[i]` counts.

    That state predicts `ids[i + 1]`, so the last never counts.
    """

    ids: Ints
    counted: Bools

    @property
    def targets(self) -> Ints:
        """The token that follows each state that counts."""
        return self.ids[1:][self.counted[:-1]]

    def first(self, count: int) -> "Window":
        """Its start, with so many states that count. It must have as many."""
        last = int(np.flatnonzero(self.counted)[count - 1])
        return Window(self.ids[: last + 2], np.append(self.counted[: last + 1], False))


def plain(text: str) -> Excerpt:
    return Excerpt(text, ((0, len(text)),), False)


def window_of(encoder: Encoder, excerpt: Excerpt) -> Window:
    """The whole excerpt. A plain text's first token is predicted only if the model has a start token."""
    start = () if excerpt.is_chat else encoder.start
    if excerpt.spans == ((0, len(excerpt.text)),):
        ids = encoder.encode(excerpt.text)
        inside = np.ones(len(ids), bool)
    else:
        ids, places = encoder.encode_with_offsets(excerpt.text)
        inside = within(places, excerpt.spans)
    predicted = np.concatenate([np.zeros(len(start), bool), inside, [False]])
    return Window(np.array([*start, *ids], np.intp), predicted[1:])


def within(places: Ints, spans: Spans) -> Bools:
    """Which tokens overlap a span. A tokenizer may give a space's token no width."""
    inside, (starts, stops) = np.zeros(len(places), bool), places.T
    for start, stop in spans:
        inside |= ((starts < stop) & (stops > start)) | ((start < starts) & (stops <= stop))
    return inside
