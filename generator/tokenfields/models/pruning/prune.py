"""Prune a real model's vocabulary: rank its tokens, write what stays, load that again and measure it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tokenfields import versions
from tokenfields.errors import Message, Option, TokenfieldsError
from tokenfields.geometry.arrays import Ints
from tokenfields.models.corpus.corpus import Corpus
from tokenfields.models.model import CausalModel, StoredModel
from tokenfields.models.opening import open_model
from tokenfields.models.pruning.assessment import Assessment
from tokenfields.models.pruning.check import check_pruned, reference_of
from tokenfields.models.pruning.destination import destination
from tokenfields.models.pruning.draft import write_draft
from tokenfields.models.pruning.evaluation import Reader
from tokenfields.models.pruning.examples import checked_prompts
from tokenfields.models.pruning.report import TEXT_NAMES, PruningRecord
from tokenfields.models.pruning.search import loss_limit, smallest_size
from tokenfields.models.pruning.selection import CRITERIA, WITH_PRIOR, Selection
from tokenfields.models.running.placement import Placement
from tokenfields.models.sources.checkpoint import Checkpoint
from tokenfields.models.sources.files import ModelFiles
from tokenfields.models.states.calibration_text import CalibrationText
from tokenfields.models.states.options import StateOptions, refuse_any
from tokenfields.output.staging import writing_to
from tokenfields.progress import step

_CHECKED_TEXTS = 8


@dataclass(frozen=True, eq=False)
class PrunedModel:
    """What `prune_model` wrote.

    Attributes:
        folder: the folder that holds it, or holds its GGUF file.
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
    keep: str | int | None = None,
    max_loss: str | None = None,
    held_out_only: bool = False,
    text: Sequence[str | Path] = (),
    states: int | None = None,
    by: str = WITH_PRIOR,
    keep_words: Sequence[str | int] = (),
    prompts: Sequence[str] = (),
    draft: bool = False,
    seed: int = 0,
    **opening: Any,
) -> PrunedModel:
    """Write a model with a smaller vocabulary to `out`, where it appears whole or not at all.

    Args:
        model: anything that `open_model` takes and that can be run. It is never changed.
        out: a folder or, if the model is a GGUF file, a name that ends in `.gguf`.
        keep: how many tokens stay: a share such as "25%", or a count.
        max_loss: in place of `keep`, the most that bits per byte may rise, such as "5%". It holds both on
            the held-out text and on the bundled general text, unless `held_out_only`.
        text: files or folders of calibration text. With none, the model samples its own, with `seed`.
        states: how many of the text's tokens to use. Half are held out.
        by: the criterion that ranks the tokens.
        keep_words: words and phrases that keep their tokens, with and without a leading space, and ids.
        prompts: what both models answer in the report, in place of the usual three.
        draft: write a draft vocabulary for speculative decoding, and no model.
        opening: options of `open_model`, such as `tokenizer`, `device` and `dtype`. The weights that are
            written keep their own dtype.

    Raises:
        TokenfieldsError: if the model or its tokenizer cannot be pruned, no size is within `max_loss`, or
            the result fails its check.
    """
    options = StateOptions(text=text, states=states, seed=seed)
    refuse_any(
        ((keep is None) == (max_loss is None), Message("Give either {keep} or {max_loss}.")),
        (
            held_out_only and max_loss is None,
            Message("{held_out_only} is about {max_loss}, which is missing."),
        ),
        (draft and (max_loss or prompts), Message("{draft} writes no model for {max_loss} or {prompts}.")),
        (isinstance(keep_words, str), Message("{keep_words} takes a list of words.")),
        (by not in CRITERIA, Message("{by} takes one of {names}.", names=", ".join(CRITERIA))),
    )
    limit, corpus = None if max_loss is None else loss_limit(max_loss), Corpus(text) if text else None
    original = open_model(model, **opening).runnable()
    place = destination(original, out, draft)
    with (output := place.output).locked():
        prompts = () if draft else checked_prompts(original.encoder, prompts)
        if corpus:
            corpus.check(original.encoder)
        stored, writer = place.start()
        selection = Selection(original, writer, by, keep_words)
        count = selection.least if keep is None else selection.count(keep)
        if writer:
            writer.prepare(count)
        with step("Loading the model"):
            placed = original.body.placed
        calibration = CalibrationText(original, options, corpus)
        selection.rank(calibration, seed)
        assessment = Assessment(original, calibration, prompts)
        limited = {name: assessment.texts[name] for name in (["held_out"] if held_out_only else TEXT_NAMES)}
        if writer and limit is not None:

            def trial(size: int) -> Reader:
                return Reader.pruned(original, writer, selection.best(size))

            count = smallest_size(trial, selection.least, selection.most, limited, assessment.before, limit)
            writer.prepare(count)
        kept, held_out = selection.best(count), assessment.before["held_out"]
        with step("Writing"), writing_to(output.folder):
            writer.write(kept, output.new) if writer else write_draft(kept, original.head.rows, output.new)
        texts = assessment.of_texts(original, writer, kept, selection.lowest(count))
        record: PruningRecord = {
            "format": versions.PRUNING,
            "model": original.name,
            "device": placed.device,
            "dtype": placed.dtype,
            "by": by,
            "draft": draft,
            "kept": len(kept),
            "protected": selection.least,
            "calibration": calibration.source,
            "held_out_bytes": texts["held_out"]["bytes"],
            "original": assessment.figures(original, stored, held_out),
            "greedy_kept": texts["held_out"]["pruned"]["greedy_kept"],
            "lost_mass": max(1 - float(held_out.mass[kept].sum()) / len(held_out.greedy), 0.0),
            "texts": texts,
            "warnings": [],
            "files": [],
        }
        warnings = [*original.notes, *calibration.notes, *_doubts(options, selection.seen, len(kept))]
        if writer:
            checked = [each.text for each in assessment.texts["held_out"][:_CHECKED_TEXTS]]
            reference, sizes = (
                reference_of(original, kept, checked),
                writer.tokenizer.sizes(original.head.rows),
            )
            del calibration  # It holds on to the original's body.
            pruned = _reload(writer.written(output.new), original, record["original"]["parameters"])
            record["logit_error"] = check_pruned(pruned, reference, writer.new_ids(kept))
            assessment.complete(record, pruned, kept, sizes)
        if limit is not None:
            record["max_loss"], record["limited_on"] = limit, list(limited)
            _refuse_over_limit(record)
        with writing_to(output.folder):
            place.finish(record, kept, warnings)
        output.commit()
    return PrunedModel(output.folder, kept, record, warnings)


def _reload(files: ModelFiles, original: CausalModel, parameters: int) -> StoredModel:
    """Free the original, and load the result in its precision, on its device if there is room there."""
    placed = original.body.placed
    dtypes = {name: each.dtype for name, each in original.body.core.named_buffers()}
    device = original.body.device  # A model that is spread out has others too.
    original.unload()
    pruned = StoredModel(Checkpoint(files, original.by_hand), Placement())
    has_room = placed.device == device and placed.fits(parameters)
    pruned.target = placed if has_room else placed._replace(device="auto")
    with step("Loading the pruned model"):
        # A model that was cast in memory has its rotary tables rounded too, which loading does not do.
        for name, buffer in pruned.body.core.named_buffers():
            buffer.data = buffer.data.to(dtypes.get(name, buffer.dtype))
    return pruned


def _refuse_over_limit(record: PruningRecord) -> None:
    """Hold the written model to the limit. In half precision it may round otherwise than its trial did."""
    for name in record["limited_on"]:
        text = record["texts"][name]
        if (rise := text["pruned"]["bits_per_byte"] / text["original"]["bits_per_byte"] - 1) > record[
            "max_loss"
        ]:
            refusal = (
                "Once it was written, the model's bits per byte rose by {rise:.3%} on {text}, which is past "
                "{max_loss}, so nothing was kept. Run it in {exact}."
            )
            exact = Option("dtype", "float32")
            raise TokenfieldsError(Message(refusal, rise=rise, text=TEXT_NAMES[name], exact=exact))


def _doubts(options: StateOptions, seen: int, count: int) -> Iterator[Message]:
    if not options.text:
        yield Message(
            "The model sampled its own calibration text. Text like that which it will be given, as {text}, "
            "ranks tokens better."
        )
    if 0 < seen < count / 10:
        doubt = "Only {seen:,} states ranked the {count:,} tokens. Give more text, and raise {states}."
        yield Message(doubt, seen=seen, count=count)
