"""Calibration text through real tokenizers and tiny models, held against transformers itself."""

import json
import re
import shutil
import tracemalloc
from collections import Counter

import accelerate
import numpy as np
import pytest
import torch
import transformers
from support.checkpoints import analyzed, read_tokens
from support.docs import run_commands
from support.tiny_models import IDS, build, run
from support.tokenizing import prose, trained

import tokenfields
from tokenfields.errors import TokenfieldsError
from tokenfields.models.analysis.verify import verify_analysis
from tokenfields.models.corpus.excerpts import plain, window_of
from tokenfields.models.explaining.passage import read_passage
from tokenfields.models.running import placement
from tokenfields.models.running.borrowing import borrowed
from tokenfields.models.running.hooks import CannotRunError
from tokenfields.models.running.placement import Placement
from tokenfields.models.running.runner import Runner
from tokenfields.models.sources.layout import Layout
from tokenfields.models.sources.load import open_checkpoint, open_live
from tokenfields.models.states import saved, stream
from tokenfields.models.states.calibration_text import CalibrationText
from tokenfields.models.states.options import StateOptions

QUICK = {"area_samples": 99, "time_budget": 0}
ROWS, CONTEXT = 904, 256
#: Each has `{A}` and `{Z}` where `{% generation %}` would start and end.
TEMPLATES = {
    "as it is": "{{ bos_token }}{% for m in messages %}<turn>{{ m.role }}\n"
    "{% if m.role == 'assistant' %}{A}{{ m.content }}</s>{Z}{% else %}{{ m.content }}</s>{% endif %}"
    "{{ '\\n' }}{% endfor %}",
    "trimmed": "{{ bos_token }}{% for m in messages %}{% if m.role == 'assistant' %}"
    "{A}{{ m.content | trim }} </s>{Z}{% else %}[{{ m.content | trim }}]\n{% endif %}{% endfor %}",
    "no end token": "{{ bos_token }}{% for m in messages %}<turn>{{ m.role }}\n"
    "{% if m.role == 'assistant' %}{A}{{ m.content }}{Z}{% else %}{{ m.content }}{% endif %}{% endfor %}",
    "tools and reasoning": "{{ bos_token }}{% for m in messages %}<turn>{{ m.role }}\n"
    "{% if m.role == 'assistant' %}{A}{{ m.content if loop.last else m.content.split('(so)')[-1] }}"
    "{{ m.tool_calls | tojson if m.tool_calls }}</s>{Z}{% else %}{{ m.content }}</s>{% endif %}{% endfor %}",
}


def template(name, marked=False):
    start, end = ("{% generation %}", "{% endgeneration %}") if marked else ("", "")
    return TEMPLATES[name].replace("{A}", start).replace("{Z}", end)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A Gemma, whose tokenizer puts a start token before each text."""
    path = tmp_path_factory.mktemp("model")
    tokenizer = trained("byte level", path)
    tokenizer.chat_template = template("as it is")
    tokenizer.save_pretrained(path)
    build("gemma", vocab_size=ROWS, max_position_embeddings=CONTEXT).save_pretrained(path)
    return path


@pytest.fixture
def runner(folder):
    return Runner(open_checkpoint(folder, None, Layout()))


def chat(*contents):
    return [{"role": ("user", "assistant")[i % 2], "content": each} for i, each in enumerate(contents)]


def write_chats(path, chats):
    path.write_text("".join(json.dumps({"messages": each}) + "\n" for each in chats))
    return path


def write_text(path, words):
    path.write_text(prose(words, seed=1), "utf-8")
    return path


def both(method):
    return [*method(held_out=False), *method(held_out=True)]


def assistants_ids(tokenizer, name, messages):
    found = tokenizer.apply_chat_template(
        messages, chat_template=template(name, True), return_dict=True, return_assistant_tokens_mask=True
    )
    return found["input_ids"], np.array(found["input_ids"])[np.array(found["assistant_masks"], bool)].tolist()


@pytest.mark.parametrize("name", TEMPLATES)
def test_the_assistants_tokens_count_as_transformers_marks_them(runner, tmp_path, name):
    chats = [
        chat("abc", "abc", "assistant", " hi  there\n"),
        chat("one", "hm (so) two", "three", "hm (so) four"),
        [{"role": "system", "content": "be"}, *chat("be", "be")],
        chat("call", "", "result", "done"),
    ]
    if name == "tools and reasoning":
        chats[-1][1]["tool_calls"] = [{"name": "f"}]
    else:
        chats[-1][1]["content"] = "f"
    runner.tokenizer.chat_template = template(name)
    text = CalibrationText(runner, StateOptions(text=[write_chats(tmp_path / "a.jsonl", chats)]))
    windows = both(text.windows)
    assert len(windows) == len(chats)
    for messages in chats:
        ids, expected = assistants_ids(runner.tokenizer, name, messages)
        (window,) = (each for each in windows if each.ids.tolist() == ids[: len(each.ids)])
        assert window.targets.tolist() == expected
    assert "only the assistant's turns count. Half of the documents" in text.source


@pytest.mark.parametrize("count", [1, 5])
def test_long_chats_are_counted_once_in_windows_that_start_as_they_do(runner, tmp_path, count):
    chats = [
        chat(*(prose(words, i + words).strip() for words in (200, 9, 5, 500, 7, 40))) for i in range(count)
    ]
    chats = json.loads(re.sub("[éß猫]", "o", json.dumps(chats, ensure_ascii=False)))
    text = CalibrationText(runner, StateOptions(text=[write_chats(tmp_path / "a.jsonl", chats)]))
    windows, expected = (
        both(text.windows),
        [assistants_ids(runner.tokenizer, "as it is", each) for each in chats],
    )
    assert len(windows) > 6 * count
    assert {tuple(each.ids[:5]) for each in windows} == {tuple(expected[0][0][:5])}
    assert max(len(each.ids) for each in windows) <= CONTEXT // 2
    assert Counter(np.concatenate([each.targets for each in windows]).tolist()) == Counter(
        token for _, counted in expected for token in counted
    )


@pytest.mark.parametrize(
    ("template", "cause"), [(None, "no chat template"), ("{{ raise_exception('No!') }}", "No!")]
)
def test_a_chat_that_has_no_template_to_take_it(runner, tmp_path, template, cause):
    runner.tokenizer.chat_template = template
    text = CalibrationText(runner, StateOptions(text=[write_chats(tmp_path / "a.jsonl", [chat("a", "b c")])]))
    with pytest.raises(TokenfieldsError, match=f"a.jsonl, line 1.*{cause}"):
        next(text.windows(held_out=False))


@pytest.mark.parametrize("states", [2, 301, 2000])
@pytest.mark.parametrize("kind", ["text", "chats"])
def test_excerpts_are_the_windows_and_have_the_states_asked_for(runner, tmp_path, kind, states):
    chats = [chat("why", prose(60, seed)) for seed in range(40)]
    path = write_text(tmp_path / "a", 3000) if kind == "text" else write_chats(tmp_path / "a", chats)
    text = CalibrationText(runner, StateOptions(text=[path], states=states))
    for held_out in (False, True):
        excerpts, windows = list(text.excerpts(held_out)), list(text.windows(held_out))
        assert sum(each.counted.sum() for each in windows) == states // 2
        for excerpt, window in zip(excerpts, windows, strict=True):
            assert window.ids[0] == runner.tokenizer.bos_token_id != window.ids[1]
            assert not window.counted[-1]
            assert len(window.ids) <= CONTEXT // 2
            ids = runner.tokenizer(excerpt.text, add_special_tokens=kind == "text")["input_ids"]
            assert ids[: len(window.ids)] == window.ids.tolist()
            assert len(ids) - len(window.ids) < 3  # an excerpt cannot end inside a character
    assert text.notes == []


def test_a_start_token_is_given_even_if_the_tokenizer_adds_none(runner):
    runner.tokenizer.backend_tokenizer.post_processor = None
    ids = runner.tokenizer("abc def")["input_ids"]
    window = window_of(runner.encoder, plain("abc def"))
    assert (window.ids.tolist(), window.targets.tolist()) == ([runner.tokenizer.bos_token_id, *ids], ids)


def test_without_a_start_token_the_first_is_not_predicted(runner):
    runner.tokenizer.backend_tokenizer.post_processor, runner.tokenizer.bos_token = None, None
    ids = runner.tokenizer("abc def")["input_ids"]
    window = window_of(runner.encoder, plain("abc def"))
    assert (window.ids.tolist(), window.targets.tolist()) == (ids, ids[1:])


def test_sampled_text_is_the_same_in_any_order_and_for_a_model_in_memory(folder, runner):
    options = StateOptions(states=500, seed=3)
    text = CalibrationText(runner, options)
    made = both(text.states)
    assert sum(len(states) for _, states in made) == 500
    for window, states in made:
        assert window.ids[0] == runner.tokenizer.bos_token_id
        np.testing.assert_allclose(states, runner.states(window.ids)[window.counted], atol=2e-3, rtol=1e-4)
    with borrowed(transformers.AutoModelForCausalLM.from_pretrained(folder)) as model:
        other = CalibrationText(
            Runner.borrowing(*open_live(model, None, Layout()), runner.tokenizer), options
        )
        held_out = "".join(each.text for each in other.excerpts(held_out=True))
    assert held_out == "".join(
        runner.tokenizer.decode(window.targets) for window, _ in made[len(made) // 2 :]
    )


def test_many_short_files_give_all_that_they_have(folder, runner, tmp_path):
    texts = [prose(20, seed) for seed in range(200)]
    for i, text in enumerate(texts):
        (tmp_path / f"{i}.txt").write_text(text, "utf-8")
    total = sum(map(len, runner.tokenizer(texts, add_special_tokens=False)["input_ids"]))
    summary = analyzed(folder, text=[tmp_path], **QUICK)
    facts = summary["calibration"]
    assert facts["calibration_states"] + facts["held_out_states"] == total
    assert facts["source"] == f"The text of {tmp_path.name}. Half of the documents are held out whole."
    assert f"The text gave only {total:,} of the 20,480 states that were asked for." in summary["warnings"]


@pytest.mark.parametrize("kept_states", [100, 10_240])
def test_an_analysis_is_what_transformers_gives_whether_or_not_states_are_kept(
    folder, runner, tmp_path, monkeypatch, kept_states
):
    monkeypatch.setattr(stream, "KEPT_STATES", kept_states)
    given = {"text": [write_text(tmp_path / "a.txt", 4000)], "states": 5000}
    options = tokenfields.AnalysisOptions(keep=700, by="frequency", protect=False, **given, **QUICK)
    analysis = tokenfields.analyze(folder, options, resume=tmp_path / "out")
    model, text = transformers.AutoModelForCausalLM.from_pretrained(folder), CalibrationText(runner, options)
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
    assert states.rest is None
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
        earlier.setattr(saved, "_FORMAT", 1)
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


def test_the_manuals_example(folder, command, tmp_path):
    """A folder wins over a Hub id of the same name."""
    shutil.copytree(folder, tmp_path / "distilbert" / "distilgpt2")
    write_text(tmp_path / "sample.txt", 500)
    run_commands("calibration.md", command)


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
@pytest.mark.parametrize("kind", ["gpt2", "gemma", "llama", "phi"])
def test_half_precision_gives_the_states_that_transformers_does(tmp_path, kind, dtype):
    build(kind).save_pretrained(tmp_path)
    runner = Runner(open_checkpoint(tmp_path, None, Layout()), Placement(device="cpu", dtype=dtype))
    model = transformers.AutoModelForCausalLM.from_pretrained(tmp_path, dtype=dtype)
    assert runner.tap.model.core.dtype == getattr(torch, dtype)
    assert torch.equal(runner.tap.forward(IDS)[1].logits, model(IDS).logits)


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
    runner = Runner(open_checkpoint(tmp_path, None, Layout()), Placement(device="auto", dtype="float32"))
    assert "disk" in runner.tap.model.core.hf_device_map.values()
    np.testing.assert_allclose(runner.states(IDS[0].tolist()), run(model)[0], atol=1e-3)
    found = calibration(device="auto")
    np.testing.assert_array_equal(found.states.frequency, expected.states.frequency)
    np.testing.assert_allclose(found.mass, expected.mass, atol=1e-6)


def test_the_memory_check_follows_the_precision(folder, runner, monkeypatch):
    monkeypatch.setattr(placement, "memory_bytes", lambda: 4 * runner.tap.model.core.num_parameters())
    checkpoint = open_checkpoint(folder, None, Layout())
    with pytest.raises(CannotRunError, match=r"too much.*dtype='bfloat16' halves that"):
        Runner(checkpoint, Placement(device="cpu"))
    assert Runner(checkpoint, Placement(device="cpu", dtype="bfloat16")).tap.rounding == 2**-7


def test_an_accelerator_is_the_default_with_the_checkpoints_precision(folder, monkeypatch):
    config = open_checkpoint(folder, None, Layout()).config
    config = type(config)({**config.values, "dtype": "bfloat16"})
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device("cuda"))
    monkeypatch.setattr(torch.accelerator, "device_count", lambda: 2)
    for device, dtype in {
        None: "bfloat16",
        "cuda:1": "bfloat16",
        "auto": "bfloat16",
        "cpu": "float32",
    }.items():
        assert placement.place(Placement(device=device), config) == (device or "cuda", dtype)
    sized = type("Properties", (), {"total_memory": 8e9})
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: sized)
    assert placement.Placed("cuda:1", "bfloat16").fault_in_size(2 * 10**9) is None
    assert "8.0 GB of memory on cuda:1" in str(placement.Placed("cuda:1", "float32").fault_in_size(2 * 10**9))


def test_a_passage_takes_a_placement_unless_the_model_is_in_memory(folder):
    hidden = torch.tensor(read_passage(folder, "abc def", placement=Placement(dtype="bfloat16")).hidden)
    assert torch.equal(hidden, hidden.bfloat16().double())
    with pytest.raises(TokenfieldsError, match="device applies to a model's files"):
        read_passage(build("gpt2"), "abc", placement=Placement(device="cpu"))
