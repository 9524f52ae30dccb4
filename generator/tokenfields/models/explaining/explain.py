"""Why a model chose each token of a text, and how close it was."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass

from tokenfields import versions
from tokenfields.errors import Message
from tokenfields.formats.explanation import StoredExplanation
from tokenfields.formats.position_link import position_link, rounded
from tokenfields.formats.report import Position
from tokenfields.models.explaining.positions import explained_positions
from tokenfields.models.explaining.sequence import TokenSequence
from tokenfields.progress import bar

#: Up to this many positions take too little time to be worth a progress bar.
_QUICK = 100


@dataclass(frozen=True, eq=False)
class Findings:
    """`positions` are in full precision, and `stored` is what a page holds."""

    positions: Sequence[Position]
    stored: StoredExplanation
    notes: Sequence[str | Message]
    device: str
    dtype: str | None


def explain_sequence(sequence: TokenSequence, address: str = "") -> Findings:
    """Explain every position. `address` is that of a hosted page, for the links."""
    model, found = sequence.model, []
    with (
        bar("Cutting the slices", len(sequence.ids)) if len(sequence.ids) > _QUICK else nullcontext() as show
    ):
        for each in explained_positions(sequence):
            found.append(each)
            if show:
                show(len(found))
    head = model.head
    stored: StoredExplanation = {
        "explanation": 1,
        "model": model.name,
        "size": head.rows,
        "dimension": head.dimension,
        "beta": rounded([head.beta])[0],
        "positions": [each.stored for each in found],
    }
    if head.softcap is not None:
        stored["cap"] = head.softcap
    if sequence.given < len(found):
        stored["written"] = sequence.given
    if sequence.message is not None:
        stored["explanation"], stored["message"] = versions.EXPLANATION, list(sequence.message)
    if address:
        stored["address"] = address
    for at, each in enumerate(found):
        each.exact["link"] = position_link(stored, at, each.fields)
    positions = [each.exact for each in found]
    return Findings(
        positions, stored, [*model.notes, *_departure(sequence, positions)], model.device, model.dtype
    )


def _departure(sequence: TokenSequence, positions: Sequence[Position]) -> Iterator[str]:
    """Say why the model wrote another token than the greedy one, if it did."""
    written = range(sequence.given - 1, len(positions) - 1)
    if places := [str(at) for at in written if positions[at]["winner"] != positions[at + 1]["id"]]:
        yield (
            f"At position {', '.join(places[:8])}{' and others' if len(places) > 8 else ''}, the model "
            "wrote another token than the exact head's greedy one. It writes from logits that are rounded to "
            "its dtype, and under its own generation settings, such as a repetition penalty."
        )
