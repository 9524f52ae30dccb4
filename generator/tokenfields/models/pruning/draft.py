"""Write a draft vocabulary for speculative decoding."""

import importlib
import io
from pathlib import Path

import numpy as np

from tokenfields.geometry.arrays import Ints


def write_draft(kept: Ints, rows: int, folder: Path) -> None:
    """Write the two arrays that `speculators` reads, and the list that SGLang reads."""
    # The libraries do not say why a write of their own failed, so they write to memory.
    files = {name: io.BytesIO() for name in ("d2t.npy", "t2d.npy", "token_map.pt")}
    np.save(files["d2t.npy"], (kept - np.arange(len(kept))).astype(np.int64))
    np.save(files["t2d.npy"], np.isin(np.arange(rows), kept))
    importlib.import_module("torch").save(kept.tolist(), files["token_map.pt"])
    for name, content in files.items():
        (folder / name).write_bytes(content.getvalue())
