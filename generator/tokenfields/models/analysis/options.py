"""What the user can ask of a real model's analysis."""

from dataclasses import dataclass
from typing import Any

from tokenfields.errors import Message, Option
from tokenfields.models import ranking
from tokenfields.models.running.placement import Placement
from tokenfields.models.sources.layout import Layout
from tokenfields.models.states.options import StateOptions, refuse_any


@dataclass(frozen=True, kw_only=True)
class AnalysisOptions(StateOptions, Placement, Layout):
    """One field for each option of `tokenfields analyze` on a real model.

    `StateOptions` has those about hidden states, `Placement` those that say where the model runs, and
    `Layout` those that describe a head by hand.

    Attributes:
        area_samples: how many uniform states estimate area. By default, fewer for a larger head.
        keep: the ids to keep, as a share such as "25%" or a count such as 32000.
        by: the criterion that ranks them. By default mass or, with no hidden states, the lowest ids.
        protect: whether special and byte-level tokens are always kept.
        time_budget: the seconds that the search for proofs may take.
        revision: a Hub model's branch, tag or commit.
    """

    area_samples: int | None = None
    keep: str | int | None = None
    by: str | None = None
    protect: bool = True
    time_budget: float = 600.0
    revision: str | None = None

    def __post_init__(self) -> None:
        StateOptions.__post_init__(self)
        Placement.__post_init__(self)
        samples, needs = self.area_samples, self.by is not None and ranking.criterion(self.by).needs
        refuse_any(
            (samples is not None and samples < 1, Message("{area_samples} must be at least 1.")),
            (
                self.by and self.keep is None,
                Message("{by} chooses the ranking for {keep}, which is missing."),
            ),
            (
                needs == "text" and self.hidden,
                Message("{by} counts a text's tokens, and {hidden} has none.", by=Option("by", self.by)),
            ),
            (not self.time_budget >= 0, Message("{time_budget} is in seconds and must not be negative.")),
            (self.norm not in (None, "layernorm", "rmsnorm"), Message("{norm} takes layernorm or rmsnorm.")),
        )

    def for_opening(self) -> dict[str, Any]:
        """Return the options that `open_model` takes."""
        return {"revision": self.revision, "device": self.device, "dtype": self.dtype, **self.given()}
