"""One token against a working set of rivals, which grows whenever an outsider turns out to matter."""

import numpy as np
from scipy.optimize import nnls

from tokenfields.geometry.arrays import Floats, Ints
from tokenfields.head.points import Points
from tokenfields.models.reachability.proofs import Proof


def least_distance(gaps: Floats, floors: Floats) -> tuple[Floats | None, Floats]:
    """Find the shortest x with `gaps @ x >= floors`, or None if there is none, and the dual weights.

    Lawson and Hanson, Solving Least Squares Problems, chapter 23: least-distance programming.
    """
    if floors.max() <= 0:
        return np.zeros(gaps.shape[1]), np.zeros(len(gaps))
    system = np.column_stack([gaps, floors / floors.max()])
    sizes = np.maximum(np.linalg.norm(system, axis=1), np.finfo(np.float64).tiny)
    target = np.zeros(system.shape[1])
    target[-1] = 1
    weights = nnls((system / sizes[:, None]).T, target, maxiter=30 * len(gaps) + 100)[0] / sizes
    active = weights > 0
    if active.sum() > gaps.shape[1]:
        return None, weights
    # The textbook reads x from the residual, which loses half the digits when the cell is thin.
    state = np.linalg.lstsq(gaps[active], floors[active])[0]
    return (state if (gaps @ state - floors).min() > -0.01 * floors.max() else None), weights


class WorkingSet:
    """A token and the `rivals` that matter so far. Its leads over them at x are `gaps @ x + offsets`."""

    def __init__(self, points: Points, token: int, start: Floats) -> None:
        self.points, self.token = points, token
        self.batch = max(8, points.k // 4)
        self.rivals: Ints = points.closest_rivals(token, start, self.batch)[0]
        self.gaps, self.offsets = points.gaps(token, self.rivals)

    def lead(self, state: Floats) -> float:
        """Return the token's exact lead over the whole vocabulary."""
        return float(self.points.closest_rivals(self.token, state, 1)[1][0])

    def admit(self, state: Floats, level: float) -> bool:
        """Add outsiders that the token leads by less than `level` at the state. Says if there were any."""
        rivals, leads = self.points.closest_rivals(self.token, state, self.batch)
        new = rivals[(leads < level) & ~np.isin(rivals, self.rivals)]
        if len(new):
            self.rivals = np.concatenate([self.rivals, new])
            self.gaps, self.offsets = self.points.gaps(self.token, self.rivals)
        return bool(len(new))

    def nearest(self, level: float, origin: Floats, reach: float) -> tuple[Floats | None, Floats]:
        """Find the state nearest `origin` that leads by about `level`, if within reach, and the dual."""
        while True:
            step, weights = least_distance(self.gaps, level - self.offsets - self.gaps @ origin)
            if step is None or np.linalg.norm(step) > reach:
                return None, weights
            if not self.admit(origin + step, level - abs(level) / 2):
                return origin + step, weights

    def mixture(self, weights: Floats) -> Proof:
        """Return the bound that convex weights over the rivals put on the lead, anywhere in the ball."""
        used = np.flatnonzero(weights > 0)
        shares = weights[used] / weights[used].sum()
        bound = np.linalg.norm(shares @ self.gaps[used]) + shares @ self.offsets[used]
        return Proof("mixture", float(bound), rivals=self.rivals[used], weights=shares)

    def witness(self, state: Floats) -> Proof | None:
        """Return a witness at the state's direction, if the token wins there."""
        if not state.any():
            return None
        state = state / np.linalg.norm(state)
        lead = self.lead(state)
        return Proof("witness", lead, state) if lead > self.points.tolerance else None
