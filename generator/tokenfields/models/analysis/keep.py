"""Choose the ids to keep."""

import io
import json
from dataclasses import dataclass
from typing import final

import numpy as np

from tokenfields.errors import Message, Option, TokenfieldsError
from tokenfields.geometry.arrays import Floats, Ints
from tokenfields.models import ranking
from tokenfields.models.sources.tokens import Tokens
from tokenfields.output.names import KEPT_FILES


@final
@dataclass(frozen=True, eq=False)
class Kept:
    """The `ids` in ascending order, their criterion, how many were protected, and the padding rows."""

    ids: Ints
    by: str
    protected: int
    padding: list[int]

    def files(self) -> dict[str, bytes]:
        array = io.BytesIO()
        np.save(array, self.ids.astype(np.int64))
        listed = (json.dumps(self.ids.tolist()) + "\n").encode()
        return dict(zip(KEPT_FILES, (listed, array.getvalue()), strict=True))


def checked_count(size: str | int, tokens: Tokens, protect: bool) -> int:
    count, needed = ranking.keep_count(size, tokens), int(ranking.protected(tokens).sum())
    if protect and count < needed:
        refusal = (
            "{asked} is fewer than the {needed:,} special and byte-level tokens, which are always kept. "
            "Keep more, or pass {advice}."
        )
        asked, advice = Option("keep", str(size)), Option("protect", False)
        raise TokenfieldsError(Message(refusal, asked=asked, needed=needed, advice=advice))
    return count


def choose_kept(scores: Floats, by: str, size: str | int, tokens: Tokens, protect: bool) -> Kept:
    needed = ranking.protected(tokens) & protect
    ids = ranking.choose(scores, checked_count(size, tokens, protect), tokens, needed)
    return Kept(ids, by, int(needed.sum()), tokens.ids("padding"))
