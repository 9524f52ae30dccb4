"""The bulk test for tokens with biases never drops one that comes near winning."""

import numpy as np
import pytest
from support.geometry import gaussian, rotation

from tokenfields.geometry.cells.leaders import not_behind_leaders
from tokenfields.geometry.sphere import fibonacci


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("shape", "spread", "slope", "most"),
    [
        ((1, 1, 1), 0.1, 0, 0.1),
        ((1, 0.3, 0.1), 0.05, 0, 0.3),
        ((1, 0.2, 0.2), 0.2, 0.6, 1),
        ((1, 1, 0), 0.3, 0, 1),
    ],
)
def test_every_token_that_comes_within_the_slack_at_some_state_stays(shape, spread, slope, most, seed):
    points, slack = 0.15 * gaussian(seed, 3 * 2500).reshape(-1, 3) * shape, 0.004
    bias = 0.15 * spread * gaussian(seed + 9, 2500) + slope * points[:, 0]
    points = points @ rotation(seed)
    near = np.zeros(len(points), dtype=bool)
    for states in np.split(fibonacci(4000), 10):
        scores = states @ points.T + bias
        near |= (scores >= scores.max(axis=1, keepdims=True) - slack).any(axis=0)
    kept = not_behind_leaders(points, bias, slack)
    assert set(np.flatnonzero(near).tolist()) <= set(kept.tolist())
    assert len(kept) <= most * len(points)
