"""The held-out states and the snapshots of training, against brute force."""

import numpy as np
import pytest
from unit.explorer.scenes import exported
from unit.letters.bundled import RECORD, SOURCES, letters, logits, softmax

from tokenfields.explorer import parts
from tokenfields.explorer import quantities as q
from tokenfields.explorer.subjects import writing
from tokenfields.geometry.fold import lift

TRAINED = SOURCES["letters/4"].trained
CALIBRATION, HELD_OUT = np.split(logits("narrow", 2 * lift(TRAINED.states)), 2)


def shares(scores):
    return np.bincount(scores.argmax(axis=1), minlength=scores.shape[1]) / len(scores)


def test_wins_and_the_brittle_share_are_of_the_held_out_states():
    report = exported(letters(eps=4))
    assert [token["wins"] for token in report["tokens"]] == pytest.approx(shares(HELD_OUT), abs=1e-12)
    points = np.array([token["point"] for token in report["tokens"]])
    gaps = np.sqrt(((points[:, None] - points) ** 2).sum(axis=2))[HELD_OUT.argmax(axis=1)]
    leads = (HELD_OUT.max(axis=1, keepdims=True) - HELD_OUT) / 2
    brittle = ((leads < np.sin(np.radians(4)) * gaps) & (gaps > 0)).any(axis=1)
    assert report["brittle_share"] == pytest.approx(brittle.mean(), abs=1e-12)


def test_pruning_ranks_on_one_half_and_is_scored_on_the_other():
    scene = letters(prune=0.75, by="calmass")
    gone = np.sort(softmax(CALIBRATION).mean(axis=0).argsort()[:21])
    assert scene.get(q.pruned).nonzero()[0].tolist() == gone.tolist()
    loss = exported(scene)["pruning"]
    assert loss["changed"] == pytest.approx(shares(HELD_OUT)[gone].sum(), abs=1e-12)
    assert loss["lost_mass"] == pytest.approx(softmax(HELD_OUT)[:, gone].sum(axis=1).mean(), abs=1e-6)
    assert scene.get(parts.curves)["losses"]["calmass"][21] == pytest.approx(loss["changed"], abs=1e-12)


def test_training_lowers_the_loss_buries_letters_and_moves_the_mean_row():
    first, *_, last = RECORD["snapshots"]
    assert (first["step"], last["step"]) == (0, RECORD["recipe"]["steps"])
    assert first["bits"] > 4 > last["bits"] == RECORD["narrow"]["bits"]
    assert first["drift"] < 0.001 < 0.03 < last["drift"]
    for number, moment in enumerate(RECORD["snapshots"]):
        tokens = letters(snapshot=number).get(parts.tokens)
        drift = np.sqrt(np.square(tokens["mean"]).sum()) / np.median(tokens["scale"])
        assert drift == pytest.approx(moment["drift"], abs=2e-3)
    assert tokens["points"].tolist() == letters().get(parts.tokens)["points"].tolist()
    assert not tokens["area"].all()


def test_typing_uses_the_final_weights_at_any_snapshot():
    assert letters(snapshot=0).get(writing.continuation) == letters().get(writing.continuation)
    early, final = (letters(snapshot=number).get(parts.states)["points"] for number in (0, 19))
    assert early.shape == final.shape
    assert not np.allclose(early, final, atol=0.1)
