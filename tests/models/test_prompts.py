"""Named rivals and many prompts, through `explain` and its command."""

import json
import re
from xml.etree import ElementTree

import pytest
from models.test_explaining import explain, saved
from support.command import command
from support.tiny_models import build

import tokenfields
from tokenfields import TokenfieldsError
from tokenfields.models.explaining import slicer
from tokenfields.models.running import loading

__all__ = ["command", "explain"]

RECORDS = [
    "a bad",
    {"text": "a café", "versus": " bad", "at": 1},
    {"prompt": "faded", "versus": [7, " cafe"]},
]


@pytest.fixture
def loads(monkeypatch):
    """It has an entry for each time that weights are loaded. No slice may be cut."""
    loaded, load = [], loading.load_weights
    monkeypatch.setattr(loading, "load_weights", lambda *given: loaded.append(1) or load(*given))
    monkeypatch.setattr(slicer, "cut_slices", lambda *_: pytest.fail("A slice was cut."))
    return loaded


def lines_of(result):
    return [json.loads(line) for line in result.out.splitlines()]


def test_a_list_gives_what_its_texts_give_alone_with_one_load(tmp_path, loads):
    _, tokenizer = saved(tmp_path)
    results = tokenfields.explain(tmp_path, iter(RECORDS), versus=" faded")
    assert len(loads) == 1
    alone = [("a bad", " faded", None), ("a café", " bad", 1), ("faded", [7, " cafe"], None)]
    for result, (text, versus, at) in zip(results, alone, strict=True):
        assert result.numbers == tokenfields.explain(tmp_path, text, versus=versus, at=at).numbers
    assert [result.at for result in results] == [2, 1, len(tokenizer("faded")["input_ids"]) - 1]
    assert results[1].positions[1].path.tokens[1] == tokenizer.convert_tokens_to_ids("Ġbad")
    others = results[1].positions[0]
    assert others.path.tokens == [each.id for each in others.top[:3]]
    assert tokenfields.explain("absent/model", []) == []


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ("", "is empty"),
        (None, "must be a string"),
        ("a " * 3000, "tokens. The"),
        ({"question": "a"}, 'no "text" and no "prompt". Its keys: question'),
        ({"text": "a", "at": 2}, "at is 2, but the text's positions go from 0 to 1"),
        ({"text": "a", "at": "1"}, "at must be a whole number"),
        ({"text": "a", "versus": "faded"}, "Try “ faded”, with its leading space"),
        ({"text": "a", "versus": [1, 2, 3]}, "one or two rivals, not 3"),
        ({"text": "a", "versus": [True]}, "or its id, not True"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_record_is_named_and_costs_no_other(explain, tmp_path, loads, bad, cause):
    with pytest.raises(TokenfieldsError, match=f"index 1: .*{re.escape(cause)}"):
        tokenfields.explain(tmp_path / "tiny", ["a", bad, "a"])
    assert loads == []
    (tmp_path / "many.jsonl").write_text("\n".join(map(json.dumps, ["a", bad, "a bad"])))
    result = explain("--file", "many.jsonl", "--json")
    first, second, third = lines_of(result)
    assert (len(first["positions"]), second["line"], third["line"], len(third["positions"])) == (2, 2, 3, 3)
    assert cause.replace("at ", "--at ", cause.startswith("at ")) in second["error"]
    assert f"many.jsonl, line 2: {second['error']}" in result.err
    assert (result.status, loads) == (2, [1])
    assert "1 of 3 records could not be explained: line 2." in result.err


def test_lines_that_cannot_be_read_spoil_no_others(explain, tmp_path):
    lines = [
        b'"a"',
        b'{"text": "a',
        b"",
        b'"caf\xe9"',
        b'"' + b"a" * 8_000_000 + b'"',
        b"[" * 99_999,
        b'"a bad"',
    ]
    (tmp_path / "many.jsonl").write_bytes(b"\n".join(lines))
    found = {
        each["line"]: each.get("error", "fine") for each in lines_of(explain("-f", "many.jsonl", "--json"))
    }
    causes = {
        1: "fine",
        2: "not valid JSON",
        4: "not valid UTF-8",
        5: "too long",
        6: "not valid JSON",
        7: "fine",
    }
    assert found.keys() == causes.keys()
    assert [number for number, cause in causes.items() if cause not in found[number]] == []


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-32"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_a_file_gives_the_same_however_it_was_saved(explain, tmp_path, encoding, ending):
    text = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in [*RECORDS, "a\u2028bad"])
    (tmp_path / "clean.jsonl").write_text(text, "utf-8")
    (tmp_path / "SAVED.JSONL").write_bytes((text + "  \n").replace("\n", ending).encode(encoding))
    clean, other = (explain("--file", name, "--json") for name in ("clean.jsonl", "SAVED.JSONL"))
    assert (other.status, len(lines_of(other)), other.out) == (0, 4, clean.out)


def test_many_prompts_have_links_only_if_they_are_asked_for(explain, tmp_path):
    (tmp_path / "many.jsonl").write_text("\n".join(map(json.dumps, RECORDS)))
    plain, linked = (lines_of(explain("-f", "many.jsonl", "--json", *more))[0] for more in ([], ["--links"]))
    assert linked["positions"] == json.loads(explain("a bad", "--json").out)["positions"]
    assert plain["positions"] == json.loads(explain("a bad", "--json", "--no-links").out)["positions"]
    assert linked["positions"][0].keys() - plain["positions"][0].keys() == {"link"}
    printed = explain("-f", "many.jsonl", "--url", "https://example.org/").out
    assert (
        re.findall(r"(?m)^Line (\d)|^  .* ahead of (“␣bad”)|^  (https)", printed).count(("", "", "https"))
        == 3
    )
    assert "Line 2: <s>a → " in printed


def test_the_terminals_table_adds_up_and_the_figure_has_a_bar_for_each_step(explain, tmp_path):
    build("llama", vocab_size=320, num_hidden_layers=6).save_pretrained(tmp_path / "tiny")
    arguments = "a bad faded", "--versus", " cafe", "--at", -2
    steps = json.loads(explain(*arguments, "--json").out)["positions"][-2]["path"]["steps"]
    pushes, printed = [step["push"][0] for step in steps], explain(*arguments, "-o", "path.svg").out
    table = printed[printed.index("Position 2: ") :].replace("−", "-")
    *rows, lead = map(float, re.findall(r"(?m) ([-+]?\d+\.\d\d) +[-+]?\d+\.\d\d *$", table))
    assert (lead, max(rows[:-1])) == pytest.approx((sum(pushes), max(pushes)), abs=0.005)
    assert sum(rows) == pytest.approx(lead, abs=0.04)
    assert "direct effects" in " ".join(table.split())
    bars = [bar for bar in ElementTree.parse(tmp_path / "path.svg").iterfind("{*}rect") if len(bar)]
    heights = [float(bar.get("height")) for bar in bars]
    assert heights == pytest.approx(
        [abs(p) * max(heights) / max(map(abs, pushes)) for p in pushes[:-1]], abs=0.15
    )
    assert explain("a", "-o", "path.svg").status == 0


def test_a_model_without_a_path_says_so(explain, tmp_path):
    build("openai-gpt", vocab_size=320).save_pretrained(tmp_path / "tiny")
    result = explain("a bad", "--versus", " cafe", "--json")
    assert [position["path"] for position in json.loads(result.out)["positions"]] == [None] * 3
    assert "no single residual stream, so there is no path against --versus" in result.err
    assert "no path to draw" in explain("a bad", "-o", "path.svg").err


def test_gpt2_tells_of_a_missing_space_and_of_a_rival_that_wins():
    model, text = tokenfields.open_model("distilbert/distilgpt2"), "The capital of France is"
    with pytest.warns(UserWarning, match="“Paris” has no leading space. You may mean “ Paris”"):
        winner = tokenfields.explain(model, text, versus=["Paris"]).positions[-1].winner_token
    with pytest.warns(UserWarning, match="the model's own pick at position 4"):
        assert (
            tokenfields.explain(model, text, versus=[winner, " Rome"]).positions[4].path.labels[1] == " Rome"
        )
    with pytest.raises(
        TokenfieldsError, match=r"is \d tokens: “Can.*Try “ Canberra”, with its leading space"
    ):
        tokenfields.explain(model, text, versus=["Canberra"])
