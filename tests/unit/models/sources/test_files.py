"""Checkpoints as people have them: each is read as the plain one is, or refused for what it is."""

import json
import sys
import zipfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from packaging.version import Version
from safetensors.numpy import save_file
from support.checkpoints import EMBEDDING, GAIN, HEAD, INDEX, ROWS, analyzed, assert_predicts, save, tensors

from tokenfields import TokenfieldsError, load_head
from tokenfields.models.sources import tensors as tensor_files

WEIGHTS = tensors()
SINGLE = "model.safetensors"


def assert_reads(source, **by_hand):
    assert_predicts(load_head(source, **by_hand), WEIGHTS[HEAD], WEIGHTS[GAIN])


def write_index(folder, homes):
    (folder / INDEX).write_text(json.dumps({"weight_map": homes}))


def write_set(folder, count, weights=WEIGHTS):
    for i in range(count):
        part = dict(list(weights.items())[i::count])
        save_file(part, folder / f"model-{i + 1:05}-of-{count:05}.safetensors")


@pytest.mark.parametrize("sharded", [False, True])
@pytest.mark.parametrize("prefix", ["_orig_mod.", "module.", "module._orig_mod.", "_orig_mod.module."])
def test_the_prefixes_of_training_are_dropped(tmp_path, prefix, sharded):
    save(tmp_path, {prefix + name: values for name, values in WEIGHTS.items()}, sharded)
    assert_reads(tmp_path)
    assert_reads(tmp_path, head_tensor=HEAD, gain_tensor=prefix + GAIN)


def test_a_compiled_part_has_its_prefix_in_the_middle(tmp_path):
    assert_reads(save(tmp_path, {HEAD: WEIGHTS[HEAD], "model._orig_mod.norm.weight": WEIGHTS[GAIN]}))


def test_a_prefixed_copy_does_not_replace_the_plain_tensor(tmp_path):
    save(tmp_path, WEIGHTS | {f"module.{HEAD}": WEIGHTS[EMBEDDING]})
    assert_reads(tmp_path)
    assert_predicts(load_head(tmp_path, head_tensor=f"module.{HEAD}"), WEIGHTS[EMBEDDING], WEIGHTS[GAIN])


@pytest.mark.parametrize("index", ["stale", "none"])
def test_a_whole_set_of_shards_needs_no_index(tmp_path, index):
    (save(tmp_path, WEIGHTS) / SINGLE).unlink()
    write_set(tmp_path, 2)
    if index == "stale":
        write_index(tmp_path, dict.fromkeys(WEIGHTS, "model-00004-of-00004.safetensors"))
    with pytest.warns(UserWarning, match=f"{INDEX}.*whole set"):
        assert_reads(tmp_path)
    write_set(tmp_path, 3, tensors(7))
    with pytest.raises(TokenfieldsError, match=r"several whole sets.*Remove all but one"):
        load_head(tmp_path)
    for shard in tmp_path.glob("*-of-00003.safetensors"):
        shard.unlink()
    with pytest.warns(UserWarning, match="whole set"):
        assert_reads(tmp_path)
    (tmp_path / "model-00002-of-00002.safetensors").unlink()
    with pytest.raises(TokenfieldsError, match=r"missing|no weights"):
        load_head(tmp_path)


def test_a_head_that_the_index_forgot_is_not_taken_for_tied(tmp_path):
    (save(tmp_path, WEIGHTS, tie_word_embeddings=True) / SINGLE).rename(tmp_path / "a.safetensors")
    write_index(tmp_path, dict.fromkeys([EMBEDDING, GAIN], "a.safetensors"))
    with pytest.warns(UserWarning, match="tied"), pytest.warns(UserWarning, match=f"wrong about {HEAD}"):
        assert_reads(tmp_path)


def test_a_single_file_comes_before_shards_as_in_transformers(tmp_path):
    save(save(tmp_path, tensors(7), sharded=True), WEIGHTS)
    with pytest.warns(UserWarning, match="was read, as transformers does, and not the shards"):
        assert_reads(tmp_path)


def test_the_configuration_may_name_the_weights(tmp_path):
    save(tmp_path, tensors(7), transformers_weights="tuned.safetensors")
    with pytest.raises(TokenfieldsError, match=r"transformers_weights in config\.json names tuned"):
        load_head(tmp_path)
    save_file(WEIGHTS, tmp_path / "tuned.safetensors")
    assert_reads(tmp_path)


def test_pickles_need_a_torch_that_reads_them_safely(tmp_path, monkeypatch):
    (save(tmp_path, WEIGHTS) / SINGLE).rename(tmp_path / "pytorch_model.bin")
    monkeypatch.setattr(tensor_files, "find_spec", lambda _: None)
    with pytest.raises(TokenfieldsError, match=r"pytorch_model\.bin.*Install the models extra"):
        load_head(tmp_path)
    monkeypatch.setattr(tensor_files, "find_spec", lambda _: True)
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(__version__="2.9.1+cpu"))
    with pytest.raises(TokenfieldsError, match=r"could run code in torch 2\.9\.1.*torch>=2\.10"):
        load_head(tmp_path)


def test_the_models_extra_asks_for_a_safe_torch():
    project = (Path(__file__).parents[4] / "pyproject.toml").read_text()
    assert Version(project.partition('"torch>=')[2].partition('"')[0]) >= Version(tensor_files.SAFE_TORCH)


def test_other_weights_are_refused_for_what_they_are(command):
    (save(Path("flax"), WEIGHTS) / SINGLE).unlink()
    Path("flax/flax_model.msgpack").write_bytes(b"\x80")
    Path("blob").write_bytes(b"GGUF\3\0\0\0" + bytes(16))
    Path("lfs.gguf").write_text("version https://git-lfs.github.com/spec/v1")
    with zipfile.ZipFile("ckpt.pt", "w") as archive:
        archive.writestr("ckpt/data.pkl", b"\x80\2}.")
    for source, cause in {
        "lfs.gguf": "Git LFS pointer",
        "blob": "GGUF file",
        "ckpt.pt": "Give a folder that holds the model's config.json",
        "flax": "It has flax_model.msgpack",
    }.items():
        result = command("analyze", source, "--no-calibrate")
        assert result.status != 0
        assert cause in " ".join(result.err.split())


def add_adapter(folder, name):
    folder.mkdir(exist_ok=True)
    save_file({f"base_model.model.{name}": WEIGHTS[EMBEDDING]}, folder / "adapter_model.safetensors")
    (folder / "adapter_config.json").write_text(json.dumps({"base_model_name_or_path": "org/base"}))


@pytest.mark.parametrize(
    "name", [HEAD, GAIN, "lm_head.lora_A.weight", "model.embed_tokens.lora_embedding_A", "lm_head.bias"]
)
def test_an_adapter_that_may_change_the_head_is_refused(tmp_path, name):
    add_adapter(save(tmp_path, WEIGHTS), name)
    with pytest.raises(TokenfieldsError, match=rf"adapter_model\.safetensors.*{name}.*without the adapter"):
        load_head(tmp_path)
    (tmp_path / "adapter_model.safetensors").unlink()
    with pytest.raises(TokenfieldsError, match=r"adapter_config\.json"):
        load_head(tmp_path)
    (tmp_path / "adapter_config.json").unlink()
    assert_reads(tmp_path)


def test_an_adapter_of_the_layers_leaves_the_head_as_it_is(tmp_path):
    add_adapter(save(tmp_path, WEIGHTS), "model.layers.0.self_attn.q_proj.lora_A.weight")
    with pytest.warns(UserWarning, match="adapter_model.safetensors was not applied"):
        assert_reads(tmp_path)


def test_an_adapter_alone_names_its_base(tmp_path):
    add_adapter(tmp_path, HEAD)
    with pytest.raises(TokenfieldsError, match=r"is an adapter .* for org/base"):
        load_head(tmp_path)


@pytest.mark.parametrize("sign", ["d2t", "t2d", "token_map", "token_map.pt", "draft_vocab_size"])
def test_rows_that_are_not_token_ids_are_never_labelled_or_kept(tmp_path, sign):
    if sign.endswith(".pt"):
        (save(tmp_path, WEIGHTS) / sign).write_bytes(b"")
    elif sign.endswith("size"):
        save(tmp_path, WEIGHTS, vocab_size=1000, draft_vocab_size=ROWS)
    else:
        save(tmp_path, WEIGHTS | {sign: np.arange(ROWS)})
    with pytest.raises(TokenfieldsError, match=f"not its tokenizer's ids.*{sign}"):
        analyzed(tmp_path, calibrate=False)
    with pytest.warns(UserWarning, match=f"not token ids.*{sign}"):
        assert_reads(tmp_path)
