"""See through what PEFT, `torch.compile` and parallel training wrap around a model, and run it unchanged."""

import copy
import importlib
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

from tokenfields.errors import TokenfieldsError

_PARALLEL = ("DataParallel", "DistributedDataParallel")


class Unwrapped(NamedTuple):
    """`core` is transformers' own model. `outer` is what to call: the same, or PEFT's wrapper around it."""

    outer: Any
    core: Any


def unwrap(given: object) -> Unwrapped:
    """Find the transformers model inside the wrappers that we know, and refuse anything else."""
    # Whoever has such a model has imported this.
    modelling = sys.modules.get("transformers.modeling_utils")
    outer, module = None, given
    while modelling and module is not None:
        if isinstance(module, modelling.PreTrainedModel):
            return Unwrapped(module if outer is None else outer, module)
        parts = _parts(module)
        if any(kind.__module__.startswith("peft.") for kind in type(module).__mro__):
            outer = module if outer is None else outer
            module = parts.get("base_model", parts.get("model"))
        else:
            module = parts.get("module" if type(module).__name__ in _PARALLEL else "_orig_mod")
    raise TokenfieldsError(
        "A model is a Hub id or address, a folder, a Head, or a transformers model such as "
        f"AutoModelForCausalLM gives. This is of the type {type(given).__name__}."
    )


def refuse_odd_adapters(model: Unwrapped) -> None:
    """Refuse adapters under which a run would not give one state a token, or would change the model."""
    settings = getattr(model.outer, "peft_config", None) or {}
    for name, each in settings.items():
        if getattr(each, "is_prompt_learning", False) or getattr(each, "alora_invocation_tokens", None):
            raise TokenfieldsError(
                f"The adapter {name!r} adds tokens of its own or waits for some, as prompt tuning, prefix "
                "tuning and activated LoRA do. Such adapters are not supported."
            )
    if any(is_adapted(each) and each.merged and each.disable_adapters for each in model.core.modules()):
        raise TokenfieldsError(
            "The model's adapter is both merged and disabled, so running it would change its weights. "
            "Call unmerge_adapter() first."
        )


def active_layer(module: Any) -> Any:
    """Return the layer to which a wrapper hands its input. It may still have adapters."""
    parts = _parts(module)
    if "modules_to_save" in parts:
        saved, active = parts["modules_to_save"], module.active_adapters
        is_on = active and not module.disable_adapters and all(name in saved for name in active)
        return active_layer(saved[active[0]] if is_on else parts["original_module"])
    inner = parts.get("_orig_mod", parts.get("token_adapter"))
    return module if inner is None else active_layer(inner)


def is_adapted(layer: Any) -> bool:
    return "base_layer" in _parts(layer) and hasattr(layer, "merged")


def merged(layer: Any, name: str) -> Any:
    """Return a plain layer that does what an adapted one does. The merging is done in a copy, on the CPU."""
    if layer.merged or layer.disable_adapters:
        return layer.get_base_layer()
    torch: Any = importlib.import_module("torch")
    # In half precision the sum would round much of a small update away.
    wide = {
        id(each): torch.nn.Parameter(
            each.detach().to("cpu", torch.promote_types(each.dtype, torch.float32), copy=True), False
        )
        for each in layer.parameters()
    }
    try:
        with torch.autocast("cpu", enabled=False):
            copied = copy.deepcopy(layer, wide).cpu()
            copied.merge()
    except Exception as error:  # each kind of adapter fails in its own way
        raise TokenfieldsError(f"PEFT cannot merge the adapter on {name} ({cause_of(error)}).") from None
    return copied.get_base_layer()


def quiet_transformers() -> Any:
    transformers: Any = importlib.import_module("transformers")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


def cause_of(error: Exception) -> str:
    """Word another library's error as a clause."""
    return (str(error).strip() or repr(error)).splitlines()[0].rstrip(".")


def _parts(module: object) -> dict[str, Any]:
    """Return a module's children. Asking for one by name would not do, as wrappers pass that on."""
    parts: dict[str, Any] = getattr(module, "__dict__", {}).get("_modules", {})
    return parts


@contextmanager
def borrowed(model: Unwrapped) -> Iterator[None]:
    """Inside the block the model has no dropout, and nothing is compiled or draws on the caller's seed."""
    torch: Any = importlib.import_module("torch")
    with ExitStack() as stack:
        stack.enter_context(torch.random.fork_rng([], device_type="cpu"))
        for device in {each.device for each in model.outer.parameters()}:
            if device.type not in ("cpu", "meta"):
                stack.enter_context(torch.random.fork_rng([device.index or 0], device_type=device.type))
        if "torch._dynamo" in sys.modules:  # compiled code would pass over our hooks, or be compiled again
            stack.enter_context(torch.compiler.set_stance("force_eager"))
        for module in model.outer.modules():
            stack.callback(setattr, module, "training", module.training)
            if "layers_are_rescaled" in vars(module):
                stack.callback(_rescale, module, module.layers_are_rescaled)
            module.training = False  # `eval()` may be overridden to do more
        yield


def _rescale(body: Any, was_rescaled: bool) -> None:
    """Undo the division by powers of two that RWKV does when it is first run outside training."""
    body.training = not was_rescaled
    body._rescale_layers()
