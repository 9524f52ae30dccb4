"""Keeping progress lines out of a cell's output."""

import sys
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module


def quietly() -> AbstractContextManager[object]:
    """Hide progress in a notebook, where each line is a display that would be saved with the result.

    Warnings and errors still get through, and outside a notebook nothing changes.
    """
    if "ipykernel" not in sys.modules:
        return nullcontext()
    capture: AbstractContextManager[object] = import_module("IPython.utils.capture").capture_output(
        stdout=False, stderr=False
    )
    return capture
