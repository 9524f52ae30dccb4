"""GGUF files as a source of models, against the models that they were converted from."""

import copy
import json
import shutil
from pathlib import Path

import gguf
import numpy as np
import pytest
import torch
from support.compared import drifted, figures, saved, tokenizer
from support.gguf_files import write_gguf
from support.hub import COMMIT, hub
from support.tokenizing import prose

import tokenfields
from tokenfields import TokenfieldsError

__all__ = ["hub"]

SIZES = {"hidden_size": 64, "intermediate_size": 96, "head_dim": 16, "num_attention_heads": 4}
TEXT = ["text.txt"]


@pytest.fixture(autouse=True)
def _text(command):
    Path("text.txt").write_text(prose(140, seed=1))


def converted(kind="llama", words="byte level", changes=(), **how):
    model = drifted(kind, 0, **SIZES | dict(changes))
    saved(model, "model", words)
    write_gguf("model.gguf", model, tokenizer(words), **how)
    return model


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize(
    ("kind", "words"), [("llama", "byte level"), ("llama", "byte fallback"), ("qwen3", "byte level")]
)
def test_an_unrounded_file_explains_as_its_checkpoint_does(command, kind, words, tied):
    converted(kind, words, {"tie_word_embeddings": tied, "head_dim": 128 if kind == "qwen3" else 16})
    ours, theirs = (command("explain", source, prose(12), "--json") for source in ("model", "model.gguf"))
    assert "dequantised" in theirs.err
    for a, b in zip(*(json.loads(each.out)["positions"] for each in (ours, theirs)), strict=True):
        assert (a["token"], a["winner"], a["rival"]) == (b["token"], b["winner"], b["rival"])
        assert a["probability"] == pytest.approx(b["probability"], abs=1e-5)


@pytest.mark.parametrize(
    ("body", "head"), [("Q8_0", "Q8_0"), ("Q4_0", "F32"), ("F32", "Q4_0"), ("F16", "BF16")]
)
def test_a_quantised_file_runs_as_its_dequantised_weights(body, head):
    model = converted(body=body, head=head)
    rounded = copy.deepcopy(model)
    for name, each in rounded.named_parameters():
        if each.ndim == 2:
            kind = gguf.GGMLQuantizationType[head if "lm_head" in name else body]
            each.data = torch.tensor(gguf.dequantize(gguf.quantize(each.data.numpy(), kind), kind))
    result = tokenfields.compare("model", "model.gguf", text=TEXT)
    changed, kl, perplexities = figures(model, rounded, "model")
    assert (result.changed, result.kl) == (changed, pytest.approx(kl, rel=1e-3, abs=1e-6))
    assert result.perplexity == pytest.approx(perplexities, rel=1e-4)
    assert (result.alone["body"] == 0, result.alone["head"] == 0) == (body == "F32", head == "F32")
    assert result.report["models"][1]["gguf_head"] == head
    if "Q4_0" in (body, head):
        assert ("higher precision than Q4_0" in " ".join(result.advice)) == (head == "Q4_0")


def test_llama_3s_rotary_scaling_is_applied():
    scaling = {"factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0}
    rope = {"rope_type": "llama3", "rope_theta": 1e4, "original_max_position_embeddings": 64, **scaling}
    model = drifted("llama", 0, **SIZES, rope_parameters=rope)
    factors = (1e4 ** -(np.arange(8) / 8) / model.model.rotary_emb.inv_freq.numpy()).astype(np.float32)
    saved(model, "model")
    for name, extra in (
        ("scaled", lambda file: file.add_tensor("rope_freqs.weight", factors)),
        ("plain", id),
    ):
        write_gguf(f"{name}.gguf", model, tokenizer("byte level"), extra=extra)
    scaled, plain = (
        tokenfields.compare("model", f"{name}.gguf", text=TEXT).kl for name in ("scaled", "plain")
    )
    assert scaled < 1e-6 < 1e-3 < plain


def test_analyze_and_verify_take_a_file_or_the_folder_that_has_only_it(command):
    converted(body="Q8_0")
    Path("packed").mkdir()
    shutil.copy("model.gguf", "packed/Model.GGUF")
    Path("config.json").write_text('{"model_type": "gpt2"}')  # It belongs to something else.
    Path("text.txt").write_text(prose(3000))
    for number, source in enumerate(("model.gguf", "packed")):
        result = command("analyze", source, "--text", *TEXT, "--states", 500, "-o", f"out{number}")
        assert result.status == 0, result.err
        assert "Every proof holds" in command("verify", f"out{number}").out
    assert tokenfields.open_model("model.gguf").origin.licence == "apache-2.0"


def test_one_file_of_a_repository_is_fetched_by_its_address(hub):
    converted(body="Q8_0")
    (folder := hub.folder / "packed" / "Q8").mkdir(parents=True)
    shutil.copy("model.gguf", folder)
    (folder / "other.gguf").write_bytes(b"GGUF")
    model = tokenfields.open_model("https://huggingface.co/org/packed/blob/main/Q8/model.gguf")
    assert np.array_equal(model.head.weight, tokenfields.load_head("model.gguf").weight)
    assert model.origin.revision == COMMIT
    assert tokenfields.open_model(model.origin.location).head.rows == model.head.rows
    assert "Q8/other.gguf" not in hub.requests


def test_no_file_in_the_working_folder_stands_in_for_the_one_that_is_named():
    converted()
    other = drifted("llama", 0, **SIZES, seed=3)
    write_gguf("other.gguf", other, tokenizer("byte level"))
    assert np.array_equal(tokenfields.load_head("other.gguf").weight, other.lm_head.weight.detach())


def test_a_folder_of_several_files_lists_them():
    Path("packed").mkdir()
    for name in ("a.gguf", "b.gguf"):
        Path("packed", name).write_bytes(b"GGUF")
    with pytest.raises(TokenfieldsError, match=r"several GGUF files.*a\.gguf, b\.gguf"):
        tokenfields.open_model("packed")


@pytest.mark.parametrize(
    ("extra", "cause"),
    [
        (lambda file: file.add_uint16("split.count", 3), "one part of a model"),
        (lambda file: file.add_rope_scaling_type(gguf.RopeScalingType.YARN), "rotary scaling, yarn"),
        (lambda file: file.add_tensor("blk.0.attn_q.bias", np.ones(64, np.float32)), "without 64 of its"),
        (lambda file: file.add_feed_forward_length(128), "(64, 96), and transformers expects (64, 128)"),
        (lambda file: file.tensors[0].pop("blk.0.ffn_up.weight"), "no tensor for model.layers.0.mlp.up"),
    ],
)
def test_a_file_that_would_run_wrongly_is_refused(command, extra, cause):
    converted(extra=extra)
    result = command("explain", "model.gguf", "ab")
    assert (result.status, result.out) == (2, "")
    assert cause in result.err


@pytest.mark.parametrize("kept", [0, 8, 24, 5000, -100])
def test_a_file_that_is_cut_short_is_refused(command, kept):
    converted(body="Q4_0")
    Path("model.gguf").write_bytes(Path("model.gguf").read_bytes()[:kept])
    result = command("explain", "model.gguf", "ab")
    assert result.status == 2
    assert ("cut short" if kept else "does not start as a GGUF file") in result.err


def test_the_gauge_of_a_file_is_not_fixed():
    converted()
    with pytest.raises(TokenfieldsError, match="Fix the model that it was converted from"):
        tokenfields.fix_gauge("model.gguf", "fixed")
