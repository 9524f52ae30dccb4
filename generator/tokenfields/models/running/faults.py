"""Find what would keep transformers from running a model, or make it differ from the checkpoint's."""

import importlib
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from tokenfields.errors import Message, Private, TokenfieldsError
from tokenfields.head.head import Head
from tokenfields.head.stored import Stored
from tokenfields.models.sources.adapters import MERGE_ADVICE, adapter_file
from tokenfields.models.sources.checkpoint import Checkpoint
from tokenfields.models.sources.config import CONFIG_FILE, ModelConfig
from tokenfields.models.sources.files import FetchError
from tokenfields.models.sources.weights import Weights
from tokenfields.models.sources.wrappers import cause_of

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


class CannotRunError(TokenfieldsError):
    """The model cannot be run here, though its head may be usable. `cause` is a clause that says why."""

    def __init__(self, cause: str | Message) -> None:
        super().__init__(Message("The model has to be run, but {cause}.", cause=cause))
        self.cause = cause


class NotFiniteError(CannotRunError):
    """The model gives NaN or infinity, as it may in float16."""


@contextmanager
def reported(failure: str) -> Iterator[None]:
    """Turn whatever transformers raises into a `CannotRunError` that starts with the clause `failure`."""
    try:
        yield
    except (CannotRunError, FetchError):
        raise
    except Exception as error:  # each architecture fails in its own way
        cause = cause_of(error)
        public = type(error).__name__ if re.search(r"[/\\]", cause) else cause  # it may hold a path
        raise CannotRunError(Message("{what} ({why})", what=failure, why=Private(cause, public))) from None


def as_array(tensor: Any) -> Stored:
    """Return a tensor's exact values, in float32 or wider."""
    on_cpu = tensor.detach().cpu()
    values: Stored = (on_cpu if on_cpu.element_size() > 2 else on_cpu.float()).numpy()
    return values


def refuse_files(config: ModelConfig, weights: Weights) -> None:
    """Refuse what shows before any weights are fetched."""
    if config.values.get("is_encoder_decoder"):
        raise CannotRunError("the model is an encoder-decoder, whose states depend on its encoder's input")
    if adapter := adapter_file(weights.files):
        raise CannotRunError(
            f"the adapter in {adapter} changes the layers, and is not applied. {MERGE_ADVICE}"
        )
    keys = [key for key in _QUANTISATION_KEYS if config.values.get(key) or config.text.values.get(key)]
    signs = [f"{key} in {CONFIG_FILE}" for key in keys] + sorted(
        filter(_SCALES.fullmatch, weights.weight_map)
    )
    if sign := next(iter(signs or filter(weights.files.has, _QUANTISATION_FILES)), None):
        raise _quantised(sign)
    if missing := weights.missing():
        raise CannotRunError(f"the shard {missing[0]} is missing")


def refuse_integers(state: Mapping[str, Any]) -> None:
    """Refuse integer weights, which transformers would turn into floats as they are."""
    if packed := [name for name in state if name.endswith(".weight") and not state[name].is_floating_point()]:
        raise _quantised(f"the integers in {min(packed)}")


def _quantised(sign: str) -> CannotRunError:
    return CannotRunError(f"the model is quantised (see {sign}), and only unquantised models are run")


def refuse_dropped_tensors(model: Any, head: Head, checkpoint: Checkpoint) -> None:
    """Refuse a checkpoint whose head has a part that transformers' class of that name lacks."""
    layout, held = checkpoint.layout, list(_vectors(model))
    for field, values, neutral in (
        ("gain_tensor", head.gain, 1),
        ("norm_bias_tensor", head.norm_bias, 0),
        ("head_bias_tensor", head.head_bias, 0),
    ):
        if values is None or (values == neutral).all() or field in checkpoint.by_hand.given():
            continue
        stored = values - (layout.gain_offset or 0.0) * neutral
        if not any(
            each.shape == stored.shape and np.allclose(each, stored, rtol=max(1e-5, rounding), atol=1e-6)
            for each, rounding in held
        ):
            raise CannotRunError(f"transformers would run the model without {getattr(layout, field)}")


def _vectors(model: Any) -> Iterator[tuple[Stored, float]]:
    """Yield the model's tensors of one dimension, offloaded or not, each with its machine epsilon."""
    torch: Any = importlib.import_module("torch")
    for module in model.modules():
        for name, tensor in (*module.named_parameters(recurse=False), *module.named_buffers(recurse=False)):
            if tensor.ndim == 1 and tensor.is_floating_point():
                if tensor.is_meta:
                    with importlib.import_module("accelerate.utils").align_module_device(module, "cpu"):
                        tensor = getattr(module, name).clone()
                yield as_array(tensor), torch.finfo(tensor.dtype).eps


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
