"""Reading corpora. `size` runs a test on a corpus that is read whole, and on one that is jumped about in."""

import itertools
import json
import os
import random
import re
import tracemalloc

import pytest

from tokenfields.errors import TokenfieldsError
from tokenfields.models.corpus import corpus, large
from tokenfields.models.corpus.corpus import Corpus
from tokenfields.models.corpus.pieces import scattered

TURNS = [{"role": "user", "content": "Why?"}, {"role": "assistant", "content": "Because."}]
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-be", "cp1252"]


@pytest.fixture(params=["small", "large"])
def size(request, monkeypatch):
    if request.param == "large":
        monkeypatch.setattr(corpus, "SMALL_BYTES", 0)


def numbered(count, word="w", start=0):
    return "".join(f"{word}{i}" + " \n"[i % 11 == 10] for i in range(start, start + count))


def numbers(pieces):
    return sorted(int(number) for piece in pieces for number in re.findall(r"\d+", piece))


def halves(*paths):
    found = Corpus(paths)
    return list(found.pieces(False)), list(found.pieces(True)), found.tally


def lines(path, records, encoding="utf-8"):
    path.write_text("".join(json.dumps(each, ensure_ascii=False) + "\n" for each in records), encoding)
    return path


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_text_is_cut_between_words_and_nothing_is_lost(tmp_path, size, encoding, end):
    text = "The Cat: a story in many words, and in few of them with accents.\n"
    text += numbered(2500, "“café€”" if encoding == "cp1252" else "é猫😀")
    (tmp_path / "a.txt").write_bytes(text.replace("\n", end).encode(encoding))
    first, second, tally = halves(tmp_path / "a.txt")
    assert "".join(sorted(first + second, key=lambda piece: numbers([piece]))) == text
    assert numbers(first) + numbers(second) == list(range(2500))
    assert len(numbers(first)) == pytest.approx(1300, abs=100)
    assert tally.method() == "The second half of each document is held out."
    assert ("read as" in tally.names()) == ("utf-8" not in encoding)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_an_encoding_that_shows_only_late(tmp_path, size, encoding):
    text = numbered(5000) + numbered(500, "café", 5000)
    (tmp_path / "a.txt").write_bytes(text.encode(encoding))
    first, second, _ = halves(tmp_path / "a.txt")
    assert "".join(sorted(first + second, key=text.index)) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32"])
def test_a_text_without_spaces_is_cut_between_characters(tmp_path, size, encoding):
    text = "Title: " * 10 + "".join(random.Random(0).choices("猫犬ਅĀ😀", k=9000))
    (tmp_path / "a.txt").write_bytes(text.encode(encoding))
    first, second, _ = halves(tmp_path / "a.txt")
    assert "".join(sorted(first + second, key=text.index)) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-be"])
def test_records_are_held_out_whole(tmp_path, size, encoding):
    """In UTF-16, the bytes of a line end also lie across the first two letters, or the last two."""
    records = [{"text": numbered(5 if i % 4 else 400, "ਅĀਅ\u2028", 1000 * i)} for i in range(60)]
    first, second, tally = halves(lines(tmp_path / "a.jsonl", records, encoding))
    assert numbers(first + second) == numbers(each["text"] for each in records)
    ours, theirs = ({number // 1000 for number in numbers(half)} for half in (first, second))
    assert not ours & theirs
    assert 0.25 < len(numbers(first)) / len(numbers(first + second)) < 0.75
    assert tally.method() == "Half of the documents are held out whole."


def test_a_folder_gives_its_text_files_once_and_names_the_others(tmp_path, size):
    (tmp_path / "deep").mkdir()
    for i in range(12):
        (tmp_path / ("deep" * (i % 2)) / f"{i}.md").write_text(numbered(300, start=1000 * i))
    (tmp_path / ".hidden").write_text("99999")
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0")
    first, second, tally = halves(tmp_path, tmp_path / "0.md")
    assert numbers(first + second) == [1000 * i + k for i in range(12) for k in range(300)]
    assert len(numbers(first)) == len(numbers(second))
    assert not {number // 1000 for number in numbers(first)} & {number // 1000 for number in numbers(second)}
    assert list(tally.notes()) == [f"{tmp_path / 'a.png'} was passed over, because it holds no text."]


@pytest.mark.parametrize(
    ("words", "split"), [([900, 900], {0, 1}), ([20, 20], set()), ([900] * 4, set()), ([900, *[20] * 6], {0})]
)
def test_which_documents_are_split(tmp_path, size, words, split):
    for i, count in enumerate(words):
        (tmp_path / f"{i}.txt").write_text(numbered(count, start=1000 * i))
    ours, theirs = ({number // 1000 for number in numbers(half)} for half in halves(tmp_path)[:2])
    assert (ours & theirs, ours | theirs) == (split, set(range(len(words))))


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.txt"])
@pytest.mark.parametrize(
    "record",
    [
        {"messages": TURNS},
        {"messages": [*TURNS, {"role": "user", "content": "Thanks."}], "text": "Not this."},
        {"conversations": [{"from": "human", "value": "Why?"}, {"from": "gpt", "value": "Because."}]},
        {
            "messages": [
                {"role": "user", "content": [{"type": "image_url"}, {"type": "text", "text": "Why?"}]},
                {"role": "assistant", "content": [{"type": "text", "text": "Be"}, "cause."]},
            ]
        },
    ],
)
def test_the_forms_of_a_chat(tmp_path, size, name, record):
    forms = [(json.dumps(record) + "\n\n") * 40, json.dumps([record] * 40, indent=2)]
    if name != "a.jsonl":
        forms += [json.dumps([record] * 40)]
    for form in forms:
        (tmp_path / name).write_text(form)
        first, second, _ = halves(tmp_path / name)
        assert [piece.chat.messages for piece in first + second] == [TURNS] * 40


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"text": "cut', " is not valid JSON"),
        ('{"prompt": "a", "answer": "b"}', ' has no "messages".*prompt, answer'),
        ("7", " must be a JSON object"),
        ('{"text": 7}', ': "text" must be a string'),
        ('{"messages": "hi"}', ': "messages" must be a list'),
        ('{"messages": [{"content": "hi"}]}', ': message 1 needs a "role"'),
        ('{"messages": [{"role": "user", "content": {"a": 1}}]}', ": message 1 needs its content"),
    ],
)
def test_a_bad_record_is_refused_with_its_line(tmp_path, size, line, cause):
    good = json.dumps({"text": numbered(20)}) + "\r\n"
    (tmp_path / "a.jsonl").write_bytes((good * 50 + "\r\n" + line + "\r\n" + good).encode("utf-16"))
    with pytest.raises(TokenfieldsError, match=f"a.jsonl, line 52{cause}"):
        halves(tmp_path / "a.jsonl")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('[\n{"text": "a"},\n{"text" "b"}]', "a.json, line 3 is not valid JSON"),
        ('[{"text": "a"}, {"body": "b"}]', "a.json, record 2 has no"),
        (json.dumps({"messages": TURNS[:1]}), 'a.json, line 1 has no turn by the "assistant"'),
        ("", "a.json holds no text"),
    ],
)
def test_a_json_file_that_gives_nothing(tmp_path, content, cause):
    (tmp_path / "a.json").write_text(content)
    with pytest.raises(TokenfieldsError, match=cause):
        Corpus([tmp_path / "a.json"])


def test_what_is_missing_or_too_large_is_named(tmp_path, monkeypatch):
    with pytest.raises(TokenfieldsError, match="holds no files"):
        Corpus([tmp_path])
    with pytest.raises(TokenfieldsError, match=r"a\.json cannot be read: No such file"):
        Corpus([tmp_path / "a.json"])
    monkeypatch.setattr(corpus, "SMALL_BYTES", 0)
    monkeypatch.setattr(large, "MOST_JSON_BYTES", 100)
    (tmp_path / "a.json").write_text(json.dumps([{"messages": TURNS}] * 9))
    with pytest.raises(TokenfieldsError, match="each record on its own line"):
        halves(tmp_path / "a.json")


def test_a_pipe_is_read_once():
    read, write = os.pipe()
    os.write(write, numbered(50).encode())
    os.close(write)
    first, second, _ = halves(f"/dev/fd/{read}")
    os.close(read)
    assert numbers(first + second) == list(range(50))


@pytest.mark.parametrize("name", ["a.txt", "a.jsonl"])
def test_a_few_pieces_of_a_large_file_are_spread_and_take_little_memory(tmp_path, name):
    with (tmp_path / name).open("w") as file:
        for tenth in range(10):
            text = f"{tenth} " * 400
            file.write(((text if name == "a.txt" else json.dumps({"text": text})) + "\n") * 2000)
    Corpus([tmp_path / name])  # for its imports
    tracemalloc.start()
    found = Corpus([tmp_path / name])
    pieces = [piece for half in (False, True) for piece in itertools.islice(found.pieces(half), 20)]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert set(numbers(pieces)) == set(range(10))
    assert peak < (tmp_path / name).stat().st_size / 16


def test_the_version_follows_the_content(tmp_path, size):
    def version(text):
        (tmp_path / "a.txt").write_text(text)
        return [Corpus([tmp_path]).version() for _ in range(2)]

    (first, again), (other, _) = version("One text."), version("Another text.")
    assert first == again != other


def test_scattering_is_a_permutation():
    for count in range(200):
        assert sorted(scattered(count)) == list(range(count))
