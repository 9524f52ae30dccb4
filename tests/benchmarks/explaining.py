"""`tokenfields explain` as a whole process, beside a script that only loads the model and runs the text."""

import json
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

from benchmarks.harness import row

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
ROUNDS = 5
SENTENCE = (
    "The capital of Australia is Canberra, although most people think that it is Sydney. "
    "The city was built on a sheep station, far from both its rivals.\n"
)
PLAIN = """
import sys, torch, transformers
tokenizer = transformers.AutoTokenizer.from_pretrained(sys.argv[1])
model = transformers.AutoModelForCausalLM.from_pretrained(sys.argv[1], dtype="float32")
with torch.inference_mode():
    print(len(model(**tokenizer(sys.argv[2], return_tensors="pt")).logits[0]))
"""


def timed(*command):
    started = time.perf_counter()
    output = subprocess.run(command, capture_output=True, check=True, text=True).stdout
    return time.perf_counter() - started, output


def run():
    command, times = Path(sys.executable).with_name("tokenfields"), defaultdict(list)
    timed(sys.executable, "-c", PLAIN, MODEL, SENTENCE)  # downloads the model
    for _ in range(ROUNDS):
        for count in (32, 320):
            text = SENTENCE * (count // 32)
            plain, length = timed(sys.executable, "-c", PLAIN, MODEL, text)
            ours, output = timed(command, "explain", MODEL, text, "--json")
            assert len(json.loads(output)["positions"]) == int(length) == count, length
            times["plain", count].append(plain)
            times["ours", count].append(ours)
    seconds = {key: median(values) for key, values in times.items()}
    short, long = (seconds["ours", count] - seconds["plain", count] for count in (32, 320))
    return [
        row("Explaining 32 tokens", seconds["ours", 32], seconds["plain", 32], "s", "1.5×"),
        row("Extra time for 320 tokens, against that for 32", long, short, "s", "10×"),
    ]
