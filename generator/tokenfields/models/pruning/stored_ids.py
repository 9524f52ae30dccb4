"""The token ids and vocabulary sizes in a model's configuration and its settings for generation."""

import re
from collections.abc import Callable, Mapping
from typing import Any

#: An id, or lists of them.
_IDS = re.compile(
    r"(\w+_)?token_(ids?|index|idx)|(bos|eos|pad|unk|mask)_index|padding_idx|(bad|force)_words_ids"
    r"|(im|image|slice)_(start|end|newline|patch)_id"
)
#: Tokens that are never to be written, which need not stay.
_SUPPRESSED = re.compile(r"(begin_)?suppress_tokens")
#: Lists of pairs, with the place in each that holds ids.
_PAIRS = {"sequence_bias": 0, "forced_decoder_ids": 1}

Change = Callable[[int], int | None]


def is_about_tokens(key: str) -> bool:
    return bool(_IDS.fullmatch(key) or _SUPPRESSED.fullmatch(key) or key in _PAIRS or "vocab_size" in key)


def named_ids(settings: Mapping[str, Any]) -> set[int]:
    """Return the ids that must stay for the settings to keep their meaning."""
    found: set[int] = set()

    def note(token: int) -> int:
        found.add(token)
        return token

    _changed(settings, note, lambda token: token, lambda size: size)
    return found


def renumbered(settings: Mapping[str, Any], new: Mapping[int, int], rows: int, count: int) -> dict[str, Any]:
    """Renumber the settings for `count` of the `rows`. An id of no row and no token, such as -1, stays."""

    def change(token: int) -> int | None:
        return new.get(token, None if 0 <= token < rows else token)

    return _changed(settings, change, change, lambda size: count if size == rows else size)


def _changed(settings: Mapping[str, Any], ids: Change, suppressed: Change, size: Change) -> dict[str, Any]:
    def changed(key: str, value: Any) -> Any:
        if _IDS.fullmatch(key):
            return _each(value, ids)
        if _SUPPRESSED.fullmatch(key) and isinstance(value, list):
            return [token for token in _each(value, suppressed) if token is not None] or None
        if key in _PAIRS and isinstance(value, list):
            place = _PAIRS[key]
            return [[*pair[:place], _each(pair[place], ids), *pair[place + 1 :]] for pair in value]
        if "vocab_size" in key:
            return _each(value, size)
        # A part with a vocabulary of its own, such as an audio codec, numbers its tokens in its own way.
        if isinstance(value, dict) and (key == "text_config" or "vocab_size" not in value):
            return _changed(value, ids, suppressed, size)
        return value

    return {key: changed(str(key), value) for key, value in settings.items()}


def _each(value: Any, change: Change) -> Any:
    if isinstance(value, list | tuple):
        return [_each(inner, change) for inner in value]
    return change(value) if type(value) is int else value
