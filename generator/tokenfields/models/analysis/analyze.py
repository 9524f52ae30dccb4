"""Analyse a real model: `analyze` opens it and gathers its states, and `analyze_states` does the rest."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from tokenfields.errors import Message, Option, TokenfieldsError
from tokenfields.head.borders import flips
from tokenfields.head.points import Points
from tokenfields.head.stored import spread
from tokenfields.models import ranking
from tokenfields.models.analysis.costs import Kept, checked_count, choose_kept, pruning_curves
from tokenfields.models.analysis.options import AnalysisOptions
from tokenfields.models.analysis.result import Analysis, Calibration
from tokenfields.models.analysis.slicing import choose_cuts, on_grid
from tokenfields.models.corpus.corpus import Corpus
from tokenfields.models.model import Model, StoredModel
from tokenfields.models.opening import open_model
from tokenfields.models.reachability.search import Reachability, prove
from tokenfields.models.states.gather import NoStates, check_request, gather
from tokenfields.models.states.hidden import HiddenStates
from tokenfields.models.states.measuring import counts_and_mass, uniform_wins
from tokenfields.output.names import KEPT_FILES, MODEL_RUN, PROOFS_FILE, STATES_FILE
from tokenfields.output.staging import ResultFolder
from tokenfields.progress import bar, step

_DEFAULTS = AnalysisOptions()
_FLIP_STATES = 4096


def analyze(
    model: object,
    options: AnalysisOptions = _DEFAULTS,
    *,
    resume: str | Path | None = None,
    tokenizer: object | None = None,
) -> Analysis:
    """Prove which of a model's tokens are reachable, measure pruning on real states, and cut its slices.

    Args:
        model: anything that `open_model` takes.
        resume: a folder in which the model's hidden states and the search for proofs are kept as they are
            made, so that a later call carries on from there. A run that was saved there stays as it is.
        tokenizer: to use in place of the model's own.

    Returns:
        The analysis. Its `save(folder)` writes the files that `tokenfields analyze` does.

    Raises:
        TokenfieldsError: if the model cannot be read for certain, or an option does not suit it.
    """
    corpus = Corpus(options.text) if options.text else None
    opened = open_model(model, tokenizer=tokenizer, **options.for_opening())
    with ExitStack() as stack:
        states_file = search_file = None
        if resume is not None:
            folder = ResultFolder(resume, "analyze")
            stack.enter_context(folder.locked())
            saves_states = isinstance(opened, StoredModel) and options.calibrate and options.hidden is None
            folder.check(
                MODEL_RUN + ((STATES_FILE,) if saves_states else ()) + (KEPT_FILES if options.keep else ())
            )
            states_file, search_file = folder.working_file(STATES_FILE), folder.working_file(PROOFS_FILE)
        check_request(opened, options, corpus)
        with step("Reading the head"):
            tokens = opened.tokens
        if options.keep is not None:  # refuse it before the model is run
            checked_count(options.keep, tokens, options.protect)
        return analyze_states(opened, gather(opened, options, corpus, states_file), options, search_file)


def analyze_states(
    model: Model, states: HiddenStates | NoStates, options: AnalysisOptions, search_file: Path | None = None
) -> Analysis:
    """Analyse a model's head at given states. The search for proofs keeps its place in `search_file`."""
    if (
        isinstance(states, NoStates)
        and options.by
        and ranking.criterion(options.by).needs in ("states", "text")
    ):
        refusal = "{by} needs hidden states, but {reason}."
        raise TokenfieldsError(Message(refusal, by=Option("by", options.by), reason=states.reason))
    real = states if isinstance(states, HiddenStates) else None
    head, tokens, origin = model.head, model.tokens, model.origin
    with step("Folding"):
        points = model.points
    reachability = prove(points, options.time_budget, search_file)
    wins = uniform_wins(points, options.area_samples, options.seed)
    measured = ranking.Measured(head, options.seed, wins)
    calibration = None if real is None else _calibrate(points, real)
    if calibration:
        frequency = calibration.states.frequency
        measured = measured._replace(counts=calibration.counts, mass=calibration.mass, frequency=frequency)
    found = {name: criterion.score(measured) for name, criterion in ranking.CRITERIA.items()}
    scores = {name: values.astype(np.float64) for name, values in found.items() if values is not None}
    kept = None
    if options.keep is not None:
        by = options.by or ("mass" if real else "ids")
        kept = choose_kept(scores[by], by, options.keep, tokens, options.protect)
    costs = None if real is None else pruning_curves(points, real, scores, kept.ids if kept else None)
    with step("Slicing"):
        cuts = choose_cuts(points, real, reachability.proofs, tokens.labels)
        slices = tuple(on_grid(points, cut) for cut in cuts)
    return Analysis(
        head=head,
        tokens=tokens,
        origin=origin,
        device=model.device,
        dtype=model.dtype,
        seed=options.seed,
        reachability=reachability,
        uniform_wins=wins,
        calibration=calibration,
        scores=scores,
        costs=costs,
        kept=kept,
        slices=slices,
        left_out=tuple(_left_out(states, points, bool(slices))),
        warnings=(
            *model.notes,
            *tokens.notes,
            *(calibration.states.notes if calibration else ()),
            *_unfinished(reachability, options.time_budget, search_file is not None),
            *_doubts_about(kept, calibration, options),
        ),
    )


def _calibrate(points: Points, states: HiddenStates) -> Calibration:
    counts, mass = counts_and_mass(points, states.batches(held_out=False), states.count(held_out=False))
    some = states.held_out[spread(len(states.held_out), _FLIP_STATES)]
    with bar("Measuring flip angles", len(some)) as show:
        degrees = flips(points, points.head.normalise(some), show).degrees
    return Calibration(states, counts, mass, degrees[np.isfinite(degrees)])


def _left_out(states: HiddenStates | NoStates, points: Points, has_slices: bool) -> Iterator[str | Message]:
    if isinstance(states, NoStates):
        yield Message(
            "Real counts and mass, pruning curves, flip angles and slices through prompts were left out: "
            "{reason}. {hidden} takes states that were computed elsewhere.",
            reason=states.reason,
        )
    if points.k < 3:
        yield "Slices were left out: the states of this head lie on a circle."
    elif not has_slices:
        yield "Slices were left out: there is no hidden state or witness to pass through."


def _unfinished(reachability: Reachability, budget: float, resumable: bool) -> Iterator[Message]:
    if not reachability.finished:
        yield Message(
            "The time budget of {budget:g} s ran out with {undecided:,} tokens undecided. {advice}, "
            "or raise {time_budget}.",
            budget=budget,
            undecided=reachability.verdicts.count("undecided"),
            advice="Run it again to resume" if resumable else Message("Add {resume} to resume across runs"),
        )


def _doubts_about(
    kept: Kept | None, calibration: Calibration | None, options: AnalysisOptions
) -> Iterator[Message]:
    if kept is None:
        return
    if calibration is None:
        if options.by is None:
            yield Message("With no hidden states to rank by, {keep} kept the lowest ids.")
        return
    seen, winners = calibration.states.count(held_out=False), int((calibration.counts > 0).sum())
    if {"counts": winners, "mass": seen, "frequency": seen}.get(kept.by, len(kept.ids)) < len(kept.ids):
        yield Message(
            "The calibration set is too small to rank {count:,} tokens: it has {seen:,} states, and "
            "{winners:,} tokens ever win. Give more text and raise {states}.",
            count=len(kept.ids),
            seen=seen,
            winners=winners,
        )
