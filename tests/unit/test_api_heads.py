"""The Python interface on a loaded head, against the unfolded arithmetic on a grid of hidden states."""

import numpy as np
import pytest
from scipy.special import softmax
from support.geometry import gaussian, grid

from tokenfields import Head, TokenfieldsError, areas, cells, fold, probe, prune
from tokenfields.geometry.softmax import MASS_ERROR

HEADS = {
    f"{norm}, {name}": Head(gaussian(1, 20, d), norm, 1 + gaussian(2, d) / 3, **parts)
    for norm, d in (("layernorm", 4), ("rmsnorm", 3))
    for name, parts in {
        "plain": {},
        "biased": {"norm_bias": gaussian(3, d) / 3, "head_bias": gaussian(4, 20) / 2, "epsilon": 0.1},
        "capped": {"head_bias": 1 + gaussian(4, 20) / 2, "logit_scale": 2.5, "softcap": 4.0},
    }.items()
} | {"projected": Head(gaussian(1, 20, 6), projection=gaussian(5, 6, 4) / 2, norm_bias=gaussian(3, 4) / 3)}
each_head = pytest.mark.parametrize("head", HEADS.values(), ids=HEADS)


def logits(head, hidden):
    x = hidden - hidden.mean(axis=-1, keepdims=True) * (head.norm == "layernorm")
    x = x / np.sqrt((x**2).mean(axis=-1, keepdims=True) + head.epsilon)
    x = x * (1 if head.gain is None else head.gain) + (0 if head.norm_bias is None else head.norm_bias)
    x = x if head.projection is None else x @ head.projection.T
    plain = head.logit_scale * (x @ head.weight.T + (0 if head.head_bias is None else head.head_bias))
    return plain if head.softcap is None else head.softcap * np.tanh(plain / head.softcap)


def everywhere(head):
    """The logits at evenly spread states, which are too long for the epsilon to count."""
    basis = np.linalg.svd(np.ones((1, 4)))[2][1:] if head.dimension == 4 else np.eye(3)
    return logits(head, 1e6 * grid(300) @ basis)


@each_head
def test_areas_are_the_shares_of_states_won(head):
    winners = everywhere(head).argmax(axis=1)
    assert areas(head) == pytest.approx(np.bincount(winners, minlength=20) / len(winners), abs=1e-3)
    assert cells(head).area.tolist() == areas(fold(head)).tolist()


@each_head
def test_the_probe_gives_the_models_own_probabilities(head):
    hidden = gaussian(6, 20, head.dimension) * np.geomspace(0.01, 10, 20)[:, None]
    for state, rival, degrees in zip(hidden, *head.flip_angles(hidden)[1:], strict=True):
        expected = softmax(logits(head, state))
        for reading in (probe(head, state), probe(fold(head), state)):
            assert reading.probabilities == pytest.approx(expected, abs=1e-12)
            assert reading.winner == expected.argmax()
            assert reading.entropy == pytest.approx(-expected @ np.log(expected), abs=1e-11)
            assert reading.hidden_state.shape == state.shape
            flip = (None, None) if rival < 0 else (rival, pytest.approx(degrees, abs=1e-8))
            assert (reading.flip_to, reading.flip_angle_deg) == flip


@each_head
def test_a_place_on_the_sphere_and_another_sharpness(head):
    reading = probe(head, (40, -20))
    assert reading.probabilities == pytest.approx(
        softmax(logits(head, 1e8 * reading.hidden_state)), abs=1e-12
    )
    assert probe(head, reading.hidden_state, beta=0).probabilities == pytest.approx([1 / 20] * 20)


@each_head
def test_pruning_costs_the_models_own_mass(head):
    result, probabilities = prune(head, 0.7), softmax(everywhere(head), axis=1)
    kept = probabilities[:, result.kept].sum(axis=1)
    assert result.lost_mass == pytest.approx(1 - kept.mean(), abs=MASS_ERROR)
    assert result.kl == pytest.approx(-np.log(kept).mean(), abs=MASS_ERROR)


@pytest.mark.parametrize(("d", "norm"), [(64, "layernorm"), (4, "rmsnorm"), (3, "layernorm")])
@pytest.mark.parametrize("call", [fold, areas, cells, lambda h: probe(h, (0, 0)), lambda h: prune(h, 0.5)])
def test_a_sphere_that_cannot_be_drawn_is_refused(call, d, norm):
    with pytest.raises(TokenfieldsError, match=f"d = {d} .*flip_angles.*explain"):
        call(Head(gaussian(1, 20, d), norm))


def test_what_does_not_go_with_a_loaded_head():
    with pytest.raises(TokenfieldsError, match="its own gain"):
        fold(HEADS["layernorm, plain"], gain=np.ones(4))
    with pytest.raises(TokenfieldsError, match="3 numbers, not 4"):
        probe(HEADS["rmsnorm, plain"], [1, 2, 3, 4])
