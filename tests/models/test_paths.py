"""Paths through the layers, against hooks on each sublayer in float64."""

import re

import numpy as np
import peft
import pytest
import torch
import transformers
from support.docs import read
from support.tiny_models import IDS, build

import tokenfields
from architectures.build import CAUSAL_TYPES
from tokenfields.models.running.faults import CannotRunError
from tokenfields.models.sources.families import FAMILIES
from tokenfields.positions.choices import choices

MARY = "When Mary and John went to the store, John gave a drink to"
LLAMA = "model.layers", "self_attn", "mlp", "model.norm"
SANDWICH = "model.layers", "post_attention_layernorm", "post_feedforward_layernorm", "model.norm"
GPT2 = "transformer.h", "attn", "mlp", "transformer.ln_f"
NEOX = "gpt_neox.layers", "attention", "mlp", "gpt_neox.final_layer_norm"
#: An architecture, its settings, and the names of its layers, the two modules that they add, and its norm.
WRITTEN_OUT = [
    ("llama", {}, LLAMA),
    ("gpt2", {}, GPT2),
    (
        "opt",
        {"word_embed_proj_dim": 16},
        ("model.decoder.layers", "self_attn", "fc2", "model.decoder.final_layer_norm"),
    ),
    ("bloom", {}, ("transformer.h", "self_attention.dense", "mlp.dense_4h_to_h", "transformer.ln_f")),
    ("rwkv", {}, ("rwkv.blocks", "attention", "feed_forward", "rwkv.ln_out")),
    # Parallel blocks
    ("gpt_neox", {"use_parallel_residual": True}, NEOX),
    ("gpt_neox", {"use_parallel_residual": False}, NEOX),
    ("gptj", {}, GPT2),
    ("cohere", {}, LLAMA),
    ("phi", {}, (*LLAMA[:3], "model.final_layernorm")),
    ("falcon", {}, ("transformer.h", "self_attention", "mlp", "transformer.ln_f")),
    # A norm after each sublayer, and a soft cap
    ("gemma2", {"final_logit_softcapping": 3.0}, SANDWICH),
    ("olmo2", {}, SANDWICH),
    # Multipliers
    ("granite", {"residual_multiplier": 0.22, "embedding_multiplier": 12.0, "logits_scaling": 8.0}, LLAMA),
    ("gemma4_text", {"hidden_size_per_layer_input": 0}, SANDWICH),
    # Experts
    ("mixtral", {}, LLAMA),
    ("qwen2_moe", {}, LLAMA),
    ("gpt_oss", {}, LLAMA),
]


def first(output):
    return (
        (output[0] if isinstance(output, tuple) else output).reshape(-1, output[0].shape[-1]).double().clone()
    )


@torch.no_grad()
def direct_pushes(model, ids, names, tokens):
    """Return (positions, steps, 2). The model's own norm and head, made linear, score each hooked term."""
    layers, norm, terms, final = model.get_submodule(names[0]), model.get_submodule(names[3]), [], []
    times = getattr(model.config, "residual_multiplier", 1.0)

    def scale_all(layer, *_):
        terms[:] = [term * getattr(layer, "layer_scalar", 1.0) for term in terms]

    def begin(_, given, options):
        terms.append(first(given[0] if given else options["hidden_states"]))

    start = layers[0].ln1 if model.config.model_type == "rwkv" else layers[0]
    hooks = [start.register_forward_pre_hook(begin, with_kwargs=True)]
    hooks.append(norm.register_forward_pre_hook(lambda _, given: final.append(first(given[0]))))
    for layer in layers:
        for name in names[1:3]:
            hooks.append(
                layer.get_submodule(name).register_forward_hook(lambda *c: terms.append(times * first(c[2])))
            )
        hooks.append(layer.register_forward_hook(scale_all))
    model(torch.tensor([ids]), use_cache=False)
    for hook in hooks:
        hook.remove()

    is_centred = "LayerNorm" in type(norm).__name__
    centred = [term - is_centred * term.mean(-1, keepdim=True) for term in (*terms, *final)]
    epsilon = getattr(norm, "eps", None) or norm.variance_epsilon
    spread = (centred.pop().pow(2).mean(-1, keepdim=True) + epsilon).sqrt()
    head, gain = model.get_output_embeddings(), norm.weight.double() + (model.config.model_type == "gemma2")
    rows = head.weight.double()
    if model.config.model_type == "opt":
        rows = rows @ model.model.decoder.project_out.weight.double()
    constant = rows @ norm.bias.double() if getattr(norm, "bias", None) is not None else 0 * rows[:, 0]
    constant = (constant + (0 if head.bias is None else head.bias)).expand(len(ids), -1)
    scale = getattr(model.config, "logit_scale", 1) / getattr(model.config, "logits_scaling", 1)
    logits = scale * torch.stack([*((term / spread * gain) @ rows.T for term in centred), constant], dim=1)
    chosen = logits.gather(2, torch.tensor(tokens)[:, None].expand(-1, logits.shape[1], -1))
    return (chosen[..., :1] - chosen[..., 1:]).numpy()


def paths_of(model, more=0):
    opened, ids = tokenfields.open_model(model), IDS[0].tolist()
    reading = opened.continue_greedily(ids, more) if more else opened.body.trace(ids)
    return reading.ids.tolist(), choices(opened.scorer, reading, str)


def pushes_of(positions):
    return np.array([[step["push"] for step in position["path"]["steps"]] for position in positions])


def parts_of(position):
    return [(step["part"], step["layer"]) for step in position["path"]["steps"]]


def assert_right(model, ids, positions, names, tolerance):
    expected = direct_pushes(model, ids, names, [position["path"]["tokens"] for position in positions])
    inner = [(part, layer) for layer in range(expected.shape[1] // 2 - 1) for part in ("attention", "mlp")]
    assert parts_of(positions[-1]) == [("embedding", None), *inner, ("bias", None)]
    np.testing.assert_allclose(pushes_of(positions), expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize(("kind", "changes", "names"), WRITTEN_OUT, ids=[each[0] for each in WRITTEN_OUT])
def test_each_push_is_that_of_a_direct_hook_in_float64(kind, changes, names):
    model = build(kind, **changes).double()
    if "experts" in str(model):
        model.set_experts_implementation("eager")  # The default has no float64.
    for scalar in (buffer for name, buffer in model.named_buffers() if name.endswith("layer_scalar")):
        scalar.uniform_(0.3, 0.8)
    assert_right(model, *paths_of(model), names, 1e-10)


def test_a_continuation_has_the_paths_of_its_text():
    model = build("gpt2").double()
    assert_right(model, *paths_of(model, more=5), GPT2, 1e-10)


@pytest.mark.parametrize("more", [0, 8])
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize(("kind", "names"), [("llama", LLAMA), ("gpt_neox", NEOX)])
def test_in_half_precision_the_pushes_still_add_up_to_the_lead(kind, names, dtype, more):
    model = build(kind).to(dtype)
    ids, positions = paths_of(model, more)
    np.testing.assert_allclose(
        pushes_of(positions).sum(axis=1)[:, 0], [p["margin"] for p in positions], atol=1e-9
    )
    if not more:  # Each step includes the rounding of its own addition.
        assert_right(model, ids, positions, names, 8 * torch.finfo(dtype).eps)


def test_an_adapter_is_part_of_its_sublayer():
    settings = peft.LoraConfig(target_modules=["o_proj", "down_proj"], init_lora_weights=False)
    tuned = peft.get_peft_model(build("llama"), settings).double()
    found = paths_of(tuned)
    assert_right(tuned.merge_and_unload(), *found, LLAMA, 1e-10)


def test_what_a_users_hook_adds_after_a_layer_is_not_credited_to_its_mlp():
    model = build("llama")
    hook = model.model.layers[0].register_forward_hook(lambda *call: call[2] + 0.5)
    assert parts_of(paths_of(model)[1][0])[1:-1] == [("block", 0), ("attention", 1), ("mlp", 1)]
    hook.remove()

    def patch(_module, _given, output):
        output[:, 2] = 1.0

    model.model.layers[0].register_forward_hook(patch)
    assert paths_of(model)[1][0]["path"] is None
    assert sum(len(each._forward_hooks) + len(each._forward_pre_hooks) for each in model.modules()) == 1


def test_a_setting_that_puts_the_norm_after_the_sum_leaves_no_path():
    model = build("falcon", parallel_attn=False)
    assert parts_of(paths_of(model)[1][0])[1:3] == [("attention", 0), ("mlp", 0)]
    assert paths_of(build("bloom", apply_residual_connection_post_layernorm=True))[1][0]["path"] is None


def listed_in_the_guide():
    rows = re.findall(r"(?m)^\| \*\*(.*?)\*\* \|.*\| (.*) \|$", read("paths.md"))
    return {kind: title for title, kinds in rows for kind in re.findall(r"`(.*?)`", kinds)}


def test_the_guide_names_only_families_that_we_accept():
    assert set() < listed_in_the_guide().keys() <= FAMILIES.keys()


@pytest.mark.parametrize("kind", [kind for kind in FAMILIES if kind in CAUSAL_TYPES])
def test_every_family_is_as_the_guide_says_and_each_attention_step_is_what_a_module_gave(kind):
    model, expected = build(kind), listed_in_the_guide().get(kind, "Split")
    try:
        body = tokenfields.open_model(model).body
    except CannotRunError as error:
        assert ("is an encoder" in str(error), kind in listed_in_the_guide()) == (True, False)  # noqa: PT017
        return
    outputs = {}
    for name, module in model.named_modules():
        module.register_forward_hook(lambda *call, name=name: outputs.update({name: copy_of(call[2])}))
    stream = body.trace(IDS[0].tolist()).stream
    parts = stream and {step.part for step in stream.steps[1:]}
    classes = {"Split": {"attention", "mlp"}, "Whole blocks": {"block"}, "No path": None}
    assert next((title for title in classes if classes[title] == parts), "Partly split") == expected
    # These scale each channel of what they add, or add a bias to it outside any module.
    if stream and kind not in ("zaya", "doge", "ergo", "gpt_neox_japanese"):
        for step, added in zip(stream.steps[1:], np.diff(stream.states, axis=0), strict=True):
            if step.part == "attention":
                own = [out for name, out in outputs.items() if f".{step.layer}." in name and out is not None]
                assert max(abs(cosine(added, out)) for out in own if out.size == added.size) > 1 - 1e-6


def copy_of(output):
    tensor = output[0] if isinstance(output, tuple) and output else output
    return tensor.numpy().copy() if torch.is_tensor(tensor) else None


def cosine(first, second):
    first, second = (each.astype(np.float64).ravel() for each in (first, second))
    return first @ second / (np.linalg.norm(first) * np.linalg.norm(second) or 1)


@pytest.mark.parametrize(
    ("name", "names", "layer"),
    [("openai-community/gpt2", GPT2, 9), ("HuggingFaceTB/SmolLM2-135M-Instruct", LLAMA, 23)],
)
def test_why_mary_and_not_john(name, names, layer):
    result = tokenfields.explain(name, MARY, versus=[" John"])
    path, ids = result.positions[-1].path, [position.id for position in result.positions]
    assert path.labels[:2] == [" Mary", " John"]
    strongest = max(path.steps, key=lambda step: step.push[0])
    assert (strongest.part, strongest.layer) == ("attention", layer)
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float64)
    assert_right(model, ids, result.positions, names, 1e-3)  # Our run was in float32.
    logits = model(torch.tensor([ids])).logits[0, -1]
    assert sum(step.push[0] for step in path.steps) == pytest.approx(
        (logits[path.tokens[0]] - logits[path.tokens[1]]).item(), abs=1e-4
    )
