"""Labels in a file of their own."""

import csv
import io
import json

import numpy as np
import pytest

from tokenfields.errors import TokenfieldsError
from tokenfields.tables import read_table
from tokenfields.tables.labels import LabelsFile
from tokenfields.tables.pairing import read_pair

WORDS = ("the", " cat", "007", "NA", "a,b", "é")
AWKWARD = ('"', '"hi"', ",", "", " ", "#", "[", "1,000", "]")
VECTORS = b"1\t0\t0\n0\t1\t0\n0\t0\t1\n-1\t0\t0\n0\t-1\t0\n0\t0\t-1.5\n"


def lines(items, end="\n"):
    return "".join(f"{item}{end}" for item in items)


def written(rows, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    return text.getvalue()


def as_npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def read(content, count):
    return LabelsFile(content.encode() if isinstance(content, str) else content, "m.tsv").read(count)


FORMS = {
    "one a line": lambda labels: lines(labels),
    "windows": lambda labels: lines(labels, "\r\n").encode("utf-16"),
    "no last line break": lambda labels: "\n".join(labels),
    "under a header": lambda labels: lines(["Word", *labels]),
    "projector's columns": lambda labels: "Word\tFrequency\n" + lines(f"{t}\t9" for t in labels),
    "unknown headings": lambda labels: "Rang\tMot\n" + lines(f"{k}\t{t}" for k, t in enumerate(labels)),
    "sentencepiece": lambda labels: lines(f"{t}\t-{k}.5" for k, t in enumerate(labels)),
    "ids first": lambda labels: lines(f"{k}\t{t}" for k, t in enumerate(labels)),
    "one column of CSV": lambda labels: written([t] for t in labels),
    "all quoted": lambda labels: written(([t] for t in ["label", *labels]), quoting=csv.QUOTE_ALL),
    "pandas": lambda labels: written([["", "token"], *enumerate(labels)]),
    "pandas, unnamed": lambda labels: written([["", "0"], *enumerate(labels)]),
    "pandas, tabs": lambda labels: written([["", "token"], *enumerate(labels)], delimiter="\t"),
    "by id": lambda labels: written([["id", "label"], *list(enumerate(labels))[::-1]], delimiter=";"),
    "JSON": lambda labels: json.dumps(labels, indent=1),
    "JSON under a key": lambda labels: json.dumps({"tokens": labels}),
    "vocab.json": lambda labels: json.dumps({t: labels.index(t) for t in sorted(labels)}),
    "id2label": lambda labels: json.dumps(dict(list(enumerate(labels))[::-1])),
    "npy": lambda labels: as_npy(np.array(labels)),
}


@pytest.mark.parametrize("labels", [WORDS, AWKWARD], ids=["words", "awkward"])
@pytest.mark.parametrize("form", FORMS)
def test_labels_come_in_as_written(form, labels):
    assert read(FORMS[form](labels), len(labels)).labels == labels


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("count", [5, 9])
def test_counts_that_differ_are_both_named(form, count):
    with pytest.raises(TokenfieldsError, match=f"^There are {count} rows, and m.tsv has 6 labels"):
        read(FORMS[form](WORDS), count)


@pytest.mark.parametrize("form", ["projector's columns", "pandas", "pandas, unnamed", "unknown headings"])
def test_a_header_does_not_stand_in_for_a_missing_label(form):
    with pytest.raises(TokenfieldsError, match=r"7 rows, and m\.tsv has 6 labels"):
        read(FORMS[form](WORDS), 7)


@pytest.mark.parametrize(
    ("text", "labels", "remark"),
    [
        ("word\ncat\n", ("word", "cat"), "the first row, “word”, taken as a label"),
        ("a\n\nb\n\n", ("a", "b"), "ignored empty rows"),
        ("a\n  \nb\n", ("a", "b"), "ignored empty rows"),
        ("sep=|\nid|label\n0|a\n \n1|b\n", ("a", "b"), "column label"),
        ("id, label\n0, a\n1,  b\n", ("a", " b"), "ignored the space after each delimiter"),
        ("id,label\n0, a\n1, b\n", (" a", " b"), "column label"),
        ("7\n2\n7\n", ("7", "2", "7"), "labels from m.tsv"),
        ("Index\tLabel\n0\t7\n1\t2\n", ("7", "2"), "column Label, ignored column Index"),
        ("pos\tword\nnoun\tcat\nverb\tsat\n", ("cat", "sat"), "column word, ignored column pos"),
        ("cat\tnoun\nsat\tverb\n", ("cat", "sat"), "column 1, ignored column 2"),
        ('"hi"\nthere\n', ('"hi"', "there"), "labels from m.tsv"),
        ("Paris, France\nRome, Italy\n", ("Paris, France", "Rome, Italy"), "labels from m.tsv"),
    ],
)
def test_the_remark_says_how_a_file_was_understood(text, labels, remark):
    found = read(text, len(labels))
    assert found.labels == labels
    assert remark in found.remark


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"\x89PNG", "an image"),
        (b"id,label\n0,\n1,\n", "Column label is empty"),
        (b"id,freq\n0,0.5\n1,0.25\n", "No column holds text"),
        (b'{"a": 0, "b": 5}', "ids 0, 1, 2"),
        (b'["a", null]', "row 2 is None"),
        (b'["a", "b", "c', "cut off"),
        (b"a\t1\nb\t2\nc\n", "Row 3 does not have 2 columns"),
        (as_npy(np.ones(2)), "dtype=str"),
        (as_npy(np.array(["a", None])), "pickled"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_its_cause(content, cause):
    with pytest.raises(TokenfieldsError, match=f"^The labels in m.tsv cannot be read.*{cause}"):
        read(content, 2)


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("form", [*FORMS, "beside figures"])
def test_two_files_come_in_either_order(form, step):
    figures = "word\tu\tv\tq\n" + lines(f"{t}\t0.5\t0.25\t{k}.5" for k, t in enumerate(WORDS))
    content = FORMS[form](WORDS) if form in FORMS else figures
    files = [(VECTORS, "v.tsv"), (content.encode() if isinstance(content, str) else content, "m.tsv")]
    table, name = read_pair(files[::step])
    assert (name, table.labels, table.rows[-1].tolist()) == ("v.tsv", WORDS, [0, 0, -1.5])
    assert table.summary.startswith("6 tokens, points in 3-D; labels from m.tsv")


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        (VECTORS, VECTORS, "a and b are not one file of rows and one of labels"),
        (b"x\ny\n", b"x\ny\n", "a and b both hold labels"),
        (b"x\ny\n", b"1,2,3\n4,nan,6\n", "b: Row 2"),
        (b"x\ny\n", VECTORS, "b: There are 6 rows, and a has 2 labels"),
        (b"\x89PNG", VECTORS, "The labels in a cannot be read. This is an image"),
    ],
)
def test_two_files_that_do_not_belong_together(first, second, cause):
    with pytest.raises(TokenfieldsError, match=cause):
        read_pair([(first, "a"), (second, "b")])


def as_npz(**arrays):
    np.savez(file := io.BytesIO(), **arrays)
    return file.getvalue()


POINTS = [[1, 0, 0], [0, 2, 0]]
ROW_FILES = {
    "npy": as_npy(np.array(POINTS)),
    "npy records": as_npy(np.array([(1, 0, 0), (0, 2, 0)], [(axis, "i4") for axis in "xyz"])),
    "npz": as_npz(rows=POINTS),
    "JSON rows": json.dumps(POINTS, indent=1).encode(),
    "JSON records": json.dumps([dict(zip("xyz", p, strict=True)) for p in POINTS], indent=1).encode(),
    "JSON arrays": json.dumps({"rows": POINTS}, indent=1).encode(),
    "word2vec": b"2 3\nold 1 0 0\nones 0 2 0\n",
    "under many comments": b"# Saved by my script.\n" * 20 + b"1 0 0\n0 2 0\n",
}


@pytest.mark.parametrize("form", ROW_FILES)
def test_rows_in_any_format_take_labels(form):
    table, _ = read_pair([(b"a\nb\n", "m"), (ROW_FILES[form], "v")])
    assert (table.labels, table.rows.tolist()) == (("a", "b"), POINTS)


def test_labels_show_that_a_wide_matrix_is_not_transposed():
    matrix = as_npy(np.ones((6, 40)))
    with pytest.raises(TokenfieldsError, match=r"transposed.* give their labels"):
        read_table(matrix, wide=True)
    table = read_table(matrix, wide=True, labels=LabelsFile(lines(WORDS).encode(), "m"))
    assert table.labels == WORDS
    assert "transposed" not in table.summary
