import numpy as np
import pytest
from support.geometry import cloud, directions, gaussian, grid, rotation

from tokenfields.geometry.cells.find import find_cells
from tokenfields.geometry.pruning import loss_curve, pruning_loss, removal_order, removed
from tokenfields.geometry.softmax import MASS_ERROR, Readout, average, finish, sphere_average
from tokenfields.geometry.vocabulary import Vocabulary, largest_probability_change


def plain_softmax(logits):
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("beta", [0.1, 5.66, 60, 3000])
def test_two_tokens_have_the_mass_of_a_logistic_integral(beta):
    """The height z is uniform on the sphere, and the integral of a logistic is a softplus."""
    readout = Readout(np.array([[0.6, 0, 0.8], [0, 0, 0]]), np.array([0.3, 0]), beta)
    expected = (np.logaddexp(0, 1.3 * beta) - np.logaddexp(0, -0.7 * beta)) / (2 * beta)
    assert finish(sphere_average(readout)).mass[0] == pytest.approx(expected, abs=MASS_ERROR)


@pytest.mark.parametrize(("count", "sigma", "beta"), [(20, 0.15, 5.66), (20, 1.5, 20), (30, 0, 200)])
def test_mass_and_entropy_agree_with_a_dense_grid(count, sigma, beta):
    points = cloud(3, count, sigma)
    p = plain_softmax(beta * grid(250) @ points.T)
    found = finish(sphere_average(Readout(points, np.zeros(count), beta)))
    assert np.abs(found.mass - p.mean(axis=0)).max() < MASS_ERROR
    assert found.entropy == pytest.approx(-(p * np.log(p + 1e-300)).sum(axis=1).mean(), abs=MASS_ERROR)


@pytest.mark.parametrize("beta", [300, 1000, 10_000])
@pytest.mark.slow
def test_a_thin_band_has_its_mass_whichever_way_it_lies(beta):
    """The logits are 0 and ±s·z less a bias, and z is uniform, so one integral gives the mass."""
    z, slope = (np.arange(400_000) + 0.5) / 200_000 - 1, np.array([0, 10.0, -10])
    for seed, width in enumerate([0, 1e-3, 1.5e-3, 2e-3, 3e-3] * 4):
        bias = np.array([10 * width, 0, 0])
        expected = plain_softmax(beta * (np.outer(z, slope) + bias)).mean(axis=0)
        found = finish(sphere_average(Readout(np.outer(slope, rotation(seed)[0]), bias, beta)))
        assert np.abs(found.mass - expected).max() < MASS_ERROR / 2, seed


def test_a_thin_lune_has_its_mass():
    points = np.array([[-8.34, 2.47, -4.94], [8.34, -2.47, 4.94], [-0.02, 0.03, 0.06]])
    found = finish(sphere_average(Readout(points, np.zeros(3), 1000)))
    assert found.mass[2] == pytest.approx(0.00224, abs=MASS_ERROR / 2)  # from 2 million states


def test_mass_runs_from_equal_shares_to_the_areas():
    points = cloud(4, 64, 0.1)
    cold, hot = (finish(sphere_average(Readout(points, np.zeros(64), beta))).mass for beta in (1e6, 0))
    assert np.abs(hot - 1 / 64).max() < 1e-12
    assert np.abs(cold - find_cells(points).area).max() < MASS_ERROR


def test_skipping_unlikely_tokens_changes_nothing_that_shows():
    points, bias, states = cloud(5, 500, 0.3), gaussian(6, 500) * 0.1, directions(7, 2000)
    expected = plain_softmax(40 * (states @ points.T + bias)).mean(axis=0)
    assert np.abs(finish(average(Readout(points, bias, 40), states)).mass - expected).max() < 1e-7


def test_pruning_loss_follows_its_definitions():
    points, states = cloud(8, 30, 0.2), directions(9, 3000)
    readout, pruned = Readout(points, np.zeros(30), 4.0), np.arange(30) % 3 == 0
    full, kept = plain_softmax(4 * states @ points.T), plain_softmax(4 * states @ points[~pruned].T)
    wins = np.bincount(full.argmax(axis=1), minlength=30) / 3000
    loss = finish(pruning_loss(readout, pruned, wins, finish(average(readout, states))))
    assert loss.changed == pytest.approx(
        ((~pruned).nonzero()[0][kept.argmax(axis=1)] != full.argmax(axis=1)).mean()
    )
    assert loss.lost_mass == pytest.approx(full[:, pruned].sum(axis=1).mean())
    assert loss.kl == pytest.approx((kept * np.log(kept / full[:, ~pruned])).sum(axis=1).mean())


def test_pruning_takes_the_lowest_scores_and_always_leaves_one():
    order = removal_order(np.array([3.0, 0, 0, 1]), np.array([1.0, 2, 1, 1]))
    assert order.tolist() == [2, 1, 3, 0]
    assert removed(order, 0.5).tolist() == [False, True, True, False]
    assert removed(order, 1).tolist() == [False, True, True, True]
    gone = np.zeros(4, dtype=bool)
    curve = loss_curve(order, np.array([0.4, 0.1, 0.2, 0.3]), np.array([0, 0.25, 0.5, 1]), gone, ~gone)
    assert curve.tolist() == pytest.approx([0, 0.2, 0.3, 0.6])


def test_a_shift_changes_probabilities_by_rounding_only_unless_logits_are_capped():
    points, shift = cloud(1, 50, 0.3), np.array([3.0, -1, 2])
    free, capped = Vocabulary(points, np.zeros(50)), Vocabulary(points, np.zeros(50), cap=10)
    assert 0 < largest_probability_change(free, free, 5.66, shift) < 1e-13
    assert largest_probability_change(capped, capped, 5.66, shift) > 0.01
