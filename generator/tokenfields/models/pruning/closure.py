"""Fill a budget of tokens, of which each needs the tokens that BPE makes it from."""

from collections.abc import Iterable

import numpy as np

from tokenfields.geometry.arrays import Bools, Ints
from tokenfields.head.stored import Stored
from tokenfields.models.ranking import best_first

#: What a token would cost is worked out again after each such share of the budget is spent.
_ROUND = 1 / 40


def with_ancestors(tokens: Iterable[int], parents: Ints, kept: Bools) -> set[int]:
    """Return these tokens and all that they are made from, less those that are kept already."""
    found: set[int] = set()
    waiting = list(tokens)
    while waiting:
        token = waiting.pop()
        if token >= 0 and token not in found and not kept[token]:
            found.add(token)
            waiting += parents[token].tolist()
    return found


def _fill(order: Ints, parents: Ints, kept: Bools, count: int, enough: int) -> Bools:
    """Take tokens in this order, each with its missing ancestors if they all fit within `count`.

    It stops at `enough` tokens. Passing over a token can leave room only for smaller
    families, and every missing token has an ancestor that costs one place, so the budget is met exactly.
    """
    kept, total = kept.copy(), int(kept.sum())
    for token in map(int, order):
        if total >= enough:
            break
        family = with_ancestors([token], parents, kept)
        if total + len(family) <= count:
            kept[list(family)] = True
            total += len(family)
    return kept


def take_in_order(scores: Stored, allowed: Bools, parents: Ints, kept: Bools, count: int) -> Bools:
    """Take tokens from the highest score down, each with its missing ancestors."""
    order = best_first(scores)
    return _fill(order[allowed[order]], parents, kept, count, count)


def take_by_worth(worth: Stored, allowed: Bools, parents: Ints, kept: Bools, count: int) -> Bools:
    """Take tokens by the mean worth of the places that they would fill, their missing ancestors included."""
    generations = [(tokens, *parents[tokens].T.copy()) for tokens in _generations(parents)]
    while (total := int(kept.sum())) < count:
        # An ancestor that both parents share counts twice.
        sums, places = worth * ~kept, 1.0 * ~kept
        for tokens, left, right in generations:
            is_missing = ~kept[tokens]
            sums[tokens] += (sums[left] + sums[right]) * is_missing
            places[tokens] += (places[left] + places[right]) * is_missing
        missing = np.flatnonzero(allowed & ~kept)
        order = missing[best_first(sums[missing] / places[missing])]
        kept = _fill(order, parents, kept, count, min(total + 1 + int(_ROUND * count), count))
        if kept.sum() == total:
            break
    return kept


def _generations(parents: Ints) -> list[Ints]:
    """Group the tokens that have parents, each after its parents' groups."""
    placed, groups = np.append(parents[:, 0] < 0, True), []
    while len(ready := np.flatnonzero(~placed[:-1] & placed[parents].all(axis=1))):
        placed[ready] = True
        groups.append(ready)
    return groups
