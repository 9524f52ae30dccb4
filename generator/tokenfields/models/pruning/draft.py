"""A draft vocabulary for speculative decoding, in the forms that servers read."""

import importlib
from pathlib import Path

import numpy as np

from tokenfields.geometry.arrays import Ints


def write_draft(kept: Ints, rows: int, folder: Path) -> None:
    """vLLM's speculators reads the two arrays, and SGLang's `speculative_token_map` reads the list."""
    np.save(folder / "d2t.npy", (kept - np.arange(len(kept))).astype(np.int64))
    np.save(folder / "t2d.npy", np.isin(np.arange(rows), kept))
    importlib.import_module("torch").save(kept.tolist(), folder / "token_map.pt")
