"""Real checkpoints from the Hub, and the analysis that ships in the page."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from scipy import stats
from support.checkpoints import analyzed, open_analysis, read_tokens, slice_probabilities

from tokenfields import load_head, open_model
from tokenfields.explorer.files.library import BUNDLED_MODEL
from tokenfields.head.points import Points
from tokenfields.models.reachability.search import prove

DISTILGPT2, SMOLLM2 = "distilbert/distilgpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"
REVISIONS = {DISTILGPT2: "main", SMOLLM2: "12fd25f77366fa6b3b4b768ec3050bf629380bac"}


class Model:
    """transformers' own arithmetic."""

    def __init__(self, name):
        where = {"revision": REVISIONS[name]}
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(name, **where)
        self.model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32, **where)
        self.norm = self.model.transformer.ln_f if name == DISTILGPT2 else self.model.model.norm

    @torch.no_grad()
    def run(self, ids):
        """The states before the final norm, and the log-probabilities."""
        caught = []
        with self.norm.register_forward_pre_hook(lambda _, inputs: caught.append(inputs[0])):
            logits = self.model(input_ids=torch.tensor(np.array([ids]))).logits[0]
        return caught[0][0].numpy(), logits.double().log_softmax(-1).numpy()

    def prompt(self, text):
        hidden, log_probs = self.run(self.tokenizer(text)["input_ids"])
        return hidden[-1].astype(np.float64), np.exp(log_probs[-1])

    @torch.no_grad()
    def logits(self, states):
        """At unit states, made long enough for the norm's epsilon not to count."""
        return self.model.lm_head(self.norm(torch.tensor(states * 1e4, dtype=torch.float32))).double()


load = cache(Model)


@pytest.mark.parametrize("name", REVISIONS)
def test_the_folded_head_gives_the_models_log_probabilities(name):
    model = load(name)
    hidden, _ = model.run(model.tokenizer("A sphere is divided among the tokens, and")["input_ids"])
    # In float32 distilgpt2's own rounding takes most of the tolerance, so the last layer runs in float64.
    with torch.no_grad():
        last = torch.nn.Sequential(model.norm, model.model.lm_head).double()
        expected = last(torch.tensor(hidden).double()).log_softmax(-1).numpy()
        last.float()
    head = load_head(name, revision=REVISIONS[name])
    np.testing.assert_allclose(head.log_probs(hidden), expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("name", REVISIONS)
def test_labels_are_what_the_tokenizer_decodes(name):
    tokenizer = load(name).tokenizer
    labels = open_model(name, revision=REVISIONS[name]).tokens.labels
    assert len(labels) == len(tokenizer)
    for token, label in enumerate(labels):
        text = tokenizer.decode([token], clean_up_tokenization_spaces=False)
        assert label == text or ("�" in text and "<0x" in label)


def assert_slices_match(analysis, model):
    assert [view.name for view in analysis.slices] == ["prompts", "borders"]
    for view in analysis.slices:
        assert view.error < 0.003
        for prompt, state in view.states:
            shown = slice_probabilities(analysis, view, state[None])[0]
            assert abs(shown - model.prompt(prompt)[1]).max() < view.error

    # Any mixture of the three states lies on the slice through them.
    view, mixtures = analysis.slices[0], np.random.default_rng(0).standard_normal((200, 3))
    hidden = np.array([model.prompt(prompt)[0] for prompt, _ in view.states])
    hidden -= hidden.mean(axis=1, keepdims=True) * (analysis.summary["model"]["norm"] == "layernorm")
    states = mixtures @ np.array([state for _, state in view.states])
    states /= np.linalg.norm(states, axis=1, keepdims=True)
    true = model.logits(mixtures @ (hidden / np.linalg.norm(hidden, axis=1, keepdims=True))).softmax(-1)
    assert abs(slice_probabilities(analysis, view, states) - true.numpy()).max() < view.error


def test_distilgpt2_from_text_to_kept_ids(tmp_path):
    model, text = load(DISTILGPT2), Path(__file__).parents[2] / "LICENSE"
    ids = model.tokenizer(text.read_text())["input_ids"]
    assert 100 < len(ids) <= 512
    summary = analyzed(DISTILGPT2, tmp_path, text=[text], keep="25%", prompts=["Dear Sir"], area_samples=500)

    assert summary["verdicts"]["reachable"] == len(read_tokens(tmp_path)) == 50257
    assert summary["slices"][1]["prompts"] == ["Dear Sir"]
    assert_slices_match(open_analysis(tmp_path), model)

    whole = text.read_text()
    cut = whole.index("\n", len(whole) // 2) + 1  # the line that passes the middle ends the first half
    halves = ([50256, *model.tokenizer(half)["input_ids"]] for half in (whole[:cut], whole[cut:]))
    calibration, held_out = (np.exp(model.run(half)[1][:-1]) for half in halves)
    kept = np.load(tmp_path / "kept_ids.npy")
    assert len(kept) == round(50257 / 4)
    assert {*range(256), 50256, *np.argsort(-calibration.mean(axis=0))[:12_000]} <= set(kept)
    assert summary["keep"]["agreement"] == pytest.approx(np.isin(held_out.argmax(1), kept).mean(), abs=1e-4)
    assert summary["keep"]["lost_mass"] == pytest.approx(1 - held_out[:, kept].sum(1).mean(), abs=1e-4)
    assert any("too small" in warning for warning in summary["warnings"])


def test_the_bundled_slices_are_the_models():
    analysis, model = open_analysis(BUNDLED_MODEL), load(SMOLLM2)
    assert sum(file.stat().st_size for file in BUNDLED_MODEL.iterdir()) < 1_300_000
    described = analysis.summary["model"]
    assert (described["revision"], described["licence"]) == (REVISIONS[SMOLLM2], "apache-2.0")
    assert_slices_match(analysis, model)
    likeliest = model.prompt(analysis.slices[0].states[0][0])[1].argmax()
    assert analysis.labels[likeliest] == model.tokenizer.decode([likeliest])


def test_the_bundled_rankings_are_the_models():
    analysis, model = open_analysis(BUNDLED_MODEL), load(SMOLLM2)
    rows = model.model.lm_head.weight.detach().double()
    folded = rows * model.norm.weight.detach()
    for name, values in (("naive", rows.norm(dim=1)), ("scale", (folded - folded.mean(0)).norm(dim=1))):
        ordered = values.numpy()[analysis.rankings[name]]
        np.testing.assert_allclose(ordered[-2048:], np.sort(ordered)[-2048:], rtol=1e-12)
        assert stats.spearmanr(ordered, np.arange(len(ordered))).statistic > 0.9999
    story = "The old man walked down to the river every morning, and he was always back before it got dark."
    winners = model.run(model.tokenizer(story)["input_ids"])[1].argmax(axis=1)
    assert np.isin(winners, analysis.rankings["mass"][-len(rows) // 10 :]).mean() > 0.9


def test_the_bundled_verdicts_are_the_models():
    head, model = load_head(SMOLLM2, revision=REVISIONS[SMOLLM2]), load(SMOLLM2)
    proofs = prove(Points(head)).proofs
    verdicts, stated = proofs.verdicts(), open_analysis(BUNDLED_MODEL).summary["verdicts"]
    for verdict in ("reachable", "unreachable", "tied", "undecided"):
        assert verdicts.count(verdict) == stated[verdict]
    copy = verdicts.index("tied")
    assert torch.equal(*model.model.lm_head.weight[[copy, proofs.first[copy]]])

    # The model itself, in float32, emits each token at its witness unless that was flagged as fragile.
    tokens = np.concatenate([proofs.uses("witness"), proofs.uses("whitened")[::100]])
    tokens = tokens[proofs.margin[tokens] > stated["rounding"]]
    hidden = np.array([proofs.witness(head, token) for token in tokens])
    assert len(tokens) > 500
    np.testing.assert_array_equal(proofs.first[model.logits(hidden).argmax(-1).numpy()], tokens)
