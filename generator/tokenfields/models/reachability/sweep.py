"""First stage: try each token at one state, the direction of W·Wᵀ·p, where W whitens r of the coordinates.

With q = Wᵀ·p, token j's score at token i's state is proportional to qᵢ·qⱼ. That takes r products, not d,
and it serves as i's score at j's state too, so half of one small Gram matrix tries every pair. A hundred
coordinates or so are enough to tell nearly all of a real vocabulary apart.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tokenfields.geometry.arrays import Floats, dot, norm, unit
from tokenfields.head.points import Points
from tokenfields.head.stored import Singles, spread
from tokenfields.models.reachability.proofs import Proofs

TILE = 512
_RANKS = (64, 96, 128, 192, 256, 384, 512, 768, 1024)
_TRIAL_TOKENS = 512
_COVARIANCE_ROWS = 1 << 14
_RIDGE = 1e-3
_COMFORT = 0.05
"""A lead under this share of the token's own score says more about the state than about the token."""
_LEFTOVER_COST = 8
"""What the later stages spend on a token that this one misses, in sweeps of all k coordinates."""


def inverse_covariance(points: Points, rank: int) -> Floats:
    """Invert the covariance of the first `rank` coordinates, up to a factor, with a ridge."""
    sample = points.matrix[spread(points.count, _COVARIANCE_ROWS), :rank]
    sample /= abs(sample).max() or 1
    covariance = (sample.T @ sample).astype(np.float64)
    variance = np.trace(covariance) / rank or 1.0
    return np.asarray(np.linalg.inv(covariance / variance + _RIDGE * np.eye(rank)), np.float64)


def choose_whitener(points: Points) -> Floats:
    """Return W in hidden space, (d, r), for the r that a trial on some tokens finds cheapest overall."""
    trial = spread(points.count, _TRIAL_TOKENS)
    rows, own = points.exact(trial), (np.arange(len(trial)), points.first[trial])
    lowest = np.inf
    chosen: Floats = np.zeros((0, 0))
    for rank in sorted({min(rank, points.k) for rank in _RANKS}):
        if rank >= lowest:
            break
        inverse = inverse_covariance(points, rank)
        scores = unit(rows[:, :rank] @ inverse).astype(np.float32) @ points.matrix[:, :rank].T
        spare = np.maximum(points.rounding + points.error, _COMFORT * scores[own])
        scores += points.rival_bias
        needed = scores[own] - spare
        scores[own] = -np.inf
        cost = rank + _LEFTOVER_COST * points.k * (scores.max(axis=1) >= needed).mean()
        if cost < lowest:
            lowest, chosen = cost, np.asarray(np.linalg.cholesky(inverse), np.float64)
    return points.lift(np.pad(chosen.T, ((0, 0), (0, points.k - len(chosen))))).T


def sweep(points: Points, proofs: Proofs) -> Iterator[None]:
    """Settle the tokens that clearly win at their state. Yields wherever the search may stop."""
    if not proofs.whitener.size:
        proofs.whitener = choose_whitener(points)
    if proofs.swept >= points.count:
        return
    whitened, own, length = _whiten(points, points.reduce(proofs.whitener.T).T)
    shrink, best = (1 / length).astype(np.float32), proofs.best
    rows, shrink, bias = map(points.device.put, (whitened, shrink, points.rival_bias))
    sizes = np.sqrt(own)
    error = points.error * np.maximum(1, sizes * sizes.max() / length)
    for start in range(proofs.swept, points.count, TILE):
        _update_best(points, start, rows, shrink, bias, best)
        tokens = np.arange(start, min(start + TILE, points.count))
        height = own[tokens] / length[tokens]
        lead = height + points.bias[tokens] - best[tokens]
        clear = lead > np.maximum(points.rounding + error[tokens], _COMFORT * height)
        clear &= (length[tokens] > points.error) & ~points.is_copy[tokens]
        proofs.record(tokens[clear], "whitened", lead[clear] * points.logit)
        proofs.swept = start + TILE
        yield


def _whiten(points: Points, whitener: Floats) -> tuple[Singles, Floats, Floats]:
    """Return every q, with q·q and the length of W·q."""
    rank = whitener.shape[1]
    whitener = whitener[:rank]
    whitened = np.empty((points.count, rank), np.float32)
    own, length = np.empty(points.count), np.empty(points.count)
    for block in points.head.blocks():
        whitened[block] = rows = points.exact(block)[:, :rank] @ whitener
        own[block], length[block] = dot(rows, rows), norm(rows @ whitener.T)
    return whitened, own, np.maximum(length, points.error)


def _update_best(points: Points, start: int, whitened: Any, shrink: Any, bias: Any, best: Singles) -> None:
    """Raise `best`, each token's strongest rival, by the tiles from the diagonal rightwards."""
    ours, device, largest = slice(start, start + TILE), points.device, points.device.xp.amax
    plain = not points.biased and not points.is_copy[ours].any()
    for column in range(start, points.count, TILE):
        theirs = slice(column, column + TILE)
        gram = device.multiply(whitened[ours], whitened[theirs].T)
        if column == start:
            gram.reshape(-1)[:: len(gram) + 1] = -np.inf  # the diagonal
        if plain and not points.is_copy[theirs].any():
            across, down = largest(gram, 1) * shrink[ours], largest(gram, 0) * shrink[theirs]
        else:
            scaled = gram * shrink[ours, None]
            scaled += bias[theirs]
            gram *= shrink[theirs]
            gram += bias[ours, None]
            across, down = largest(scaled, 1), largest(gram, 0)
        np.maximum(best[ours], device.get(across), out=best[ours])
        np.maximum(best[theirs], device.get(down), out=best[theirs])
