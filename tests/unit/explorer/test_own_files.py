"""What the page is told about the files that a reader opens."""

import json

import numpy as np
import pytest
from unit.explorer.scenes import HEAD, exported, from_file
from unit.explorer.test_wire import ask, open_files

ROWS = ("vectors.tsv", b"1\t0\t0\n0\t1\t0\n0\t0\t1\n-1\t-1\t-1\n")
WORDS = ("metadata.tsv", b"a\nb\nc\nd\n")


def labels_at(settings):
    return [token["label"] for token in ask("report", settings=settings)["tokens"]]


def test_a_head_opens_on_its_own_probabilities():
    opened = open_files(("head.json", json.dumps(HEAD).encode()))
    reading = ask("report", settings=opened["settings"])["probe"]
    state = np.array(reading["hidden_state"])
    logits = np.array(HEAD["rows"]) @ (HEAD["gain"] * (state - state.mean()) / state.std()) + HEAD["bias"]
    softmax = np.exp(logits) / np.exp(logits).sum()
    for token in reading["top"]:
        assert token["probability"] == pytest.approx(softmax[token["id"]], abs=1e-12)
    assert (opened["entry"]["opening"], opened["entry"]["defaults"]) == ({"beta": 2}, {})


def test_points_and_reports_keep_their_beta():
    assert "beta" not in open_files(ROWS)["settings"]
    report = json.dumps(exported(from_file(HEAD))).encode()
    assert open_files(("report.json", report))["settings"]["beta"] == 5.66


@pytest.mark.parametrize(("width", "is_halved"), [(4, True), (3, False)])
def test_the_summary_says_when_biases_are_halved(width, is_halved):
    file = json.dumps({"rows": np.eye(4)[:, :width].tolist(), "bias": [1, 0, 0, -1]}).encode()
    parts = ask("parts", settings=open_files(("h", file))["settings"], names=["source", "tokens"])["parts"]
    assert parts["tokens"]["value"]["bias"][0] == (0.5 if is_halved else 1)
    assert ("half the file’s" in parts["source"]["value"]["summary"]) == is_halved


def test_labels_that_come_later_keep_the_settings_and_give_the_same_vocabulary():
    shown = open_files(ROWS)["settings"] | {"prune": 0.25, "edits": "r1", "beta": 3}
    later = open_files(WORDS, settings=shown)["settings"]
    assert [later[name] for name in ("prune", "edits", "beta")] == [0.25, "r1", 3]
    assert labels_at(later) == list("abcd")
    assert later["vocab"] == open_files(WORDS, ROWS)["settings"]["vocab"] != shown["vocab"]


@pytest.mark.parametrize(
    "mistake",
    [
        b"a,1,0,0\nb,nan,1,0\nc,0,0,1\nd,1,1,1\n",
        b"1,0\n0,1\n2,2\n3,1\n",
        b"a,.5,.5\nb,.1,.2\nc,.3,.1\nd,.2,.2\n",
    ],
)
def test_a_vocabulary_with_a_mistake_is_not_taken_for_labels(mistake):
    assert open_files(("bad.csv", mistake), settings=open_files(ROWS)["settings"])["error"].startswith(
        "bad.csv: "
    )


@pytest.mark.parametrize("settings", [{}, {"vocab": "own-0"}])
def test_labels_need_their_rows(settings):
    assert "open them together with their rows" in open_files(WORDS, settings=settings)["error"]


def test_a_paste_goes_by_its_content():
    texts = [b"cat,1,0,0\ndog,0,1,0\n owl,0,0,1\nbee,1,1,1\n", ROWS[1]]
    titles = [open_files(("", text))["entry"]["title"] for text in texts]
    assert titles == ["Pasted: cat, dog, ␣owl, …", "Pasted: 4 × 3 numbers"]


def test_a_vocabulary_in_a_link_is_described_as_its_file_was():
    entry = open_files(("head.json", json.dumps(HEAD).encode()))["entry"]
    assert ask("describe", entry["packed"].encode()) == entry


@pytest.mark.parametrize(("share", "caution"), [(0, ""), (0.25, "The table marks 16 tokens as pruned")])
def test_a_token_table_with_pruned_rows_brings_a_caution(share, caution):
    table = ask("table", settings={"prune": share})["text"]
    assert open_files(("tokens.csv", table.encode()))["caution"].split(",")[0] == caution


@pytest.mark.parametrize(("name", "vocab"), [("h.csv", "own-b4641326"), ("", "own-47c2d3de")])
def test_a_file_answers_to_the_name_that_released_links_know_it_by(name, vocab):
    text = b"token,w0,w1,w2,w3,bias\na,1,0,0,0,0.5\nb,0,1,0,0,-0.25\n"
    assert vocab in open_files((name, text))["entry"]["aliases"]
