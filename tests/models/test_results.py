"""What the commands write: nothing of the user's is lost or published, whatever goes wrong."""

import json
import os
import resource
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
import transformers
from support.tiny_models import build, edit_config
from support.tokenizing import prose, trained

import tokenfields
from tokenfields import TokenfieldsError
from tokenfields.models import model as model_module
from tokenfields.models.ranking import CRITERIA

PROGRAM = Path(sys.executable).with_name("tokenfields")
PRUNE = ["prune", "model", "--keep", "450", "--text", "text.txt", "--states", "300", "-o", "out"]
ANALYZE = ["analyze", "model", "--text", "text.txt", "--states", "300", "--area-samples", "99", "-o", "out"]
FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture(autouse=True)
def model(command):
    tokenizer = trained("byte level", Path("model"))
    tokenizer.save_pretrained("model")
    build("llama", vocab_size=len(tokenizer)).save_pretrained("model")
    Path("text.txt").write_text(prose(600, seed=1), "utf-8")


@pytest.fixture
def never_loaded(monkeypatch):
    def arm():
        monkeypatch.setattr(model_module.loading, "load_weights", lambda *_: pytest.fail("It was loaded."))

    return arm


def contents(folder="out"):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize("change", ["weights", "card"])
def test_a_pruned_model_that_was_changed_is_refused_before_the_work(command, never_loaded, change):
    assert command(*PRUNE).status == 0
    if change == "card":
        Path("out/README.md").write_text("My notes.")
    else:
        tuned = transformers.AutoModelForCausalLM.from_pretrained("out")
        with torch.no_grad():
            tuned.lm_head.weight += 0.01
        tuned.save_pretrained("out")
    before = contents()
    never_loaded()
    assert "may have been changed since" in command(*PRUNE).err
    assert contents() == before


def test_analysing_a_pruned_model_into_its_own_folder_does_not_remove_it(command):
    command(*PRUNE)
    before = contents()
    assert "holds what `tokenfields prune` wrote" in command("analyze", "out", "-o", "out").err
    assert contents() == before


def test_a_page_that_was_edited_is_not_overwritten(command, never_loaded):
    for text in ("abc", "def"):
        assert command("explain", "model", text, "-o", "why.html").status == 0
    edited = Path("why.html").read_bytes().replace(b"<title>", b"<title>My ", 1)
    Path("why.html").write_bytes(edited)
    never_loaded()
    assert "may have been changed since" in command("explain", "model", "abc", "-o", "why.html").err
    assert Path("why.html").read_bytes() == edited


@pytest.mark.parametrize("line", [PRUNE, ANALYZE], ids=["prune", "analyze"])
@pytest.mark.parametrize(
    "content", [b"caf\xe9 " * 99, b'{"messages": [{"role": "assistant", "content": "a"}]}']
)
def test_bad_text_is_refused_before_the_model_loads(command, never_loaded, line, content):
    Path("model/chat_template.jinja").write_text("{{ raise_exception('No.') }}")
    Path("text.txt").write_bytes(content)
    never_loaded()
    result = command(*line)
    assert (result.status, "text.txt" in result.err, os.path.exists("out")) == (2, True, False)


@pytest.mark.parametrize("line", [PRUNE, [*PRUNE, "--draft"], ANALYZE], ids=["prune", "draft", "analyze"])
def test_nothing_that_is_published_names_a_local_file(command, tmp_path, line):
    corpus = tmp_path / "secret-corpus"
    corpus.mkdir()
    Path("text.txt").rename(corpus / "secret-diary.txt")
    (corpus / "secret-empty.txt").touch()
    for name in ("license_secret.env", "LICENSE-secret.txt", "LICENSE", "USE_POLICY.md", "LICENSE-MODEL"):
        Path("model", name).write_text("secret" if "secret" in name else "The terms.")
    edit_config(Path("model"), lambda config: config | {"base": {"_name_or_path": str(corpus)}})
    line = [{"text.txt": corpus, "model": tmp_path / "model"}.get(word, word) for word in line]
    result = command(*line)
    assert "secret-empty.txt" in (result.out + result.err).replace("\n", "")
    published = [command(*line, "--json").out.encode(), *contents().values()]
    assert [each[:200] for each in published if b"secret" in each or bytes(tmp_path) in each] == []
    if line[0] == "prune" and "--draft" not in line:
        assert {"LICENSE", "USE_POLICY.md", "LICENSE-MODEL"} <= set(os.listdir("out"))
        assert "LICENSE-secret.txt of the original was not copied" in result.err


@pytest.mark.parametrize(("limit", "more"), [(2000, []), (20_000, []), (100_000, []), (2000, ["--draft"])])
def test_a_full_disk_is_named_whichever_file_it_stops(limit, more):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    run = subprocess.run([PROGRAM, *PRUNE, *more], capture_output=True, text=True, preexec_fn=small_disk)
    assert (run.returncode, run.stderr.splitlines()[-1]) == (2, "Error: Cannot write to out: File too large.")
    assert not os.path.exists("out")


def test_a_run_that_is_terminated_leaves_nothing():
    run = subprocess.Popen([PROGRAM, *PRUNE[:4], "--states", "1000000", "-o", "out"], stderr=subprocess.PIPE)
    while run.poll() is None and not os.path.exists("out/.tokenfields/new"):
        time.sleep(0.01)
    run.terminate()
    assert b"Traceback" not in run.communicate()[1]
    assert (run.returncode, os.path.exists("out")) == (143, False)


def test_analyze_and_a_draft_keep_the_same_ids_by_every_criterion():
    model, given = tokenfields.open_model("model"), {"keep": 500, "text": ["text.txt"], "states": 300}
    for by in CRITERIA:
        analysis = tokenfields.analyze(model, tokenfields.AnalysisOptions(by=by, time_budget=0, **given))
        draft = tokenfields.prune_model(model, "out", by=by, draft=True, **given)
        assert draft.kept.tolist() == analysis.kept.ids.tolist(), by


def test_a_head_described_by_hand_is_pruned(command, monkeypatch):
    command(*PRUNE)
    expected = Path("out/model.safetensors").read_bytes()
    monkeypatch.setattr("tokenfields.models.sources.layout.FAMILIES", {})
    with pytest.raises(TokenfieldsError, match="unknown architecture"):
        tokenfields.prune_model("model", "other", keep=450)
    by_hand = ["--head-tensor", "lm_head.weight", "--norm", "rmsnorm", "--gain-tensor", "model.norm.weight"]
    assert command(*PRUNE, *by_hand, "--epsilon", "1e-6").status == 0
    assert Path("out/model.safetensors").read_bytes() == expected


@pytest.mark.parametrize(
    ("line", "fixture"), [(PRUNE, "pruning-v1.json"), (["explain", "model", "abc def"], "positions-v1.json")]
)
def test_the_json_still_has_all_that_format_1_had(command, line, fixture):
    def keys(value):
        if isinstance(value, list):
            return keys(value[0]) if value else set()
        inner = value.items() if isinstance(value, dict) else ()
        return {(key, *rest) for key, each in inner for rest in {(), *keys(each)}}

    released, found = json.loads((FIXTURES / fixture).read_bytes()), json.loads(command(*line, "--json").out)
    assert keys(released) <= keys(found)
    assert found["format"] == released["format"] == 1
