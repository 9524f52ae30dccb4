"""Notice a PEFT adapter. It is never applied, and so it must never be passed over."""

import re
from collections.abc import Iterable

from tokenfields.errors import TokenfieldsError
from tokenfields.models.sources.files import ModelFiles

_CONFIG = "adapter_config.json"
_WEIGHTS = ("adapter_model.safetensors", "adapter_model.bin")
MERGE_ADVICE = (
    "Merge it into its base model with PEFT's merge_and_unload(), and give a new folder in which "
    "save_pretrained() has put the result and its tokenizer"
)


def adapter_file(files: ModelFiles) -> str | None:
    """Return the adapter's weights, or failing those its configuration."""
    return next(filter(files.has, (*_WEIGHTS, _CONFIG)), None)


def refuse_lone_adapter(files: ModelFiles) -> None:
    """Refuse an adapter in files that have no weights of a whole model."""
    if file := adapter_file(files):
        base = (files.json(_CONFIG) or {}).get("base_model_name_or_path") or "another model"
        raise TokenfieldsError(
            f"{files.name} is an adapter ({file}) for {base}, and adapters are not applied. {MERGE_ADVICE}."
        )


def check_adapter(files: ModelFiles, head_tensors: Iterable[str]) -> list[str]:
    """Refuse an adapter beside the weights, unless it keeps to the numbered layers. That one gets a note."""
    file = adapter_file(files)
    if file is None:
        return []
    if file == _CONFIG:
        cause = "whose own weights are missing"
    else:
        modules = [f".{name.rpartition('.')[0]}." for name in head_tensors]
        names = sorted(files.weights(file).entries)
        outside = [n for n in names if not re.search(r"\.\d+\.", n) or any(m in f".{n}" for m in modules)]
        if not outside:
            return [f"The adapter in {file} was not applied. It changes the layers, and not the head."]
        cause = f"whose {outside[0]} may change the head"
    raise TokenfieldsError(
        f"{files.name} has an adapter ({file}) beside its weights, {cause}, and adapters are not applied. "
        f"{MERGE_ADVICE}. For the base model, give a folder without the adapter's files."
    )
