"""The subjects whose rows are drawn just as they are stored."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

from tokenfields.explorer.subjects.subject import SLICE, SPHERE, Subject

if TYPE_CHECKING:
    from tokenfields.explorer.subjects.offer import Offer


class OwnTable(Subject):
    """A reader's own rows, to which more files can add labels and hidden states."""

    kind = "table"
    offer: ClassVar[Offer] = {**SPHERE, "controls": [*SPHERE["controls"], "files"]}


class WholeSphere(Subject):
    """A real model that is so narrow that the globe shows all of its states."""

    kind = "sphere"
    offer: ClassVar[Offer] = SPHERE


class ModelSlice(Subject):
    """An exact slice of a real model. It is pruned by the rankings made in the model's full dimension."""

    kind = "slice"
    offer: ClassVar[Offer] = SLICE
