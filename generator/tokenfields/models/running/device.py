"""Take the head's products with torch, on the device where the model is."""

import importlib
from typing import Any

import numpy as np

from tokenfields.head.device import Device
from tokenfields.head.stored import Stored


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
        return self.xp.as_tensor(array, device=self.name)

    def get(self, array: Any) -> Stored:
        return np.asarray(array.cpu().numpy())

    def widen(self, array: Any) -> Any:
        return array.clone() if self._type == "mps" else array.double()

    def multiply(self, left: Any, right: Any) -> Any:
        """The proofs' error bounds are those of float32, so the caller's TF32 and autocast are set aside."""
        settings = matmul_settings(self._type)
        before, settings.fp32_precision = settings.fp32_precision, "ieee"
        try:
            with self.xp.autocast(self._type, enabled=False):
                return left @ right
        finally:
            settings.fp32_precision = before

    def exact_product(self, left: Stored, right: Stored) -> Stored:
        return left @ right if self._type == "mps" else super().exact_product(left, right)
