"""The letter model's two heads as vocabularies: the narrow one's whole sphere, and slices of the wide one."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tokenfields.explorer.subjects.names import NARROW_HEAD, WIDE_HEAD
from tokenfields.formats.source import Source, as_stored
from tokenfields.geometry import pruning
from tokenfields.geometry.arrays import Floats, Ints, unit
from tokenfields.geometry.cells import colouring
from tokenfields.geometry.sphere import to_degrees
from tokenfields.geometry.vocabulary import Vocabulary
from tokenfields.head.head import Head
from tokenfields.head.points import Points
from tokenfields.head.slices import through_borders
from tokenfields.letters.alphabet import read
from tokenfields.letters.decoding import Decoder, Walk, Walker
from tokenfields.letters.model import HeadName
from tokenfields.letters.stored import TrainedLetters, read_letters


@dataclass(frozen=True, eq=False, kw_only=True)
class LetterSource(Source):
    """A head with its final weights. The wide one's `rows` cannot be drawn until `sliced` has cut them.

    Attributes:
        walker: caches the last text's states. Both heads share it.
        colours: each letter's preferred colour, in either head and at any moment of training.
    """

    trained: TrainedLetters
    head: HeadName
    colours: Ints
    walker: Walker = field(repr=False)

    def walk(self, text: str, head: HeadName | None = None) -> Walk:
        return self.walker.walk(read(self.trained.model.alphabet, text), head or self.head)

    def decoder(self, head: HeadName | None = None) -> Decoder:
        """Return a decoder for a head as it was trained, at its own β."""
        model, head = self.trained.model, head or self.head
        everyone = np.arange(len(model.alphabet))
        return Decoder(model, head, model.points(head), everyone, math.sqrt(len(model.gain(head))))

    def at_snapshot(self, number: int) -> Source:
        gain, rows, states = self.trained.snapshots[number]
        return replace(self, gain=gain, rows=rows, states=as_stored(states))

    def among(self, kept: Ints) -> Points:
        """Return the points of the wide head's kept letters, whose borders a slice can go through."""
        return Points(Head(self.rows[kept], gain=self.gain))

    def sliced(self, rivals: Points, state: Floats) -> Source:
        """Slice the wide head through a unit state, which lands at (1, 0, 0), and its two nearest borders."""
        basis = through_borders(rivals, "", state, "").basis
        rows = self.trained.model.points(self.head) @ basis.T
        return replace(self, rows=rows, gain=None, axes=math.sqrt(len(state)) * basis)


def letter_sources(data: bytes) -> dict[str, LetterSource]:
    """Make both heads' vocabularies from the bytes of `model.npz`, keyed by their names in links."""
    trained = read_letters(data)
    model, walker = trained.model, Walker(trained.model)
    narrow = Vocabulary.from_rows(model.rows("narrow"), model.gain("narrow"))
    preferred = colouring.spread_out(unit(narrow.points), np.zeros(len(narrow)))
    colours = colouring.settle(preferred, narrow.cells, trained.scores["calmass"])

    def source(
        head: HeadName, title: str, summary: str, defaults: dict[str, Any], **more: Any
    ) -> LetterSource:
        gain = model.gain(head)
        return LetterSource(
            f"Letter model: {title}, d = {len(gain)}",
            f"{len(model.alphabet)} letters, {summary}",
            model.rows(head),
            list(model.alphabet),
            gain,
            defaults={"text": trained.example, "beta": math.sqrt(len(gain)), "section": "type"} | defaults,
            trained=trained,
            head=head,
            colours=colours,
            walker=walker,
            **more,
        )

    middle = to_degrees(trained.states.mean(axis=0)[None])[0].round().tolist()
    return {
        NARROW_HEAD: source(
            "narrow",
            "its whole sphere",
            "on the whole sphere of a trained model",
            {"states": "real", "calib": len(trained.states) // 2, "view": [angle + 0.0 for angle in middle]},
            states=as_stored(trained.states),
        ),
        WIDE_HEAD: source(
            "wide",
            "its wide head",
            "on the exact slice through the current state and its two nearest borders",
            {"view": [0.0, 0.0], "zoom": 1.5, "eps": 2.0, "by": "calmass"},
            rankings=_rankings(trained),
        ),
    }


def _rankings(trained: TrainedLetters) -> dict[str, Ints]:
    """Rank the wide head's letters by each criterion, in its full dimension."""
    head = Head(trained.model.rows("wide"), gain=trained.model.gain("wide"))
    scores = {"scale": head.scales, "naive": head.naive_norms, "mass": trained.scores["calmass"]}
    return {
        by: pruning.removal_order(values, head.scales) for by, values in {**scores, **trained.scores}.items()
    }
