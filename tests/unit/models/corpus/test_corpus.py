"""Reading corpora. `size` runs a test on a corpus that is read whole, and on a sampled one."""

import bz2
import gzip
import io
import itertools
import json
import lzma
import os
import random
import re
import sys
import tarfile
import tracemalloc

import pytest

from tokenfields.errors import TokenfieldsError, published
from tokenfields.models.corpus import corpus, reading
from tokenfields.models.corpus.corpus import Corpus, scattered

TURNS = [{"role": "user", "content": "Why?"}, {"role": "assistant", "content": "Because."}]
WIDE_ENCODINGS = ["utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-be"]
PDF = b"%PDF-1.4\n1 0 obj\n<< /Filter /ASCII85Decode >>\nendobj\n%%EOF\n"
PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0"


def tar():
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w") as archive:
        archive.addfile(tarfile.TarInfo("a.txt"))
    return data.getvalue()


UNREAD = {
    "PDF": PDF,
    "zstd": b"\x28\xb5\x2f\xfd\x04\x58\x19\0\0abc",
    "xz": lzma.compress(b"abc"),
    "bzip2": bz2.compress(b"abc"),
    "zip": b"PK\x03\x04\x14\0\0\0",
    "tar": gzip.compress(tar(), mtime=0),
    "RTF": rb"{\rtf1\ansi Low tide.}",
    "Git LFS": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n",
    "binary": PNG,
}


@pytest.fixture(params=["small", "large"])
def size(request, monkeypatch):
    if request.param == "large":
        monkeypatch.setattr(corpus, "SMALL_BYTES", 0)
        monkeypatch.setattr(corpus, "_FIRST_BLOCKS", 4)


def numbered(count, word="w", start=0):
    return "".join(f"{word}{i}" + " \n"[i % 11 == 10] for i in range(start, start + count))


def numbers(chunks):
    return sorted(int(number) for chunk in chunks for number in re.findall(r"\d+", chunk))


def halves(*paths):
    found = Corpus(paths)
    return list(found.chunks(False)), list(found.chunks(True)), found


def json_lines(records):
    return "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in records)


def write(path, content):
    data = content.encode() if isinstance(content, str) else content
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    return path


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(("name", "encoding"), [("a", "utf-8"), ("a", "utf-8-sig"), ("a.gz", "utf-8")])
def test_a_text_is_cut_between_words_and_nothing_is_lost(tmp_path, size, name, encoding, end):
    text = numbered(2500, "é猫😀")
    first, second, found = halves(write(tmp_path / name, text.replace("\n", end).encode(encoding)))
    assert "".join(sorted(first + second, key=lambda chunk: numbers([chunk]))) == text
    assert numbers(first) + numbers(second) == list(range(2500))
    assert len(numbers(first)) == pytest.approx(1300, abs=100)
    assert found.description == "The text of 1 plain text file. The second half of each document is held out."


def test_a_text_without_spaces_is_cut_between_characters(tmp_path, size):
    text = "".join(random.Random(0).choices("猫犬ਅĀà°😀", k=9000))
    first, second, _ = halves(write(tmp_path / "a.txt", text))
    assert "".join(sorted(first + second, key=text.index)) == text


@pytest.mark.parametrize("encoding", ["utf-8-sig", *WIDE_ENCODINGS])
def test_the_same_text_gives_the_same_chunks_however_it_is_saved(tmp_path, encoding):
    texts = [numbered(30 * i + 5, "é猫😀", 1000 * i) for i in range(12)]
    records = [{"text": text, "id": 7} for text in texts]
    for i, text in enumerate(texts):
        write(tmp_path / "folder" / f"{i:02}.txt", text.replace("\n", "\r\n").encode(encoding))
    saved = {
        "a.jsonl.gz": json_lines(records),
        "b.txt": json_lines(records).replace("\n", "\r\n"),
        "c.json": json.dumps(records, indent=1),
        "d.json.gz": json.dumps(texts),
    }
    paths = [tmp_path / "folder", *(write(tmp_path / name, s.encode(encoding)) for name, s in saved.items())]
    expected = halves(write(tmp_path / "clean.jsonl", json_lines(records)))[:2]
    assert [halves(path)[:2] for path in paths] == [expected] * 5


@pytest.mark.parametrize("name", ["a.jsonl", "a.jsonl.gz", "a.json"])
@pytest.mark.parametrize("seed", range(4))
def test_records_are_read_once_and_held_out_whole(tmp_path, size, name, seed):
    lengths = random.Random(seed).choices([1, 5, 60, 400], k=90)
    records = [{"text": numbered(length, "ਅ\u2028", 1000 * i)} for i, length in enumerate(lengths)]
    content = json.dumps(records) if name == "a.json" else json_lines(records)
    first, second, found = halves(write(tmp_path / name, content))
    assert numbers(first + second) == numbers(each["text"] for each in records)
    ours, theirs = ({number // 1000 for number in numbers(half)} for half in (first, second))
    assert not ours & theirs
    assert 0.25 < len(ours) / len(records) < 0.75
    assert found.description.endswith("Half of the documents are held out whole.")


@pytest.mark.parametrize(
    "data",
    [
        "Столица России - Москва.\n".encode("koi8-r") * 60,
        "日本の首都は東京です。\n".encode("gbk") * 60,
        "Déjà vu\n".encode() * 60 + b"\x92s it\n",
        "猫 and dogs\n".encode("utf-16-le") * 60,
    ],
    ids=["KOI8-R", "GBK", "a stray byte", "UTF-16 that looks like UTF-8"],
)
def test_a_text_in_a_folder_that_does_not_decode_stops_the_run(tmp_path, size, data):
    write(tmp_path / "a.txt", numbered(9000))
    write(tmp_path / "b.txt", data)
    with pytest.raises(TokenfieldsError, match=r"b\.txt is not (valid )?UTF-8.*Save it as UTF-8"):
        Corpus([tmp_path])


@pytest.mark.parametrize("name", ["a.txt", "a.jsonl"])
def test_a_bad_byte_far_from_the_start_is_refused(tmp_path, size, name):
    with pytest.raises(TokenfieldsError, match=f"{name}.* not valid UTF-8.*Save it as UTF-8"):
        halves(write(tmp_path / name, b'"the cat"\n' * 9000 + b'"caf\xe9"\n'))


@pytest.mark.parametrize("encoding", WIDE_ENCODINGS)
def test_a_large_corpus_must_be_utf_8(tmp_path, monkeypatch, encoding):
    monkeypatch.setattr(corpus, "SMALL_BYTES", 0)
    with pytest.raises(TokenfieldsError, match=r"a\.txt is not valid UTF-8, which a large corpus must be"):
        Corpus([write(tmp_path / "a.txt", numbered(99).encode(encoding))])


def test_a_folder_gives_its_text_files_once_and_publishes_no_name(tmp_path, size):
    for i in range(12):
        write(tmp_path / ("deep" * (i % 2)) / f"{i}.md", numbered(300, start=1000 * i))
    for name, content in {".hidden": "99999", "a.png": PNG, "b.pdf": PDF, "c.pdf": PDF, "d": " \n"}.items():
        write(tmp_path / name, content)
    first, second, found = halves(tmp_path, tmp_path / "0.md")
    assert numbers(first + second) == [1000 * i + k for i in range(12) for k in range(300)]
    assert len(numbers(first)) == len(numbers(second))
    assert not {number // 1000 for number in numbers(first)} & {number // 1000 for number in numbers(second)}
    assert found.description == "The text of 12 plain text files. Half of the documents are held out whole."
    assert str(found.notes[0]) == f"{tmp_path / 'a.png'} was left out, because it is binary."
    assert list(map(published, found.notes)) == [
        "A file was left out, because it is binary.",
        "A file was left out, because it is a PDF. So was 1 more file.",
        "A file was left out, because it holds no text.",
    ]


def test_links_are_followed_without_looping(tmp_path):
    write(tmp_path / "books" / "a.txt", numbered(50))
    write(tmp_path / "other.txt", "99999")
    folder = write(tmp_path / "corpus" / "b.txt", numbered(50, start=50)).parent
    links = {"books": "../books", "again": "../books", "self": ".", "up": "..", "loop": "loop", "c": "b.txt"}
    for name, target in links.items():
        (folder / name).symlink_to(target)
    first, second, found = halves(folder)
    assert numbers(first + second) == list(range(100))
    assert [str(note) for note in found.notes] == [
        f"{folder / 'loop'} was left out, because it is a broken link or a device."
    ]


def write_card(folder):
    for name in ("README.md", "README_zh-CN.md", "CHANGELOG.md", "LICENSE", "train/README.txt"):
        write(folder / name, "About 99999 things. " * 99)
    for name in ("dataset_infos.json", "train/dataset_info.json", "train/state.json", "dataset_dict.json"):
        write(folder / name, '{"default": {"size": 99999}}')
    write(folder / "load.py", "import datasets\n\nclass Tides(datasets.GeneratorBasedBuilder):\n  x = 99999")


@pytest.mark.parametrize("name", ["data/train.jsonl.gz", "train.txt"])
def test_of_a_data_sets_folder_only_the_data_is_read(tmp_path, size, name):
    write_card(tmp_path)
    write(tmp_path / name, json_lines([numbered(5, start=5 * i).strip() for i in range(9)]))
    first, second, _ = halves(tmp_path)
    assert numbers(first + second) == list(range(45))


def test_a_readme_that_is_named_or_a_script_can_be_the_text(tmp_path):
    readme = write(tmp_path / "alone" / "README.md", numbered(50))
    with pytest.raises(TokenfieldsError, match="holds no files of data"):
        Corpus([readme.parent])
    write(readme.with_name("sum.py"), numbered(50, start=50))
    assert numbers(itertools.chain(*halves(readme.parent)[:2])) == list(range(50, 100))
    assert numbers(itertools.chain(*halves(readme.parent, readme)[:2])) == list(range(100))


@pytest.mark.parametrize("name", UNREAD)
def test_a_format_that_is_not_read_is_named_alone_and_beside_a_readme(tmp_path, name):
    write_card(tmp_path)
    for path in (write(tmp_path / "data" / "train", UNREAD[name]), tmp_path):
        with pytest.raises(TokenfieldsError, match=f"train is .*{name}.*, so it is not read"):
            Corpus([path])


def test_a_folder_is_not_calibrated_on_its_remarks_alone(tmp_path):
    write_card(tmp_path)
    with pytest.raises(TokenfieldsError, match="holds no files of data"):
        Corpus([tmp_path])
    write(tmp_path / "about.txt", "How it was made.")
    pointer = write(tmp_path / "train.parquet", "version https://git-lfs.github.com/spec/v1\nsize 999")
    with pytest.raises(TokenfieldsError, match="git lfs pull"):
        Corpus([tmp_path])
    pointer.unlink()
    write(tmp_path / "train.jsonl.zst", UNREAD["zstd"] * 99)
    with pytest.raises(TokenfieldsError, match="compressed with zstd"):
        Corpus([tmp_path])


def test_a_gzip_file_that_is_cut_off_is_refused(tmp_path, size):
    with pytest.raises(TokenfieldsError, match="a is a damaged gzip file"):
        Corpus([write(tmp_path / "a", gzip.compress(numbered(9000).encode())[:-99])])


def test_parquet_without_pyarrow_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(TokenfieldsError, match="a is Parquet, which needs `pip install pyarrow`"):
        Corpus([write(tmp_path / "a", b"PAR1\x15\x04\0\0PAR1")])


@pytest.mark.parametrize(
    ("words", "split"), [([900, 900], {0, 1}), ([20, 20], set()), ([900] * 4, set()), ([900, *[20] * 6], {0})]
)
def test_which_documents_are_split(tmp_path, size, words, split):
    for i, count in enumerate(words):
        write(tmp_path / f"{i}.txt", numbered(count, start=1000 * i))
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
        {"instruction": "Why?", "input": "", "output": "Because.", "history": [], "system": None},
        {"instruction": "", "input": "Why?", "output": "Because."},
        {"prompt": "Why?", "completion": "Because."},
        {"prompt": TURNS[:1], "completion": TURNS[1:]},
    ],
)
def test_the_forms_of_a_chat(tmp_path, size, name, record):
    forms = [(json.dumps(record) + "\n\n") * 40, json.dumps([record] * 40, indent=2)]
    if name != "a.jsonl":
        forms += [json.dumps([record] * 40)]
    for form in forms:
        first, second, _ = halves(write(tmp_path / name, form))
        assert [chunk.messages for chunk in first + second] == [TURNS] * 40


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
        ('{"messages": [{"role": "assistant", "tool_calls": 7}]}', ": message 1 needs its tool calls"),
        ('{"instruction": "a", "output": 7}', ': "output" must be a string'),
        ('{"instruction": "a", "output": "b", "history": ["c"]}', ': "history" must be a list of'),
    ],
)
@pytest.mark.parametrize("name", ["a.jsonl", "a.jsonl.gz"])
def test_a_bad_record_is_refused_with_its_line(tmp_path, size, name, line, cause):
    good = json.dumps({"text": numbered(20)}) + "\r\n"
    with pytest.raises(TokenfieldsError, match=f"{name}, line 52{cause}"):
        halves(write(tmp_path / name, good * 50 + "\r\n" + line + "\r\n" + good))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('[\n{"text": "a"},\n{"text" "b"}]', "a.json, line 3 is not valid JSON"),
        ('[{"text": "a"}, {"body": "b"}]', "a.json, record 2 has no"),
        (json.dumps({"messages": TURNS[:1]}), 'a.json, line 1 has no turn by the "assistant"'),
        ("", "a.json holds no text"),
        ("[]", "a.json holds no text"),
    ],
)
def test_a_json_file_that_gives_nothing(tmp_path, size, content, cause):
    with pytest.raises(TokenfieldsError, match=cause):
        Corpus([write(tmp_path / "a.json", content)])


def test_what_is_missing_or_too_large_is_named(tmp_path, monkeypatch):
    with pytest.raises(TokenfieldsError, match="holds no files"):
        Corpus([tmp_path])
    with pytest.raises(TokenfieldsError, match=r"a\.json cannot be read: No such file"):
        Corpus([tmp_path / "a.json"])
    monkeypatch.setattr(corpus, "SMALL_BYTES", 0)
    monkeypatch.setattr(reading, "MOST_JSON_BYTES", 100)
    with pytest.raises(TokenfieldsError, match="each record on its own line"):
        Corpus([write(tmp_path / "a.json", json.dumps([{"messages": TURNS}] * 9))])


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_pipe_is_read_once(size, pack):
    read, end = os.pipe()
    os.write(end, pack(numbered(50).encode()))
    os.close(end)
    first, second, _ = halves(f"/dev/fd/{read}")
    os.close(read)
    assert numbers(first + second) == list(range(50))


@pytest.mark.parametrize("name", ["a.txt", "a.jsonl", "a.txt.gz", "a.jsonl.gz"])
def test_a_few_chunks_of_a_large_file_are_spread_and_take_little_memory(tmp_path, name):
    texts = [f"{tenth} " * 400 for tenth in range(10)]
    content = "".join(
        ((text if "txt" in name else json.dumps({"text": text})) + "\n") * 2000 for text in texts
    )
    Corpus([write(tmp_path / name, content)])  # for its imports
    tracemalloc.start()
    found = Corpus([tmp_path / name])
    chunks = [chunk for half in (False, True) for chunk in itertools.islice(found.chunks(half), 20)]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert set(numbers(chunks)) == set(range(10))
    assert peak < len(content) / 16


def test_the_version_follows_the_content(tmp_path, size):
    def version(text):
        write(tmp_path / "a.txt", text)
        return [Corpus([tmp_path]).version() for _ in range(2)]

    (first, again), (other, _) = version("One text."), version("Another text.")
    assert first == again != other


def test_scattering_is_a_permutation():
    for count in range(200):
        assert sorted(scattered(count)) == list(range(count))
