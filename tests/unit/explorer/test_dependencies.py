"""A change recomputes only what depends on it, and never leaves a stale answer."""

from contextlib import suppress

import pytest
from unit.explorer.scenes import change, toy

from tokenfields.explorer import parts, wire
from tokenfields.explorer import quantities as q
from tokenfields.explorer.jobs import Unfinished
from tokenfields.explorer.scene import Scene
from tokenfields.formats.settings import SCHEMA
from tokenfields.geometry import pruning, softmax, vocabulary

BUSY = {"n": 16, "sigma": 0.3, "prune": 0.6, "by": "random", "token": 3, "band": True, "shift": 0.5}
CHANGES = {
    **{"n": 15, "sigma": 0.2, "layout": "even", "seed": 2, "beta": 3, "shift": 1, "shiftdir": (5, 5)},
    **{"prune": 0.3, "by": "naive", "states": "clusters", "kappa": 5, "centres": "10,10", "calib": 40},
    **{"eps": 2, "probe": (100, 0), "token": 4, "edits": "m1:0,0,2;a:90,0,2;r0", "cull": True},
    **{"band": False, "bias": 0.2, "round": "int4"},
}
LOOKS = {
    **{
        "view": (1, 2),
        "topic": "gauge",
        "figures": "hull",
        "roll": 30,
        "zoom": 3,
        "shade": "entropy",
        "dots": "naive",
        "axis": "log",
        "tint": "surprise",
        "against": "second",
    },
    **{"step": 2, "embed": "map", "controls": "beta", "bare": True, "section": "essay"},
}


def recomputed(scene, **values):
    before = parts.compute(scene)
    after = parts.compute(change(scene, **values))
    return {name for name in before if after[name]["value"] is not before[name]["value"]}


@pytest.fixture
def hulls(monkeypatch):
    """The sizes of the vocabularies whose cells have been found."""
    sizes, find_cells = [], vocabulary.find_cells

    def counted(points, *others):
        sizes.append(len(points))
        return find_cells(points, *others)

    monkeypatch.setattr(vocabulary, "find_cells", counted)
    return sizes


def test_these_tests_change_every_setting_of_the_toy():
    live = "model", "revision", "chat", "reply", "versus"
    assert {*CHANGES, *LOOKS, *live, "vocab", "data", "text", "at", "write", "snapshot"} == set(SCHEMA)


def test_a_turn_recomputes_nothing():
    scene = toy(**BUSY)
    assert recomputed(scene, **LOOKS) == set()
    assert not {name for part in parts.compute(scene).values() for name in part["depends"]} & set(LOOKS)


@pytest.mark.parametrize(
    ("name", "affected"),
    [
        ("probe", {"probe"}),
        ("shift", {"naive", "gauge", "curves"}),
        ("eps", {"probe", "band", "brittle"}),
        ("token", {"inspection"}),
        ("beta", {"probe", "gauge", "mass", "loss", "curves"}),
    ],
)
def test_changes_that_need_no_hull_and_no_field(hulls, name, affected):
    assert recomputed(toy(**BUSY), **{name: CHANGES[name]}) == affected
    assert hulls == [16, 6]


def test_the_shift_moves_the_fields_only_when_pruning_by_naive_norm():
    assert "fields" in recomputed(toy(**BUSY | {"by": "naive"}), shift=3)


def test_pruning_keeps_the_full_hull_and_needs_no_other_for_unreachable_tokens(hulls):
    scene = toy(n=40, sigma=1)
    assert "tokens" not in recomputed(scene, cull=True)
    assert hulls == [40]


@pytest.mark.parametrize("order", [list, reversed])
def test_a_scene_that_was_changed_equals_one_that_was_opened_so(order):
    scene = toy(**BUSY)
    parts.compute(scene)
    for name in order(CHANGES):
        reached = parts.compute(change(scene, **{name: CHANGES[name]}))
        assert wire.pack(reached) == wire.pack(parts.compute(Scene(scene.current))), name


def test_slow_work_can_be_put_aside_and_resumed():
    scene, pauses = toy(**BUSY), 0
    scene.deadline = 0
    for _ in range(10_000):
        try:
            loss = scene.run(q.loss)
            break
        except Unfinished:
            pauses += 1
    assert 1 < pauses < 10_000
    assert loss == toy(**BUSY).run(q.loss)


def test_steps_pause_after_each_new_result_and_never_repeat_one():
    scene, computed = toy(), []
    steps = [lambda scene, k=k: computed.append(k) or k * scene.settings.beta for k in range(3)]
    scene.deadline = 0
    for done in range(3):
        with pytest.raises(Unfinished):
            list(map(scene.step, steps))
        assert computed == list(range(done + 1))
    assert list(map(scene.step, steps)) == [0, 5.66, 11.32]
    assert computed == [0, 1, 2]


def test_curves_that_are_put_aside_rank_by_each_criterion_once(monkeypatch):
    scene, sorts, sort = toy(n=300), [], pruning.removal_order
    monkeypatch.setattr(pruning, "removal_order", lambda *keys: sorts.append(1) or sort(*keys))
    scene.deadline = 0
    for _ in range(10_000):
        with suppress(Unfinished):
            curves = scene.get(parts.curves)
            break
    assert len(sorts) == len(curves["losses"])
    assert wire.pack(curves) == wire.pack(toy(n=300).get(parts.curves))


@pytest.mark.parametrize("by", ["mass", "calmass"])
def test_what_a_link_prunes_does_not_depend_on_boxes(monkeypatch, by):
    monkeypatch.delattr(softmax, "into_boxes")
    assert toy(n=3000, prune=0.5, by=by).get(q.pruned).sum() == 1500
