"""Compare two models on a text and on prompts."""

from collections.abc import Sequence
from typing import NamedTuple

from tokenfields import versions
from tokenfields.errors import Message, published
from tokenfields.models.comparing.advice import advise
from tokenfields.models.comparing.causes import Causes, why_no_split
from tokenfields.models.comparing.pair import gguf_head, naming
from tokenfields.models.comparing.parting import PartingSlice, find_parting, prompt_ids
from tokenfields.models.comparing.record import ComparisonRecord, Figures, Side
from tokenfields.models.comparing.tally import Tally, run
from tokenfields.models.comparing.text import ComparedText
from tokenfields.models.model import CausalModel
from tokenfields.progress import bar, step


class Compared(NamedTuple):
    """`slices` has an entry for each prompt. Unlike the record's warnings, `notes` may name local files."""

    record: ComparisonRecord
    slices: list[PartingSlice | None]
    notes: list[str | Message]


def compare_models(
    models: tuple[CausalModel, CausalModel], text: ComparedText, prompts: Sequence[str], chat: bool
) -> Compared:
    reference, other = models
    text.prepare(*models)
    starts = [prompt_ids(*models, prompt, chat) for prompt in prompts]
    with step("Loading the models"):
        sides = list(map(_side, models))
        no_split = why_no_split(reference.head, other.head)
        tally, causes = Tally(), None if no_split else Causes(*models)
    with bar("Comparing", text.count) as show:
        for window in text.windows():
            runs = run(reference, window), run(other, window)
            tally.add(*runs, window.targets)
            if causes:
                causes.add(*runs)
            show(tally.positions)
            del runs  # They hold all of a window's logits.
    partings = []
    for number, (prompt, ids) in enumerate(zip(prompts, starts, strict=True), 1):
        with step(f"Continuing prompt {number} of {len(prompts)}"):
            partings.append(find_parting(models, causes, prompt, ids))
    figures: Figures = {
        "format": versions.COMPARISON,
        "models": sides,
        "text": text.description,
        "positions": tally.positions,
        "changed": tally.distance["changed"],
        "kl": tally.distance["kl"],
        "perplexity": tally.perplexities,
        "alone": causes.alone if causes else None,
        "gauge": causes.gauge if causes else None,
        "no_split": no_split and f"These models allow no split by cause: {no_split}.",
        "prompts": [parting for parting, _ in partings],
    }
    notes = [*{str(note): note for note in (*reference.notes, *other.notes)}.values(), *text.notes]
    record: ComparisonRecord = {**figures, "advice": advise(figures), "warnings": list(map(published, notes))}
    return Compared(record, [cut for _, cut in partings], notes)


def _side(model: CausalModel) -> Side:
    with naming(model):
        device, dtype = model.body.placed
    return {"name": model.name, "device": device, "dtype": dtype, "gguf_head": gguf_head(model)}
