"""The model that is run is the one in the checkpoint, held against the model that was saved."""

import json
import pathlib

import numpy as np
import peft
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file
from support.checkpoints import INDEX, analyzed
from support.hub import hub
from support.pieces import train_sentencepiece

from tokenfields import TokenfieldsError, load_head, open_model
from tokenfields.models.running import placement
from tokenfields.models.running.faults import CannotRunError

__all__ = ["hub"]

SIZES = {
    "vocab_size": 300,
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "num_key_value_heads": 2,
    "head_dim": 16,
}
BY_HAND = {"head_tensor": "lm_head.weight", "norm": "rmsnorm", "gain_tensor": "model.norm.weight"}
QUICK = {"states": 64, "area_samples": 64}
IDS = torch.arange(3, 15)[None]
SINGLE, PICKLE = "model.safetensors", "pytorch_model.bin"
QUERY = "model.layers.0.self_attn.q_proj"


def build(kind="llama", **changes):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(
        kind, **(changes if "text_config" in changes else SIZES | changes)
    )
    return shaken(transformers.AutoModelForCausalLM.from_config(config))


def shaken(model):
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.add_(0.3 * torch.randn_like(parameter) * parameter.requires_grad)
    return model.eval()


def save(folder, model, tensors=None):
    model.config.save_pretrained(folder)
    save_file(model.state_dict() | (tensors or {}), folder / SINGLE)
    return folder


def configure(folder, **changes):
    (folder / "config.json").write_text(
        json.dumps(json.loads((folder / "config.json").read_text()) | changes)
    )


def loaded(source, **by_hand):
    return open_model(source, **by_hand).body.core


@torch.no_grad()
def assert_runs_as(source, model, **by_hand):
    """Both the model that is loaded, and the head on that model's states, give `model`'s output."""
    expected, ours, caught = model(IDS).logits[0].log_softmax(-1), loaded(source, **by_hand), []
    ours.model.norm.register_forward_pre_hook(lambda _, inputs: caught.append(inputs[0][0].numpy()))
    np.testing.assert_allclose(ours(IDS).logits[0].log_softmax(-1), expected, atol=1e-4)
    np.testing.assert_allclose(load_head(source, **by_hand).log_probs(caught[0]), expected, atol=1e-4)


def assert_not_run(folder, cause):
    summary = analyzed(folder, **QUICK)
    assert summary["calibration"] is None
    assert cause in summary["left_out"][0]


@pytest.mark.parametrize("prefix", ["_orig_mod.", "module."])
def test_a_checkpoint_from_training(tmp_path, prefix):
    model = build()
    save_file({prefix + name: value for name, value in model.state_dict().items()}, tmp_path / SINGLE)
    model.config.save_pretrained(tmp_path)
    assert_runs_as(tmp_path, model)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "forms",
    [
        *(("single", "shards"), ("single", "unlisted shards"), ("single", "pickle")),
        *(("shards", "pickle"), ("unlisted shards", "pickle"), ("shards", "a later copy")),
    ],
    ids=" and ".join,
)
def test_of_several_sets_of_weights_the_one_that_transformers_loads_is_run(tmp_path, forms):
    for seed, form in enumerate(forms):
        model, own = build(), tmp_path / str(seed)
        torch.manual_seed(seed)
        shaken(model).save_pretrained(own, max_shard_size="1GB" if form == "single" else "20KB")
        if form == "pickle":
            torch.save(model.state_dict(), tmp_path / PICKLE)
        elif form == "a later copy":
            last = max(tmp_path.glob("*.safetensors"))
            save_file({k: v.clone() for k, v in (load_file(last) | model.state_dict()).items()}, last)
        else:
            for file in own.iterdir():
                if not (form == "unlisted shards" and file.name == INDEX):
                    file.rename(tmp_path / file.name)
    assert_runs_as(tmp_path, transformers.AutoModelForCausalLM.from_pretrained(tmp_path))


def test_a_stale_index_beside_whole_shards(tmp_path):
    model = build()
    model.save_pretrained(tmp_path, max_shard_size="20KB")
    stale = dict.fromkeys(model.state_dict(), "model-00099-of-00099.safetensors")
    (tmp_path / INDEX).write_text(json.dumps({"weight_map": stale}))
    with pytest.warns(UserWarning, match="whole set"):
        assert_runs_as(tmp_path, model)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("form", ["zip", "legacy", "sharded"])
def test_pickled_weights(tmp_path, form, dtype):
    model = build().to(dtype)
    model.config.save_pretrained(tmp_path)
    state = model.state_dict()
    if form == "sharded":
        homes = {name: f"pytorch_model-0000{1 + i % 2}-of-00002.bin" for i, name in enumerate(state)}
        (tmp_path / f"{PICKLE}.index.json").write_text(json.dumps({"metadata": {}, "weight_map": homes}))
        for shard in set(homes.values()):
            torch.save({name: state[name] for name in state if homes[name] == shard}, tmp_path / shard)
    else:
        torch.save(state, tmp_path / PICKLE, _use_new_zipfile_serialization=form == "zip")
    assert_runs_as(tmp_path, transformers.AutoModelForCausalLM.from_pretrained(tmp_path, dtype="float32"))


@pytest.mark.parametrize("is_copy", [False, True])
def test_a_tied_head_in_a_pickle_is_remarked_on_only_if_it_is_stored_apart(tmp_path, is_copy, recwarn):
    config = transformers.GPT2Config(vocab_size=50, n_embd=8, n_layer=1, n_head=2)
    config.save_pretrained(tmp_path)
    state = transformers.GPT2LMHeadModel(config).state_dict()
    if is_copy:
        state["lm_head.weight"] = state["lm_head.weight"].clone()
    torch.save(state, tmp_path / PICKLE)
    load_head(tmp_path)
    assert any("has its own lm_head.weight" in str(warning.message) for warning in recwarn) == is_copy


def test_a_pickle_that_would_run_code_is_refused(tmp_path):
    class Touch:
        def __reduce__(self):
            return pathlib.Path.touch, (tmp_path / "ran",)

    model = build()
    model.config.save_pretrained(tmp_path)
    torch.save(model.state_dict() | {"extra": Touch()}, tmp_path / PICKLE)
    with pytest.raises(TokenfieldsError, match="could run code"):
        load_head(tmp_path)
    assert not (tmp_path / "ran").exists()


def test_the_advice_for_a_training_checkpoint_leads_to_the_model(tmp_path):
    model = build()
    model.config.save_pretrained(tmp_path)
    torch.save({"model": model.state_dict()}, tmp_path / "ckpt.pt")
    with pytest.raises(TokenfieldsError, match=f"config.json, and its state dict as {PICKLE}"):
        load_head(tmp_path / "ckpt.pt")
    (tmp_path / PICKLE).write_bytes((tmp_path / "ckpt.pt").read_bytes())
    with pytest.raises(TokenfieldsError, match="does not hold a state dict"):
        load_head(tmp_path)
    (tmp_path / PICKLE).write_bytes((tmp_path / "ckpt.pt").read_bytes()[:5000])
    with pytest.raises(TokenfieldsError, match="cut short"):
        load_head(tmp_path)
    torch.save(model.state_dict(), tmp_path / PICKLE)
    assert_runs_as(tmp_path, model)


def test_the_advice_for_a_head_that_is_in_fact_tied_leads_to_the_same_calibration(tmp_path):
    model = build(tie_word_embeddings=True)
    model.save_pretrained(tmp_path)
    expected = analyzed(tmp_path, **QUICK)
    configure(tmp_path, tie_word_embeddings=False)
    with pytest.raises(TokenfieldsError, match=r"head_tensor='model\.embed_tokens\.weight'"):
        load_head(tmp_path)
    assert_runs_as(tmp_path, model, head_tensor="model.embed_tokens.weight")
    summary = analyzed(tmp_path, head_tensor="model.embed_tokens.weight", **QUICK)
    assert summary["calibration"] == expected["calibration"] is not None
    assert summary["flip_angles"] == expected["flip_angles"]


@pytest.mark.parametrize("place", ["beside", "alone", "layers only"])
def test_the_advice_for_an_adapter_leads_to_the_tuned_model(tmp_path, place):
    folder, base = tmp_path / "adapter", build()
    if place != "alone":
        base.save_pretrained(folder)
    settings = peft.LoraConfig(
        target_modules=["q_proj"], modules_to_save=None if place == "layers only" else ["lm_head"]
    )
    tuned = shaken(peft.get_peft_model(base, settings))
    tuned.save_pretrained(folder, save_embedding_layers=False)
    if place == "layers only":
        assert_not_run(folder, "adapter_model.safetensors changes the layers")
    with pytest.raises(TokenfieldsError, match=r"adapter_model\.safetensors.*merge_and_unload"):
        loaded(folder)
    peft.PeftModel.from_pretrained(build(), folder).merge_and_unload().save_pretrained(tmp_path / "merged")
    assert_runs_as(tmp_path / "merged", tuned)


@pytest.mark.parametrize("scale", ["weight_scale", "weight_scale_inv", "scales", "a_name_nobody_has_used"])
def test_a_body_with_scales_is_not_run_without_them(tmp_path, scale):
    model = build()
    weight = model.state_dict()[f"{QUERY}.weight"]
    step = weight.abs().max() / 448
    save(
        tmp_path,
        model,
        {f"{QUERY}.weight": (weight / step).to(torch.float8_e4m3fn), f"{QUERY}.{scale}": step},
    )
    assert_not_run(tmp_path, f"{QUERY}.{scale}")


def test_other_signs_of_a_quantised_body(tmp_path):
    model = build()
    configure(save(tmp_path / "a", model), quantization_config={"quant_method": "fp8"})
    assert_not_run(tmp_path / "a", "quantization_config")
    (save(tmp_path / "b", model) / "hf_quant_config.json").write_text("{}")
    assert_not_run(tmp_path / "b", "hf_quant_config.json")
    save(tmp_path / "c", model, {f"{QUERY}.weight": torch.ones(32, 32, dtype=torch.int8)})
    assert_not_run(tmp_path / "c", f"integers in {QUERY}.weight")


@pytest.mark.parametrize(
    "name",
    [
        f"{QUERY}.bias",
        f"{QUERY}.weight",
        f"{QUERY}.lora_A.weight",
        "model.layers.0.self_attn.q_norm.weight",
        "model.layers.1.input_layernorm.weight",
        "model.embed_norm.weight",
    ],
)
def test_a_tensor_of_the_body_that_does_not_fit_is_named(tmp_path, name):
    assert_not_run(save(tmp_path, build(), {name: torch.ones(32)}), name)


def test_tensors_that_do_not_bear_on_the_states_do_not_stop_the_run(tmp_path):
    model = build()
    names = (
        "v_head.summary.weight",
        "model.layers.0.self_attn.rotary_emb.inv_freq",
        "model.visual.proj.weight",
    )
    save(tmp_path, model, {name: torch.ones(8) for name in names})
    assert_runs_as(tmp_path, model)
    assert "without model.visual.proj.weight" in analyzed(tmp_path, **QUICK)["warnings"][0]


def test_text_is_read_with_sentencepiece_alone(tmp_path):
    theirs = train_sentencepiece(save(tmp_path, build()), 300)
    text = "a bad cafe faded é"
    assert open_model(tmp_path).tokenizer(text, add_special_tokens=False)["input_ids"] == theirs.encode(text)


@pytest.mark.parametrize("value", ["org/kernel", "flash_attention_2", {"": "org/kernel"}])
@pytest.mark.parametrize("kind", ["mixtral", "gemma3"])
def test_a_configuration_cannot_choose_a_kernel(hub, tmp_path, kind, value):
    forms = ("{}_implementation", "_{}_implementation", "_{}_implementation_internal")
    keys = {form.format(part): value for form in forms for part in ("attn", "experts")} | {
        "use_kernels": True
    }
    vision = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    parts = {"text_config": SIZES, "vision_config": vision} if kind == "gemma3" else {}
    model = build(kind, **parts)
    model.save_pretrained(tmp_path / "model")
    stored = json.loads((tmp_path / "model" / "config.json").read_text())
    configure(tmp_path / "model", **keys, **{part: stored[part] | keys for part in parts})
    ours = loaded(tmp_path / "model", **({} if parts else BY_HAND))
    configs = [module.config for module in ours.modules() if isinstance(module, transformers.PreTrainedModel)]
    chosen = {(each._attn_implementation, each._experts_implementation) for each in configs}
    assert chosen == {("sdpa", model.config._experts_implementation)}
    assert (model.config._experts_implementation == "eager") == (kind == "gemma3")
    assert not ours.use_kernels
    with torch.no_grad():
        np.testing.assert_allclose(ours(IDS).logits, model(IDS).logits, atol=1e-4)
    assert hub.requests == hub.strays == []


def test_experts_of_a_width_that_grouped_products_refuse_are_run_eagerly(tmp_path):
    model = build("mixtral", intermediate_size=30)
    model.set_experts_implementation("eager")
    model.save_pretrained(tmp_path)
    assert_runs_as(tmp_path, model)


def test_a_mixture_of_experts_is_sized_by_all_its_parameters(tmp_path, monkeypatch):
    """The default configuration is that of Mixtral 8x7B, which has 46.7 billion."""
    transformers.MixtralConfig().save_pretrained(tmp_path)
    save_file(
        {"lm_head.weight": torch.ones(2, 4096), "model.norm.weight": torch.ones(4096)}, tmp_path / SINGLE
    )
    monkeypatch.setattr(placement, "memory_bytes", lambda: 128e9)
    with pytest.raises(CannotRunError, match=r"46,702,792,704 parameters need 186\.8 GB"):
        loaded(tmp_path, **BY_HAND)


def test_a_model_too_large_to_run_is_not_downloaded(hub, monkeypatch):
    model = build()
    header = 8 + int.from_bytes((save(hub.folder / "model", model) / SINGLE).read_bytes()[:8], "little")
    monkeypatch.setattr(placement, "memory_bytes", lambda: 4 * model.num_parameters())
    assert_not_run("org/model", "too much")
    assert hub.weight_bytes() == header + 4 * 32 * (300 + 1)


def test_a_model_that_is_run_is_downloaded_once_and_then_runs_offline(hub):
    folder = save(hub.folder / "model", build())
    train_sentencepiece(folder, 300)
    data = (folder / SINGLE).read_bytes()
    online = analyzed("org/model", **QUICK)
    assert online["flip_angles"] == analyzed(folder, **QUICK)["flip_angles"] is not None
    assert hub.weight_bytes() == len(data) + 8 + int.from_bytes(data[:8], "little")
    hub.go_offline()
    assert analyzed("org/model", **QUICK) == online


@pytest.mark.parametrize("status", [403, 503])
@pytest.mark.parametrize("file", ["merges.txt", "a shard of the body"])
def test_a_failure_to_fetch_the_rest_of_the_model_stops_the_analysis(hub, file, status):
    folder = hub.folder / "model"
    build().save_pretrained(folder, max_shard_size="5KB")
    train_sentencepiece(folder, 300)
    (folder / "merges.txt").write_text("")
    name = (
        file
        if file == "merges.txt"
        else json.loads((folder / INDEX).read_text())["weight_map"][f"{QUERY}.weight"]
    )
    hub.failures[name] = status
    with pytest.raises(TokenfieldsError, match=f"{name} of org/model .HTTP {status}"):
        analyzed("org/model", **QUICK)


def test_pickled_weights_on_the_hub(hub):
    model = build()
    folder = save(hub.folder / "model", model)
    torch.save(load_file(folder / SINGLE), folder / PICKLE)
    (folder / SINGLE).unlink()
    assert_runs_as("org/model", model)
