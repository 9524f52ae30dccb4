"""A small model, or a vocabulary file, with its real states: a whole sphere, held against the plain head."""

import json
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file
from scipy.special import softmax
from support.checkpoints import GAIN, HEAD, logits, normal, save
from support.page import column
from unit.formats.stored import FIXTURES, load

import tokenfields
from tokenfields.explorer import parts
from tokenfields.explorer.files.library import library
from tokenfields.explorer.scene import Scene
from tokenfields.formats.settings import Settings
from tokenfields.page.crosscheck import qhull_areas

ROWS, GAINS, SHIFT = normal(1, 30, 4), 1 + 0.3 * normal(2, 4), 0.2 * normal(3, 4)
HIDDEN = normal(4, 400, 4) + np.array([2, 0, -1, 0.5])


def wins(scores):
    held_out = scores[len(scores) // 2 :]
    return np.bincount(held_out.argmax(axis=1), minlength=scores.shape[1]) / len(held_out)


@pytest.fixture(params=["layernorm", "rmsnorm"])
def small(request, command):
    """A checkpoint that has been analysed into `out`, and its logits as a function of hidden states."""
    centre = request.param == "layernorm"
    width = 3 + centre
    rows, gain = ROWS[:, :width].copy(), GAINS[:width].copy()
    save(Path("tiny"), {HEAD: rows, GAIN: gain}, model_type="cohere" if centre else "llama", logit_scale=1)
    np.save("hidden.npy", HIDDEN[:, :width])
    assert command("analyze", "tiny", "--hidden", "hidden.npy", "-o", "out").status == 0
    return lambda hidden: logits(np.atleast_2d(hidden)[:, :width], rows, gain, centre=centre, epsilon=0)


@pytest.mark.parametrize("name", ["sphere", "prompts", "borders"])
def test_a_small_model_is_a_whole_sphere_with_its_states(command, small, name):
    report = command.report(f"#v=1&vocab=tiny/{name}&probe=40,-20&states=real", "--add", "out")
    state = np.array(report["probe"]["hidden_state"])
    assert state @ state == pytest.approx(len(state))
    chances = softmax(small(state)[0])
    assert [token["probability"] for token in report["probe"]["top"]] == pytest.approx(
        np.sort(chances)[:-9:-1]
    )
    assert column(report, "wins") == pytest.approx(wins(small(HIDDEN)))
    assert column(report, "area") == pytest.approx(qhull_areas(column(report, "point")), abs=1e-9)

    scene = Scene(Settings().changed(report["settings"]), library([Path("out")]))
    source = scene.get(parts.source)
    assert (scene.subject.offer["extent"], source["states"], source["dimension"]) == (
        "sphere",
        400,
        len(state),
    )
    assert "whole sphere" in source["title"]
    Path("report.json").write_text(json.dumps(report))
    assert command.report("report.json")["probe"] == report["probe"]


def test_it_opens_on_its_states_and_its_folder_verifies(command, small):
    settings = command.report("#v=1&vocab=tiny/sphere", "--add", "out")["settings"]
    assert (settings["states"], settings["calib"]) == ("real", 200)
    assert command("verify", "out").status == 0


def test_without_states_it_is_still_whole(command):
    save(Path("tiny"), {HEAD: ROWS[:, :3].copy(), GAIN: np.ones(3)})
    assert command("analyze", "tiny", "--no-calibrate", "-o", "out").status == 0
    report = command.report("#v=1&vocab=tiny/sphere", "--add", "out")
    assert report["settings"]["states"] == "uniform"
    assert column(report, "area") == pytest.approx(qhull_areas(ROWS[:, :3]), abs=1e-9)


def saved(kind, states):
    """The arguments that give the head and these states."""
    head = {"rows": ROWS, "gain": GAINS, "norm_bias": SHIFT}
    np.savez("head.npz", **head, **({"hidden_states": states} if kind == "npz" else {}))
    if kind == "json":
        Path("all.json").write_text(
            json.dumps({k: v.tolist() for k, v in (head | {"states": states}).items()})
        )
        return ["all.json"]
    if kind == "npy":
        np.save("states.npy", states)
    elif kind == "csv":
        np.savetxt("states.csv", states.reshape(-1, 4), delimiter=",", header="h0,h1,h2,h3", comments="")
    elif kind == "safetensors":
        save_file({"h": states}, "states.safetensors")
    return ["head.npz", *(["--hidden", f"states.{kind}"] * (kind != "npz"))]


NORMED = (HIDDEN - HIDDEN.mean(axis=1, keepdims=True)) / HIDDEN.std(axis=1, keepdims=True)
STATES = {
    "before": HIDDEN,
    "after": NORMED * GAINS + SHIFT,
    "small, after": NORMED / np.sqrt(1 + 0.1 / HIDDEN.var(axis=1, keepdims=True)) * GAINS + SHIFT,
    "batched": HIDDEN.reshape(8, 50, 4),
    "padded": np.insert(HIDDEN, [5, 5, 300], 0, axis=0),
}


@pytest.mark.parametrize("kind", ["npz", "json", "npy", "csv", "safetensors"])
@pytest.mark.parametrize("form", STATES)
def test_a_vocabulary_file_brings_states(command, kind, form):
    report = command.report(*saved(kind, STATES[form]))
    assert column(report, "wins") == pytest.approx(
        wins(logits(HIDDEN, ROWS, GAINS, centre=True, shift=SHIFT))
    )
    assert report["pruning"]["held_out_states"] == 200
    assert ("after the norm" in report["source"]["summary"]) == ("after" in form)


def test_states_travel_in_the_link_and_the_folder_and_can_join_a_report(command):
    report = command.report(*saved("npy", HIDDEN[:40]), "-o", "out", "--prune", "0.5", "--by", "counts")
    assert command.report("out") == report
    link = f"#v=1&data={report['settings']['data']}&states=real"
    assert column(command.report(link), "wins").tolist() == column(report, "wins").tolist()
    command.report("head.npz", "-o", "plain")
    joined = command.report("plain", "--hidden", "states.npy")
    assert column(joined, "wins").tolist() == column(report, "wins").tolist()


def test_json_states_may_be_quoted_and_in_texts_of_any_length(command):
    texts = [HIDDEN[:150].astype(str).tolist(), HIDDEN[150:].tolist()]
    Path("texts.json").write_text(json.dumps({"rows": ROWS.tolist(), "hidden": texts}))
    assert column(command.report("texts.json"), "wins") == pytest.approx(
        wins(logits(HIDDEN, ROWS, centre=True))
    )


def test_many_states_are_thinned_evenly(command):
    report = command.report(*saved("npy", np.tile(HIDDEN, (100, 1))))
    assert "20,000 of 40,000 hidden states" in report["source"]["summary"]


@pytest.mark.parametrize("kind", ["npz", "json", "npy"])
@pytest.mark.parametrize(
    ("states", "words"),
    [
        (HIDDEN[:, :3], "shape (400, 3)"),
        (HIDDEN[:1], "two or more"),
        (np.ones((5, 4)), "have a direction"),
        (np.vstack([HIDDEN[:2], [0, np.inf, 0, 0]]), "State 3"),
    ],
)
def test_bad_states_are_refused_with_the_cause(command, kind, states, words):
    result = command("analyze", *saved(kind, states))
    assert result.status != 0
    assert words in result.err


def test_a_lone_matrix_is_the_rows_and_wide_states_stay_unread(command):
    np.savez("lone.npz", hidden=ROWS, labels=[f"t{k}" for k in range(30)])
    assert len(command.report("lone.npz")["tokens"]) == 30
    np.savez("wide.npz", rows=ROWS, states=normal(5, 9, 16))
    assert "ignored key states" in command.report("wide.npz")["source"]["summary"]


def test_a_letter_with_no_field_on_a_slice_is_not_called_unreachable(command):
    wide, narrow = (command("analyze", f"#v=1&vocab=letters/{head}").out for head in ("wide", "4"))
    assert "7, and 21 with no field here" in wide
    assert "reachable" not in wide.lower()
    assert "17, and 11 unreachable" in narrow


def test_the_letter_model_from_the_command(command):
    result = command("analyze", "toy", "--vocab", "letters/4", "--typed", "A & b!", "--at", "1")
    assert "“a b.”" in result.out
    assert "of real states" in result.out
    assert command.report("#v=1&vocab=letters/wide&text=A%20%26%20b&at=1")["positions"][2]["token"] == "b"
    assert "--typed" in command("analyze", "toy", "--vocab", "letters/4", "--text", "head.json").err
    assert "goes with the letter model" in command("analyze", "toy", "--typed", "a").err


def test_a_folder_keeps_the_norm_for_states_that_come_later(command):
    command.report(*saved("npz", HIDDEN), "-o", "out")
    np.savez("later.npz", rows=ROWS, states=STATES["after"][::-1].reshape(8, 50, 4))
    report = command.report("out", "--hidden", "later.npz")
    expected = wins(logits(HIDDEN[::-1], ROWS, GAINS, centre=True, shift=SHIFT))
    assert column(report, "wins") == pytest.approx(expected)
    assert report["source"]["summary"].count("hidden states") == 1


def test_four_columns_give_their_own_probabilities_in_the_command_and_in_python(command):
    np.savetxt("head.csv", ROWS, delimiter=",")
    reading = command.report("head.csv")["probe"]
    state = reading["hidden_state"]
    expected = softmax(logits(np.array([state]), ROWS, centre=True, epsilon=0)[0])
    assert reading["probability"] == pytest.approx(expected.max(), abs=1e-12)
    for head in (ROWS, tokenfields.fold(ROWS), tokenfields.read_file("head.csv")):
        assert tokenfields.probe(head, state).probabilities == pytest.approx(expected, abs=1e-12)


def test_a_released_link_finds_its_files(command):
    folder, names = FIXTURES / "names-v1", {str(case["steps"]): case for case in load("names-v1/names.json")}
    vocab = names["[['all.npz'], ['labels.txt']]"]["vocab"]
    files = "--add", folder / "all.npz", "--labels", folder / "labels.txt"
    report = command.report(f"#v=1&vocab={vocab}&prune=0.5", *files)
    assert (report["tokens"][1]["label"], report["statistics"]["pruned"]) == ("t1é", 6)


def test_a_transposed_matrix_is_refused_unless_an_option_tells_its_sides(command):
    np.save("wide.npy", normal(6, 6, 40))
    np.save("states.npy", normal(7, 10, 40))
    assert "6 × 40, so it looks transposed" in command("analyze", "wide.npy").err
    assert command("analyze", "wide.npy", "--hidden", "states.npy", "-o", "out").status == 0
    assert command("verify", "out").status == 0
    assert tokenfields.open_model("wide.npy", labels=list("abcdef")).head.rows == 6


def test_a_transposed_tensor_is_refused_unless_it_has_labels_or_is_named(command):
    save_file({"w": normal(6, 6, 40)}, "wide.safetensors")
    Path("labels.txt").write_text("\n".join("abcdef"))
    assert "6 × 40, so it looks transposed" in command("analyze", "wide.safetensors").err
    assert command("analyze", "wide.safetensors", "--labels", "labels.txt", "-o", "out").status == 0
    assert command("verify", "out").status == 0
    assert tokenfields.load_head("wide.safetensors", head_tensor="w").rows == 6
