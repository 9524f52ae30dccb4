"""Typed text, through the scene, against the model's arithmetic written out again."""

import json
import math
import random

import numpy as np
import pytest
from unit.explorer.scenes import change, exported
from unit.letters.bundled import ALPHABET, RECORD, SOURCES, letters, logits, normed, softmax

from tokenfields.errors import TokenfieldsError
from tokenfields.explorer import parts, readings, wire
from tokenfields.explorer import quantities as q
from tokenfields.explorer.files.opening import open_table, scene_of
from tokenfields.explorer.jobs import Unfinished
from tokenfields.explorer.scene import Scene
from tokenfields.explorer.subjects import writing
from tokenfields.geometry.softmax import finish
from tokenfields.tables import read_table

HEADS = {"letters/4": "narrow", "letters/wide": "wide"}
TEXT = "the old queen. why"
IDS = [ALPHABET.index(letter) for letter in TEXT]


def greedy(head, text, count, without=()):
    for _ in range(count):
        scores = logits(head, normed(head, text))[-1]
        scores[list(without)] = -np.inf
        text += ALPHABET[scores.argmax()]
    return text[-count:]


def test_the_model_is_as_good_as_promised():
    assert RECORD["narrow"]["bits"] <= 2.5
    assert RECORD["wide"]["bits"] <= 1.85


@pytest.mark.parametrize(("vocab", "head"), HEADS.items())
def test_positions(vocab, head):
    found = letters(vocab, text="The old Queen! Why").get(writing.positions)
    states = normed(head, TEXT)[1:]
    scores = logits(head, states)
    chances, winners = softmax(scores), scores.argmax(axis=1)
    assert [(p["token"], p["id"], p["winner"]) for p in found] == list(zip(TEXT, IDS, winners, strict=True))
    assert [p["probability"] for p in found] == pytest.approx(chances.max(axis=1), abs=1e-12)
    following = [*chances[np.arange(len(IDS) - 1), IDS[1:]], None]
    assert [p["next_probability"] for p in found] == pytest.approx(following, abs=1e-12)
    assert all(("point" in p) == (head == "narrow") for p in found)

    # Turning a state towards a rival's row by the flip angle ties the two, and no rival ties sooner.
    rows = logits(head, np.eye(states.shape[1]) - 1 / states.shape[1]).T
    for position, state in zip(found, states / math.sqrt(states.shape[1]), strict=True):
        leads = np.delete(rows[position["winner"]] - rows, position["winner"], axis=0)
        sines = leads @ state / np.sqrt((leads**2).sum(axis=1))
        assert math.sin(math.radians(position["flip_angle_deg"])) == pytest.approx(sines.min(), abs=1e-12)
        assert position["rival"] == np.delete(np.arange(len(rows)), position["winner"])[sines.argmin()]


@pytest.mark.parametrize(("vocab", "head"), HEADS.items())
@pytest.mark.parametrize("at", [-1, 0, 7])
def test_the_probe_is_on_the_position_and_sees_its_nearest_border(vocab, head, at):
    scene = letters(vocab, text=TEXT, at=at)
    probe, position = scene.get(readings.probe), scene.get(writing.positions)[at]
    assert probe["hidden_state"] == pytest.approx(normed(head, TEXT)[1:][at], abs=1e-9)
    assert (probe["winner"], probe["flip_to"]) == (position["winner"], position["rival"])
    assert probe["probability"] == pytest.approx(position["probability"], abs=1e-9)
    assert probe["flip_angle_deg"] == pytest.approx(position["flip_angle_deg"], abs=1e-7)


@pytest.mark.parametrize(("vocab", "head"), HEADS.items())
def test_a_probe_off_the_text_gives_the_heads_own_probabilities(vocab, head):
    probe = letters(vocab, probe=(70, -40)).get(readings.probe)
    chances = softmax(logits(head, np.array(probe["hidden_state"])))
    assert [token["probability"] for token in probe["top"]] == pytest.approx(
        np.sort(chances)[:-9:-1], abs=1e-9
    )


@pytest.mark.parametrize(("vocab", "head"), HEADS.items())
def test_greedy_writing_with_and_without_a_letter(vocab, head):
    scene = letters(vocab, text="so")
    written = scene.get(writing.continuation)
    assert written[:8] == greedy(head, "so", 8)
    gone = ALPHABET.index(written[1])
    without = change(scene, edits=f"r{gone}").get(writing.continuation)
    assert without[:8] == greedy(head, "so", 8, [gone])
    assert written[1] not in without
    assert scene.get(writing.heads)[head]["continuation"] == written


def test_a_letter_that_is_pulled_out_of_the_hull_is_written():
    scene = letters()
    buried = int((~scene.get(q.vocabulary).cells.reachable).argmax())
    assert ALPHABET[buried] not in scene.get(writing.continuation)
    x, y, z = scene.get(readings.probe)["point"]
    edit = f"m{buried}:{math.degrees(math.atan2(y, x))},{math.degrees(math.asin(z))},50"
    assert change(scene, edits=edit).get(writing.continuation)[0] == ALPHABET[buried]


def test_the_gauge_changes_no_letter_unless_pruning_trusts_it():
    def written(**values):
        return letters(**values).get(writing.continuation)

    assert written(shift=3) == written()
    pruned = [letters(shift=shift, prune=0.5, by="naive").get(q.pruned).tolist() for shift in (0, 4)]
    assert pruned[0] != pruned[1]


@pytest.mark.parametrize("beta", [1, 4])
def test_sampling_follows_the_softmax_at_the_current_beta(beta):
    source = SOURCES["letters/4"]
    decoder, walk = source.decoder()._replace(beta=beta), source.walk("the ")
    counts = np.zeros(len(ALPHABET))
    for draw in (np.arange(500) + 0.5) / 500:
        counts[ALPHABET.index(finish(decoder.generate(walk, 1, np.array([draw]))))] += 1
    expected = softmax(beta / 2 * logits("narrow", normed("narrow", "the "))[-1])
    assert counts / 500 == pytest.approx(expected, abs=1 / 500)


def test_a_sample_depends_on_the_seed_and_goes_on_when_its_letters_are_typed():
    first, other = (letters(text="a", write="sample", seed=seed).get(writing.continuation) for seed in (1, 2))
    assert first != other
    assert letters(text="a" + first[:5], write="sample").get(writing.continuation)[:-5] == first[5:]
    assert letters(text="a", write="sample", beta=10_000).get(writing.continuation)[:8] == greedy(
        "narrow", "a", 8
    )


def test_bits_on_the_text():
    found = letters(text=TEXT).get(writing.heads)
    for head in HEADS.values():
        chances = softmax(logits(head, normed(head, TEXT)))[np.arange(len(IDS)), IDS]
        assert found[head]["bits"] == pytest.approx(-np.log2(chances).mean(), abs=1e-9)


@pytest.mark.parametrize("vocab", HEADS)
def test_any_edit_of_the_text_gives_what_typing_it_afresh_does(vocab):
    source, scene, text = random.Random(3), letters(vocab), "once"
    for _ in range(12):
        cut = source.randrange(len(text) + 1)
        text = text[:cut] + "".join(source.choices(ALPHABET, k=source.randrange(4))) + text[cut + 1 :]
        state = change(scene, text=text).get(readings.probe)["hidden_state"]
        assert state == pytest.approx(normed(HEADS[vocab], text)[-1], abs=1e-9)


def test_a_keystroke_needs_no_new_fields_and_writing_can_be_put_aside():
    scene = letters()
    before = parts.compute(scene)
    change(scene, text="a b").deadline = 0
    with pytest.raises(Unfinished):
        scene.get(writing.continuation)
    scene.deadline = math.inf
    after = parts.compute(scene)
    changed = {name for name in before if after[name]["value"] is not before[name]["value"]}
    assert changed == {"probe", "typed", "continuation", "heads"}
    assert wire.pack(after) == wire.pack(parts.compute(Scene(scene.current, scene.library)))


@pytest.mark.parametrize("vocab", HEADS)
@pytest.mark.parametrize("values", [{"text": ""}, {"text": "🙂"}, {"prune": 1}, {"cull": True, "eps": 0}])
def test_extremes_give_every_part_and_a_report(vocab, values):
    scene = letters(vocab, **values)
    assert wire.pack(parts.compute(scene))
    report = exported(scene)
    assert len(report["positions"]) == (0 if "text" in values else len(scene.current.text))
    assert not any(report["tokens"][ALPHABET.index(letter)]["pruned"] for letter in report["continuation"])


@pytest.mark.parametrize(
    ("vocab", "values", "setting", "words"),
    [
        ("letters/4", {"text": "a" * 201}, "text", "at most 200 characters"),
        ("letters/4", {"text": "a & b", "at": 3}, "at", "as 3 letters"),
        ("letters/4", {"snapshot": 99}, "snapshot", "snapshots go from 0"),
        ("letters/4", {"edits": "a:0,0,1"}, "edits", "none can be added"),
        ("letters/wide", {"edits": "m1:0,0,1"}, "edits", "only at d = 4"),
        ("letters/wide", {"states": "real"}, "states", "no real hidden states"),
    ],
)
def test_refusals_name_their_cause(vocab, values, setting, words):
    with pytest.raises(TokenfieldsError, match=words) as caught:
        parts.compute(letters(vocab, **values))
    assert caught.value.setting == setting


@pytest.mark.parametrize("vocab", HEADS)
def test_a_report_opens_as_the_letter_model_again(vocab):
    report = exported(letters(vocab, text="A & b", at=1, edits="r3"))
    opened = open_table(read_table(json.dumps(report).encode()), "report.json", SOURCES)
    assert exported(scene_of(opened, SOURCES)) == report


@pytest.mark.parametrize("snapshot", [0, 19])
def test_a_snapshot_is_drawn_as_it_was_and_the_writing_keeps_the_edits(snapshot):
    t, w = ALPHABET.index("t"), ALPHABET.index("w")
    edited = letters(snapshot=snapshot, edits=f"m{w}:0,0,9;r{t}")
    assert np.array_equal(
        edited.get(q.vocabulary).points, letters(snapshot=snapshot).get(q.vocabulary).points
    )
    assert not edited.get(q.pruned).any()
    written = letters(snapshot=snapshot, text="so", edits=f"r{t}").get(writing.continuation)
    assert written == greedy("narrow", "so", writing.WRITTEN, without=[t])


@pytest.mark.parametrize(
    ("text", "unknown"),
    [("Привет, пр", "Приветп"), ("你好 ok", "你好"), ("Café, naïve!", ""), ("in 2024", "204")],
)
def test_the_letters_that_cannot_be_read_are_named(text, unknown):
    assert letters(text=text).get(parts.typed)["unknown"] == unknown


@pytest.mark.parametrize(("vocab", "head"), HEADS.items())
def test_right_guesses_are_counted(vocab, head):
    guesses = logits(head, normed(head, TEXT))[:-1].argmax(axis=1)
    assert letters(vocab, text=TEXT).get(parts.typed)["guessed"] == (guesses == IDS).sum()
