"""Reading and continuing a text, against transformers' own tokens, logits and `generate`."""

import copy
import json

import numpy as np
import peft
import pytest
import tokenizers
import torch
import transformers
from support.hub import hub
from support.pieces import train_sentencepiece
from support.tiny_models import build, edit_config

from tokenfields import TokenfieldsError
from tokenfields.models.explaining.passage import read_passage
from tokenfields.models.sources.layout import Layout
from tokenfields.models.sources.load import open_checkpoint

__all__ = ["hub"]

ROWS, TEXT = 320, "a bad café  faded\n☃ <s>"
TEMPLATE = (
    "{{ bos_token }}[{{ messages[0].role }}: {{ messages[0].content }}]{{ '>' * add_generation_prompt }}"
)


@pytest.fixture
def tokenizer():
    """Byte-level, with a start token, and with fewer tokens than the models have rows."""
    bpe = tokenizers.ByteLevelBPETokenizer()
    bpe.train_from_iterator(["a bad cafe faded"] * 2, 300, special_tokens=["<pad>", "<s>", "</s>"])
    bpe.post_processor = tokenizers.processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 1)])
    backend = tokenizers.Tokenizer.from_str(bpe.to_str())
    return transformers.PreTrainedTokenizerFast(tokenizer_object=backend, bos_token="<s>", eos_token="</s>")


def twin(kind="llama", **changes):
    return build(kind, vocab_size=ROWS, tie_word_embeddings=False, **changes)


def saved(folder, model, tokenizer):
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


@torch.no_grad()
def assert_states_are_the_models(passage, model, tolerance=1e-3):
    expected = model(input_ids=torch.tensor(passage.ids)[None]).logits[0].double().log_softmax(-1)
    np.testing.assert_allclose(passage.checkpoint.head.log_probs(passage.hidden), expected, atol=tolerance)


def generated(model, ids, count):
    ids = torch.tensor([ids])
    options = {"attention_mask": torch.ones_like(ids), "max_new_tokens": count, "do_sample": False}
    return model.generate(input_ids=ids, **options)[0].tolist()


@pytest.mark.parametrize("more", [0, 6])
@pytest.mark.parametrize("place", ["memory", "folder"])
@pytest.mark.parametrize("kind", ["llama", "gpt2", "phi", "gemma2", "mamba"])
def test_the_tokens_and_states_are_the_models(tmp_path, tokenizer, kind, place, more):
    model, ids = twin(kind), tokenizer(TEXT)["input_ids"]
    if place == "memory":
        passage = read_passage(model, TEXT, tokenizer=tokenizer, continue_by=more)
    else:
        passage = read_passage(saved(tmp_path, model, tokenizer), TEXT, continue_by=more)
    assert passage.ids.tolist() == (generated(model, ids, more) if more else ids)
    assert (passage.given, passage.hidden.dtype) == (len(ids), np.float64)
    assert_states_are_the_models(passage, model)


def test_a_tuned_and_compiled_model_in_training(tokenizer):
    settings = peft.LoraConfig(
        target_modules=["q_proj", "lm_head"], init_lora_weights=False, lora_dropout=0.5
    )
    model = peft.get_peft_model(twin(), settings).train()
    passages = [read_passage(torch.compile(model), TEXT, tokenizer=tokenizer, continue_by=n) for n in (0, 5)]
    assert all(module.training for module in model.modules())
    assert passages[1].ids.tolist() == generated(model.eval(), passages[0].ids.tolist(), 5)
    for passage in passages:
        assert_states_are_the_models(passage, model)


@pytest.mark.parametrize("works", [True, False])
def test_the_cache_is_used_where_it_works(tokenizer, works):
    model, lengths = twin(), []
    expected = generated(model, tokenizer(TEXT)["input_ids"], 3)
    model.model.embed_tokens.register_forward_pre_hook(lambda _, fed: lengths.append(fed[0].shape[1]))
    if not works:
        model.model.register_forward_pre_hook(
            lambda _, args, options: (args, options | {"cache": None}), with_kwargs=True
        )
    passage = read_passage(model, TEXT, tokenizer=tokenizer, continue_by=3)
    assert passage.ids.tolist() == expected
    assert lengths[-3:] == [1 if works else passage.given + n for n in (1, 2, 3)]


@pytest.mark.parametrize("place", ["memory", "folder"])
def test_an_end_token_is_the_last(tmp_path, tokenizer, place):
    model, ids = twin(), tokenizer(TEXT)["input_ids"]
    model.generation_config.eos_token_id = [2, generated(model, ids, 3)[-1]]
    source = model if place == "memory" else saved(tmp_path, model, tokenizer)
    passage = read_passage(source, TEXT, tokenizer=tokenizer, continue_by=20)
    assert passage.ids.tolist() == generated(model, ids, 20)
    assert len(passage.hidden) == len(passage.pieces) == len(ids) + 3


def test_where_bfloat16_logits_tie_the_exact_head_decides(tokenizer):
    model = twin().bfloat16()
    model.lm_head.weight.copy_(model.lm_head.weight[0] + 0.004 * model.lm_head.weight)
    passage = read_passage(model, TEXT, tokenizer=tokenizer, continue_by=20)
    hidden, exact = torch.tensor(passage.hidden[passage.given - 1 : -1]), copy.deepcopy(model).double()
    expected = exact.lm_head(exact.model.norm.weight * hidden).argmax(-1).tolist()
    assert passage.ids[passage.given :].tolist() == expected
    assert model.lm_head(model.model.norm(hidden.bfloat16())).argmax(-1).tolist() != expected


def test_a_chat_has_one_start_token(hub, tokenizer):
    with pytest.raises(TokenfieldsError, match=r"no chat template\. Leave out chat=True"):
        read_passage(twin(), "a", tokenizer=tokenizer, chat=True)
    tokenizer.chat_template = TEMPLATE
    saved(hub.folder / "model", twin(), tokenizer)
    assert "".join(read_passage("org/model", "a bad", chat=True).pieces) == "<s>[user: a bad]>"
    tokenizer.chat_template = "{{ raise_exception('A system message is needed.') }}"
    with pytest.raises(TokenfieldsError, match=r"chat template cannot read the text .A system message"):
        read_passage(twin(), "a", tokenizer=tokenizer, chat=True)


def test_byte_level_pieces_read_as_the_text(tmp_path, tokenizer):
    passage = read_passage(saved(tmp_path, twin(), tokenizer), TEXT)
    assert "".join(passage.pieces) == "<s>a bad caf<0xC3><0xA9>  faded\n<0xE2><0x98><0x83> <s>"
    assert list(map(passage.label, range(ROWS))) == open_checkpoint(tmp_path, None, Layout()).tokens().labels
    assert passage.label(np.int64(ROWS - 1)) == f"<padding {ROWS - 1}>"


def test_sentencepiece_keeps_its_spaces(tmp_path):
    twin().save_pretrained(tmp_path)
    theirs = train_sentencepiece(tmp_path, 300)
    passage = read_passage(tmp_path, "a bad cafe é")
    assert passage.ids.tolist()[-len(theirs.encode("a bad cafe é")) :] == theirs.encode("a bad cafe é")
    assert "".join(passage.pieces).removeprefix("<s>") == " a bad cafe <0xC3><0xA9>"
    assert list(map(passage.label, range(ROWS))) == open_checkpoint(tmp_path, None, Layout()).tokens().labels


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (tokenizers.models.WordLevel({"?": 0, "a": 1, "faded": 2}, "?"), (" a", " faded")),
        (tokenizers.models.WordPiece({"[UNK]": 0, "a": 1, "fade": 2, "##d": 3}), (" a", " fade", "d")),
    ],
)
def test_a_tokenizer_that_drops_spaces(words, expected):
    backend = tokenizers.Tokenizer(words)
    backend.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=backend)
    assert read_passage(twin(), "a faded", tokenizer=tokenizer).pieces == expected
    with pytest.raises(TokenfieldsError, match="no tokens in the text"):
        read_passage(twin(), " ", tokenizer=tokenizer)


@pytest.mark.parametrize("kind", ["llama", "gpt2"])
def test_a_model_in_memory_finds_its_tokenizer(tmp_path, tokenizer, kind):
    with pytest.raises(TokenfieldsError, match=r"does not say where.*Give one as tokenizer"):
        read_passage(twin(kind), TEXT)
    twin(kind).save_pretrained(tmp_path)
    model = transformers.AutoModelForCausalLM.from_pretrained(tmp_path)
    with pytest.raises(TokenfieldsError, match="Give one as tokenizer"):
        read_passage(model, TEXT)
    with pytest.raises(TokenfieldsError, match="has no tokenizer"):
        read_passage(tmp_path, TEXT)
    tokenizer.save_pretrained(tmp_path)
    assert read_passage(model, TEXT).ids.tolist() == tokenizer(TEXT)["input_ids"]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "empty"),
        (["a"], {}, "of the type list"),
        pytest.param("a" * 10**6, {}, "1,000,000 characters.*2,048 tokens", id="huge"),
        ("a", {"continue_by": -1}, "continue_by must be a whole number"),
        ("a", {"continue_by": 1.5}, "continue_by must be a whole number"),
        ("a", {"continue_by": 5000}, "not 5000.*2,048 tokens"),
        ("a", {"tokenizer": "gpt2"}, "tokenizer must be .* of the type str"),
    ],
)
def test_a_mistake_is_refused_before_the_model_is_looked_for(tmp_path, text, options, message):
    with pytest.raises(TokenfieldsError, match=message):
        read_passage(tmp_path / "absent", text, **options)


@pytest.mark.parametrize(("context", "limit", "name"), [(40, 40, "model's context"), (4096, 2048, "limit")])
def test_a_long_text_is_refused_before_any_weights_are_fetched(hub, tokenizer, context, limit, name):
    folder = saved(hub.folder / "model", twin("gpt2", n_positions=context), tokenizer)
    with pytest.raises(TokenfieldsError, match=f"has {limit + 1:,} tokens. The {name} is {limit:,} tokens"):
        read_passage("org/model", "!" * limit)
    with pytest.raises(
        TokenfieldsError, match=f"has {limit - 1:,} tokens, and continue_by adds 2. The {name}"
    ):
        read_passage("org/model", "!" * (limit - 2), continue_by=2)
    assert hub.weight_bytes() == 8 + int.from_bytes((folder / "model.safetensors").read_bytes()[:8], "little")
    assert len(read_passage("org/model", "!" * (limit - 2), continue_by=1).hidden) == limit


def test_a_model_that_cannot_be_run_is_an_error(tmp_path, tokenizer):
    def refused(source, message, **options):
        with pytest.raises(TokenfieldsError, match=message):
            read_passage(source, TEXT, **options)

    np.save(tmp_path / "head.npy", np.eye(8))
    refused(tmp_path / "head.npy", "has to be run, but it is a bare head")
    refused(saved(tmp_path / "bert", twin("bert"), tokenizer), "has to be run, but the model is an encoder")
    refused(build("llama"), "gave the id .* only 97 rows", tokenizer=tokenizer)
    folder = saved(tmp_path / "llama", twin(), tokenizer)
    refused(folder, "set logit_scale to 1", by_hand=Layout(logit_scale=2))
    (folder / "token_map.json").write_text(json.dumps([1]))
    refused(folder, "not its tokenizer's ids")
    edit_config(folder, lambda config: config | {"quantization_config": {"quant_method": "fp8"}})
    refused(folder, "has to be run, but the model is quantised")


def test_a_real_model_by_name_and_in_memory():
    name, text = "distilbert/distilgpt2", "The naïve capital of France is"
    model = transformers.AutoModelForCausalLM.from_pretrained(name)
    passage = read_passage(name, text, continue_by=5)
    assert "".join(passage.pieces[: passage.given]) == text
    assert passage.ids.tolist() == generated(model, passage.ids[: passage.given].tolist(), 5)
    assert_states_are_the_models(passage, model)
    halved = read_passage(model.bfloat16(), text, continue_by=5)
    assert halved.checkpoint.name == passage.checkpoint.name == name
    winners = halved.checkpoint.head.log_probs(halved.hidden).argmax(axis=1)
    assert halved.ids[halved.given :].tolist() == winners[halved.given - 1 : -1].tolist()
