"""Rank a real model's tokens: one table of criteria, and one rule for ties, for `analyze` and `prune`."""

import re
from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from tokenfields.errors import Message, Option, TokenfieldsError
from tokenfields.geometry.arrays import Bools, Floats, Ints
from tokenfields.head.head import Head
from tokenfields.head.stored import Stored
from tokenfields.models.sources.tokens import Tokens

PERCENTAGE = re.compile(r"(\d+\.?\d*|\.\d+) ?%")


class Measured(NamedTuple):
    """What is known of a head's tokens. Each array has an entry for each token, or is None if unmeasured.

    Attributes:
        wins: how many uniform states the token won.
        counts, mass: how often it was the greedy token at the calibration states, and its mean probability.
        frequency: how often it occurs in the calibration text.
    """

    head: Head
    seed: int
    wins: Ints | None = None
    counts: Ints | None = None
    mass: Floats | None = None
    frequency: Ints | None = None


class RankBy(NamedTuple):
    """A criterion: its title, what must be measured for it, and each token's score. The highest stay.

    An `additive` score says what a token is worth, so that groups of tokens can be compared by their sums.
    """

    title: str
    needs: Literal["states", "text", "uniform states"] | None
    score: Callable[[Measured], Stored | None]
    additive: bool = False


#: They are in order, from the one that knows most of real states.
CRITERIA = {
    "mass": RankBy("softmax mass", "states", lambda known: known.mass, additive=True),
    "counts": RankBy("argmax counts", "states", lambda known: known.counts, additive=True),
    "frequency": RankBy("token frequency", "text", lambda known: known.frequency),
    "area": RankBy("uniform area", "uniform states", lambda known: known.wins),
    "naive": RankBy("raw row norm", None, lambda known: known.head.naive_norms),
    "scale": RankBy("gauge-fixed scale", None, lambda known: known.head.scales),
    "ids": RankBy("lowest ids", None, lambda known: -np.arange(known.head.rows)),
    "random": RankBy("random", None, lambda known: np.random.default_rng(known.seed).random(known.head.rows)),
}


def criterion(by: str) -> RankBy:
    if by not in CRITERIA:
        raise TokenfieldsError(Message("{by} takes one of {names}.", names=", ".join(CRITERIA)))
    return CRITERIA[by]


def best_first(scores: Stored) -> Ints:
    """Order the ids from the highest score down. Ties go to the lowest id, which is the commoner token."""
    return np.argsort(-scores, kind="stable")


def keep_count(size: str | int, tokens: Tokens) -> int:
    """Return the number of ids that `25%` or `32000` asks for. A percentage is of all the head's rows."""
    request, rows = str(size), len(tokens.kinds)
    available = rows - len(tokens.ids("padding"))
    share = PERCENTAGE.fullmatch(request.strip())
    if share and 0 < float(share[1]) <= 100:
        return min(available, max(1, round(float(share[1]) / 100 * rows)))
    if not (re.fullmatch(r"\d{1,12}", request.strip()) and int(request) > 0):
        refusal = "{keep} takes a share such as 25% or a count such as 32000, not {request!r}."
        raise TokenfieldsError(Message(refusal, request=request))
    if int(request) > available:
        refusal = "{asked} asks for more than the model's {available:,} tokens."
        raise TokenfieldsError(Message(refusal, asked=Option("keep", request), available=available))
    return int(request)


def protected(tokens: Tokens) -> Bools:
    """Mark the special and byte-level tokens, which stay whatever their score."""
    return np.isin(tokens.kinds, ("special", "byte"))


def choose(scores: Stored, count: int, tokens: Tokens, needed: Bools) -> Ints:
    """Return `count` ids, ascending: those that are `needed`, and the best others that are not padding."""
    order = best_first(scores)
    others = order[(~needed & (np.array(tokens.kinds) != "padding"))[order]]
    return np.sort(np.concatenate([np.flatnonzero(needed), others[: count - needed.sum()]]))
