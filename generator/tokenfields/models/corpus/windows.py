"""Cut text into excerpts that fit a model. A window is the token ids in which the model reads an excerpt."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tokenfields.errors import TokenfieldsError
from tokenfields.geometry.arrays import Bools, Ints
from tokenfields.models.corpus.chats import ChatTemplate
from tokenfields.models.corpus.documents import Chat, Document, chunk_of
from tokenfields.models.corpus.encoder import Encoder

Spans = tuple[tuple[int, int], ...]
_MOST_TOKENS = 1024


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


Fitted = tuple[Excerpt, Window]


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


def most_tokens(context: int) -> int:
    """Limit a window to half of the context, so that its excerpt fits if another tokenizer needs more."""
    return min(context // 2, _MOST_TOKENS)


def fitted(encoder: Encoder, text: str) -> Iterator[Fitted]:
    """Yield excerpts that make up a plain text, except any in which no state counts."""
    window, most = window_of(encoder, plain(text)), most_tokens(encoder.context)
    if len(window.ids) <= most:
        if window.counted.any():
            yield plain(text), window
        return
    if len(text) < 2:
        raise _too_short(encoder)
    count = min(len(text), 1 + 5 * len(window.ids) // (4 * most))
    for index in range(count):
        yield from fitted(encoder, str(chunk_of(text, index, count)))


def fitted_chunk(encoder: Encoder, template: ChatTemplate, chunk: Document) -> Iterator[Fitted]:
    return fitted(encoder, chunk) if isinstance(chunk, str) else _fitted_chat(encoder, template, chunk)


def _fitted_chat(encoder: Encoder, template: ChatTemplate, chat: Chat) -> Iterator[Fitted]:
    """Yield excerpts that count each of the assistant's tokens in a chunk once."""
    is_chat, shares, most = template.applies_to(chat), chat.shares(), most_tokens(encoder.context)
    for text, spans in template.renderings(chat) if is_chat else [template.without_template(chat)]:
        places = encoder.encode_with_offsets(text)[1]
        # The text can be cut here before each token. The bytes of one character share a place.
        cuts = np.r_[0, np.minimum(np.maximum.accumulate(places[:-1, 1]), places[1:, 0]), len(text)]
        counted = np.zeros(len(places), bool)
        for index, span in spans.items():
            tokens = np.flatnonzero(within(places, (span,)))
            low, high = (round(fraction * len(tokens)) for fraction in shares[index])
            counted[tokens[low:high]] = True
        wanted = np.flatnonzero(counted)
        while len(wanted):
            # Tokens may merge in other ways beside a cut, so the result is measured.
            for room in range(most, 3, -max(1, most // 16)):
                excerpt, taken = _excerpt(text, is_chat, cuts, wanted, room)
                if len((window := window_of(encoder, excerpt)).ids) <= most:
                    break
            else:
                raise _too_short(encoder)
            if window.counted.any():
                yield excerpt, window
            wanted = wanted[taken:]


def shortened(encoder: Encoder, excerpt: Excerpt, window: Window, count: int) -> Fitted:
    """Cut an excerpt and its window after `count` states that count."""
    last = int(np.flatnonzero(window.counted)[count - 1])
    short = Window(window.ids[: last + 2], np.append(window.counted[: last + 1], False))
    if encoder.tokenizer.is_fast:
        stop = int(encoder.encode_with_offsets(excerpt.text)[1][len(short.ids) - len(window.ids) - 1, 1])
    else:
        stop = -(-len(excerpt.text) * len(short.ids) // len(window.ids))
    spans = tuple((start, min(end, stop)) for start, end in excerpt.spans if start < stop)
    return Excerpt(excerpt.text[:stop], spans, excerpt.is_chat), short


def _too_short(encoder: Encoder) -> TokenfieldsError:
    return TokenfieldsError(
        f"The model's context of {encoder.context:,} tokens is too short to read text in."
    )


def _excerpt(text: str, is_chat: bool, cuts: Ints, wanted: Ints, room: int) -> tuple[Excerpt, int]:
    """Cut out `room` tokens that hold the first of the `wanted` ones, and say how many of those they hold.

    An excerpt from the middle of a chat starts as the chat does, and resumes shortly before its first answer.
    """
    opening = max(1, room // 8)
    resumed = max(opening, int(wanted[0]) - room // 4) if wanted[-1] >= room else opening
    taken = wanted[: np.searchsorted(wanted, resumed + room - opening)]
    gap, stop = int(cuts[resumed] - cuts[opening]) if resumed > opening else 0, cuts[taken[-1] + 1]
    runs = np.split(taken, np.flatnonzero(np.diff(taken) > 1) + 1)
    spans = ((int(cuts[run[0]]) - gap, int(cuts[run[-1] + 1]) - gap) for run in runs)
    text = text[: cuts[opening]] + text[cuts[resumed] : stop] if gap else text[:stop]
    return Excerpt(text, tuple((start, end) for start, end in spans if start < end), is_chat), len(taken)
