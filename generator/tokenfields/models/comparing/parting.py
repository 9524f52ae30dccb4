"""Let two models continue a prompt, and find the first token at which they part."""

import math
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple, TypedDict

import numpy as np

from tokenfields.errors import TokenfieldsError
from tokenfields.geometry.arrays import Floats, Ints, norm
from tokenfields.geometry.cells.find import find_cells
from tokenfields.head.head import Head
from tokenfields.head.slices import orthonormal
from tokenfields.models.comparing.causes import Causes
from tokenfields.models.comparing.pair import naming
from tokenfields.models.comparing.tally import Run
from tokenfields.models.model import CausalModel
from tokenfields.models.running.generation import Sampler
from tokenfields.models.running.tokenizing import labeller
from tokenfields.text import excerpt

MOST_SHARED = 64
_AFTER = 12


class Pick(TypedDict):
    """One model's greedy token where the two part."""

    id: int
    token: str
    #: Under the reference, and under the other model.
    probabilities: list[float]
    #: The token, and what that model writes after it.
    continuation: str


class Parting(TypedDict):
    prompt: str
    #: What both models write first, and how many tokens that is.
    shared: str
    shared_tokens: int
    #: The reference's and the other's. It is empty if they never part.
    picks: list[Pick]
    #: Those of "body", "head" and "logits" that change the token by themselves. None if there is no split.
    causes: list[str] | None
    #: The angle between the two states, in degrees.
    turn_deg: float | None


class PartingSlice(NamedTuple):
    """The reference's fields on the slice through both states, across the border of the two picks.

    Attributes:
        ids, labels: the tokens that have a field there, after the reference's pick and the other's.
        rows: each one's three coordinates and its bias. The reference's state is (1, 0, 0).
        other: the other model's state.
    """

    ids: Ints
    labels: list[str]
    rows: Floats
    other: Floats


def prompt_ids(reference: CausalModel, other: CausalModel, prompt: str, chat: bool) -> list[int]:
    context = min(reference.context, other.context)
    if not isinstance(prompt, str):
        raise TokenfieldsError(f"A prompt must be a text, and {excerpt(repr(prompt))} is not.")
    ids = reference.encoder.prompt(prompt, chat) if prompt else []
    if not ids:
        raise TokenfieldsError("A prompt must not be empty.")
    if len(ids) > context:
        raise TokenfieldsError(
            f"The prompt “{excerpt(prompt)}” has {len(ids):,} tokens, and the context only {context:,}."
        )
    return ids


def find_parting(
    models: tuple[CausalModel, CausalModel], causes: Causes | None, prompt: str, ids: list[int]
) -> tuple[Parting, PartingSlice | None]:
    """Both take their likeliest token, whatever their settings for generation, which could differ too."""
    room, tokenizer = min(model.context for model in models) - len(ids) + 1, models[0].tokenizer
    label, stops = labeller(tokenizer), models[0].stop_ids
    writers = [islice(_writing(model, ids, stops), room) for model in models]
    shared: list[int] = []

    def text(tokens: list[int]) -> str:
        """Decode tokens after the prompt, since a tokenizer may drop the space at the start of a text."""
        before, whole = (tokenizer.decode(ids + each) for each in ([], tokens))
        return str(whole.removeprefix(before) if whole.startswith(before) else tokenizer.decode(tokens))

    parted = None
    for runs in islice(zip(*writers, strict=False), MOST_SHARED):
        if runs[0].greedy[0] != runs[1].greedy[0]:
            parted = runs
            break
        shared.append(int(runs[0].greedy[0]))
    start = text(shared).rstrip("\ufffd") if parted else text(shared)  # They may part within a character.
    found = Parting(
        prompt=prompt, shared=start, shared_tokens=len(shared), picks=[], causes=None, turn_deg=None
    )
    if parted is None:
        return found, None
    tokens = [int(each.greedy[0]) for each in parted]
    for token, writer in zip(tokens, writers, strict=True):
        chances = [float(each.logits[0].float().softmax(-1)[token]) for each in parted]
        written = text([*shared, token, *(int(each.greedy[0]) for each in islice(writer, _AFTER))])
        pick = Pick(id=token, token=label(token), probabilities=chances, continuation=written[len(start) :])
        found["picks"].append(pick)
    if causes is None:
        return found, None
    alone, head = causes.picks(*parted), models[0].head
    states = head.normalise(np.vstack([each.states for each in parted]))
    ours, theirs = states / norm(states)[:, None]
    found["causes"] = [name for name in ("body", "head", "logits") if alone[name][0] != alone["none"][0]]
    found["turn_deg"] = math.degrees(2 * math.atan2(*norm(np.array([ours - theirs, ours + theirs]))))
    return found, _slice(head, states, tokens, label)


def _writing(model: CausalModel, ids: list[int], stops: set[int]) -> Iterator[Run]:
    with naming(model):
        for run in map(Run._make, Sampler(model.body, ids[:1]).likeliest(ids)):
            yield run
            if int(run.greedy[0]) in stops:
                return


def _slice(head: Head, states: Floats, tokens: list[int], label: Callable[[int], str]) -> PartingSlice | None:
    if head.dimension - (head.norm == "layernorm") < 3:
        return None
    winner, rival = head.fold(np.array(tokens))
    # The last direction serves if the two states are the same.
    spare = head.normalise(np.eye(3, head.dimension))
    basis = orthonormal([states[0], rival - winner, states[1] - states[0], *spare])
    axes = float(norm(states)[0]) * basis  # The norm's epsilon leaves a state just inside the sphere.
    rows = np.concatenate([head.fold(block) @ axes.T for block in head.blocks()])
    owners = find_cells(rows, head.bias).owners
    ids = np.array([*tokens, *np.setdiff1d(owners, tokens)], np.intp)
    other = basis @ states[1] / norm(states)[1]
    return PartingSlice(ids, list(map(label, ids.tolist())), np.column_stack([rows, head.bias])[ids], other)
