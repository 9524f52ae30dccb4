"""What the page's worker lends to Python: a tokenizer, chat templates and a quick matrix product."""

from typing import Any, Protocol

import numpy as np

from tokenfields.head.device import Device


class HostTokenizer(Protocol):
    """Lists cross from JavaScript as JSON."""

    def encode(self, text: str, with_special_tokens: bool) -> str: ...

    def describe(self) -> str:
        """Give each id's piece, the ids of the added tokens, and whether pieces spell bytes as GPT-2's do."""


class Host(Protocol):
    """`web/src/runtime/model-tools.ts` implements this."""

    def tokenizer(self, definition: str, config: str) -> HostTokenizer: ...

    def render(self, template: str, variables: str) -> str: ...

    def product(
        self, left: int, right: int, out: int, count: int, rows: int, width: int, stride: int
    ) -> None:
        """Multiply `count` vectors with `rows` rows that lie `stride` bytes apart. The rest are addresses."""


class HostDevice(Device):
    """The page's NumPy has no BLAS, so products with rows of float32 go to the host's SIMD code."""

    def __init__(self, host: Host) -> None:
        self._product = host.product

    def multiply(self, left: Any, right: Any) -> Any:
        (width, rows), (step, stride) = right.shape, right.strides
        if width % 4 or step != 4 or not left.dtype == right.dtype == np.float32:
            return np.einsum("...d,dr->...r", left, right)
        left, out = np.ascontiguousarray(left), np.empty((*left.shape[:-1], rows), np.float32)
        self._product(_address(left), _address(right), _address(out), left.size // width, rows, width, stride)
        return out


def _address(array: Any) -> int:
    address: int = array.__array_interface__["data"][0]
    return address
