"""Stored explanations in the page's Python: the released ones, damaged ones, and what they refuse."""

import copy
import json

import pytest
from unit.formats.stored import load

from tokenfields.errors import TokenfieldsError
from tokenfields.explorer import parts, quantities
from tokenfields.explorer.files.opening import open_to_show, scene_of
from tokenfields.explorer.report import report, token_table
from tokenfields.explorer.scene import Scene
from tokenfields.explorer.texts.close_calls import opening_settings
from tokenfields.formats.link import parse_link
from tokenfields.formats.settings import Settings
from tokenfields.formats.source import Source, deflated
from tokenfields.tables import read_table

RELEASED = load("explanation-v1.json")
STORED = RELEASED["stored"]


def page(stored=STORED, **settings):
    return Scene(Settings().changed({"vocab": "a"} | settings), {"a": Source.unpack(deflated(stored))})


def assert_shows(scene, expected):
    document = report(scene)
    reading, ids = document["probe"], [token["model_id"] for token in document["tokens"]]
    assert (ids[reading["winner"]], ids[reading["flip_to"]]) == (expected["winner"], expected["rival"])
    for key in ("probability", "margin", "flip_angle_deg"):
        assert reading[key] == pytest.approx(expected[key], rel=1e-5)


@pytest.mark.parametrize("expected", RELEASED["links"], ids=lambda each: each["model"])
def test_a_link_of_format_1_opens_with_the_same_numbers(expected):
    scene = Scene(Settings().changed(parse_link(expected["link"])))
    assert_shows(scene, expected)
    assert scene.get(parts.passage)["model"] == expected["model"]


def test_a_text_of_format_1_opens_with_the_same_numbers():
    for at, expected in enumerate(RELEASED["positions"]):
        assert_shows(page(at=at), expected)
        listed = report(page())["positions"][at]
        for key, value in expected.items():
            assert listed[key] == (pytest.approx(value, rel=1e-5) if isinstance(value, float) else value)
    assert_shows(page(), RELEASED["positions"][-1])


def test_a_chat_and_a_link_of_format_2_open_with_the_same_numbers_and_words():
    def words(scene):
        turns = scene.get(parts.passage)["turns"]
        return [(turn["role"], "".join(run["text"] for run in turn["runs"])) for turn in turns]

    released = load("explanation-v2.json")
    for at, expected in enumerate(released["positions"]):
        assert_shows(page(released["stored"], at=at), expected)
    assert words(page(released["stored"])) == [("user", "Q: 😀"), ("assistant", " A: So…")]
    linked = Scene(Settings().changed(parse_link(released["positions"][0]["link"])))
    assert_shows(linked, released["positions"][0])
    assert words(linked) == [("", "Q: 😀")]


def test_a_text_and_a_link_of_format_3_open_with_the_same_paths():
    released = load("explanation-v3.json")
    at, listed = released["at"], report(page(released["stored"]))["positions"]
    linked = Scene(Settings().changed(parse_link(released["positions"][at]["link"])))
    assert_shows(linked, released["positions"][at])
    pairs = [
        *zip(listed, released["positions"], strict=True),
        (report(linked)["positions"][0], released["positions"][at]),
    ]
    for (found, expected), tolerance in zip(pairs, [1e-6] * len(listed) + [1e-3], strict=True):
        assert found["path"]["tokens"] == expected["path"]["tokens"]
        for step, exact in zip(found["path"]["steps"], expected["path"]["steps"], strict=True):
            assert step == exact | {"push": pytest.approx(exact["push"], abs=tolerance)}
    assert opening_settings(released["stored"])["at"] == at


def test_released_texts_have_no_path_and_open_on_the_globe():
    assert [position["path"] for position in report(page())["positions"]] == [None] * len(STORED["positions"])
    assert (page().get(parts.position)["path"], "figures" in opening_settings(STORED)) == (None, False)


def test_its_report_opens_as_the_same_text():
    before = json.loads(json.dumps(report(page(at=1))))
    after = report(scene_of(open_to_show(read_table(json.dumps(before).encode(), "report.json"), "report")))
    assert json.loads(json.dumps(after)) | {"settings": 0} == before | {"settings": 0}


def test_its_table_has_the_models_ids_and_no_mass():
    assert token_table(page()).splitlines()[0].endswith(",area,kept_area,reachable,pruned,model_id")


@pytest.mark.parametrize(
    "change",
    [{"prune": 0.5}, {"cull": 1}, {"shift": 1}, {"shade": "blend"}, {"edits": "r1"}, {"states": "clusters"}],
    ids=str,
)
def test_what_needs_the_whole_vocabulary_is_refused(change):
    with pytest.raises(TokenfieldsError, match="needs the whole vocabulary") as caught:
        page(**change).get(quantities.source)
    assert caught.value.setting in change


def test_the_sharpness_is_the_models_own():
    assert report(page(beta=1))["probe"] == report(page())["probe"]


def test_a_position_past_the_end_is_refused():
    with pytest.raises(TokenfieldsError, match="no position 99") as caught:
        page(at=99).get(quantities.source)
    assert caught.value.setting == "at"


def test_a_newer_format_is_named():
    with pytest.raises(TokenfieldsError, match=r"has format 4.*newer tokenfields"):
        page(STORED | {"explanation": 4})


@pytest.mark.parametrize("wrong", [None, "x", [], ["x"], [[1]], {}, -1, float("nan"), [1e400] * 4], ids=repr)
def test_any_damaged_field_is_refused_or_harmless(wrong):
    stored = load("explanation-v3.json")["stored"]
    stored |= {"positions": stored["positions"][:1], "asked": 0}
    first = stored["positions"][0]
    for depth, keys in enumerate([(*stored, "message", "after"), first, first["path"]]):
        for key in keys:
            damaged = copy.deepcopy(stored)
            [damaged, damaged["positions"][0], damaged["positions"][0]["path"]][depth][key] = wrong
            try:
                scene = page(damaged)
            except TokenfieldsError as error:
                assert "explanation" in str(error)  # noqa: PT017
            else:
                assert len(parts.compute(scene)) == len(parts.PARTS)
