"""Choose the tokens that stay."""

from collections.abc import Sequence

import numpy as np

from tokenfields.errors import Message, Option, TokenfieldsError
from tokenfields.geometry.arrays import Bools, Floats, Ints
from tokenfields.head.stored import Stored
from tokenfields.models import ranking
from tokenfields.models.corpus.chats import ChatTemplate
from tokenfields.models.model import CausalModel
from tokenfields.models.pruning.closure import take_by_worth, take_in_order
from tokenfields.models.pruning.writer import Writer
from tokenfields.models.states.calibration_text import CalibrationText
from tokenfields.models.states.measuring import counts_and_mass, uniform_wins

#: The default criterion. The others are those that `analyze` has too.
WITH_PRIOR = "mass+prior"
CRITERIA = (WITH_PRIOR, *ranking.CRITERIA)
#: No model reads the prompts, so they can come from about ten times as much text as the states.
_CHARACTERS_A_STATE = 40


class Selection:
    """Which tokens may stay and which must. With no `writer` the result is a draft vocabulary.

    Attributes:
        needed: the rows that stay whatever their rank.
        least, most: the fewest and the most tokens that can stay.
        seen: how many states ranked them.
    """

    def __init__(
        self, model: CausalModel, writer: Writer | None, by: str, words: Sequence[str | int]
    ) -> None:
        self._model, self._writer, self._by, self.seen = model, writer, by, 0
        self._basic = writer.needed if writer else ranking.protected(model.tokens)
        self._usable: Bools = writer.usable if writer else np.array(model.tokens.kinds) != "padding"
        wanted = [token for word in words for token in self._ids_of(word)]
        if writer and by == WITH_PRIOR:
            texts = ChatTemplate(model.tokenizer).own_words()
            wanted += [token for text in texts for token in model.encoder.encode(text)]
        marked = writer.with_ancestors(wanted) if writer else np.isin(np.arange(model.head.rows), wanted)
        self.needed: Bools = self._basic | marked
        self.least, self.most = int(self.needed.sum()), int((self._usable | self.needed).sum())

    def _ids_of(self, word: str | int) -> list[int]:
        if isinstance(word, str):
            return [token for text in (word, f" {word}") for token in self._model.encoder.encode(text)]
        if isinstance(word, int | np.integer) and 0 <= word < len(self._usable) and self._usable[word]:
            return [int(word)]
        refusal = "{keep_words} takes words and tokens' ids, and {word!r} is neither."
        raise TokenfieldsError(Message(refusal, word=word))

    def count(self, keep: str | int) -> int:
        """Return how many tokens a size such as 25% asks for."""
        if (count := ranking.keep_count(keep, self._model.tokens)) < self.least:
            refusal = (
                "{asked} is fewer than the {least:,} tokens that must stay: the special ones, those that "
                "spell any text, and any of a chat template or of {keep_words}."
            )
            raise TokenfieldsError(Message(refusal, asked=Option("keep", str(keep)), least=self.least))
        return min(count, self.most)

    def rank(self, text: CalibrationText, seed: int) -> None:
        """Measure only what the criterion needs. Only sums are kept, so memory does not grow."""
        model, criterion = self._model, ranking.criterion("mass" if self._by == WITH_PRIOR else self._by)
        known = ranking.Measured(model.head, seed)
        if criterion.needs == "states":
            batches = (states for _, states in text.states(held_out=False))
            counts, mass = counts_and_mass(model.points, batches, text.per_half)
            known, self.seen = known._replace(counts=counts, mass=mass), int(counts.sum())
        elif criterion.needs == "text":
            frequency = np.zeros(model.head.rows, np.intp)
            for window in text.windows(held_out=False):
                np.add.at(frequency, window.targets, 1)
            known, self.seen = known._replace(frequency=frequency), int(frequency.sum())
        elif criterion.needs == "uniform states":
            known = known._replace(wins=uniform_wins(model.points, None, seed))
        self._scores, self._is_additive = np.asarray(criterion.score(known)), criterion.additive
        if self._by == WITH_PRIOR:
            # A draft only writes. The full model does its reading.
            prompts = text.prompts(False, _CHARACTERS_A_STATE * text.per_half) if self._writer else ()
            ids = np.array([token for each in prompts for token in model.encoder.encode(each)], np.intp)
            read = np.bincount(ids, minlength=model.head.rows) / max(len(ids), 1)
            self._scores = np.maximum(self._scores + read, _prior(self._usable & ~self._basic))

    def best(self, count: int) -> Ints:
        """Return the ids that stay, ascending, once they have been ranked."""
        return self._taken(self._scores, self._is_additive, self.needed, count)

    def lowest(self, count: int) -> Ints:
        """Return the baseline: the ids that would stay by the criterion `ids`."""
        return self._taken(-np.arange(len(self.needed)), False, self._basic, count)

    def _taken(self, scores: Stored, is_additive: bool, needed: Bools, count: int) -> Ints:
        if self._writer is None:
            return ranking.choose(scores, count, self._model.tokens, needed)
        take = take_by_worth if is_additive else take_in_order
        return np.flatnonzero(take(scores, self._usable, self._writer.parents, needed, count))


def _prior(is_ranked: Bools) -> Floats:
    """Return the least that each token is taken to be worth. A tokenizer lists common tokens first.

    Half a share is dealt out by Zipf's law, and a quarter evenly. With the even part, a token with a high id
    needs real evidence to take the place of one with a low id, however many stay.
    """
    zipf = is_ranked / (np.cumsum(is_ranked) + 10.0)
    prior: Floats = zipf / (2 * zipf.sum() or 1) + is_ranked / (4 * len(is_ranked))
    return prior
