"""Every stored field is changed in turn, and `verify` must notice."""

import copy
import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from support.checkpoints import analyzed

from tokenfields import load_head
from tokenfields.errors import TokenfieldsError
from tokenfields.models.analysis.verify import verify_analysis
from tokenfields.models.reachability.proofs import METHODS

RUNS = Path(__file__).parents[3] / "fixtures" / "runs"
HEAD = load_head(RUNS / "rows.npz", norm="layernorm")
# With no checksums, as version 1.0 wrote it, and with them.
OLD, NEW = "model-v1", "model-checksums-v1"


def arrays_of(folder):
    with np.load(folder / "proofs.npz") as archive:
        return dict(archive)


def rows_of(folder):
    with (folder / "tokens.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def write_rows(folder, rows):
    with (folder / "tokens.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_ALL).writerows(rows)


def passes(folder):
    """Anything but a pass or a refusal fails the test."""
    try:
        return bool(verify_analysis(folder, HEAD))
    except TokenfieldsError:
        return False


@pytest.fixture(params=[OLD, NEW, "model-checksums-v2"])
def folder(request, tmp_path):
    return shutil.copytree(RUNS / request.param, tmp_path / request.param)


def test_a_folder_holds_however_its_files_are_written_again(folder, monkeypatch):
    assert set(arrays_of(folder)["method"]) == set(range(1, len(METHODS))), "every kind of proof"
    write_rows(folder, rows_of(folder))
    np.savez_compressed(folder / "proofs.npz", **arrays_of(folder))
    manifest = json.loads((folder / "analysis.json").read_bytes())
    (folder / "analysis.json").write_text(json.dumps(manifest, indent=2, sort_keys=True))
    monkeypatch.chdir(RUNS)
    # Format 2 names no path, and only the computer that wrote it remembers one.
    counts = verify_analysis(folder, HEAD) if folder.name.endswith("v2") else verify_analysis(folder)
    assert counts == {verdict: [row[6] for row in rows_of(folder)].count(verdict) for verdict in counts}


def other(value):
    """A value of the same type that means something else."""
    if isinstance(value, bool):
        return not value
    if isinstance(value, int | float):
        return value + 1 if isinstance(value, int) else value * 1.01 + 0.01
    return 1 if value is None else value + "x"


@pytest.mark.slow
def test_every_column_of_the_token_table(folder):
    rows, missed = rows_of(folder), set()
    one_of_each_proof = {row[9]: place for place, row in enumerate(rows) if place}
    for column, name in enumerate(rows[0]):
        for place in one_of_each_proof.values():
            cell, changed = rows[place][column], copy.deepcopy(rows)
            try:
                changed[place][column] = json.dumps(other(json.loads(cell or "null")))
            except ValueError:
                changed[place][column] = other(cell)
            write_rows(folder, changed)
            missed |= {name} if passes(folder) else set()
    assert missed == ({"kind", "mass"} if folder.name == OLD else set())


def leaves(value, path=()):
    """Of each list, the first entry stands for all."""
    if isinstance(value, dict) or (isinstance(value, list) and value):
        for key in value if isinstance(value, dict) else [0]:
            yield from leaves(value[key], (*path, key))
    else:
        yield path


@pytest.mark.slow
def test_every_field_of_the_manifest(folder):
    manifest, missed = json.loads((folder / "analysis.json").read_bytes()), set()
    for path in leaves(manifest):
        parent = changed = copy.deepcopy(manifest)
        for key in path[:-1]:
            parent = parent[key]
        parent[path[-1]] = ["x"] if parent[path[-1]] == [] else other(parent[path[-1]])
        (folder / "analysis.json").write_text(json.dumps(changed))
        missed |= {".".join(map(str, path[: 1 + (path[0] == "model")]))} if passes(folder) else set()
    # Only the checksums hold what describes the run, and what took the hidden states to measure.
    described = {
        "model.name",
        "model.revision",
        "model.licence",
        "model.family",
        "seed",
        "left_out",
        "warnings",
    }
    measured = {"calibration", "pruning", "scale_mass", "flip_angles", "keep", "slices"}
    assert missed == (described | measured if folder.name == OLD else set())


def changed_arrays(array):
    """Each of these is false, where the array bears on a verdict."""
    if array.dtype.kind == "U":
        return [np.char.add(array, "x")]
    whole = array.astype(np.int64) if array.dtype.kind == "u" else array
    steps = 1 + np.arange(whole.size).reshape(whole.shape) % 3  # a LayerNorm would not see equal ones
    return [whole + steps, -whole - steps, whole * 0 + 10**6]


def test_every_array_of_the_proofs(folder):
    arrays, missed = arrays_of(folder), set()
    for name, array in arrays.items():
        broken = [array[:-1] if array.ndim else array[None], array.astype("S9")]
        broken += [array * np.nan] if array.dtype.kind in "fiu" else []
        for changed in (*changed_arrays(array), *broken, None):
            kept = {key: value for key, value in (arrays | {name: changed}).items() if value is not None}
            np.savez(folder / "proofs.npz", **kept)
            missed |= {name} if passes(folder) else set()
    place = {
        "fingerprint",
        "search_tried",
        "search_best",
        "search_swept",
    }  # only a resumed search reads these
    assert missed == (place if folder.name == OLD else set())


@pytest.mark.parametrize("method", METHODS[1:])
@pytest.mark.parametrize(
    "change", [lambda m: 0.5 * abs(m) + 1e-3, lambda m: 100 * m - 1e-3, lambda m: np.nan]
)
def test_a_margin_that_is_false_in_every_file_alike(tmp_path, method, change):
    folder = shutil.copytree(RUNS / OLD, tmp_path / "run")
    arrays, rows = arrays_of(folder), rows_of(folder)
    token = np.flatnonzero(arrays["method"] == METHODS.index(method))[0]
    margin = arrays["margin"][token] = change(arrays["margin"][token])
    rows[token + 1][7] = f"{margin:.6g}"
    np.savez(folder / "proofs.npz", **arrays)
    write_rows(folder, rows)
    with pytest.raises(TokenfieldsError, match=rf"do not hold for this model: tokens {token}\."):
        verify_analysis(folder, HEAD)


@pytest.mark.parametrize("rival", [39, 38, -1, -2, 40])
@pytest.mark.parametrize("copy_is_proved", [True, False])
def test_a_token_is_no_mixture_of_its_own_row(tmp_path, rival, copy_is_proved):
    """Row 39 is a copy of row 38, which is reachable."""
    folder = shutil.copytree(RUNS / OLD, tmp_path / "run")
    arrays, rows = arrays_of(folder), rows_of(folder)
    assert [rows[39][6], rows[40][6]] == ["reachable", "tied"]
    arrays["method"][38], arrays["margin"][38] = METHODS.index("mixture"), 0
    rows[39][6], rows[40][6] = "unreachable", "unreachable"
    if not copy_is_proved:
        arrays["method"][39], arrays["margin"][39], arrays["first"][39], rows[40][6] = (
            0,
            np.nan,
            39,
            "undecided",
        )
    added = {
        "certificate_ids": 38,
        "certificate_starts": len(arrays["rivals"]) + 1,
        "rivals": rival,
        "weights": 1,
    }
    np.savez(
        folder / "proofs.npz", **arrays | {key: np.append(arrays[key], new) for key, new in added.items()}
    )
    write_rows(folder, rows)
    with pytest.raises(
        TokenfieldsError, match=r"tokens 38\." if 0 <= rival < 40 else "rivals .* out of range"
    ):
        verify_analysis(folder, HEAD)


@pytest.mark.parametrize("name", sorted(path.name for path in (RUNS / NEW).iterdir()))
def test_a_file_that_is_cut_off_garbled_or_gone(tmp_path, monkeypatch, name):
    monkeypatch.chdir(RUNS)
    folder = shutil.copytree(RUNS / NEW, tmp_path / "run")
    content = (folder / name).read_bytes()
    middle = len(content) // 2
    for damaged in (
        b"",
        b"[]",
        b"{}",
        content[:middle],
        content[:middle] + b"\xff" * 8 + content[middle + 8 :],
    ):
        (folder / name).write_bytes(damaged)
        with pytest.raises(TokenfieldsError):
            verify_analysis(folder)
    (folder / name).unlink()
    assert passes(folder) == (name == "tokenfields.json")


@pytest.mark.parametrize("key", ["location", "revision", "layout", "matrix", "gain"])
@pytest.mark.parametrize(
    "value", ["x", 7, {"norm": "rmsnorm"}, {"logit_scale": "x"}, [1, 2, 3, 4, 5]], ids=str
)
def test_a_false_origin_never_gives_a_traceback(tmp_path, monkeypatch, key, value):
    monkeypatch.chdir(RUNS)
    folder = shutil.copytree(RUNS / OLD, tmp_path / "run")
    origin = json.loads((folder / "source.json").read_bytes())
    (folder / "source.json").write_text(json.dumps(origin | {key: value}))
    if key in ("revision", "matrix"):  # a table has no revision, and any true value says that it is a table
        assert verify_analysis(folder)["tied"] == 1
    else:
        with pytest.raises(TokenfieldsError):
            verify_analysis(folder)


@pytest.mark.parametrize("gap", np.geomspace(1e-15, 1e-11, 13))
def test_of_two_nearly_equal_winners_one_is_reachable(tmp_path, gap):
    rows = np.vstack([np.eye(6), -np.eye(6), np.eye(1, 6) + gap * np.eye(1, 6, 1)])
    np.save(tmp_path / "rows.npy", rows)
    analyzed(tmp_path / "rows.npy", tmp_path / "out", norm="rmsnorm", area_samples=9)
    assert verify_analysis(tmp_path / "out")["unreachable"] == 0
