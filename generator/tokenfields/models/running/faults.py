"""Find what would make the model that transformers runs differ from the one in the checkpoint.

Each fault is a clause, such as "the checkpoint lacks lm_head.weight".
"""

import re
from collections.abc import Collection, Mapping
from typing import Any

from tokenfields.models.sources.adapters import MERGE_ADVICE, adapter_file
from tokenfields.models.sources.config import CONFIG_FILE, ModelConfig
from tokenfields.models.sources.weights import Shards

_QUANTISATION_KEYS = ("quantization_config", "compression_config", "quantization")
_QUANTISATION_FILES = ("hf_quant_config.json", "quantize_config.json", "quant_config.json")
_SCALES = re.compile(r".*\.(weight_scale(_inv|_2)?|scale_weight|weight_packed|qweight|qzeros|SCB|absmax)")
# Masks and tables that older versions of transformers saved, and that the model now computes.
_COMPUTED = re.compile(
    r"(.*\.)?(masked_bias|(attn|attention)\.bias|causal_mask|inv_freq|(cos|sin)_cached|position_ids"
    r"|embed_positions(\.weights|\._float_tensor)?|_extra_state)"
)
# Parts that text does not pass through on its way to the head.
_ASIDE = re.compile(r"vision|visual|image|audio|speech|multi_?modal|projector|pooler|mtp|nextn")


def fault_in_files(config: ModelConfig, shards: Shards) -> str | None:
    """What shows before any weights are fetched."""
    if adapter := adapter_file(shards.files):
        return f"the adapter in {adapter} changes the layers, and is not applied. {MERGE_ADVICE}"
    keys = [key for key in _QUANTISATION_KEYS if config.values.get(key) or config.text.values.get(key)]
    signs = [f"{key} in {CONFIG_FILE}" for key in keys] + sorted(filter(_SCALES.fullmatch, shards.homes))
    if sign := next(iter(signs or filter(shards.files.has, _QUANTISATION_FILES)), None):
        return _quantised(sign)
    if missing := shards.missing():
        return f"the shard {missing[0]} is missing"
    return None


def fault_in_tensors(state: Mapping[str, Any]) -> str | None:
    """transformers would turn integer weights into floats as they are."""
    packed = [name for name in state if name.endswith(".weight") and not state[name].is_floating_point()]
    return _quantised(f"the integers in {min(packed)}") if packed else None


def _quantised(sign: str) -> str:
    return f"the model is quantised (see {sign}), and only unquantised models are run"


def unused_tensors(model: Any, unexpected: Collection[str]) -> tuple[list[str], list[str]]:
    """Sort the tensors that the model has no place for: those that lie in its body, and those beside it."""
    modules, buffers = dict(model.named_modules()), dict(model.named_buffers())
    prefix, settings = model.base_model_prefix, model.config.get_text_config()
    layers = getattr(settings, "num_hidden_layers", None) or 0
    # Layers after the last that predict further tokens, as in DeepSeek-V3.
    further = range(layers, layers + (getattr(settings, "num_nextn_predict_layers", None) or 0))
    inside: list[str] = []
    beside: list[str] = []
    for name in sorted(unexpected):
        if _COMPUTED.fullmatch(name) or name in buffers:
            continue
        first, layer = name.partition(".")[0], re.search(r"\.(\d+)\.", name)
        is_own = first in modules or f"{prefix}.{first}" in modules or first == "language_model"
        is_aside = _ASIDE.search(name) or (layer and int(layer[1]) in further)
        (inside if is_own and not is_aside else beside).append(name)
    return inside, beside
