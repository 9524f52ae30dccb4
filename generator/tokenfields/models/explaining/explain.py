"""Why a model chose each token of a text, and how close it was."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass

from tokenfields import versions
from tokenfields.errors import Message
from tokenfields.formats.explanation import StoredExplanation
from tokenfields.formats.position_link import position_link, rounded
from tokenfields.formats.report import Position
from tokenfields.models.explaining.passage import Passage
from tokenfields.models.explaining.positions import explained_positions
from tokenfields.progress import bar

#: Up to this many positions take too little time to be worth a progress bar.
_QUICK = 100


@dataclass(frozen=True, eq=False)
class Findings:
    """`positions` are in full precision, and `stored` is what a page holds."""

    positions: Sequence[Position]
    stored: StoredExplanation
    notes: Sequence[str | Message]


def explain_passage(passage: Passage, address: str = "") -> Findings:
    """`address` is that of a hosted page, for the links."""
    checkpoint, found = passage.checkpoint, []
    with bar("Cutting the slices", len(passage.ids)) if len(passage.ids) > _QUICK else nullcontext() as show:
        for each in explained_positions(passage):
            found.append(each)
            if show:
                show(len(found))
    head = checkpoint.head
    stored: StoredExplanation = {
        "explanation": versions.EXPLANATION,
        "model": checkpoint.name,
        "size": head.rows,
        "dimension": head.dimension,
        "beta": rounded([head.beta])[0],
        "positions": [each.stored for each in found],
    }
    if head.softcap is not None:
        stored["cap"] = head.softcap
    if passage.given < len(found):
        stored["written"] = passage.given
    if address:
        stored["address"] = address
    for at, each in enumerate(found):
        each.exact["link"] = position_link(stored, at, each.fields)
    return Findings([each.exact for each in found], stored, checkpoint.notes)
