"""Run the letter model over a text, and generate its continuation."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from tokenfields.geometry.arrays import Floats, Ints
from tokenfields.geometry.softmax import Steps
from tokenfields.letters.model import HeadName, LetterModel, on_sphere

if TYPE_CHECKING:
    from tokenfields.formats.report import Position


class Walk(NamedTuple):
    """A text's unit states, one before it and one after each letter, and the GRU's `memory` at its end."""

    text: str
    states: Floats
    memory: Floats


class Walker:
    """Caches the last text's states for both heads, so a keystroke costs only the letters from there on."""

    def __init__(self, model: LetterModel) -> None:
        self.model = model
        self._text, self._memories = "", [model.primed]
        self._states: dict[HeadName, Floats] = {}

    def walk(self, text: str, head: HeadName) -> Walk:
        """Run the model over `text`, which must have only the alphabet's symbols."""
        pairs = enumerate(zip(text, self._text, strict=False))
        shared = next((k for k, (new, old) in pairs if new != old), min(len(text), len(self._text)))
        memories = self._memories[: shared + 1]
        for letter in text[shared:]:
            memories.append(self.model.step(memories[-1], letter))
        known = {name: states[: shared + 1] for name, states in self._states.items()}
        before = [known[head]] if head in known else []
        if hidden := [self.model.hidden_state(head, each) for each in memories[len(known.get(head, ())) :]]:
            known[head] = np.concatenate([*before, on_sphere(np.array(hidden))])
        self._text, self._memories, self._states = text, memories, known
        return Walk(text, known[head], memories[-1])


class Decoder(NamedTuple):
    """A head after pruning and edits. Logits are `beta * points @ x`, and only `kept` letters compete."""

    model: LetterModel
    head: HeadName
    points: Floats
    kept: Ints
    beta: float

    def scores(self, states: Floats) -> Floats:
        """Return the kept letters' scores at each state, before they are multiplied by β."""
        result: Floats = np.einsum("ij,kj->ik", states, self.points[self.kept])
        return result

    def probabilities(self, scores: Floats) -> Floats:
        """Return every letter's probability, which is 0 for one that is not kept."""
        powers = np.zeros((len(scores), len(self.points)))
        powers[:, self.kept] = np.exp(self.beta * (scores - scores.max(axis=1, keepdims=True)))
        result: Floats = powers / powers.sum(axis=1, keepdims=True)
        return result

    def predictions(self, walk: Walk) -> tuple[Ints, Floats]:
        """Return the greedy letter at each state, and the probability that each letter of the text had."""
        scores, ids = self.scores(walk.states), list(map(self.model.alphabet.index, walk.text))
        return self.kept[scores.argmax(axis=1)], self.probabilities(scores)[np.arange(len(ids)), ids]

    def positions(self, walk: Walk) -> list[Position]:
        points = self.points[self.kept]
        ids = [self.model.alphabet.index(letter) for letter in walk.text]
        scores, each = self.scores(walk.states[1:]), np.arange(len(ids))
        best = scores.argmax(axis=1)
        distance = np.sqrt(((points[:, None] - points) ** 2).sum(axis=2))[best]
        sines = np.full(scores.shape, np.inf)
        np.divide(scores[each, best, None] - scores, distance, out=sines, where=distance > 0)
        nearest = sines.argmin(axis=1)
        flips = np.isfinite(sines[each, nearest]).tolist()
        angles = np.degrees(np.arcsin(np.minimum(sines[each, nearest], 1))).tolist()
        winners, rivals = self.kept[best].tolist(), self.kept[nearest].tolist()
        chances = self.probabilities(scores)
        own, following = chances[each, winners].tolist(), [*chances[each[:-1], ids[1:]].tolist(), None]
        return [
            {
                "token": walk.text[k],
                "id": ids[k],
                "winner": winners[k],
                "probability": own[k],
                "next_probability": following[k],
                "rival": rivals[k] if flips[k] else None,
                "flip_angle_deg": angles[k] if flips[k] else None,
            }
            for k in range(len(ids))
        ]

    def generate(self, walk: Walk, count: int, draws: Floats | None = None) -> Steps[str]:
        """Generate `count` letters greedily, or sample each with one of `draws`, which run from 0 to 1."""
        model, memory, written = self.model, walk.memory, ""
        points = self.points[self.kept]
        for k in range(count):
            scores = points @ on_sphere(model.hidden_state(self.head, memory)[None])[0]
            if draws is None:
                choice = scores.argmax()
            else:
                running = np.exp(self.beta * (scores - scores.max())).cumsum()
                choice = running.searchsorted(draws[k] * running[-1])
            written += model.alphabet[self.kept[choice]]
            memory = model.step(memory, written[-1])
            yield
        return written
