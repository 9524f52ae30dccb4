"""Filling a budget with tokens and their ancestors."""

from itertools import combinations

import numpy as np
import pytest

from tokenfields.models.pruning.closure import take_by_worth, take_in_order


def family_tree(rows, roots, seed):
    random, parents = np.random.default_rng(seed), np.full((rows, 2), -1)
    for token in range(roots, rows):
        parents[token] = random.integers(token, size=2)
    return parents, np.arange(rows) < roots, random.exponential(size=rows) ** 3


def is_closed(kept, parents):
    return np.append(kept, True)[parents[kept]].all()


@pytest.mark.parametrize("seed", range(20))
def test_the_budget_is_met_exactly_by_a_closed_set(seed):
    parents, roots, worth = family_tree(300, 8, seed)
    count = int(np.random.default_rng(seed).integers(8, 301))
    everyone = np.ones(300, dtype=bool)
    for kept in (
        take_in_order(worth, worth >= 0, parents, roots, count),
        take_by_worth(worth, everyone, parents, roots, count),
    ):
        assert (kept.sum(), kept[roots].all(), is_closed(kept, parents)) == (count, True, True)


def test_without_ancestors_the_best_are_kept():
    _, roots, worth = family_tree(200, 5, 0)
    kept = take_by_worth(worth, np.arange(200) != worth.argmax(), np.full((200, 2), -1), roots, 50)
    others = [token for token in (-worth).argsort()[1:] if token >= 5]
    assert set(np.flatnonzero(kept)) == {*range(5), *others[:45]}


def test_charging_for_ancestors_comes_near_the_best_set_that_brute_force_finds():
    shares = []
    for seed in range(25):
        parents, roots, worth = family_tree(16, 2, seed)
        sets = (np.isin(np.arange(16), [0, 1, *others]) for others in combinations(range(2, 16), 4))
        best = max(worth[kept].sum() for kept in sets if is_closed(kept, parents))
        shares.append(worth[take_by_worth(worth, worth > 0, parents, roots, 6)].sum() / best)
    assert np.max(shares) <= 1 + 1e-12
    assert np.mean(shares) > 0.95


def test_a_token_with_a_long_worthless_family_gives_way():
    parents = np.array([[-1, -1], [0, 0], [1, 0], [2, 0], [0, 0], [0, 0], [0, 0]])
    worth, roots = np.array([0, 0, 0, 5, 3, 3, 3.0]), np.arange(7) == 0
    assert np.flatnonzero(take_in_order(worth, worth >= 0, parents, roots, 4)).tolist() == [0, 1, 2, 3]
    assert np.flatnonzero(take_by_worth(worth, worth >= 0, parents, roots, 4)).tolist() == [0, 4, 5, 6]
