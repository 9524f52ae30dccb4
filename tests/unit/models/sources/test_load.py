import json
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from safetensors.numpy import save_file
from support.checkpoints import (
    DIMENSION,
    EMBEDDING,
    GAIN,
    HEAD,
    INDEX,
    ROWS,
    assert_predicts,
    normal,
    save,
    tensors,
)

from tokenfields import load_head
from tokenfields.errors import TokenfieldsError
from tokenfields.head.head import Head

WEIGHTS = tensors()


def without(name):
    return {key: values for key, values in WEIGHTS.items() if key != name}


def test_a_tied_head_is_the_embedding(tmp_path):
    head = load_head(save(tmp_path, without(HEAD), model_type="cohere"))
    assert_predicts(head, WEIGHTS[EMBEDDING], WEIGHTS[GAIN], centre=True, epsilon=1e-5, scale=0.0625)


def test_a_soft_cap_sees_the_unshifted_logits(tmp_path):
    head = load_head(save(tmp_path, without(HEAD), model_type="gemma2", final_logit_softcapping=2))
    assert_predicts(head, WEIGHTS[EMBEDDING], 1 + WEIGHTS[GAIN].astype(float), cap=2)


def test_bfloat16_is_the_upper_half_of_a_float32(tmp_path):
    upper = (WEIGHTS[HEAD].view(np.uint32) >> 16).astype(np.uint16)
    file = save(tmp_path, WEIGHTS | {HEAD: upper}) / "model.safetensors"
    data = file.read_bytes()
    end = 8 + int.from_bytes(data[:8], "little")
    header = data[8:end].replace(b'"U16"', b'"BF16"')
    file.write_bytes(len(header).to_bytes(8, "little") + header + data[end:])
    truncated = (WEIGHTS[HEAD].view(np.uint32) & 0xFFFF0000).view(np.float32)
    assert_predicts(load_head(tmp_path), truncated, WEIGHTS[GAIN])


def test_a_head_on_disk_beats_a_configuration_that_says_tied(tmp_path):
    with pytest.warns(UserWarning, match="tied"):
        head = load_head(save(tmp_path, WEIGHTS, tie_word_embeddings=True))
    assert_predicts(head, WEIGHTS[HEAD], WEIGHTS[GAIN])


def test_other_shards_may_be_missing(tmp_path):
    save(tmp_path, WEIGHTS, sharded=True)
    (tmp_path / f"{EMBEDDING}.safetensors").unlink()
    assert_predicts(load_head(tmp_path), WEIGHTS[HEAD], WEIGHTS[GAIN])
    (tmp_path / f"{HEAD}.safetensors").unlink()
    with pytest.raises(TokenfieldsError, match=f"{HEAD}.safetensors, which is missing"):
        load_head(tmp_path)


def test_an_unknown_architecture_can_be_described_by_hand(tmp_path):
    shift, bias = normal(3, DIMENSION), normal(4, ROWS)
    save(tmp_path, {"w": WEIGHTS[HEAD], "g": WEIGHTS[GAIN], "s": shift, "b": bias}, model_type="novel")
    with pytest.raises(TokenfieldsError, match=r"unknown architecture 'novel'.*head_tensor"):
        load_head(tmp_path)
    names = {"head_tensor": "w", "gain_tensor": "g", "norm_bias_tensor": "s", "head_bias_tensor": "b"}
    head = load_head(tmp_path, norm="layernorm", epsilon=0.1, logit_scale=3, softcap=9, **names)
    settings = {"centre": True, "epsilon": 0.1, "shift": shift, "bias": bias, "scale": 3, "cap": 9}
    assert_predicts(head, WEIGHTS[HEAD], WEIGHTS[GAIN], **settings)


@pytest.mark.parametrize("name", ["head.safetensors", "head.npy"])
def test_a_bare_matrix_is_a_head(tmp_path, name):
    save_file({"anything": WEIGHTS[HEAD]}, tmp_path / "head.safetensors")
    np.save(tmp_path / "head.npy", WEIGHTS[HEAD])
    with pytest.warns(UserWarning, match="LayerNorm"):
        assert_predicts(load_head(tmp_path / name), WEIGHTS[HEAD], centre=True, epsilon=0)
    assert_predicts(load_head(tmp_path / name, norm="rmsnorm"), WEIGHTS[HEAD], epsilon=0)


@pytest.mark.parametrize(
    ("weights", "config", "cause"),
    [
        (without(HEAD), {}, "untied.*lm_head.weight is missing"),
        (without(GAIN), {}, "needs the tensor model.norm.weight"),
        ({GAIN: WEIGHTS[GAIN]}, {}, "neither lm_head.weight nor"),
        (WEIGHTS | {HEAD: WEIGHTS[HEAD].astype(np.int8)}, {}, "Quantised"),
        (WEIGHTS | {GAIN: np.ones(3)}, {}, r"gain has shape \(3,\)"),
        (WEIGHTS | {HEAD: np.ones(3)}, {}, "must be a matrix"),
        (WEIGHTS | {HEAD: WEIGHTS[HEAD] * np.nan}, {}, "NaN"),
        (WEIGHTS, {"rms_norm_eps": "small"}, "rms_norm_eps"),
        (WEIGHTS, {"model_type": "opt", "do_layer_norm_before": False}, "no final norm"),
    ],
)
def test_a_checkpoint_that_cannot_be_read_for_certain_is_refused(tmp_path, weights, config, cause):
    with pytest.raises(TokenfieldsError, match=cause):
        load_head(save(tmp_path, weights, **config)).fold()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("config.json", "{", "config.json.*JSON"),
        ("model.safetensors", "version https://git-lfs.github.com/spec/v1", "Git LFS"),
        (INDEX, json.dumps({"weight_map": {HEAD: "../other.safetensors"}}), "its own folder"),
    ],
)
def test_a_damaged_file_is_named(tmp_path, name, content, cause):
    (save(tmp_path, WEIGHTS, sharded=name == INDEX) / name).write_text(content)
    with pytest.raises(TokenfieldsError, match=cause):
        load_head(tmp_path)


def test_mistaken_names_and_shapes_get_hints(tmp_path):
    save(tmp_path, WEIGHTS)
    with pytest.raises(TokenfieldsError, match=f"nearest names are {HEAD}"):
        load_head(tmp_path, head_tensor="lm_head")
    with pytest.raises(TokenfieldsError, match="holds 3 tensors"):
        load_head(tmp_path / "model.safetensors")
    with pytest.raises(TokenfieldsError, match="no such file or folder"):
        load_head(str(tmp_path / "absent"))
    with pytest.raises(TokenfieldsError, match=r"\(n, 16\)"):
        load_head(tmp_path).log_probs(np.ones((2, 3)))


def test_scales_ignore_the_gauge_and_naive_norms_do_not():
    rows, gain = normal(0, 50, 8), normal(1, 8)
    head, shifted = Head(rows, gain=gain), Head(rows + 5 * normal(2, 8), gain=gain)
    folded = (rows * gain) @ (np.eye(8) - 1 / 8)
    np.testing.assert_allclose(shifted.scales, np.linalg.norm(folded - folded.mean(axis=0), axis=1))
    assert abs(head.naive_norms - shifted.naive_norms).min() > 1


def test_folding_never_holds_the_whole_head():
    head = Head(np.broadcast_to(np.arange(1024, dtype=np.float32), (40_000, 1024)))
    tracemalloc.start()
    assert len(head.scales) == 40_000
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40_000 * 1024 * 8 / 3


def test_the_command_module_imports_nothing_heavy():
    script = "import sys, tokenfields.cli.analyze; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert not {"scipy", "torch", "huggingface_hub"} & set(modules.stdout.split())
