"""Calibration text through real tokenizers and tiny models, held against transformers itself."""

import re
import tracemalloc
from collections import Counter

import accelerate
import numpy as np
import pytest
import torch
import transformers
from support.checkpoints import analyzed, read_tokens
from support.tiny_models import IDS, build, run
from support.tokenizing import prose, trained

import tokenfields
from tokenfields import open_model
from tokenfields.errors import TokenfieldsError
from tokenfields.models.analysis.verify import verify_analysis
from tokenfields.models.corpus.corpus import Corpus
from tokenfields.models.running import placement
from tokenfields.models.states import stream
from tokenfields.models.states.calibration_text import CalibrationText
from tokenfields.models.states.options import StateOptions

QUICK = {"area_samples": 99, "time_budget": 0}
ROWS, CONTEXT = 904, 256


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A Gemma, whose tokenizer puts a start token before each text."""
    path = tmp_path_factory.mktemp("model")
    tokenizer = trained("byte level", path)
    tokenizer.save_pretrained(path)
    build("gemma", vocab_size=ROWS, max_position_embeddings=CONTEXT).save_pretrained(path)
    return path


@pytest.fixture
def opened(folder):
    return open_model(folder)


def write_text(path, words):
    path.write_text(prose(words, seed=1), "utf-8")
    return path


def both(method):
    return [*method(held_out=False), *method(held_out=True)]


def test_sampled_text_is_the_same_in_any_order_and_for_a_model_in_memory(folder, opened):
    options = StateOptions(states=500, seed=3)
    text = CalibrationText(opened, options, None)
    made = both(text.states)
    assert sum(len(states) for _, states in made) == 500
    for window, states in made:
        assert window.ids[0] == opened.tokenizer.bos_token_id
        np.testing.assert_allclose(states, opened.body.read(window.ids)[window.counted], atol=2e-3, rtol=1e-4)
    in_memory = open_model(transformers.AutoModelForCausalLM.from_pretrained(folder))
    held_out = "".join(
        each.text for each in CalibrationText(in_memory, options, None).excerpts(held_out=True)
    )
    assert held_out == "".join(
        opened.tokenizer.decode(window.targets) for window, _ in made[len(made) // 2 :]
    )


def test_many_short_files_give_all_that_they_have(folder, opened, tmp_path):
    texts = [prose(20, seed) for seed in range(200)]
    for i, text in enumerate(texts):
        (tmp_path / f"{i}.txt").write_text(text, "utf-8")
    total = sum(map(len, opened.tokenizer(texts, add_special_tokens=False)["input_ids"]))
    summary = analyzed(folder, text=[tmp_path], **QUICK)
    facts = summary["calibration"]
    assert facts["calibration_states"] + facts["held_out_states"] == total
    assert facts["source"].endswith("Half of the documents are held out whole.")
    assert f"The text gave only {total:,} of the 20,480 states that were asked for." in summary["warnings"]


@pytest.mark.parametrize("kept_states", [100, 10_240])
def test_an_analysis_is_what_transformers_gives_whether_or_not_states_are_kept(
    folder, opened, tmp_path, monkeypatch, kept_states
):
    monkeypatch.setattr(stream, "KEPT_STATES", kept_states)
    given = {"text": [write_text(tmp_path / "a.txt", 4000)], "states": 5000}
    options = tokenfields.AnalysisOptions(keep=700, by="frequency", protect=False, **given, **QUICK)
    analysis = tokenfields.analyze(folder, options, resume=tmp_path / "out")
    model, text = (
        transformers.AutoModelForCausalLM.from_pretrained(folder),
        CalibrationText(opened, options, Corpus(options.text)),
    )
    with torch.no_grad():
        calibration, held_out = (
            torch.cat([model(torch.tensor(ids[None])).logits[0, :-1] for ids, _ in text.windows(half)])
            .double()
            .softmax(-1)
            .numpy()
            for half in (False, True)
        )
    seen = Counter(token for ids, _ in text.windows(False) for token in ids[1:].tolist())
    kept = sorted(sorted(range(ROWS), key=lambda token: (-seen[token], token))[:700])
    assert len(seen) < 700
    assert analysis.kept.ids.tolist() == kept
    np.testing.assert_allclose(analysis.calibration.mass, calibration.mean(axis=0), atol=1e-6)
    np.testing.assert_array_equal(
        analysis.calibration.counts, np.bincount(calibration.argmax(1), minlength=ROWS)
    )
    assert analysis.costs.kept.agreement == pytest.approx(np.isin(held_out.argmax(1), kept).mean())
    assert analysis.costs.kept.lost_mass == pytest.approx(1 - held_out[:, kept].sum(1).mean(), abs=1e-6)

    states, facts = analysis.calibration.states, analysis.manifest()["calibration"]
    assert (facts["calibration_states"], facts["held_out_states"]) == (2500, 2500)
    assert min(kept_states, 2500) <= len(states.held_out) <= kept_states + CONTEXT // 2
    assert states.unread == {}
    analysis.save(tmp_path / "out")
    assert (tmp_path / "out" / "states.npz").exists() == (kept_states > 2500)
    assert [int(row["frequency"]) for row in read_tokens(tmp_path / "out")] == [seen[i] for i in range(ROWS)]
    assert sum(verify_analysis(tmp_path / "out").values()) == ROWS


def test_memory_does_not_grow_with_the_states(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(stream, "KEPT_STATES", 500)
    monkeypatch.setattr(stream, "_BATCH_STATES", 100)
    path, peaks = write_text(tmp_path / "a.txt", 12_000), []
    for states in (2, 2000, 14_000):
        tracemalloc.start()
        facts = analyzed(folder, text=[path], states=states, **QUICK)["calibration"]
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert facts["held_out_states"] == states // 2
    assert peaks[2] - peaks[1] < 12_000 * 32 * 4 / 2


def test_saved_states_are_reused_only_for_the_same_text_precision_and_format(folder, tmp_path, monkeypatch):
    path, read, calls = write_text(tmp_path / "a.txt", 100), CalibrationText.states, []
    monkeypatch.setattr(CalibrationText, "states", lambda *given: calls.append(1) or read(*given))

    def again(**options):
        calls.clear()
        return analyzed(folder, tmp_path / "out", text=[path], area_samples=99, **options), bool(calls)

    with monkeypatch.context() as earlier:
        earlier.setattr(stream, "_FORMAT", 1)
        first, _ = again()
    assert again() == (first, True)
    assert again() == (first, False)
    write_text(path, 101)
    assert again()[1]
    assert again(dtype="bfloat16")[1]


def test_the_command(folder, command):
    usual = ["analyze", folder, "-o", "out", "--states", 200, "--area-samples", 99, "--keep", "50%"]
    done = command(*usual, "--by", "frequency", "--device", "cpu", "--dtype", "bfloat16")
    assert "452 ids by token frequency" in done.out
    assert re.search(r"token frequency +[\d.]+%", done.out)
    for flags, cause in [
        (["--device", "cuda:99"], "--device cuda:99 is not available"),
        (["--dtype", "int8"], "--dtype takes float32"),
        (["--no-calibrate"], "--by frequency needs hidden states"),
        (["--hidden", "a.npy"], "--hidden has none"),
    ]:
        assert cause in command(*usual, "--by", "frequency", *flags).err


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
@pytest.mark.parametrize("kind", ["gpt2", "gemma", "llama", "phi"])
def test_half_precision_gives_the_states_that_transformers_does(tmp_path, kind, dtype):
    build(kind).save_pretrained(tmp_path)
    body = open_model(tmp_path, device="cpu", dtype=dtype).body
    model = transformers.AutoModelForCausalLM.from_pretrained(tmp_path, dtype=dtype)
    assert body.core.dtype == getattr(torch, dtype)
    assert torch.equal(body.forward(IDS)[1].logits, model(IDS).logits)


@pytest.mark.parametrize("kind", ["gpt2", "llama", "phi"])
def test_a_model_that_is_offloaded_to_disk_gives_the_same_analysis(tmp_path, monkeypatch, kind):
    model = build(kind)
    model.save_pretrained(tmp_path)

    def calibration(**options):
        found = tokenfields.AnalysisOptions(states=64, dtype="float32", **options, **QUICK)
        return tokenfields.analyze(tmp_path, found).calibration

    expected = calibration(device="cpu")
    little = {"cpu": 3 * model.num_parameters()}
    for module in (accelerate.utils.modeling, transformers.integrations.accelerate):
        monkeypatch.setattr(module, "get_max_memory", lambda *_: dict(little))
    monkeypatch.setattr(placement, "memory_bytes", lambda: little["cpu"])
    body = open_model(tmp_path, device="auto", dtype="float32").body
    assert body.placed == ("cpu + offloaded", "float32")
    assert "disk" in body.core.hf_device_map.values()
    np.testing.assert_allclose(body.read(IDS[0].tolist()), run(model)[0], atol=1e-3)
    found = calibration(device="auto")
    np.testing.assert_array_equal(found.states.frequency, expected.states.frequency)
    np.testing.assert_allclose(found.mass, expected.mass, atol=1e-6)


def test_a_model_in_memory_gives_the_analysis_that_its_folder_gives(folder, tmp_path):
    given = {"text": [write_text(tmp_path / "a.txt", 300)], "keep": 500, "area_samples": 99}
    expected = analyzed(folder, tmp_path / "files", **given)
    model = transformers.AutoModelForCausalLM.from_pretrained(folder).train()
    assert analyzed(model, tmp_path / "memory", **given) == expected
    assert read_tokens(tmp_path / "memory") == read_tokens(tmp_path / "files")
    assert all(module.training for module in model.modules())
    assert sum(verify_analysis(tmp_path / "memory", model).values()) == ROWS
    with pytest.raises(TokenfieldsError, match="device does not apply to a model in memory"):
        analyzed(model, device="cpu")


def test_an_open_model_in_memory_follows_its_training(folder):
    model = transformers.AutoModelForCausalLM.from_pretrained(folder)
    opened = open_model(model)
    tokenfields.explain(opened, "abc")
    with torch.no_grad():
        model.lm_head.weight.mul_(1.001)
    assert tokenfields.explain(opened, "abc").positions == tokenfields.explain(model, "abc").positions
