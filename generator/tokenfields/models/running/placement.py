"""Where a model runs and in what precision, and taking the head's products there."""

import importlib
import math
import re
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np

from tokenfields.errors import Message, Option, TokenfieldsError
from tokenfields.head.device import Device
from tokenfields.head.stored import Stored
from tokenfields.models.running.faults import CannotRunError
from tokenfields.models.running.memory import memory_bytes
from tokenfields.models.sources.config import ModelConfig
from tokenfields.models.sources.tensors import to_torch

DTYPES = ("float32", "bfloat16", "float16")
_MEMORY_SHARE = 0.75


@dataclass(frozen=True, kw_only=True)
class Placement:
    """Where the user asks for a model from files to run.

    Attributes:
        device: "cpu", "cuda", "cuda:1" or "mps", or "auto" for accelerate's placement over GPUs, the CPU and
            disk. By default an accelerator if there is one, and else the CPU.
        dtype: "float32", "bfloat16" or "float16". By default float32 on the CPU, and the checkpoint's own on
            an accelerator.
    """

    device: str | None = None
    dtype: str | None = None

    def __post_init__(self) -> None:
        if self.device is not None and not re.fullmatch(r"[a-z]+(:\d{1,3})?", str(self.device)):
            refusal = "{device} takes a name such as cpu, cuda, cuda:1, mps or auto, not {given!r}."
            raise TokenfieldsError(Message(refusal, given=self.device))
        if self.dtype is not None and self.dtype not in DTYPES:
            refusal = "{dtype} takes float32, bfloat16 or float16, not {given!r}."
            raise TokenfieldsError(Message(refusal, given=self.dtype))


class Placed(NamedTuple):
    """A placement with its defaults filled in, in the names that torch uses."""

    device: str
    dtype: str

    def fits(self, parameters: int) -> bool:
        return self._bytes(parameters) <= _MEMORY_SHARE * free_memory(self.device)

    def refuse_too_large(self, parameters: int) -> None:
        if self.fits(parameters):
            return
        halving = Message("{half} halves that, and ", half=Option("dtype", "bfloat16"))
        raise CannotRunError(
            Message(
                "the model's {parameters:,} parameters need {needed:,.1f} GB, which is too much for the "
                "{memory:,.1f} GB of memory {where} ({halving}{auto} offloads what does not fit)",
                parameters=parameters,
                needed=self._bytes(parameters) / 1e9,
                memory=free_memory(self.device) / 1e9,
                where="here" if self.device == "cpu" else f"that are free on {self.device}",
                halving=halving if self.dtype == "float32" else "",
                auto=Option("device", "auto"),
            )
        )

    def _bytes(self, parameters: int) -> int:
        return int(parameters * getattr(importlib.import_module("torch"), self.dtype).itemsize)


def free_memory(device: str) -> float:
    """Return the bytes that are free on an accelerator, or the machine's memory for the CPU."""
    if device == "auto":
        return math.inf
    if device.startswith(("cpu", "mps")):  # Apple's GPU shares the machine's memory.
        return memory_bytes()
    module = importlib.import_module("torch").get_device_module(device)
    module.empty_cache()  # What torch only keeps in reserve counts as free.
    return float(module.mem_get_info(device)[0])


def place(placement: Placement, config: ModelConfig | None = None) -> Placed:
    """Fill in the defaults. Raises `TokenfieldsError` if the device is not here."""
    if not (find_spec("torch") and find_spec("transformers")):
        raise CannotRunError("torch and transformers are not installed (they are the models extra)")
    torch: Any = importlib.import_module("torch")
    found = torch.accelerator.current_accelerator(check_available=True)
    device = str(placement.device or (found.type if found else "cpu"))
    here = ["cpu", "auto"]
    if found:
        here += [found.type, *(f"{found.type}:{index}" for index in range(torch.accelerator.device_count()))]
    if device not in here:
        refusal = "{asked} is not available. Here torch can use: {here}."
        raise TokenfieldsError(Message(refusal, asked=Option("device", device), here=", ".join(here)))
    parts = (config, config.text) if config else ()
    stated = (part.values.get(key) for part in parts for key in ("dtype", "torch_dtype"))
    own = next((str(each) for each in stated if str(each) in DTYPES), "float32")
    return Placed(device, placement.dtype or (own if found and device != "cpu" else "float32"))


def ran_on(device: str, dtype: str | None) -> str:
    """Say where a run's work was done. `dtype` is None if the model itself was not run."""
    if dtype is None:
        return f"The model was not run. The head's products ran on {device}, in float32."
    return f"The model ran on {device}, in {dtype}."


def matmul_settings(device_type: str) -> Any:
    """Return torch's settings for matrix products, whose `fp32_precision` may allow TF32 or bfloat16."""
    backends = importlib.import_module("torch").backends
    return (backends.cuda if device_type == "cuda" else backends.mkldnn).matmul


class TorchDevice(Device):
    def __init__(self, name: str) -> None:
        self.name, self.xp = name, importlib.import_module("torch")
        self._type = name.partition(":")[0]

    def put(self, array: Stored) -> Any:
        if array.dtype == np.float64 and self._type == "mps":
            array = array.astype(np.float32)
        return to_torch(array).to(self.name)

    def get(self, array: Any) -> Stored:
        return np.asarray(array.cpu().numpy())

    def widen(self, array: Any) -> Any:
        return array.clone() if self._type == "mps" else array.double()

    def multiply(self, left: Any, right: Any) -> Any:
        """Multiply without the caller's TF32 and autocast, as the proofs' error bounds are for float32."""
        settings = matmul_settings(self._type)
        before, settings.fp32_precision = settings.fp32_precision, "ieee"
        try:
            with self.xp.autocast(self._type, enabled=False):
                return left @ right
        finally:
            settings.fp32_precision = before

    def exact_product(self, left: Stored, right: Stored) -> Stored:
        return left @ right if self._type == "mps" else super().exact_product(left, right)
