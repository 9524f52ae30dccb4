"""Slices and links are made only when they are asked for, and a result keeps little of its model."""

import copy
import gc
import json
import pickle
import weakref
from dataclasses import replace

import numpy as np
import pytest
from support.passages import explained, passage_of, random_head

from tokenfields import TokenfieldsError
from tokenfields.explorer import parts
from tokenfields.explorer.report import report
from tokenfields.explorer.scene import Scene
from tokenfields.formats.link import parse_link
from tokenfields.formats.settings import Settings
from tokenfields.formats.source import deflated
from tokenfields.models.explaining import slicer
from tokenfields.models.explaining.explain import Findings


@pytest.fixture
def cuts(monkeypatch):
    runs, cut = [], slicer.cut_slices
    monkeypatch.setattr(slicer, "cut_slices", lambda *given: runs.append(given[2]) or cut(*given))
    return runs


def test_no_slice_is_cut_until_a_link_is_read(cuts):
    position, *others = explained(count=6, layers=2).positions
    assert position.top[0].id == position.path.tokens[0] == position["winner"]
    assert ("link" in position, list(position)[-1], position.get("x"), cuts) == (True, "link", None, [])
    assert position.link == position["link"] == position.get("link")
    assert cuts == [slice(0, 1)]
    assert len({each.link for each in others}) == 5
    assert cuts == [slice(0, 1), slice(0, 6)]


@pytest.mark.parametrize(
    "whole",
    [
        dict,
        lambda position: {**position},
        lambda position: json.loads(json.dumps(position)),
        lambda position: json.loads(json.dumps(position, indent=1)),
        lambda position: dict(zip(position.keys(), position.values(), strict=True)),
        lambda position: position.copy(),
        lambda position: position | {},
        lambda position: pickle.loads(pickle.dumps(position)),
        copy.deepcopy,
    ],
)
def test_a_whole_position_has_its_link(whole):
    assert whole(explained(layers=1).positions[2])["link"] == explained(layers=1).positions[2].link


def test_positions_are_equal_whether_or_not_their_links_have_been_read():
    first, second = explained().positions, explained().positions
    assert first[0].link.startswith("#v=1&")
    assert (first[0] == second[0], first[1] != second[1], first[0] != second[1]) == (True, False, True)


def test_a_result_survives_pickling_and_outlives_its_model():
    passage = passage_of(random_head(), layers=2)
    found, model = Findings(passage), weakref.ref(passage.model)
    del passage
    gc.collect()
    assert model() is None
    assert pickle.loads(pickle.dumps(found)).stored == found.stored == explained(layers=2).stored


def test_results_of_equal_heads_keep_only_one_and_those_of_others_their_own():
    heads = [random_head(seed=9) for _ in range(4)]
    heads[2].weight[-1, -1] += 1
    heads[3] = replace(heads[3], epsilon=0.5)
    results, alive = [Findings(passage_of(head)) for head in heads], list(map(weakref.ref, heads))
    del heads
    gc.collect()
    assert [head() is not None for head in alive] == [True, False, True, True]
    assert results[0].stored == results[1].stored != results[3].stored


def test_weights_that_change_before_the_slices_are_cut_are_noticed():
    head = random_head(seed=11)
    found = Findings(passage_of(head))
    head.weight[:] *= 2
    with pytest.raises(TokenfieldsError, match="overwritten since"):
        _ = found.positions[0].link


@pytest.mark.parametrize("layers", [6, 60])
def test_a_link_holds_the_path_against_the_named_rivals(layers):
    position = explained(layers=layers, at=3, versus=[7, 9]).positions[3]
    scene = Scene(Settings().changed(parse_link(position.link)))
    (listed,), view = report(scene)["positions"], scene.get(parts.position)["path"]
    assert (len(position.link) <= 1800, scene.settings.figures) == (True, "globe,path")
    assert listed["path"]["tokens"] == [position.winner, 7, 9]
    exact, kept = (np.array([step["push"] for step in each["path"]["steps"]]) for each in (position, listed))
    np.testing.assert_allclose(kept, exact, atol=1.01e-3)
    assert view["leads"] == pytest.approx(exact.sum(axis=0), abs=5.1e-4)
    strongest = position.path.steps[exact[:, 0].argmax()]
    assert (
        f"layer {strongest.layer} did most to put “␣t{position.winner}” ahead of “␣t7”." in view["answers"][0]
    )
    assert [each["id"] for each in listed["top"]] == [each.id for each in position.top]
    assert listed["top"][4]["probability"] == pytest.approx(position.top[4].probability, rel=1e-5)


def test_a_path_that_is_too_long_for_a_link_is_left_out():
    position = explained(layers=400).positions[0]
    document = report(Scene(Settings().changed(parse_link(position.link))))
    assert (len(position.link) <= 1800, document["positions"][0]["path"]) == (True, None)
    assert document["probe"]["probability"] == pytest.approx(position.probability, rel=1e-5)


def test_paths_of_126_layers_add_under_a_megabyte_to_200_positions():
    with_paths, without = (len(deflated(explained(count=200, layers=n).stored)) for n in (126, 0))
    assert with_paths - without < 1e6
