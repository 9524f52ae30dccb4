"""The one rule for ties, and the choice of kept ids, against a plain sort."""

import numpy as np
import pytest

from tokenfields.models import ranking
from tokenfields.models.pruning.closure import take_by_worth, take_in_order
from tokenfields.models.sources.tokens import Tokens


@pytest.mark.parametrize("seed", range(20))
def test_every_way_of_choosing_keeps_the_best_and_breaks_ties_by_the_lowest_id(seed):
    random = np.random.default_rng(seed)
    scores = random.poisson(0.7, 200)
    kinds = random.choice(["text", "special", "byte", "padding"], 200, p=[0.85, 0.05, 0.05, 0.05]).tolist()
    tokens, count = Tokens([""] * 200, kinds), int(random.integers(40, 150))
    place = {"special": 0, "byte": 0, "text": 1, "padding": 2}
    expected = sorted(sorted(range(200), key=lambda k: (place[kinds[k]], -scores[k], k))[:count])

    needed, allowed = ranking.protected(tokens), np.array(kinds) != "padding"
    assert ranking.choose(scores, count, tokens, needed).tolist() == expected
    for take in (take_in_order, take_by_worth):
        kept = take(scores, allowed, np.full((200, 2), -1), needed, count)
        assert np.flatnonzero(kept).tolist() == expected
