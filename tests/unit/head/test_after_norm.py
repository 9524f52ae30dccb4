"""States from after the final norm. Core NumPy only, so this runs in the page too."""

import warnings

import numpy as np
import pytest
from support.geometry import gaussian

from tokenfields.head.head import Head

NORMS = ["layernorm", "rmsnorm"]


def model(norm, gains=(), count=40, width=16, spread=0.3):
    """A head whose first gains are `gains`, states from before its norm, and the same from after it."""
    gain = 1 + spread * gaussian(1, width)
    gain[: len(gains)] = gains
    shift = gaussian(2, width) / 2 if norm == "layernorm" else None
    before = 3 * gaussian(3, count, width) + 0.5
    centred = before - before.mean(axis=1, keepdims=True) * (norm == "layernorm")
    after = centred / np.sqrt((centred**2).mean(axis=1, keepdims=True)) * gain + (
        0 if shift is None else shift
    )
    return Head(gaussian(4, 30, width) / width**0.5, norm, gain, shift, epsilon=1e-6), before, after


def assert_undone(head, after, tolerance=1e-9):
    plain = after.astype(np.float64) @ head.weight.T
    expected = plain - np.log(np.exp(plain).sum(axis=1, keepdims=True))
    assert abs(head.log_probs(head.before_the_norm(after)) - expected).max() < tolerance


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("gains", [(), (0,), (0, 0), (0, 0, 0, 0, 0), (-1, 0), (1e-30,), (1e-9, 0)])
def test_the_norm_is_undone_whatever_its_gains(norm, gains):
    head, before, after = model(norm, gains)
    assert_undone(head, after, 1e-7)
    assert_undone(head, after.astype(np.float32), 1e-5)
    assert head.before_the_norm(before) is None


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("gains", [(), (0,), (1e-5,), (1e-4, 0, 1e-8)])
def test_states_in_half_precision(norm, gains):
    head, _, after = model(norm, gains)
    assert_undone(head, after.astype(np.float16), 0.01)
    truncated = (after.astype(np.float32).view(np.uint32) & 0xFFFF0000).view(np.float32)
    assert_undone(head, truncated, 0.05)


def test_gains_near_one_in_many_dimensions():
    head, _, after = model("rmsnorm", width=2048, spread=0.05)
    assert_undone(head, after)


def test_padded_positions_do_not_hide_it():
    head, _, after = model("rmsnorm")
    after[::5] = 0
    assert_undone(head, after)


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("count", [1, 3, 40])
@pytest.mark.parametrize("gains", [(), (0,)])
def test_log_probs_warns(norm, count, gains):
    head, _, after = model(norm, gains, count)
    with pytest.warns(UserWarning, match="already been through the final norm"):
        head.log_probs(after)


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("gains", [(), (0,), (0, 0, 0)])
@pytest.mark.parametrize(("width", "spread"), [(8, 0.3), (16, 0.0), (1024, 0.02)])
def test_no_alarm_for_states_from_before_the_norm(norm, gains, width, spread):
    head, _, _ = model(norm, gains, width=width, spread=spread)
    unit = gaussian(5, 40, width)
    on_the_sphere = unit / np.sqrt((unit**2).mean(axis=1, keepdims=True))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for states in (unit, 0.02 * unit, 0.6 * unit, 50 * unit, on_the_sphere, 0 * unit):
            for count in (1, 2, 8, 40):
                assert head.log_probs(states[:count]).shape == (count, 30)


@pytest.mark.parametrize(("norm", "size"), [("layernorm", 1e-2), ("layernorm", 1e-3), ("rmsnorm", 1e-2)])
@pytest.mark.parametrize("width", [4, 64])
def test_outputs_that_epsilon_has_shortened(norm, size, width):
    head, before, _ = model(norm, count=200, width=width)
    small = size * (before - before.mean(axis=1, keepdims=True) * (norm == "layernorm")) / 3
    after = small / np.sqrt((small**2).mean(axis=1, keepdims=True) + 1e-5) * head.gain
    undone = head.before_the_norm((after + (head.norm_bias if norm == "layernorm" else 0)).astype(np.float32))
    assert abs(undone / 1e6 - small / np.sqrt((small**2).sum(axis=1, keepdims=True))).max() < 1e-5
    assert head.before_the_norm(small) is None
