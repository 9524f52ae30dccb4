"""Checkpoints as people save them, run with transformers."""

import json

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file
from support.checkpoints import analyzed
from support.tiny_models import assert_matches, build

from tokenfields import open_model
from tokenfields.models.running.generation import Sampler


def test_tokens_are_sampled_with_the_models_probabilities(tmp_path):
    model = build("gpt2")
    model.save_pretrained(tmp_path)
    body = open_model(tmp_path).body
    ids, _ = Sampler(body, [model.config.bos_token_id]).sample(
        (np.arange(1000)[:, None] + 0.5) / 1000, lambda _: None
    )
    expected = model(input_ids=torch.tensor([[model.config.bos_token_id]])).logits[0, 0].softmax(-1).detach()
    np.testing.assert_allclose(np.bincount(ids[:, 0], minlength=97) / 1000, expected, atol=1.01e-3)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_half_precision_shards(tmp_path, dtype):
    model = build("cohere").to(dtype)
    model.save_pretrained(tmp_path, max_shard_size="5KB")
    assert len(list(tmp_path.glob("*.safetensors"))) > 2
    assert_matches(tmp_path, model.float())


@pytest.mark.parametrize("kind", ["gpt2", "opt", "bloom", "gemma"])
def test_a_tied_model_saved_without_its_wrapper(tmp_path, kind):
    model = build(kind)
    model.base_model.save_pretrained(tmp_path)
    assert_matches(tmp_path, model)


def test_a_different_head_beside_a_tied_configuration_is_read_as_transformers_reads_it(tmp_path):
    build("cohere").save_pretrained(tmp_path)
    weights = load_file(tmp_path / "model.safetensors") | {"lm_head.weight": torch.randn(97, 32)}
    save_file(weights, tmp_path / "model.safetensors", {"format": "pt"})
    with pytest.warns(UserWarning, match="tied"):
        assert_matches(tmp_path, transformers.AutoModelForCausalLM.from_pretrained(tmp_path))


def test_sampling_is_seeded(tmp_path):
    build("gpt2").save_pretrained(tmp_path)
    first, again, other = (analyzed(tmp_path, states=64, seed=seed, area_samples=99) for seed in (3, 3, 4))
    assert first == again
    assert first["flip_angles"] != other["flip_angles"]


def test_a_second_run_reuses_the_states_unless_they_would_differ(tmp_path, monkeypatch):
    model, sample, calls = build("llama"), Sampler.sample, []
    model.save_pretrained(tmp_path / "model")
    monkeypatch.setattr(Sampler, "sample", lambda *arguments: calls.append(1) or sample(*arguments))

    def samples(**changes):
        calls.clear()
        options = {"states": 64, "area_samples": 99} | changes
        summary, sampled = analyzed(tmp_path / "model", tmp_path / "out", **options), bool(calls)
        assert summary == analyzed(tmp_path / "model", **options)
        return sampled

    assert samples()
    assert not samples(area_samples=50)
    assert samples(seed=1)
    assert samples(seed=1, states=32)
    with torch.no_grad():
        model.model.embed_tokens.weight.neg_()
    model.save_pretrained(tmp_path / "model")
    assert samples(seed=1, states=32)
    (tmp_path / "out" / "states.npz").unlink()
    assert samples(seed=1, states=32)


def test_remote_code_is_never_run(tmp_path):
    build("llama").save_pretrained(tmp_path)
    (tmp_path / "custom.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = json.loads((tmp_path / "config.json").read_text()) | {
        "model_type": "custom",
        "auto_map": {"AutoConfig": "custom.Config", "AutoModelForCausalLM": "custom.Model"},
    }
    (tmp_path / "config.json").write_text(json.dumps(config))
    summary = analyzed(tmp_path, head_tensor="lm_head.weight", norm="rmsnorm")
    assert "transformers cannot load" in summary["left_out"][0]
    assert not (tmp_path / "ran").exists()


def test_a_missing_shard_leaves_out_calibration_only(tmp_path):
    build("llama").save_pretrained(tmp_path, max_shard_size="5KB")
    homes = json.loads((tmp_path / "model.safetensors.index.json").read_text())["weight_map"]
    (tmp_path / homes["model.embed_tokens.weight"]).unlink()
    summary = analyzed(tmp_path, area_samples=99)
    assert summary["verdicts"]["reachable"] == 97
    assert homes["model.embed_tokens.weight"] in summary["left_out"][0]
