"""Gather the real hidden states that the user asked for, or say why there are none."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from tokenfields.errors import Message, TokenfieldsError
from tokenfields.geometry.arrays import Floats
from tokenfields.models.corpus.corpus import Corpus
from tokenfields.models.model import CausalModel, Model, StoredModel
from tokenfields.models.running.faults import CannotRunError
from tokenfields.models.states import hidden
from tokenfields.models.states.calibration_text import CalibrationText
from tokenfields.models.states.hidden import HiddenStates
from tokenfields.models.states.options import DEFAULT_PROMPTS, StateOptions
from tokenfields.models.states.stream import StreamedStates, reuse_or_compute
from tokenfields.progress import step


@dataclass(frozen=True)
class NoStates:
    """`reason` is a clause, such as "calibration was turned off"."""

    reason: str | Message


def check_request(model: Model, options: StateOptions, corpus: Corpus | None) -> None:
    """Refuse text and prompts that the model cannot read, before any of its weights are fetched."""
    if options.calibrate and (options.hidden is None or options.prompts):
        try:
            causal = model.runnable()
            if corpus:
                corpus.check(causal.encoder)
            if options.prompts:
                _prompts(causal, options)
        except CannotRunError as error:
            _without_the_model(error, options)


def gather(
    model: Model, options: StateOptions, corpus: Corpus | None = None, saved: Path | None = None
) -> HiddenStates | NoStates:
    """Read or compute the states. Those that a model from files computes are kept in the file `saved`.

    Raises `TokenfieldsError` if the model runs and its own output is not the head's.
    """
    if not options.calibrate:
        return NoStates("calibration was turned off")
    states = (
        None if options.hidden is None else hidden.from_file(Path(options.hidden), model.head, options.states)
    )
    if states and not options.prompts:
        return states
    try:
        causal = model.runnable()
        with step("Loading the model"):
            body = causal.body
        prompts: dict[str, Floats] = {
            prompt: body.read(ids)[-1].astype(np.float64) for prompt, ids in _prompts(causal, options).items()
        }
        states = states or _compute(causal, options, corpus, saved)
        states.prompts = prompts
        return states
    except CannotRunError as error:
        return _without_the_model(error, options)


def _without_the_model(error: CannotRunError, options: StateOptions) -> NoStates:
    if options.text or options.prompts:
        refusal = "{text} and {prompts} need the model to run, but {cause}. {hidden} needs no model."
        raise TokenfieldsError(Message(refusal, cause=error.cause)) from None
    return NoStates(error.cause)


def _compute(
    model: CausalModel, options: StateOptions, corpus: Corpus | None, saved: Path | None
) -> HiddenStates:
    text = CalibrationText(model, options, corpus)
    compute = partial(StreamedStates, text, "text" if corpus else "sampled", model.head.rows)
    if not isinstance(model, StoredModel) or model.given_tokenizer is not None:
        return compute()  # Nothing would tell a later run whether these had changed.
    request = [model.version, text.per_half, corpus.version() if corpus else options.seed]
    return reuse_or_compute(saved, request, compute)


def _prompts(model: CausalModel, options: StateOptions) -> dict[str, list[int]]:
    """Encode the user's prompts, made up to three with the default ones."""
    if model.tokenizer is None and not options.prompts:
        return {}
    prompts = list(dict.fromkeys([*options.prompts, *DEFAULT_PROMPTS]))[:3]
    encoded = {prompt: model.encoder.prompt(prompt) for prompt in prompts}
    for ids in encoded.values():
        if not 0 < len(ids) <= model.context:
            raise TokenfieldsError(f"A prompt needs 1 to {model.context:,} tokens, and one has {len(ids):,}.")
    return encoded
