"""`tokenfields analyze` on files and links."""

import csv
import json
import re
from pathlib import Path

import numpy as np
import pytest
from support.geometry import gaussian
from unit.explorer.scenes import HEAD, LABELS, exported

from tokenfields.explorer.files.library import library
from tokenfields.formats.link import write_link
from tokenfields.page.story.demos import DEMOS, checked_scene
from tokenfields.text import terminal_safe


def column(report, key):
    return [token[key] for token in report["tokens"]]


def test_the_summary_of_an_octahedron(command):
    status, out, err = command("analyze", "octahedron.csv", "--probe", "30,0")
    assert (status, err) == (0, "")
    lines = [" ".join(line.split()) for line in out.splitlines()]
    assert lines[0] == "octahedron.csv: 7 tokens, points in 3-D, labels from column label"
    assert {"Reachable 6, and 1 unreachable", "Effective tokens 6.0", "Median area 16.67%"} <= set(lines)
    assert f"Border length {12 * np.arccos(1 / 3):.2f} rad" in lines
    assert re.search(r"30,0: E at [\d.]+%, 15° from N", out)
    assert "inside" not in out


def test_a_tiny_field_is_not_shown_as_zero(command):
    Path("cap.csv").write_text("x,y,z,bias\n1,0,0,0\n-1,0,0,1.99999\n")
    assert " 0.00025% " in command("analyze", "cap.csv").out


def test_settings_are_options(command):
    options = ["--prune", "0.3", "--by", "ids", "--shift", "2", "--shiftdir", "0,-90", "--view", "-5,6"]
    report = command.report("octahedron.csv", *options)
    assert column(report, "pruned") == [False] * 5 + [True] * 2
    assert column(report, "area") == pytest.approx([1 / 6] * 6 + [0], abs=1e-14)
    assert column(report, "kept_area") == pytest.approx(
        [5 / 24, 5 / 24, 1 / 6, 5 / 24, 5 / 24, 0, 0], abs=1e-14
    )
    assert column(report, "naive_norm") == pytest.approx(np.sqrt([5, 5, 1, 5, 5, 9, 4]), abs=1e-14)
    assert report["settings"]["view"] == [-5, 6]


def test_the_folder_holds_the_report_the_table_and_the_kept_cells(command):
    report = command.report("head.json", "--prune", "0.5", "--by", "ids", "-o", "a/b")
    assert sorted(path.name for path in Path("a/b").iterdir()) == [
        "cells.geojson",
        "report.json",
        "tokenfields.json",
        "tokens.csv",
    ]
    assert json.loads(Path("a/b/report.json").read_bytes()) == report
    with open("a/b/tokens.csv", encoding="utf-8", newline="") as file:
        assert [float(row["area"]) for row in csv.DictReader(file)] == column(report, "area")
    features = json.loads(Path("a/b/cells.geojson").read_bytes())["features"]
    assert [feature["properties"] for feature in features] == [
        {"id": token["id"], "label": token["label"], "area": token["kept_area"]}
        for token in report["tokens"]
        if token["kept_area"]
    ]
    assert command.report("a/b") == command.report("a/b/report.json") == report
    assert column(command.report("a/b/tokens.csv"), "label") == LABELS


def test_a_gain_given_as_an_option_equals_one_in_the_file(command):
    Path("bare.json").write_text(json.dumps(HEAD | {"gain": None}))
    assert (
        command.report("bare.json", "--gain", "1,0.5,2,1.25")["tokens"]
        == command.report("head.json")["tokens"]
    )
    assert command.report("bare.json")["tokens"] != command.report("head.json")["tokens"]


@pytest.mark.parametrize("demo", DEMOS, ids=lambda demo: demo.name)
def test_a_link_to_a_demo(command, demo):
    link = "https://example.com/fields/" + write_link(demo.settings)
    assert command.report(link) == exported(checked_scene(demo))


def test_a_step_of_the_tour_by_itself_means_its_figure_as_in_the_page(command):
    assert len(command.report("#v=1&step=3")["tokens"]) == 24
    assert len(command.report("#v=1&vocab=toy&step=3")["tokens"]) == 64


def test_options_override_a_link(command):
    overridden = command.report("#v=1&n=9&sigma=1&cull=1", "--n", "30", "--no-cull")
    assert overridden == command.report("toy", "--n", "30", "--sigma", "1")


def test_a_link_that_holds_its_vocabulary_needs_no_file(command):
    report = command.report("head.json", "--edits", "m0:10,10,3")
    link = write_link({name: report["settings"][name] for name in ("vocab", "beta", "edits", "data")})
    assert command.report(link, "--add", "head.json") == report
    Path("head.json").unlink()
    assert len(link) > 255, "longer than a file's name can be"
    assert command.report(link) == report


def test_a_link_to_a_vocabulary_that_is_too_large_for_it(command):
    np.save("large.npy", gaussian(1, 500, 3))
    report = command.report("large.npy", "--beta", "2")
    link = f"#v=1&vocab={report['settings']['vocab']}&beta=2"
    assert "--add" in command("analyze", link).err
    assert command.report(link, "--add", "large.npy") == command.report("large.npy", "--link", link) == report


def test_a_link_beside_a_report_replaces_its_settings_and_keeps_its_tokens(command):
    command.report("toy", "--n", "9", "--seed", "4", "--prune", "0.5", "-o", "first")
    assert command.report("first", "--link", "#v=1&n=50&beta=2") == command.report("#n=9&seed=4&beta=2")


@pytest.mark.slow
def test_a_link_to_a_slice_of_the_bundled_model_takes_its_defaults(command):
    source = library([])["smollm2/prompts"]
    report = command.report("#v=1&vocab=smollm2/prompts&prune=0.5", "-o", "slice")
    prompt, state = source.marks[0]
    logits = source.defaults["beta"] * (source.rows @ state + (0 if source.bias is None else source.bias))
    kept = logits[~np.array(column(report, "pruned"))]
    assert (prompt, report["tokens"][report["probe"]["winner"]]["label"]) == (
        "The capital of France is",
        " Paris",
    )
    assert report["probe"]["probability"] == pytest.approx(1 / np.exp(kept - kept.max()).sum(), abs=1e-6)
    assert np.flatnonzero(column(report, "pruned")).tolist() == sorted(
        source.rankings["calmass"][: len(kept)]
    )


def test_a_wide_matrix_is_analysed_as_a_real_models_head(command):
    np.save("wide.npy", np.vstack([np.eye(6), -np.eye(6), np.zeros(6)]))
    status, out, _ = command(
        "analyze", "wide.npy", "--norm", "rmsnorm", "--area-samples", "100", "-o", "wide"
    )
    assert (status, "wide" in out) == (0, True)
    with open("wide/tokens.csv", encoding="utf-8", newline="") as file:
        assert [row["verdict"] for row in csv.DictReader(file)] == ["reachable"] * 12 + ["unreachable"]
    assert command("verify", "wide").out.startswith("Every proof holds: 12 reachable, 1 unreachable")


@pytest.mark.parametrize("terminal", ["0", "1"])
def test_a_label_is_only_ever_text(command, monkeypatch, terminal):
    monkeypatch.setenv("TTY_COMPATIBLE", terminal)
    labels = ["\x1b]0;title\x07", "[red]x[/]", ":smile:", "\u202eabc\r", "=1+1", "@SUM(A1)"]
    rows = np.vstack([np.eye(3), -np.eye(3)]).tolist()
    Path("[b]\x1b[2J.json").write_text(json.dumps({"rows": rows, "labels": labels}))
    status, out, _ = command("analyze", "[b]\x1b[2J.json", "-o", "out")
    plain = re.sub(r"\x1b\[[012]m", "", out)
    assert (status, plain != out) == (0, terminal == "1")
    assert not re.search("[\x1b\x07\r\u202e]", plain)
    assert all(terminal_safe(text) in plain for text in (*labels, "[b]\x1b[2J.json"))
    with open("out/tokens.csv", encoding="utf-8", newline="") as file:
        assert [row["label"] for row in csv.DictReader(file)][-2:] == ["'=1+1", "'@SUM(A1)"]
    assert command("analyze", "[b]\x1b[2J.json", "--json").out.rstrip("\n").isprintable()
