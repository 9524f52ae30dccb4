"""A head's keys in JSON and .npz: which way W_U lies, the norm's bias, and keys that are not read."""

import json

import numpy as np
import pytest
from unit.tables.table_files import npy, npz, read, refusal


def values(*shape):
    """Multiples of 1/8, so that products and sums are exact."""
    return ((np.arange(np.prod(shape, dtype=int)) ** 2 * 7 + len(shape)) % 23 - 11).reshape(shape) / 8


@pytest.fixture(params=["npz", "json"])
def save(request):
    if request.param == "npz":
        return lambda arrays: npz(**arrays)
    return lambda arrays: json.dumps({key: np.array(array).tolist() for key, array in arrays.items()})


@pytest.mark.parametrize("prefix", ["", "unembed.", "unembed_", "model.unembed.", "hooked/unembed/"])
@pytest.mark.parametrize(("count", "width"), [(40, 4), (70, 16), (6, 16), (17, 16), (2, 4)])
def test_a_transformer_lens_head_gives_its_own_logits(save, prefix, count, width):
    matrix, bias, gain, shift = values(width, count), values(count), values(width) + 3, values(width)[::-1]
    head = {f"{prefix}W_U": matrix, f"{prefix}b_U": bias, "ln_final.w": gain, "ln_final.b": shift}
    body = {"embed.W_E": values(count, width), "blocks.0.ln1.b": gain, "blocks.0.mlp.b_out": gain}
    table = read(save(body | head), wide=width > 4)
    state = values(2, width)[1]
    logits = (state * gain + shift) @ matrix + bias
    assert (table.rows @ (state * table.gain) + table.bias).tolist() == logits.tolist()
    assert "W_U read with a column per token" in table.summary
    assert "the norm's bias from key ln_final.b folded into the bias" in table.summary


@pytest.mark.parametrize("shape", [(4, 40), (3, 5), (16, 70), (16, 17)])
def test_w_u_alone_has_a_column_per_token(save, shape):
    assert read(save({"W_U": values(*shape)}), wide=True).rows.tolist() == values(*shape).T.tolist()


@pytest.mark.parametrize(
    ("shape", "beside"),
    [
        ((40, 4), {}),
        ((5, 4), {}),
        ((70, 16), {}),
        ((6, 16), {"labels": list("abcdef")}),
        ((6, 16), {"b_U": values(6)}),
        ((17, 16), {"gain": values(16)}),
        ((3, 4), {"ln_f.bias": values(4)}),
    ],
)
def test_w_u_with_a_row_per_token_stays_as_it_is(save, shape, beside):
    table = read(save({"W_U": values(*shape), **beside}), wide=True)
    assert table.rows.tolist() == values(*shape).tolist()
    assert ("a row per token" in table.summary) == (shape == (70, 16))


@pytest.mark.parametrize("shape", [(4, 4), (3, 4), (4, 3), (16, 16), (20, 16)])
def test_w_u_that_could_lie_either_way_is_refused_with_advice_that_works(save, shape):
    assert "nothing shows which side" in refusal(save({"W_U": values(*shape)}), wide=True)
    for rows in (values(*shape), values(*shape).T):
        assert read(save({"lm_head": rows}), wide=True).rows.tolist() == rows.tolist()


def test_a_bias_cannot_settle_a_square_w_u(save):
    assert "nothing shows which side" in refusal(save({"W_U": values(4, 4), "b_U": values(4)}))


def test_records_hold_a_token_each_whatever_the_key():
    assert (
        read(json.dumps([{"W_U": row} for row in values(4, 4).tolist()])).rows.tolist()
        == values(4, 4).tolist()
    )


def test_a_wide_matrix_under_another_name_that_looks_transposed(save):
    rows = values(8, 70)
    assert "8 × 70, so it looks transposed" in refusal(save({"lm_head": rows, "bias": values(70)}), wide=True)
    assert read(save({"rows": rows, "bias": values(8)}), wide=True).rows.shape == (8, 70)
    for content in (npy(rows), save({"rows": rows})):
        assert "8 × 70, so it looks transposed" in refusal(content, wide=True)
    table = read(save({"rows": values(8, 12)}), wide=True)  # a few rows of a large head are a head too
    assert len(table.rows) == 8
    assert "transposed?" in str(table.notes[0])


@pytest.mark.parametrize("width", [4, 9])
@pytest.mark.parametrize(
    "key",
    [
        *("ln_f.bias", "transformer.ln_f.bias", "ln_f/b", "model.norm.bias", "backbone.norm_f.bias", "beta"),
        *("gpt_neox.final_layer_norm.bias", "model.decoder.final_layer_norm.bias", "final_layernorm.bias"),
    ],
)
def test_the_norms_bias_is_folded(save, key, width):
    arrays = {"rows": values(20, width), key: values(width)}
    shift = values(20, width) @ values(width)
    assert read(save(arrays), wide=True).bias.tolist() == shift.tolist()
    assert read(save(arrays | {"bias": values(20)}), wide=True).bias.tolist() == (shift + values(20)).tolist()


def test_the_norms_bias_is_folded_beside_columns(save):
    table = read(save({**dict(zip("xyzw", values(9, 4).T, strict=True)), "ln_f.bias": values(4)}))
    assert table.bias.tolist() == (values(9, 4) @ values(4)).tolist()


@pytest.mark.parametrize(
    ("width", "shift", "message"),
    [
        (4, values(5), "norm's bias has 5 values"),
        (3, values(3), "already folded"),
        (4, [1e75] * 4, "too large"),
    ],
)
def test_a_norms_bias_that_does_not_fit(save, width, shift, message):
    assert message in refusal(save({"rows": values(9, width) + 2, "ln_f.bias": shift}))


def test_the_bias_of_the_matrixs_own_module_is_read(save):
    assert read(save({"fc.weight": values(9, 4), "fc.bias": values(9)})).bias.tolist() == values(9).tolist()


@pytest.mark.parametrize(
    ("key", "shape"),
    [
        *(("lm_head.lora_A.weight", (2, 4)), ("lm_head.weight_scale", (9,)), ("lm_head.dense.bias", (4,))),
        *(("logit_scale", ()), ("final_logit_softcapping", ()), ("d2t", (9,)), ("ln_f.running_mean", (4,))),
        *(("out_bias", (9,)), ("last_norm.weight", (4,)), ("model.decoder.project_out.weight", (4, 6))),
    ],
)
def test_a_key_that_changes_the_logits_is_never_passed_over(save, key, shape):
    content = save({"lm_head.weight": values(9, 4), key: values(*shape)})
    assert f"The key {key} seems to change the logits" in refusal(content)


def test_other_keys_are_listed_and_change_nothing(save):
    others = {"beta": 2.0, "scales": values(9), "h.0.ln_1.bias": values(4), "ln_f.eps": 0.5}
    table = read(save({"rows": values(9, 4), **others}))
    assert (table.bias, table.gain) == (None, None)
    assert table.summary.endswith("ignored key beta, key scales, key h.0.ln_1.bias, key ln_f.eps")


def test_quantised_rows_are_refused():
    assert "quantised" in refusal(npz(rows=npy(values(9, 4) * 8, "i1"), scales=values(9)))


def test_a_marian_head_keeps_its_bias_once_it_is_transposed_as_advised():
    bias = {"decoder_ff_logit_out_b": values(1, 40)}
    assert "Save it with one row per token" in refusal(npz(decoder_Wemb=values(4, 40), **bias))
    assert read(npz(decoder_Wemb=values(4, 40).T, **bias)).bias.tolist() == values(1, 40)[0].tolist()
