"""A result folder holds one whole run, and nothing of the user's is ever lost."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tokenfields.errors import TokenfieldsError
from tokenfields.explorer.library import read_additions
from tokenfields.models.reachability import search
from tokenfields.results.folder import ResultFolder
from tokenfields.results.names import ANY_RUN

RUNS = Path(__file__).parents[2] / "fixtures" / "runs"
MODEL = ["analyze", RUNS / "rows.npz", "--area-samples", "50", "-o", "out"]
KEEPING, VOCABULARY = [*MODEL, "--keep", "5"], ["analyze", "octahedron.csv", "-o", "out"]
OF_A_MODEL = {"analysis.json", "proofs.npz", "slices.bin", "source.json", "tokenfields.json", "tokens.csv"}
OF_A_VOCABULARY, KEPT = {"cells.geojson", "report.json", "tokens.csv"}, {"kept_ids.json", "kept_ids.npy"}
EARLIER = ["model-v1", "model-checksums-v1", "vocabulary-v1"]


def contents(folder="out"):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.is_file()}


@pytest.mark.parametrize("earlier", EARLIER)
@pytest.mark.parametrize(
    ("line", "names"), [(MODEL, OF_A_MODEL), (KEEPING, OF_A_MODEL | KEPT), (VOCABULARY, OF_A_VOCABULARY)]
)
def test_a_run_takes_the_place_of_any_earlier_one_and_says_so(command, earlier, line, names):
    before = set(os.listdir(shutil.copytree(RUNS / earlier, "out")))
    Path("out/notes.txt").write_text("mine")
    status, _, err = command(*line)
    assert (status, set(os.listdir("out"))) == (0, names | {"notes.txt"})
    said = {line.split()[0]: {name for name in ANY_RUN if name in line} for line in err.splitlines()}
    assert (said["Wrote"], said["Replaced"], said.get("Removed", set())) == (
        names,
        before & names,
        before - names,
    )
    added = read_additions([Path("out")])
    assert (len(added.models) - 1, len(added.tables) - 1) == ((0, 1) if line is VOCABULARY else (1, 0))


@pytest.mark.parametrize(("first", "last"), [("model-v1", "vocabulary-v1"), ("vocabulary-v1", "model-v1")])
def test_a_folder_in_which_version_1_0_mixed_two_runs_opens_on_the_later(tmp_path, first, last):
    for run in (first, last):
        shutil.copytree(RUNS / run, tmp_path, dirs_exist_ok=True)
    assert read_additions([tmp_path]).opening == read_additions([RUNS / last]).opening


@pytest.mark.parametrize("earlier", [None, *EARLIER])
@pytest.mark.parametrize("name", sorted(set(ANY_RUN)))
@pytest.mark.parametrize("line", [MODEL, VOCABULARY], ids=["model", "vocabulary"])
def test_a_users_file_of_any_name_is_never_lost(command, earlier, name, line):
    shutil.copytree(RUNS / earlier, "out") if earlier else Path("out").mkdir()
    Path("out", name).write_text("[1, 2, 3]\n")
    before = contents()
    status, _, err = command(*line)
    if earlier == "model-checksums-v1" and name in ("proofs.npz", "slices.bin"):
        assert status == 0, "the run lists it, and nobody writes one by hand, so it is damaged"
    elif status:
        assert (contents(), "is not as tokenfields wrote it" in err) == (before, True)
        assert set(os.listdir("out")) == set(before)
    else:
        assert (contents()[name], f"Left your own {name}" in err) == (b"[1, 2, 3]\n", True)


@pytest.mark.parametrize("earlier", ["model-v1", "model-checksums-v1"])
def test_kept_ids_that_the_user_has_changed_stay(command, earlier):
    shutil.copytree(RUNS / earlier, "out")
    ids = json.loads(Path("out/kept_ids.json").read_bytes())
    Path("out/kept_ids.json").write_text(json.dumps([*ids[:-1], ids[-1] - 1]))
    assert "kept_ids.json is not as tokenfields wrote it" in command(*KEEPING).err
    assert command(*MODEL).status == 0
    assert set(os.listdir("out")) == OF_A_MODEL | {"kept_ids.json"}


@pytest.mark.parametrize("earlier", ["model-checksums-v1", "vocabulary-v1"])
def test_a_table_with_the_users_notes_in_it_stays(command, earlier):
    table = Path(shutil.copytree(RUNS / earlier, "out"), "tokens.csv")
    table.write_bytes(table.read_bytes().replace(b"\n", b",note\n"))
    assert "tokens.csv is not as tokenfields wrote it" in command(*VOCABULARY).err


NEW_FILES = dict.fromkeys(("analysis.json", "cells.geojson", "tokens.csv"), b"new")


@pytest.mark.parametrize("error", [KeyboardInterrupt, OSError])
def test_a_swap_that_fails_at_any_step_leaves_the_earlier_run(tmp_path, monkeypatch, error):
    before, rename = contents(shutil.copytree(RUNS / "model-v1", tmp_path / "out")), Path.rename
    for failing in range(len(before) + len(NEW_FILES)):
        steps = iter(range(1000))

        def fail_once(source, target, failing=failing, steps=steps):
            if next(steps) == failing:
                raise error
            return rename(source, target)

        monkeypatch.setattr(Path, "rename", fail_once)
        with pytest.raises(TokenfieldsError if error is OSError else error):
            ResultFolder(tmp_path / "out").replace(NEW_FILES)
        assert (contents(tmp_path / "out"), set(os.listdir(tmp_path / "out"))) == (before, set(before))


def test_a_swap_that_is_killed_at_any_step_shows_no_mixture_and_is_undone(tmp_path, monkeypatch):
    """What a kill would leave is a copy of the folder at that moment."""
    before, rename, moments = contents(shutil.copytree(RUNS / "model-v1", tmp_path / "out")), Path.rename, []

    def copying(source, target):
        moments.append(shutil.copytree(tmp_path / "out", tmp_path / str(len(moments))))
        return rename(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "rename", copying)
        ResultFolder(tmp_path / "out").replace(NEW_FILES)
    assert (contents(tmp_path / "out"), len(moments)) == (NEW_FILES, len(before) + len(NEW_FILES))
    for moment in moments:
        assert "analysis.json" not in contents(moment) or contents(moment) == before
        with ResultFolder(moment).locked():
            assert contents(moment) == before


def test_ctrl_c_leaves_the_earlier_run_whole_and_the_next_run_resumes(command, monkeypatch):
    before, settle, asked = contents(shutil.copytree(RUNS / "model-v1", "out")), search.settle, []

    def interrupted(points, token, start):
        asked.append(token)
        if len(asked) == 3:
            raise KeyboardInterrupt
        return settle(points, token, start)

    monkeypatch.setattr(search, "settle", interrupted)
    another = [*MODEL, "--norm", "rmsnorm"]
    assert command(*another).status == 130
    assert contents() == before
    assert "Resuming" in command(*another).err
    assert (len(asked), set(os.listdir("out"))) == (len(set(asked)) + 1, OF_A_MODEL)
    assert command("verify", "out").status == 0


def test_damaged_proofs_are_found_again_and_not_resumed(command):
    shutil.copytree(RUNS / "model-checksums-v1", "out")
    assert "Resuming" in command(*MODEL).err
    shutil.copy(RUNS / "model-v1" / "kept_ids.npy", "out/proofs.npz")
    assert "Proving" in command(*MODEL).err
    assert command("verify", "out").status == 0


def test_a_run_that_fails_leaves_no_folder(command):
    status = command("analyze", RUNS / "rows.npz", "--keep", "5", "--by", "mass", "-o", "a/b").status
    assert (status, Path("a").exists()) == (2, False)


def test_a_second_run_is_kept_out(command):
    line = [sys.executable, "-c", "from tokenfields.cli import main; main()", *VOCABULARY]
    with ResultFolder("out").locked():
        second = subprocess.run(line, capture_output=True, text=True)
        assert (second.returncode, contents()) == (2, {})
        assert "Another run is writing to out" in second.stderr
    assert command(*VOCABULARY).status == 0
