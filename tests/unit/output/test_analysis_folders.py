"""A result folder holds one whole run, and nothing of the user's is ever lost."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tokenfields.explorer.files.library import read_additions
from tokenfields.models.reachability import search
from tokenfields.output.staging import ResultFolder

RUNS = Path(__file__).parents[2] / "fixtures" / "runs"
MODEL = ["analyze", RUNS / "rows.npz", "--area-samples", "50", "-o", "out"]
KEEPING, VOCABULARY = [*MODEL, "--keep", "5"], ["analyze", "octahedron.csv", "-o", "out"]
OF_A_MODEL = {"analysis.json", "proofs.npz", "slices.bin", "source.json", "tokenfields.json", "tokens.csv"}
OF_A_VOCABULARY = {"cells.geojson", "report.json", "tokenfields.json", "tokens.csv"}
KEPT = {"kept_ids.json", "kept_ids.npy"}
ANY_RUN = OF_A_MODEL | OF_A_VOCABULARY | KEPT | {"states.npz"}
WITH_CHECKSUMS = ["model-checksums-v1", "model-checksums-v2", "vocabulary-checksums-v2"]


def contents(folder="out"):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.is_file()}


@pytest.mark.parametrize("earlier", WITH_CHECKSUMS)
@pytest.mark.parametrize(
    ("line", "names"), [(MODEL, OF_A_MODEL), (KEEPING, OF_A_MODEL | KEPT), (VOCABULARY, OF_A_VOCABULARY)]
)
def test_a_run_takes_the_place_of_any_earlier_one_and_says_so(command, earlier, line, names):
    before = set(os.listdir(shutil.copytree(RUNS / earlier, "out")))
    Path("out/notes.txt").write_text("mine")
    status, _, err = command(*line)
    assert (status, set(os.listdir("out"))) == (0, names | {"notes.txt"})
    said = {line.split()[0]: {name for name in ANY_RUN if name in line} for line in err.splitlines()}
    assert (said["Wrote"], said["Replaced"]) == (names, before & names)
    assert said.get("Removed", set()) == before - names
    added = read_additions([Path("out")])
    assert (len(added.models) - 1, len(added.tables) - 1) == ((0, 1) if line is VOCABULARY else (1, 0))


@pytest.mark.parametrize("earlier", ["model-v1", "vocabulary-v1"])
def test_a_folder_without_checksums_opens_and_is_not_replaced(command, earlier):
    before = contents(shutil.copytree(RUNS / earlier, "out"))
    assert "may have been changed since" in command(*MODEL).err
    assert contents() == before
    assert read_additions([Path("out")]).opening == read_additions([RUNS / earlier]).opening


@pytest.mark.parametrize(("first", "last"), [("model-v1", "vocabulary-v1"), ("vocabulary-v1", "model-v1")])
def test_a_folder_in_which_version_1_0_mixed_two_runs_opens_on_the_later(tmp_path, first, last):
    for run in (first, last):
        shutil.copytree(RUNS / run, tmp_path, dirs_exist_ok=True)
    assert read_additions([tmp_path]).opening == read_additions([RUNS / last]).opening


@pytest.mark.parametrize("earlier", [None, "model-checksums-v2", "vocabulary-checksums-v2"])
@pytest.mark.parametrize("name", sorted(ANY_RUN))
@pytest.mark.parametrize(("line", "names"), [(MODEL, OF_A_MODEL), (VOCABULARY, OF_A_VOCABULARY)])
def test_a_users_file_of_any_name_is_never_lost(command, earlier, name, line, names):
    shutil.copytree(RUNS / earlier, "out") if earlier else Path("out").mkdir()
    Path("out", name).write_text("[1, 2, 3]\n")
    before = contents()
    status, _, err = command(*line)
    assert (status, contents()[name]) == (2 if name in names else 0, b"[1, 2, 3]\n")
    if status:
        assert (contents(), set(os.listdir("out"))) == (before, set(before))
        assert len(err.splitlines()) == 1, "it is refused before any work"


@pytest.mark.parametrize("earlier", WITH_CHECKSUMS)
def test_a_table_with_the_users_notes_in_it_stays_and_other_line_ends_do_not_matter(command, earlier):
    table = Path(shutil.copytree(RUNS / earlier, "out"), "tokens.csv")
    written = table.read_bytes()
    table.write_bytes(written.replace(b"\n", b",note\n"))
    assert "tokens.csv was not written by tokenfields" in command(*VOCABULARY).err
    table.write_bytes(written.replace(b"\n", b"\r\n"))
    assert command(*VOCABULARY).status == 0


def test_ctrl_c_leaves_the_earlier_run_whole_and_the_next_run_resumes(command, monkeypatch):
    before, settle, asked = contents(shutil.copytree(RUNS / "model-checksums-v1", "out")), search.settle, []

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


def test_the_proofs_of_an_earlier_release_are_resumed(command):
    shutil.copytree(RUNS / "model-checksums-v1", "out")
    assert "Resuming" in command(*MODEL).err
    assert command("verify", "out").status == 0


def test_a_run_that_fails_leaves_no_folder(command):
    status = command("analyze", RUNS / "rows.npz", "--keep", "5", "--by", "mass", "-o", "a/b").status
    assert (status, Path("a").exists()) == (2, False)


def test_a_second_run_is_kept_out(command):
    line = [sys.executable, "-c", "from tokenfields.cli import main; main()", *VOCABULARY]
    with ResultFolder("out", "analyze").locked():
        second = subprocess.run(line, capture_output=True, text=True)
        assert (second.returncode, contents()) == (2, {})
        assert "Another run is writing to out" in second.stderr
    assert command(*VOCABULARY).status == 0
