"""What a result keeps of its model, so that its slices can be cut later.

It keeps the head and the tokenizer, and never the body. Results share equal ones, so a loop that opens the
same model for each text holds them only once.
"""

from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

import numpy as np

from tokenfields.head.head import Head
from tokenfields.models.model import Model

_SMALL_PARTS = ["norm", "epsilon", "logit_scale", "softcap", "gain", "norm_bias", "head_bias", "projection"]


@dataclass(frozen=True, eq=False)
class Kept:
    head: Head
    tokenizer: Any


_ALL: WeakSet[Kept] = WeakSet()
_OF_MODELS: WeakKeyDictionary[Model, Kept] = WeakKeyDictionary()


def kept_of(model: Model) -> Kept:
    if model not in _OF_MODELS:
        own = Kept(model.head, model.tokenizer)
        _OF_MODELS[model] = next((other for other in list(_ALL) if _is_same(own, other)), own)
        _ALL.add(_OF_MODELS[model])
    return _OF_MODELS[model]


def _is_same(first: Kept, second: Kept) -> bool:
    a, b = first.head, second.head
    return (
        (a.weight.shape, a.weight.dtype) == (b.weight.shape, b.weight.dtype)
        and all(np.array_equal(getattr(a, name), getattr(b, name)) for name in _SMALL_PARTS)
        and all(a.weight[block].tobytes() == b.weight[block].tobytes() for block in a.small_blocks())
        and (first.tokenizer is second.tokenizer or _tokens(first.tokenizer) == _tokens(second.tokenizer))
    )


def _tokens(tokenizer: Any) -> object:
    return None if tokenizer is None else (type(tokenizer), tokenizer.get_vocab())
