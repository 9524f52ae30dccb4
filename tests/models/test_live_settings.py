"""Each setting of each family either gives transformers' probabilities in our forward pass, or is refused."""

import json

import numpy as np
import pytest
import torch
import transformers
from support.tiny_models import IDS, build, edit_config

from architectures.build import configure
from tokenfields.errors import TokenfieldsError
from tokenfields.head.device import CPU
from tokenfields.transformer.architecture import ACTIVATIONS, read_architecture
from tokenfields.transformer.forward import Transformer
from tokenfields.transformer.weights import WeightReader

FAMILIES = ["gpt2", "gpt_neox", "llama", "qwen2", "qwen3", "cohere"]
LLAMA3 = {
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}
#: These are in older files, or in no configuration's defaults.
SPELLINGS = [
    {"rope_parameters": None, "rope_theta": 50.0, "rotary_emb_base": 70.0, "rotary_pct": 0.5},
    {"rope_parameters": None, "rope_theta": 50.0, "rope_scaling": {"type": "linear", "factor": 3.0}},
    {"rope_parameters": None, "rope_scaling": {"rope_type": "llama3", **LLAMA3}},
    {"rope_parameters": None, "partial_rotary_factor": 0.5},
    {"rope_parameters": {"rope_type": "dynamic", "factor": 2.0}, "max_position_embeddings": 4},
    {"rope_parameters": {"rope_type": "yarn", "factor": 2.0}},
    {"use_sliding_window": True, "sliding_window": 4, "max_window_layers": 0, "layer_types": None},
    {"use_sliding_window": True, "sliding_window": 300, "max_window_layers": 0, "layer_types": None},
    {"sliding_window": 4},
    {"is_causal": False},
    {"head_dim": 8},
    {"attention_bias": True, "mlp_bias": True},
    *({"hidden_act": name, "activation_function": name} for name in (*ACTIVATIONS, "quick_gelu")),
]


def ours(folder):
    shape = read_architecture(json.loads((folder / "config.json").read_bytes()))
    reader = WeightReader(shape)
    reader.feed("weights", (folder / "model.safetensors").read_bytes())
    reader.end_file("weights")
    model, ids = Transformer(shape, reader.weights(), CPU), IDS[0].tolist()
    # An edit, so that stale keys and values lie in the cache.
    for start, part in ((0, [*ids[:5], 1, 2, 1]), (5, ids[5:6]), (6, ids[6:])):
        model.read(start, part)
    return np.exp(model.head().log_probs(model.stream(slice(len(ids))).states[-1]))


def outcome(folder, kind, changes):
    """Save a model with these settings as they are written, and compare it with what transformers loads."""
    build(kind).save_pretrained(folder)
    edit_config(
        folder, lambda config: {k: v for k, v in (config | changes).items() if changes.get(k, 0) is not None}
    )
    written = (folder / "config.json").read_text()
    try:
        torch.manual_seed(0)
        model = transformers.AutoModelForCausalLM.from_config(
            transformers.AutoConfig.from_pretrained(folder)
        ).eval()
        for parameter in model.requires_grad_(False).parameters():
            parameter.add_(0.3 * torch.randn_like(parameter))
        expected = model(IDS, use_cache=False, return_dict=True).logits[0].softmax(-1).numpy()
        model.save_pretrained(folder)
    except Exception:
        return "invalid"
    (folder / "config.json").write_text(written)
    try:
        np.testing.assert_allclose(ours(folder), expected, atol=2e-5, err_msg=str(changes))
    except TokenfieldsError:
        return "refused"
    return "same"


def other_values(kind):
    for key, value in configure(kind, {}).to_dict().items():
        if isinstance(value, bool):
            yield {key: not value}
        elif isinstance(value, int | float):
            yield {key: 1 if key == "num_key_value_heads" else 0.3 if isinstance(value, float) else 2 * value}


@pytest.mark.parametrize("kind", FAMILIES)
def test_no_setting_is_ignored(tmp_path, kind):
    own = list(other_values(kind))
    found = [outcome(tmp_path, kind, changes) for changes in [{}, *own, *SPELLINGS]]
    refused = {
        key for changes, result in zip(own, found[1:], strict=False) if result == "refused" for key in changes
    }
    assert refused <= {"is_encoder_decoder", "add_cross_attention"}
    assert (found[0], found[-1], found[-8:-1]) == ("same", "refused", ["same"] * 7)
    assert found[1 + len(own) :][:3] == ["same"] * 3 or kind == "gpt2"  # which has no rotary embedding


@pytest.mark.parametrize("kind", FAMILIES)
def test_a_setting_that_is_left_out_has_the_default_of_transformers(tmp_path, kind):
    sizes = {"model_type", "vocab_size", "hidden_size", "num_hidden_layers", "num_attention_heads"}
    sizes |= {"intermediate_size", "n_embd", "n_layer", "n_head", "pad_token_id"}
    sizes |= {"num_key_value_heads"} if "qwen" in kind else set()
    left_out = dict.fromkeys(configure(kind, {}).to_dict().keys() - sizes)
    assert outcome(tmp_path, kind, left_out) == "same"
