"""The staged writer: a result appears whole or not at all, and nothing of the user's is ever lost."""

import json
import os
import resource
import shutil
import signal
import stat
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

from tokenfields.errors import TokenfieldsError
from tokenfields.output.ownership import sealed_image, sealed_json, sealed_page
from tokenfields.output.staging import ResultFolder, SealedFiles, files_in, writing_to

OLD = {"config.json": b'{"old": 1}', "weights.bin": b"old", "gone.bin": b"old", "templates/a.jinja": b"old"}
NEW = {"config.json": b'{"new": 1}', "weights.bin": b"new", "added.bin": b"new"}
SEALED = {
    "a.html": lambda text: sealed_page(text.encode()),
    "a.png": lambda text: sealed_image(text.encode()),
    "a.json": lambda text: json.dumps(sealed_json({"text": text})).encode(),
}


def write(folder, files, **options):
    output = ResultFolder(folder, "prune", **options)
    with output.locked():
        for name, content in files.items():
            (output.new / name).parent.mkdir(exist_ok=True)
            (output.new / name).write_bytes(content)
        return output.commit()


def contents(folder):
    names = (name for name in files_in(folder) if not name.startswith((".tokenfields/", "tokenfields.json")))
    return {name: (folder / name).read_bytes() for name in names}


@pytest.fixture
def out(tmp_path):
    write(tmp_path / "out", OLD)
    return tmp_path / "out"


def test_a_run_replaces_the_earlier_one_and_leaves_the_users_files(out):
    (out / "notes.txt").write_text("mine")
    changes = write(out, NEW)
    assert contents(out) == NEW | {"notes.txt": b"mine"}
    assert sorted(os.listdir(out)) == sorted([*NEW, "notes.txt", "tokenfields.json"])
    assert changes.removed == ["gone.bin", "templates/a.jinja"]
    assert changes.replaced == ["config.json", "tokenfields.json", "weights.bin"]


@pytest.mark.parametrize("exclusive", [False, True])
@pytest.mark.parametrize("name", OLD)
def test_a_changed_file_is_never_lost(out, name, exclusive):
    (out / name).write_text("[2]")
    if exclusive or name in NEW:
        with pytest.raises(
            TokenfieldsError, match=f"{name} was not written by tokenfields, or may have been"
        ):
            write(out, NEW, exclusive=exclusive)
        assert contents(out) == OLD | {name: b"[2]"}
    else:
        write(out, NEW)
        assert contents(out) == NEW | {name: b"[2]"}


def test_a_file_that_is_changed_during_the_work_is_not_lost(out):
    output = ResultFolder(out, "prune")
    with output.locked():
        output.check(NEW)
        (out / "weights.bin").write_bytes(b"own")
        with pytest.raises(TokenfieldsError, match=r"weights\.bin was not"):
            output.write(NEW)
    assert contents(out) == OLD | {"weights.bin": b"own"}


@pytest.mark.parametrize("name", [".DS_Store", ".gitattributes", ".git/HEAD", "._weights.bin", "Thumbs.db"])
def test_clutter_neither_blocks_an_exclusive_folder_nor_is_lost(out, name):
    (out / name).parent.mkdir(exist_ok=True)
    (out / name).write_text("mine")
    write(out, NEW, exclusive=True)
    assert contents(out) == NEW | {name: b"mine"}


@pytest.mark.parametrize("name", ["adapter_config.json", "data/a.txt", "link", "broken link"])
def test_anything_else_blocks_an_exclusive_folder(out, name):
    if name.endswith("link"):
        (out / name).symlink_to(out.parent if name == "link" else "nowhere")
    else:
        (out / name).parent.mkdir(exist_ok=True)
        (out / name).write_text("mine")
    with pytest.raises(TokenfieldsError, match=f"{name} was not written"):
        ResultFolder(out, "prune", exclusive=True).check()
    assert os.path.lexists(out / name)


def test_a_link_to_an_equal_file_is_the_users(out):
    (out / "weights.bin").rename(out.parent / "moved.bin")
    (out / "weights.bin").symlink_to("../moved.bin")
    with pytest.raises(TokenfieldsError, match=r"weights\.bin was not"):
        write(out, NEW)


def test_the_record_cannot_name_a_file_outside_its_folder(out):
    shutil.copy(out / "gone.bin", out.parent / "mine.bin")
    record = json.loads((out / "tokenfields.json").read_bytes())
    for name in ("../mine.bin", str(out.parent / "mine.bin")):
        record["checksums"][name] = record["checksums"]["gone.bin"]
    (out / "tokenfields.json").write_text(json.dumps(record))
    write(out, NEW)
    assert (out.parent / "mine.bin").read_bytes() == b"old"


def test_one_command_never_removes_what_another_wrote(out):
    with pytest.raises(TokenfieldsError, match="holds what `tokenfields prune` wrote"):
        ResultFolder(out, "analyze").write({"tokens.csv": b""})
    assert contents(out) == OLD


def test_the_folder_itself_and_the_permissions_stay(out, monkeypatch):
    out.chmod(0o700)
    (out / "weights.bin").chmod(0o600)
    before = out.stat()
    monkeypatch.chdir(out)
    write(".", NEW)
    assert (out.stat().st_ino, out.stat().st_mode) == (before.st_ino, before.st_mode)
    assert stat.S_IMODE(Path("weights.bin").stat().st_mode) == 0o600
    assert Path("weights.bin").read_bytes() == b"new"


@pytest.mark.parametrize(
    ("place", "cause"),
    [
        ("loop", "Too many levels of symbolic links"),
        ("loop/inner", "Too many levels of symbolic links"),
        ("broken", "No such file"),
        ("file", "file is a file"),
        ("file/inner", "file is a file"),
    ],
)
def test_a_place_that_cannot_be_a_folder_is_named(tmp_path, place, cause):
    (tmp_path / "loop").symlink_to("loop")
    (tmp_path / "broken").symlink_to("nowhere")
    (tmp_path / "file").touch()
    for output in (ResultFolder(tmp_path / place, "prune"), SealedFiles(tmp_path / place / "a.html")):
        with pytest.raises(TokenfieldsError, match=f"Cannot write to .*{cause}"):
            output.check(["a.html"])
    assert sorted(os.listdir(tmp_path)) == ["broken", "file", "loop"]


@pytest.mark.parametrize("error", [KeyboardInterrupt, OSError])
def test_a_swap_that_fails_at_any_step_leaves_one_whole_run(out, monkeypatch, error):
    replace, found = Path.replace, []
    for failing in range(len(OLD) + len(NEW) + 2):
        steps, folder = iter(range(1000)), shutil.copytree(out, out.with_name(str(failing)))

        def fail_once(source, target, failing=failing, steps=steps):
            if next(steps) == failing:
                raise error
            return replace(source, target)

        monkeypatch.setattr(Path, "replace", fail_once)
        with pytest.raises(TokenfieldsError if error is OSError else error):
            write(folder, NEW)
        found.append(contents(folder))
        assert ResultFolder(folder, "prune").check() == {*found[-1], "tokenfields.json"}
        assert not (folder / ".tokenfields").exists()
    assert found == [OLD] * (len(OLD) + 1) + [NEW] * (len(NEW) + 1)


def test_a_swap_that_is_killed_at_any_step_shows_no_mixture_and_is_put_right(out, monkeypatch):
    """What a kill would leave is a copy of the folder at that moment."""
    replace, moments = Path.replace, []

    def copying(source, target):
        moments.append(shutil.copytree(out, out.with_name(str(len(moments)))))
        return replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", copying)
        write(out, NEW)
    assert len(moments) == len(OLD) + len(NEW) + 2
    for moment in moments:
        assert "config.json" not in contents(moment) or contents(moment) == OLD
        ResultFolder(moment, "prune").check()
        assert contents(moment) in (OLD, NEW)
        assert not (moment / ".tokenfields").exists()


def test_the_next_run_clears_up_after_one_that_was_killed(out):
    script = (
        "import os, sys; from tokenfields.output.staging import ResultFolder\n"
        "output = ResultFolder(sys.argv[1], 'prune')\n"
        "with output.locked():\n"
        "    output.scratch.mkdir()\n"
        "    for folder in (output.new, output.scratch): (folder / 'half.bin').write_text('half')\n"
        "    os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", script, out]).returncode == -signal.SIGKILL
    assert len(list(out.rglob("half.bin"))) == 2
    write(out, NEW)
    assert sorted(os.listdir(out)) == sorted([*NEW, "tokenfields.json"])


def test_a_failed_write_names_its_cause_whichever_library_made_it(out):
    output, limits = ResultFolder(out, "prune"), resource.getrlimit(resource.RLIMIT_FSIZE)
    writers = (
        lambda path: path.write_bytes(bytes(1 << 24)),
        lambda path: save_file({"a": np.zeros(1 << 24, np.uint8)}, path),
    )
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 23, limits[1]))
    try:
        for writer in writers:
            refusal = pytest.raises(TokenfieldsError, match=r"^Cannot write to .*out: File too large\.$")
            with refusal, output.locked(), writing_to(out):
                writer(output.new / "weights.bin")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(out) == OLD
    assert not (out / ".tokenfields").exists()


@pytest.mark.parametrize("name", SEALED)
def test_a_sealed_file_is_replaced_only_while_it_is_as_we_wrote_it(tmp_path, name):
    file, seal = tmp_path / "new" / name, SEALED[name]
    for text in ("first", "second"):
        SealedFiles(file).write({name: seal(text)})
    assert (os.listdir(file.parent), file.read_bytes()) == ([name], seal("second"))
    for edited in (seal("second").replace(b"second", b"edited"), seal("second") + b"more", b"[]", b""):
        file.write_bytes(edited)
        with pytest.raises(TokenfieldsError, match="may have been changed since"):
            SealedFiles(file).write({name: seal("third")})
        assert (os.listdir(file.parent), file.read_bytes()) == ([name], edited)


def test_two_files_in_one_folder_can_be_written_at_once(tmp_path):
    script = "from tokenfields.output.staging import Path, SealedFiles; SealedFiles(Path({!r})).check([])"
    with SealedFiles(tmp_path / "a.html").locked():
        runs = [
            subprocess.run([sys.executable, "-c", script.format(name)], cwd=tmp_path, capture_output=True)
            for name in ("b.html", "a.html")
        ]
    assert (runs[0].returncode, b"Another run is writing to a.html" in runs[1].stderr) == (0, True)
