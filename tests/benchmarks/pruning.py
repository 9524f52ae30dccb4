"""Ranking and writing beside a plain forward pass, the search beside one prune, and peak memory."""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from pydoc_data.topics import topics
from statistics import median

from benchmarks.harness import row

MODEL = "distilbert/distilgpt2"
STATES, ROUNDS = 20_480, 3


def write_text(folder):
    """Python's reference manual, which every installation has."""
    file = Path(folder, "sample.txt")
    file.write_text("\n".join(topics.values()), encoding="utf-8")
    return [file]


def speed():
    import torch
    import transformers

    from tokenfields import open_model
    from tokenfields.models.corpus.corpus import Corpus
    from tokenfields.models.pruning.checkpoint import CheckpointWriter
    from tokenfields.models.pruning.selection import WITH_PRIOR, Selection
    from tokenfields.models.states.calibration_text import CalibrationText
    from tokenfields.models.states.options import StateOptions

    model = open_model(MODEL, device="cpu")
    plain, times = transformers.AutoModelForCausalLM.from_pretrained(MODEL, dtype="float32"), []
    with tempfile.TemporaryDirectory() as scratch:
        files = write_text(scratch)
        text = CalibrationText(model, StateOptions(text=files, states=STATES), Corpus(files))
        windows = list(text.windows(held_out=False))
        assert sum(window.counted.sum() for window in windows) == STATES // 2
        for _ in range(ROUNDS):
            model.unload()
            assert model.body
            started = time.perf_counter()
            with torch.inference_mode():
                for window in windows:
                    assert plain(torch.as_tensor(window.ids)[None]).logits.shape[1] == len(window.ids)
            middle = time.perf_counter()
            folder = Path(tempfile.mkdtemp(dir=scratch))
            writer = CheckpointWriter(
                model.checkpoint, model.tokenizer, model.checkpoint.files, model.head.rows
            )
            selection = Selection(model, writer, WITH_PRIOR, ())
            writer.prepare(count := selection.count("25%"))
            selection.rank(text, 0)
            writer.write(selection.best(count), folder)
            times.append((time.perf_counter() - middle, middle - started))
    ours, baseline = map(median, zip(*times, strict=True))
    return row(f"Ranking on {STATES // 2:,} states and writing, distilgpt2", ours, baseline, "s", "1.25×")


def search():
    """Time whole runs. The limit is the one in the manual."""
    import tokenfields

    with tempfile.TemporaryDirectory() as scratch:
        files, times = write_text(scratch), []
        for size in [{"max_loss": "5%"}, {"keep": "25%"}] * ROUNDS:
            started = time.perf_counter()
            tokenfields.prune_model(MODEL, Path(scratch, "out"), text=files, **size)
            times.append(time.perf_counter() - started)
    return row("--max-loss, against --keep", median(times[::2]), median(times[1::2]), "s", "3×")


def peak_memory(states):
    """Of a whole run, in a process of its own."""
    code = f"from benchmarks.pruning import run_alone; run_alone({states})"
    # On Linux a child starts with its parent's peak, so a small shell stands between the two.
    line = ["sh", "-c", '"$0" -c "$1" && true', sys.executable, code]
    return float(subprocess.run(line, capture_output=True, check=True).stdout)


def run_alone(states):
    import tokenfields

    with tempfile.TemporaryDirectory() as scratch:
        files = write_text(scratch)
        result = tokenfields.prune_model(MODEL, Path(scratch, "out"), keep="25%", text=files, states=states)
    assert result.report["original"]["tokens"] > 0.45 * states
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6))


def run():
    few, many = peak_memory(2048), peak_memory(20_480)
    return [speed(), search(), row("Peak memory with 20,480 states, against 2,048", many, few, "GB", "1.1×")]
