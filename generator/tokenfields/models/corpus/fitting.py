"""Turn a piece of a corpus into excerpts that are short enough for the model."""

from collections.abc import Iterator

import numpy as np

from tokenfields.errors import TokenfieldsError
from tokenfields.geometry.arrays import Ints
from tokenfields.models.corpus.chats import rendered
from tokenfields.models.corpus.encoder import Encoder
from tokenfields.models.corpus.excerpts import Excerpt, Window, plain, window_of, within
from tokenfields.models.corpus.pieces import ChatPart, Piece, text_part

_MOST_TOKENS = 1024

Fitted = tuple[Excerpt, Window]


def most_tokens(context: int) -> int:
    """Half of the model's context, so that an excerpt still fits if another tokenizer needs more tokens."""
    return min(context // 2, _MOST_TOKENS)


def fitted(encoder: Encoder, piece: Piece) -> Iterator[Fitted]:
    """Together they count each token of the piece once. Each has a state that counts."""
    found = _fit_text(encoder, piece) if isinstance(piece, str) else _fit_chat(encoder, piece)
    return (each for each in found if each[1].counted.any())


def shortened(encoder: Encoder, excerpt: Excerpt, window: Window, count: int) -> Fitted:
    """Their start, with so many states that count."""
    short = window.first(count)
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


def _fit_text(encoder: Encoder, text: str) -> Iterator[Fitted]:
    window, most = window_of(encoder, plain(text)), most_tokens(encoder.context)
    if len(window.ids) <= most:
        yield plain(text), window
        return
    if len(text) < 2:
        raise _too_short(encoder)
    parts = min(len(text), 1 + 5 * len(window.ids) // (4 * most))
    for part in range(parts):
        shorter = text_part(lambda start, stop: text[start:stop], len(text), part, parts)
        yield from _fit_text(encoder, shorter)


def _fit_chat(encoder: Encoder, piece: ChatPart) -> Iterator[Fitted]:
    whole, most = rendered(encoder.tokenizer, piece.chat), most_tokens(encoder.context)
    places = encoder.encode_with_offsets(whole.text)[1]
    # Where the text can be cut before each token. The bytes of one character share a place.
    cuts = np.r_[0, np.minimum(np.maximum.accumulate(places[:-1, 1]), places[1:, 0]), len(whole.text)]
    wanted = np.array_split(np.flatnonzero(within(places, whole.spans)), piece.parts)[piece.part]
    while len(wanted):
        # Tokens may merge in other ways beside a cut, so the result is counted.
        for room in range(most, 3, -max(1, most // 16)):
            excerpt, taken = _stretch(whole, cuts, wanted, room)
            window = window_of(encoder, excerpt)
            if len(window.ids) <= most:
                break
        else:
            raise _too_short(encoder)
        yield excerpt, window
        wanted = wanted[taken:]


def _stretch(whole: Excerpt, cuts: Ints, wanted: Ints, room: int) -> tuple[Excerpt, int]:
    """An excerpt of `room` tokens that counts the first of those `wanted`, and how many it counts.

    One from the middle of a chat starts as the chat does, and goes on shortly before its first answer.
    """
    first, opening = int(wanted[0]), max(1, room // 8)
    resumed = max(opening, first - room // 4) if wanted[-1] >= room else opening
    taken = int(np.searchsorted(wanted, resumed + room - opening))
    gap, start, stop = (
        int(cuts[resumed] - cuts[opening]) if resumed > opening else 0,
        cuts[first],
        cuts[wanted[taken - 1] + 1],
    )
    text = whole.text[: cuts[opening]] + whole.text[cuts[resumed] : stop] if gap else whole.text[:stop]
    clipped = ((int(max(low, start)), int(min(high, stop))) for low, high in whole.spans)
    return Excerpt(text, tuple((low - gap, high - gap) for low, high in clipped if low < high), True), taken
