"""`fix-gauge`, whose result is loaded and measured with transformers alone."""

import json
from pathlib import Path

import pytest
import torch
import transformers
from support.compared import drifted, figures, logits_of, overflowing, saved, tokenizer
from support.tokenizing import prose

import tokenfields
from tokenfields import TokenfieldsError

FIXTURE = Path(__file__).parents[1] / "fixtures" / "gauge-v1.json"
TEXT = ["text.txt"]


@pytest.fixture(autouse=True)
def _text(command):
    Path("text.txt").write_text(prose(140, seed=1))


def loaded(folder, dtype=torch.float32):
    model, report = transformers.AutoModelForCausalLM.from_pretrained(
        folder, dtype=dtype, output_loading_info=True
    )
    assert not any(report.values())
    return model


def size(folder):
    return sum(file.stat().st_size for file in Path(folder).glob("*.safetensors"))


def assert_fixed(original, folder):
    before, after = (logits_of(model, folder) for model in (original, loaded(folder)))
    torch.testing.assert_close(after.log_softmax(-1), before.log_softmax(-1), atol=1e-3, rtol=0)
    assert after.mean(-1).abs().max() < 1e-4 < before.mean(-1).abs().max()


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize("kind", ["llama", "gpt_neox", "gpt2", "phi", "cohere", "qwen3"])
def test_the_copy_has_the_same_probabilities_and_no_mean_row(kind, tied):
    folder = saved(drifted(kind, 3, tie_word_embeddings=tied), "model")
    original = loaded(folder)
    report = tokenfields.fix_gauge(folder, "fixed", text=TEXT).report
    assert_fixed(original, "fixed")
    assert loaded("fixed").get_input_embeddings().weight.equal(original.get_input_embeddings().weight)
    assert report["untied"] == tied
    growth = 4 * original.get_output_embeddings().weight.numel() * tied
    assert report["bytes"][1] - report["bytes"][0] == pytest.approx(growth, abs=200)
    assert report["bytes"] == pytest.approx([size(folder), size("fixed")], rel=0.03)


def test_the_figures_are_those_of_the_copy_in_transformers(command):
    folder = saved(drifted("llama", 100).half(), "model")
    result = command("fix-gauge", folder, "-o", "fixed", "--text", *TEXT, "--json")
    report = json.loads(result.out)
    assert report == json.loads(Path("fixed/gauge.json").read_text())
    for dtype in ("bfloat16", "float16"):
        for when, source in (("before", folder), ("after", "fixed")):
            changed, kl, (_, perplexity) = figures(
                loaded(folder), loaded(source, getattr(torch, dtype)), folder
            )
            expected = {"changed": changed, "kl": kl, "perplexity": perplexity}
            assert report[dtype][when] == pytest.approx(expected, rel=1e-3, abs=1e-6)
    assert report["helps"]
    assert report["verdict"] in Path("fixed/README.md").read_text()
    assert tokenfields.compare(folder, "fixed", text=TEXT).kl < 1e-6
    half = tokenfields.compare(folder, "fixed", other_dtype="bfloat16", text=TEXT)
    assert half.kl == report["bfloat16"]["after"]["kl"]
    assert "fix-gauge" not in " ".join(half.advice)


def test_it_says_plainly_when_it_does_not_help_and_what_untying_costs(command):
    folder = saved(drifted("llama", 0, tie_word_embeddings=True), "model")
    words = " ".join(command("fix-gauge", folder, "-o", "fixed", "--text", *TEXT).out.split())
    assert "The fix does not help this model, so keep the original." in words
    assert "was tied to the embedding" in words
    assert f"({size('fixed') / size(folder) - 1:+.0%})"[:3] in words


def test_a_model_that_overflows_in_float16_is_still_fixed():
    report = tokenfields.fix_gauge(saved(overflowing(), "model"), "fixed", text=TEXT).report
    assert report["float16"] == {"before": None, "after": None}
    assert "helps this model in bfloat16 only" in report["verdict"]
    assert "overflows with or without the fix" in report["verdict"]


def test_a_soft_cap_is_refused_and_nothing_is_written(command):
    result = command("fix-gauge", saved(drifted("gemma2", 1), "model"), "-o", "fixed")
    assert result.status == 2
    assert "soft cap" in result.err
    assert not Path("fixed").exists()


def test_a_copy_whose_probabilities_differ_is_not_kept(monkeypatch):
    monkeypatch.setattr("tokenfields.models.comparing.centring._centred", lambda rows: 1.01 * rows)
    with pytest.raises(TokenfieldsError, match="a probability changes by"):
        tokenfields.fix_gauge(saved(drifted("llama", 100), "model"), "fixed", text=TEXT)
    assert not Path("fixed").exists()


def test_a_model_in_memory_and_one_in_shards():
    model = drifted("llama", 3, tie_word_embeddings=True)
    rows = model.lm_head.weight.clone()
    tokenfields.fix_gauge(model, "from-memory", text=TEXT, tokenizer=tokenizer("byte level"))
    assert model.lm_head.weight is model.model.embed_tokens.weight
    assert model.lm_head.weight.equal(rows)
    assert_fixed(model, "from-memory")
    model.save_pretrained("shards", max_shard_size=40_000)
    tokenizer("byte level").save_pretrained("shards")
    tokenfields.fix_gauge("shards", "from-shards", text=TEXT)
    assert_fixed(model, "from-shards")


def test_it_replaces_only_its_own_unchanged_result(command):
    folder = saved(drifted("llama", 3), "model")

    def status(out):
        return command("fix-gauge", folder, "-o", out, "--text", *TEXT).status

    assert [status(folder), status("fixed"), status("fixed")] == [2, 0, 0]
    Path("fixed/README.md").write_text("My own notes.")
    assert status("fixed") == 2
    assert Path("fixed/README.md").read_text() == "My own notes."


def test_the_record_has_all_that_its_first_format_had():
    report = tokenfields.fix_gauge(saved(drifted("llama", 100), "model"), "fixed", text=TEXT).report
    first = json.loads(FIXTURE.read_text())
    assert {key: type(each) for key, each in report.items()} == {
        key: type(each) for key, each in first.items()
    }
    assert report["bfloat16"]["after"].keys() == first["bfloat16"]["after"].keys()


def test_pythia_70m_in_bfloat16_comes_back_close_to_float32(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    report = tokenfields.fix_gauge("EleutherAI/pythia-70m", "fixed").report
    before, after = report["bfloat16"]["before"], report["bfloat16"]["after"]
    assert after["kl"] < before["kl"] / 10
    assert after["perplexity"] < 1.12 * report["float32"]["perplexity"] < before["perplexity"] / 3
