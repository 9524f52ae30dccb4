"""A head's flip angles against SciPy's optimiser and the unfolded arithmetic."""

import numpy as np
import pytest
from scipy.optimize import minimize
from support.geometry import gaussian

from tokenfields.errors import TokenfieldsError
from tokenfields.head.head import Head

ROWS, GAIN, SHIFT, BIAS = gaussian(1, 12, 7), 1 + gaussian(2, 7) / 4, gaussian(3, 7) / 4, gaussian(4, 12)
HIDDEN = gaussian(5, 4, 7)


def logits(hidden, norm, epsilon, biased):
    x = hidden - hidden.mean() * (norm == "layernorm")
    return ROWS @ (x / np.sqrt((x**2).mean() + epsilon) * GAIN + biased * SHIFT) + biased * BIAS


@pytest.mark.parametrize("epsilon", [0, 0.5])
@pytest.mark.parametrize("biased", [False, True])
@pytest.mark.parametrize("norm", ["layernorm", "rmsnorm"])
def test_the_angle_is_that_of_the_nearest_state_where_another_token_ties(norm, biased, epsilon):
    head = Head(ROWS, norm, GAIN, biased * SHIFT, biased * BIAS, epsilon=epsilon, logit_scale=3, softcap=2)
    found = head.flip_angles(HIDDEN)
    for hidden, winner, rival, degrees in zip(HIDDEN, *found, strict=True):
        start = hidden - hidden.mean() * (norm == "layernorm")
        assert winner == logits(start, norm, epsilon, biased).argmax()

        def turn(other, start=start, winner=winner):
            def limits(x):
                scores = logits(x, norm, epsilon, biased)
                flat = [x.mean()] * (norm == "layernorm")
                return [x @ x - start @ start, scores[winner] - scores[other], *flat]

            ties = {"type": "eq", "fun": limits}
            best = minimize(lambda x: -x @ start, start, constraints=ties, tol=1e-13)
            meets = np.abs(limits(best.x)).max() < 1e-7
            return np.degrees(np.arccos(best.x @ start / (start @ start))) if meets else np.inf

        turns = [np.inf if other == winner else turn(other) for other in range(len(ROWS))]
        assert (rival, degrees) == (np.argmin(turns), pytest.approx(min(turns), abs=1e-5))


def test_a_state_that_no_turn_changes_has_no_rival():
    everywhere = Head(ROWS, head_bias=1000 * np.eye(12)[3]).flip_angles(HIDDEN[:1])
    zeros = Head(ROWS, head_bias=BIAS, epsilon=1e-5).flip_angles(np.zeros((1, 7)))
    alone = Head(ROWS[:1]).flip_angles(HIDDEN[:1])
    for found, winner in ((everywhere, 3), (zeros, BIAS.argmax()), (alone, 0)):
        assert [part.tolist() for part in found] == [[winner], [-1], [np.inf]]


def test_a_copy_of_the_winner_is_no_rival():
    once, twice = (Head(rows).flip_angles(HIDDEN) for rows in (ROWS, np.vstack([ROWS, ROWS])))
    np.testing.assert_allclose(twice, once, rtol=1e-12)


def test_an_empty_batch_and_a_wrong_one():
    assert [part.shape for part in Head(ROWS).flip_angles(np.zeros((0, 7)))] == [(0,)] * 3
    with pytest.raises(TokenfieldsError, match=r"shape \(n, 7\), not \(7,\)"):
        Head(ROWS).flip_angles(HIDDEN[0])
    with pytest.raises(TokenfieldsError, match="NaN"):
        Head(ROWS).flip_angles(HIDDEN * np.nan)


def test_states_from_after_the_norm_are_warned_of_at_the_callers_line():
    head = Head(ROWS, gain=GAIN, norm_bias=SHIFT)
    after = (HIDDEN - HIDDEN.mean(axis=1, keepdims=True)) / HIDDEN.std(axis=1, keepdims=True) * GAIN + SHIFT
    with pytest.warns(UserWarning, match="already been through the final norm") as caught:
        head.flip_angles(after)
    assert caught[0].filename == __file__
    np.testing.assert_allclose(head.flip_angles(head.before_the_norm(after)), head.flip_angles(HIDDEN), 1e-9)
