"""Run somebody else's model, and hand it back as it was."""

import importlib
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from tokenfields.models.sources.wrappers import Unwrapped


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
