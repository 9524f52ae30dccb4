"""Whatever the user can put right ends in status 2 and one line on standard error."""

import errno
import os
import shlex
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest
import typer

from tokenfields import AnalysisOptions
from tokenfields.cli.app import application
from tokenfields.formats.settings import SCHEMA
from tokenfields.geometry.hull import convex as hull
from tokenfields.geometry.sphere import fibonacci

COMMAND = [sys.executable, "-c", "from tokenfields.cli import main; main()"]


def check_refused(result, cause):
    assert (result.status, result.out) == (2, "")
    assert result.err.startswith("Error: ")
    assert result.err.removesuffix("\n").isprintable(), "one line, with no control codes"
    assert cause in result.err


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("analyse head.json", "No such command 'analyse'"),
        ("analyze", "Missing argument 'SOURCE'"),
        ("analyze ''", "SOURCE is empty"),
        ("analyze head.json octahedron.csv", "unexpected extra argument"),
        ("analyze head.json --betta 2", "--beta"),
        ("analyze head.json --beta", "requires an argument"),
        ("analyze head.json --beta -1", "beta must be a number from 0 to 10,000"),
        ("analyze head.json --by size", "by must be one of scale, naive, area, mass"),
        ("analyze head.json --edits m0:0,99,1", "latitude"),
        ("analyze head.json --sigma 1", "--sigma shapes the toy"),
        ("analyze head.json --vocab toy", "--vocab chooses a vocabulary"),
        ("analyze head.json --add octahedron.csv", "--add goes with a link"),
        ("analyze head.json --keep 5", "--keep applies to real models only"),
        ("analyze head.json --no-calibrate", "--no-calibrate applies to real models only"),
        ("analyze head.json --gain 1,2", "It needs 4"),
        ("analyze head.json --gain 1,2,3,nan", "NaN"),
        ("analyze head.json --gain '1 2 3 4'", "joined by commas"),
        ("analyze octahedron.csv --gain 1,2,3", "already folded"),
        ("analyze missing.csv", "no file called missing.csv"),
        ("analyze '\x1b[2J.csv'", r"no file called \x1b[2J.csv"),
        ("analyze bad.csv", "bad.csv: Row 3, column y holds NaN"),
        ("analyze empty", "The file is empty"),
        ("analyze wide.npy --beta 2", "--beta is a setting of the page"),
        ("analyze wide.npy --seed x", "--seed takes a whole number"),
        ("analyze wide.npy --time-budget soon", "--time-budget"),
        ("analyze toy --gain 1,1,1,1", "--gain goes with a file"),
        ("analyze toy --link '#v=1'", "--link goes with a vocabulary file"),
        ("analyze '#v=2'", "newer"),
        ("analyze '#v=1&data=eNpV'", "damaged or cut off"),
        ("analyze '#v=1&vocab=smollm2'", "only toy, smollm2/"),
        ("analyze '#v=1&vocab=smollm2/prompts' --n 5", "--n shapes the toy"),
        ("analyze https://example.com/head.csv", "not a link to a picture"),
        ("analyze head.json -o octahedron.csv", "octahedron.csv is a file"),
        ("analyze head.json -o octahedron.csv/below", "octahedron.csv is a file"),
        ("analyze head.json -o taken", "was not written by tokenfields"),
        ("analyze head.json -o " + "x" * 300, "File name too long"),
        ("analyze tokens.csv -o .", "would overwrite tokens.csv"),
        ("build -o octahedron.csv", "octahedron.csv is a file"),
        ("build -o taken", "was not written by tokenfields"),
        ("build --add missing.csv", "no file or folder called missing.csv"),
        ("build --add head.json --add bad.csv", "bad.csv: Row 3"),
        ("build --add wide.npy", "run `tokenfields analyze`"),
        ("build --add taken", "taken has no analysis.json"),
        ("build --add huge.npy", "over 512 MB"),
        ("build --add pipe", "is a pipe"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(command, line, cause):
    Path("bad.csv").write_text("x,y,z\n1,2,3\n1,nan,3\n")
    Path("tokens.csv").write_text("1,2,3\n")
    Path("empty").touch()
    np.save("wide.npy", np.eye(6))
    os.mkfifo("pipe")
    with open("huge.npy", "wb") as sparse:
        sparse.truncate(2**30)
    for name in ("tokens.csv", "index.html"):
        Path("taken", name).mkdir(parents=True)
    before = {path: path.stat().st_size for path in Path().rglob("*")}
    check_refused(command(*shlex.split(line)), cause)
    assert {path: path.stat().st_size for path in Path().rglob("*")} == before


@pytest.mark.parametrize("source", [".", "no/such/folder"])
def test_a_source_that_is_neither_a_vocabulary_nor_a_model(command, source):
    status, out, err = command("analyze", source)
    assert (status, out, err.count("Error: ")) == (2, "", 1)


@pytest.mark.parametrize("line", ["analyze ball.npy", "build --add ball.npy"])
def test_too_many_fields(command, monkeypatch, line):
    monkeypatch.setattr(hull, "MAX_CELLS", 100)
    np.save("ball.npy", fibonacci(500))
    check_refused(command(*line.split()), "More than 100 tokens have area")


@pytest.mark.parametrize(
    ("line", "place"), [("analyze head.json -o out", "out"), ("build", "site/index.html")]
)
def test_a_folder_that_may_not_be_written(command, monkeypatch, line, place):
    def refuse(*_, **__):  # permissions would not stop a test that runs as root
        raise PermissionError(errno.EACCES, "Permission denied")

    monkeypatch.setattr(Path, "mkdir", refuse)
    check_refused(command(*line.split()), f"Cannot write to {place}: Permission denied.")


def test_a_disk_that_fills_up_leaves_the_earlier_results(command, monkeypatch):
    earlier, write_bytes = command.report("octahedron.csv", "-o", "out"), Path.write_bytes

    def fill_up(path, content):
        if path.suffix == ".geojson":
            raise OSError(errno.ENOSPC, "No space left on device")
        write_bytes(path, content)

    monkeypatch.setattr(Path, "write_bytes", fill_up)
    check_refused(command("analyze", "head.json", "-o", "out"), "No space left")
    assert (command.report("out"), len(os.listdir("out"))) == (earlier, 4)


@pytest.mark.parametrize("options", [[], ["--json"]])
@pytest.mark.slow
def test_a_pipe_that_nobody_reads(options):
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([*COMMAND, "analyze", "toy", *options], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (
        2,
        b"Error: Cannot write to standard output: Broken pipe.\n",
    )


@pytest.mark.slow
def test_a_terminal_that_has_only_ascii(tmp_path):
    (tmp_path / "zoë.csv").write_text("label,x,y,z\nZoë,1,0,0\n🙂,0,1,0\n", encoding="utf-8")
    locale = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    for arguments, text in ((["zoë.csv", "-o", "out"], rb"Zo\xeb"), (["--help"], b"--sigma")):
        line = [*COMMAND, "analyze", *arguments]
        result = subprocess.run(line, cwd=tmp_path, env=os.environ | locale, capture_output=True)
        assert (result.returncode, text in result.stdout) == (0, True), result.stderr
    assert "🙂" in (tmp_path / "out" / "tokens.csv").read_text(encoding="utf-8")


def test_help_is_no_mistake(command):
    status, out, _ = command()
    assert (status, "analyze" in out, "build" in out) == (0, True, True)
    assert command("--version").out.startswith("tokenfields ")


def test_the_help_leads_with_examples_that_the_command_takes(command, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    lines = command("analyze", "--help").out.splitlines()
    examples = [shlex.split(line) for line in lines[:20] if line.strip().startswith("tokenfields analyze")]
    assert len(examples) == 4
    analyze = typer.main.get_command(application()).commands["analyze"]
    for example in examples:
        assert analyze.make_context("analyze", example[2:]).params["source"] == example[2]


LIVE_ONLY = {"model", "revision", "chat", "reply", "versus"}


def test_a_live_models_link_leads_to_explain(command):
    check_refused(command("analyze", "#v=1&vocab=live&model=a/b"), "tokenfields explain a/b")


def test_the_letter_model_keeps_its_own_limit(command):
    check_refused(command("analyze", "#v=1&vocab=letters/4", "--typed", "a" * 201), "at most 200 characters")


def test_the_command_has_every_setting_and_every_option_of_a_real_model():
    declared = {option.name for option in typer.main.get_command(application()).commands["analyze"].params}
    own = {"source", "out", "as_json", "gain", "labels", "link", "add", "typed"}
    assert declared - own == {*SCHEMA.keys() - LIVE_ONLY, *(field.name for field in fields(AnalysisOptions))}


@pytest.mark.parametrize(
    "name", [name for name, rule in SCHEMA.items() if rule["kind"] != "flag" and name not in LIVE_ONLY]
)
def test_every_setting_is_an_option_that_is_checked(command, name):
    flag, value = ("--typed", "a" * 2001) if name == "text" else (f"--{name}", "?")
    check_refused(command("analyze", "toy", flag, value), f"{name} must be")
