"""Pruned models in other programs: llama.cpp, transformers 4.57 and SentencePiece."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from pydoc_data.topics import topics

import gguf
import llama_cpp
import numpy as np
import pytest
import sentencepiece
import tokenizers
import transformers
from support.compared import drifted, tokenizer
from support.gguf_files import write_gguf
from support.pruned import contents, loaded, prune, save, text, tokenizer_of
from support.tokenizing import prose

import tokenfields

__all__ = ["prune", "save", "text", "tokenizer_of"]

SIZES = {"hidden_size": 64, "intermediate_size": 96, "head_dim": 16, "num_attention_heads": 4}
SAMPLES = [prose(400, seed=7).strip(), "ab  Naïve 猫 🙂\tЖ\n\n x² 1,024 it's  12345!"]
PRUNE = "prune", "model.gguf", "--keep", 450, "--states", 400, "--text", "text.txt"


def quantised(words="byte level", tied=False, **how):
    model = drifted("llama", 0, **SIZES, tie_word_embeddings=tied)
    write_gguf(
        "exact.gguf",
        model,
        tokenizer(words),
        **{"pre": "gpt-2" if words == "byte level" else "default"} | how,
    )
    llama_cpp.run("llama-quantize", "exact.gguf", "model.gguf", "Q4_0")


def ids_in_llama_cpp(file, sample):
    options = "--stdin", "--ids", "--no-bos", "--no-escape", "--log-disable"
    return json.loads(llama_cpp.run("llama-tokenize", "-m", file, *options, text=sample))


def generated(file, prompt):
    """Use llama-simple, since llama-completion prints from a thread that it does not wait for at its end."""
    return llama_cpp.run("llama-simple", "-m", file, "-n", 12, prompt).partition(prompt)[2].strip()


@pytest.mark.parametrize(
    ("words", "pre", "tied"),
    [
        ("byte level", "gpt-2", False),
        ("byte level", "llama-bpe", True),
        ("byte level", "smollm", True),
        ("byte fallback", "default", False),
    ],
)
def test_llama_cpp_reads_and_writes_with_a_pruned_file(command, text, words, pre, tied):
    quantised(words, tied, pre=pre)
    result = command(*PRUNE, "-o", "small.gguf", "--json")
    assert result.status == 0, result.err
    before, after = gguf.GGUFReader("model.gguf"), gguf.GGUFReader("small.gguf")
    kept = np.array(after.fields["tokenfields.kept_ids"].contents())
    assert len(kept) == after.fields["llama.vocab_size"].contents() == 450
    for old, new in zip(before.tensors, after.tensors, strict=True):
        rows = kept if old.name in ("token_embd.weight", "output.weight") else slice(None)
        assert (new.name, new.tensor_type) == (old.name, old.tensor_type)
        assert new.data.tobytes() == old.data[rows].tobytes()
    for key, field in before.fields.items():
        if key.endswith("_token_id"):
            assert kept[after.fields[key].contents()] == field.contents()
        elif key.endswith((".tokens", ".scores", ".token_type")):
            assert after.fields[key].contents() == np.array(field.contents(), object)[kept].tolist()
        elif not key.startswith("GGUF.") and not key.endswith((".merges", ".vocab_size")):
            assert after.fields[key].contents() == field.contents()
    ours = tokenfields.open_model("small.gguf").encoder
    for sample in [*SAMPLES, "ab</s>"]:
        assert ids_in_llama_cpp("small.gguf", sample) == ours.encode(sample)
    assert len(ours.encode(SAMPLES[0])) > len(ids_in_llama_cpp("model.gguf", SAMPLES[0]))
    assert generated("small.gguf", "cd ab")
    report = json.loads(result.out)
    sizes = [Path(name).stat().st_size for name in ("model.gguf", "small.gguf")]
    assert [report[side]["bytes"] for side in ("original", "pruned")] == sizes
    assert json.loads(Path("small.pruning.json").read_text())["texts"] == report["texts"]


def test_the_smallest_file_still_loads(command, text):
    quantised()
    assert command("prune", "model.gguf", "--max-loss", "9999%", *PRUNE[4:], "-o", "small.gguf").status == 0
    assert generated("small.gguf", "cd ab")


def test_a_real_model_answers_in_llama_cpp(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    original = tokenfields.open_model("HuggingFaceTB/SmolLM2-135M-Instruct")
    write_gguf("model.gguf", original.body.core, original.tokenizer, "Q8_0", pre="smollm")
    tokenfields.prune_model("model.gguf", "small.gguf", keep="50%", by="ids", states=64, prompts=["Hi"])
    ours = tokenfields.open_model("small.gguf").encoder
    question = ours.tokenizer.decode(ours.prompt("What is the capital of France?", True))
    assert "Paris" in generated("small.gguf", question)
    for sample in (*SAMPLES, "\n".join(topics.values())[:40_000]):
        assert ids_in_llama_cpp("small.gguf", sample) == ours.encode(sample)
    assert Path("small.gguf").stat().st_size < 0.9 * Path("model.gguf").stat().st_size


def test_only_our_own_unchanged_file_is_replaced(command, text, tmp_path):
    quantised()
    assert [command(*PRUNE, "-o", "small.gguf").status for _ in range(2)] == [0, 0]
    assert command("prune", "small.gguf", "--keep", 400, *PRUNE[4:], "-o", "smaller.gguf").status == 0
    with open("small.gguf", "r+b") as file:
        file.seek(-64, os.SEEK_END)
        file.write(b"tuned")
    before = contents(tmp_path)
    for name, cause in {
        "small": "may have been changed",
        "exact": "not written by",
        "model": "the original",
    }.items():
        assert cause in command(*PRUNE, "-o", f"{name}.gguf").err
    assert contents(tmp_path) == before


@pytest.mark.parametrize("kind", ["t5", "bert", "rwkv"])
def test_another_type_of_tokenizer_is_refused_before_any_work(command, text, kind):
    def retype(file):
        file.add_tokenizer_model(kind)

    write_gguf("model.gguf", drifted("llama", 0, **SIZES), tokenizer("byte fallback"), extra=retype)
    result = command(*PRUNE, "-o", "small.gguf")
    assert result.status == 2
    assert kind in result.err
    assert "Dequantising" not in result.err
    assert not Path("small.gguf").exists()


def test_a_pruned_sentencepiece_model_gives_the_same_ids(save, prune, tmp_path):
    _, original = save(kind="byte fallback")
    shutil.copy(Path(original.name_or_path, "tokenizer.model"), tmp_path / "model")
    folder = prune().folder
    processor, own = sentencepiece.SentencePieceProcessor(str(folder / "tokenizer.model")), loaded(folder)[1]
    assert processor.id_to_piece(list(range(len(processor)))) == own.convert_ids_to_tokens(range(449))
    assert (processor.bos_id(), processor.eos_id()) == (own.bos_token_id, own.eos_token_id)
    sample = " ".join(" ".join(SAMPLES).split()).replace("²", "")  # This model normalises those away.
    assert processor.encode(sample) == own.encode(sample, add_special_tokens=False)


def test_an_added_token_under_a_normaliser(save, prune, tmp_path):
    save(padding=1)
    own = transformers.AutoTokenizer.from_pretrained(tmp_path / "model")
    own.backend_tokenizer.normalizer = tokenizers.normalizers.Replace(" ", "▁")
    own.add_tokens(["New York"])
    own.save_pretrained(tmp_path / "model")
    assert loaded(prune().folder)[1].encode("New York", add_special_tokens=False) == [449]


IN_4_57 = """
import json, sys, torch, transformers
found = {}
for folder in sys.argv[2:]:
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype="float32")
    ids = transformers.AutoTokenizer.from_pretrained(folder)(sys.argv[1]).input_ids
    found[folder] = ids, model(torch.tensor([ids])).logits[0, -1].tolist()
    if folder.endswith("slow"):
        slow = transformers.AutoTokenizer.from_pretrained(folder, use_fast=False)
        assert slow(sys.argv[1]).input_ids == ids
print(json.dumps([transformers.__version__, found]))
"""


def test_transformers_4_57_gives_the_same_ids_and_logits(save, text, tmp_path):
    def pruned(name, model=tmp_path / "model", keep=450):
        options = {"keep": keep, "by": "random", "text": [text], "states": 100, "prompts": ["a"]}
        return str(tokenfields.prune_model(model, tmp_path / name, **options).folder)

    folders = [pruned("distilgpt2-slow", "distilbert/distilgpt2", "25%")]
    folders.append(pruned("pythia", "EleutherAI/pythia-70m", "25%"))
    for kind in ("byte level", "unigram", "byte fallback"):
        shutil.rmtree(tmp_path / "model", ignore_errors=True)
        save(kind=kind)
        folders.append(pruned(kind))
    old, sample = Path(sys.prefix, "transformers4"), prose(6, seed=4) + "ab<turn>"
    line = [sys.executable, "-c", IN_4_57, sample, *folders]
    done = subprocess.run(line, env=os.environ | {"PYTHONPATH": str(old)}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    version, found = json.loads(done.stdout)
    assert version.startswith("4.57.")
    for folder, (ids, logits) in found.items():
        model, own = loaded(folder)
        encoded = own(sample, return_tensors="pt").input_ids
        assert ids == encoded[0].tolist(), folder
        assert logits == pytest.approx(model(encoded).logits[0, -1].tolist(), rel=1e-4, abs=1e-4), folder
