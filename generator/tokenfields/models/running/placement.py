"""Where a model runs, and in what precision."""

import importlib
import math
import re
from dataclasses import dataclass
from typing import Any, NamedTuple

from tokenfields.errors import Message, Option, TokenfieldsError
from tokenfields.models.running.memory import memory_bytes
from tokenfields.models.sources.config import ModelConfig

#: The bytes of one number.
DTYPES = {"float32": 4, "bfloat16": 2, "float16": 2}
_MEMORY_SHARE = 0.75


@dataclass(frozen=True, kw_only=True)
class Placement:
    """Where a model that is loaded from its files runs.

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

    def refuse_for_a_model_in_memory(self) -> None:
        for name in ("device", "dtype"):
            if getattr(self, name) is not None:
                refusal = "{option} applies to a model's files. A model in memory runs where and as it is."
                raise TokenfieldsError(Message(refusal, option=Option(name)))


DEFAULT_PLACEMENT = Placement()


class Placed(NamedTuple):
    """A placement with its defaults filled in."""

    device: str
    dtype: str

    def fault_in_size(self, parameters: int) -> Message | None:
        """A clause that says why a model does not fit, if it does not."""
        needed, memory = DTYPES[self.dtype] * parameters, self._memory()
        if needed <= _MEMORY_SHARE * memory:
            return None
        halving = Message("{half} halves that, and ", half=Option("dtype", "bfloat16"))
        return Message(
            "the model's {parameters:,} parameters need {needed:,.1f} GB, which is too much for the "
            "{memory:,.1f} GB of memory {where} ({halving}{auto} offloads what does not fit)",
            parameters=parameters,
            needed=needed / 1e9,
            memory=memory / 1e9,
            where="here" if self.device == "cpu" else f"on {self.device}",
            halving=halving if self.dtype == "float32" else "",
            auto=Option("device", "auto"),
        )

    def _memory(self) -> float:
        if self.device == "auto":
            return math.inf
        if self.device.startswith(("cpu", "mps")):  # Apple's GPU shares the machine's memory
            return memory_bytes()
        torch: Any = importlib.import_module("torch")
        return float(torch.get_device_module(self.device).get_device_properties(self.device).total_memory)


def place(placement: Placement, config: ModelConfig) -> Placed:
    """Raises `TokenfieldsError` if the device is not here. Needs torch."""
    torch: Any = importlib.import_module("torch")
    found = torch.accelerator.current_accelerator(check_available=True)
    device = str(placement.device or (found.type if found else "cpu"))
    here = ["cpu", "auto"]
    if found:
        here += [found.type, *(f"{found.type}:{index}" for index in range(torch.accelerator.device_count()))]
    if device not in here:
        refusal = "{asked} is not available. Here torch can use: {here}."
        raise TokenfieldsError(Message(refusal, asked=Option("device", device), here=", ".join(here)))
    stated = (part.values.get(key) for part in (config, config.text) for key in ("dtype", "torch_dtype"))
    own = next((str(each) for each in stated if str(each) in DTYPES), "float32")
    return Placed(device, placement.dtype or (own if found and device != "cpu" else "float32"))
