"""Build a model without its weights, from a configuration that cannot choose any code to fetch."""

import importlib
import json
import re
import tempfile
from pathlib import Path
from typing import Any

from tokenfields.models.sources.config import CONFIG_FILE, ModelConfig

# The value of one of these may be a Hub repository, which transformers would download and run.
_CHOOSES_CODE = re.compile(
    r"_?(attn|experts)_implementation\w*|_?use_kernels|kernel_config|output_attentions"
)


def quiet_transformers() -> Any:
    transformers: Any = importlib.import_module("transformers")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


def build_skeleton(config: ModelConfig) -> Any:
    """The model on torch's meta device, where a parameter has a shape and takes no memory.

    Its attention is torch's own where the architecture allows that, and plain Python otherwise.
    """
    try:
        return _build(config, "sdpa")
    except ValueError:
        return _build(config, "eager")


def _build(config: ModelConfig, attention: str) -> Any:
    torch, transformers = importlib.import_module("torch"), quiet_transformers()
    with tempfile.TemporaryDirectory() as folder:  # only a file gets all of transformers' conversions
        Path(folder, CONFIG_FILE).write_text(json.dumps(_harmless(dict(config.values))))
        settings = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
    with torch.device("meta"):
        return transformers.AutoModelForCausalLM.from_config(
            settings,
            trust_remote_code=False,
            dtype=torch.float32,
            attn_implementation=attention,
            experts_implementation="eager",
        )


def _harmless(value: object) -> object:
    if isinstance(value, list):
        return list(map(_harmless, value))
    if not isinstance(value, dict):
        return value
    kept = {key: _harmless(inner) for key, inner in value.items() if not _CHOOSES_CODE.fullmatch(key)}
    return kept | {key: False for key in kept if re.fullmatch(r"use_\w+_kernels", key)}
