"""`explain` and its command, against transformers' own logits and brute force in float64."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tokenizers
import torch
import transformers
from support.command import command
from support.passages import assert_positions_are_right
from support.tiny_models import build

import tokenfields
from regenerate_bundled import explained_text
from tokenfields.explorer.files.library import BUNDLED_TEXT
from tokenfields.explorer.texts.running_text import turns

__all__ = ["command"]

TEXT = "a bad café\n<b>[red]faded[/red]"
#: The model's final norm and head, and the settings that give it biases or a soft cap.
KINDS = {
    "llama": ("model.norm", {}),
    "gpt2": ("transformer.ln_f", {}),
    "phi": ("model.final_layernorm", {}),
    "gemma2": ("model.norm", {"final_logit_softcapping": 3.0}),
}


def saved(folder, kind="llama"):
    bpe = tokenizers.ByteLevelBPETokenizer()
    bpe.train_from_iterator(["a bad cafe faded"] * 2, 300, special_tokens=["<pad>", "<s>", "</s>"])
    bpe.post_processor = tokenizers.processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 1)])
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizers.Tokenizer.from_str(bpe.to_str()),
        bos_token="<s>",
        chat_template="{{ bos_token }}Q: {{ messages[0].content }}{{ ' A:' * add_generation_prompt }}",
    )
    model = build(kind, vocab_size=320, **KINDS[kind][1])
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return model, tokenizer


@torch.no_grad()
def assert_agrees_with(model, norm_name, ids, positions, tolerance):
    """The reference takes the norm's output from transformers, and undoes only its gain and bias."""
    model, caught = model.double(), []
    norm, head = model.get_submodule(norm_name), model.get_output_embeddings()
    norm.register_forward_hook(lambda _, __, output: caught.append(output[0].numpy()))
    chances = model(torch.tensor([ids])).logits[0].softmax(-1).numpy()
    gain = norm.weight.numpy() + (model.config.model_type == "gemma2")
    shift = np.zeros_like(gain) if getattr(norm, "bias", None) is None else norm.bias.numpy()
    rows = head.weight.numpy() * gain
    if isinstance(norm, torch.nn.LayerNorm):
        rows -= rows.mean(axis=1, keepdims=True)
    constant = head.weight.numpy() @ shift + (0 if head.bias is None else head.bias.numpy())
    cap = getattr(model.config, "final_logit_softcapping", None)
    assert_positions_are_right(positions, rows, constant, cap, (caught[0] - shift) / gain, ids, tolerance)
    assert [position["winner"] for position in positions] == chances.argmax(axis=1).tolist()
    np.testing.assert_allclose([each["probability"] for each in positions], chances.max(axis=1), tolerance)


@pytest.mark.parametrize("kind", KINDS)
def test_from_files_and_from_memory_it_is_the_models_own_choice(kind, tmp_path):
    model, tokenizer = saved(tmp_path, kind)
    results = [tokenfields.explain(tmp_path, TEXT), tokenfields.explain(model, TEXT, tokenizer=tokenizer)]
    for result in results:
        assert result.positions[0].token == "<s>"
        assert_agrees_with(model, KINDS[kind][0], tokenizer(TEXT)["input_ids"], result.positions, 1e-3)


@pytest.mark.parametrize(
    ("name", "norm"),
    [("distilbert/distilgpt2", "transformer.ln_f"), ("HuggingFaceTB/SmolLM2-135M-Instruct", "model.norm")],
)
def test_a_real_model(name, norm):
    text = "The capital of France is Paris, and"
    positions = tokenfields.explain(name, text).positions
    ids = transformers.AutoTokenizer.from_pretrained(name)(text)["input_ids"]
    assert_agrees_with(transformers.AutoModelForCausalLM.from_pretrained(name), norm, ids, positions, 1e-3)
    assert "".join(position.token for position in positions) == text
    assert max(len(position.link) for position in positions) <= 1900


def test_the_bundled_text_is_what_the_model_gives():
    pairs = zip(
        json.loads(BUNDLED_TEXT.read_bytes())["positions"], explained_text()["positions"], strict=True
    )
    for bundled, fresh in pairs:
        assert (bundled["id"], bundled["ids"][0]) == (fresh["id"], fresh["ids"][0])
        assert bundled["chances"] + bundled["flip"] == pytest.approx(
            fresh["chances"] + fresh["flip"], rel=0.01
        )


@pytest.fixture
def explain(command, tmp_path):
    saved(tmp_path / "tiny")
    return lambda *arguments: command("explain", "tiny", *arguments)


def read(result):
    assert result.status == 0, result.err
    document = json.loads(result.out)
    assert document["format"] == 1
    return "".join(position["token"] for position in document["positions"])


def test_the_table_has_a_row_for_each_position_and_marks_the_most_brittle(explain, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    arguments = TEXT, "--continue", 3, "--url", "https://example.org/fields"
    positions, lines = json.loads(explain(*arguments, "--json").out)["positions"], explain(*arguments).out
    quoted, table = lines.split("\n\n", 1)[1].split(" token ", 1)
    assert quoted.startswith("<s>" + TEXT)
    rows = table.splitlines()[1 : 1 + len(positions)]
    tokens = [position["token"].replace(" ", "␣").replace("\n", "↵") for position in positions[1:]]
    assert [line.lstrip("* ").split()[1] for line in rows[:-4]] == [
        "part" if "<0x" in token else token for token in tokens[:-3]
    ]
    for at, (line, position) in enumerate(zip(rows, positions, strict=True)):
        assert line.lstrip("* ").split()[0] == f"{at}{'+' * (len(positions) - 4 <= at < len(positions) - 1)}"
        assert f"{position['flip_angle_deg']:.3f}°" in line
        assert f"{position['probability']:.1%}" in line
    marked = [at for at, line in enumerate(rows) if line.startswith("*")]
    closest = np.argsort([position["flip_angle_deg"] for position in positions])
    assert marked == sorted(closest[: round(len(positions) / 10)])
    assert positions[closest[0]]["link"].startswith("https://example.org/fields/#v=1&")
    assert positions[closest[0]]["link"] in lines


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_file_gives_the_same_as_its_text(explain, tmp_path, encoding, ending):
    (tmp_path / "text.txt").write_bytes((TEXT + "\n").replace("\n", ending).encode(encoding))
    assert explain("--file", "text.txt", "--json").out == explain(TEXT, "--json").out != ""


def test_a_chat_has_its_turns_even_if_its_template_has_no_markers(explain):
    assert "User: <s>Q: a bad\n\nAssistant:  A:…" in explain("a bad", "--chat").out


def test_a_real_chat_is_laid_out_as_its_tokenizer_decodes_it():
    name, message = "HuggingFaceTB/SmolLM2-135M-Instruct", "“Hi” 😀 👨‍👩‍👧\n\n澳大利亚的首都"
    result = tokenfields.explain(name, message, chat=True, continue_by=2)
    laid_out, ids = turns(result.stored), [position.id for position in result.positions]
    assert [turn["role"] for turn in laid_out] == ["system", "user", "assistant"]
    assert "".join(run["text"] for run in laid_out[1]["runs"] if run["kind"] == "text") == message
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    assert tokenizer.decode(ids[slice(*result.stored["message"])]) == message


def test_standard_input_and_the_chat_template(explain):
    program = Path(sys.executable).with_name("tokenfields")
    done = subprocess.run(
        [program, "explain", "tiny", "--chat", "--json"], input=b"a bad\n", capture_output=True, check=True
    )
    assert "".join(each["token"] for each in json.loads(done.stdout)["positions"]) == "<s>Q: a bad A:"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([""], "text is empty"),
        (["a " * 3000], "tokens. The"),
        (["a", "--continue", 2047], "--continue adds 2,047"),
        (["a", "--continue", -1], "--continue must be"),
        (["a", "--file", "head.json"], "not both"),
        (["--file", "absent.txt"], "absent.txt: No such file"),
        (["--file", os.devnull], "text is empty"),
        (["--file", "/dev/zero"], "limit is 2,048 tokens"),
        (["a", "--url", "example.org"], "--url takes an address"),
        (["a", "--url", "https://example.org/" + "a" * 400], "room for an address of 300"),
        (["a", "-o", "out.txt"], "must end in .html"),
        (["a", "-o", "head.json"], "not written by tokenfields"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_mistake_is_one_message(explain, arguments, cause):
    result = explain(*arguments)
    assert (result.status, result.out) == (2, "")
    assert cause in result.err


def test_an_earlier_result_is_replaced(explain, tmp_path):
    for text in ("a", "a bad"):
        printed = explain(text, "--json", "-o", "out/found.json")
    assert read(printed) == "<s>a bad"
    assert (tmp_path / "out/found.json").read_text() == printed.out
