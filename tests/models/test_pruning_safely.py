"""The default ranking, the report's other texts and examples, and the search for a size."""

import json
import math
import re
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np
import pytest
import torch
import transformers
from support.pruned import loaded, prune, save, text, tokenizer_of
from support.tokenizing import prose

import tokenfields
from tokenfields import TokenfieldsError
from tokenfields.models.corpus.corpus import GENERAL_TEXT

__all__ = ["prune", "save", "text", "tokenizer_of"]

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"


def rare_words(tokenizer, count):
    """Return the words with the highest ids that are one token after a space."""
    words = (tokenizer.decode([token]) for token in reversed(range(len(tokenizer))))
    return [word[1:] for word in words if word[0] == " " and word[1:].isalpha()][:count]


def stays_whole(folder, tokenizer, sample):
    return transformers.AutoTokenizer.from_pretrained(folder).tokenize(sample) == tokenizer.tokenize(sample)


def test_the_prior_keeps_common_tokens_that_the_text_and_the_model_pass_over(save, prune, tmp_path):
    _, tokenizer = save()
    (tmp_path / "narrow.txt").write_text(" ".join(rare_words(tokenizer, 20) * 20))
    narrow, common = {"text": [tmp_path / "narrow.txt"]}, np.arange(260, 300)
    assert np.isin(common, prune(**narrow).kept).all()
    assert not np.isin(common, prune(by="mass", **narrow).kept).all()


@pytest.mark.parametrize("role", ["system", "user", "tool"])
def test_every_role_of_a_chat_counts(save, prune, tmp_path, role):
    _, tokenizer = save()
    asked = " " + " ".join(rare_words(tokenizer, 15))
    turns = [{"role": role, "content": asked}, {"role": "user", "content": "ab"}]
    chats = ({"messages": [*turns, {"role": "assistant", "content": prose(4, k)}]} for k in range(60))
    (tmp_path / "chats.jsonl").write_text("\n".join(map(json.dumps, chats)))
    result = prune(text=[tmp_path / "chats.jsonl"])
    assert stays_whole(result.folder, tokenizer, asked)
    pure = prune(text=[tmp_path / "chats.jsonl"], by="mass")
    assert not stays_whole(pure.folder, tokenizer, asked)
    (before, after), (same, longer) = (each.report["prompt_tokens"] for each in (result, pure))
    assert before == same > 30 * 15
    assert after < longer


def test_the_templates_own_words_keep_their_tokens(save, prune, tmp_path):
    _, tokenizer = save()
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path / "model")
    words = rare_words(tokenizer, 5)
    tokenizer.chat_template = (
        "{{% if messages[0].role != 'system' %}}a {}.{{% endif %}}{{% if tools %}}a {}.{{% endif %}}"
        "{{% for m in messages %}}{{% if m.role == 'system' %}}a {}.{{% elif m.role == 'assistant' %}}a {}."
        "{{% endif %}}{{{{ m.content }}}}</s>{{% endfor %}}{{% if add_generation_prompt %}}a {}.{{% endif %}}"
    ).format(*words)
    tokenizer.save_pretrained(tmp_path / "model")
    assert stays_whole(prune(keep=330).folder, tokenizer, " " + " ".join(words))
    assert not stays_whole(prune(keep=330, by="ids").folder, tokenizer, f" {words[0]}")


@pytest.mark.parametrize("form", ["lines", "Windows", "json"])
def test_a_list_of_words_keeps_its_tokens(save, command, text, form):
    _, tokenizer = save()
    first, second, third = rare_words(tokenizer, 3)
    name, content = {
        "lines": ("words.txt", f"{first}\n{second} {third}".encode()),
        "Windows": ("words.txt", f"{first} \r\n\r\n{second} {third}\r\n".encode("utf-16")),
        "json": ("words.json", json.dumps([first, second, tokenizer.encode(f" {third}")[-1]]).encode()),
    }[form]
    Path(name).write_bytes(content)
    options = "--keep", 300, "--by", "ids", "--text", text, "--keep-words", name
    assert command("prune", "model", "-o", "out", *options).status == 0
    assert stays_whole("out", tokenizer, f"{first} {first} {second} {third}")


@pytest.mark.parametrize("word", [10**6, -1, 1.5, None])
def test_what_is_no_word_and_no_id_is_refused(save, prune, word):
    save()
    with pytest.raises(TokenfieldsError, match="is neither"):
        prune(keep_words=[word])


@pytest.mark.parametrize("kind", ["byte level", "byte fallback", "unigram"])
def test_the_baseline_is_what_pruning_by_ids_really_gives(save, prune, kind):
    save(kind=kind)
    texts, real = prune().report["texts"], prune(by="ids").report["texts"]
    for name in ("held_out", "general"):
        assert texts[name]["lowest_ids"] == pytest.approx(real[name]["pruned"], rel=1e-5)
    assert texts["held_out"]["lowest_ids"] != texts["held_out"]["pruned"]


@torch.no_grad()
def test_the_general_text_and_the_examples_are_what_transformers_gives(save, prune, monkeypatch, tmp_path):
    original = save()
    (tmp_path / "general.txt").write_text(general := prose(8, seed=9))
    monkeypatch.setattr("tokenfields.models.pruning.assessment.GENERAL_TEXT", tmp_path / "general.txt")
    result = prune(prompts=["ab cd"])
    report, models = result.report, {"original": original, "pruned": loaded(result.folder)}
    for side, (model, tokenizer) in models.items():
        ids = tokenizer(general, return_tensors="pt").input_ids
        bits = float(model(ids, labels=ids).loss) * (ids.shape[1] - 1) / math.log(2)
        found = report["texts"]["general"][side]
        assert found["bits_per_byte"] == pytest.approx(bits / len(general.encode()), rel=1e-4)
        chat = [{"role": "user", "content": "ab cd"}]
        ids = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt").input_ids
        room = min(40, model.config.max_position_embeddings - ids.shape[1])
        written = model.generate(ids, do_sample=False, max_new_tokens=room)[0, ids.shape[1] :]
        assert report["answers"][0][side] == tokenizer.decode(written).removesuffix("</s>")
        assert report["prompt_tokens"][side == "pruned"] == ids.shape[1]
    assert len(report["split_words"]) > 3
    for each in report["split_words"]:
        before, after = (tokenizer.tokenize(f" {each['word']}") for _, tokenizer in models.values())
        assert len(before) == 1 < len(after) == len(each["pieces"])


def rise(report, name):
    figures = report["texts"][name]
    return figures["pruned"]["bits_per_byte"] / figures["original"]["bits_per_byte"] - 1


def test_the_search_ends_between_a_size_that_is_past_the_limit_and_one_within_it(save, prune, capsys):
    _, tokenizer = save()
    report = prune(keep=None, max_loss="40%").report
    assert 0 < max(rise(report, "held_out"), rise(report, "general")) <= 0.4
    assert (report["max_loss"], report["limited_on"]) == (0.4, ["held_out", "general"])
    tried = set(map(int, re.findall(r"Trying (\d+) tokens", capsys.readouterr().err)))
    below = max(size for size in tried if size < report["kept"])
    assert len(tried) == 7
    assert report["kept"] - below <= len(tokenizer) / 100
    for size in range(below, 300, -60):
        assert rise(prune(keep=size).report, "held_out") > 0.4


def test_the_general_text_binds_the_search_unless_it_is_left_out(save, prune, monkeypatch, tmp_path):
    _, tokenizer = save()
    (tmp_path / "general.txt").write_text(" ".join(rare_words(tokenizer, 300)))
    monkeypatch.setattr("tokenfields.models.pruning.assessment.GENERAL_TEXT", tmp_path / "general.txt")
    both, one = (prune(keep=None, max_loss="60%", held_out_only=only).report for only in (False, True))
    assert one["kept"] < both["kept"]
    assert max(rise(both, "general"), rise(both, "held_out"), rise(one, "held_out")) <= 0.6
    assert rise(one, "general") > 0.6


def test_a_limit_that_no_size_meets_is_said_and_nothing_is_written(save, command):
    _, tokenizer = save()
    # Only the held-out half has the rarest words.
    Path("text.txt").write_text("ab " * 600 + " ".join(rare_words(tokenizer, 300)))
    result = command("prune", "model", "--max-loss", "0%", "--by", "ids", "--text", "text.txt", "-o", "out")
    assert result.status == 2
    assert "No smaller vocabulary keeps the rise in bits per byte within --max-loss 0%. With" in result.err
    assert not Path("out").exists()
    assert "takes a percentage" in command("prune", "model", "--max-loss", "0.05", "-o", "out").err


def test_on_a_real_model_the_default_is_safe_on_unlike_text_and_better_on_like_text(tmp_path):
    (tmp_path / "manual.txt").write_text("\n".join(topics.values()), encoding="utf-8")
    options = {"keep": "25%", "text": [tmp_path / "manual.txt"], "states": 2048, "prompts": ["Hello"]}
    result = tokenfields.prune_model(SMOLLM2, tmp_path / "out", **options)
    ratios = {
        name: (each["pruned"]["bits_per_byte"] - each["original"]["bits_per_byte"])
        / (each["lowest_ids"]["bits_per_byte"] - each["original"]["bits_per_byte"])
        for name, each in result.report["texts"].items()
    }
    assert ratios["general"] <= 1.3
    assert ratios["held_out"] <= 2 / 3
    assert result.report["texts"]["general"]["bytes"] == len(GENERAL_TEXT.read_bytes())
    tokenizer = transformers.AutoTokenizer.from_pretrained(SMOLLM2)
    chat = tokenizer.apply_chat_template(
        [{"role": "user", "content": "?"}], add_generation_prompt=True, tokenize=False
    )
    assert stays_whole(result.folder, tokenizer, chat)
