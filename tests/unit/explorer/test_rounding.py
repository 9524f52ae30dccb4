"""Rounded rows, against a head that is shifted, rounded and run by hand."""

import struct
from fractions import Fraction

import numpy as np
import pytest
from support.geometry import gaussian
from unit.explorer.scenes import HEAD, exported, from_file, toy

from tokenfields.explorer import quantities as q
from tokenfields.geometry.rounding import rounded
from tokenfields.geometry.sphere import from_degrees
from tokenfields.geometry.toy.rows import toy_head

FORMATS = ["bfloat16", "int8", "int4"]
AXES = np.array([[1, 1, -1, -1], [1, -1, 1, -1], [1, -1, -1, 1]]) / 2


def by_hand(row, rounding):
    if rounding == "bfloat16":  # It is the upper half of a float32.
        bits = [struct.unpack("I", struct.pack("f", value))[0] for value in row]
        halves = [(each + 0x7FFF + (each >> 16 & 1)) & 0xFFFF0000 for each in bits]
        return [struct.unpack("f", struct.pack("I", each))[0] for each in halves]
    step = Fraction(max(map(abs, row))) / {"int8": 127, "int4": 7}[rounding]
    return [float(round(Fraction(value) / step) * step) for value in row]


def winners(rows, gain, bias=0):
    """At random states, which a LayerNorm has normalised."""
    states = gaussian(5, 100_000, 4)
    states -= states.mean(axis=1, keepdims=True)
    states /= np.sqrt((states**2).mean(axis=1, keepdims=True))
    return ((states * gain) @ np.array(rows).T + bias).argmax(axis=1)


@pytest.mark.parametrize("rounding", FORMATS)
def test_each_format_rounds_to_its_nearest_value(rounding):
    rows = (gaussian(1, 200, 4) * 10.0 ** (3 * gaussian(2, 200, 1))).astype(np.float32).astype(float)
    rows[0] = 1 + 2.0**-8, 1 + 3 * 2.0**-8, 0, -255.5  # Ties go to the even number.
    expected = [by_hand(row, rounding) for row in rows.tolist()]
    assert np.allclose(rounded(rows, rounding), expected, rtol=1e-15, atol=0)
    assert not rounded(np.zeros((1, 3)), rounding).any()


@pytest.mark.parametrize(("rounding", "shift"), [("bfloat16", 60), ("int8", 20), ("int4", 0), ("int4", 3)])
def test_the_fields_and_the_changed_share_are_those_of_the_stored_head(rounding, shift):
    head, report = toy_head(64, 0.15, "uniform", 1, 0), exported(toy(round=rounding, shift=shift))
    shifted = head.rows + shift * from_degrees(40, 30) @ AXES / head.gain
    before = winners(head.rows, head.gain)
    after = winners([by_hand(row, rounding) for row in shifted.tolist()], head.gain)
    assert (before != after).mean() > 0.03
    assert report["gauge"]["changed"] == pytest.approx((before != after).mean(), abs=0.005)
    areas = [token["area"] for token in report["tokens"]]
    assert areas == pytest.approx(np.bincount(after, minlength=64) / len(after), abs=0.004)
    had = [token["reachable"] for token in exported(toy())["tokens"]]
    lost = sum(was and not area for was, area in zip(had, areas, strict=True))
    assert report["gauge"]["lost_fields"] == lost
    assert report["gauge"]["largest_probability_change"] > 0.01


def test_the_changed_share_is_within_a_thousandth_of_a_closed_form():
    """Two tokens split the sphere in halves, so a border that turns by θ changes θ / π of it."""
    rows = np.array([[1, 0.2, 0], [-1, -0.2, 0]])
    report = exported(from_file({"rows": rows.tolist()}, round="int4"))
    turn = np.arctan(0.2) - np.arctan(1 / 7)
    assert report["gauge"]["changed"] == pytest.approx(turn / np.pi, abs=1e-3)


def test_without_rounding_no_shift_changes_anything():
    plain, shifted = exported(toy()), exported(toy(shift=100))
    assert (shifted["gauge"]["changed"], shifted["gauge"]["lost_fields"]) == (0, 0)
    assert shifted["statistics"] == plain["statistics"]


@pytest.mark.parametrize("rounding", FORMATS)
def test_a_larger_shift_changes_more_winners(rounding):
    shifts = (0, 1, 4) if rounding == "int4" else (0, 4, 30, 100)
    effects = [exported(toy(round=rounding, shift=shift))["gauge"] for shift in shifts]
    shares = [effect["changed"] for effect in effects]
    assert shares == sorted(set(shares))
    assert effects[-1]["lost_fields"] > effects[0]["lost_fields"] + 5


def test_a_head_that_is_stored_in_bfloat16_is_not_changed_by_it():
    head = HEAD | {"rows": [by_hand(row, "bfloat16") for row in HEAD["rows"]]}
    assert exported(from_file(head, round="bfloat16"))["gauge"]["changed"] == 0
    assert exported(from_file(head, round="bfloat16", shift=50))["gauge"]["changed"] > 0


def test_a_norms_bias_is_multiplied_by_the_rounded_rows():
    norm_bias, gain = np.array([0.5, -1, 2, 0.25]), np.array([1, 0.5, 0, 1.25])
    head = {"rows": HEAD["rows"], "gain": gain.tolist(), "norm_bias": norm_bias.tolist()}
    rows = np.array([by_hand(row, "int4") for row in HEAD["rows"]])
    after = winners(rows, gain, rows @ norm_bias)
    areas = [token["area"] for token in exported(from_file(head, round="int4"))["tokens"]]
    assert areas == pytest.approx(np.bincount(after, minlength=len(rows)) / len(after), abs=0.004)


def test_moved_and_added_tokens_are_rounded_too():
    head = {"rows": gaussian(3, 10, 3).tolist()}
    edited = {"edits": "m1:10,20,2;a:-90,5,1.5", "shift": 2}
    exact = from_file(head, **edited).get(q.vocabulary).raw + 2 * from_degrees(40, 30)
    found = from_file(head, round="int4", **edited).get(q.vocabulary).raw + 2 * from_degrees(40, 30)
    assert abs(found - [by_hand(row, "int4") for row in exact.tolist()]).max() < 1e-12


def test_held_out_states_are_counted_where_there_are_some():
    scene = toy(round="int4", shift=2, states="clusters")
    states, head = scene.get(q.held_out_states), toy_head(64, 0.15, "uniform", 1, 0)
    shifted = head.rows + 2 * from_degrees(40, 30) @ AXES / head.gain
    stored = np.array([by_hand(row, "int4") for row in shifted.tolist()])
    before, after = ((states @ AXES * head.gain @ rows.T).argmax(axis=1) for rows in (head.rows, stored))
    assert exported(scene)["gauge"]["changed"] == (before != after).mean()
