"""Gather the real hidden states that the user asked for, or say why there are none."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tokenfields.errors import Message, TokenfieldsError
from tokenfields.geometry.arrays import Floats
from tokenfields.models.corpus.corpus import Corpus
from tokenfields.models.running.hooks import CannotRunError
from tokenfields.models.running.runner import Runner
from tokenfields.models.sources.load import Checkpoint
from tokenfields.models.states import hidden
from tokenfields.models.states.calibration_text import CalibrationText
from tokenfields.models.states.hidden import HiddenStates
from tokenfields.models.states.options import DEFAULT_PROMPTS, StateOptions
from tokenfields.models.states.saved import reuse_or_compute
from tokenfields.models.states.stream import first_states
from tokenfields.progress import step


@dataclass(frozen=True)
class NoStates:
    """`reason` is a clause, such as "calibration was turned off". `checked` is as in `HiddenStates`."""

    reason: str | Message
    checked: bool = False


def gather(checkpoint: Checkpoint, options: StateOptions, saved: Path | None) -> HiddenStates | NoStates:
    """States that the model computes are kept in the file `saved`.

    Raises `TokenfieldsError` if the model runs and its own output is not the head's.
    """
    if not options.calibrate:
        return NoStates("calibration was turned off")
    corpus = Corpus(options.text) if options.text else None
    given = None
    if options.hidden is not None:
        given = hidden.from_file(Path(options.hidden), checkpoint.head, options.states)
        if not options.prompts:
            return given
    runner = None
    try:
        with step("Loading the model"):
            runner = Runner(checkpoint, options)
        runner.require_causal()
        prompts = _prompt_states(runner, options) if runner.tokenizer is not None or options.prompts else {}
        return replace(given or _model_states(runner, corpus, options, saved), prompts=prompts, checked=True)
    except CannotRunError as error:
        if corpus or options.prompts:
            refusal = "{text} and {prompts} need the model to run, but {cause}. {hidden} needs no model."
            raise TokenfieldsError(Message(refusal, cause=error.message)) from None
        return NoStates(error.message, checked=runner is not None)


def _model_states(
    runner: Runner, corpus: Corpus | None, options: StateOptions, saved: Path | None
) -> HiddenStates:
    text = CalibrationText(runner, options, corpus)
    request = [runner.version, text.per_half, corpus.version() if corpus else options.seed]
    kind = "text" if corpus else "sampled"
    return reuse_or_compute(saved, request, lambda: first_states(text, kind, runner.tap.head.rows))


def _prompt_states(runner: Runner, options: StateOptions) -> dict[str, Floats]:
    """The user's prompts, made up to three with the default ones."""
    states = {}
    for prompt in list(dict.fromkeys([*options.prompts, *DEFAULT_PROMPTS]))[:3]:
        ids = runner.encode(prompt, as_prompt=True)
        if not 0 < len(ids) <= runner.longest:
            raise TokenfieldsError(
                f"A prompt needs 1 to {runner.longest:,} tokens, and one has {len(ids):,}."
            )
        states[prompt] = runner.states(ids)[-1].astype(np.float64)
    return states
