"""`explain` with its paths, beside a plain forward pass that takes the five likeliest tokens."""

import itertools
import re
import time
import warnings
from statistics import median

import torch
import transformers
from benchmarks.harness import row

import tokenfields

ROUNDS = 3
NAMES = ["Mary", "John", "Alice", "Tom", "Sarah"]
PLACES = ["store", "park", "school", "office", "station"]
PROMPTS = [
    f"When {first} and {second} went to the {place}, {second} gave a drink to"
    for (first, second), place in itertools.product(itertools.permutations(NAMES, 2), PLACES)
]


@torch.inference_mode()
def plain(model, tokenizer, texts):
    passes = (model(**tokenizer(text, return_tensors="pt")).logits[0] for text in texts)
    return [logits.softmax(-1).topk(5).indices[-1, 0].item() for logits in passes]


def ours(model, tokenizer, texts):
    """It starts from the same model in memory, so the time includes copying and checking its head."""
    results = tokenfields.explain(model, texts, tokenizer=tokenizer)
    assert all(position.path for result in results for position in result.positions)
    return [result.positions[-1].winner for result in results]


def compared(name, target, *work):
    times = {plain: [], ours: []}
    for _ in range(ROUNDS):
        winners = []
        for function, seconds in times.items():
            started = time.perf_counter()
            winners.append(function(*work))
            seconds.append(time.perf_counter() - started)
        assert winners[0] == winners[1]
    return row(name, median(times[ours]), median(times[plain]), "s", target)


def run():
    warnings.simplefilter("ignore")
    rows = []
    for name in ("openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"):
        model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype="float32")
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        rows.append(compared(f"100 short prompts, {name}", "2×", model, tokenizer, PROMPTS))
    # Two layers leave nearly all the work to the head, which is the hardest case.
    torch.manual_seed(0)
    sizes = {"vocab_size": 150_000, "hidden_size": 2048, "intermediate_size": 5632, "num_hidden_layers": 2}
    model = transformers.LlamaForCausalLM(transformers.LlamaConfig(**sizes)).eval()
    # No word comes twice, since positions with the same winner share some of their work.
    words = sorted(word[1:] for word in tokenizer.get_vocab() if re.fullmatch("Ġ[a-z]{4,}", word))
    text = "".join(f" {word}" for word in words[:512])
    assert len(tokenizer(text)["input_ids"]) == 512
    return [*rows, compared("512 tokens with a head of 150,000 × 2,048", "3×", model, tokenizer, [text])]
