"""Delimited text as people save it."""

import csv
import io

import pytest
from unit.tables.table_files import AWKWARD_LABELS, BIAS, GAIN, LABELS, POINTS, ROWS, lines, read, refusal

from tokenfields.errors import TokenfieldsError
from tokenfields.tables import read_table
from tokenfields.tables.labels import LabelsFile

BARE = lines("{0},{1},{2}")
BODY = lines("{t},{0},{1},{2}")
CLEAN = "token,x,y,z\n" + BODY
HEAD = "token,w0,w1,w2,w3\n" + lines("{t},{0},{1},{2},{3}", ROWS)
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
SAVETXT = lines("{0:.18e} {1:.18e} {2:.18e}")

LABELLED = {
    "clean": CLEAN,
    "no final newline": CLEAN.rstrip(),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "doubled cr": CLEAN.replace("\n", "\r\r\n"),
    "ctrl-z": CLEAN + "\x1a",
    "tabs": CLEAN.replace(",", "\t"),
    "tabs, decimal commas": SEMICOLONS.replace(";", "\t"),
    "spaces": CLEAN.replace(",", "   "),
    "spaces, decimal commas": SEMICOLONS.replace(";", " "),
    "aligned by tabs": "token\tx\ty\tz\n" + BODY.replace(",", "\t").replace("on\t", "on\t\t"),
    "semicolons": SEMICOLONS,
    "sep line": "sep=;\r\n" + SEMICOLONS,
    "sep line, colon": "sep=:\n" + CLEAN.replace(",", ":"),
    "quoted decimal commas": "token,x,y,z\n" + lines('{t},"{0}","{1}","{2}"').replace(".", ","),
    "all quoted": '"token","x","y","z"\n' + lines('"{t}","{0}","{1}","{2}"'),
    "header case": " Token ,X,Y,Z\n" + BODY,
    "own names": "Wort,a,b,c\n" + BODY,
    "title": "My vocabulary, run 3\n\n" + CLEAN,
    "padded title": "Tokens,5,,\n,,,\n" + CLEAN + ",,,\n,,,\n",
    "title without header": "My vocabulary\n" + BODY,
    "empty rows": "\n\n" + CLEAN.replace("\n", "\n \n"),
    "comments": "# seed 1, 2, 3\n" + CLEAN.replace("sat", "# halfway\nsat") + "# end\n",
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "trailing delimiters in rows": "token,x,y,z\n" + BODY.replace("\n", ",\n"),
    "margin": ",token,x,y,z\n" + lines(",{t},{0},{1},{2}"),
    "columns shuffled": "z,token,x,y\n" + lines("{2},{t},{0},{1}"),
    "pandas index": ",token,x,y,z\n" + lines("{i},{t},{0},{1},{2}"),
    "pandas index twice": ",Unnamed: 0,token,x,y,z\n" + lines("{i},{i},{t},{0},{1},{2}"),
    "pandas labels as index": ",0,1,2\n" + BODY,
    "pandas named index": "token,0,1,2\n" + BODY,
    "pandas printed": "  token x y z\n" + lines("{i} {t} {0} {1} {2}"),
    "R row names": '"x" "y" "z"\n' + lines('"{t}" {0} {1} {2}'),
    "id column": "id,token,x,y,z\n" + lines("1{i},{t},{0},{1},{2}"),
    "token ids beside text": "token,text,x,y,z\n" + lines("{i},{t},{0},{1},{2}"),
    "rows out of id order": "id,token,x,y,z\n"
    + "".join(sorted(lines("{i},{t},{0},{1},{2}").splitlines(True))[::-1]),
    "other columns": "token,count,x,y,z,note\n" + lines("{t},7,{0},{1},{2},fine"),
    "headerless": BODY,
    "headerless, label last": lines("{0},{1},{2},{t}"),
    "headerless, index": lines("{i},{t},{0},{1},{2}"),
    "word2vec": "5 3\n" + lines("{t} {0} {1} {2} "),
    "padded": "x, y, z, token\n" + lines("{0}, {1}, {2}, {t}"),
    "padded quotes": "x, y, z, token\n" + lines('{0}, {1}, {2}, "{t}"'),
    "padded on both sides": lines("{t} , {0} , {1} , {2}"),
    "markdown table": "| token | x | y | z |\n|---|--:|--:|--:|\n" + lines("| {t:5} | {0} | {1} | {2} |"),
    "markdown fence": f"```csv\n{CLEAN}```\n",
    "repeated header": CLEAN.replace("sat", "token,x,y,z\nsat"),
    "typographic minus": CLEAN.replace("-", "−"),
    "printed scalars": lines("{t},tensor({0}),np.float32({1}),{2}"),
}

UNLABELLED = {
    "bare": BARE,
    "savetxt": SAVETXT,
    "savetxt header": "# x y z\n" + SAVETXT,
    "savetxt header, other delimiter": "# x y z\n" + BARE,
    "savetxt header, commas": "# x,y,z\n" + BARE,
    "savetxt prose": "# head after 10 20 30 steps\n" + SAVETXT + "# done\n",
    "savetxt prose as wide as the table": "# tiny token head\n" + SAVETXT,
    "title": "Two words\n" + SAVETXT,
    "row commented out": BARE + "#1.5,2.5,3.5\n",
    "printed by NumPy": "[" + lines("[ {0}  {1} {2} ]").strip() + "]",
    "printed by PyTorch": "tensor([" + lines("[{0}, {1}, {2}],").strip(",\n") + "], requires_grad=True)\n",
    "fortran exponents": SAVETXT.replace("e", "D"),
    "pandas header": "0,1,2\n" + BARE,
    "pandas header and index": ",0,1,2\n" + lines("{i},{0},{1},{2}"),
    "filtered pandas index": ",x,y,z\n" + lines("1{i}5,{0},{1},{2}"),
    "headerless index": lines("{i},{0},{1},{2}"),
    "decimal commas": BARE.replace(",", ";").replace(".", ","),
}


@pytest.mark.parametrize("name", LABELLED)
def test_a_labelled_file_reads_like_the_clean_one(name):
    table = read(LABELLED[name])
    assert (table.rows.tolist(), table.labels, table.bias, table.gain) == (POINTS, LABELS, None, None)


@pytest.mark.parametrize("name", UNLABELLED)
def test_an_unlabelled_file_reads_like_the_clean_one(name):
    table = read(UNLABELLED[name])
    assert (table.rows.tolist(), table.labels, table.bias, table.gain) == (POINTS, None, None, None)


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_unicode_encodings(encoding, mark):
    table = read((mark + CLEAN.replace("cat", "猫🐈")).encode(encoding))
    assert (table.rows.tolist(), table.labels[1]) == (POINTS, "猫🐈")
    assert table.summary == "5 tokens, points in 3-D, labels from column token"


@pytest.mark.parametrize(
    "label",
    ["café".encode("cp1252"), "кот".encode("koi8-r"), "小狗".encode("gbk"), "é".encode() + b"\x92"],
    ids=["Windows-1252", "KOI8-R", "GBK", "a stray byte"],
)
def test_other_encodings_are_refused_with_the_files_name(label):
    with pytest.raises(TokenfieldsError, match=r"a\.csv: .* not valid UTF-8 on line 3\. Save it as UTF-8"):
        read_table(CLEAN.encode().replace(b"cat", label), "a.csv")
    with pytest.raises(TokenfieldsError, match=r"b\.txt .* not valid UTF-8 on line 2\. Save it as UTF-8"):
        read_table(b"1,2,3\n4,5,6\n", labels=LabelsFile(b"the\n" + label, "b.txt"))


def test_a_label_may_be_longer_than_the_limit_of_csv_which_stays_as_it_was():
    limit = csv.field_size_limit()
    assert read(CLEAN.replace("cat", "a" * (limit + 1))).labels[1] == "a" * (limit + 1)
    assert csv.field_size_limit() == limit


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("first", [True, False])
def test_labels_survive_exactly(delimiter, header, first):
    rows = [[label, 0.5, index + 0.5, -1.5] for index, label in enumerate(AWKWARD_LABELS)]
    rows = [["token", "x", "y", "z"]] * header + rows
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter).writerows(row if first else row[1:] + row[:1] for row in rows)
    assert read(buffer.getvalue()).labels == AWKWARD_LABELS


@pytest.mark.parametrize(
    "labels",
    [
        ("#", "##s", "##ing", "%", "//"),
        ("[CLS]", "[SEP]", "a", "b", "c"),
        ("[", "]", "{", "}", "("),
        ("{}", "a", "b", "c", "d"),
        ("0", "1", "2", "3", "+"),
        ("007", "008", "009", "010", "011"),
        ("NA", "null", "None", "nan", "N/A"),
        ("x", "y", "z", "w", "token"),
        ("%", "#", "a", "b", "1.0"),
        ('"', "a", "b", "c", "d"),
        ('"', "a", '."', "c", "d"),
    ],
)
@pytest.mark.parametrize("delimiter", [",", "\t", " "])
def test_unquoted_labels_without_a_header(labels, delimiter):
    table = read(lines(delimiter.join(["{t}", "{0}", "{1}", "{2}"]), labels=labels))
    assert (table.labels, table.rows.tolist()) == (labels, POINTS)


def test_numeric_labels():
    numbers = ("101", "7", "2054", "12", "3")
    assert read("label,x,y,z\n" + lines("{t},{0},{1},{2}", labels=numbers)).labels == numbers
    table = read(lines("{t},{0},{1},{2},{3}", ROWS, numbers))
    assert (table.labels, table.rows.tolist()) == (numbers, ROWS)


@pytest.mark.parametrize(
    "header", ["w0,w1,w2,w3", "x,y,z,w", "w,x,y,z", "a,b,c,d", "0,1,2,3", "Dim 1,Dim 2,Dim 3,Dim 4"]
)
def test_four_columns_are_head_rows(header):
    table = read(f"{header},Bias\n" + lines("{0},{1},{2},{3},{b}", ROWS))
    assert (table.rows.tolist(), table.bias.tolist()) == (ROWS, BIAS)
    assert table.summary == "5 tokens, d = 4, bias from column Bias"


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("1,2,3", [[1, 2, 3]]),
        ("0,1,2,3\n", [[0, 1, 2, 3]]),
        ("0 0 1\n1 0 0\n2 1 0\n", [[0, 0, 1], [1, 0, 0], [2, 1, 0]]),
        ("x,y,z\n0,1,2\n3,4,5\n", [[0, 1, 2], [3, 4, 5]]),
        ("1,0,0,0\n0,1,0,0\n0,0,1,0\n", [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0]]),
        ("1,234;2,345;3,456\n", [[1.234, 2.345, 3.456]]),
        ("+1.,.5,1E2\n", [[1, 0.5, 100]]),
    ],
)
def test_small_and_whole_numbered_tables(text, rows):
    assert read(text).rows.tolist() == rows


@pytest.mark.parametrize(
    "text",
    [
        "# gain: 1 0.5 2 1.25\n" + HEAD,
        "# Gain = [1, 0.5, 2, 1.25],,\n" + HEAD,
        HEAD + "#gain:1,0.5,2,1.25\n",
        ("# gain: 1,0.5,2,1.25\n" + HEAD).replace(",", ";").replace(".", ","),
        ("# gain: 1,0.5,2,1.25\n" + HEAD).replace(",", " "),
        "".join(f"{line},{g}\n" for line, g in zip(HEAD.splitlines(), ["gain", *GAIN, ""], strict=True)),
    ],
)
def test_gain(text):
    table = read(text)
    assert (table.gain.tolist(), table.rows.tolist(), table.labels) == (GAIN, ROWS, LABELS)


def test_a_row_labelled_gain_is_a_token_and_the_summary_says_so():
    table = read(HEAD.replace("mat", "gain"))
    assert (table.gain, table.labels[-1]) == (None, "gain")
    assert "“gain” read as a token" in table.summary


def test_the_summary_names_what_was_ignored():
    text = "Run 3\n,token,w0,w1,w2,w3,note\n" + lines("{i},{t},{0},{1},{2},{3},fine", ROWS)
    assert read(text).summary == (
        "5 tokens, d = 4, labels from column token; "
        "ignored 1 line above the table, index column 1, column note"
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (" \n\n", "no rows"),
        ("token,x,y,z\n", "no rows"),
        (",0,1,2\n", "no rows"),
        ("some words\nand more\n", "row 2 reads “and more”"),
        (CLEAN.replace("0.125", "nan"), "Row 4, column y holds NaN"),
        (CLEAN.replace("0.125", "1e999"), "Row 4, column y holds an infinite value"),
        (CLEAN.replace("0.125", "1e200"), "Row 4, column y holds 1e+200, which is too large"),
        (CLEAN.replace("0.125", ""), "Row 4, column y is empty"),
        (CLEAN.replace("0.125", "1_0"), "Row 4, column y holds “1_0”, which is not a number"),
        (CLEAN.replace("0.125", "\x1b[2J"), "holds “\\x1b[2J”"),
        (CLEAN.replace("0.5,-1.25,2.0", ",,"), "Row 2, column x is empty"),
        (CLEAN.replace("cat", '"c\nat"').replace("0.125", "?"), "Row 5, column y"),
        ("nan,nan,nan\n" + BARE, "Row 1, column 1 holds NaN"),
        ("the,NA,NA,NA\n" + BODY, "Row 1, column 2 holds “NA”"),
        (BARE + "#N/A,#N/A,#N/A\n", "Row 6, column 1 holds “#N/A”"),
        (BARE + "-,-,-\n", "Row 6, column 1 holds “-”"),
        (CLEAN + "##ing,,,\n", "Row 7, column x is empty"),
        ("array([[1., 2., 3.],\n ...,\n [4., 5., 6.]])", "leaves rows out"),
        ("[[1. 2. 3.]\n [4. 5. 6.]", "no closing brackets"),
        ("1.5,oops,2.5\n" + BARE, "Row 1, column 2 holds “oops”"),
        ("the,1.5,oops,oops\n" + BODY, "Row 1, column 3 holds “oops”"),
        (lines("{0},{1},{2},{3}", ROWS).replace("-2.5", "-2.5x"), "Row 3, column 1 holds “-2.5x”"),
        (lines("nan,{0},{1},{2}"), "Row 1, column 1 holds NaN"),
        (lines("{0},{1}%,{2},{3}", ROWS), "Row 1, column 2 holds “-1.25%”"),
        (CLEAN.replace(",0.125", ""), "Row 4 has 3 columns, but the header has 4"),
        (CLEAN.replace("cat", "c,at"), "Row 3 has 5 columns, but the header has 4"),
        ("1.5,2.5\n" + BARE, "Row 1 has 2 columns, but most rows have 3"),
        ("x,y,z\n" + lines("{0},{1},{2},{3}", ROWS), "Row 2 has 4 columns, but the header has 3"),
        ("token,x,y,z,bias\n" + BODY, "Row 2 has 4 columns, but the header has 5"),
        (CLEAN[:-8], "Row 6 has 3 columns, but the header has 4: “mat,1.25,-0”. Is the file cut off?"),
        (CLEAN + '"ca', "Row 7 opens a quotation mark that never closes"),
        (SAVETXT[:-9], "Row 5 ends in “2.50000000000000”, so the file looks cut off"),
        ("9 3\n" + BODY.replace(",", " "), "announces 9 tokens, but 5 follow"),
        ((CLEAN + "猫").encode()[:-1], "is not valid UTF-8 on line 7"),
        (CLEAN.encode("utf-16")[:-1], "is not valid UTF-16-LE on line 6"),
        (
            "\n".join(",".join(map(str, c)) for c in zip(*POINTS, strict=True)),
            "3 × 5, so it looks transposed",
        ),
        (lines("{0},{1}"), "Each row has 2 numeric columns"),
        (lines("{0},{1},{2},{3},{b}", ROWS), "If one column is a bias"),
        ("0,1,2\n3,4,5\n", "Row 1 reads 0, 1, 2, which may be a header or a token"),
        (lines("{i},1,0,2"), "Column 1 counts up, so it may be an index or a coordinate"),
        (lines("1{i}7,{0},{1},{2}"), "Column 1 holds distinct whole numbers"),
        (lines("{t},{0},{1},{2},noun"), "Columns 1, 5 all hold text"),
        ("x,y,z,t\n" + lines("{0},{1},{2},{3}", ROWS), "Column t may be a fourth coordinate"),
        ("x,y,z,x\n" + lines("{0},{1},{2},{3}", ROWS), "2 columns named x"),
        ("x,y,z,bias,b\n" + lines("{0},{1},{2},{b},{b}"), "Columns bias, b could each be the bias"),
        ("x,y,z,v0,v1,v2\n" + lines("{0},{1},{2},{0},{1},{2}"), "could each be the rows"),
        ("1,234\t2,345\t3,456\n", "the comma may mark decimals or thousands"),
        (SEMICOLONS.replace("0,125", "1.234"), "mix commas and points"),
        (CLEAN + "Total,1.5,2.125,2.0\n", "Row 7 holds the sums"),
        ("# gain: 1 2 3\n" + HEAD, "The gain has 3 values. It needs 4"),
        ("# gain: 1 2 x 4\n" + HEAD, "Row 1, gain value 3 holds “x”"),
        ("# gain: 1 2 3 4\n" * 2 + HEAD, "Rows 1 and 2 both give a gain"),
        ("# gain: 1 2 3\n" + CLEAN, "A gain belongs to head rows"),
        ("a,b,c,d,gain\n" + lines("{0},{1},{2},{3},1.5", ROWS), "one value per dimension"),
        (b"\x80\x04\x95\x00", "pickle"),
        (b"\x1f\x8b\x08\x00", "gzip"),
        (bytes(range(256)), "is not valid UTF-16-BE"),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_refusals_name_the_place_and_the_cause(content, message):
    assert message in refusal(content)


def test_messages_begin_with_the_harmless_name():
    assert refusal("", name="a\x1b.csv").startswith("a\\x1b.csv: ")
