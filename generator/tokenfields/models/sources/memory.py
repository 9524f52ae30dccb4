"""Present a model in memory as a checkpoint, so that its head is found as it would be in files."""

import importlib
import os
import re
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from tokenfields.errors import TokenfieldsError
from tokenfields.head.stored import Stored
from tokenfields.models.sources.config import CONFIG_FILE, GENERATION_FILE
from tokenfields.models.sources.files import ModelFiles
from tokenfields.models.sources.tensors import WeightFile, from_torch, quantised
from tokenfields.models.sources.weights import SINGLE
from tokenfields.models.sources.wrappers import active_layer, is_adapted, merged


def model_name(model: Any) -> str:
    """Return its Hub id, the last part of its folder's path, or its class. A whole path is private."""
    from huggingface_hub.constants import HF_HUB_CACHE

    source = str(model.name_or_path or "")
    # A relative path can look like a Hub id, but only a download leaves a folder in the Hub's cache.
    if os.path.isdir(os.path.join(HF_HUB_CACHE, "models--" + source.replace("/", "--"))):
        return source
    return (source and Path(os.path.abspath(source)).name) or type(model).__name__


def refuse_unreadable(model: Any) -> None:
    """Stop unless the model predicts the next token, with a head that is a plain matrix."""
    kind, head = type(model).__name__, model.get_output_embeddings()
    if getattr(model.config, "is_encoder_decoder", False):
        raise TokenfieldsError(f"{kind} is an encoder-decoder, whose states depend on its encoder's input.")
    if kind.endswith(("ForMaskedLM", "ForPreTraining")):
        raise TokenfieldsError(f"{kind} is an encoder, whose states do not predict the next token.")
    if head is None and not model.can_generate():
        raise TokenfieldsError(
            f"{kind} has no head that scores the next token. Load the model with AutoModelForCausalLM."
        )
    if head is not None and re.search("quant|bitsandbytes", str(type(head)), re.IGNORECASE):
        raise quantised("The head", f"a {type(head).__name__} of {type(head).__module__}")
    if name := next(_without_values(model, ""), None):
        raise TokenfieldsError(
            f"{name} is on the meta device, so it has no values. Load the model's weights."
        )


def _without_values(module: Any, prefix: str) -> Iterator[str]:
    """Yield the parameters on the meta device, but for those that accelerate's hooks bring back."""
    if not _is_offloaded(module):
        yield from (prefix + name for name, each in module.named_parameters(recurse=False) if each.is_meta)
        for name, child in module.named_children():
            yield from _without_values(child, f"{prefix}{name}.")


def _is_offloaded(module: Any) -> bool:
    hook = vars(module).get("_hf_hook")
    return any(getattr(each, "offload", False) for each in getattr(hook, "hooks", [hook]))


class MemoryFiles(ModelFiles):
    """The files that saving the model would give, with its adapters merged. Nothing is written."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self.name, self.location, self.root = model_name(model), "", ""

    def file(self, name: str) -> None:
        return None

    def has(self, name: str) -> bool:
        return name in self.names()

    def names(self) -> list[str]:
        return [CONFIG_FILE, SINGLE]

    def json(self, name: str) -> dict[str, object] | None:
        if name == GENERATION_FILE and (settings := getattr(self._model, "generation_config", None)):
            return dict(settings.to_dict())
        # In memory even a tied head is a tensor in its own right, and an adapter may have untied it.
        changed = {"tie_word_embeddings": False, "transformers_weights": None}
        return self._model.config.to_dict() | changed if name == CONFIG_FILE else None

    def weights(self, name: str, whole: bool = False) -> WeightFile:
        return _MemoryTensors(self._model)


class _MemoryTensors(WeightFile):
    """Each tensor is copied when it is asked for, so training the model afterwards does not change it."""

    def __init__(self, model: Any) -> None:
        self.entries = self._owners = dict(_owners(model, ""))

    def tensor(self, name: str) -> Stored:
        return from_torch(name, self._copy(name))

    def for_torch(self) -> dict[str, object]:
        return {name: self._copy(name) for name in self._owners}

    def _copy(self, name: str) -> Any:
        layer, (path, _, own) = self._owners[name], name.rpartition(".")
        if is_adapted(layer):
            if any(each.is_meta for each in layer.parameters()):
                raise TokenfieldsError(
                    f"{path} has an adapter and is offloaded. Merge it, or keep that layer in memory."
                )
            _refuse_packed(name, getattr(layer.get_base_layer(), own))
            layer = merged(layer, path)
        with _loaded(layer):
            _refuse_packed(name, tensor := getattr(layer, own))
            return tensor.detach().to("cpu", copy=True).contiguous()


def _owners(module: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    """Yield each tensor's name, as it would be without wrappers, and the layer that holds it."""
    layer = active_layer(module)
    plain = layer.get_base_layer() if is_adapted(layer) else layer
    for name, _ in (*plain.named_parameters(recurse=False), *plain.named_buffers(recurse=False)):
        yield prefix + name, layer
    for name, child in plain.named_children():
        yield from _owners(child, f"{prefix}{name}.")


def _loaded(layer: Any) -> Any:
    if not _is_offloaded(layer):
        return nullcontext()
    return importlib.import_module("accelerate.utils").align_module_device(layer, "cpu")


def _refuse_packed(name: str, tensor: Any) -> None:
    """Libraries that quantise or shard a tensor give it their own class, which may claim to be floats."""
    kind = type(tensor).__name__
    if kind not in ("Parameter", "Tensor"):
        raise TokenfieldsError(
            f"{name} is a {kind}, so it is quantised or sharded. Only a head that is a plain tensor is read."
        )
    if kind == "Parameter" and (not tensor.is_floating_point() or tensor.element_size() < 2):
        raise quantised(name, str(tensor.dtype).removeprefix("torch."))
