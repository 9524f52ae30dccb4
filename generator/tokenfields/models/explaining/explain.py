"""Why a model chose each token of a text, and how close it was."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from functools import cached_property, partial

import numpy as np

from tokenfields.errors import Message
from tokenfields.explorer.texts.path_view import path_view
from tokenfields.explorer.texts.text_shapes import PathView
from tokenfields.formats.explanation import StoredExplanation, versioned
from tokenfields.formats.paths import layers_of
from tokenfields.formats.position_link import position_link, rounded
from tokenfields.formats.report import Position
from tokenfields.models.explaining.fields import PositionFields
from tokenfields.models.explaining.sequence import TokenSequence
from tokenfields.models.explaining.slicer import QUICK, Slicer
from tokenfields.positions.choices import choices
from tokenfields.positions.rivals import quoted
from tokenfields.progress import bar


class Findings:
    """An explained text. Its numbers are ready, and its slices are cut when they are first needed.

    Attributes:
        numbers: the positions, in full precision and without links.
        positions: the same as users get them.
        at: the position that was asked about, or else the last.
        outline: what a page holds, but for the positions.
        labels: all the text, as `labels_of` lists it.
    """

    def __init__(self, sequence: TokenSequence, address: str = "", with_progress: bool = False) -> None:
        """Explain every position. `address` is that of a hosted page, for the links."""
        model, count = sequence.model, len(sequence.reading.ids)
        self.at = count - 1 if sequence.at is None else sequence.at
        with (
            bar("Scoring the positions", count) if with_progress and count > QUICK else nullcontext() as show
        ):
            named, report = {self.at: sequence.versus}, show or (lambda done: None)
            self.numbers = found = choices(model.scorer, sequence.reading, sequence.label, named, report)
        self.outline = _outline(sequence, found, address)
        self.labels = ["", *(position["token"] for position in found), "", ""]
        self._slicer = Slicer(sequence, found)
        link = partial(_link, self.outline, self.labels, self._slicer)
        self.positions = [PositionFields(each, partial(link, at)) for at, each in enumerate(found)]
        self.device, self.dtype = model.device, model.dtype
        self.notes = [*model.notes, *_departure(sequence, found), *_on_rivals(sequence, found, self.at)]

    def path_view(self) -> PathView | None:
        """Return the path of the position that was asked about, as it is shown."""
        at, path = self.at, self.numbers[self.at]["path"]
        return path and path_view(path, self.labels, at, self.numbers[at]["rival"])

    @cached_property
    def stored(self) -> StoredExplanation:
        """What a page holds."""
        return self.outline | {"positions": [each.stored for each in self._slicer.all()]}

    def alone(self, at: int) -> StoredExplanation:
        """Return a text that has only this position, for a picture of it."""
        return self.outline | {"positions": [self._slicer.one(at).stored]}


def _link(outline: StoredExplanation, labels: list[str], slicer: Slicer, at: int) -> str:
    position, fields = slicer.one(at)
    return position_link(outline, labels, at, position, fields)


def _outline(sequence: TokenSequence, positions: list[Position], address: str) -> StoredExplanation:
    head = sequence.model.head
    text: StoredExplanation = {
        "explanation": 1,
        "model": sequence.model.name,
        "size": head.rows,
        "dimension": head.dimension,
        "beta": rounded([head.beta])[0],
        "positions": [],
    }
    if head.softcap is not None:
        text["cap"] = head.softcap
    if sequence.given < len(positions):
        text["written"] = sequence.given
    if sequence.message is not None:
        text["message"] = list(sequence.message)
    if address:
        text["address"] = address
    if path := positions[0]["path"]:
        text["layers"] = layers_of(path)
    if sequence.at is not None:
        text["asked"] = sequence.at
    return versioned(text)


def _departure(sequence: TokenSequence, positions: Sequence[Position]) -> Iterator[str]:
    """Say why the model wrote another token than the greedy one, if it did."""
    written = range(sequence.given - 1, len(positions) - 1)
    if places := [str(at) for at in written if positions[at]["winner"] != positions[at + 1]["id"]]:
        yield (
            f"At position {', '.join(places[:8])}{' and others' if len(places) > 8 else ''}, the model "
            "wrote another token than the exact head's greedy one. It writes from logits that are rounded to "
            "its dtype, and under its own generation settings, such as a repetition penalty."
        )


def _on_rivals(sequence: TokenSequence, positions: Sequence[Position], at: int) -> Iterator[str | Message]:
    """Say where the path is not the one that the user may have had in mind."""
    position, head = positions[at], sequence.model.head
    if sequence.versus and position["path"] is None:
        yield Message("This model has no single residual stream, so there is no path against {versus}.")
        return
    if position["winner"] in sequence.versus:
        yield (
            f"The rival {quoted(position['winner_token'])} is the model's own pick at position {at}, so the "
            "likeliest other token takes its place."
        )
    for bare, spaced in sequence.spaced.items():
        state = head.normalise(sequence.reading.hidden[at : at + 1])[0]
        scores = head.fold(ids := np.array([bare, spaced])) @ state + head.bias[ids]
        if scores[1] > scores[0]:
            yield (
                f"The rival {quoted(sequence.label(bare))} has no leading space. You may mean "
                f"{quoted(sequence.label(spaced))}, which is another token and is likelier here."
            )
