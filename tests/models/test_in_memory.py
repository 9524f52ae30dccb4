"""The head of a model in memory, against that model's own output."""

import copy
import gc
import weakref
from contextlib import nullcontext

import accelerate
import numpy as np
import peft
import pytest
import torch
import transformers
from support.tiny_models import IDS, build

import tokenfields
from tokenfields import TokenfieldsError, load_head, open_model

pytestmark = [
    pytest.mark.filterwarnings("error::UserWarning:test_in_memory"),
    pytest.mark.filterwarnings("ignore::UserWarning:peft"),
]
HALVES = [torch.bfloat16, torch.float16]


@torch.no_grad()
def own(model, norm):
    """The states that enter the norm, and the model's log-probabilities."""
    caught = []
    with norm.register_forward_pre_hook(lambda _, inputs: caught.append(inputs[0][0])):
        logits = model(input_ids=IDS).logits[0]
    return caught[0], logits.double().log_softmax(-1).numpy()


def final_norm(model):
    ends = (".model.norm", ".final_layernorm", ".ln_f", ".final_layer_norm")
    return [module for name, module in model.named_modules() if f".{name}".endswith(ends)][-1]


def assert_is_head_of(head, model):
    hidden, expected = own(model, final_norm(model))
    np.testing.assert_allclose(head.log_probs(hidden), expected, atol=1e-4, rtol=0)


def tuned(model, settings):
    """With an adapter that does something."""
    model = peft.get_peft_model(model, settings)
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.add_(0.2 * torch.randn_like(parameter) * parameter.requires_grad)
    return model.eval()


def lora(*targets, **more):
    return peft.LoraConfig(target_modules=["q_proj", *targets], task_type="CAUSAL_LM", **more)


def snapshot(model):
    return {
        "modes": [module.training for module in model.modules()],
        "hooks": [(*module._forward_hooks, *module._forward_pre_hooks) for module in model.modules()],
        "tensors": [
            (name, id(each), each.dtype, each.requires_grad, each.tolist(), str(each.grad))
            for name, each in (*model.named_parameters(), *model.named_buffers())
        ],
        "config": model.config.to_json_string(use_diff=False),
        "random": torch.get_rng_state().tolist(),
        "logging": transformers.logging.get_verbosity(),
    }


@pytest.mark.parametrize("kind", ["llama", "gpt2", "phi", "gemma2", "cohere", "gpt_neox"])
def test_the_head_gives_the_models_output(kind):
    model = build(kind)
    assert_is_head_of(load_head(model), model)


def test_a_norm_that_runs_twice():
    model = build("nanochat")
    hidden = model.model(IDS).last_hidden_state[0]  # this norm has no gain, so its output will do
    expected = model(IDS).logits[0].log_softmax(-1)
    np.testing.assert_allclose(load_head(model).log_probs(100 * hidden), expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("dtype", [*HALVES, torch.float64])
@pytest.mark.parametrize("kind", ["llama", "gpt2", "phi", "gemma2"])
def test_in_another_precision_the_head_is_exactly_that_of_the_weights(kind, dtype):
    model = build(kind).to(dtype)
    assert_is_head_of(load_head(model), copy.deepcopy(model).float())


@pytest.mark.parametrize(("dtype", "scale"), [(torch.bfloat16, 1.05), (torch.float16, 1.01)])
@pytest.mark.parametrize("kind", ["llama", "phi", "gemma2"])
def test_half_precision_still_shows_a_wrong_description(kind, dtype, scale):
    model = build(kind).to(dtype)
    other = "rmsnorm" if kind == "phi" else "layernorm"
    for wrong in ({"logit_scale": scale}, {"norm": other}, {"softcap": 10}, {"gain_offset": 0.5}):
        with pytest.raises(TokenfieldsError, match=f"differs from the model's own output.*{min(wrong)}"):
            load_head(model, **wrong)
    with pytest.raises(TokenfieldsError, match=r"set logit_scale to 1\.$"):
        load_head(model, logit_scale=3)


@pytest.mark.parametrize("dtype", [torch.float32, *HALVES])
def test_a_hook_that_moves_one_logit_is_noticed(dtype):
    model = build("llama").to(dtype)
    model.lm_head.register_forward_hook(lambda _, __, logits: logits + 0.3 * torch.eye(97, dtype=dtype)[5])
    with pytest.raises(TokenfieldsError, match=r"differs from the model's own output.*hooks"):
        load_head(model)


def test_under_autocast():
    model = tuned(build("gpt2"), peft.LoraConfig(target_modules=["c_attn", "lm_head"]))
    with torch.autocast("cpu", torch.bfloat16):
        head = load_head(model)
    assert_is_head_of(head, model)


ADAPTERS = {
    "in the body": lora(),
    "on the head": lora("lm_head"),
    "on the embedding": lora("embed_tokens"),
    "DoRA": lora("lm_head", use_dora=True),
    "saved modules": lora(modules_to_save=["lm_head", "model.norm", "final_layernorm"]),
    "trainable tokens": lora(trainable_token_indices=[3, 5]),
    "IA3": peft.IA3Config(target_modules=["q_proj", "lm_head"], feedforward_modules=[]),
    "tuned norms": peft.LNTuningConfig(target_modules=["norm", "final_layernorm"]),
}


@pytest.mark.parametrize("adapter", ADAPTERS)
@pytest.mark.parametrize(("kind", "tied"), [("llama", True), ("phi", False)])
def test_an_adapter_counts_unless_it_is_disabled(kind, tied, adapter):
    model = tuned(build(kind, tie_word_embeddings=tied), copy.deepcopy(ADAPTERS[adapter]))
    before = snapshot(model)
    head = load_head(model)
    assert snapshot(model) == before
    assert_is_head_of(head, model)
    with model.disable_adapter():
        head = load_head(model)
    assert_is_head_of(head, build(kind, tie_word_embeddings=tied))


def test_the_active_one_of_two_adapters_and_a_merged_one():
    model = tuned(build("llama"), lora("lm_head"))
    model.add_adapter("other", lora("lm_head", init_lora_weights=False))
    model.set_adapter("other")
    head = load_head(model.eval())
    assert_is_head_of(head, model)
    model.merge_adapter()
    np.testing.assert_allclose(load_head(model).weight, head.weight, atol=1e-6)
    model.base_model.disable_adapter_layers()
    with pytest.raises(TokenfieldsError, match="merged and disabled"):
        load_head(model)


def test_an_adapter_on_a_bfloat16_head_is_not_rounded_away():
    model = tuned(build("llama").bfloat16(), lora("lm_head"))
    assert_is_head_of(load_head(model), copy.deepcopy(model).float())


@pytest.mark.parametrize("way", ["outside", "inside", "in place", "forward", "layers"])
def test_a_compiled_model_is_not_compiled_again(way):
    plain, graphs = tuned(build("llama"), lora("lm_head")), []
    model = copy.deepcopy(plain)
    options = {"backend": lambda graph, _: graphs.append(graph) or graph.forward}
    if way == "outside":
        model = torch.compile(model, **options)
    elif way == "inside":
        model.base_model.model = torch.compile(model.base_model.model, **options)
    elif way == "in place":
        model.compile(**options)
    elif way == "forward":
        model.forward = torch.compile(model.forward, **options)
    else:
        core = model.get_base_model()
        core.model, core.lm_head = (torch.compile(part, **options) for part in (core.model, core.lm_head))
    assert_is_head_of(load_head(model), plain)
    assert graphs == []
    torch.compile(lambda x: x + 1, **options)(IDS)
    assert len(graphs) == 1


def test_a_model_for_parallel_training():
    model = build("llama")
    assert_is_head_of(load_head(torch.nn.DataParallel(model)), model)


@pytest.mark.parametrize("kind", ["llama", "gpt2"])
def test_offloaded_weights(tmp_path, kind):
    model = accelerate.disk_offload(build(kind), tmp_path, torch.device("cpu"))
    assert_is_head_of(load_head(model), build(kind))
    assert all(parameter.is_meta for parameter in model.parameters())


@pytest.mark.parametrize("ending", ["a head", "a disagreement", "a failure", "an interrupt"])
def test_a_model_in_training_is_left_as_it_was(ending):
    model = build("gpt2", resid_pdrop=0.5).requires_grad_().train()
    model.transformer.h[0].eval()
    model(input_ids=IDS, labels=IDS).loss.backward()
    modes = []

    def watch(module, _):
        modes.append(module.training)
        torch.rand(1)
        if len(modes) == 2 and ending in ("a failure", "an interrupt"):
            raise MemoryError("Out of memory.") if ending == "a failure" else KeyboardInterrupt

    model.transformer.h[1].mlp.dropout.register_forward_pre_hook(watch)
    before, error = snapshot(model), KeyboardInterrupt if ending == "an interrupt" else TokenfieldsError
    with nullcontext() if ending == "a head" else pytest.raises(error):
        load_head(model, logit_scale=2 if ending == "a disagreement" else 1)
    assert snapshot(model) == before
    assert modes == [False, False]
    assert torch.is_grad_enabled()


def test_a_model_that_rescales_itself_to_run_is_left_as_it_was():
    model = build("rwkv", rescale_every=1).train()
    before = snapshot(model)
    load_head(model)
    assert snapshot(model) == before
    assert not model.rwkv.layers_are_rescaled


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float64])
def test_the_head_is_a_copy_that_does_not_keep_the_model_alive(dtype):
    model = build("phi").to(dtype)
    head, alive = load_head(model), weakref.ref(model)
    for parameter in model.parameters():
        parameter.zero_()
    del model, parameter
    gc.collect()
    assert alive() is None
    assert_is_head_of(head, build("phi").to(dtype).float())


def test_a_name_holds_no_private_path(tmp_path, monkeypatch):
    model = build("llama")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "secret" / "run").mkdir(parents=True)
    names = {
        "": "LlamaForCausalLM",
        "was/relative": "relative",
        "secret/run": "run",
        "/home/me/gone/": "gone",
    }
    for model.name_or_path, name in names.items():
        origin = open_model(model).origin
        assert (origin.name, origin.family, origin.location) == (name, "llama", None)


def on_meta():
    with torch.device("meta"):
        return transformers.AutoModelForCausalLM.from_config(build("llama").config)


def with_head(weight, **more):
    model = build("llama")
    model.lm_head.weight = torch.nn.Parameter(weight, False) if type(weight) is torch.Tensor else weight
    for name, tensor in more.items():
        model.lm_head.register_buffer(name, tensor)
    return model


class Params4bit(torch.nn.Parameter):
    """As in bitsandbytes, which can pack its bits into floats."""


REFUSED = {
    "of the type int": lambda: 5,
    "of the type NoneType": lambda: None,
    "of the type Linear": lambda: torch.nn.Linear(4, 4),
    "of the type Sequential": lambda: torch.nn.Sequential(build("llama")),
    "GPT2Model has no head": lambda: build("gpt2").base_model,
    "Classification has no head": lambda: build("llama", auto="AutoModelForSequenceClassification"),
    "BertForMaskedLM is an encoder": lambda: build("bert", auto="AutoModelForMaskedLM"),
    "the model is an encoder": lambda: build("bert"),
    "an encoder, whose states depend": lambda: build("roberta").bfloat16(),
    "encoder-decoder": lambda: build("bart", auto="AutoModelForSeq2SeqLM"),
    "meta device": on_meta,
    "stored as int8": lambda: with_head(torch.ones(97, 32, dtype=torch.int8)),
    "stored as float8": lambda: with_head(torch.ones(97, 32).to(torch.float8_e4m3fn)),
    "quantised.*weight_scale": lambda: with_head(torch.ones(97, 32), weight_scale=torch.ones(1)),
    "Params4bit, so it is quantised": lambda: with_head(Params4bit(torch.ones(388, 1))),
    "prompt tuning": lambda: tuned(
        build("llama"), peft.PromptTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=3)
    ),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_cannot_be_read_is_refused_with_the_cause(cause):
    with pytest.raises(TokenfieldsError, match=cause):
        load_head(REFUSED[cause]())


def test_a_model_with_no_tokenizer_is_analysed_by_id():
    with pytest.raises(TokenfieldsError, match="revision does not apply to a model in memory"):
        load_head(build("llama"), revision="main")
    analysis = tokenfields.analyze(build("llama"), tokenfields.AnalysisOptions(states=16, area_samples=9))
    assert (analysis.tokens.labels[5], analysis.calibration.counts.sum()) == ("#5", 8)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_states_may_be_tensors_that_need_a_gradient(dtype):
    model = build("gpt2", n_embd=4).to(dtype)
    head, hidden = load_head(model), own(model, final_norm(model))[0].requires_grad_()
    expected = model.double().lm_head(model.transformer.ln_f(hidden.double())).softmax(-1).detach().numpy()
    assert head.flip_angles(hidden).winners.tolist() == expected.argmax(axis=1).tolist()
    np.testing.assert_allclose(tokenfields.probe(head, hidden[3]).probabilities, expected[3], atol=1e-12)
