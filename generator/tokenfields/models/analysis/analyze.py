"""Analyse a real model: `analyze` finds its head, tokens and states, and `analyze_head` does the rest."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from tokenfields.errors import Message, Option, TokenfieldsError
from tokenfields.formats.analysis import rank
from tokenfields.geometry.criteria import CALIBRATED, FREQUENCY, MODEL_CRITERIA
from tokenfields.head.head import Head
from tokenfields.head.points import Points
from tokenfields.models.analysis.calibration import Calibration, calibrate, criterion_scores, uniform_wins
from tokenfields.models.analysis.costs import pruning_curves
from tokenfields.models.analysis.keep import Kept, choose_kept, keep_count
from tokenfields.models.analysis.options import AnalysisOptions
from tokenfields.models.analysis.result import Analysis
from tokenfields.models.analysis.scratch import allocate
from tokenfields.models.analysis.slicing import choose_cuts, on_grid
from tokenfields.models.reachability.search import Reachability, prove
from tokenfields.models.running.hooks import CannotRunError, cannot_run
from tokenfields.models.running.loading import will_run
from tokenfields.models.sources.layout import unchecked
from tokenfields.models.sources.load import Checkpoint, open_checkpoint
from tokenfields.models.sources.tokens import Tokens
from tokenfields.models.states.gather import NoStates, gather
from tokenfields.models.states.hidden import HiddenStates
from tokenfields.progress import step
from tokenfields.results.folder import ResultFolder
from tokenfields.results.names import KEPT_FILES, MODEL_RUN, PROOFS_FILE, STATES_FILE

_DEFAULTS = AnalysisOptions()


def analyze(
    model: str | Path | Checkpoint, options: AnalysisOptions = _DEFAULTS, *, resume: str | Path | None = None
) -> Analysis:
    """Prove which of a model's tokens are reachable, measure pruning on real states, and cut its slices.

    Args:
        model: a Hub id, a checkpoint folder, or a file with a bare matrix.
        resume: a folder in which the model's hidden states and the search for proofs are kept as they are
            made, so that a later call carries on from there. A run that was saved there stays as it is.

    Returns:
        The analysis. Its `save(folder)` writes the files that `tokenfields analyze` does.

    Raises:
        TokenfieldsError: if the model cannot be read for certain, or an option does not suit it.
    """
    with step("Reading the head"):
        if not isinstance(model, Checkpoint):
            model = open_checkpoint(model, options.revision, options.layout, will_run(options))
        tokens = model.tokens()
        if options.keep is not None:  # refuse it before the model is run
            keep_count(options.keep, tokens, options.protect)
        origin = model.origin()
    with ExitStack() as stack:
        states_file = search_file = None
        if resume is not None:
            folder = ResultFolder(resume)
            stack.enter_context(folder.locked())
            runs_model = options.calibrate and options.hidden is None and not model.is_bare
            folder.check([*MODEL_RUN, *[STATES_FILE] * runs_model, *KEPT_FILES * (options.keep is not None)])
            states_file, search_file = folder.working_file(STATES_FILE), folder.working_file(PROOFS_FILE)
        states = gather(model, options, states_file)
        try:
            result = analyze_head(model.head, tokens, states, options, search_file)
        except CannotRunError as error:  # it is still running, if the states are too many to keep
            raise cannot_run(model.name, error) from None
    doubts = [] if states.checked else unchecked(model.by_hand)
    return replace(result, origin=origin, warnings=(*model.notes, *doubts, *result.warnings))


def analyze_head(
    head: Head,
    tokens: Tokens,
    states: HiddenStates | NoStates,
    options: AnalysisOptions = _DEFAULTS,
    search_file: Path | None = None,
) -> Analysis:
    """The analysis of values in memory. The search for proofs keeps its place in `search_file`."""
    count = None if options.keep is None else keep_count(options.keep, tokens, options.protect)
    needs_states = options.by == FREQUENCY or MODEL_CRITERIA.get(options.by or "") in CALIBRATED
    if isinstance(states, NoStates) and needs_states:
        refusal = "{by} needs hidden states, but {reason}."
        raise TokenfieldsError(Message(refusal, by=Option("by", options.by), reason=states.reason))
    real = states if isinstance(states, HiddenStates) else None

    with step("Folding"):
        points = Points(head, allocate)
    reachability = prove(points, options.time_budget, search_file)
    wins = uniform_wins(points, options.area_samples, options.seed)
    calibration = real and calibrate(points, real)
    scores = criterion_scores(head, wins, calibration, options.seed)
    kept = None
    if count is not None:
        by = options.by or ("mass" if real else "ids")
        kept = choose_kept(rank(scores[by]), by, count, tokens, options.protect)
    costs = real and pruning_curves(points, real, scores, None if kept is None else kept.ids)
    calibration = calibration and replace(calibration, states=calibration.states.so_far())
    with step("Slicing"):
        cuts = choose_cuts(points, real, reachability.proofs, tokens.labels)
        slices = tuple(on_grid(points, cut) for cut in cuts)

    return Analysis(
        head=head,
        tokens=tokens,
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
            *tokens.notes,
            *(calibration.states.notes if calibration else ()),
            *_unfinished(reachability, options.time_budget, search_file is not None),
            *_doubts_about(kept, calibration, options),
        ),
    )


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
    if {"counts": winners, "mass": seen, FREQUENCY: seen}.get(kept.by, len(kept.ids)) < len(kept.ids):
        yield Message(
            "The calibration set is too small to rank {count:,} tokens: it has {seen:,} states, and "
            "{winners:,} tokens ever win. Give more text and raise {states}.",
            count=len(kept.ids),
            seen=seen,
            winners=winners,
        )
