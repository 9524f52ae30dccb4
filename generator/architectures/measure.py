"""Find what a tiny model does between its final norm and its logits, by feeding states to that norm."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file
from scipy.optimize import curve_fit

from architectures.build import ROWS, torch
from tokenfields.geometry.arrays import Floats
from tokenfields.head.stored import Stored
from tokenfields.models.running.hooks import is_norm

_IDS = torch.arange(3, 15)[None]


class MisfitError(Exception):
    """The logits are not a head applied to a final norm. The message is a clause that says why."""


@dataclass(frozen=True)
class Measured:
    """What a tiny model was found to do. Modules have their names in memory, not those on disk."""

    final_norm: str
    head: str
    norm: str
    gain_offset: float
    has_gain: bool
    has_norm_bias: bool
    has_head_bias: bool
    logits: int
    epsilon: float
    scale: float
    softcap: float | None


def _run(model: Any, handles: list[Any]) -> Floats:
    try:
        return _array(model(input_ids=_IDS, use_cache=False).logits[0])
    finally:
        for handle in handles:
            handle.remove()


def _array(tensor: Any) -> Floats:
    return np.array(tensor.detach().double().numpy())


def _close(a: Floats, b: Floats) -> bool:
    return a.shape == b.shape and bool(abs(a - b).max() <= 2e-5 * abs(b).max())


def _last_modules(model: Any) -> tuple[str, str]:
    """Name the last norm to run, and the last linear layer, which must have a row for each token."""
    calls: list[str] = []

    def note(name: str) -> Callable[..., None]:
        return lambda *_: calls.append(name)

    modules = dict(model.named_modules())
    _run(model, [module.register_forward_hook(note(name)) for name, module in modules.items()])
    norms = [name for name in calls if is_norm(modules[name])]
    heads = [name for name in calls if isinstance(modules[name], torch.nn.Linear)]
    if not norms or not heads or not ROWS // 2 < modules[heads[-1]].out_features <= ROWS:
        raise MisfitError("its logits do not come from one matrix behind a norm")
    return norms[-1], heads[-1]


def _centred(states: Floats, norm: str) -> Floats:
    return states - states.mean(axis=-1, keepdims=True) if norm == "layernorm" else states


def _unit(states: Floats, norm: str) -> Floats:
    centred = _centred(states, norm)
    return np.asarray(centred / np.sqrt((centred**2).mean(axis=-1, keepdims=True)))


def _epsilon(module: Any, states: Any, norm: str, gain: Floats | float) -> float:
    """Measure a norm's epsilon. On states far smaller than it, the norm only divides by its square root."""
    bias = getattr(module, "bias", None)
    kept = None if bias is None else bias.clone()
    if bias is not None:
        bias.zero_()
    tiny = _centred(_array(states) * 1e-14, norm)
    output = _array(module(states * 1e-14))
    if bias is not None:
        bias.copy_(kept)
    return float(f"{((tiny * gain) ** 2).sum() / (output**2).sum():.5g}")


def _scale_and_cap(plain: Floats, logits: Floats) -> tuple[float, float | None]:
    def capped(values: Floats, scale: float, cap: float) -> Floats:
        return cap * np.tanh(scale * values / cap)

    scale = float((plain * logits).sum() / (plain**2).sum())
    if _close(scale * plain, logits):
        return scale, None
    (scale, cap), _ = curve_fit(capped, plain.ravel(), logits.ravel(), (scale, 2 * abs(logits).max()))
    if not _close(capped(plain, scale, cap), logits):
        raise MisfitError(
            "more than a matrix, a scale and a soft cap lies between its final norm and its logits"
        )
    return float(scale), abs(float(cap))


def measure(model: Any) -> Measured:
    names = _last_modules(model)
    norm_module, head = map(model.get_submodule, names)
    seen: list[Any] = []

    def feed(_module: Any, inputs: Any) -> Any:
        random = torch.randn(inputs[0].shape, generator=torch.Generator().manual_seed(0))
        return 1e3 * (random + 0.5), *inputs[1:]

    def catch(_module: Any, inputs: Any, output: Any) -> None:
        seen[:] = inputs[0], output

    logits = _run(
        model, [norm_module.register_forward_pre_hook(feed), norm_module.register_forward_hook(catch)]
    )
    states, normed = (_array(tensor).reshape(-1, tensor.shape[-1]) for tensor in seen)
    if normed.shape != (len(logits), head.in_features):
        raise MisfitError("its last norm's output is mixed or projected before it meets the head")
    weight, shift, bias = (
        None if tensor is None else _array(tensor)
        for tensor in (getattr(norm_module, "weight", None), getattr(norm_module, "bias", None), head.bias)
    )
    gains: dict[float, Floats | float] = {0.0: 1.0} if weight is None else {0.0: weight, 1.0: 1 + weight}
    fits = [
        (norm, offset)
        for norm in ("layernorm", "rmsnorm")
        for offset, gain in gains.items()
        if _close(_unit(states, norm) * gain + (0 if shift is None else shift), normed)
    ]
    if not fits:
        raise MisfitError("its last norm is neither a LayerNorm nor an RMSNorm")
    norm, offset = fits[0]
    plain = normed @ _array(head.weight).T + (0 if bias is None else bias)
    return Measured(
        *names,
        norm,
        offset,
        weight is not None,
        shift is not None,
        bias is not None,
        logits.shape[1],
        _epsilon(norm_module, seen[0], norm, gains[offset]),
        *_scale_and_cap(plain[:, : logits.shape[1]], logits),
    )


def saved_tensors(model: Any) -> dict[str, Stored]:
    with tempfile.TemporaryDirectory() as folder:
        model.save_pretrained(folder)
        return load_file(Path(folder, "model.safetensors"))


def tensor_names(model: Any) -> Callable[[Any], list[str]]:
    """Return a function that lists a parameter's names: first as saved, then as in the state dict."""
    held = ((name, value.numpy()) for name, value in model.state_dict().items())
    tensors = [*saved_tensors(model).items(), *held]
    return lambda parameter: list(
        dict.fromkeys(name for name, values in tensors if np.array_equal(values, parameter.numpy()))
    )
