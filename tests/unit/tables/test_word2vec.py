"""word2vec's text, and the neighbouring formats that are refused."""

import numpy as np
import pytest
from unit.tables.table_files import LABELS, ROWS, lines, read, refusal

TOKENS = [
    "ice cream",
    "",
    " ",
    " the",
    "the ",
    '""',
    '"',
    '"a b"',
    "a\tb",
    "top 10",
    "v 2.0",
    "# note",
    "\xa0",
    "7",
]
TEMPLATE = "{t} {0} {1} {2} {3}"


@pytest.mark.parametrize("token", TOKENS)
@pytest.mark.parametrize("ending", ["\n", " \n", "\r\n"])
def test_a_label_is_as_written(token, ending):
    for row in (0, 2, 4):
        labels = (*LABELS[:row], token, *LABELS[row + 1 :])
        table = read(("5 4\n" + lines(TEMPLATE, ROWS, labels)).replace("\n", ending))
        assert (table.labels, table.rows.tolist()) == (labels, ROWS)


@pytest.mark.parametrize(
    "labels", [(" a", " b", " c", " d", "e"), ("a b", "c d", "e f", "g h", "i j"), tuple("31245")]
)
def test_labels_that_are_all_odd(labels):
    assert read("5 4\n" + lines(TEMPLATE, ROWS, labels)).labels == labels


def test_a_wide_file():
    text = f"{len(TOKENS)} 100\n" + "".join(f"{token}{f' {i}.5' * 100}\n" for i, token in enumerate(TOKENS))
    table = read(text, wide=True)
    assert table.labels == tuple(TOKENS)
    assert table.rows.tolist() == [[i + 0.5] * 100 for i in range(len(TOKENS))]


@pytest.mark.parametrize(
    "template", ["{t:8} {0:7} {1:7} {2:7} {3:7}", "{t:8} {0} {1} {2} {3}", "{t}, {0}, {1}, {2}, {3}"]
)
def test_padding_and_other_delimiters_are_no_part_of_a_label(template):
    table = read("5 4\n" + lines(template, ROWS))
    assert (table.labels, table.rows.tolist()) == (LABELS, ROWS)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("sat -2.5 ", "sat ", "Row 4 needs a token and 4 numbers"),
        ("sat -2.5 ", "sat nan ", "Row 4, column 2 holds NaN"),
        ("cream 0.5 ", "cream ", "Row 2, column 2 holds “cream”"),
        ("5 4\n", "6 4\n", "announces 6 tokens, but 5 follow"),
        ("5 4\n", "5 3\n", "Row 1 has 2 columns"),
    ],
)
def test_a_damaged_file_is_refused(old, new, message):
    text = "5 4\n" + lines(TEMPLATE, ROWS, ("ice cream", *LABELS[1:]))
    assert message in refusal(text.replace(old, new))


@pytest.mark.parametrize("ending", [b"\n", b""])
def test_the_binary_format_is_named(ending):
    rows = b"".join(b"w " + np.array(row, "<f4").tobytes() + ending for row in ROWS)
    assert "word2vec's binary format. Save it as text" in refusal(b"5 4\n" + rows)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"GGUF\3\0\0\0", "Give the file to `tokenfields analyze`"),
        (b"MATLAB 5.0 MAT-file Platform: posix\0\1IM", "a MATLAB .mat file"),
        (b"\x1f\x8b\x08\0", "Unpack it with gunzip"),
        ("5 2\n" + lines("{t} {0} {1}"), "add a third column of zeros"),
    ],
)
def test_other_formats_get_advice_of_their_own(content, message):
    assert message in refusal(content)
