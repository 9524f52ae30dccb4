"""The text that a model is calibrated on, and the text that is held out to score the result."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from tokenfields.errors import Message
from tokenfields.geometry.arrays import Ints
from tokenfields.head.stored import Singles
from tokenfields.models.corpus.corpus import Corpus
from tokenfields.models.corpus.windows import Excerpt, Fitted, Window, fitted, most_tokens
from tokenfields.models.model import CausalModel
from tokenfields.models.running.generation import Sampler
from tokenfields.models.states.options import DEFAULT_STATES, StateOptions

_LENGTH = 128
_BATCH = 80


class CalibrationText:
    """The `corpus` or, with none, text that the model samples with `options.seed`.

    Each half is made lazily, and is the same every time. It has `per_half` states that count, or all
    there are.
    """

    def __init__(self, model: CausalModel, options: StateOptions, corpus: Corpus | None) -> None:
        self._model, self.per_half = model, (options.states or DEFAULT_STATES) // 2
        self._text = corpus or SampledText(model, self.per_half, options.seed)
        #: How many states there were, in each half that has been gone through.
        self._found: dict[bool, int] = {}

    def windows(self, held_out: bool) -> Iterator[Window]:
        return (window for window, _ in self._windows(held_out, lambda _: None))

    def states(
        self, held_out: bool, tick: Callable[[int], None] = lambda _: None
    ) -> Iterator[tuple[Window, Singles]]:
        """Yield each window with its states that count. Text that is being sampled is not read again.

        `tick` is told how many more states have been made.
        """
        for window, states in self._windows(held_out, tick):
            if states is None:
                states = self._model.body.read(window.ids[:-1])[window.counted[:-1]]
                tick(len(states))
            yield window, states

    def excerpts(self, held_out: bool) -> Iterator[Excerpt]:
        """Yield the text of the windows. Each excerpt takes at most half of the model's context."""
        if isinstance(self._text, Corpus):
            yield from (excerpt for excerpt, _ in self._from_corpus(self._text, held_out))
            return
        tokenizer = self._model.encoder.tokenizer
        for window in self.windows(held_out):
            known = [token for token in window.targets.tolist() if token < len(tokenizer)]
            text = tokenizer.decode(known, clean_up_tokenization_spaces=False)
            yield from (excerpt for excerpt, _ in fitted(self._model.encoder, text))

    def prompts(self, held_out: bool, size: int) -> Iterator[str]:
        """Yield what the model reads and does not write, in about `size` characters of a half's chats."""
        for chunk in self._text.chunks(held_out) if isinstance(self._text, Corpus) else ():
            texts = [] if isinstance(chunk, str) else chunk.prompts()
            yield from texts
            if (size := size - sum(map(len, texts)) - min(len(chunk), 1000)) <= 0:
                return

    @property
    def source(self) -> str:
        """What was used and what is held out, once the calibration half has been gone through."""
        return self._text.description

    @property
    def notes(self) -> list[str | Message]:
        """What the user should know about the halves that have been gone through."""
        if isinstance(self._text, SampledText):
            return []
        notes = self._text.notes
        found, asked = sum(self._found.values()), self.per_half * len(self._found)
        if found < asked:
            half = (
                "" if len(self._found) == 2 else " to hold out" if True in self._found else " to calibrate on"
            )
            notes.append(f"The text gave only {found:,} of the {asked:,} states{half} that were asked for.")
        return notes

    def _windows(
        self, held_out: bool, tick: Callable[[int], None]
    ) -> Iterator[tuple[Window, Singles | None]]:
        if isinstance(self._text, SampledText):
            return self._text.windows(held_out, tick)
        return ((window, None) for _, window in self._from_corpus(self._text, held_out))

    def _from_corpus(self, corpus: Corpus, held_out: bool) -> Iterator[Fitted]:
        found = 0
        for excerpt, window in corpus.windows(self._model.encoder, held_out, self.per_half):
            found += len(window.targets)
            yield excerpt, window
        self._found[held_out] = found


class SampledText:
    """Two halves of `count` tokens each. Ids are remembered, because writing is slow."""

    def __init__(self, model: CausalModel, count: int, seed: int) -> None:
        self._start, self._count, self._seed = _start(model), count, seed
        self._sampler = Sampler(model.body, self._start)
        self._length = max(1, min(_LENGTH, most_tokens(model.context) - len(self._start), count))
        self._texts = math.ceil(count / self._length)
        self._written: dict[tuple[bool, int], Ints] = {}
        self.description = (
            f"{2 * self._texts:,} texts of {self._length} tokens that the model sampled itself, "
            f"at temperature 1 with seed {seed}. Half of the texts are held out."
        )

    def windows(self, held_out: bool, tick: Callable[[int], None]) -> Iterator[tuple[Window, Singles | None]]:
        """Yield each window, with the states that count if it was written just now."""
        size, start = min(_BATCH, self._sampler.batch_size(self._length)), self._start
        for first in range(0, self._texts, size):
            states = None
            if (held_out, first) not in self._written:
                texts = range(first, min(first + size, self._texts))
                seeds = ([self._seed, held_out, text] for text in texts)
                draws = np.array([np.random.default_rng(seed).random(self._length) for seed in seeds])
                self._written[held_out, first], states = self._sampler.sample(draws, tick)
            for row, written in enumerate(self._written[held_out, first]):
                count = min(self._length, self._count - (first + row) * self._length)
                ids = np.array([*start, *written[:count]], np.intp)
                counted = np.r_[np.zeros(len(start) - 1, bool), np.ones(count, bool), False]
                yield Window(ids, counted), None if states is None else states[row, :count].copy()


def _start(model: CausalModel) -> tuple[int, ...]:
    """Return the tokens after which the model writes. There is always at least one."""
    if model.tokenizer is not None and model.encoder.start:
        return model.encoder.start
    stated = map(model.special_id, ("bos_token_id", "eos_token_id"))
    return (next((token for token in stated if token is not None), 0),)
