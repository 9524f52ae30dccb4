"""`--labels`, and what the command says about a head's own β."""

import csv
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file
from unit.cli.test_mistakes import check_refused

from tokenfields.cli.flags import with_labels
from tokenfields.explorer.files.library import read_additions

WORDS = [f"word {k}" for k in range(12)]


@pytest.fixture
def files(command):
    np.savetxt("vectors.tsv", np.random.default_rng(0).normal(size=(12, 4)), delimiter="\t")
    Path("metadata.tsv").write_text("\n".join(WORDS))
    wide = np.vstack([np.eye(6), -np.eye(6)])
    np.save("wide.npy", wide)
    save_file({"lm_head.weight": wide}, "wide.safetensors")


pytestmark = pytest.mark.usefixtures("files")


def test_a_file_and_its_link_take_labels(command):
    report = command.report("vectors.tsv", "--labels", Path("metadata.tsv").absolute())
    assert [token["label"] for token in report["tokens"]] == WORDS
    link = f"#v=1&vocab={report['settings']['vocab']}&beta={report['settings']['beta']}"
    assert (
        command.report(link, "--add", "vectors.tsv", "--labels", "metadata.tsv")["tokens"] == report["tokens"]
    )


@pytest.mark.parametrize("matrix", ["wide.npy", "wide.safetensors"])
def test_a_bare_wide_matrix_takes_labels(command, matrix):
    result = command("analyze", matrix, "--labels", "metadata.tsv", "--area-samples", "100", "-o", "out")
    assert (result.status, "labels from metadata.tsv" in result.out + result.err) == (0, True)
    with open("out/tokens.csv", encoding="utf-8", newline="") as file:
        assert [row["label"] for row in csv.DictReader(file)] == WORDS
    assert command("verify", "out").status == 0


def test_a_page_is_built_with_labels_and_opens_on_the_heads_own_beta():
    added = read_additions(with_labels([Path("vectors.tsv")], [Path("metadata.tsv")]))
    source, _ = added.tables[added.opening["vocab"]]
    assert (list(source.labels), source.defaults, added.opening["beta"]) == (WORDS, {}, 2)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("analyze octahedron.csv --labels metadata.tsv", "There are 7 rows, and metadata.tsv has 12 labels"),
        ("analyze vectors.tsv --labels absent.tsv", "absent.tsv: The file cannot be read"),
        ("analyze vectors.tsv --labels tokens.csv -o .", "would overwrite tokens.csv"),
        ("analyze toy --labels metadata.tsv", "--labels goes with a file of rows"),
        ("analyze some/model --labels metadata.tsv", "--labels goes with a file of rows"),
        ("build --labels metadata.tsv", "1 of --labels and 0 of --add"),
        ("build --add head.json --add vectors.tsv --labels metadata.tsv", "1 of --labels and 2 of --add"),
        ("build --add octahedron.csv --labels metadata.tsv", "There are 7 rows, and metadata.tsv has 12"),
        ("build --add vectors.tsv --labels absent.tsv", "no file or folder called absent.tsv"),
        ("build --add . --labels metadata.tsv", "can label only a file of rows"),
    ],
)
def test_a_mistake_is_named(command, line, cause):
    Path("tokens.csv").write_text("\n".join(WORDS))
    check_refused(command(*line.split()), cause)


def test_the_summary_names_a_heads_own_beta(command):
    assert "β = 2, the head's own" in command("analyze", "head.json").out
    assert "β = 3; --beta 2 gives the head's own" in command("analyze", "head.json", "--beta", "3").out
    assert "own" not in command("analyze", "octahedron.csv").out.replace("down", "")


def test_a_table_with_pruned_rows_is_pointed_out(command):
    command.report("toy", "--prune", "0.25", "-o", "out")
    assert "marks 16 tokens as pruned" in command("analyze", "out/tokens.csv").err
