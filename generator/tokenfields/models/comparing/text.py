"""The text on which models are compared: the user's, or the general text that comes with the package."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from tokenfields.errors import Message
from tokenfields.models.corpus.corpus import GENERAL_TEXT, Corpus
from tokenfields.models.corpus.windows import Window
from tokenfields.models.model import CausalModel
from tokenfields.models.states.options import DEFAULT_POSITIONS, refuse_any


class ComparedText:
    """Nothing is held out, since nothing is fitted. The windows are the same every time."""

    def __init__(self, text: Sequence[str | Path], states: int | None) -> None:
        refuse_any(
            (isinstance(text, str | Path), Message("{text} takes a list of files or folders.")),
            (states is not None and states < 1, Message("{states} must be at least 1.")),
        )
        self._corpus, self._asked = Corpus(text or [GENERAL_TEXT], holds_out=False), states
        self.description = self._corpus.contents if text else "The general text that comes with tokenfields."

    def prepare(self, *models: CausalModel) -> None:
        """Cut the text for these models, with the first one's tokenizer. This needs none of their weights."""
        self._encoder = replace(models[0].encoder, context=min(model.context for model in models))
        self._corpus.check(self._encoder)
        self.count = sum(len(window.targets) for window in self.windows())

    def windows(self) -> Iterator[Window]:
        found = self._corpus.windows(self._encoder, False, self._asked or DEFAULT_POSITIONS)
        return (window for _, window in found)

    @property
    def notes(self) -> list[str | Message]:
        if self._asked is None or self.count == self._asked:
            return self._corpus.notes
        short = f"The text gave only {self.count:,} of the {self._asked:,} states that were asked for."
        return [*self._corpus.notes, short]
