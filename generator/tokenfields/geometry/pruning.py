"""Choosing rows to remove, and what removing them costs."""

from typing import NamedTuple

import numpy as np

from tokenfields.geometry.arrays import Bools, Floats, Ints
from tokenfields.geometry.softmax import Average, Readout, Steps, average


def removal_order(score: Floats, scale: Floats) -> Ints:
    """Sort token ids in the order of removal: by score, then by scale, then from the highest id down."""
    return np.lexsort((-np.arange(len(score)), scale, score))


def removal_count(share: float, size: int) -> int:
    """Round a share to a whole number of tokens. One token always stays."""
    return min(int(share * size + 0.5), size - 1)


def most_removed(order: Ints, gone: Bools, free: Bools) -> int:
    """Return how far along `order` pruning may go, so that a token which is not already `gone` stays.

    Pruning removes only the `free` tokens, so any that is neither is sure to stay.
    """
    return len(order) if not (gone | free).all() or not free.any() else int(np.flatnonzero(free[order])[-1])


def removed(order: Ints, share: float, most: int | None = None) -> Bools:
    mask = np.zeros(len(order), dtype=bool)
    mask[order[: removal_count(share, len(order))][:most]] = True
    return mask


class Loss(NamedTuple):
    changed: float  # the share of states whose greedy token is gone
    lost_mass: float
    kl: float  # KL(pruned ‖ full) = −log(kept mass) in nats, averaged over the states
    entropy: float  # of the pruned softmax, averaged likewise


def pruning_loss(readout: Readout, pruned: Bools, wins: Floats, full: Average) -> Steps[Loss]:
    """The cost of pruning, from each token's share of the wins and the full vocabulary's average."""
    if not pruned.any():
        return Loss(0.0, 0.0, 0.0, full.entropy)
    kept = yield from average(readout.only((~pruned).nonzero()[0]), full.states)
    kl = max(full.log_total - kept.log_total, 0.0)
    return Loss(float(wins[pruned].sum()), float(full.mass[pruned].sum()), kl, kept.entropy)


def loss_curve(order: Ints, wins: Floats, shares: Floats, gone: Bools, free: Bools) -> Floats:
    """Return the share of states whose token changes, at each share of tokens removed.

    The tokens that are `gone` count from the start, and only those that are `free` can follow them.
    """
    most = most_removed(order, gone, free)
    counts = [min(removal_count(share, len(order)), most) for share in shares]
    result: Floats = wins[gone].sum() + np.append(0.0, (wins * free)[order].cumsum())[counts]
    return result
