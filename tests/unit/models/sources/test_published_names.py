"""Multimodal models under the tensor names that they are published with, which a twin need not share."""

import pytest
from support.checkpoints import DIMENSION, EMBEDDING, GAIN, HEAD, assert_predicts, normal, save, tensors

from tokenfields import load_head
from tokenfields.errors import TokenfieldsError

WEIGHTS, SHIFT = tensors(), normal(3, DIMENSION)
OUTER = {"language_model.model.embed_tokens.weight": EMBEDDING, "language_model.model.norm.weight": GAIN}
INNER = {"model.language_model.embed_tokens.weight": EMBEDDING, "model.language_model.norm.weight": GAIN}
OUTER_HEAD = {"language_model.lm_head.weight": HEAD}
PUBLISHED = {
    # The index of MedGemma 27B, in the GitHub repository Ibtasam-98/medgemma-27b-it at 2488902.
    "gemma3": (OUTER, 1, {}),
    # The index of a pruned Qwen3.5, in bryce-hoehn/Qwen3.5-18B-REAP-A3B-Coding at 06f86b0.
    "qwen3_5_moe": (INNER | {HEAD: HEAD}, 1, {}),
    # The prefix in the index of fantasylord/Qwen36 at 9038b11, and in transformers' conversion mapping.
    "qwen3_5": (INNER | {HEAD: HEAD}, 1, {}),
    # No index was found for the rest. These are the names that convert_llama4_weights_to_hf.py writes.
    "llama4": (OUTER | OUTER_HEAD, 0, {"epsilon": 1e-5}),
    # The prefixes that the conversion mappings of transformers 5.27.1 read.
    "mllama": (OUTER | OUTER_HEAD, 0, {"epsilon": 1e-5}),
    "got_ocr2": (OUTER, 0, {}),
    "gemma3n": (INNER, 0, {"cap": 30}),
    "emu3": ({"text_model.lm_head.weight": HEAD, "text_model.model.norm.weight": GAIN}, 0, {"epsilon": 1e-5}),
    # transformers has no renaming of the head for these, so it reads the names that it holds.
    "gemma4": (INNER, 0, {}),
    "phi4_multimodal": ({HEAD: HEAD, GAIN: GAIN}, 0, {"epsilon": 1e-5}),
}
# Norms of the same width that are not the final one. The first is in Qwen's index.
DECOYS = dict.fromkeys(["mtp.norm.weight", "model.visual.merger.norm.weight"], SHIFT)


def publish(folder, kind, names):
    weights = {name: WEIGHTS[part] for name, part in names.items()}
    return save(folder, weights | DECOYS, sharded=True, model_type=kind, text_config={})


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", PUBLISHED)
def test_published_names(tmp_path, kind):
    names, offset, settings = PUBLISHED[kind]
    rows = WEIGHTS[HEAD if HEAD in names.values() else EMBEDDING]
    assert_predicts(
        load_head(publish(tmp_path, kind, names)), rows, offset + WEIGHTS[GAIN].astype(float), **settings
    )


def test_fuyu_as_transformers_conversion_mapping_reads_it(tmp_path):
    norm = "language_model.model.final_layernorm"
    weights = {
        "language_model.lm_head.weight": WEIGHTS[HEAD],
        f"{norm}.weight": WEIGHTS[GAIN],
        f"{norm}.bias": SHIFT,
    }
    head = load_head(save(tmp_path, weights, model_type="fuyu"))
    assert_predicts(head, WEIGHTS[HEAD], WEIGHTS[GAIN], centre=True, epsilon=1e-5, shift=SHIFT)


def test_mlx_has_already_added_the_offset_to_qwens_gain(tmp_path):
    # The prefix of the index in lawrence3699/Jev-Style-Qwen3.5-2B-Decision-MLX-bf16 at 1468e07.
    publish(tmp_path, "qwen3_5", OUTER | OUTER_HEAD)
    with pytest.raises(TokenfieldsError, match="Set gain_offset to 0 if MLX converted it"):
        load_head(tmp_path)
    with pytest.warns(UserWarning, match="by hand"):
        assert_predicts(load_head(tmp_path, gain_offset=0), WEIGHTS[HEAD], WEIGHTS[GAIN])
