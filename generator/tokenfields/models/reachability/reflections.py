"""Second stage: reflect each losing state across the border with the token that beats it.

This is the approximate method of Grivas, Bogoychev and Lopez (ACL 2022), run for many tokens in one
matrix product, in the whitened metric, and kept on the sphere.
"""

import numpy as np

from tokenfields.geometry.arrays import Floats, Ints, dot, norm, unit
from tokenfields.head.points import Points
from tokenfields.models.reachability.proofs import Proof

_STEPS = 48


def first_states(points: Points, tokens: Ints, metric: Floats) -> Floats:
    """Return each token's whitened direction. A token at the mean gets an arbitrary one."""
    states = points.exact(tokens) @ metric
    states[norm(states) == 0, 0] = 1
    return unit(states)


def reflect(points: Points, tokens: Ints, metric: Floats) -> dict[int, Proof]:
    """Find witnesses for those tokens that a few reflections bring to a clear win."""
    found = {}
    rows, states = points.exact(tokens), first_states(points, tokens, metric)
    goal = points.rounding + points.error
    for _ in range(min(_STEPS, 2 * points.k)):
        scores = points.scores(states)
        scores[np.arange(len(tokens)), tokens] = -np.inf
        rivals = scores.argmax(axis=1)
        gaps = rows - points.exact(rivals)
        offsets = points.bias[tokens] - points.bias[rivals]
        leads = dot(gaps, states) + offsets
        for index in np.flatnonzero(leads > goal):
            found[int(tokens[index])] = Proof("witness", leads[index], states[index].copy())
        # No state clears the goal against a rival as close as this, so leave those to the solver.
        hopeful = (leads <= goal) & (norm(gaps) + offsets > goal) & (norm(gaps) > points.tolerance)
        tokens, rows, states, gaps, leads = (part[hopeful] for part in (tokens, rows, states, gaps, leads))
        if not len(tokens):
            break
        steps = gaps @ metric
        moved = states + steps * (2 * (goal - leads) / dot(steps, gaps))[:, None]
        states = np.where(norm(moved)[:, None] > 0, unit(moved), states)
    return found
