"""Build a tiny model of an architecture: its default configuration, shrunk, with random weights."""

import copy
import importlib
from collections.abc import Mapping
from contextlib import AbstractContextManager
from functools import cache
from typing import Any
from unittest import mock

# Neither is installed where the types are checked.
torch: Any = importlib.import_module("torch")
transformers: Any = importlib.import_module("transformers")
_auto: Any = importlib.import_module("transformers.models.auto.modeling_auto")

CAUSAL_TYPES: list[str] = sorted(_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES)
ROWS, WIDTH, LAYERS = 97, 32, 2
_MOST_PARAMETERS = 6_000_000

Settings = dict[str, object]

_SMALL = [
    (ROWS, "vocab_size vocab_size_per_layer_input decoder_vocab_size shape_vocab_size"),
    (ROWS, "encoder_hash_byte_group_vocab unpadded_vocab_size ngram_vocab_size_base"),
    (WIDTH, "hidden_size n_embd d_model emb_dim embedding_dim word_embed_proj_dim embedding_size lru_width"),
    (WIDTH, "input_embedding_size output_embedding_size mamba_d_ssm hidden_size_global out_hidden_size"),
    (WIDTH, "adapter_in_dim adapter_input_size adapter_out_dim adapter_output_size"),
    (WIDTH, "attention_hidden_size ple_embed_dim shape_embed_dim pronunciation_embed_dim"),
    (LAYERS, "num_hidden_layers n_layer n_layers num_layers decoder_layers encoder_layers num_blocks depth"),
    (2, "num_attention_heads n_head n_heads num_heads num_key_value_heads attention_heads index_n_heads"),
    (2, "decoder_attention_heads encoder_attention_heads swa_num_attention_heads swa_num_key_value_heads"),
    (2, "linear_num_key_heads linear_num_value_heads linear_num_heads zero_expert_num o_groups"),
    (2, "num_experts_per_tok num_experts_per_token moe_topk moe_k top_k_experts"),
    (1, "n_group topk_group n_groups mamba_n_groups num_expert_group"),
    (4, "num_experts num_local_experts n_routed_experts moe_num_experts mamba_n_heads mamba_num_heads"),
    (8, "qk_rope_head_dim qk_nope_head_dim rotary_dim state_size mamba_d_state ssm_state_size"),
    (8, "hidden_size_per_layer_input laurel_rank chunk_size mamba_chunk_size"),
    (16, "head_dim v_head_dim qk_head_dim kv_channels d_head dim_head global_head_dim swa_head_dim"),
    (16, "kv_lora_rank q_lora_rank o_lora_rank linear_key_head_dim linear_value_head_dim linear_head_dim"),
    (16, "index_head_dim mamba_d_head mamba_head_dim"),
    (48, "n_inner d_inner dff dim_ff feed_forward_size"),
    (0, "num_kv_shared_layers num_nextn_predict_layers"),
]
_SIZES = {key: size for size, keys in _SMALL for key in keys.split()}
_NEEDED = ("num_experts_per_tok", "n_routed_experts", "num_experts")
_TOKENS = {"pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}

_DOTS3: Settings = {"layer_types": ["indexed_attention"] * LAYERS}
_INDEXER: Settings = {
    "indexer_n_heads": 2,
    "indexer_kv_heads": 1,
    "indexer_head_dim": 16,
    "indexer_budget": 16,
    "indexer_compress_ratio": 4,
}
#: Some architectures need these settings besides those that the rules above give.
_OVERRIDES: dict[str, Settings] = {
    "cohere_compass_text": {
        "rope_parameters": {
            "full_attention": {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [3, 3, 2]}
        }
    },
    "bamba": {"attn_layer_indices": [1]},
    "granitemoehybrid": {"layer_types": ["linear_attention", "full_attention"]},
    "jamba": {"attn_layer_period": 2, "attn_layer_offset": 1},
    "nemotron_h": {"layers_block_type": ["linear_attention", "full_attention"]},
    "recurrent_gemma": {"block_types": ["recurrent", "attention"]},
    "dots1": {"n_shared_experts": 1},
    "dots3_note": {"text_config": _DOTS3},
    "emu3": {
        "vocabulary_map": {"<image>": 96},
        "vq_config": {"base_channels": 32, "codebook_size": 8, "channel_multiplier": [1]},
    },
    "llama4": {"vision_config": {"projector_input_dim": 48, "projector_output_dim": 48}},
    "dots3_note_text": _DOTS3,
    "falcon_h1": {"mamba_d_head": 8},
    "gemma3n": {
        "vision_config": {"vocab_offset": ROWS},
        "audio_config": {"vocab_offset": 2 * ROWS, "conf_num_hidden_layers": 1},
    },
    "hunyuan_v1_dense": {"head_dim": 16},
    "hunyuan_v1_moe": {"head_dim": 16},
    "kolibri1_1": {
        "index_num_heads": 1,
        "num_key_value_heads": 1,
        "index_layers": [1],
        "layer_types": ["sliding_attention", "indexed_attention"],
    },
    "lfm2": {"layer_types": ["conv", "full_attention"]},
    "lfm2_moe": {"layer_types": ["conv", "full_attention"]},
    "mimo_v2_flash": {"num_key_value_heads": 1},
    "ministral": {"head_dim": 16},
    "nemotron": {"num_key_value_heads": 2},
    "qwen4_exp": {"text_config": _INDEXER},
    "qwen4_exp_text": _INDEXER,
    "zamba": {"attention_hidden_size": 2 * WIDTH, "layers_block_type": ["hybrid", "hybrid"]},
    # Its cached decoding step does not clamp the time step, though its full forward pass does.
    "zamba2": {"attention_hidden_size": 2 * WIDTH, "time_step_min": 1e-9},
    # transformers zeroes its padding row as it loads.
    "youtu": {"pad_token_id": None},
    "dbrx": {"attn_config": {"rope_theta": 1e4, "clip_qkv": 8.0}},
    "mamba2": {"num_heads": 4},
    "reformer": {
        "is_decoder": True,
        "attn_layers": ["local", "local"],
        "axial_pos_embds_dim": [16, 16],
    },
    "xmod": {"default_language": "en_XX"},
    "zaya": {"num_experts_per_tok": 1},
}


def _shrunk(config: Any) -> Settings:
    """Return the settings that make `config` tiny, except those that it derives from others."""
    values, small = config.to_dict(), Settings()
    layers = getattr(config, "num_hidden_layers", None)
    for key, value in values.items():
        nested = getattr(config, key, None) if key in config.sub_configs else None
        if nested is not None:
            small[key] = _shrunk(nested) | ({"model_type": nested.model_type} if nested.model_type else {})
        elif key in _TOKENS:
            small[key] = _TOKENS[key]
        elif key in _SIZES and (type(value) is int or (value is None and key in _NEEDED)):
            small[key] = _SIZES[key]
        elif type(value) is int and any(word in key for word in ("intermediate", "ffn_dim", "ffn_hidden")):
            small[key] = 48
        elif isinstance(value, list) and len(value) == layers:
            # Keep one layer of each of the first two kinds, so that a hybrid stays a hybrid.
            other = next((kind for kind in value if kind != value[0]), value[0])
            small[key] = [48, 48] if "intermediate" in key else [value[0], other]
    if "head_dim" in small and values["head_dim"] == values.get("qk_rope_head_dim"):
        small["head_dim"] = small["qk_rope_head_dim"]
    return small


@cache
def _settings(kind: str) -> Settings:
    """Return the settings that make the default configuration of `kind` tiny."""
    try:
        small = _shrunk(transformers.AutoConfig.for_model(kind))
    except Exception:  # some have no default configuration
        small = {}
    return merged(small, _OVERRIDES.get(kind, {}))


def merged(base: Mapping[str, object], changes: Mapping[str, object]) -> Settings:
    """Apply `changes` to a copy of `base`, recursively. A key with a dot names a nested setting."""
    result = copy.deepcopy(dict(base))
    for key, value in changes.items():
        key, dot, inner = key.partition(".")
        old, value = result.get(key), {inner: value} if dot else value
        result[key] = merged(old, value) if isinstance(old, dict) and isinstance(value, dict) else value
    return result


def configure(kind: str, changes: Mapping[str, object]) -> Any:
    """Return a tiny model's configuration. `changes` go to its text config, if it has a nested one."""
    small = _settings(kind)
    if "text_config" in small:
        tying = {key: value for key, value in changes.items() if key == "tie_word_embeddings"}
        changes = {"text_config": dict(changes), **tying}
    return transformers.AutoConfig.for_model(kind, **copy.deepcopy(merged(small, changes)))


def _without_timm() -> AbstractContextManager[object]:
    """Leave out Gemma 3n's vision tower, which needs another library and has no bearing on the head."""
    real = transformers.AutoModel.from_config

    def from_config(config: Any, **options: object) -> Any:
        return torch.nn.Identity() if config.model_type == "gemma3n_vision" else real(config, **options)

    return mock.patch.object(transformers.AutoModel, "from_config", from_config)


def build(config: Any, auto: str = "AutoModelForCausalLM", seed: int = 0) -> Any:
    """Build a model in which no gain is 1 and no bias is 0. transformers raises many kinds of error here."""
    torch.manual_seed(seed)
    with torch.device("meta"), _without_timm():
        size = getattr(transformers, auto).from_config(copy.deepcopy(config)).num_parameters()
    if size > _MOST_PARAMETERS:
        raise ValueError(f"the tiny model would have {size:,} parameters")
    with _without_timm():
        model = getattr(transformers, auto).from_config(config, dtype=torch.float32)
    model.eval().requires_grad_(False)
    for parameter in model.parameters():
        if parameter.is_floating_point():
            parameter.add_(0.4 * torch.randn_like(parameter))
    return model
