"""Regenerate the analysis and the explained text that ship in the page. `make bundled-model` runs this."""

import json
import math
import shutil
import sys
import tempfile
from pathlib import Path

from rich.console import Console

from tokenfields import AnalysisOptions, analyze, explain
from tokenfields.cli.model_summary import print_summary
from tokenfields.explorer.files.library import BUNDLED_MODEL, BUNDLED_TEXT
from tokenfields.formats.analysis import ARRAYS_FILE, MANIFEST_FILE
from tokenfields.formats.explanation import StoredExplanation

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
REVISION = "12fd25f77366fa6b3b4b768ec3050bf629380bac"
TEXT = (
    "The capital of Australia is Canberra, although most people think that it is Sydney. The city was built"
)


def explained_text() -> StoredExplanation:
    """Explain the text, with Sydney as Canberra's rival. It opens on a close call, as any other text does."""
    stored = explain(MODEL, TEXT, continue_by=8, versus=" Sydney", at=4, revision=REVISION).stored
    del stored["asked"]
    return stored


if __name__ == "__main__":
    BUNDLED_TEXT.write_text(json.dumps(explained_text(), separators=(",", ":")) + "\n")
    analysis = analyze(MODEL, AnalysisOptions(revision=REVISION, time_budget=math.inf))
    if analysis.left_out:
        sys.exit(" ".join(["The bundled analysis was not replaced.", *map(str, analysis.left_out)]))
    with tempfile.TemporaryDirectory() as scratch:
        analysis.save(scratch)
        for name in (MANIFEST_FILE, ARRAYS_FILE):
            shutil.copyfile(Path(scratch, name), BUNDLED_MODEL / name)
    print_summary(analysis.manifest(), Console())
