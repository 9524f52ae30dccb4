"""`compare` on the bundled text, beside one plain forward pass of each model over the same windows."""

import tempfile
import time
import warnings
from pathlib import Path
from statistics import median

import torch
from benchmarks.harness import row
from support.gguf_files import write_gguf

import tokenfields
from tokenfields.models.comparing.text import ComparedText

ROUNDS = 3
SMOLLM2, PYTHIA = "HuggingFaceTB/SmolLM2-135M-Instruct", "EleutherAI/pythia-70m"


def compared(name, *models):
    """Both models are loaded beforehand, for both sides."""
    text = ComparedText((), None)
    text.prepare(*models)
    windows = [torch.tensor(window.ids[None, :-1]) for window in text.windows()]
    cores = [model.body.core for model in models]

    @torch.inference_mode()
    def plain():
        for ids in windows:
            for core in cores:
                core(ids, use_cache=False)

    times = {plain: [], (ours := lambda: tokenfields.compare(*models)): []}
    for _ in range(ROUNDS):
        for function, seconds in times.items():
            started = time.perf_counter()
            function()
            seconds.append(time.perf_counter() - started)
    return row(name, median(times[ours]), median(times[plain]), "s", "1.3×")


def run():
    warnings.simplefilter("ignore")
    rows = []
    for name in (PYTHIA, SMOLLM2):
        exact, half = (tokenfields.open_model(name, dtype=dtype) for dtype in ("float32", "bfloat16"))
        rows.append(compared(f"{name} against itself in bfloat16", exact, half))
    with tempfile.TemporaryDirectory() as folder:
        file = write_gguf(Path(folder, "q4.gguf"), exact.body.core, exact.tokenizer, "Q4_0", "Q8_0", "smollm")
        rounded = tokenfields.open_model(file, dtype="float32")
        return [*rows, compared(f"{SMOLLM2} against its Q4_0 file", exact, rounded)]
