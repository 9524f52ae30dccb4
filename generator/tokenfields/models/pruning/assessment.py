"""Measure the original and the pruned model on the same texts and prompts, for the report."""

from collections.abc import Sequence

import numpy as np

from tokenfields.geometry.arrays import Ints
from tokenfields.models.corpus.corpus import GENERAL_TEXT, Corpus
from tokenfields.models.corpus.encoder import Encoder
from tokenfields.models.model import CausalModel
from tokenfields.models.pruning import examples
from tokenfields.models.pruning.evaluation import Reader, Score, agreement, score, text_bytes
from tokenfields.models.pruning.report import Figures, PruningRecord, TextFigures, TextScore
from tokenfields.models.pruning.writer import Writer
from tokenfields.models.sources.checkpoint import Checkpoint
from tokenfields.models.states.calibration_text import CalibrationText
from tokenfields.models.states.options import DEFAULT_STATES
from tokenfields.progress import step

_PROMPT_CHARACTERS = 100_000


class Assessment:
    """Making one measures the original. What it finds outlasts the original's body.

    Attributes:
        texts: the held-out excerpts, and those of the bundled general text, on which nothing is ranked.
        before: the original's scores on them.
    """

    def __init__(self, original: CausalModel, calibration: CalibrationText, prompts: Sequence[str]) -> None:
        self._encoder = encoder = original.encoder
        general = Corpus([GENERAL_TEXT], holds_out=False).windows(encoder, False, DEFAULT_STATES)
        self.texts = {
            "held_out": list(calibration.excerpts(held_out=True)),
            "general": [excerpt for excerpt, _ in general],
        }
        self._prompts, self._chat_prompts = prompts, list(calibration.prompts(True, _PROMPT_CHARACTERS))
        self.before = score(Reader(original, encoder), self.texts, "Scoring the original")
        with step("Answering with the original"):
            self._answers = examples.answers(original, prompts)

    def figures(self, model: CausalModel, stored: Checkpoint, held_out: Score) -> Figures:
        core = model.body.core
        return {
            "vocabulary": model.head.rows,
            "parameters": int(core.num_parameters()),
            "bytes": stored.weights.size() or sum(each.nbytes for each in core.parameters()),
            "tokens": len(held_out.greedy),
            "bits_per_byte": held_out.bits_per_byte,
        }

    def of_texts(
        self, original: CausalModel, writer: Writer | None, kept: Ints, lowest: Ints
    ) -> dict[str, TextFigures]:
        """Return all of the texts' figures but those that need the written model."""
        reader = writer and Reader.pruned(original, writer, lowest)
        baseline = score(reader, self.texts, "Scoring the lowest ids") if reader else {}
        return {
            name: {
                "bytes": text_bytes(self.texts[name]),
                "original": _text_score(before, before.greedy, before),
                "pruned": _text_score(before, kept, None),
                "lowest_ids": _text_score(before, lowest, baseline.get(name)),
            }
            for name, before in self.before.items()
        }

    def complete(self, record: PruningRecord, pruned: CausalModel, kept: Ints, sizes: Ints) -> None:
        """Add what the written model does. `sizes` are the lengths of the original's tokens."""
        after = score(Reader(pruned, pruned.encoder), self.texts, "Scoring the pruned model")
        for name, text in record["texts"].items():
            text["pruned"] = _text_score(self.before[name], kept, after[name])
        record["pruned"] = self.figures(pruned, pruned.checkpoint, after["held_out"])
        record["greedy_agreement"] = agreement(self.before["held_out"], after["held_out"], kept, sizes)
        with step("Answering with the pruned model"):
            answers = zip(self._prompts, self._answers, examples.answers(pruned, self._prompts), strict=True)
        record["answers"] = [{"prompt": prompt, "original": a, "pruned": b} for prompt, a, b in answers]
        texts = (excerpt.text for excerpts in self.texts.values() for excerpt in excerpts)
        record["split_words"] = examples.split_words(self._encoder, pruned.encoder, texts)
        record["prompt_tokens"] = list(map(self._prompt_tokens, (self._encoder, pruned.encoder)))

    def _prompt_tokens(self, encoder: Encoder) -> int:
        asked = (examples.prompt_ids(encoder, prompt) for prompt in self._prompts)
        return sum(map(len, (*asked, *map(encoder.encode, self._chat_prompts))))


def _text_score(before: Score, kept: Ints, own: Score | None) -> TextScore:
    found: TextScore = {"greedy_kept": float(np.isin(before.greedy, kept).mean())}
    return found | {"tokens": len(own.greedy), "bits_per_byte": own.bits_per_byte} if own else found
