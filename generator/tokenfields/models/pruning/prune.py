"""Prune a real model's vocabulary: rank its tokens, write what stays, load that again and measure it."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tokenfields import versions
from tokenfields.errors import Message, published
from tokenfields.geometry.arrays import Ints
from tokenfields.models import ranking
from tokenfields.models.corpus.corpus import Corpus
from tokenfields.models.corpus.windows import Excerpt
from tokenfields.models.model import CausalModel, StoredModel
from tokenfields.models.opening import open_model
from tokenfields.models.pruning.checkpoint import CheckpointWriter
from tokenfields.models.pruning.evaluation import (
    Score,
    agreement,
    check_pruned,
    reference_of,
    score,
    text_bytes,
)
from tokenfields.models.pruning.report import Figures, PruningRecord, card_lines
from tokenfields.models.pruning.selection import Selection
from tokenfields.models.running.placement import Placement
from tokenfields.models.saving.card import write_card
from tokenfields.models.saving.original import refuse_own_folder, stored_checkpoint
from tokenfields.models.sources.checkpoint import Checkpoint
from tokenfields.models.sources.files import Folder
from tokenfields.models.states.calibration_text import CalibrationText
from tokenfields.models.states.options import StateOptions
from tokenfields.output.staging import ResultFolder, files_in, writing_to
from tokenfields.progress import step

RECORD_FILE = "pruning.json"
_CHECKED_TEXTS = 8


@dataclass(frozen=True, eq=False)
class PrunedModel:
    """What `prune_model` wrote.

    Attributes:
        kept: the original id of each new token, ascending.
        report: the contents of `pruning.json`.
        warnings: what to be careful of. Unlike those in the report, they may name local files.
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
    **opening: Any,
) -> PrunedModel:
    """Write a model with a smaller vocabulary into the folder `out`, where it appears whole or not at all.

    Args:
        model: anything that `open_model` takes and that can be run. It is never changed.
        keep: how many tokens stay: a share such as "25%", or a count.
        text: files or folders of calibration text. With none, the model samples its own, with `seed`.
        states: how many of the text's tokens to use. Half are held out.
        by: the criterion that ranks the tokens.
        draft: write a draft vocabulary for speculative decoding, and no checkpoint.
        opening: options of `open_model`, such as `tokenizer`, `device` and `dtype`. The weights that are
            written keep their own dtype.

    Raises:
        TokenfieldsError: if the model or its tokenizer cannot be pruned, or the result fails its check.
    """
    options = StateOptions(text=text, states=states, seed=seed)
    ranking.criterion(by)
    corpus = Corpus(text) if text else None
    original, output = open_model(model, **opening).runnable(), ResultFolder(out, "prune", exclusive=True)
    refuse_own_folder(original, output.folder)
    with output.locked():
        output.check()
        encoder = original.encoder
        if corpus:
            corpus.check(encoder)
        stored = original.checkpoint if draft else stored_checkpoint(original, output)
        writer = None if draft else CheckpointWriter(stored, original.tokenizer, original.head.rows)
        selection = Selection(original, keep, writer)
        with step("Loading the model"):
            placed = original.body.placed
        calibration = CalibrationText(original, options, corpus)
        kept, seen = selection.choose(calibration, by, seed)
        with step("Writing"), writing_to(output.folder):
            selection.write(kept, output.new)

        excerpts, rows = list(calibration.excerpts(held_out=True)), original.head.rows
        sizes = writer.tokenizer.sizes(rows) if writer else np.ones(rows, np.intp)
        before = score(original, excerpts, sizes, "Scoring the original", kept)
        record: PruningRecord = {
            "format": versions.PRUNING,
            "model": original.name,
            "device": placed.device,
            "dtype": placed.dtype,
            "by": by,
            "draft": draft,
            "kept": len(kept),
            "protected": int(selection.needed.sum()),
            "calibration": calibration.source,
            "held_out_bytes": text_bytes(excerpts),
            "original": _figures(original, stored, before, excerpts),
            "greedy_kept": float(np.isin(before.greedy(), kept).mean()),
            "lost_mass": max(1 - before.kept_mass / before.tokens, 0.0),
            "warnings": [],
            "files": [],
        }
        warnings = [*original.notes, *calibration.notes, *_doubts(options, seen, len(kept))]
        if writer:
            reference = reference_of(original, kept, [each.text for each in excerpts[:_CHECKED_TEXTS]])
            del calibration  # It holds on to the original's body.
            pruned = _reload(output.new, original, record["original"]["parameters"])
            record["logit_error"] = check_pruned(
                pruned, reference, writer.new_ids(kept), writer.tokenizer.pieces
            )
            after = score(pruned, excerpts, sizes[kept], "Scoring the pruned model", None)
            record["pruned"] = _figures(pruned, pruned.checkpoint, after, excerpts)
            record["greedy_agreement"] = agreement(before, after, kept)
        with writing_to(output.folder):
            if writer:
                warnings += write_card(original, card_lines(record), output.new)
            record["warnings"], record["files"] = list(map(published, warnings)), files_in(output.new)
            (output.new / RECORD_FILE).write_text(json.dumps(record, indent=1) + "\n")
        output.commit()
    return PrunedModel(output.folder, kept, record, warnings)


def _reload(folder: Path, original: CausalModel, parameters: int) -> StoredModel:
    """Free the original, and load the result in its precision, on its device if there is room there."""
    placed = original.body.placed
    dtypes = {name: each.dtype for name, each in original.body.core.named_buffers()}
    device = original.body.device  # A model that is spread out has others too.
    original.unload()
    pruned = StoredModel(Checkpoint(Folder(folder), original.by_hand), Placement())
    has_room = placed.device == device and placed.fits(parameters)
    pruned.target = placed if has_room else placed._replace(device="auto")
    with step("Loading the pruned model"):
        # A model that was cast in memory has its rotary tables rounded too, which loading does not do.
        for name, buffer in pruned.body.core.named_buffers():
            buffer.data = buffer.data.to(dtypes.get(name, buffer.dtype))
    return pruned


def _figures(model: CausalModel, stored: Checkpoint, found: Score, excerpts: Sequence[Excerpt]) -> Figures:
    core = model.body.core
    return {
        "vocabulary": model.head.rows,
        "parameters": int(core.num_parameters()),
        "bytes": stored.weights.size() or sum(each.nbytes for each in core.parameters()),
        "tokens": found.tokens,
        "bits_per_byte": found.bits / text_bytes(excerpts),
    }


def _doubts(options: StateOptions, seen: int, count: int) -> Iterator[Message]:
    if not options.text:
        yield Message(
            "The model sampled its own calibration text. Text like that which it will be given, as {text}, "
            "ranks tokens better."
        )
    if 0 < seen < count / 10:
        doubt = "Only {seen:,} states ranked the {count:,} tokens. Give more text, and raise {states}."
        yield Message(doubt, seen=seen, count=count)
