"""What `show` opens on, against a last layer written out in NumPy. tests/models has it in JupyterLab."""

import warnings
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import softmax
from support.passages import passage_of, random_head

import tokenfields
from tokenfields import Head, Table, TokenfieldsError
from tokenfields.errors import Message
from tokenfields.explorer import quantities, readings
from tokenfields.explorer.files.library import showing
from tokenfields.formats.source import Source
from tokenfields.notebook import explanation, explorable
from tokenfields.notebook.spheres import open_sphere
from tokenfields.output.ownership import sealed_page

RANDOM = np.random.default_rng(0)
ROWS, BIAS, STATES = RANDOM.normal(size=(12, 4)), RANDOM.normal(size=12), RANDOM.normal(size=(2, 3, 5, 4))
GAIN, SHIFT = RANDOM.uniform(0.5, 2, 4), RANDOM.normal(size=4)


def layer_norm(states):
    return (states - states.mean(-1, keepdims=True)) / states.std(-1, keepdims=True)


def rms_norm(states):
    return states / np.sqrt((states**2).mean(-1, keepdims=True))


def opened_scene(head, states=None, labels=None, beta=None):
    """As the page has it, after the vocabulary has been packed and unpacked."""
    additions = showing(open_sphere(head, states, labels, beta))
    (scene,), name = additions.scenes, additions.opening["vocab"]
    scene.library[name] = Source.unpack(additions.tables[name][1])
    return type(scene)(scene.current, scene.library)


def assert_opens_on(scene, logits):
    """`logits` are those of every state. The probe is on the last, and the second half is held out."""
    logits = logits.reshape(-1, len(ROWS))
    top = readings.probe(scene)["top"]
    assert top[0]["id"] == logits[-1].argmax()
    expected = softmax(logits[-1])[[each["id"] for each in top]]
    assert [each["probability"] for each in top] == pytest.approx(expected, abs=1e-6)
    held_out = logits[len(logits) // 2 :].argmax(axis=1)
    assert scene.get(quantities.scored_wins) == pytest.approx(
        np.bincount(held_out, minlength=12) / len(held_out)
    )


@pytest.mark.parametrize("form", ["as it is", "folded", "after the norm"])
@pytest.mark.parametrize(("kind", "d", "norm"), [("layernorm", 4, layer_norm), ("rmsnorm", 3, rms_norm)])
def test_a_loaded_head_with_biases_a_scale_and_a_cap(kind, d, norm, form):
    head = Head(ROWS[:, :d], kind, GAIN[:d], SHIFT[:d], BIAS, logit_scale=0.7, softcap=3.0)
    output = norm(STATES[..., :d]) * GAIN[:d] + SHIFT[:d]
    states = output if form == "after the norm" else STATES[..., :d]
    scene = opened_scene(tokenfields.fold(head) if form == "folded" else head, states, list("abcdefghijkl"))
    assert_opens_on(scene, 3 * np.tanh(0.7 * (output @ ROWS[:, :d].T + BIAS) / 3))
    assert readings.probe(scene)["hidden_state"] == pytest.approx(norm(STATES[-1, -1, -1, :d]), abs=1e-6)
    assert scene.get(quantities.labels) == list("abcdefghijkl")


@pytest.mark.parametrize("form", [lambda table: table, tokenfields.fold], ids=["table", "vocabulary"])
def test_a_table_and_its_vocabulary(form):
    scene = opened_scene(form(Table(ROWS, bias=BIAS, gain=GAIN)), STATES)
    assert_opens_on(scene, (layer_norm(STATES) * GAIN) @ ROWS.T + BIAS)


def test_plain_rows_and_points():
    assert_opens_on(opened_scene(ROWS.tolist(), STATES), layer_norm(STATES) @ ROWS.T)
    for points in (ROWS[:, :3], tokenfields.fold(ROWS[:, :3])):
        assert_opens_on(
            opened_scene(points, STATES[..., :3], beta=3**0.5), rms_norm(STATES[..., :3]) @ ROWS[:, :3].T
        )


def test_without_states_it_still_has_the_heads_sharpness():
    settings = opened_scene(Head(ROWS, logit_scale=4.0)).current
    assert (settings.beta, settings.states) == (8, "uniform")
    assert opened_scene(ROWS).current.beta == opened_scene(tokenfields.fold(ROWS)).current.beta == 2


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"x": Head(np.eye(9))}, r"tokenfields\.explain"),
        ({"x": Head(ROWS, "rmsnorm")}, r"tokenfields\.explain"),
        ({"x": np.eye(9)}, r"9 numbers.*tokenfields\.explain"),
        ({"x": Table(np.eye(9))}, r"9 numbers.*tokenfields\.explain"),
        ({"x": "distilbert/distilgpt2"}, "load_head"),
        ({"x": ROWS, "states": STATES[..., :3]}, r"need \(n, 4\)"),
        ({"x": Head(ROWS), "states": np.ones(4)}, "two or more"),
        ({"x": ROWS, "states": np.zeros((0, 4))}, "two or more"),
        ({"x": Head(ROWS), "states": STATES * np.nan}, "NaN"),
        ({"x": ROWS, "states": tuple(STATES)}, "every layer"),
        ({"x": Head(ROWS), "labels": ["a"]}, "1 labels for 12 rows"),
        ({"x": ROWS, "beta": -1}, "beta must be"),
        ({"x": ROWS, "height": '1"'}, "height must be"),
    ],
)
def test_what_cannot_be_shown(arguments, words):
    with pytest.raises(TokenfieldsError, match=words):
        tokenfields.show(**arguments)


@pytest.fixture
def stand_in_page(monkeypatch):
    page = sealed_page(b"<p>A page")
    monkeypatch.setattr(explorable, "page_with", lambda _: page)
    return page


def test_saving_replaces_only_our_own_pages(stand_in_page, tmp_path):
    shown = tokenfields.show(ROWS)
    assert [shown.save(tmp_path / "a.html").read_bytes() for _ in range(2)] == [stand_in_page] * 2
    (tmp_path / "mine.html").write_text("mine")
    for name, words in [("mine.html", "not written by tokenfields"), ("a.json", r"must end in \.html")]:
        with pytest.raises(TokenfieldsError, match=words):
            shown.save(tmp_path / name)
    assert (tmp_path / "mine.html").read_text() == "mine"


def test_notes_are_warnings_in_python_and_the_command_prints_them_once(monkeypatch, command):
    note = Message("It is odd. {norm} changes that.")
    passage = passage_of(random_head())
    passage.model._notes.append(note)
    monkeypatch.setattr(explanation.Explainer, "reader", SimpleNamespace(read=lambda _: passage))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = tokenfields.explain("m", "text")
        assert command("explain", "m", "text", "--json").err == "It is odd. --norm changes that.\n"
    assert [(str(each.message), each.filename) for each in caught] == [
        ("It is odd. norm changes that.", __file__)
    ]
    with pytest.raises(TokenfieldsError, match="its own states"):
        tokenfields.show(result, STATES)
