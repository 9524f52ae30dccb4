"""A head that is not the model's is an error, and one that was never compared with it says so."""

import re

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file
from support.checkpoints import analyzed
from support.tiny_models import IDS, assert_matches, build, run

from tokenfields import load_head, open_model
from tokenfields.errors import TokenfieldsError
from tokenfields.models.running.generation import Sampler
from tokenfields.models.sources import layout

QUICK = {"states": 32, "area_samples": 64}
BY_HAND = {"head_tensor": "lm_head.weight", "norm": "rmsnorm", "gain_tensor": "model.norm.weight"}

pytestmark = pytest.mark.filterwarnings("ignore:The head was described by hand")


@pytest.fixture
def unknown(monkeypatch):
    """As if every architecture were newer than the table."""
    monkeypatch.setattr(layout, "FAMILIES", {})


def is_unchecked(summary):
    return any("not checked against" in warning for warning in summary["warnings"])


def test_a_missing_gain_offset_is_an_error_that_writes_no_result(tmp_path, unknown):
    model = build("qwen3_5_text")
    model.save_pretrained(tmp_path / "model")
    with pytest.raises(
        TokenfieldsError, match=r"differs from the model's own output.* set gain_offset to 1\.$"
    ):
        analyzed(tmp_path / "model", tmp_path / "out", keep=50, **BY_HAND, **QUICK)
    assert not list((tmp_path / "out").glob("*.*"))
    assert_matches(tmp_path / "model", model, gain_offset=1, epsilon=1e-6, **BY_HAND)
    right = analyzed(tmp_path / "model", gain_offset=1, **BY_HAND, **QUICK)
    assert right["calibration"]["kind"] == "sampled"
    assert not is_unchecked(right)


@pytest.mark.parametrize(
    ("kind", "changes", "wrong", "right"),
    [
        ("llama", {}, {"norm": "layernorm"}, {"norm": "rmsnorm"}),
        ("llama", {}, {"gain_offset": 1}, {"gain_offset": 0}),
        ("llama", {}, {"logit_scale": 1.002}, {"logit_scale": 1}),
        ("llama", {}, {"softcap": 50}, {"softcap": 1e30}),
        ("granite", {"logits_scaling": 8.0}, {}, {"logit_scale": 0.125}),
        ("cohere", {}, {}, {"norm": "layernorm", "logit_scale": 0.0625}),
        ("gemma2", {}, {}, {"gain_offset": 1, "softcap": 30}),
    ],
)
def test_the_advice_is_the_models_own_setting(tmp_path, unknown, kind, changes, wrong, right):
    build(kind, tie_word_embeddings=False, **changes).save_pretrained(tmp_path)
    with pytest.raises(TokenfieldsError) as error:
        _ = open_model(tmp_path, **BY_HAND | wrong).body
    advice = re.findall(r"(\w+) to (\S+?)(?: and|\.$)", str(error.value).partition("if you set")[2])
    followed = {name: value if name == "norm" else float(value) for name, value in advice}
    assert followed == right
    assert open_model(tmp_path, **BY_HAND | wrong | followed).body


@pytest.mark.parametrize(
    ("wrong", "advice"),
    [
        ({"norm_bias_tensor": "model.layers.0.input_layernorm.bias"}, "norm_bias_tensor"),
        ({"gain_tensor": "model.layers.1.input_layernorm.weight"}, "gain_tensor"),
        ({"head_bias_tensor": "other"}, "head_bias_tensor"),
        ({"head_tensor": "model.embed_tokens.weight"}, "head_tensor"),
        ({"epsilon": 100}, "check epsilon"),
    ],
)
def test_one_wrong_part_of_a_known_architecture(tmp_path, wrong, advice):
    build("phi").save_pretrained(tmp_path)
    weights = load_file(tmp_path / "model.safetensors")
    other = weights["lm_head.bias"] + 0.02 * torch.eye(97)[5]
    save_file(weights | {"other": other}, tmp_path / "model.safetensors", {"format": "pt"})
    with pytest.raises(TokenfieldsError, match=f"differs from the model's own output.*{advice}"):
        analyzed(tmp_path, **wrong, **QUICK)


def test_a_head_with_other_rows(tmp_path):
    build("llama").save_pretrained(tmp_path)
    with pytest.raises(
        TokenfieldsError, match="has 97 logits from 32 dimensions, and the head has 48 from 32"
    ):
        analyzed(tmp_path, head_tensor="model.layers.0.mlp.up_proj.weight", **QUICK)


def test_small_logits_do_not_hide_a_wrong_head(tmp_path):
    model = build("llama")
    model.lm_head.weight.mul_(1e-4)
    model.save_pretrained(tmp_path)
    with pytest.raises(TokenfieldsError, match="set gain_offset to 0"):
        analyzed(tmp_path, gain_offset=1, **QUICK)


def test_only_a_description_that_was_not_checked_is_warned_of(tmp_path):
    build("llama").save_pretrained(tmp_path)
    np.save(tmp_path / "hidden.npy", np.random.default_rng(0).standard_normal((32, 32)))
    assert not is_unchecked(analyzed(tmp_path, epsilon=1e-6, **QUICK))
    assert is_unchecked(analyzed(tmp_path, epsilon=1e-6, hidden=tmp_path / "hidden.npy", **QUICK))


def test_a_bias_that_transformers_drops_is_applied_and_the_model_is_not_run(tmp_path):
    build("llama").save_pretrained(tmp_path)
    weights = load_file(tmp_path / "model.safetensors") | {"lm_head.bias": torch.randn(97)}
    save_file(weights, tmp_path / "model.safetensors", {"format": "pt"})
    summary = analyzed(tmp_path, **QUICK)
    assert "lm_head.bias" in summary["warnings"][0]
    assert "lm_head.bias, which transformers would run the model without" in summary["left_out"][0]


def test_a_model_that_fails_as_it_runs_is_left_out_with_the_reason(tmp_path, monkeypatch):
    def fail(*_, **__):
        raise RuntimeError("No kernel for this device.\nMore.")

    build("llama").save_pretrained(tmp_path)
    monkeypatch.setattr(transformers.LlamaModel, "forward", fail)
    assert "cannot run the model (No kernel for this device)" in analyzed(tmp_path, **QUICK)["left_out"][0]


@pytest.mark.parametrize(
    "kind", ["llama", "mamba", "mamba2", "falcon_mamba", "nemotron_h", "jamba", "qwen3_5_text"]
)
def test_sampling_uses_the_models_own_kind_of_cache(tmp_path, kind):
    build(kind).save_pretrained(tmp_path)
    body, lengths = open_model(tmp_path).body, []
    body.core.get_input_embeddings().register_forward_pre_hook(lambda _, fed: lengths.append(fed[0].shape[1]))
    Sampler(body, [1]).sample(np.full((2, 6), 0.5), lambda _: None)
    assert lengths[-6:] == [1] * 6


@pytest.mark.parametrize("kind", ["gpt2", "llama", "gemma"])
def test_transformers_last_hidden_state_is_recognised(tmp_path, kind):
    model = build(kind)
    model.save_pretrained(tmp_path)
    head, after = load_head(tmp_path), model.base_model(IDS).last_hidden_state[0].numpy()
    with pytest.warns(UserWarning, match="already been through the final norm"):
        head.log_probs(after[-1:])
    np.testing.assert_allclose(head.log_probs(head.before_the_norm(after)), run(model)[1], atol=1e-4, rtol=0)
