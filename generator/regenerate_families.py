"""Regenerate the table of architectures from tiny models. `make families` runs this.

Given model types, it measures only those and keeps the other entries.
"""

import json
import sys
import warnings
from dataclasses import asdict

from architectures.build import CAUSAL_TYPES, transformers
from architectures.describe import Entry, describe
from tokenfields.models.sources.families import TABLE_FILE, Family

_DRAFTS = "it drafts from another model's states, and may score only some of its tokens"
_CODEBOOKS = "it has a head for each of several audio codebooks"
#: These cannot be run on token ids alone, so they have no tiny model.
_NOT_RUNNABLE = {
    "gemma4_assistant": _DRAFTS,
    "gemma4_unified_assistant": _DRAFTS,
    "musicgen": _CODEBOOKS,
    "musicgen_melody": _CODEBOOKS,
}
#: The language models of these are saved under a type of their own, which transformers does not list.
TEXT_HALVES = {"emu3_text_model": "emu3", "mllama_text_model": "mllama"}
_DEFAULTS = json.loads(json.dumps(asdict(Family())))


def entry(kind: str) -> Entry:
    """Return the fields in which the architecture differs from `Family`'s defaults."""
    found = {"refusal": _NOT_RUNNABLE[kind]} if kind in _NOT_RUNNABLE else describe(kind)
    return {name: value for name, value in found.items() if value != _DEFAULTS[name]}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    transformers.logging.set_verbosity(transformers.logging.CRITICAL)
    transformers.logging.disable_progress_bar()
    table = json.loads(TABLE_FILE.read_bytes()) if sys.argv[1:] else {}
    for kind in sys.argv[1:] or [*CAUSAL_TYPES, *TEXT_HALVES]:
        print(kind, file=sys.stderr)
        table[kind] = entry(TEXT_HALVES.get(kind, kind))
    lines = (f"{json.dumps(kind)}: {json.dumps(table[kind])}" for kind in sorted(table))
    TABLE_FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
