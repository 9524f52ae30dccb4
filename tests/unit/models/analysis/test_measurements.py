"""Calibration, flip angles, slices and their packing, each against brute force."""

import json

import numpy as np
import pytest
from scipy import stats
from scipy.special import rel_entr, softmax
from support.checkpoints import logits, normal, slice_probabilities

from tokenfields.formats.analysis import from_bands, read_analysis, to_bands, write_arrays
from tokenfields.geometry.cells.find import find_cells
from tokenfields.geometry.fold import fold
from tokenfields.head.head import Head
from tokenfields.head.points import Points
from tokenfields.head.slices import through_borders, through_states
from tokenfields.models.analysis.charts import flip_histogram, spearman
from tokenfields.models.analysis.costs import pruning_costs
from tokenfields.models.analysis.slicing import on_grid
from tokenfields.models.states.measuring import counts_and_mass, uniform_wins

COUNT, DIMENSION = 3000, 12
HIDDEN = normal(4, 200, DIMENSION) + normal(5, DIMENSION)


@pytest.fixture(scope="module", params=["rmsnorm", "biased layernorm", "soft cap"])
def model(request):
    """Points, and the unfolded logits. Row 7 is a frequent winner with a copy and a near copy."""
    rows, gain = normal(0, COUNT, DIMENSION) + 1, 1 + 0.2 * normal(1, DIMENSION)
    rows[7] = rows[2000] = 1 + 1.3 * normal(5, DIMENSION)
    rows[2001] = rows[7] + 1e-3 * normal(6, DIMENSION)
    centre, cap = request.param == "biased layernorm", 12 if request.param == "soft cap" else None
    bias = normal(2, COUNT) * (request.param != "rmsnorm")
    bias[[7, 2000, 2001]] = 0
    head = Head(rows, "layernorm" if centre else "rmsnorm", gain, None, bias, None, 1e-6, 0.8, cap)
    return Points(head), lambda hidden: logits(
        hidden, rows, gain, centre=centre, bias=bias, scale=0.8, cap=cap
    )


def greedy(plain):
    winners = plain.argmax(axis=1)
    return np.where(winners == 2000, 7, winners)


def test_counts_and_mass(model):
    points, run = model
    counts, mass = counts_and_mass(points, np.split(HIDDEN, [7]), len(HIDDEN))
    assert counts[7] > 0
    np.testing.assert_array_equal(counts, np.bincount(greedy(run(HIDDEN)), minlength=COUNT))
    np.testing.assert_allclose(mass, softmax(run(HIDDEN), axis=1).mean(axis=0), rtol=1e-4)


def test_pruning_costs_are_those_of_a_model_with_rows_removed(model):
    points, run = model
    kept, full = np.arange(1, COUNT, 3), run(HIDDEN)
    probabilities = softmax(full, axis=1)
    expected = [
        (kept[full[:, kept].argmax(axis=1)] == greedy(full)).mean(),
        np.delete(probabilities, kept, axis=1).sum(axis=1).mean(),
        rel_entr(softmax(full[:, kept], axis=1), probabilities[:, kept]).sum(axis=1).mean(),
    ]
    costs = pruning_costs(points, np.split(HIDDEN, [7]), len(HIDDEN), [kept, np.arange(COUNT)])
    np.testing.assert_allclose(costs, [expected, [1, 0, 0]], atol=1e-5)


def test_uniform_wins_estimate_the_exact_areas():
    rows, bias = normal(0, 30, 4), normal(1, 30)
    wins = uniform_wins(Points(Head(rows, head_bias=bias)), 100_000, seed=0)
    np.testing.assert_allclose(wins / 100_000, find_cells(fold(rows), bias / 2).area, atol=0.005)


def test_the_greedy_token_changes_at_the_flip_angle_and_no_sooner(model):
    points, run = model
    for hidden, degrees in zip(HIDDEN[:3], points.head.flip_angles(HIDDEN[:3]).degrees, strict=True):
        state = points.head.normalise([hidden])[0]
        state /= np.linalg.norm(state)
        winner = greedy(run(state[None] * 1e6))[0]
        towards = np.delete(points.head.fold(), [winner, 2000], 0) - points.head.fold()[winner]
        towards -= np.outer(towards @ state, state)
        towards /= np.linalg.norm(towards, axis=1, keepdims=True)
        for factor, flips in ((0.999, False), (1.001, True)):
            angle = np.radians(degrees) * factor
            turned = 1e6 * (np.cos(angle) * state + np.sin(angle) * towards)
            assert (greedy(run(turned)) != winner).any() == flips


def packed(points, cut):
    view = on_grid(points, cut)
    arrays, index = write_arrays(["t"] * COUNT, {}, [view])
    contents = {"rankings": [], "slices": [view.entry], "arrays": index}
    manifest = {
        "format": 1,
        "model": {"rows": COUNT, "dimension": points.head.dimension},
        "beta": points.head.beta,
        "softcap": points.head.softcap,
    }
    return read_analysis(json.dumps(manifest | contents).encode(), arrays)


def test_a_packed_slice_gives_the_models_probabilities_and_winners_everywhere(model):
    points, run = model
    cut = through_states(points, "abc", points.head.normalise(HIDDEN[:3]), "")
    analysis = packed(points, cut)
    (view,) = analysis.slices
    marked = np.array([state for _, state in view.states])
    assert view.error < 0.002
    np.testing.assert_allclose(marked.sum(axis=0)[1:], 0, atol=1e-12)
    assert (
        abs(slice_probabilities(analysis, view, marked) - softmax(run(HIDDEN[:3]), axis=1)).max() < view.error
    )

    anywhere = stats.uniform_direction(3).rvs(500, random_state=0)
    shown, true = slice_probabilities(analysis, view, anywhere), run(1e6 * anywhere @ cut.basis)
    assert 0 < abs(shown - softmax(true, axis=1)).max() < view.error
    np.testing.assert_array_equal(greedy(shown), greedy(true))
    np.testing.assert_array_equal(view.points[7], view.points[2000])
    exact = cut.rows(points.head)[points.first]
    areas = find_cells(
        np.ascontiguousarray(exact[:, :3]), exact[:, 3] if view.bias is not None else None
    ).area
    np.testing.assert_allclose(find_cells(view.points, view.bias).area, areas, atol=1e-12)


def test_the_slice_through_the_borders_keeps_the_flip_angle(model):
    points, _ = model
    cut = through_borders(points, "a", points.head.normalise(HIDDEN[:1])[0], "")
    (view,) = packed(points, cut).slices
    np.testing.assert_allclose(view.states[0][1], [1, 0, 0], atol=1e-12)
    flat = Head(view.points, "rmsnorm", head_bias=None if view.bias is None else view.bias * np.sqrt(3))
    whole = points.head.flip_angles(1e6 * HIDDEN[:1])  # so long that the norm's epsilon plays no part
    np.testing.assert_allclose(flat.flip_angles(np.eye(1, 3)).degrees, whole.degrees, 1e-7)


def test_equal_states_still_give_a_whole_slice(model):
    points, _ = model
    cut = through_states(points, "aaa", points.head.normalise(HIDDEN[[0, 0, 0]]), "")
    np.testing.assert_allclose(cut.basis @ cut.basis.T, np.eye(3), atol=1e-12)


@pytest.mark.parametrize("count", [1, 7, 20_011])
def test_stored_rankings_are_exact_at_whole_percents_and_at_the_top(count):
    true = np.random.default_rng(0).permutation(count)
    stored = from_bands(to_bands(true))
    assert to_bands(true).max() < 2400
    np.testing.assert_array_equal(stored[-2048:], true[-2048:])
    for percent in range(100):
        removed = round(percent * count / 100)
        assert set(stored[:removed]) == set(true[:removed])


def test_spearman_with_ties():
    a, b = np.round(normal(0, 500)), np.round(normal(0, 500) + normal(1, 500))
    assert spearman(a, b) == pytest.approx(stats.spearmanr(a, b).statistic, abs=5e-4)
    assert spearman(a, np.ones(500)) is None


def test_the_histogram_of_flip_angles_loses_no_state():
    assert sum(flip_histogram(np.array([0, 1e-9, 0.5, 10.0]))["counts"]) == 4
