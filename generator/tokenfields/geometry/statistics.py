"""Summary numbers."""

import numpy as np

from tokenfields.geometry.arrays import Floats, run_starts


def ranks(values: Floats) -> Floats:
    """Rank the values from 0. Ties, to twelve digits of the largest value, share their mean rank."""
    rounded = np.rint(values / (float(np.abs(values).max()) or 1.0) * 1e12).astype(np.int64)
    order = rounded.argsort()
    starts = run_starts(rounded[order]).nonzero()[0]
    counts = np.diff(starts, append=len(values))
    result = np.empty(len(values))
    result[order] = (starts + (counts - 1) / 2).repeat(counts)
    return result


def rank_correlation(a: Floats, b: Floats) -> float | None:
    """Spearman's ρ, or None when either side is constant."""
    x, y = (r - r.mean() for r in (ranks(a), ranks(b)))
    spread = float(np.sqrt((x @ x) * (y @ y)))
    return float(x @ y) / spread if spread else None


def effective_number(shares: Floats) -> float:
    """Return exp(entropy): how many equal shares would be as spread out as these."""
    positive = shares[shares > 0]
    return float(np.exp(-(positive @ np.log(positive))))


def median(values: Floats) -> float:
    ordered = np.sort(values)
    return float(ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2
