"""Real models: memory for a head of Command-R's size, and the speed of reachability.

Run alone with `PYTHONPATH=tests python -m benchmarks.models`. It writes 4.2 GB to the temporary folder,
removes them again, and downloads distilgpt2.
"""

import json
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np

from tokenfields import load_head
from tokenfields.head.points import Points
from tokenfields.models.reachability.search import prove

ROWS, DIMENSION = 256_000, 8192
SAMPLED_TOKENS = 200
PATIENCE = 100


def write_command_r(folder):
    """A Cohere checkpoint with a random bfloat16 head, written a block at a time."""
    size = 2 * ROWS * DIMENSION
    entries = {
        "model.embed_tokens.weight": {"dtype": "BF16", "shape": [ROWS, DIMENSION], "data_offsets": [0, size]},
        "model.norm.weight": {
            "dtype": "F32",
            "shape": [DIMENSION],
            "data_offsets": [size, size + 4 * DIMENSION],
        },
    }
    header = json.dumps(entries).encode().ljust(504)
    random = np.random.default_rng(0)
    block = (random.standard_normal((1000, DIMENSION), np.float32).view(np.uint32) >> 16).astype("<u2")
    with (folder / "model.safetensors").open("wb") as file:
        file.write(len(header).to_bytes(8, "little") + header)
        for shift in range(ROWS // len(block)):
            file.write(np.roll(block, shift, axis=1).tobytes())
        file.write(random.uniform(0.5, 1.5, DIMENSION).astype("<f4").tobytes())
    (folder / "config.json").write_text('{"model_type": "cohere"}')


def memory():
    with tempfile.TemporaryDirectory() as folder:
        write_command_r(Path(folder))
        tracemalloc.start()  # NumPy reports every array to it, but not a mapped file
        scales = load_head(folder).scales
        peak = tracemalloc.get_traced_memory()[1] / 1e9
        tracemalloc.stop()
    assert scales.shape == (ROWS,)
    assert scales.min() > 0
    work = "Fold and scales, 256,000 × 8,192 bfloat16: peak allocation against the 2 GB allowed"
    return {"work": work, "ours": peak, "baseline": 2.0, "unit": "GB", "ratio": peak / 2, "target": 1.0}


def reflect_one(rows, bias, token):
    """Start at the token's row and reflect across the winner's border (Grivas et al., ACL 2022)."""
    state = rows[token] / np.linalg.norm(rows[token])
    for _ in range(PATIENCE):
        scores = rows @ state + bias
        winner = scores.argmax()
        if winner == token:
            return
        gap = rows[token] - rows[winner]
        state += 2 * (scores[winner] - scores[token]) / (gap @ gap) * gap


def speed():
    head = load_head("distilbert/distilgpt2")
    started = time.perf_counter()
    proofs = prove(Points(head)).proofs
    ours = time.perf_counter() - started
    assert set(proofs.verdicts()) == {"reachable"}

    rows = head.fold() - head.centre
    started = time.perf_counter()
    for token in np.random.default_rng(0).choice(head.rows, SAMPLED_TOKENS, replace=False):
        reflect_one(rows, head.bias, token)
    baseline = (time.perf_counter() - started) / SAMPLED_TOKENS * head.rows
    work = f"Reachability of distilgpt2, against one-token reflection scaled up from {SAMPLED_TOKENS} tokens"
    return {
        "work": work,
        "ours": ours,
        "baseline": baseline,
        "unit": "s",
        "ratio": ours / baseline,
        "target": 1 / 15,
    }


def run() -> list[dict]:
    return [memory(), speed()]


if __name__ == "__main__":
    print(json.dumps(run(), indent=1, ensure_ascii=False))
