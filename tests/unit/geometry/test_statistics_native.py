import numpy as np
import pytest
from scipy.stats import spearmanr
from support.geometry import gaussian

from tokenfields.geometry.statistics import effective_number, median, rank_correlation


@pytest.mark.parametrize("seed", range(4))
def test_rank_correlation_and_median_agree_with_scipy_and_numpy(seed):
    a, b = gaussian(seed, 50 + seed), np.maximum(gaussian(seed + 9, 50 + seed), 0)
    assert rank_correlation(a, b) == pytest.approx(spearmanr(a, b).statistic)
    assert median(a) == pytest.approx(np.median(a))


def test_values_equal_but_for_rounding_have_no_correlation():
    assert rank_correlation(1 + 1e-16 * np.arange(9), np.arange(9.0)) is None


def test_equal_shares_count_in_full():
    assert effective_number(np.array([0.25, 0, 0.25, 0.25, 0.25])) == pytest.approx(4)
