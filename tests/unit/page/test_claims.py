"""What the demos, the tour and the prose say is on screen really is."""

import numpy as np
import pytest
from scipy.spatial import ConvexHull

from tokenfields.explorer import quantities as q
from tokenfields.explorer import readings
from tokenfields.explorer.scene import Scene
from tokenfields.formats import steps
from tokenfields.formats.settings import Settings
from tokenfields.page.story.demos import DEMO
from tokenfields.page.story.letter_facts import LetterFacts
from tokenfields.page.story.phrases import FEATURED, PHRASES
from tokenfields.page.story.tour import LETTERS_PRUNED


def scene(values, **changes):
    return Scene(Settings().changed(values | changes))


def cells(values, **changes):
    return scene(values, **changes).get(q.vocabulary).cells


def changed(values, **changes):
    return scene(values, **changes).get(readings.loss)["changed"]


@pytest.mark.parametrize("values", [DEMO["equal"], steps.FIGURES["fields"]])
def test_rows_of_equal_length_all_have_a_field(values):
    assert cells(values).reachable.all()


def test_a_spread_leaves_many_tokens_without_one_and_a_wide_spread_most():
    assert 0.3 < cells(DEMO["mild"]).reachable.mean() < 0.7
    assert cells(DEMO["wide"]).reachable.mean() < 0.3


def test_the_cones_raw_rows_point_one_way():
    s = scene(DEMO["cone"])
    rows = s.get(q.vocabulary).raw + q.shift(s)
    assert np.linalg.norm((rows / np.linalg.norm(rows, axis=1, keepdims=True)).mean(axis=0)) > 0.98


@pytest.mark.parametrize("values", [DEMO["naive"], steps.FIGURES["pruning"]])
def test_pruning_by_naive_norm_costs_far_more_than_by_area(values):
    assert changed(values, by="naive") > 3 * changed(values, by="area")


def test_area_is_best_for_uniform_states_and_among_the_worst_for_concentrated_ones():
    def ranking(states):
        criteria = ("scale", "naive", "area", "mass", "counts", "calmass", "random")
        return {by: changed(DEMO["concentrated"], by=by, states=states) for by in criteria}

    uniform, clusters = ranking("uniform"), ranking("clusters")
    assert uniform["area"] == pytest.approx(min(uniform.values()))
    assert clusters["area"] > 0.8 * max(clusters.values())
    assert clusters["area"] > 5 * clusters["calmass"]


def test_mass_beats_counts_on_a_small_sample():
    assert changed(DEMO["concentrated"], calib=15, by="calmass") < changed(
        DEMO["concentrated"], calib=15, by="counts"
    )


def test_biases_break_the_hull_rule_both_ways():
    v, token = scene(DEMO["bias"]).get(q.vocabulary), DEMO["bias"]["token"]
    corners = ConvexHull(v.points).vertices
    assert token not in corners
    assert v.cells.area[token] > 0.1
    assert not v.cells.reachable[corners].all()


def test_a_longer_row_takes_more_and_keeps_its_direction():
    values = steps.FIGURES["scale"]
    token = values["token"]
    old, new = (scene(values, edits=edits).get(q.vocabulary) for edits in ("", values["edits"]))
    assert new.scale[token] / old.scale[token] == pytest.approx(4 / 3, abs=0.05)
    assert new.points[token] @ old.points[token] > 0.9999 * new.scale[token] * old.scale[token]
    assert new.cells.area[token] > 2 * old.cells.area[token]


def test_the_buried_token_is_enclosed_and_the_featured_one_is_large():
    assert scene(steps.FIGURES["unreachable"]).get(readings.inspection)["enclosing"]
    assert cells({}).area[FEATURED] > 0.05


def test_the_token_that_takes_over_is_not_the_runner_up():
    probe = scene(PHRASES["upset"].settings).get(readings.probe)
    assert probe["flip_to"] != probe["top"][1]["id"]


def test_random_pruning_surfaces_tokens():
    assert scene({}, prune=0.4, by="random").get(readings.summary)["surfaced"]


def test_the_small_but_busy_letter_is_one_that_pruning_by_area_removes():
    facts = LetterFacts()
    gone = {
        by: facts.figure.but(by=by, prune=LETTERS_PRUNED).scene.get(q.pruned) for by in ("area", "counts")
    }
    assert (gone["area"][facts.busy.id], gone["counts"][facts.busy.id]) == (True, False)
    assert facts.busy.wins > 2 * facts.busy.area


def test_the_buried_token_is_a_corner_without_a_spread():
    values = steps.FIGURES["unreachable"]
    assert values["token"] in ConvexHull(scene(values, sigma=0).get(q.vocabulary).points).vertices
