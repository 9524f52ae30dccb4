"""Fix a model's gauge: write the copy, check it in float32, and measure what half precision does to both."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tokenfields import versions
from tokenfields.errors import Message, Option, TokenfieldsError, published
from tokenfields.models.comparing.centring import Centring
from tokenfields.models.comparing.gauge_record import GaugeRecord, Half, card_lines, verdict
from tokenfields.models.comparing.pair import gguf_head, open_in
from tokenfields.models.comparing.tally import Tally, run
from tokenfields.models.comparing.text import ComparedText
from tokenfields.models.model import CausalModel, StoredModel
from tokenfields.models.running.faults import NotFiniteError
from tokenfields.models.running.placement import Placement
from tokenfields.models.saving.card import write_card
from tokenfields.models.saving.original import refuse_own_folder, stored_checkpoint
from tokenfields.models.sources.checkpoint import Checkpoint
from tokenfields.models.sources.files import Folder
from tokenfields.output.staging import ResultFolder, writing_to
from tokenfields.progress import bar, step

RECORD_FILE = "gauge.json"
#: A probability may move by this share of the largest logit plus one, which is 32 of float32's steps there.
_AGREEMENT = 2.0**-18


@dataclass(frozen=True, eq=False)
class FixedModel:
    """What `fix_gauge` wrote.

    Attributes:
        report: the contents of `gauge.json`. Its `helps` and `verdict` say whether to use the copy.
        warnings: what to be careful of. Unlike those in the report, they may name local files.
    """

    folder: Path
    report: GaugeRecord
    warnings: Sequence[str | Message]


def fix_gauge(
    model: object,
    out: str | Path,
    *,
    text: Sequence[str | Path] = (),
    states: int | None = None,
    **opening: Any,
) -> FixedModel:
    """Write a copy whose head has its mean row subtracted, into the folder `out`, whole or not at all.

    Args:
        model: anything that `open_model` takes and that can be run, except GGUF. It is never changed.
        text, states: the text on which both are measured, as for `compare`.
        opening: options of `open_model`, such as `tokenizer` and `device`.

    Raises:
        TokenfieldsError: for a soft-capped model, or if the copy's float32 probabilities differ.
    """
    if opening.pop("dtype", None) is not None:
        refusal = "{dtype} does not apply: the model is run in float32, in bfloat16 and in float16."
        raise TokenfieldsError(Message(refusal, dtype=Option("dtype")))
    compared, output = ComparedText(text, states), ResultFolder(out, "fix-gauge", exclusive=True)
    original = open_in(model, None, "float32", opening)
    _refuse_unfixable(original)
    refuse_own_folder(original, output.folder)
    with output.locked():
        output.check()
        compared.prepare(original)
        stored = stored_checkpoint(original, output)
        centring = Centring(original, stored)
        with step("Loading the model"):
            is_exact = isinstance(original, StoredModel) and original.target.dtype == "float32"
            exact = original if is_exact else original.in_precision("float32")
            device = exact.body.placed.device
        with step("Writing"), writing_to(output.folder):
            centring.write(output.new)
        written = Checkpoint(Folder(output.new), replace(original.by_hand, head_tensor=centring.head_tensor))
        fixed = StoredModel(
            written, Placement(device=exact.placement.device, dtype="float32"), exact.tokenizer
        )
        positions, change = _check(exact, fixed, compared)
        fixed.unload()
        halves, perplexity = _halves(exact, fixed, compared)
        helps, words = verdict(halves)
        warnings = [*exact.notes, *compared.notes]
        record: GaugeRecord = {
            "format": versions.GAUGE,
            "model": original.name,
            "device": device,
            "text": compared.description,
            "positions": compared.count,
            "float32": {
                "positions": positions,
                "largest_probability_change": change,
                "perplexity": perplexity,
            },
            "bfloat16": halves["bfloat16"],
            "float16": halves["float16"],
            "helps": helps,
            "verdict": words,
            "untied": centring.untied,
            "bytes": [stored.weights.size(), written.weights.size()],
            "warnings": [],
        }
        with writing_to(output.folder):
            warnings += write_card(original, card_lines(record), output.new)
            record["warnings"] = list(map(published, warnings))
            (output.new / RECORD_FILE).write_text(json.dumps(record, indent=1) + "\n")
        output.commit()
    return FixedModel(output.folder, record, warnings)


def _refuse_unfixable(model: CausalModel) -> None:
    if gguf_head(model):
        raise TokenfieldsError(
            f"{model.name} is a GGUF file, whose rows may have been rounded already. Fix the model that it "
            "was converted from, and convert the result."
        )
    if (cap := model.checkpoint.layout.softcap) is not None:
        raise TokenfieldsError(
            f"{model.name} has a soft cap of {cap:g} on its logits, so its gauge is not free: subtracting "
            "the mean row would change its probabilities."
        )


def _check(exact: CausalModel, fixed: CausalModel, text: ComparedText) -> tuple[int, float]:
    """Return how many positions were checked, and the largest change of any probability there."""
    window = next(text.windows())
    with step("Checking float32"):
        before, after = (run(model, window).logits for model in (exact, fixed))
    change = float((before.softmax(-1) - after.to(before.device).softmax(-1)).abs().max())
    if not change <= _AGREEMENT * (1 + float(before[before > -1e4].abs().max())):
        raise TokenfieldsError(
            f"With its mean row subtracted, a probability changes by {change:.3g} in float32, so this "
            "model's gauge is not free. Nothing was written."
        )
    return len(before), change


def _halves(exact: CausalModel, fixed: CausalModel, text: ComparedText) -> tuple[dict[str, Half], float]:
    """Measure both models in each half precision. Returns the reference's perplexity too.

    Two half-precision copies are loaded at a time, so that this takes no more memory than the check did.
    """
    halves: dict[str, Half] = {}
    for dtype in ("bfloat16", "float16"):
        models, own = [exact.in_precision(dtype), fixed.in_precision(dtype)], Tally()
        tallies = {0: Tally(), 1: Tally()}
        with bar(f"Measuring {dtype}", text.count) as show:
            for window in text.windows():
                reference = run(exact, window)
                own.add(reference, reference, window.targets)
                for index in list(tallies):
                    try:
                        tallies[index].add(reference, run(models[index], window), window.targets)
                    except NotFiniteError:
                        del tallies[index]
                show(own.positions)
        before, after = (tallies[index].distance if index in tallies else None for index in (0, 1))
        halves[dtype] = {"before": before, "after": after}
        for model in models:
            model.unload()
    return halves, own.perplexities[0]
