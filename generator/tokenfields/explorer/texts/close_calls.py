"""The positions of an explained text that are worth seeing."""

import math
from collections.abc import Iterable
from typing import Any

from tokenfields.explorer.texts.running_text import turns
from tokenfields.formats.explanation import StoredExplanation
from tokenfields.formats.position_link import LEAST_FLIP_SHOWN, WITH_PATH, zoom_for


def close_calls(angles: Iterable[float | None]) -> list[int]:
    """List the positions that can flip, from the smallest flip angle up."""
    known = {at: angle for at, angle in enumerate(angles) if angle is not None}
    return sorted(known, key=known.__getitem__)


def opening_settings(text: StoredExplanation) -> dict[str, Any]:
    """Return the position that a text opens on, its zoom and its figures. They are not its defaults."""
    at = text["asked"] if "asked" in text else _worth_seeing(text)
    figures = {"figures": WITH_PATH} if "layers" in text else {}
    return {"at": at, "zoom": zoom_for(text["positions"][at])} | figures


def _worth_seeing(text: StoredExplanation) -> int:
    """Choose the closest call between two words, and if possible one where the text has the model's pick."""
    positions = text["positions"]
    prose = {
        at
        for turn in turns(text)
        for run in turn["runs"]
        for at in run["positions"]
        if run["kind"] == "text" and turn["role"] != "system" and at + 1 < len(positions)
    }

    def faults(at: int) -> tuple[float, ...]:
        if at not in prose:
            return (math.inf,)
        (row, angle), labels = positions[at]["flip"], positions[at]["labels"]
        written, *after = (each["token"] for each in positions[at + 1 : at + 3])
        words = [written, labels[0], labels[int(row)]]
        is_cut = written.isascii() and "".join(after)[:1].isalpha()
        is_same_word = words[1].strip().casefold() == words[2].strip().casefold()
        oddities = is_cut + is_same_word + sum(map(_oddity, words))
        return angle < LEAST_FLIP_SHOWN, oddities, written != labels[0]

    calls = close_calls(each["flip"][1] if each["flip"] else None for each in positions)
    return min(calls, key=faults, default=len(positions) - 1)


def _oddity(label: str) -> int:
    """Return 0 for a word, 1 for a short word or the middle of one, and 2 for anything else."""
    if not label.strip().isalpha():
        return 2
    return int(label.isascii() and (len(label) <= len(" the") or label[0].islower()))
