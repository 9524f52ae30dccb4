"""`compare`, and its result."""

import json
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tokenfields.errors import Message, TokenfieldsError
from tokenfields.models.comparing.compare import Compared, compare_models
from tokenfields.models.comparing.pair import open_pair
from tokenfields.models.comparing.text import ComparedText
from tokenfields.output.ownership import sealed_json, sealed_page
from tokenfields.output.staging import SealedFiles, checked_file
from tokenfields.progress import quietly

ENDINGS = {".html": "a report", ".json": "the figures"}


class Comparison:
    """How far one model is from a reference, and why. As a notebook cell's last value, it shows itself.

    Attributes:
        report: the command's JSON. docs/rounding.md lists its fields, and the main ones are attributes too.
        notes: what was odd about the models or the text.
    """

    def __init__(self, found: Compared) -> None:
        self._found, self.report, self.notes = found, found.record, found.notes
        self.positions, self.changed = self.report["positions"], self.report["changed"]
        self.kl, self.perplexity = self.report["kl"], self.report["perplexity"]
        self.alone, self.prompts = self.report["alone"], self.report["prompts"]
        self.advice = self.report["advice"]

    def as_json(self) -> Mapping[str, object]:
        return sealed_json(self.report)

    def save(self, path: str | Path) -> Path:
        """Write a self-contained report (.html), or the figures (.json)."""
        from tokenfields.page.comparison import comparison_html

        file = checked_file(path, ENDINGS)
        if file.suffix.lower() == ".json":
            content = (json.dumps(self.as_json()) + "\n").encode()
        else:
            content = sealed_page(comparison_html(self._found, "report.html").encode(errors="replace"))
        SealedFiles(file).write({file.name: content})
        return file

    def _repr_html_(self) -> str:
        from tokenfields.page.comparison import comparison_html

        return comparison_html(self._found, "comparison.html")

    def __repr__(self) -> str:
        return f"<Comparison at {self.positions:,} positions: {self.changed:.1%} changed, KL {self.kl:.3g}>"


def compare(
    model: object,
    other: object | None = None,
    *,
    dtype: str | None = None,
    other_dtype: str | None = None,
    text: Sequence[str | Path] = (),
    states: int | None = None,
    prompts: Sequence[str] = (),
    chat: bool = False,
    **opening: Any,
) -> Comparison:
    """Measure how far a rounded or changed model is from its reference, and find the cause.

    Args:
        model: the reference. It is anything that `open_model` takes and that can be run.
        other: a model with the same vocabulary. By default it is `model` itself, in `other_dtype`.
        dtype: the reference's precision. By default files run in float32, and any other model as it is.
        other_dtype: by default bfloat16 if there is no `other`. If there is one, its files run in `dtype`.
        text: files or folders of text. By default it is the general text that comes with tokenfields.
        states: at most how many positions of the text to use.
        prompts: texts for both models to continue, until they part.
        chat: send each prompt as a user's message.
        opening: options of `open_model`. `revision` and `tokenizer` are the reference's alone.

    Raises:
        TokenfieldsError: if the vocabularies differ, or a model or a text cannot be read or run.
    """
    if isinstance(prompts, str):
        raise TokenfieldsError(Message("{prompts} takes a list of texts."))
    with quietly():
        compared = ComparedText(text, states)
        models = open_pair(model, other, dtype, other_dtype, opening)
        result = Comparison(compare_models(models, compared, list(prompts), chat))
    for note in result.notes:
        warnings.warn(str(note), stacklevel=2)
    return result
