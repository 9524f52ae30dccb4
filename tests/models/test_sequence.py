"""Reading and continuing a text, against transformers' own tokens, logits and `generate`."""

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

from tokenfields import TokenfieldsError, explain, open_model
from tokenfields.models.explaining.request import Request
from tokenfields.models.explaining.sequence import Reader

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


def read(source, text, chat=False, continue_by=0, **opening):
    return Reader(open_model(source, **opening)).read(Request(text, chat, continue_by))


def pieces(sequence):
    return tuple(map(sequence.label, sequence.reading.ids.tolist()))


def tiny(kind="llama", **changes):
    return build(kind, vocab_size=ROWS, tie_word_embeddings=False, **changes)


def saved(folder, model, tokenizer):
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


@torch.no_grad()
def assert_states_are_the_models(sequence, model, tolerance=1e-3):
    expected = model(input_ids=torch.tensor(sequence.reading.ids)[None]).logits[0].double().log_softmax(-1)
    np.testing.assert_allclose(
        sequence.model.head.log_probs(sequence.reading.hidden), expected, atol=tolerance
    )


def generated(model, ids, count):
    ids = torch.tensor([ids])
    options = {"attention_mask": torch.ones_like(ids), "max_new_tokens": count, "do_sample": False}
    return model.generate(input_ids=ids, return_dict_in_generate=False, **options)[0].tolist()


@pytest.mark.parametrize("more", [0, 6])
@pytest.mark.parametrize("place", ["memory", "folder"])
@pytest.mark.parametrize("kind", ["llama", "gpt2", "phi", "gemma2", "mamba"])
def test_the_tokens_and_states_are_the_models(tmp_path, tokenizer, kind, place, more):
    model, ids = tiny(kind), tokenizer(TEXT)["input_ids"]
    if place == "memory":
        sequence = read(model, TEXT, tokenizer=tokenizer, continue_by=more)
    else:
        sequence = read(saved(tmp_path, model, tokenizer), TEXT, continue_by=more)
    assert sequence.reading.ids.tolist() == (generated(model, ids, more) if more else ids)
    assert (sequence.given, sequence.reading.hidden.dtype) == (len(ids), np.float64)
    assert_states_are_the_models(sequence, model)


def test_a_tuned_and_compiled_model_in_training(tokenizer):
    settings = peft.LoraConfig(
        target_modules=["q_proj", "lm_head"], init_lora_weights=False, lora_dropout=0.5
    )
    model = peft.get_peft_model(tiny(), settings).train()
    sequences = [read(torch.compile(model), TEXT, tokenizer=tokenizer, continue_by=n) for n in (0, 5)]
    assert all(module.training for module in model.modules())
    assert sequences[1].reading.ids.tolist() == generated(model.eval(), sequences[0].reading.ids.tolist(), 5)
    for sequence in sequences:
        assert_states_are_the_models(sequence, model)


@pytest.mark.parametrize("place", ["memory", "generation_config.json", "config.json"])
@pytest.mark.parametrize(
    "settings",
    [
        {"suppress_tokens": list(range(100, ROWS))},
        {"repetition_penalty": 9.0, "do_sample": True, "temperature": 3.0},
        {"sequence_bias": [[[7], 50.0]], "no_repeat_ngram_size": 2},
        {"num_beams": 4, "num_return_sequences": 2},
        {"forced_eos_token_id": 2, "return_dict_in_generate": True, "use_cache": False},
    ],
    ids=lambda settings: next(iter(settings)),
)
def test_a_continuation_follows_the_models_generation_settings(tmp_path, tokenizer, place, settings):
    ids, folder = tokenizer(TEXT)["input_ids"], saved(tmp_path, tiny(), tokenizer)
    (folder / "generation_config.json").unlink()
    if place == "config.json":
        edit_config(folder, lambda config: config | settings)
    else:
        (folder / "generation_config.json").write_text(json.dumps(settings))
    model = transformers.AutoModelForCausalLM.from_pretrained(folder)
    before = model.generation_config.to_dict()
    with pytest.warns(UserWarning, match="wrote another token than the exact head's greedy one"):
        result = explain(model if place == "memory" else folder, TEXT, continue_by=30)
    found = [position.id for position in result.positions]
    assert found == generated(model, ids, 30) != generated(tiny(), ids, 30)
    assert [position.winner for position in result.positions] == model(torch.tensor([found])).logits[
        0
    ].argmax(-1).tolist()
    assert model.generation_config.to_dict() == before


def test_drafted_tokens_that_were_rejected_leave_no_trace_in_the_states(tokenizer):
    model = tiny()
    model.generation_config.prompt_lookup_num_tokens = 3
    for text in ("a bad a cafe a", "a bad faded a bad", TEXT):
        sequence = read(model, text, tokenizer=tokenizer, continue_by=12)
        assert sequence.reading.ids.tolist() == generated(model, tokenizer(text)["input_ids"], 12)
        assert_states_are_the_models(sequence, model)


def test_a_stop_string_ends_the_continuation(tokenizer):
    model, ids = tiny(), tokenizer(TEXT)["input_ids"]
    free = generated(model, ids, 30)
    stop = next(at for at in range(len(ids), len(free)) if tokenizer.decode(free[at]).isalnum())
    model.generation_config.stop_strings = [tokenizer.decode(free[stop])]
    assert read(model, TEXT, tokenizer=tokenizer, continue_by=30).reading.ids.tolist() == free[: stop + 1]


@pytest.mark.parametrize("place", ["memory", "folder"])
def test_an_end_token_is_the_last(tmp_path, tokenizer, place):
    model, ids = tiny(), tokenizer(TEXT)["input_ids"]
    model.generation_config.eos_token_id = [2, generated(model, ids, 3)[-1]]
    source = model if place == "memory" else saved(tmp_path, model, tokenizer)
    sequence = read(source, TEXT, tokenizer=tokenizer, continue_by=20)
    assert sequence.reading.ids.tolist() == generated(model, ids, 20)
    assert len(sequence.reading.hidden) == len(pieces(sequence)) == len(ids) + 3


@pytest.mark.parametrize("place", ["memory", "folder"])
def test_where_bfloat16_logits_tie_the_model_writes_what_generate_does(tmp_path, tokenizer, place):
    model = tiny()
    model.lm_head.weight.copy_(model.lm_head.weight[0] + 0.004 * model.lm_head.weight)
    model = transformers.AutoModelForCausalLM.from_pretrained(
        saved(tmp_path, model, tokenizer), dtype="bfloat16"
    )
    source = open_model(model) if place == "memory" else open_model(tmp_path, dtype="bfloat16")
    caught = []
    with model.model.norm.register_forward_pre_hook(lambda _, given: caught.append(given[0][0, -1])):
        expected = generated(model, tokenizer(TEXT)["input_ids"], 20)
    sequence = read(source, TEXT, continue_by=20)
    assert sequence.reading.ids.tolist() == expected
    np.testing.assert_array_equal(
        sequence.reading.hidden[sequence.given - 1 : -1], torch.stack(caught).double()
    )
    with pytest.warns(UserWarning, match="rounded to its dtype"):
        explain(source, TEXT, continue_by=20)


def test_a_chat_has_one_start_token(hub, tokenizer):
    with pytest.raises(TokenfieldsError, match=r"no chat template\. Leave out chat=True"):
        read(tiny(), "a", tokenizer=tokenizer, chat=True)
    tokenizer.chat_template = TEMPLATE
    saved(hub.folder / "model", tiny(), tokenizer)
    assert "".join(pieces(read("org/model", "a bad", chat=True))) == "<s>[user: a bad]>"
    tokenizer.chat_template = "{{ raise_exception('A system message is needed.') }}"
    with pytest.raises(TokenfieldsError, match=r"chat template cannot read the text .A system message"):
        read(tiny(), "a", tokenizer=tokenizer, chat=True)


def test_byte_level_pieces_read_as_the_text(tmp_path, tokenizer):
    sequence = read(saved(tmp_path, tiny(), tokenizer), TEXT)
    assert "".join(pieces(sequence)) == "<s>a bad caf<0xC3><0xA9>  faded\n<0xE2><0x98><0x83> <s>"
    assert list(map(sequence.label, range(ROWS))) == open_model(tmp_path).tokens.labels
    assert sequence.label(np.int64(ROWS - 1)) == f"<padding {ROWS - 1}>"


def test_sentencepiece_keeps_its_spaces(tmp_path):
    tiny().save_pretrained(tmp_path)
    theirs = train_sentencepiece(tmp_path, 300)
    sequence = read(tmp_path, "a bad cafe é")
    assert sequence.reading.ids.tolist()[-len(theirs.encode("a bad cafe é")) :] == theirs.encode(
        "a bad cafe é"
    )
    assert "".join(pieces(sequence)).removeprefix("<s>") == " a bad cafe <0xC3><0xA9>"
    assert list(map(sequence.label, range(ROWS))) == open_model(tmp_path).tokens.labels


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
    assert pieces(read(tiny(), "a faded", tokenizer=tokenizer)) == expected
    with pytest.raises(TokenfieldsError, match="no tokens in the text"):
        read(tiny(), " ", tokenizer=tokenizer)


@pytest.mark.parametrize("kind", ["llama", "gpt2"])
def test_a_model_in_memory_finds_its_tokenizer(tmp_path, tokenizer, kind):
    with pytest.raises(TokenfieldsError, match=r"has no tokenizer.*give one as tokenizer"):
        read(tiny(kind), TEXT)
    tiny(kind).save_pretrained(tmp_path)
    model = transformers.AutoModelForCausalLM.from_pretrained(tmp_path)
    with pytest.raises(TokenfieldsError, match="give one as tokenizer"):
        read(model, TEXT)
    with pytest.raises(TokenfieldsError, match="has no tokenizer"):
        read(tmp_path, TEXT)
    tokenizer.save_pretrained(tmp_path)
    assert read(model, TEXT).reading.ids.tolist() == tokenizer(TEXT)["input_ids"]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "empty"),
        (b"a", {}, "of the type bytes"),
        pytest.param("a" * 10**6, {}, "1,000,000 characters.*2,048 tokens", id="huge"),
        ("a", {"continue_by": -1}, "continue_by must be a whole number"),
        ("a", {"continue_by": 1.5}, "continue_by must be a whole number"),
        ("a", {"continue_by": 5000}, "not 5000.*2,048 tokens"),
        ("a", {"tokenizer": "gpt2"}, "tokenizer must be .* of the type str"),
    ],
)
def test_a_mistake_is_refused_before_the_model_is_looked_for(tmp_path, text, options, message):
    with pytest.raises(TokenfieldsError, match=message):
        explain(tmp_path / "absent", text, **options)


@pytest.mark.parametrize(("context", "limit", "name"), [(40, 40, "model's context"), (4096, 2048, "limit")])
def test_a_long_text_is_refused_before_any_weights_are_fetched(hub, tokenizer, context, limit, name):
    folder = saved(hub.folder / "model", tiny("gpt2", n_positions=context), tokenizer)
    with pytest.raises(TokenfieldsError, match=f"has {limit + 1:,} tokens. The {name} is {limit:,} tokens"):
        read("org/model", "!" * limit)
    with pytest.raises(
        TokenfieldsError, match=f"has {limit - 1:,} tokens, and continue_by adds 2. The {name}"
    ):
        read("org/model", "!" * (limit - 2), continue_by=2)
    assert hub.weight_bytes() == 8 + int.from_bytes((folder / "model.safetensors").read_bytes()[:8], "little")
    assert len(read("org/model", "!" * (limit - 2), continue_by=1).reading.hidden) == limit


def test_a_model_that_cannot_be_run_is_an_error(tmp_path, tokenizer):
    def refused(source, message, **options):
        with pytest.raises(TokenfieldsError, match=message):
            read(source, TEXT, **options)

    np.save(tmp_path / "head.npy", np.eye(8))
    refused(tmp_path / "head.npy", "has to be run, but it is a bare head")
    refused(saved(tmp_path / "bert", tiny("bert"), tokenizer), "has to be run, but the model is an encoder")
    refused(build("llama"), "gave the id .* only 97 rows", tokenizer=tokenizer)
    folder = saved(tmp_path / "llama", tiny(), tokenizer)
    refused(folder, "set logit_scale to 1", logit_scale=2)
    (folder / "token_map.json").write_text(json.dumps([1]))
    refused(folder, "not its tokenizer's ids")
    edit_config(folder, lambda config: config | {"quantization_config": {"quant_method": "fp8"}})
    refused(folder, "has to be run, but the model is quantised")


def test_a_real_model_by_name_and_in_memory():
    name, text = "distilbert/distilgpt2", "The naïve capital of France is"
    model = transformers.AutoModelForCausalLM.from_pretrained(name)
    sequence = read(name, text, continue_by=5)
    assert "".join(pieces(sequence)[: sequence.given]) == text
    assert sequence.reading.ids.tolist() == generated(
        model, sequence.reading.ids[: sequence.given].tolist(), 5
    )
    assert_states_are_the_models(sequence, model)
    halved = read(model.bfloat16(), text, continue_by=5)
    assert halved.model.name == sequence.model.name == name
    assert halved.reading.ids.tolist() == generated(model, sequence.reading.ids[: sequence.given].tolist(), 5)


def test_a_real_chat_model_in_bfloat16_writes_what_generate_does():
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    sequence = read(name, "Why is the sky blue?", chat=True, continue_by=14, dtype="bfloat16")
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype="bfloat16")
    assert sequence.reading.ids.tolist() == generated(
        model, sequence.reading.ids[: sequence.given].tolist(), 14
    )
