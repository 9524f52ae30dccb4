"""Bytes become text, and labels are only ever text. These tests run in the page's Python too."""

import csv
import io
import re

import numpy as np
import pytest
from support.labels import random_labels

from tokenfields.errors import TokenfieldsError
from tokenfields.text import (
    decode,
    from_spreadsheet_safe,
    spreadsheet_safe,
    terminal_safe,
    visible,
    write_csv,
)

ENCODINGS = ["utf-8", "utf-8-sig", *(f"utf-{bits}{end}" for bits in (16, 32) for end in ("", "-le", "-be"))]
TEXTS = {
    "short": "café,1,2,3\n",
    "prose": "Über den Fluß führt eine Brücke, und “der Zoll” kostet 3 €.\r\n" * 9,
    "one accent far from the start": "the,0.5,-1.25,2.0\n" * 20_000 + "é,1,2,3\n" + "a,1,2,3\n" * 999,
    "mentions another encoding": "# charset=windows-1252\ncafé,1,2,3\n",
}


@pytest.mark.parametrize("codec", ENCODINGS)
@pytest.mark.parametrize("name", TEXTS)
def test_decode_gives_the_text(name, codec):
    assert decode(TEXTS[name].encode(codec), "a.txt") == TEXTS[name]


@pytest.mark.parametrize("text", ["", "a", "plain words\n", "Ã© Ġthe âĢ", "猫が座った。"], ids=ascii)
def test_ascii_and_text_that_looks_garbled_are_utf_8(text):
    assert decode(text.encode(), "a.txt") == text


def test_a_repeated_byte_order_mark_is_dropped():
    assert decode("\ufeffthe cat\n".encode("utf-8-sig"), "a.txt") == "the cat\n"


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("the\ncafé\n".encode("cp1252"), "UTF-8 on line 2"),
        ("Москва".encode("cp1251"), "UTF-8 on line 1"),
        ("a\nb\n東京".encode("shift_jis"), "UTF-8 on line 3"),
        ("Déjà\n".encode("utf-8-sig") + b"\x92", "UTF-8 on line 2"),
        ("the\ncat".encode("utf-16")[:-1], "UTF-16-LE on line 2"),
    ],
    ids=["Windows-1252", "Windows-1251", "Shift JIS", "a stray byte", "cut off"],
)
def test_what_does_not_decode_is_refused_with_its_name_and_line(data, cause):
    with pytest.raises(TokenfieldsError, match=f"^a.txt is not valid {cause}. Save it as UTF-8"):
        decode(data, "a.txt")


@pytest.mark.parametrize(
    ("label", "cell"),
    [
        *((label, label) for label in ("the", " the", "'s", "a=b", "", "\\n")),
        *((label, "'" + label) for label in ("=1+1", "+1", "-x", "@SUM(A1)", " =1", "\tx", "\rx", "'=x")),
        ("a;=1", "a;'=1"),
        ("\ud800", "\\ud800"),
    ],
)
def test_spreadsheet_safe(label, cell):
    assert spreadsheet_safe(label) == cell


def test_spreadsheet_safe_is_reversible():
    labels = random_labels(20_000)
    assert tuple(from_spreadsheet_safe(spreadsheet_safe(label)) for label in labels) == labels


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
def test_no_cell_is_a_formula_whichever_delimiter_the_spreadsheet_expects(delimiter):
    for label in random_labels(2000):
        text = write_csv(["id", "label"], [[0, label]])
        for row in csv.reader(io.StringIO(text, newline=""), delimiter=delimiter):
            assert not any(re.match(r" *[-=+@]", cell) for cell in row), label


def test_write_csv_leaves_numbers_as_numbers():
    row = [np.int32(-1), np.float64(-0.1), 1e-300, True, np.False_, None, "-1", "a,b"]
    assert write_csv(["a"], [row]) == 'a\n-1,-0.1,1e-300,true,false,,\'-1,"a,b"\n'


def test_terminal_safe():
    assert terminal_safe("\x1b[31m\x9b\r\n\u202eé\ud800 👩‍🔬") == "\\x1b[31m\\x9b\\r\\n\\u202eé\\ud800 👩‍🔬"


@pytest.mark.parametrize(
    ("label", "shown"),
    [
        ("", "∅"),
        ("  ", "␣␣"),
        (" a b  ", "␣a b␣␣"),
        ("a\n\t", "a↵⇥"),
        ("\x00\r\udc80", "\\x00\\r\\udc80"),
        ("\xa0\u200b", "\\xa0\\u200b"),
        ("👩‍🔬", "👩‍🔬"),
    ],
    ids=ascii,
)
def test_visible(label, shown):
    assert visible(label) == shown
