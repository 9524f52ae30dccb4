"""Reading a model's configuration and weights, in whatever pieces they come."""

import json
import re

import numpy as np
import pytest
from support.live_models import CONFIG, safetensors, tensors

from tokenfields.errors import TokenfieldsError
from tokenfields.formats.tokens import with_fixed_date
from tokenfields.transformer.architecture import read_architecture
from tokenfields.transformer.loading import parsed, plan
from tokenfields.transformer.weights import WeightReader

ARRAYS = tensors()
WHOLE, NORM = safetensors(ARRAYS), "model.norm.weight"


def read(*files, size=1 << 20, **changes):
    reader = WeightReader(read_architecture(CONFIG | changes))
    for data in files:
        for start in range(0, len(data), size):
            reader.feed("a.safetensors", data[start : start + size])
        reader.end_file("a.safetensors")
    return reader.weights()


@pytest.mark.parametrize("size", [1, 7, 8, 4096, len(WHOLE)])
def test_any_pieces_give_the_same_weights(size):
    weights = read(WHOLE, size=size)
    assert sorted(each.tobytes() for each in weights.values()) == sorted(
        each.tobytes() for each in ARRAYS.values()
    )
    assert np.array_equal(weights["1.down.weight"], ARRAYS["model.layers.1.mlp.down_proj.weight"])


def test_each_precision_gives_its_exact_values():
    values = np.array([1, -2.5, 0.15625, 3e4] * 4, np.float32).astype(np.float16).astype(np.float32)
    values = (values.view(np.uint32) & 0xFFFF0000).view(np.float32)
    halves = (values.view(np.uint32) >> 16).astype("<u2")
    for stored, kinds in ((values.astype("<f2"), {}), (values.astype("<f8"), {}), (halves, {NORM: "BF16"})):
        assert (
            read(safetensors(ARRAYS | {NORM: stored}, kinds))["final_norm.weight"].tolist() == values.tolist()
        )


def test_a_tied_head_may_be_saved_under_either_name_or_both():
    rows, names = ARRAYS["lm_head.weight"], ["lm_head.weight", "model.embed_tokens.weight"]
    rest = {name: array for name, array in ARRAYS.items() if name not in names}
    for saved in (names[:1], names[1:], names):
        weights = read(safetensors(rest | dict.fromkeys(saved, rows)), tie_word_embeddings=True)
        assert (np.array_equal(weights["embedding.weight"], rows), "head.weight" in weights) == (True, False)
    with pytest.raises(TokenfieldsError, match=r"differs from the tensor to which config\.json ties it"):
        read(WHOLE, tie_word_embeddings=True)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "cut short"),
        (WHOLE[:5], "cut short"),
        (WHOLE[:-1], "cut short"),
        (WHOLE + b"\0", "goes on after its last tensor"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (WHOLE.replace(b'"shape"', b'"shapf"'), "header cannot be read"),
        (WHOLE.replace(b"[0, ", b"[4, "), "is not where its header says"),
        (safetensors({name: array for name, array in ARRAYS.items() if name != NORM}), "lack norm.weight"),
        (safetensors(ARRAYS | {"model.norm.bias": ARRAYS[NORM]}), "model.norm.bias, for which"),
        (
            safetensors(ARRAYS | {NORM: ARRAYS[NORM][:8]}),
            "has the shape (8,), and config.json asks for (16,)",
        ),
        (safetensors(ARRAYS | {NORM: ARRAYS[NORM].astype(np.int8)}), "stored as I8"),
        (safetensors(ARRAYS | {NORM: ARRAYS[NORM] * np.float32("nan")}), "holds NaN"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_weights_that_are_not_whole_and_right_are_refused(data, cause):
    with pytest.raises(TokenfieldsError, match=re.escape(cause)):
        read(data)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"model_type": "gemma2"}, "of the type gemma2. The page runs GPT-2"),
        ({"rope_scaling": {"rope_type": "yarn", "factor": 4}}, "sets rope_scaling to {'rope_type': 'yarn'"),
        ({"quantization_config": {"bits": 4}}, "sets quantization_config"),
        ({"hidden_act": "xielu"}, "sets hidden_act to xielu"),
        ({"use_sliding_window": True, "sliding_window": 8}, "sets sliding_window to 8"),
        ({"architectures": ["LlamaForSequenceClassification"]}, "no head that predicts tokens"),
        ({"hidden_size": 4096, "intermediate_size": 99999}, "too large for the page: it has 2,594 million"),
        ({"num_hidden_layers": 10**9}, "from 1 to 1,000 for num_hidden_layers"),
        ({"hidden_size": "16"}, "for hidden_size, not 16"),
        ({"num_key_value_heads": 3}, "do not divide"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_model_that_cannot_be_run_is_refused_from_its_configuration(changes, cause):
    with pytest.raises(TokenfieldsError, match=re.escape(cause)):
        plan(CONFIG | changes)


@pytest.mark.parametrize("wrong", [None, "x", [], [1], {"a": {}}, -1, 0, 1.5, True], ids=repr)
def test_any_damaged_setting_is_refused_or_harmless(wrong):
    keys = [*CONFIG, "head_dim", "rope_parameters", "rope_theta", "rms_norm_eps", "layer_types", "hidden_act"]
    for key in keys:
        try:
            assert plan(CONFIG | {key: wrong})["parameters"] > 0
        except TokenfieldsError as error:
            assert re.search(r"config\.json|model", str(error))  # noqa: PT017


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_plan_counts_every_parameter(encoding):
    count = sum(array.size for array in ARRAYS.values())
    assert plan(parsed("config.json", json.dumps(CONFIG).encode(encoding))) == {
        "parameters": count,
        "bytes": 4 * count,
    }


def test_a_template_gets_a_fixed_date():
    assert "replace('%b', 'Jul')" in with_fixed_date("{{ strftime_now('%b') }}")
