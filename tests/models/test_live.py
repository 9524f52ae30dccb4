"""Live models in the built page, with its own Pyodide, against transformers and `explain`."""

import numpy as np
import pytest
import torch
import transformers
from browser.conftest import browser, site
from support.live_models import open_files, positions
from support.page import DESKTOP, Explorable
from support.real_models import downloaded
from support.tiny_models import build
from support.tokenizing import prose, trained

import tokenfields
from tokenfields.page.story.live_models import FIRST_TEXT, OFFERED

__all__ = ["browser", "site"]

TEXTS = [prose(25, seed=3), " é猫  two\n\nlines 2024 😀<turn>x</s> ", "<s>abc"]
TEMPLATE = """{{ bos_token }}{% for m in messages %}
<turn>{{ m.role }} on {{ strftime_now("%d %b %Y")[:0] }}: {{ m.content | trim }}{{ eos_token }}
{% endfor %}
{% if add_generation_prompt %}<turn>assistant:{% endif %}"""
#: A family, its tokenizer, its settings, and how its weights are saved.
TINY = [
    ("gpt2", "byte level", {}, {}),
    ("gpt_neox", "byte level", {"use_parallel_residual": True}, {"dtype": torch.float16}),
    ("llama", "byte fallback", {"num_key_value_heads": 1}, {"dtype": torch.bfloat16, "shard": "40KB"}),
    ("llama", "characters", {"hidden_size": 30, "head_dim": 6, "intermediate_size": 45}, {}),
    ("qwen2", "byte level", {"num_key_value_heads": 1, "tie_word_embeddings": True}, {}),
    ("qwen3", "byte level", {"head_dim": 24}, {"dtype": torch.bfloat16}),
    ("cohere", "byte level", {"use_qk_norm": True, "logit_scale": 0.5}, {}),
]


@pytest.fixture
def tab(browser, site):
    context = browser.new_context(**DESKTOP, offline=True)
    opened = Explorable(context, site).load("#v=1&step=-1")
    yield opened
    assert opened.problems == []
    context.close()


@torch.no_grad()
def assert_is_the_models(found, model, ids, tolerance=1e-3):
    assert [position["id"] for position in found] == ids
    chances = model(torch.tensor([ids])).logits[0].softmax(-1).numpy()
    for position, own, following in zip(found, chances, [*ids[1:], None], strict=True):
        listed = [each["probability"] for each in position["top"]]
        np.testing.assert_allclose(listed, own[[each["id"] for each in position["top"]]], atol=tolerance)
        np.testing.assert_allclose(listed, np.sort(own)[:-6:-1], atol=tolerance)
        assert position["next_probability"] == (
            None if following is None else pytest.approx(own[following], abs=tolerance)
        )


def assert_is_what_explain_gives(found, result, tolerance):
    for position, expected in zip(found, result.numbers, strict=True):
        assert position.keys() == expected.keys()
        assert [position[key] for key in ("token", "winner_token", "rival")] == [
            expected[key] for key in ("token", "winner_token", "rival")
        ]
        assert position["flip_angle_deg"] == pytest.approx(expected["flip_angle_deg"], abs=tolerance)
        assert position["path"]["tokens"] == expected["path"]["tokens"]
        for step, exact in zip(position["path"]["steps"], expected["path"]["steps"], strict=True):
            assert step == exact | {"push": pytest.approx(exact["push"], abs=tolerance)}


def saved(folder, kind, tokens, changes, how):
    tokenizer = trained(tokens, folder)
    tokenizer.chat_template = TEMPLATE
    model = build(kind, vocab_size=len(tokenizer) + 3, **changes).to(how.get("dtype", torch.float32))
    model.save_pretrained(folder, max_shard_size=how.get("shard", "1GB"))
    tokenizer.save_pretrained(folder)
    return transformers.AutoModelForCausalLM.from_pretrained(folder, dtype="float32"), tokenizer


def test_every_family_gives_the_ids_and_probabilities_of_transformers(tab, tmp_path):
    for number, case in enumerate(TINY):
        folder = tmp_path / str(number)
        model, tokenizer = saved(folder, *case)
        open_files(tab, folder)
        for text in (*TEXTS, TEXTS[0][:30] + TEXTS[1]):
            result = tokenfields.explain(model, text, tokenizer=tokenizer, versus="a", at=2)
            found = positions(tab.set(text=text, chat=False, at=2, versus="a"))
            assert_is_the_models(found, model, [position["id"] for position in result.numbers], 1e-4)
            assert_is_what_explain_gives(found, result, 2e-3)
        chat = tokenizer.apply_chat_template(
            [{"role": "user", "content": "abc de"}], add_generation_prompt=True
        )
        assert_is_the_models(positions(tab.set(text="abc de", chat=True)), model, chat["input_ids"], 1e-4)


@torch.no_grad()
def test_the_sharpness_the_gauge_and_pruning_act_on_the_whole_head(tab, tmp_path):
    model, tokenizer = saved(tmp_path, *TINY[0])
    ids, rows = tokenizer(TEXTS[0])["input_ids"], model.lm_head.weight.double().numpy()
    logits, own = (
        model(torch.tensor([ids])).logits[0].double().numpy(),
        open_files(tab, tmp_path).settings()["beta"],
    )
    folded = rows * model.transformer.ln_f.weight.numpy()
    folded -= folded.mean(axis=1, keepdims=True)
    mean = rows.mean(axis=0) / np.linalg.norm(rows.mean(axis=0))
    lengths = {
        "scale": np.linalg.norm(folded - folded.mean(axis=0), axis=1),
        "naive": np.linalg.norm(rows + 3 * mean, axis=1),
        "ids": -np.arange(len(rows)),
    }
    assert own == pytest.approx(32**0.5)
    for by, scores in lengths.items():
        document = tab.set(text=TEXTS[0], beta=own / 2, shift=3, shiftdir=[0, 0], prune=0.75, by=by).report()
        gone = np.argsort(scores)[: document["statistics"]["pruned"]]
        assert abs(len(gone) - 0.75 * len(rows)) <= 0.5
        assert [token["id"] for token in document["tokens"] if token["pruned"]] == sorted(gone)
        kept = np.where(np.isin(np.arange(len(rows)), gone), -np.inf, logits / 2)
        chances, found = torch.tensor(kept).softmax(-1).numpy(), document["positions"]
        assert [position["winner"] for position in found] == chances.argmax(axis=1).tolist()
        np.testing.assert_allclose([position["probability"] for position in found], chances.max(axis=1), 1e-4)
        following = [position["next_probability"] for position in found[:-1]]
        np.testing.assert_allclose(following, chances[np.arange(len(ids) - 1), ids[1:]], 1e-4)
        # The globe's own reading, from the slice, is that of the whole head.
        for key in ("winner", "probability", "flip_angle_deg", "margin"):
            assert document["probe"][key] == pytest.approx(found[-1][key], rel=1e-4)
        assert document["gauge"]["largest_probability_change"] < 1e-12


def test_a_model_of_the_size_of_qwen3_06b_works_beyond_two_gigabytes_of_memory(tab, tmp_path):
    sizes = {"hidden_size": 1024, "intermediate_size": 3072, "num_hidden_layers": 28, "vocab_size": 151_936}
    config = transformers.Qwen3Config(
        **sizes, num_attention_heads=16, num_key_value_heads=8, tie_word_embeddings=True
    )
    torch.manual_seed(0)
    model, tokenizer = transformers.Qwen3ForCausalLM(config).eval(), trained("byte level", tmp_path)
    model.model.norm.weight.data *= 6  # so that some tokens are likely
    model.bfloat16().save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    found = positions(open_files(tab, tmp_path).set(text=TEXTS[0]))
    (tmp_path / "model.safetensors").unlink()
    model = model.float()
    model.model.rotary_emb = type(model.model.rotary_emb)(config)  # Its table was rounded with the weights.
    assert_is_the_models(found, model, tokenizer(TEXTS[0])["input_ids"])
    assert tab.page.evaluate("tokenfields.memory()") > 2**31


@pytest.mark.parametrize("offered", OFFERED[:3], ids=lambda offered: offered["name"])
def test_a_real_model(tab, offered):
    folder = downloaded(name := offered["name"])
    needed = sum((folder / file).stat().st_size for file in ("model.safetensors", "tokenizer.json"))
    assert needed / 1e6 == pytest.approx(offered["megabytes"], abs=1)
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype="float32")
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    open_files(tab, folder)
    for text in (
        FIRST_TEXT,
        "I'VE  paid $1,234.50\n\n\tfor “naïve” 澳大利亚 👨‍👩‍👧 e\u0301 <|endoftext|> def f(x):  ",
    ):
        assert_is_the_models(positions(tab.set(text=text)), model, tokenizer(text)["input_ids"])
    text = "When Mary and John went to the store, John gave a drink to"
    result = tokenfields.explain(model, text, tokenizer=tokenizer, versus=" John")
    assert_is_what_explain_gives(positions(tab.set(text=text, versus=" John")), result, 5e-3)

    is_chat = bool(tokenizer.chat_template)
    asked = "What is the capital of France?" if is_chat else "The answer is:\n"
    chat = is_chat and tokenizer.apply_chat_template(
        [{"role": "user", "content": asked}], add_generation_prompt=True
    )
    ids = (chat or tokenizer(asked))["input_ids"]
    tab.set(text=asked, chat=is_chat, versus="").page.click("[data-action=continue-text]")
    tab.until("document.querySelector('[data-action=continue-text]').textContent !== 'Stop'")
    written = model.generate(torch.tensor([ids]), max_new_tokens=30, do_sample=False)[0, len(ids) :]
    assert tab.settings()["reply" if is_chat else "text"].removeprefix(asked) == tokenizer.decode(
        written, skip_special_tokens=True
    )
