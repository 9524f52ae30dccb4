"""Parquet and Arrow files, as pyarrow writes them, give what the same records give as JSON Lines."""

import itertools
import json
import random
import re
import tracemalloc

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tokenfields.errors import TokenfieldsError
from tokenfields.models.corpus import corpus
from tokenfields.models.corpus.corpus import Corpus


def parquet(table, path):
    pq.write_table(table, path, row_group_size=70)


def arrow_stream(table, path, new=pa.ipc.new_stream):
    with new(path, table.schema) as writer:
        writer.write_table(table, max_chunksize=70)


def arrow_file(table, path):
    arrow_stream(table, path, pa.ipc.new_file)


def halves(path):
    found = Corpus([path])
    return [[getattr(chunk, "messages", chunk) for chunk in found.chunks(half)] for half in (False, True)]


def calling(i):
    call = {"type": "function", "function": {"name": "f", "arguments": {("port", "day")[i % 2]: str(i)}}}
    return [{"role": "user", "content": "Why?"}, {"role": "assistant", "content": None, "tool_calls": [call]}]


RECORDS = {
    "text": lambda i: {"text": f"é{i} " * random.Random(i).choice([0, 3, 500]) or None, "image": [i]},
    "tool calls": lambda i: {"messages": calling(i)},
    "Alpaca": lambda i: {"instruction": "Count.", "input": None, "output": str(i), "history": [["a", "b"]]},
}


@pytest.mark.parametrize("save", [parquet, arrow_stream, arrow_file])
@pytest.mark.parametrize("kind", RECORDS)
def test_a_table_gives_what_json_lines_give(tmp_path, monkeypatch, save, kind):
    records = list(map(RECORDS[kind], range(200)))
    (tmp_path / "a.jsonl").write_text("".join(json.dumps(each) + "\n" for each in records))
    save(pa.Table.from_pylist(records), tmp_path / "b")
    expected = halves(tmp_path / "a.jsonl")
    assert halves(tmp_path / "b") == expected
    monkeypatch.setattr(corpus, "SMALL_BYTES", 0)
    monkeypatch.setattr(corpus, "_FIRST_BLOCKS", 2)
    sampled = itertools.chain(*halves(tmp_path / "b"))
    assert sorted(map(str, sampled)) == sorted(map(str, itertools.chain(*expected)))


def test_a_data_sets_folder_is_described_by_its_formats(tmp_path):
    (tmp_path / "README.md").write_text("About it.")
    for name in ("train", "test"):
        parquet(pa.table({"text": ["One.", "Two."]}), tmp_path / f"{name}.parquet")
    assert Corpus([tmp_path]).description.startswith("The text of 2 Parquet files. Half")


def test_a_table_that_cannot_be_read_is_refused_with_the_cause(tmp_path):
    parquet(pa.table({"title": ["a"], "body": ["b"]}), path := tmp_path / "a.parquet")
    with pytest.raises(TokenfieldsError, match=r"a\.parquet, record 1 has no .* Its keys: title, body"):
        Corpus([path])
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(TokenfieldsError, match=r"a\.parquet cannot be read as Parquet"):
        Corpus([path])
    parquet(pa.table({"text": pa.array([], pa.string())}), path)
    with pytest.raises(TokenfieldsError, match=r"a\.parquet holds no text"):
        Corpus([path])


def test_a_large_table_is_sampled_all_over_though_its_file_is_tiny(tmp_path):
    table = pa.table({"text": [f"{tenth} " * 400 for tenth in range(10) for _ in range(4000)]})
    pq.write_table(table, tmp_path / "a.parquet")
    Corpus([tmp_path / "a.parquet"])  # for its imports
    tracemalloc.start()
    found = Corpus([tmp_path / "a.parquet"])
    chunks = [chunk for half in (False, True) for chunk in itertools.islice(found.chunks(half), 20)]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert set(re.findall(r"\d", "".join(chunks))) == set("0123456789")
    assert peak < table.nbytes / 16
