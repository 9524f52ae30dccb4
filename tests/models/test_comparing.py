"""`compare`, against the same figures worked out with transformers alone."""

import copy
import json
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from support.compared import TOKENS, drifted, figures, logits_of, overflowing, saved
from support.tokenizing import prose

import tokenfields
from tokenfields import TokenfieldsError

FIXTURE = Path(__file__).parents[1] / "fixtures" / "comparison-v1.json"


@pytest.fixture
def text(command):
    Path("text.txt").write_text(prose(140, seed=1))
    return ["text.txt"]


def loaded(folder, dtype=torch.float32):
    return transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=dtype)


def nudged(model, size, only=lambda name: True):
    model, random = copy.deepcopy(model), torch.Generator().manual_seed(1)
    with torch.no_grad():
        for name, each in model.named_parameters():
            each += size * only(name) * each.std() * torch.randn(each.shape, generator=random)
    return model


def assert_figures(result, reference, other, folder):
    changed, kl, perplexities = figures(reference, other, folder)
    assert result.positions > 150
    assert result.changed == changed
    assert 0 < result.kl == pytest.approx(kl, rel=1e-3, abs=1e-6)
    assert result.perplexity == pytest.approx(perplexities, rel=1e-4)


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
@pytest.mark.parametrize("kind", ["llama", "gpt_neox", "phi", "gemma2"])
def test_one_model_at_two_precisions(text, kind, dtype):
    folder = saved(drifted(kind, 30 if kind != "gemma2" else 1), "model")
    result = tokenfields.compare(folder, other_dtype=dtype, text=text)
    assert_figures(result, loaded(folder), loaded(folder, getattr(torch, dtype)), folder)


def test_each_cause_alone_is_that_of_a_model_with_only_that_difference(text):
    folder = saved(drifted("gpt_neox", 100), "model")
    exact, half = loaded(folder), loaded(folder, torch.bfloat16)
    result, plain = tokenfields.compare(folder, text=text), logits_of(exact, folder)

    def changed(logits):
        return float((logits.argmax(-1) != plain.argmax(-1)).double().mean())

    def head(model):
        return torch.nn.Sequential(model.gpt_neox.final_layer_norm, model.get_output_embeddings())

    def states(model):
        caught = []
        with head(model)[0].register_forward_pre_hook(lambda _, inputs: caught.append(inputs[0][0])):
            logits_of(model, folder)
        return caught[0].float()

    with torch.no_grad():
        expected = {
            "body": changed(head(exact)(states(half))),
            "head": changed(copy.deepcopy(head(half)).float()(states(exact))),
            "logits": changed(plain.bfloat16()),
        }
    assert len(set(expected.values()) - {0}) == 3
    # A near tie may go either way in float32.
    assert result.alone == pytest.approx(expected, abs=2 / result.positions)
    centred = (plain - plain.mean(-1, keepdim=True)).bfloat16()
    assert result.report["gauge"] == {
        "shared_logit": pytest.approx(float(plain.mean(-1).abs().mean()), rel=0.02),
        "logits_if_fixed": pytest.approx(changed(centred), abs=2 / result.positions),
    }


@pytest.mark.parametrize("size", [0.001, 0.01, 0.05, 0.3])
@pytest.mark.parametrize("kind", ["llama", "phi", "gemma2"])
def test_swapping_heads_gives_what_models_with_the_swapped_heads_pick(text, kind, size):
    """Only the rows that could win are multiplied, and a small difference leaves few of them."""
    model = drifted(kind, 0)
    other, plain = nudged(model, size), logits_of(model, saved(model, "model")).argmax(-1)
    result = tokenfields.compare("model", saved(other, "other"), text=text)
    for part, is_head in (("body", False), ("head", True)):
        swapped = copy.deepcopy(model)
        own = ("lm_head", "model.norm", "model.final_layernorm")
        taken = {name: each for name, each in other.state_dict().items() if name.startswith(own) == is_head}
        swapped.load_state_dict(taken, strict=False)
        assert result.alone[part] == float((logits_of(swapped, "model").argmax(-1) != plain).double().mean())


@pytest.mark.parametrize("part", ["body", "head"])
def test_a_fine_tune_of_one_part_is_put_down_to_that_part(text, part):
    model = drifted("llama", 0)
    other = nudged(model, 0.2, lambda name: ("lm_head" if part == "head" else "layers") in name)
    folders = saved(model, "model"), saved(other, "other")
    result = tokenfields.compare(*folders, text=text)
    assert_figures(result, model, other, folders[0])
    assert result.alone == {"body": 0, "head": 0, "logits": 0, part: result.changed}
    assert f"The largest cause is the {part}'s" in result.advice[0]
    assert "fix-gauge" not in " ".join(result.advice)


def test_a_model_does_not_differ_from_itself(text):
    folder = saved(drifted("llama", 0), "model")
    result = tokenfields.compare(folder, folder, text=text, prompts=["ab"])
    assert (result.changed, result.kl, *result.alone.values()) == (0, 0, 0, 0, 0)
    assert result.prompts[0]["picks"] == []
    assert "no reason to change" in result.advice[0]


def test_the_gauge_is_advised_only_where_it_has_drifted(text):
    def advice(drift):
        return " ".join(tokenfields.compare(saved(drifted("llama", drift), f"m{drift}"), text=text).advice)

    assert "fix-gauge" in advice(100)
    assert "fix-gauge" not in advice(0)


@pytest.mark.parametrize(
    ("changes", "cause"), [({"seed": 5}, "rows are unlike"), ({"hidden_size": 48}, "and 48 dimensions")]
)
def test_unrelated_models_are_compared_without_a_split(text, changes, cause):
    first, second = drifted("llama", 0), drifted("llama", 0, **changes)
    folders = saved(first, "first"), saved(second, "second")
    result = tokenfields.compare(*folders, text=text, prompts=["ab"])
    assert_figures(result, first, second, folders[0])
    assert result.alone is None
    assert cause in result.report["no_split"]
    assert result.report["no_split"] in result._repr_html_().replace("&#39;", "'")
    assert len(result.prompts[0]["picks"]) == 2


def test_different_vocabularies_are_refused_with_the_cause(command):
    first = saved(drifted("llama", 0), "first")
    result = command("compare", first, saved(drifted("llama", 0, vocab_size=TOKENS + 8), "wider"))
    assert result.status == 2
    assert f"one has {TOKENS} tokens, and the other {TOKENS + 8}" in result.err
    with pytest.raises(TokenfieldsError, match=r"different vocabularies.* token \d+ is “"):
        tokenfields.compare(first, saved(drifted("llama", 0), "second", "byte fallback"))


def test_prompts_part_where_transformers_own_continuations_do(text):
    model = drifted("llama", 0)
    other, prompts = nudged(model, 0.02), [prose(5, seed) for seed in range(6)]
    result = tokenfields.compare(saved(model, "model"), saved(other, "other"), text=text, prompts=prompts)
    tokenizer, lengths = transformers.AutoTokenizer.from_pretrained("model"), set()
    for prompt, parting in zip(prompts, result.prompts, strict=True):
        ids = tokenizer(prompt, return_tensors="pt").input_ids
        ours, theirs = (
            each.generate(ids, do_sample=False, max_new_tokens=64, eos_token_id=-1)[0, ids.shape[1] :]
            for each in (model, other)
        )
        differing = (ours != theirs).nonzero()
        if parting["picks"]:
            at = int(differing[0])
            assert parting["shared_tokens"] == at
            assert [pick["id"] for pick in parting["picks"]] == [ours[at], theirs[at]]
            chances = other(torch.cat([ids[0], ours[:at]])[None]).logits[0, -1].softmax(-1)
            assert parting["picks"][0]["probabilities"][1] == pytest.approx(
                chances[ours[at]].item(), abs=1e-4
            )
            lengths.add(at)
        else:
            assert not (differing < parting["shared_tokens"]).any()
    assert len(lengths) > 2


def test_both_states_lie_in_their_own_picks_fields_on_the_slice(text):
    model = drifted("gpt_neox", 0)
    folders = saved(model, "model"), saved(nudged(model, 0.1, lambda name: ".layers." in name), "other")
    result = tokenfields.compare(*folders, text=text, prompts=[prose(5, seed) for seed in range(4)])
    for parting, cut in zip(result.prompts, result._found.slices, strict=True):
        states = np.array([[1, 0, 0, 1], [*cut.other, 1]])
        winners = cut.ids[(states @ cut.rows.T).argmax(axis=1)]
        assert list(winners) == [pick["id"] for pick in parting["picks"]]
        assert np.degrees(np.arccos(cut.other[0])) == pytest.approx(parting["turn_deg"], abs=1e-4)
        assert parting["causes"] == ["body"]


def test_models_in_memory_give_the_same_and_are_left_as_they_were(text):
    folder = saved(drifted("llama", 30), "model")
    model, half = loaded(folder).train(), loaded(folder, torch.bfloat16)
    before, tokenizer = copy.deepcopy(model.state_dict()), transformers.AutoTokenizer.from_pretrained(folder)
    expected = tokenfields.compare(folder, text=text)
    for other in (None, half):
        result = tokenfields.compare(model, other, text=text, tokenizer=tokenizer)
        assert (result.changed, result.kl, result.alone) == (expected.changed, expected.kl, expected.alone)
    assert model.training
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)


def test_memory_does_not_grow_with_the_text(command):
    model = tokenfields.open_model(saved(drifted("llama", 0), "model"))
    Path("long.txt").write_text(prose(60_000))

    def peak(states):
        tracemalloc.start()
        try:
            assert tokenfields.compare(model, text=["long.txt"], states=states).positions == states
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(2000)
    # One state of each position would be 5 MB.
    assert peak(40_000) < peak(4000) + 1e6


def test_the_command_prints_and_writes_one_comparison(command, text):
    folder, prompt = saved(drifted("llama", 100), "<b>model"), "<script>alert(1)</script> \x1b[31m [bold]"
    arguments = "compare", folder, "--text", *text, "--prompt", prompt
    printed, result = command(*arguments, "-o", "report.html"), json.loads(command(*arguments, "--json").out)
    report = Path("report.html").read_text()
    for output in (printed.out, report):
        assert f"{result['changed']:.1%}" in output
        assert f"{result['alone']['logits']:.1%}" in output
        assert "fix-gauge" in output
    assert "\x1b" not in printed.out
    assert "[bold]" in printed.out
    assert "<script" not in report
    assert "<b>model" not in report
    assert report.count("<img") == 1
    assert command(*arguments, "-o", "report.html").status == 0


def test_the_json_has_all_that_its_first_format_had(command):
    def shape(value):
        if isinstance(value, dict):
            return {key: shape(each) for key, each in value.items()}
        return [shape(each) for each in value[:1]] if isinstance(value, list) else type(value)

    result = command("compare", saved(drifted("llama", 100), "model"), "--prompt", "ab", "--json")
    assert shape(json.loads(result.out)) == shape(json.loads(FIXTURE.read_text()))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--other-dtype", "int4"], "--other-dtype takes"),
        (["--states", "0"], "--states must be at least 1"),
        (["--prompt", ""], "must not be empty"),
        (["--prompt", "ab " * 3000], "and the context only"),
        (["--text", "missing.txt"], "missing.txt"),
        (["-o", "head.json"], "head.json"),
        (["-o", "report.pdf"], ".html"),
    ],
)
def test_bad_input_is_refused_before_any_comparing(command, arguments, message):
    before = Path("head.json").read_bytes()
    result = command("compare", saved(drifted("llama", 0), "model"), *arguments)
    assert (result.status, result.out) == (2, "")
    assert message in result.err
    assert "Comparing" not in result.err
    assert Path("head.json").read_bytes() == before


def test_a_model_that_overflows_is_named(text):
    with pytest.raises(TokenfieldsError, match="model in float16"):
        tokenfields.compare(saved(overflowing(), "model"), other_dtype="float16", text=text)
