"""What the user can ask of pruning."""

from dataclasses import dataclass

from tokenfields.errors import Message
from tokenfields.models.states.options import StateOptions, refuse_any

#: Those of an analysis, less uniform area, which needs sampling.
PRUNING_CRITERIA = ("mass", "frequency", "counts", "ids", "scale", "naive", "random")


@dataclass(frozen=True, kw_only=True)
class PruningOptions(StateOptions):
    """`prune_model` describes these."""

    keep: str | int
    by: str = "mass"
    draft: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        names = ", ".join(PRUNING_CRITERIA)
        refuse_any((self.by not in PRUNING_CRITERIA, Message("{by} takes one of {names}.", names=names)))
