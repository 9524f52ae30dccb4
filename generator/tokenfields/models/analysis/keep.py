"""Choose the ids to keep."""

import io
import json
import re
from dataclasses import dataclass
from typing import final

import numpy as np

from tokenfields.errors import Message, Option, TokenfieldsError
from tokenfields.geometry.arrays import Ints
from tokenfields.models.sources.tokens import Tokens
from tokenfields.results.names import KEPT_FILES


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


def keep_count(size: str | int, tokens: Tokens, protect: bool) -> int:
    """The number of ids that `25%` or `32000` asks for. A percentage is of all the head's rows."""
    request, rows = str(size), len(tokens.kinds)
    available = rows - len(tokens.ids("padding"))
    share = re.fullmatch(r"(\d+\.?\d*|\.\d+) ?%", request.strip())
    if share and 0 < float(share[1]) <= 100:
        count = min(available, max(1, round(float(share[1]) / 100 * rows)))
    elif re.fullmatch(r"\d{1,12}", request.strip()) and int(request) > 0:
        count = int(request)
    else:
        refusal = "{keep} takes a share such as 25% or a count such as 32000, not {request!r}."
        raise TokenfieldsError(Message(refusal, request=request))
    asked = Option("keep", request)
    if count > available:
        refusal = "{asked} asks for more than the model's {available:,} tokens."
        raise TokenfieldsError(Message(refusal, asked=asked, available=available))
    if protect and count < (needed := len(tokens.ids("special", "byte"))):
        refusal = (
            "{asked} is fewer than the {needed:,} special and byte-level tokens, which are always kept. "
            "Keep more, or pass {advice}."
        )
        raise TokenfieldsError(Message(refusal, asked=asked, needed=needed, advice=Option("protect", False)))
    return count


def choose_kept(ranking: Ints, by: str, count: int, tokens: Tokens, protect: bool) -> Kept:
    """Exactly `count` ids: the protected ones, then the best of the ranking. Never a padding row."""
    protected = np.array(tokens.ids("special", "byte") if protect else [], np.intp)
    padding = tokens.ids("padding")
    others = ranking[~np.isin(ranking, [*protected, *padding])][::-1]
    ids = np.sort(np.concatenate([protected, others[: count - len(protected)]]))
    return Kept(ids, by, len(protected), padding)
