"""The live model as an entry of the page's library."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tokenfields.formats.source import Source
from tokenfields.geometry.arrays import Floats
from tokenfields.geometry.toy import streams
from tokenfields.head.slices import orthonormal
from tokenfields.transformer.model import LiveModel


@dataclass(frozen=True, eq=False, kw_only=True)
class LiveSource(Source):
    """It has no rows, since each position has its own slice. `name` and `revision` are as in a link."""

    model: LiveModel
    name: str
    revision: str

    @staticmethod
    def of(model: LiveModel, name: str, revision: str) -> "LiveSource":
        head = model.head
        summary = f"{head.rows:,} tokens in {head.dimension:,} dimensions, sliced through each state"
        title, labels = name.rpartition("/")[2], model.tokenizer.labels
        return LiveSource(
            title,
            summary,
            np.zeros((0, 3)),
            labels,
            axes=np.zeros((3, 0)),
            model=model,
            name=name,
            revision=revision,
        )

    @cached_property
    def shift_axes(self) -> Floats:
        """The three directions in which the gauge can shift the stored rows. The first is their mean's."""
        others = streams.normal(0, "shift", 2 * self.model.head.dimension).reshape(2, -1)
        return orthonormal([self.model.mean_row, *others])
