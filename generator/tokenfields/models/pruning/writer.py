"""What the writers of a pruned model share, whether it is a checkpoint or a GGUF file."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from tokenfields.geometry.arrays import Bools, Ints
from tokenfields.models.pruning.closure import with_ancestors
from tokenfields.models.pruning.tokenizer import TokenizerFile
from tokenfields.models.sources.files import ModelFiles


class Writer(ABC):
    """Making one refuses all that it can before the model is run. `named` are ids that its settings hold.

    Attributes:
        parents: for each row, the two tokens from which BPE makes it, or -1.
        needed: the rows that must stay, with their ancestors.
        usable: the rows that may stay, which padding may not.
    """

    def __init__(self, tokenizer: TokenizerFile, rows: int, named: Iterable[int | None]) -> None:
        self.tokenizer, self._rows, self.parents = tokenizer, rows, tokenizer.parents(rows)
        self.needed = self.with_ancestors([*named, *tokenizer.needed])
        self.usable: Bools = self.needed | np.isin(np.arange(rows), list(tokenizer.pieces))

    def with_ancestors(self, tokens: Iterable[int | None]) -> Bools:
        """Mark those of the tokens that have rows, and all that they are made from."""
        marked = np.zeros(self._rows, dtype=bool)
        wanted = [token for token in tokens if token is not None and 0 <= token < self._rows]
        marked[list(with_ancestors(wanted, self.parents, marked))] = True
        return marked

    def new_ids(self, kept: Ints) -> dict[int, int]:
        """Map old ids to new ones. Tokens that the tokenizer needs past the head's last row stay past it."""
        beyond = sorted(token for token in self.tokenizer.needed if token >= self._rows)
        return {token: new for new, token in enumerate([*kept.tolist(), *beyond])}

    @abstractmethod
    def prepare(self, count: int) -> None:
        """Get ready to write this many tokens, or refuse if the model cannot have that number."""

    @abstractmethod
    def write(self, kept: Ints, folder: Path) -> None:
        """Write the pruned model into an empty folder."""

    @abstractmethod
    def written(self, folder: Path) -> ModelFiles:
        """Open what was written."""
