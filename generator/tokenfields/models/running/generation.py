"""Let a model write, token by token, with its own cache where that works."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

from tokenfields.geometry.arrays import Ints, dot
from tokenfields.head.stored import Stored, blocks
from tokenfields.models.running.hooks import CannotRunError, Tap, as_array

#: What a model calls its memory of the text so far. transformers is renaming the second to the first.
_CACHES = ("cache", "past_key_values", "cache_params", "state")


def writer(tap: Tap, cached: bool) -> Callable[[Ints], tuple[Stored, Any]]:
    """A function that adds ids (texts, n) to each text, and gives their states and the last one's logits.

    Without a cache it reads each text again from its start, which is slow but needs nothing of the model.
    """
    key = next((name for name in _CACHES if name in tap.accepted), _CACHES[1])
    options: dict[str, object] = {"use_cache": cached, **tap.last_only}
    fed: list[Ints] = []

    def write(ids: Ints) -> tuple[Stored, Any]:
        fed.append(ids)
        hidden, output = tap.forward(ids if cached else np.hstack(fed), **options)
        if cached:
            options[key] = next((output[name] for name in _CACHES if name in output), None)
            if options[key] is None:
                raise CannotRunError("the model gives back no cache")
        return hidden[:, -ids.shape[1] :].copy(), output.logits[:, -1]

    return write


def cache_works(tap: Tap, texts: int, start: int) -> bool:
    """Whether feeding `start` tokens, and then two singly, gives the states that reading them does."""
    ids, write = np.concatenate([tap.trial, tap.trial[:, ::-1]])[:texts, : start + 2], writer(tap, True)
    try:
        stepped = np.hstack([write(part)[0] for part in np.hsplit(ids, [start, start + 1])])
    except CannotRunError:
        return False
    read = np.stack([tap.seen.states[: start + 2], *map(tap.read, ids[1:])])
    return bool(tap.alike(stepped, read, 1e-2).all())


def continue_greedily(
    tap: Tap, given: Sequence[int], count: int, stops: Collection[int]
) -> tuple[Ints, Stored]:
    """The ids with up to `count` more, and the state after each. A token in `stops` is the last."""
    ids, write = list(given), writer(tap, cache_works(tap, texts=1, start=4))
    hidden, logits = write(np.array([ids]))
    states = [hidden[0]]
    for _ in range(count):
        ids.append(_winner(tap, states[-1][-1:], as_array(logits[0])))
        hidden, logits = write(np.array([ids[-1:]]))
        states.append(hidden[0])
        if ids[-1] in stops:
            break
    return np.array(ids, np.intp), np.concatenate(states)


def _winner(tap: Tap, hidden: Stored, logits: Stored) -> int:
    """The folded head's argmax at one state, (1, d). The model's rounded logits only say who is close."""
    if not np.isfinite(logits).all():
        raise CannotRunError("the model's logits hold NaN or infinity")
    head, slack = tap.head, max(16 * tap.rounding, 1e-3) * abs(logits).max()
    close = np.flatnonzero(logits >= logits.max() - slack)
    state = head.normalise(hidden) * (1.0 if head.gain is None else head.gain)
    scores = [dot(head.unfolded(close[part]), state) for part in blocks(len(close), head.dimension, 1 << 16)]
    return int(close[(np.concatenate(scores) + head.bias[close]).argmax()])
