import random

import numpy as np
import pytest
from unit.explorer.scenes import HEAD, change, from_file, toy

from tokenfields.errors import TokenfieldsError
from tokenfields.explorer import parts, readings
from tokenfields.explorer import quantities as q


@pytest.mark.parametrize(("edit", "token"), [("m3:90,30,2", 3), ("a:90,30,2", 12)])
@pytest.mark.parametrize(
    "make", [lambda **values: toy(n=12, **values), lambda **values: from_file(HEAD, **values)]
)
def test_a_token_lands_where_it_was_put_and_no_other_row_changes(make, edit, token):
    before, after = make().get(q.vocabulary), make(edits=edit).get(q.vocabulary)
    assert np.abs(after.points[token] - [0, 3**0.5, 1]).max() < 1e-14
    assert np.abs(after.points.mean(axis=0)).max() < 1e-14
    others = [k for k in range(12) if k != token]
    assert np.array_equal(after.raw[others], before.raw[others])
    assert np.array_equal(after.bias[:12], before.bias)


def test_added_tokens_have_labels_and_can_be_edited_in_turn():
    scene = toy(n=2, edits="a:0,0,1;a:90,0,1;m2:0,90,3;r3")
    assert scene.get(q.labels)[2:] == ["new1", "new2"]
    assert np.abs(scene.get(q.vocabulary).points[2] - [0, 0, 3]).max() < 1e-14
    assert scene.get(q.pruned).tolist() == [False, False, False, True]


@pytest.mark.parametrize(
    ("edits", "pruned"), [("", [4, 5]), ("r0;k5", [0, 4]), ("r0;k0", [4, 5]), ("k0;r0", [0, 4, 5])]
)
def test_the_last_word_on_a_token_overrides_the_criterion(edits, pruned):
    assert toy(n=6, prune=1 / 3, by="ids", edits=edits).get(q.pruned).nonzero()[0].tolist() == pruned


def test_the_largest_field_stays_when_every_token_is_removed():
    scene = toy(n=3, edits="r0;r1;r2")
    assert scene.get(q.kept_cells).area[scene.get(q.vocabulary).cells.area.argmax()] == 1


def test_edits_of_tokens_that_a_smaller_vocabulary_lacks_do_nothing():
    scene = toy(n=5, edits="m5:0,0,9;r5;m99:0,0,9")
    assert np.array_equal(scene.get(q.vocabulary).raw, toy(n=5).get(q.vocabulary).raw)
    assert not scene.get(q.pruned).any()


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ("m7:0,0,-1", "Token 7 needs a scale .*, not -1"),
        ("a:0,0,1e999", "An added token needs a scale .*, not inf"),
        ("m0:1e999,0,1", "Token 0 needs a longitude .*, not inf,0"),
        ("a:0,91,1", "An added token needs .* a latitude .*, not 0,91"),
    ],
)
def test_an_edit_out_of_range_is_named(edit, message):
    with pytest.raises(TokenfieldsError, match=f"^{message}") as caught:
        toy(edits=edit).get(q.vocabulary)
    assert caught.value.setting == "edits"


@pytest.mark.parametrize("seed", range(12))
def test_curves_and_readouts_agree_with_removing_tokens_one_by_one(seed):
    draw = random.Random(seed)
    marks = {
        token: draw.choice("rrk"[: 2 + seed % 2]) for token in draw.sample(range(10), draw.randint(1, 4))
    }
    values = {"n": 10, "sigma": 0.4, "seed": seed, "by": "area", "cull": seed % 3 == 0}
    scene = toy(**values, edits=";".join(f"{mark}{token}" for token, mark in marks.items()))
    v = scene.get(q.vocabulary)
    gone = {token for token in range(10) if values["cull"] and not v.cells.area[token]} - set(marks)
    gone |= {token for token, mark in marks.items() if mark == "r"}
    order = sorted(range(10), key=lambda token: (v.cells.area[token], v.scale[token]))
    curve = scene.get(parts.curves)["losses"]["area"]
    for count in range(11):
        if 0 < count < 10 and order[count - 1] not in marks and len(gone | {order[count - 1]}) < 10:
            gone.add(order[count - 1])
        assert set(change(scene, prune=count / 10).get(q.pruned).nonzero()[0].tolist()) == gone
        lost = v.cells.area[sorted(gone)].sum()
        assert [curve[count], scene.get(readings.loss)["changed"]] == pytest.approx([lost, lost], abs=1e-12)


def test_a_token_that_was_removed_by_hand_is_not_the_one_that_stays():
    first, second = (-toy().get(q.vocabulary).cells.area).argsort()[:2]
    assert (~toy(prune=1, by="area", edits=f"r{first}").get(q.pruned)).nonzero()[0].tolist() == [second]
