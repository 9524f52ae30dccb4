"""No tensor that bears on the head is passed over in silence."""

import numpy as np
import pytest
from safetensors.numpy import save_file
from support.checkpoints import (
    DIMENSION,
    EMBEDDING,
    GAIN,
    HEAD,
    ROWS,
    analyzed,
    assert_predicts,
    normal,
    save,
    tensors,
)

from tokenfields import load_head
from tokenfields.errors import TokenfieldsError

WEIGHTS = tensors()
HEADLESS = {name: WEIGHTS[name] for name in (EMBEDDING, GAIN)}
SHIFT, BIAS = normal(3, DIMENSION), normal(4, ROWS)
PACKED, SCALES = np.zeros((ROWS, 2), np.uint32), np.ones((ROWS, 1), np.float16)
QUANTISED = {
    "gptq": {"lm_head.qweight": PACKED.T.copy(), "lm_head.scales": SCALES},
    "mlx": {HEAD: PACKED, "lm_head.scales": SCALES, "lm_head.biases": SCALES},
    "compressed": {"lm_head.weight_packed": PACKED, "lm_head.weight_scale": SCALES},
    "scaled floats": {HEAD: WEIGHTS[HEAD], "lm_head.weight_scale_inv": SCALES},
    "bitsandbytes": {HEAD: WEIGHTS[HEAD], "lm_head.weight.absmax": SCALES},
}

pytestmark = pytest.mark.filterwarnings("ignore:The head was described by hand")


def said(source, **by_hand):
    """The head, and all the warnings that came with it."""
    with pytest.warns(UserWarning, match=".") as caught:
        head = load_head(source, **by_hand)
    return head, " ".join(str(warning.message) for warning in caught)


@pytest.mark.parametrize(("gain", "shift"), [("weight", "bias"), ("gamma", "beta"), ("g", "b")])
def test_a_bias_beside_a_gain_that_was_named_by_hand(tmp_path, gain, shift):
    file = tmp_path / "gpt.safetensors"
    save_file({HEAD: WEIGHTS[HEAD], f"ln_f.{gain}": WEIGHTS[GAIN], f"ln_f.{shift}": SHIFT}, file)
    head, warned = said(file, head_tensor=HEAD, norm="layernorm", gain_tensor=f"ln_f.{gain}")
    assert_predicts(head, WEIGHTS[HEAD], WEIGHTS[GAIN], centre=True, epsilon=0, shift=SHIFT)
    assert f"ln_f.{shift} is in the checkpoint and was applied" in warned


@pytest.mark.parametrize("by_hand", [{}, {"head_tensor": EMBEDDING}])
def test_a_bias_of_a_tied_head(tmp_path, by_hand):
    head, warned = said(
        save(tmp_path, HEADLESS | {"lm_head.bias": BIAS}, tie_word_embeddings=True), **by_hand
    )
    assert_predicts(head, WEIGHTS[EMBEDDING], WEIGHTS[GAIN], bias=BIAS)
    assert "lm_head.bias" in warned


def test_parts_that_the_architecture_lacks(tmp_path):
    weights = WEIGHTS | {"model.norm.bias": SHIFT, "lm_head.bias": BIAS}
    head, warned = said(save(tmp_path, weights, model_type="olmo"))
    assert_predicts(head, WEIGHTS[HEAD], WEIGHTS[GAIN], centre=True, epsilon=1e-5, shift=SHIFT, bias=BIAS)
    assert all(name in warned for name in (GAIN, "model.norm.bias", "lm_head.bias"))


@pytest.mark.parametrize(
    ("extra", "config", "by_hand", "unread"),
    [
        ({}, {}, {"head_tensor": EMBEDDING}, HEAD),
        ({}, {"model_type": "novel"}, {"head_tensor": HEAD, "norm": "rmsnorm"}, GAIN),
        ({"b": BIAS, "lm_head.bias": -BIAS}, {}, {"head_bias_tensor": "b"}, "lm_head.bias"),
        ({"lm_head.temperature": BIAS}, {}, {"head_tensor": HEAD}, "lm_head.temperature"),
    ],
)
def test_what_the_users_word_leaves_unread_is_named(tmp_path, extra, config, by_hand, unread):
    _, warned = said(save(tmp_path, WEIGHTS | extra, **config), **by_hand)
    assert any(part.startswith(unread) and "was not read" in part for part in warned.split(". "))


@pytest.mark.parametrize("name", ["lm_head.logit_scale", "lm_head.lora_A.weight", "model.norm.alpha"])
def test_a_neighbour_that_cannot_be_applied_is_refused(tmp_path, name):
    with pytest.raises(TokenfieldsError, match=f"has {name} beside"):
        load_head(save(tmp_path, WEIGHTS | {name: BIAS}))


@pytest.mark.parametrize("by_hand", [{}, {"head_tensor": EMBEDDING}])
def test_the_embedding_does_not_stand_for_a_wrapped_head(tmp_path, by_hand):
    save(tmp_path, HEADLESS | {"lm_head.base_layer.weight": WEIGHTS[HEAD]}, tie_word_embeddings=True)
    with pytest.raises(TokenfieldsError, match=r"lm_head\.base_layer\.weight in place of a plain head"):
        load_head(tmp_path, **by_hand)


@pytest.mark.parametrize("kind", QUANTISED)
@pytest.mark.parametrize(
    ("config", "by_hand"),
    [
        ({}, {}),
        ({"tie_word_embeddings": True}, {}),
        ({}, {"head_tensor": EMBEDDING}),
        ({}, {"head_tensor": HEAD}),
        ({"model_type": "novel"}, {"head_tensor": EMBEDDING, "norm": "rmsnorm"}),
    ],
)
def test_a_quantised_head_is_refused_and_the_embedding_is_not_advised(tmp_path, kind, config, by_hand):
    with pytest.raises(TokenfieldsError, match="Quantised tensors are not supported") as error:
        load_head(save(tmp_path, HEADLESS | QUANTISED[kind], **config), **by_hand)
    assert list(QUANTISED[kind])[-1] in str(error.value)
    assert EMBEDDING not in str(error.value)


def test_a_quantised_embedding_matters_only_if_it_is_the_head(tmp_path):
    packed = {EMBEDDING: PACKED, "model.embed_tokens.scales": SCALES}
    assert_predicts(load_head(save(tmp_path, WEIGHTS | packed)), WEIGHTS[HEAD], WEIGHTS[GAIN])
    with pytest.raises(TokenfieldsError, match=r"model\.embed_tokens\.scales\. Quantised"):
        load_head(save(tmp_path, HEADLESS | packed, tie_word_embeddings=True))


@pytest.mark.parametrize("by_hand", [{"softcap": 30}, {"head_tensor": HEAD, "norm": "rmsnorm"}])
def test_a_description_that_was_not_checked_says_so(tmp_path, by_hand):
    save(tmp_path, WEIGHTS)
    assert f"by hand ({', '.join(by_hand)}) and was not checked" in said(tmp_path, **by_hand)[1]
    quick = {"calibrate": False, "area_samples": 64}
    assert "was not checked" in " ".join(analyzed(tmp_path, **quick, **by_hand)["warnings"])
    assert "was not checked" not in " ".join(analyzed(tmp_path, **quick)["warnings"])


def test_an_unknown_architecture_gets_a_short_message(tmp_path):
    with pytest.raises(TokenfieldsError, match=r"unknown architecture 'qwen3_mo'.*qwen3_moe") as error:
        load_head(save(tmp_path, WEIGHTS, model_type="qwen3_mo"))
    assert len(str(error.value)) < 400


@pytest.mark.parametrize(("kind", "cause"), [("qwen4", "mixed or projected"), ("musicgen", "codebooks")])
def test_a_misfit_is_refused_with_the_cause_and_no_advice(tmp_path, kind, cause):
    with pytest.raises(TokenfieldsError, match=f"cannot be folded.*{cause}") as error:
        load_head(save(tmp_path, WEIGHTS, model_type=kind))
    assert "head_tensor" not in str(error.value)
    assert cause in said(tmp_path, head_tensor=HEAD, norm="rmsnorm")[1]
