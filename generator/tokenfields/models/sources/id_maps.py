"""Notice a head whose rows are not the tokenizer's ids, such as a draft head for speculative decoding."""

import re

from tokenfields.models.sources.config import CONFIG_FILE, ModelConfig
from tokenfields.models.sources.weights import Weights

_NAMES = r"d2t|t2d|draft_id_to_target_id|hot_token_ids?|(token|vocab)(_ids?)?_map(ping)?|id_map"
_TENSOR = re.compile(rf"(.*\.)?({_NAMES})")
_FILE = re.compile(rf"({_NAMES}|freq_\d+)\.(pt|pth|bin|npy|json|safetensors)")
_SIZES = ("draft_vocab_size", "truncated_vocab_size")


def id_map(weights: Weights, config: ModelConfig | None, rows: int) -> str | None:
    """A phrase that names what maps rows to token ids, if anything does. A lone file has no `config`."""
    if tensors := sorted(filter(_TENSOR.fullmatch, weights.weight_map)):
        return f"the tensor {tensors[0]}"
    if config is None:
        return None
    if files := list(filter(_FILE.fullmatch, weights.files.names())):
        return f"the file {files[0]}"
    values = config.text.values
    cut = [key for key in _SIZES if values.get(key) == rows != values.get("vocab_size")]
    return f"{cut[0]} in {CONFIG_FILE}" if cut else None
