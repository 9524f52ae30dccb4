"""Python's heap in the built page, after each model on offer has been loaded and put through its paces.

WebAssembly's memory never shrinks, so its last size is its peak.
"""

import json

from benchmarks.harness import fresh_tab, row
from support.live_models import open_files
from support.real_models import downloaded

from tokenfields.page.story.live_models import OFFERED
from tokenfields.transformer.loading import plan

USE = [
    {"text": "When Mary and John went to the store, John gave a drink to", "versus": " John"},
    {"text": "one more word and then the " * 40, "versus": ""},
    {"prune": 0.5, "by": "scale"},
    {"by": "naive", "shift": 1, "beta": 3},
    {"text": "Hello there"},
]


def heap(name):
    folder = downloaded(name)
    weights = 4 * plan(json.loads((folder / "config.json").read_bytes()))["parameters"]
    with fresh_tab() as tab:
        open_files(tab.load(), folder)
        for settings in USE:
            tab.set(**settings)
        peak = tab.page.evaluate("tokenfields.memory()")
    return row(f"{name}, against its weights in float32", peak / 1e6, weights / 1e6, "MB", "1.3×")


def run():
    return [heap(offered["name"]) for offered in OFFERED]
