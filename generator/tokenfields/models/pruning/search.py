"""Find the smallest vocabulary whose loss is within a limit."""

from bisect import bisect_left
from collections.abc import Callable, Mapping

import numpy as np

from tokenfields.errors import Message, Option, TokenfieldsError
from tokenfields.models.pruning.evaluation import Reader, Score, Texts, score
from tokenfields.models.pruning.report import TEXT_NAMES
from tokenfields.models.ranking import PERCENTAGE

#: Seven trials choose among so many sizes.
_SIZES = 127


def loss_limit(given: str) -> float:
    """Read a limit such as `5%` as a share. A bare number could mean either, so it is refused."""
    if found := PERCENTAGE.fullmatch(str(given).strip()):
        return float(found[1]) / 100
    raise TokenfieldsError(Message("{max_loss} takes a percentage such as 5%, not {given!r}.", given=given))


def smallest_size(
    trial: Callable[[int], Reader],
    least: int,
    most: int,
    texts: Texts,
    before: Mapping[str, Score],
    limit: float,
) -> int:
    """Bisect the sizes from `least` to just under `most`. Bits per byte may rise by `limit` on each text."""
    sizes = np.unique(np.linspace(least, most, _SIZES, endpoint=False).astype(int)).tolist()
    missed = ""

    def is_within(count: int) -> bool:
        nonlocal missed
        reader = trial(count)
        for name in sorted(texts, key=lambda name: len(texts[name])):  # The shorter may settle it.
            found = score(reader, {name: texts[name]}, f"Trying {count:,} tokens")[name]
            if (rise := found.bits_per_byte / before[name].bits_per_byte - 1) > limit:
                missed = f"With {count:,} of the {most:,} tokens, it is {rise:.2%} on {TEXT_NAMES[name]}."
                return False
        return True

    if (place := bisect_left(sizes, True, key=is_within)) == len(sizes):
        refusal = "No smaller vocabulary keeps the rise in bits per byte within {asked}. {missed}"
        raise TokenfieldsError(Message(refusal, asked=Option("max_loss", f"{100 * limit:g}%"), missed=missed))
    return int(sizes[place])
