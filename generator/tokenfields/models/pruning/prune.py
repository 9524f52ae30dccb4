"""Prune a real model's vocabulary: rank its tokens, write what stays, load that again and measure it."""

import gc
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tokenfields import versions
from tokenfields.errors import Message, Option, TokenfieldsError
from tokenfields.folders import writing_to
from tokenfields.geometry.arrays import Bools, Ints
from tokenfields.models.analysis.keep import keep_count
from tokenfields.models.corpus.excerpts import Excerpt
from tokenfields.models.pruning import card, checking
from tokenfields.models.pruning.checkpoint import CheckpointWriter
from tokenfields.models.pruning.destination import RECORD_FILE, check_destination, listed_files, staged
from tokenfields.models.pruning.draft import write_draft
from tokenfields.models.pruning.options import PruningOptions
from tokenfields.models.pruning.original import Original, opened
from tokenfields.models.pruning.ranking import choose, token_scores
from tokenfields.models.pruning.record import Figures, PruningRecord
from tokenfields.models.pruning.scoring import Score, agreement, score, text_bytes
from tokenfields.models.running.hooks import CannotRunError, cannot_run
from tokenfields.models.running.placement import Placement
from tokenfields.models.running.runner import Runner
from tokenfields.models.sources.layout import Layout
from tokenfields.models.sources.load import is_name, open_checkpoint
from tokenfields.models.sources.weights import Shards
from tokenfields.models.states.calibration_text import CalibrationText
from tokenfields.progress import step

_KEPT_FILE = "kept_ids.json"
_CHECKED_TEXTS = 8


@dataclass(frozen=True, eq=False)
class PrunedModel:
    """What `prune_model` wrote.

    Attributes:
        kept: the original id of each new token, ascending.
        report: the contents of `pruning.json`.
        warnings: what to be careful of.
    """

    folder: Path
    kept: Ints
    report: PruningRecord
    warnings: Sequence[str | Message]


def prune_model(
    model: object,
    out: str | Path,
    *,
    keep: str | int,
    text: Sequence[str | Path] = (),
    states: int | None = None,
    by: str = "mass",
    draft: bool = False,
    seed: int = 0,
    tokenizer: object | None = None,
    revision: str | None = None,
    device: str | None = None,
    dtype: str | None = None,
) -> PrunedModel:
    """Write a model with a smaller vocabulary into the folder `out`, which appears whole or not at all.

    Args:
        model: a Hub id or address, a folder, or a transformers model in memory. It is never changed.
        keep: how many tokens stay: a share such as "25%", or a count.
        text: files or folders of calibration text. With none, the model samples its own, with `seed`.
        states: how many of the text's tokens to use. Half are held out.
        by: the criterion that ranks the tokens.
        draft: write a draft vocabulary for speculative decoding, and no checkpoint.
        tokenizer: for a model in memory, if it is not the one in the model's files.
        device, dtype: where and in what precision a model from files is run. Weights keep their own dtype.

    Raises:
        TokenfieldsError: if the model or its tokenizer cannot be pruned, or the result fails its check.
    """
    options = PruningOptions(
        keep=keep, text=text, states=states, by=by, draft=draft, seed=seed, device=device, dtype=dtype
    )
    folder, source = Path(out).expanduser(), model if is_name(model) else getattr(model, "name_or_path", "")
    check_destination(folder, source and Path(source).expanduser())
    try:
        with (
            staged(folder) as new,
            opened(model, tokenizer, revision, options, new.with_name("original")) as original,
            writing_to(folder),
        ):
            kept, record, warnings = _prune(original, options, new)
    except CannotRunError as error:
        raise cannot_run(str(source or "The model"), error) from None
    return PrunedModel(folder, kept, record, warnings)


class Plan:
    """What may stay and what must, and how it is written. Making one refuses all that it can early."""

    def __init__(self, original: Original, options: PruningOptions) -> None:
        self._options, self._rows, tokens = options, original.stored.head.rows, original.stored.tokens()
        self.count = keep_count(options.keep, tokens, protect=False)
        self.writer: CheckpointWriter | None = None
        if options.draft:
            ids = np.arange(self._rows)
            self.needed: Bools = np.isin(ids, tokens.ids("special", "byte"))
            self._usable: Bools = ~np.isin(ids, tokens.ids("padding"))
            self._parents: Ints = np.full((self._rows, 2), -1, np.intp)
        else:
            self.writer = writer = CheckpointWriter(
                original.shards, original.stored.layout, original.tokenizer, self._rows
            )
            self.needed, self._usable, self._parents = writer.needed, writer.usable, writer.parents
        if self.count < (least := int(self.needed.sum())):
            refusal = (
                "{asked} is fewer than the {least:,} tokens that must stay: the special ones, and those that "
                "spell any text."
            )
            raise TokenfieldsError(Message(refusal, asked=Option("keep", str(options.keep)), least=least))
        self.count = min(self.count, int(self._usable.sum()))
        self._axes = self.writer and self.writer.token_axes(self.count)

    def rank_and_write(self, runner: Runner, text: CalibrationText, folder: Path) -> tuple[Ints, int]:
        """Returns the kept ids, and the number of states that ranked them."""
        scores, seen = token_scores(runner, text.windows(held_out=False), self._options)
        kept = choose(scores, self._options.by, self._usable, self.needed, self._parents, self.count)
        with step("Writing"):
            if self.writer and self._axes:
                self.writer.write(kept, self._axes, folder)
            else:
                write_draft(kept, self._rows, folder)
            (folder / _KEPT_FILE).write_text(json.dumps(kept.tolist()) + "\n")
        return kept, seen


class _Measured(NamedTuple):
    """All that is needed of the original once it has been unloaded."""

    kept: Ints
    excerpts: list[Excerpt]
    score: Score
    figures: Figures
    reference: checking.Reference | None
    source: str
    warnings: list[str | Message]


def _prune(
    original: Original, options: PruningOptions, folder: Path
) -> tuple[Ints, PruningRecord, list[str | Message]]:
    plan = Plan(original, options)
    before = _with_original(original, plan, options, folder)
    gc.collect()  # so that the two models are not in memory together
    kept, warnings = before.kept, [*original.stored.notes, *before.warnings]
    record: PruningRecord = {
        "format": versions.PRUNING,
        "model": original.name,
        "by": options.by,
        "draft": options.draft,
        "kept": len(kept),
        "protected": int(plan.needed.sum()),
        "calibration": before.source,
        "held_out_bytes": text_bytes(before.excerpts),
        "original": before.figures,
        "greedy_kept": float(np.isin(before.score.greedy(), kept).mean()),
        "lost_mass": max(1 - before.score.kept_mass / before.score.tokens, 0.0),
        "warnings": [],
        "files": [],
    }
    if plan.writer and before.reference:
        _with_result(record, plan.writer, before, before.reference, options, folder)
        licence = card.copy_licence(original.published, folder)
        card.write_card(record, licence, folder)
        if not (licence or card.has_terms(folder)):
            warnings.append("No licence was found with the original, so the result has none.")
    record["warnings"], record["files"] = list(map(str, warnings)), listed_files(folder)
    (folder / RECORD_FILE).write_text(json.dumps(record, indent=1) + "\n")
    return kept, record, warnings


def _with_original(original: Original, plan: Plan, options: PruningOptions, folder: Path) -> _Measured:
    with step("Loading the model"):
        runner = original.run()
    runner.require_causal()
    text = CalibrationText(runner, options)
    kept, seen = plan.rank_and_write(runner, text, folder)
    excerpts, rows = list(text.excerpts(held_out=True)), runner.tap.head.rows
    sizes = plan.writer.spelling.sizes(rows) if plan.writer else np.ones(rows, np.intp)
    found = score(runner, excerpts, sizes, "Scoring the original", kept)
    if not found.tokens:
        raise TokenfieldsError(Message("No text is left to hold out. Give more with {text}."))
    texts = [excerpt.text for excerpt in excerpts[:_CHECKED_TEXTS]]
    return _Measured(
        kept,
        excerpts,
        found,
        _figures(runner, original.shards, found, excerpts),
        checking.reference(runner, kept, texts) if plan.writer else None,
        text.source,
        [*text.notes, *_doubts(options, seen, len(kept))],
    )


def _with_result(
    record: PruningRecord,
    writer: CheckpointWriter,
    before: _Measured,
    reference: checking.Reference,
    placement: Placement,
    folder: Path,
) -> None:
    kept = before.kept
    with step("Loading the pruned model"):
        checkpoint = open_checkpoint(folder, None, Layout())
        runner = Runner(checkpoint, placement)
    record["logit_error"] = checking.check(runner, reference, writer.new_ids(kept), writer.spelling.pieces)
    sizes = writer.spelling.sizes(before.figures["vocabulary"])[kept]
    found = score(runner, before.excerpts, sizes, "Scoring the pruned model", None)
    assert checkpoint.shards is not None
    record["pruned"] = _figures(runner, checkpoint.shards, found, before.excerpts)
    record["greedy_agreement"] = agreement(before.score, found, kept)


def _figures(runner: Runner, shards: Shards, found: Score, excerpts: Sequence[Excerpt]) -> Figures:
    model: Any = runner.tap.model.core
    return {
        "vocabulary": runner.tap.head.rows,
        "parameters": int(model.num_parameters()),
        "bytes": sum(file.stat().st_size for file in map(shards.files.file, shards.names) if file),
        "tokens": found.tokens,
        "bits_per_byte": found.bits / text_bytes(excerpts),
    }


def _doubts(options: PruningOptions, seen: int, count: int) -> Iterator[Message]:
    if not options.text:
        yield Message(
            "The model sampled its own calibration text. Text like that which it will be given, as {text}, "
            "ranks tokens better."
        )
    if 0 < seen < count / 10:
        doubt = "Only {seen:,} states ranked the {count:,} tokens. Give more text, and raise {states}."
        yield Message(doubt, seen=seen, count=count)
