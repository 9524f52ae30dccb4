"""Downloads, through the real client, from a stand-in for the Hub on this machine."""

import json

import huggingface_hub
import numpy as np
import pytest
from support.checkpoints import (
    EMBEDDING,
    GAIN,
    HEAD,
    INDEX,
    ROWS,
    analyzed,
    assert_predicts,
    normal,
    save,
    save_tokenizer,
    tensors,
)
from support.hub import COMMIT, LIST, hub

from tokenfields import TokenfieldsError, load_head, open_model
from tokenfields.models.analysis.verify import verify_analysis
from tokenfields.models.running import placement
from tokenfields.models.sources.locate import HubAddress, pasted_address

__all__ = ["hub"]

WEIGHTS = tensors()
SINGLE = "model.safetensors"
QUICK = {"calibrate": False, "area_samples": 64}


@pytest.fixture(autouse=True)
def models(hub):
    save(hub.folder / "sharded", WEIGHTS, sharded=True)
    save_tokenizer(save(hub.folder / "single", WEIGHTS))


def assert_reads(source, **options):
    assert_predicts(load_head(source, **options), WEIGHTS[HEAD], WEIGHTS[GAIN])


def head_bytes(*files):
    """The head, the gain, and the headers of these files."""
    headers = sum(8 + int.from_bytes(file.read_bytes()[:8], "little") for file in files)
    return headers + WEIGHTS[HEAD].nbytes + WEIGHTS[GAIN].nbytes


def protected(source):
    checkpoint = open_model(source)
    assert checkpoint.origin.revision == COMMIT
    return len(checkpoint.tokens.ids("special", "byte"))


def test_only_the_bytes_of_the_head_and_the_norm_are_fetched(hub):
    assert_reads("org/single")
    assert hub.weight_bytes() == head_bytes(hub.folder / "single" / SINGLE)
    hub.sent.clear()
    assert_reads("org/sharded")
    shards = [hub.folder / "sharded" / f"{name}.safetensors" for name in (HEAD, GAIN)]
    assert hub.weight_bytes() == head_bytes(*shards)
    assert f"{EMBEDDING}.safetensors" not in hub.requests
    assert isinstance(load_head("org/single").weight.base, np.memmap)


def test_no_weights_are_fetched_for_an_unknown_architecture(hub):
    save(hub.folder / "novel", WEIGHTS, model_type="novel")
    with pytest.raises(TokenfieldsError, match="unknown architecture"):
        load_head("org/novel")
    assert SINGLE not in hub.requests


@pytest.mark.parametrize("reason", ["turned off", "states given", "no torch"])
def test_an_analysis_that_runs_no_model_fetches_the_head_once_and_then_works_offline(
    hub, tmp_path, monkeypatch, reason
):
    np.save(tmp_path / "hidden.npy", normal(0, 64, 16))
    options = {"turned off": {"calibrate": False}, "states given": {"hidden": tmp_path / "hidden.npy"}}
    if reason == "no torch":
        monkeypatch.setattr(placement, "find_spec", lambda _: None)
    options = options.get(reason, {}) | {"area_samples": 64, "keep": 150}
    online = analyzed("org/single", tmp_path / "out", **options)
    assert analyzed("org/single", **options) == online
    hub.requests.clear()
    assert sum(verify_analysis(tmp_path / "out").values()) == ROWS
    assert hub.requests == []
    assert hub.weight_bytes() == head_bytes(hub.folder / "single" / SINGLE)
    hub.go_offline()
    assert analyzed("org/single", **options) == online
    assert sum(verify_analysis(tmp_path / "out").values()) == ROWS


def test_a_shard_in_the_clients_cache_is_used(hub):
    huggingface_hub.hf_hub_download("org/single", SINGLE)
    hub.sent.clear()
    assert_reads("org/single")
    assert hub.weight_bytes() == 0


def test_ranges_carry_the_token_and_follow_redirects(hub):
    hub.private = hub.redirects = True
    assert_reads("org/single")
    assert hub.weight_bytes() == head_bytes(hub.folder / "single" / SINGLE)


def test_a_server_that_ignores_ranges_gives_the_whole_file(hub):
    hub.ranges = "ignored"
    assert_reads("org/single")
    hub.go_offline()
    assert_reads("org/single")


def test_an_answer_that_breaks_off_is_continued(hub):
    hub.breaks_after = 5000
    assert_reads("org/single")
    assert hub.weight_bytes() == head_bytes(hub.folder / "single" / SINGLE)


@pytest.mark.parametrize(
    ("fault", "value", "cause"),
    [
        ("ranges", "misplaced", "answered with"),
        ("ranges", "long", "more bytes"),
        ("breaks_after", 0, "broke"),
    ],
)
def test_a_wrong_answer_is_refused_and_not_kept(hub, monkeypatch, fault, value, cause):
    with monkeypatch.context() as patch:
        patch.setattr(hub, fault, value)
        with pytest.raises(TokenfieldsError, match=f"{SINGLE} of org/single.*{cause}"):
            load_head("org/single")
    assert_reads("org/single")


def test_a_kept_range_that_was_cut_short_is_fetched_again(hub, tmp_path):
    load_head("org/single")
    kept = [path for path in (tmp_path / "assets").rglob("*") if path.is_file()]
    max(kept, key=lambda path: path.stat().st_size).write_bytes(b"short")
    assert_reads("org/single")


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[:-30],
        lambda data: data[:5],
        lambda data: data[:8] + b"[" + data[9:],
        lambda data: data.replace(b"[300,16]", b"[301,16]"),
        lambda _: b"version https://git-lfs.github.com/spec/v1",
    ],
)
def test_a_damaged_file_on_the_hub_is_refused(hub, damage):
    file = hub.folder / "single" / SINGLE
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(TokenfieldsError, match=r"not a readable safetensors file|is damaged"):
        load_head("org/single")


@pytest.mark.parametrize(
    ("model", "revision", "cause"),
    [
        ("gated", None, "org/gated is gated"),
        ("absent", None, "org/absent was not found"),
        ("blocked", None, "HTTP 403"),
        ("single", "v9", "no revision 'v9'"),
    ],
)
def test_refusals_name_their_cause(model, revision, cause):
    with pytest.raises(TokenfieldsError, match=cause):
        load_head(f"org/{model}", revision=revision)


@pytest.mark.parametrize("status", [403, 429, 503])
@pytest.mark.parametrize(
    "name", ["config.json", SINGLE, "tokenizer.json", "tokenizer_config.json", "generation_config.json"]
)
def test_a_failure_is_not_an_absent_file(hub, name, status):
    (hub.folder / "single" / "tokenizer_config.json").write_text(json.dumps({"eos_token": "Ġw100"}))
    (hub.folder / "single" / "generation_config.json").write_text(json.dumps({"eos_token_id": 101}))
    hub.failures[name] = status
    with pytest.raises(TokenfieldsError, match=f"HTTP {status}"):
        protected("org/single")
    hub.failures.clear()
    assert protected("org/single") == 94 + 3


def test_a_mirror_may_answer_403_for_files_that_its_list_lacks(hub):
    hub.absence = (403, "")
    assert protected("org/single") == 95


def test_without_a_list_each_file_is_asked_for_and_only_the_hubs_own_word_means_absent(hub):
    hub.failures[LIST], hub.absence = 503, (403, "")
    with pytest.raises(TokenfieldsError, match="HTTP 403"):
        protected("org/single")
    hub.absence = (404, "EntryNotFound")
    assert protected("org/single") == 95
    hub.go_offline()
    assert protected("org/single") == 95
    with pytest.warns(UserWarning, match="no list"):
        assert_reads("org/single")


def test_offline_a_file_that_was_never_fetched_is_not_absent(hub):
    load_head("org/single")
    hub.go_offline()
    assert_reads("org/single")
    with pytest.raises(TokenfieldsError, match=r"cannot be reached.*tokenizer\.json"):
        protected("org/single")
    with pytest.raises(TokenfieldsError, match=r"cannot be reached.*config\.json"):
        load_head("org/sharded")


def test_offline_a_cache_that_records_no_absence_is_not_trusted(hub):
    for name in ("config.json", SINGLE):
        huggingface_hub.hf_hub_download("org/single", name)
    hub.go_offline()
    with pytest.raises(TokenfieldsError, match=r"cannot be reached.*nor a record"):
        load_head("org/single")


def test_a_stale_index_on_the_hub(hub):
    folder = hub.folder / "sharded"
    homes = json.loads((folder / INDEX).read_text())["weight_map"]
    homes[HEAD], homes[EMBEDDING] = homes[EMBEDDING], homes[HEAD]
    (folder / INDEX).write_text(json.dumps({"weight_map": homes}))
    assert_reads("org/sharded")


@pytest.mark.parametrize("with_config", [False, True])
def test_a_repository_of_several_gguf_files_lists_them_and_fetches_none(hub, with_config):
    (hub.folder / "packed" / "Q4").mkdir(parents=True)
    for name in ("Q4/model.gguf", "f16.gguf"):
        (hub.folder / "packed" / name).write_bytes(b"GGUF\3\0\0\0")
    if with_config:
        (hub.folder / "packed" / "config.json").write_text('{"model_type": "llama"}')
    with pytest.raises(TokenfieldsError, match=r"several GGUF files.*Q4/model\.gguf, f16\.gguf"):
        load_head("org/packed")
    assert not {"Q4/model.gguf", "f16.gguf"} & set(hub.requests)


def test_a_repository_that_is_an_adapter_names_its_base(hub):
    (hub.folder / "lora").mkdir()
    (hub.folder / "lora" / "adapter_config.json").write_text('{"base_model_name_or_path": "org/single"}')
    with pytest.raises(TokenfieldsError, match=r"is an adapter .* for org/single"):
        load_head("org/lora")


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("https://huggingface.co/org/name", ["org/name"]),
        (" hf.co/org/name-1.5b/ ", ["org/name-1.5b"]),
        ("http://www.huggingface.co/org/name.git", ["org/name"]),
        ("huggingface.co/org/name?library=transformers#usage", ["org/name"]),
        ("hf://org/name@v2/config.json", ["org/name", "v2", "", "config.json"]),
        ("https://huggingface.co/org/name/tree/main/v1.5", ["org/name", "main", "v1.5"]),
        ("https://huggingface.co/org", None),
        ("https://huggingface.co/org/name/tree/refs%2Fpr%2F3", ["org/name", "refs/pr/3"]),
        ("https://huggingface.co/org/name/tree/refs/pr/3/a/b", ["org/name", "refs/pr/3", "a/b"]),
        ("https://hf.co/org/name/blob/v1/config.json", ["org/name", "v1", "", "config.json"]),
        ("https://hf.co/org/name/resolve/v1/a/b.bin?download=true", ["org/name", "v1", "a", "b.bin"]),
        ("https://huggingface.co/datasets/org/name", None),
        ("https://huggingface.co/spaces/org/name", None),
        ("https://huggingface.co/org/name/resolve/main/index.html#v=1&n=5", None),
        ("https://huggingface.co.example.com/org/name", None),
        ("org/name", None),
    ],
)
def test_addresses(text, parts):
    assert pasted_address(text) == (parts and HubAddress(*parts))


@pytest.mark.parametrize("tail", ["", "/tree/v1", "/blob/main/config.json", f"/resolve/{COMMIT}/{SINGLE}"])
def test_a_pasted_address_is_the_model(command, hub, monkeypatch, tail):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    address, expected = f"https://huggingface.co/org/single{tail}", analyzed("org/single", **QUICK)
    assert_reads(address)
    assert analyzed(address.removeprefix("https://"), **QUICK) == expected
    options = "--no-calibrate", "--area-samples", 64
    assert command.report(address, *options) == command.report("org/single", *options)


def test_an_address_may_name_a_folder_of_the_repository(hub, tmp_path):
    other = tensors(7)
    save(hub.folder / "single" / "step 5", other)
    address = "https://huggingface.co/org/single/tree/main/step%205"
    assert_predicts(load_head(address), other[HEAD], other[GAIN])
    analyzed(address, tmp_path / "out", **QUICK)
    assert sum(verify_analysis(tmp_path / "out").values()) == ROWS


def test_an_address_that_disagrees_is_not_followed_in_silence(hub):
    with pytest.raises(TokenfieldsError, match="revision v1, which is not revision='main'"):
        load_head("hf.co/org/single/tree/v1", revision="main")
    with pytest.raises(TokenfieldsError, match=r"has no file other\.safetensors"):
        load_head("hf.co/org/single/blob/main/other.safetensors")
    (hub.folder / "sharded" / "other.safetensors").write_bytes(b"")
    with pytest.warns(UserWarning, match="shows other.safetensors"):
        assert_reads("hf.co/org/sharded/blob/main/other.safetensors")
