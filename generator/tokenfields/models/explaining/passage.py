"""One text as a model reads it, and perhaps continues it: its tokens, and the hidden state after each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tokenfields.errors import Message, Option, TokenfieldsError
from tokenfields.geometry.arrays import Floats, Ints
from tokenfields.models.running import tokenizing
from tokenfields.models.running.borrowing import borrowed
from tokenfields.models.running.generation import continue_greedily
from tokenfields.models.running.hooks import CannotRunError, Tap, cannot_run
from tokenfields.models.running.loading import Skeleton, load_tokenizer, load_weights, runnable_skeleton
from tokenfields.models.running.placement import DEFAULT_PLACEMENT, Placement
from tokenfields.models.running.runner import checked_tap, context_length, refuse_encoder_decoder
from tokenfields.models.sources.config import ModelConfig
from tokenfields.models.sources.layout import Layout
from tokenfields.models.sources.load import Checkpoint, is_name, open_checkpoint, open_live
from tokenfields.models.sources.tokens import stop_ids
from tokenfields.models.sources.weights import Shards
from tokenfields.models.sources.wrappers import LiveModel

MOST_TOKENS = 2048
"""The limit on a text and its continuation together."""
MOST_CHARACTERS = 128 * MOST_TOKENS
"""A longer text is refused before it is tokenised."""


@dataclass(frozen=True, eq=False)
class Passage:
    """A text that a model has read.

    Attributes:
        ids: every token that the model is given, a start token included, and then those that it wrote.
        hidden: shape (len(ids), d), the final norm's input after each token.
        given: how many of the ids came from the text. The rest is the continuation.
        pieces: each token's text, with its spaces. A byte of a split character is written as `<0xE2>`.
        label: gives the same for any row of the head.
    """

    checkpoint: Checkpoint
    ids: Ints
    hidden: Floats
    given: int
    pieces: tuple[str, ...]
    label: Callable[[int], str]


def read_passage(
    model: object,
    text: str,
    *,
    tokenizer: object | None = None,
    chat: bool = False,
    continue_by: int = 0,
    revision: str | None = None,
    by_hand: Layout | None = None,
    placement: Placement = DEFAULT_PLACEMENT,
) -> Passage:
    """Run a model on a text, after checking its folded head against its own output.

    Args:
        model: a Hub id or address, a folder, or a transformers model in memory, which is left as it was.
        tokenizer: by default the one in the model's files.
        chat: send the text as a user's message, through the tokenizer's chat template.
        continue_by: how many greedy tokens to add. An end token stops it sooner.
        placement: where a model that is loaded from its files runs.

    Raises:
        TokenfieldsError: if the text is empty or too long, or the model cannot be read or run.
    """
    request = _Request(text, tokenizer, chat, continue_by)
    if is_name(model):
        return _from_files(model, request, revision, by_hand or Layout(), placement)
    placement.refuse_for_a_model_in_memory()
    with borrowed(model) as live:
        return _from_memory(live, request, revision, by_hand or Layout())


class _Prompt(NamedTuple):
    ids: list[int]
    tokenizer: Any


@dataclass(frozen=True)
class _Request:
    text: str
    tokenizer: object | None
    chat: bool
    more: int

    def __post_init__(self) -> None:
        text, more = self.text, self.more
        if not isinstance(text, str):
            raise TokenfieldsError(f"The text must be a string. This is of the type {type(text).__name__}.")
        if not text:
            raise TokenfieldsError("The text is empty.")
        if len(text) > MOST_CHARACTERS:
            raise TokenfieldsError(
                f"The text has {len(text):,} characters. The limit is {MOST_TOKENS:,} tokens, "
                f"and {MOST_CHARACTERS:,} characters."
            )
        if not isinstance(more, Integral) or isinstance(more, bool) or not 0 <= more < MOST_TOKENS:
            refusal = (
                "{continue_by} must be a whole number from 0 to {most:,}, not {more}: a text and its "
                "continuation can have {limit:,} tokens."
            )
            raise TokenfieldsError(Message(refusal, most=MOST_TOKENS - 1, more=repr(more), limit=MOST_TOKENS))
        if self.tokenizer is not None:
            tokenizing.refuse_other_than_tokenizer(self.tokenizer)

    def prompt(self, config: Any, own_tokenizer: Callable[[], Any]) -> _Prompt:
        """`config` is transformers' configuration of the model."""
        tokenizer = own_tokenizer() if self.tokenizer is None else self.tokenizer
        ids = tokenizing.encode(tokenizer, self.text, self.chat)
        if not ids:
            raise TokenfieldsError("The tokenizer finds no tokens in the text.")
        limit = min(context_length(config) or MOST_TOKENS, MOST_TOKENS)
        if len(ids) + self.more > limit:
            added = Message(", and {option} adds {more:,}", option=Option("continue_by"), more=self.more)
            raise TokenfieldsError(
                Message(
                    "The text has {count:,} tokens{where}{added}. The {what} is {limit:,} tokens.",
                    count=len(ids),
                    where=" in the chat template" * bool(self.chat),
                    added=added if self.more else "",
                    what="limit" if limit == MOST_TOKENS else "model's context",
                    limit=limit,
                )
            )
        return _Prompt(ids, tokenizer)


def _from_files(
    source: str | Path, request: _Request, revision: str | None, by_hand: Layout, placement: Placement
) -> Passage:
    prepared: list[tuple[Skeleton, _Prompt]] = []

    def prepare(config: ModelConfig, shards: Shards) -> bool:
        """All that can be refused before any weights are downloaded."""

        def own_tokenizer() -> Any:
            if (found := load_tokenizer(shards.files, request.chat)) is None:
                raise TokenfieldsError(f"{shards.files.name} has no tokenizer, so it cannot read a text.")
            return found

        refuse_encoder_decoder(config)
        skeleton = runnable_skeleton(config, shards, placement)
        prepared.append((skeleton, request.prompt(skeleton.model.config, own_tokenizer)))
        return True

    try:
        checkpoint = open_checkpoint(source, revision, by_hand, prepare)
        if not prepared or checkpoint.shards is None:
            raise CannotRunError("it is a bare head, with no configuration of a model")
        checkpoint.refuse_id_map()
        ((skeleton, prompt),), files = prepared, checkpoint.shards.files
        tap = checked_tap(load_weights(skeleton, checkpoint.shards, checkpoint), checkpoint)
        tap.require_causal()
        generation = files.json("generation_config.json") if request.more else None
        return _read(checkpoint, tap, prompt, request.more, generation or {})
    except CannotRunError as error:
        raise cannot_run(str(source), error) from None


def _from_memory(model: LiveModel, request: _Request, revision: str | None, by_hand: Layout) -> Passage:
    prompt = request.prompt(model.core.config, lambda: tokenizing.own_tokenizer(model.core, request.chat))
    checkpoint, tap = open_live(model, revision, by_hand)
    ends = getattr(getattr(model.core, "generation_config", None), "eos_token_id", None)
    try:
        return _read(checkpoint, tap, prompt, request.more, {"eos_token_id": ends})
    except CannotRunError as error:
        raise cannot_run(checkpoint.name, error) from None


def _read(
    checkpoint: Checkpoint, tap: Tap, prompt: _Prompt, more: int, generation: dict[str, object]
) -> Passage:
    _refuse_foreign_ids(prompt.ids, checkpoint)
    if more:
        # As in `generate`, the settings for generation outrank the model's.
        stops = (
            stop_ids([ModelConfig(generation)])
            or stop_ids([checkpoint.config or ModelConfig({})])
            or {prompt.tokenizer.eos_token_id}
        )
        ids, hidden = continue_greedily(tap, prompt.ids, more, stops)
    else:
        ids, hidden = np.array(prompt.ids, np.intp), tap.read(prompt.ids)
    label = tokenizing.labeller(prompt.tokenizer)
    pieces = tuple(map(label, ids.tolist()))
    return Passage(checkpoint, ids, hidden.astype(np.float64), len(prompt.ids), pieces, label)


def _refuse_foreign_ids(ids: Sequence[int], checkpoint: Checkpoint) -> None:
    if max(ids) >= checkpoint.head.rows:
        raise TokenfieldsError(
            f"The tokenizer gave the id {max(ids):,}, but {checkpoint.name} has only "
            f"{checkpoint.head.rows:,} rows. They may not belong together."
        )
