import io
import json
import shutil
import subprocess
import sys
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from rich.console import Console
from scipy.special import softmax
from support.checkpoints import (
    DIMENSION,
    GAIN,
    HEAD,
    ROWS,
    analyzed,
    logits,
    normal,
    open_analysis,
    read_tokens,
    save,
    save_tokenizer,
    slice_probabilities,
    tensors,
)

from tokenfields import AnalysisOptions, Head, open_model
from tokenfields.cli.flags import as_flag
from tokenfields.cli.model_summary import print_summary
from tokenfields.errors import TokenfieldsError, worded
from tokenfields.formats.analysis import read_analysis
from tokenfields.models.analysis.analyze import analyze_states
from tokenfields.models.analysis.verify import verify_analysis
from tokenfields.models.opening import open_table
from tokenfields.models.running import placement
from tokenfields.models.running.placement import Placement
from tokenfields.models.sources.layout import Layout
from tokenfields.models.states.hidden import HiddenStates
from tokenfields.tables import read_file

WEIGHTS = tensors()
HIDDEN = normal(3, 400, DIMENSION) + normal(4, DIMENSION)
STORED = Path(__file__).parents[3] / "fixtures" / "analysis-v1"


@pytest.fixture(autouse=True)
def without_the_models_extra(monkeypatch):
    monkeypatch.setattr(placement, "find_spec", lambda _: None)


@pytest.fixture
def model(tmp_path):
    save_tokenizer(save(tmp_path / "model", WEIGHTS))
    np.save(tmp_path / "hidden.npy", HIDDEN)
    return tmp_path / "model"


def analyze(model, **options):
    out = model.parent / "out"
    return analyzed(model, out, area_samples=500, **options), out


def printed(summary):
    console = Console(file=io.StringIO(), width=200)
    print_summary(summary, console)
    return console.file.getvalue()


def true_probabilities(hidden):
    return softmax(logits(hidden, WEIGHTS[HEAD], WEIGHTS[GAIN]), axis=1)


def test_an_analysis_from_hidden_states(model):
    summary, out = analyze(model, hidden=model.parent / "hidden.npy", keep="50%")
    analysis, tokens = open_analysis(out), read_tokens(out)
    assert analysis.summary == summary
    assert "hidden.npy" not in json.dumps(summary)
    assert summary["left_out"] == []
    assert str(model.parent) not in json.dumps(summary)
    assert analysis.labels[100] == tokens[100]["label"] == " w100"
    assert verify_analysis(out) == {"reachable": ROWS, "unreachable": 0, "tied": 0, "undecided": 0}

    order = np.argsort(true_probabilities(HIDDEN[:200]).mean(axis=0))
    np.testing.assert_array_equal(analysis.rankings["mass"], order)
    winners, place = true_probabilities(HIDDEN[200:]).argmax(axis=1), summary["pruning"]["kept"].index(0.1)
    curves = summary["pruning"]["curves"]
    assert curves["mass"]["agreement"][place] == np.isin(winners, order[-30:]).mean()
    assert curves["ids"]["agreement"][place] == (winners < 30).mean()

    protected = [*range(94), 289]
    kept = sorted(protected + [token for token in order[::-1] if 94 <= token < 289][:55])
    assert json.loads((out / "kept_ids.json").read_text()) == np.load(out / "kept_ids.npy").tolist() == kept
    assert summary["keep"]["agreement"] == np.isin(winners, kept).mean()
    assert "10 padding rows were dropped: 290-299" in printed(summary)

    for view in analysis.slices:
        for name, state in view.states:
            true = true_probabilities(HIDDEN[[200 + int(name.split()[-1])]])
            assert abs(slice_probabilities(analysis, view, state[None]) - true).max() < view.error


def test_without_the_extra_the_rest_still_runs_and_says_what_is_missing(model):
    summary, out = analyze(model, keep="20", protect=False)
    analysis = open_analysis(out)
    assert summary["pruning"] is summary["calibration"] is None
    assert "torch and transformers are not installed" in summary["left_out"][0]
    assert "left out" in printed(summary)
    assert "kept the lowest ids" in printed(summary)
    assert np.load(out / "kept_ids.npy").tolist() == list(range(20))
    assert set(analysis.rankings) == {"scale", "naive", "area"}
    (view,) = analysis.slices
    name, state = view.states[0]
    assert name == f"a witness of “{analysis.labels[(view.points @ state).argmax()]}”"
    analyze(model)
    assert not (out / "kept_ids.npy").exists()


@pytest.mark.parametrize(("states", "warns"), [(100, True), (400, False)])
def test_a_small_calibration_set_draws_a_warning(model, states, warns):
    summary, _ = analyze(model, hidden=model.parent / "hidden.npy", states=states, keep="120")
    assert any("too small to rank 120" in warning for warning in summary["warnings"]) == warns


def test_an_archive_of_states_gives_what_a_plain_array_does(model):
    plain, _ = analyze(model, hidden=model.parent / "hidden.npy")
    np.savez(model.parent / "all.npz", rows=WEIGHTS[HEAD], states=HIDDEN.reshape(4, 100, -1))
    assert analyze(model, hidden=model.parent / "all.npz")[0]["pruning"] == plain["pruning"]
    np.savez(model.parent / "rows.npz", rows=WEIGHTS[HEAD])
    with pytest.raises(TokenfieldsError, match="holds a vocabulary, and no hidden states"):
        analyze(model, hidden=model.parent / "rows.npz")


def test_states_from_after_the_norm_are_recognised(model):
    before, _ = analyze(model, hidden=model.parent / "hidden.npy")
    np.save(model.parent / "after.npy", logits(HIDDEN, np.eye(DIMENSION), WEIGHTS[GAIN]).reshape(4, 100, -1))
    after, _ = analyze(model, hidden=model.parent / "after.npy")
    assert "undone" in after["calibration"]["source"]
    assert "undone" not in before["calibration"]["source"]
    assert after["pruning"]["curves"]["mass"]["agreement"] == before["pruning"]["curves"]["mass"]["agreement"]


def test_a_budget_that_runs_out_leaves_tokens_undecided_and_says_so(tmp_path):
    np.save(path := tmp_path / "rows.npy", normal(0, 700, 32))
    summary, out = analyze(path, time_budget=0)
    assert verify_analysis(out)["undecided"] == summary["verdicts"]["undecided"] >= 700 - 512
    assert "again to resume" in summary["warnings"][-1]


def test_a_thin_margin_is_flagged_and_labels_stay_text(tmp_path):
    rows = np.vstack([np.eye(6), -np.eye(6), np.full(6, (1 + 1e-8) / 6), np.eye(1, 6)])
    labels = [*"abcdefghijkl", "[red]\x1b[2J", "=1+1"]
    np.savez(path := tmp_path / "rows.npz", rows=rows, labels=labels)
    summary = analyzed(path, tmp_path, norm="rmsnorm")
    tokens = read_tokens(tmp_path)
    assert [token["fragile"] for token in tokens] == ["false"] * 12 + ["true"] * 2
    assert [token["verdict"] for token in tokens] == ["reachable"] * 13 + ["tied"]
    assert (tokens[13]["label"], tokens[13]["equal_to"]) == ("'=1+1", "0")
    assert "[red]\\x1b[2J" in printed(summary)
    assert verify_analysis(tmp_path)["tied"] == 1


@pytest.mark.parametrize(
    "rows",
    [
        normal(0, 1, 6),
        normal(0, 2, 6),
        np.ones((5, 6)),
        np.zeros((5, 6)),
        np.eye(6, dtype=np.uint16),
        1e40 * normal(0, 9, 6),
    ],
    ids=["one row", "two rows", "equal rows", "zeros", "integers", "huge"],
)
@pytest.mark.parametrize("hidden", [None, normal(1, 2, 6), np.zeros((4, 6))], ids=["none", "two", "zero"])
@pytest.mark.filterwarnings("error")
def test_degenerate_heads_and_states_give_a_whole_analysis(tmp_path, rows, hidden):
    np.save(tmp_path / "rows.npy", rows)
    if hidden is not None:
        np.save(tmp_path / "hidden.npy", hidden)
    summary, out = analyze(tmp_path / "rows.npy", hidden=None if hidden is None else tmp_path / "hidden.npy")
    assert open_analysis(out).slices
    assert verify_analysis(out)["reachable"] == len(np.unique(rows, axis=0))
    assert "Reachability" in printed(summary)


def test_verification_follows_a_moved_model_and_fails_on_another(model, tmp_path):
    _, out = analyze(model)
    moved = shutil.move(model, tmp_path / "moved")
    assert verify_analysis(out, moved)["reachable"] == ROWS
    other = WEIGHTS | {HEAD: WEIGHTS[HEAD] * (np.arange(ROWS) != 5)[:, None]}
    with pytest.raises(TokenfieldsError, match=r"do not hold for this model: tokens .*\b5\b"):
        verify_analysis(out, save(tmp_path / "other", other))
    with pytest.raises(TokenfieldsError, match="whole analysis"):
        verify_analysis(moved)


def test_a_gain_that_is_not_in_the_file_is_verified_too(tmp_path):
    np.save(path := tmp_path / "rows.npy", normal(0, 40, 6))
    matrix = replace(read_file(path, wide=True), gain=np.arange(1.0, 7) ** 2)
    summary = analyzed(open_table(path, matrix, Layout(), Placement()), tmp_path, area_samples=9)
    assert verify_analysis(tmp_path)["reachable"] == summary["verdicts"]["reachable"]


def test_values_in_memory_give_the_analysis_that_files_give(model, tmp_path):
    expected, _ = analyze(model, hidden=model.parent / "hidden.npy", keep=150)
    head = Head(WEIGHTS[HEAD], "rmsnorm", WEIGHTS[GAIN].astype(float), epsilon=1e-6)
    states = HiddenStates(HIDDEN[:200], HIDDEN[200:], "hidden", expected["calibration"]["source"])
    in_memory = open_model(head)
    in_memory.tokens = open_model(model).tokens
    analyze_states(in_memory, states, AnalysisOptions(area_samples=500, keep=150)).save(tmp_path / "memory")
    for name in ("tokens.csv", "slices.bin", "kept_ids.json"):
        assert (tmp_path / "memory" / name).read_bytes() == (tmp_path / "out" / name).read_bytes()
    assert open_analysis(tmp_path / "memory").summary | {"model": expected["model"]} == expected
    assert verify_analysis(tmp_path / "memory", head)["reachable"] == ROWS
    with pytest.raises(TokenfieldsError, match="was in memory"):
        verify_analysis(tmp_path / "memory")


@pytest.mark.slow
def test_the_command_goes_from_hidden_states_to_checked_proofs(model):
    def command(*arguments):
        program = Path(sys.executable).with_name("tokenfields")
        return subprocess.run(
            [program, *arguments], cwd=model.parent, capture_output=True, text=True, check=False
        )

    run = command("analyze", "model", "--hidden", "hidden.npy", "--keep", "50%", "--json", "-o", "out")
    assert json.loads(run.stdout)["keep"]["count"] == ROWS // 2
    assert "Proving reachability ..." in run.stderr
    assert f"{ROWS} reachable" in command("verify", "out").stdout
    refusal = command("analyze", "model", "--keep", "50%")
    assert (refusal.returncode, refusal.stderr.count("\n")) == (2, 1)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"keep": "lots"}, "a share such as 25%"),
        ({"keep": "0"}, "a share such as 25%"),
        ({"keep": "101%"}, "a share such as 25%"),
        ({"keep": "295"}, "more than the model's 290"),
        ({"keep": "50"}, "--no-protect"),
        ({"keep": "50%", "by": "mass"}, "needs hidden states"),
        ({"keep": "50%", "by": "luck"}, "--by takes"),
        ({"text": [Path(__file__)]}, "models extra"),
        ({"text": [Path("absent.txt")]}, "absent.txt cannot be read"),
        ({"text": [Path("a")], "hidden": Path("b")}, "not both"),
        ({"hidden": Path(__file__)}, "not a .npy array"),
        ({"prompts": list("abcd")}, "at most three"),
        ({"time_budget": float("nan")}, "--time-budget"),
        ({"revision": "main"}, "is a folder"),
        ({"logit_scale": 1e308}, "logit scale"),
    ],
)
def test_mistakes_name_their_cause(model, options, cause):
    with pytest.raises(TokenfieldsError) as caught:
        analyze(model, **options)
    assert cause in worded(caught.value.message, as_flag)
    assert "--" not in str(caught.value)


@pytest.mark.parametrize(
    ("array", "cause"),
    [(np.ones((9, 3)), "shape"), (HIDDEN * np.nan, "NaN"), (HIDDEN.astype(object), "not a .npy array")],
)
def test_unusable_hidden_states_are_refused(model, array, cause):
    np.save(model.parent / "hidden.npy", array)
    with pytest.raises(TokenfieldsError, match=cause):
        analyze(model, hidden=model.parent / "hidden.npy")


def test_an_output_folder_that_cannot_be_made_is_named(model):
    (model.parent / "out").touch()
    with pytest.raises(TokenfieldsError, match="out is a file, and not a folder"):
        analyze(model)


@pytest.mark.slow
def test_hidden_states_need_no_torch(model):
    script = (
        "import sys; from tokenfields import *;"
        "analyze('model', AnalysisOptions(hidden='hidden.npy', area_samples=9)); print(*sys.modules)"
    )
    run = subprocess.run([sys.executable, "-c", script], cwd=model.parent, capture_output=True, check=True)
    assert b"torch" not in run.stdout.split()


def test_a_stored_analysis_of_format_1_still_opens():
    analysis, model = open_analysis(STORED), json.loads((STORED / "expected.json").read_text())
    assert list(analysis.labels[:3]) == [" the", "\n", "é"]
    assert analysis.rankings["naive"][-5:].tolist() == model["longest_rows"]
    view = analysis.slices[0]
    shown = slice_probabilities(analysis, view, np.array([state for _, state in view.states]))
    assert shown.argmax(axis=1).tolist() == model["winners"]
    np.testing.assert_allclose(shown.max(axis=1), model["probabilities"], atol=view.error)
    np.testing.assert_allclose(view.points[-1], model["last_point"], atol=2**-9 / analysis.beta)


def test_damaged_and_newer_files_are_refused():
    manifest, arrays = (
        json.loads((STORED / "analysis.json").read_bytes()),
        (STORED / "slices.bin").read_bytes(),
    )
    junk = arrays[:8] + b"junk"
    for changes, data, cause in [
        ({"format": 2}, arrays, "format 2.*newer tokenfields"),
        ({}, arrays[:4] + b"\2\0\0\0" + arrays[8:], "slices.bin has format 2"),
        ({}, arrays[:-9], "slices.bin is damaged"),
        ({}, b"", "not written by tokenfields"),
        ({"arrays": manifest["arrays"] | {"crc32": zlib.crc32(junk)}}, junk, "damaged"),
        ({"model": manifest["model"] | {"rows": 5}}, arrays, "one label for each row"),
        ({"slices": [{}]}, arrays, "'name' is missing"),
        ({"beta": None}, arrays, "damaged"),
    ]:
        with pytest.raises(TokenfieldsError, match=cause):
            read_analysis(json.dumps(manifest | changes).encode(), data)
    with pytest.raises(TokenfieldsError, match="not valid JSON"):
        read_analysis(b"\xff{", arrays)
