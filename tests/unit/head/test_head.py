"""A head of any width against the unfolded arithmetic. Core NumPy only, so this runs in the page too."""

import numpy as np
import pytest
from support.geometry import gaussian

from tokenfields.head.borders import nearest_borders
from tokenfields.head.head import Head
from tokenfields.head.points import Points
from tokenfields.head.slices import through_borders, through_states
from tokenfields.head.stored import BFLOAT16

ROWS, GAIN, SHIFT, HIDDEN = gaussian(1, 60, 9), 1 + gaussian(2, 9) / 4, gaussian(3, 9) / 4, gaussian(4, 5, 9)
HEAD = Head(ROWS, gain=GAIN, norm_bias=SHIFT)


def logits(hidden):
    centred = hidden - hidden.mean(axis=1, keepdims=True)
    return (centred / centred.std(axis=1, keepdims=True) * GAIN + SHIFT) @ ROWS.T


def test_log_probabilities_are_those_of_the_unfolded_head():
    plain = logits(HIDDEN)
    expected = plain - np.log(np.exp(plain).sum(axis=1, keepdims=True))
    assert np.abs(HEAD.log_probs(HIDDEN) - expected).max() < 1e-12


def test_integers_are_integers_and_bfloat16_says_that_it_is():
    bits = np.array([[0x3F80, 0xC000, 0x3E20]], np.uint16)
    assert Head(bits, "rmsnorm").fold().tolist() == [[16256, 49152, 15904]]
    assert Head(bits.view(BFLOAT16), "rmsnorm").fold().tolist() == [[1, -2, 0.15625]]


def test_the_nearest_borders_of_a_cross():
    # The rows ±eᵢ tie on the planes xᵢ = ±xⱼ.
    points = Points(Head(np.vstack([np.eye(6), -np.eye(6)]), "rmsnorm"))
    state = np.array([[0.8, 0, -0.48, 0.36, 0, 0]])
    ((winner, rivals, angles, _),) = nearest_borders(points, state, 2)
    assert (winner, rivals.tolist()) == (0, [8, 3])
    assert angles == pytest.approx(np.arcsin(np.array([0.32, 0.44]) / 2**0.5), abs=1e-12)
    assert points.head.flip_angles(7e6 * state).degrees == pytest.approx(np.degrees(angles[:1]), abs=1e-10)


def test_every_point_of_a_slice_has_the_heads_logits():
    points, states = Points(HEAD), HEAD.normalise(HIDDEN)
    places = gaussian(5, 20, 3)
    places /= np.sqrt((places**2).sum(axis=1, keepdims=True))
    for cut in (through_states(points, "abc", states[:3], ""), through_borders(points, "a", states[0], "")):
        rows = cut.rows(HEAD)
        shown = HEAD.beta * (places @ rows[:, :3].T + rows[:, 3])
        assert np.abs(shown - logits(places @ cut.basis)).max() < 1e-12
        assert np.abs(cut.states[0] @ cut.basis - states[0]).max() < 1e-12
