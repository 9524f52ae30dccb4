"""Let a model write: greedily, as transformers' `generate` does, or by sampling with our own seeds."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from tokenfields.geometry.arrays import Floats, Ints
from tokenfields.head.stored import Singles, Stored
from tokenfields.models.running.faults import CannotRunError
from tokenfields.models.running.hooks import HookedModel
from tokenfields.positions.choices import Reading
from tokenfields.positions.paths import Stream

#: What a model calls its key-value cache. transformers is renaming the second to the first.
_CACHES = ("cache", "past_key_values", "cache_params", "state")
_CACHE_BYTES = 3 << 30

Step = Callable[[Ints], tuple[Stored, Any]]


def continue_greedily(body: HookedModel, given: Sequence[int], count: int, tokenizer: Any) -> Reading:
    """Add up to `count` tokens with `generate(do_sample=False)`. Returns the whole text's reading."""
    if not body.core.can_generate():
        raise CannotRunError("its class has no `generate`, with which to continue a text")

    def generate(**options: object) -> tuple[Ints, list[Stored], list[Stream | None]]:
        with body.tracing(slice(-1, None)) as streams:
            found = body.generate(
                given, max_new_tokens=count, do_sample=False, tokenizer=tokenizer, **options
            )
        return *found, streams

    try:
        ids, steps, streams = generate()
    except CannotRunError:  # transformers cannot make a cache for a few architectures.
        ids, steps, streams = generate(use_cache=False)
    reading, chosen = body.trace(ids), slice(len(given) - 1, -1)
    # In half precision, reading the whole text rounds otherwise than writing it did. So the states at which
    # tokens were chosen are used, unless beams or drafted tokens made several for each token.
    drafts = body.core.generation_config.prompt_lookup_num_tokens
    if drafts or [len(step) for step in steps] != [1] * (len(ids) - len(given)):
        return reading
    reading.hidden[chosen] = np.concatenate(steps)
    alike = [
        each.states for each in streams if each and reading.stream and each.steps == reading.stream.steps
    ]
    if reading.stream is None or len(alike) < len(streams):
        return reading._replace(stream=None)
    for states, written in zip(reading.stream.states, zip(*alike, strict=True), strict=True):
        states[chosen] = np.concatenate(written)
    return reading


class Sampler:
    """Samples texts at temperature 1 after the tokens `start`, with the model's cache if that works."""

    def __init__(self, body: HookedModel, start: Sequence[int]) -> None:
        self._body, self._start = body, start
        self._is_cached = self._cache_works()

    def batch_size(self, length: int) -> int:
        """Return how many texts of this length to write at once. Each needs its own cache."""
        layers = getattr(self._body.core.config.get_text_config(), "num_hidden_layers", None) or 1
        return max(1, _CACHE_BYTES // (length * 8 * layers * self._body.head.dimension))

    def sample(self, draws: Floats, tick: Callable[[int], None]) -> tuple[Ints, Singles]:
        """Return the ids, (texts, length), and the states at which they were drawn.

        `draws` holds a uniform random number for each token of each text, and `tick` is told how many more
        have been written.
        """
        step, ids = self._stepper(self._is_cached), np.tile(self._start, (len(draws), 1))
        written, states = [], []
        for draw in draws.T:
            hidden, logits = step(ids)
            running = logits.float().softmax(-1).cpu().double().cumsum(-1).numpy()
            ids = (running < draw[:, None] * running[:, -1:]).sum(axis=1, keepdims=True)
            written.append(ids)
            states.append(hidden[:, -1].copy())
            tick(len(draws))
        return np.hstack(written), np.stack(states, axis=1)

    def likeliest(self, prompt: Sequence[int]) -> Iterator[tuple[Stored, Any, Ints]]:
        """Write greedily and without end. Yields each token's state, logits and id, as a batch of one."""
        step, ids = self._stepper(self._is_cached), np.array([prompt])
        while True:
            states, logits = step(ids)
            ids = logits.argmax(-1).cpu().numpy()[None]
            yield states[:, -1], logits, ids[0]

    def _stepper(self, cached: bool) -> Step:
        """Return a function that adds ids (texts, n) to the texts, and gives their states and last logits.

        Without a cache it reads each text again from its start, which needs nothing of the model.
        """
        key = next((name for name in _CACHES if name in self._body.accepted), _CACHES[1])
        options: dict[str, object] = {"use_cache": cached, **self._body.last_only}
        fed: list[Ints] = []

        def step(ids: Ints) -> tuple[Stored, Any]:
            fed.append(ids)
            hidden, output = self._body.forward(ids if cached else np.hstack(fed), **options)
            if cached:
                options[key] = next((output[name] for name in _CACHES if name in output), None)
                if options[key] is None:
                    raise CannotRunError("the model gives back no cache")
            return hidden[:, -ids.shape[1] :].copy(), output.logits[:, -1]

        return step

    def _cache_works(self) -> bool:
        """Whether feeding a start, and then two tokens singly, gives the states that reading them does."""
        body, start, step = self._body, len(self._start), self._stepper(cached=True)
        ids = np.concatenate([body.trial, body.trial[:, ::-1]])[:, : start + 2]
        try:
            stepped = np.hstack([step(part)[0] for part in np.hsplit(ids, [start, start + 1])])
        except CannotRunError:
            return False
        return bool(body.alike(stepped, np.stack([body.read(text) for text in ids]), 1e-2).all())
