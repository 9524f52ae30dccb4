"""Every architecture's folded head against transformers, on tiny random models."""

import json
import re
import warnings

import numpy as np
import pytest
import torch
import transformers
from support.tiny_models import IDS, assert_matches, build, edit_config, run

import regenerate_families
from architectures.build import CAUSAL_TYPES, configure
from tokenfields import load_head, open_model
from tokenfields.errors import TokenfieldsError
from tokenfields.models.running.generation import Sampler
from tokenfields.models.sources.families import FAMILIES, MISFITS, TABLE_FILE
from tokenfields.models.states.gather import NoStates, gather
from tokenfields.models.states.options import StateOptions

# An ordinary checkpoint is read without a word.
pytestmark = [
    pytest.mark.filterwarnings("error::UserWarning:support"),
    pytest.mark.filterwarnings("ignore:lm_head.bias is in the checkpoint and was not read"),  # Reformer's
]
KINDS = [kind for kind in FAMILIES if kind in CAUSAL_TYPES]

ENCODERS = [
    *("bert", "bert-generation", "big_bird", "camembert", "data2vec-text", "electra", "ernie"),
    *("megatron-bert", "rembert", "roberta", "roberta-prelayernorm", "roc_bert", "roformer"),
    *("xlm", "xlm-roberta", "xlm-roberta-xl", "xlnet", "xmod"),
]
#: transformers cannot load these twins' own files, and the reason that is given.
UNLOADABLE = {"gemma3n": "timm", "emu3": "cannot load", "mllama": "cannot load"}
VARIANTS = [
    ("opt", {"word_embed_proj_dim": 16}),
    ("opt", {"layer_norm_elementwise_affine": False}),
    ("gemma2", {"final_logit_softcapping": None}),
    ("minicpm3", {"hidden_size": 64, "dim_model_base": 48}),
    ("cohere2_moe", {"rms_norm_eps": None, "layer_norm_eps": 0.01}),
    ("ernie4_5_moe", {"use_bias": True}),
    ("phimoe", {"lm_head_bias": True}),
    ("zaya", {"lm_head_bias": True}),
    ("modernbert-decoder", {"norm_bias": True, "decoder_bias": False}),
    ("apertus1p5_text", {"output_vocab_size": 90}),
    ("electra", {"embedding_size": 16}),
    ("bart", {"decoder_layers": 3}),
    ("trocr", {"decoder_layers": 1}),
    ("openai-gpt", {"n_layer": 11}),
    ("xlm", {"n_layers": 3}),
    ("git", {"num_hidden_layers": 1}),
]
CONSTANTS = re.compile("_eps|logit.*(scal|cap|mult)|lm_head_mult|dim_model_base")


def unusual(kind):
    """Another value for every epsilon, scale and cap that has a telling name, and the other way of tying."""
    config = configure(kind, {})
    own = getattr(config, "text_config", config).to_dict()
    own |= {f"decoder_config.{key}": 0 for key in own.get("decoder_config", {})}
    keys = [key for key, value in own.items() if CONSTANTS.search(key) and not isinstance(value, bool)]
    changes = {key: 0.01 * (i + 1) if "_eps" in key else 2.0 + i for i, key in enumerate(keys)}
    changes |= {"dim_model_base": 24} if "dim_model_base" in own else {}
    tied = getattr(config, "tie_word_embeddings", False)
    return changes | {"tie_word_embeddings": not tied and kind != "dbrx"}  # which refuses to be tied


def allow_an_untied_head():
    """Some architectures keep a head of their own whatever their configuration says."""
    warnings.filterwarnings("ignore", "config.json says that the head is tied")


def silent(config):
    """The configuration without its constants or its word on tying."""
    kept = {
        key: value for key, value in config.items() if not CONSTANTS.search(key) and "tie_word" not in key
    }
    return {key: silent(value) if isinstance(value, dict) else value for key, value in kept.items()}


def test_the_table_decides_every_causal_architecture():
    assert sorted([*FAMILIES, *MISFITS]) == sorted([*CAUSAL_TYPES, *regenerate_families.TEXT_HALVES])


@pytest.mark.parametrize("kind", ["cohere2_moe", "minicpm3", "gemma2", "openai-gpt", "exaone", "dory"])
def test_the_table_is_what_the_generator_measures(kind):
    assert regenerate_families.entry(kind) == json.loads(TABLE_FILE.read_bytes())[kind]


@pytest.mark.parametrize("kind", KINDS)
def test_the_head_and_the_states_are_the_models(tmp_path, kind):
    if kind == "bigbird_pegasus":
        allow_an_untied_head()
    model = build(kind)
    model.save_pretrained(tmp_path)
    assert_matches(tmp_path, model)
    if kind in UNLOADABLE or kind in ENCODERS:
        opened = open_model(tmp_path)
        states = gather(opened, StateOptions(states=8))
        assert isinstance(states, NoStates)
        assert re.search(UNLOADABLE.get(kind, "is an encoder"), str(states.reason), re.IGNORECASE)
        assert bool(opened.placed) == (kind in ENCODERS)
    else:
        assert_runs(tmp_path, model)
    edit_config(tmp_path, silent)
    assert_matches(tmp_path, model)


def assert_runs(folder, model):
    """Reading gives the model's states, and sampling gives those of the text that the model would write."""
    opened = open_model(folder)
    body = opened.body
    np.testing.assert_allclose(body.read(IDS[0].tolist()), run(model)[0], atol=1e-3)
    draws = np.random.default_rng(0).random((2, 4))
    own = model.config.get_text_config()
    text = [getattr(own, "bos_token_id", None) or getattr(own, "eos_token_id", None) or 0]
    for draw in draws[1]:
        logits = model(input_ids=torch.tensor([text]), use_cache=False).logits[0, -1]
        text.append(int(np.searchsorted(logits.double().softmax(-1).cumsum(-1).numpy(), draw)))
    ids, states = Sampler(body, text[:1]).sample(draws, lambda _: None)
    assert ids[1].tolist() == text[1:]
    np.testing.assert_allclose(states[1], body.read(text)[:-1], atol=2e-3, rtol=1e-4)
    assert_continues_as_generate(opened, model)


def assert_continues_as_generate(opened, model):
    ids, states, _ = opened.continue_greedily(IDS[0].tolist(), 3)
    options = {"attention_mask": torch.ones_like(IDS), "max_new_tokens": 3, "do_sample": False}
    options["use_cache"] = model.config.model_type not in ("blt", "xlstm", "bart")  # Their caches fail.
    assert ids.tolist() == model.generate(IDS, **options)[0].tolist()
    np.testing.assert_allclose(states, opened.body.read(ids), atol=2e-3, rtol=1e-4)


@pytest.mark.parametrize("kind", KINDS)
def test_unusual_constants_and_the_other_way_of_tying(tmp_path, kind):
    allow_an_untied_head()
    model = build(kind, **unusual(kind))
    model.save_pretrained(tmp_path)
    assert_matches(tmp_path, model)


@pytest.mark.parametrize(("kind", "changes"), VARIANTS)
def test_settings_that_change_the_head(tmp_path, kind, changes):
    model = build(kind, **changes)
    model.save_pretrained(tmp_path)
    assert_matches(tmp_path, model)
    if kind not in (*ENCODERS, *UNLOADABLE):
        assert_runs(tmp_path, model)


@pytest.mark.parametrize(
    "kind",
    ["llama4", "mllama", "emu3", "qwen3_5", "qwen3_5_moe", "dots3_note", "gemma3", "gemma3n", "gemma4"],
)
def test_a_multimodal_model_saved_whole(tmp_path, kind):
    allow_an_untied_head()
    model = build(kind, auto="AutoModelForImageTextToText", **unusual(kind))
    model.save_pretrained(tmp_path)
    assert_matches(tmp_path, model)
    if kind not in ("gemma3n", "emu3"):  # which transformers cannot load as causal models here
        assert_runs(tmp_path, model)


@pytest.mark.parametrize("kind", ["bart", "marian", "mbart", "pegasus", "blenderbot"])
def test_an_encoder_decoder_saved_whole_has_its_bias_and_is_not_run(tmp_path, kind):
    model = build(kind, auto="AutoModelForSeq2SeqLM")
    model.final_logits_bias.normal_()
    model.save_pretrained(tmp_path)
    assert_matches(tmp_path, model, {"input_ids": IDS, "decoder_input_ids": IDS})
    assert "encoder-decoder" in gather(open_model(tmp_path), StateOptions()).reason


@pytest.mark.parametrize(("kind", "key"), [("exaone", "layer_norm_epsilon"), ("lfm3", "rms_norm_eps")])
def test_a_setting_under_its_other_name(tmp_path, kind, key):
    build(kind).save_pretrained(tmp_path)
    edit_config(tmp_path, lambda config: silent(config) | {key: 0.01})
    assert_matches(tmp_path, transformers.AutoModelForCausalLM.from_pretrained(tmp_path))


@pytest.mark.parametrize("kind", ["inkling_text", "inkling2_text"])
def test_a_model_that_drops_stored_rows_is_refused(tmp_path, kind):
    model = build(kind, unpadded_vocab_size=90)
    model.save_pretrained(tmp_path)
    assert model(input_ids=IDS).logits.shape[-1] == 90
    with pytest.raises(TokenfieldsError, match="only the first 90 rows"):
        load_head(tmp_path)
