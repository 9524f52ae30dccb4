"""Reports, token tables and packed vocabularies load back whole."""

from dataclasses import replace

import numpy as np
import pytest
from support.geometry import gaussian
from unit.explorer.scenes import HEAD, LABELS, change, exported, from_file, opened, toy

from tokenfields.errors import TokenfieldsError
from tokenfields.explorer import quantities as q
from tokenfields.explorer.files.naming import own_name
from tokenfields.explorer.files.opening import open_table, scene_of
from tokenfields.explorer.report import token_table
from tokenfields.formats.link import parse_link, write_link
from tokenfields.formats.source import Source
from tokenfields.tables import read_table

SETTINGS = {
    "beta": 3,
    "shift": 0.7,
    "prune": 0.3,
    "by": "naive",
    "probe": (30, -10),
    "view": (1, 2),
    "token": 2,
}
EDITS = "m1:40,10,1.2;a:0,-60,2;r0"
SLICE = Source(
    "A model: a slice",
    "12 tokens",
    gaussian(3, 12, 3),
    LABELS,
    bias=gaussian(4, 12) / 4,
    cap=5.0,
    rankings={"naive": np.roll(np.arange(12), 5)},
    marks=[("Once upon", (0.6, 0.8, 0.0))],
    defaults={"beta": 24.0, "by": "naive"},
)
SCENES = {
    "toy": lambda: toy(n=20, sigma=0.4, seed=5, **SETTINGS),
    "edited toy with biases": lambda: toy(n=20, bias=0.3, edits=EDITS, states="clusters", **SETTINGS),
    "one token": lambda: toy(n=1),
    "file": lambda: from_file(HEAD, **SETTINGS),
    "edited file": lambda: from_file(HEAD, edits=EDITS, **SETTINGS),
    "too large for a link": lambda: from_file(gaussian(5, 400, 3).tolist(), **SETTINGS),
    "slice": lambda: from_file(exported(toy(vocab="m/slice", data=SLICE.pack(), **SETTINGS))),
}


@pytest.mark.parametrize("name", SCENES)
def test_a_report_loads_back_whole(name):
    report = exported(SCENES[name]())
    assert exported(from_file(report)) == report


def test_a_report_holds_the_fold_of_its_rows():
    report = exported(from_file(HEAD))
    rows = np.array(HEAD["rows"]) * HEAD["gain"]
    rows -= rows.mean(axis=1, keepdims=True)
    fixed, points = rows - rows.mean(axis=0), np.array([token["point"] for token in report["tokens"]])
    assert np.abs(points @ points.T - fixed @ fixed.T).max() < 1e-13
    for key, vectors in (("scale", fixed), ("naive_norm", rows)):
        assert [token[key] ** 2 for token in report["tokens"]] == pytest.approx(
            (vectors**2).sum(axis=1), 1e-13
        )
    assert [(token["id"], token["label"]) for token in report["tokens"]] == list(enumerate(LABELS))


def test_equal_rows_are_named_as_duplicates():
    tokens = exported(from_file([[1, 0, 0], [0, 1, 0], [1, 0, 0]]))["tokens"]
    assert [(t["area"], t.get("duplicate_of")) for t in tokens] == [(0.5, None), (0.5, None), (0, 0)]


@pytest.mark.parametrize("name", ["edited toy with biases", "edited file"])
@pytest.mark.parametrize("what", ["label", "point", "bias", "count", "no bias"])
def test_tokens_that_were_changed_by_hand_win_over_the_recipe(name, what):
    report = exported(SCENES[name]())
    tokens = report["tokens"]
    if what == "count":
        tokens.pop()
    elif what == "no bias":
        for token in tokens:
            del token["bias"]
    else:
        tokens[2][what] = {"label": "mine", "point": [9, 0, 0], "bias": 9}[what]
    scene = from_file(report)
    assert scene.get(q.labels) == [token["label"] for token in tokens]
    assert scene.get(q.vocabulary).raw.tolist() == [token["point"] for token in tokens]
    assert scene.get(q.vocabulary).bias.tolist() == [token.get("bias", 0) for token in tokens]
    assert (scene.current.beta, scene.current.edits) == (3, "r0")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ({"format": 2}, "newer"),
        ({"settings": []}, "settings are damaged"),
        ({"settings": {"beta": -1}}, "beta must be"),
        ({"source": None}, "damaged"),
        ({"source": {"format": 3}}, "newer"),
    ],
)
def test_a_damaged_report_is_refused(damage, message):
    with pytest.raises(TokenfieldsError, match=message):
        opened(exported(from_file(HEAD)) | damage)


def test_the_token_table_reads_back_as_the_same_vocabulary():
    scene = from_file(HEAD, edits=EDITS)
    again = scene_of(open_table(read_table(token_table(scene).encode()), "tokens.csv"))
    assert again.get(q.labels) == [*LABELS, "new1"]
    assert np.abs(again.get(q.vocabulary).cells.area - scene.get(q.vocabulary).cells.area).max() < 1e-12


def test_a_small_vocabulary_travels_in_the_link_and_a_large_one_does_not():
    scene = SCENES["edited file"]()
    assert exported(toy(**parse_link(write_link(scene.current.as_dict())))) == exported(scene)
    large = SCENES["too large for a link"]().current
    with pytest.raises(TokenfieldsError, match=r"too large for a link"):
        toy(**large.as_dict()).get(q.source)


def test_a_vocabulary_with_defaults_of_its_own_stays_out_of_links():
    assert SCENES["slice"]().current.data == ""


def test_a_slice_is_pruned_by_its_stored_ranking_and_offers_no_other():
    scene = SCENES["slice"]()
    assert scene.get(q.pruned).nonzero()[0].tolist() == [7, 8, 9, 10]
    with pytest.raises(TokenfieldsError, match="without the ranking by area"):
        change(scene, by="area").get(q.pruned)


def test_packing_keeps_every_field():
    again = Source.unpack(SLICE.pack())
    for name, value in vars(SLICE).items():
        assert repr(list(again.labels) if name == "labels" else getattr(again, name)) == repr(value), name


def test_vocabularies_that_differ_get_different_names():
    others = {
        "states": np.eye(3),
        "rows": -SLICE.rows,
        "labels": LABELS[::-1],
        "bias": None,
        "cap": 6.0,
        "rankings": {},
    }
    sums = {own_name(replace(SLICE, **{name: value})) for name, value in others.items()}
    assert len(sums | {own_name(SLICE)}) == len(others) + 1
    assert own_name(Source.unpack(SLICE.pack())) == own_name(SLICE)


def test_a_link_that_was_cut_off_or_mistyped_is_never_misread():
    packed = SLICE.pack()
    for place in range(0, len(packed) - 1, 7):
        other = "B" if packed[place] == "A" else "A"
        for text in (packed[:place], packed[:place] + other + packed[place + 1 :]):
            with pytest.raises(TokenfieldsError, match="damaged or cut off"):
                Source.unpack(text)


@pytest.mark.parametrize(
    "damage",
    [
        *({"cap": cap} for cap in (-1, float("nan"), float("inf"), "x")),
        *({"marks": [["a", state]]} for state in ([0, 1], [0, 1, float("nan")])),
        *({"rankings": {"naive": ids}} for ids in ([0] * 12, [0], "x")),
        {"defaults": 3},
    ],
)
def test_a_damaged_stored_vocabulary_is_refused(damage):
    with pytest.raises(TokenfieldsError, match="damaged"):
        Source.from_json(SLICE.as_json() | damage)
