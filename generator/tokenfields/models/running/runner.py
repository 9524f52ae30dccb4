"""Run the model in a checkpoint's files, for the hidden states that enter its final norm."""

import importlib
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from tokenfields.errors import Message, Option, TokenfieldsError
from tokenfields.geometry.arrays import Floats, Ints
from tokenfields.head.stored import Singles, Stored
from tokenfields.models.corpus.encoder import Encoder
from tokenfields.models.running.generation import cache_works, writer
from tokenfields.models.running.hooks import CannotRunError, Tap, as_array
from tokenfields.models.running.loading import load_model
from tokenfields.models.running.placement import DEFAULT_PLACEMENT, Placement
from tokenfields.models.sources.config import ModelConfig
from tokenfields.models.sources.load import Checkpoint
from tokenfields.models.sources.wrappers import LiveModel

_CACHE_BYTES = 3 << 30
_LENGTHS = ("max_position_embeddings", "max_target_positions", "max_seq_len")


def context_length(config: Any) -> int | None:
    """The most tokens that a model takes at once, if transformers' configuration of it says."""
    limits = (getattr(config.get_text_config(), key, None) for key in _LENGTHS)
    return next((limit for limit in limits if isinstance(limit, int) and limit > 0), None)


def refuse_encoder_decoder(config: ModelConfig | None) -> None:
    if config is not None and config.values.get("is_encoder_decoder"):
        raise CannotRunError("the model is an encoder-decoder, whose states depend on its encoder's input")


def checked_tap(model: Any, checkpoint: Checkpoint, otherwise: str | Message = "") -> Tap:
    """Of a model that was loaded from the checkpoint. `otherwise` ends the advice if its head differs."""
    tap = Tap(LiveModel(model, model), checkpoint.head, checkpoint.layout)
    _refuse_dropped_tensors(model, checkpoint)
    suspect = (
        "Check that config.json and the weights belong together, and that this version of transformers "
        "loads them as they were saved.{otherwise}"
    )
    tap.check(checkpoint.by_hand, Message(suspect, otherwise=otherwise))
    return tap


def _refuse_dropped_tensors(model: Any, checkpoint: Checkpoint) -> None:
    """A model that brings its own code may have a part that transformers' class of that name lacks."""
    head, layout = checkpoint.head, checkpoint.layout
    held = list(_vectors(model))
    for field, values, neutral in (
        ("gain_tensor", head.gain, 1),
        ("norm_bias_tensor", head.norm_bias, 0),
        ("head_bias_tensor", head.head_bias, 0),
    ):
        if values is None or (values == neutral).all() or field in checkpoint.by_hand.given():
            continue
        stored = values - (layout.gain_offset or 0.0) * neutral
        if not any(
            each.shape == stored.shape and np.allclose(each, stored, rtol=max(1e-5, rounding), atol=1e-6)
            for each, rounding in held
        ):
            raise CannotRunError(f"transformers would run the model without {getattr(layout, field)}")


def _vectors(model: Any) -> Iterator[tuple[Stored, float]]:
    """The model's tensors of one dimension, offloaded or not, each with its machine epsilon."""
    torch: Any = importlib.import_module("torch")
    for module in model.modules():
        own = [*module.named_parameters(recurse=False), *module.named_buffers(recurse=False)]
        for name, tensor in own:
            if tensor.ndim == 1 and tensor.is_floating_point():
                if tensor.is_meta:
                    with importlib.import_module("accelerate.utils").align_module_device(module, "cpu"):
                        tensor = getattr(module, name).clone()
                yield as_array(tensor), torch.finfo(tensor.dtype).eps


class Runner:
    """A loaded model whose own output has been checked against the folded head.

    Whatever goes wrong inside the model is a `CannotRunError`.

    Attributes:
        tokenizer: transformers' own, with its chat template. None if the checkpoint has none.
        version: text that changes whenever the model or its placement does.
    """

    def __init__(self, checkpoint: Checkpoint, placement: Placement = DEFAULT_PLACEMENT) -> None:
        refuse_encoder_decoder(checkpoint.config)
        model, self.tokenizer, self.version = load_model(checkpoint, placement)
        way_out = " If it does not, {off} reads the head without running the model."
        self.tap = checked_tap(model, checkpoint, Message(way_out, off=Option("calibrate", False)))

    @classmethod
    def borrowing(cls, checkpoint: Checkpoint, tap: Tap, tokenizer: Any) -> "Runner":
        """For a model in memory, while it is `borrowed`. The checkpoint and the tap are `open_live`'s."""
        runner = cls.__new__(cls)
        runner.tap, runner.tokenizer, runner.version = tap, tokenizer, checkpoint.name
        return runner

    def require_causal(self) -> None:
        self.tap.require_causal()

    def require_tokenizer(self) -> Any:
        if self.tokenizer is None:
            raise TokenfieldsError(
                Message("The checkpoint has no tokenizer, so it cannot read {text} or {prompts}.")
            )
        return self.tokenizer

    @cached_property
    def encoder(self) -> Encoder:
        return Encoder(
            self.require_tokenizer(), self.tap.head.rows, self.longest, self._stated("bos_token_id")
        )

    @property
    def longest(self) -> int:
        """The most tokens that the model takes at once."""
        return context_length(self.tap.model.core.config) or 2048

    @cached_property
    def start(self) -> tuple[int, ...]:
        """What comes before a plain text: all that the tokenizer puts there, or else the start token."""
        bare, whole = self.encode("a"), self.encode("a", as_prompt=True)
        if added := next((at for at in range(len(whole)) if whole[at : at + len(bare)] == bare), 0):
            return tuple(whole[:added])
        stated = self._stated("bos_token_id")
        # A configuration may keep its class's default, which is an ordinary token of this tokenizer.
        known = self.tokenizer.bos_token_id, stated if stated in self.tokenizer.all_special_ids else None
        return tuple(token for token in known if token is not None and token < self.tap.head.rows)[:1]

    @cached_property
    def opening(self) -> tuple[int, ...]:
        """What the model writes its own text after. Unlike `start`, it is never empty."""
        if self.tokenizer is not None and self.start:
            return self.start
        stated = self._stated("bos_token_id"), self._stated("eos_token_id")
        return (next((token for token in stated if token is not None), 0),)

    def _stated(self, key: str) -> int | None:
        token = getattr(self.tap.model.core.config.get_text_config(), key, None)
        return token if isinstance(token, int) and 0 <= token < self.tap.head.rows else None

    def encode(self, text: str, as_prompt: bool = False) -> list[int]:
        """Token ids. A prompt gets whatever the tokenizer puts at the start of a text."""
        found = self.require_tokenizer()(text, add_special_tokens=as_prompt, verbose=False)
        return self.with_rows(found["input_ids"])

    def with_rows(self, ids: list[int]) -> list[int]:
        """The same ids, unless one has no row."""
        if max(ids, default=0) >= self.tap.head.rows:
            raise TokenfieldsError(f"The tokenizer gave the id {max(ids)}, for which the model has no row.")
        return ids

    def states(self, ids: Sequence[int]) -> Singles:
        """The hidden state after each token: (len(ids), d)."""
        return self.tap.read(ids)

    def batch_size(self, length: int) -> int:
        """How many texts of this length to write at once. More is faster, but each has a key-value cache."""
        layers = getattr(self.tap.model.core.config.get_text_config(), "num_hidden_layers", None) or 1
        return max(1, _CACHE_BYTES // (length * 8 * layers * self.tap.head.dimension))

    def sample(self, draws: Floats, tick: Callable[[int], None]) -> tuple[Ints, Singles]:
        """Let the model write after its `opening`, at temperature 1.

        `draws` holds a uniform random number for each token of each text, and `tick` is told how many more
        have been written. Gives the ids, (texts, length), and the states that they were drawn at.
        """
        write, ids = writer(self.tap, self._cache_works), np.tile(self.opening, (len(draws), 1))
        written, states = [], []
        for draw in draws.T:
            hidden, logits = write(ids)
            running = logits.float().softmax(-1).cpu().double().cumsum(-1).numpy()
            ids = (running < draw[:, None] * running[:, -1:]).sum(axis=1, keepdims=True)
            written.append(ids)
            states.append(hidden[:, -1].copy())
            tick(len(draws))
        return np.hstack(written), np.stack(states, axis=1)

    @cached_property
    def _cache_works(self) -> bool:
        return cache_works(self.tap, texts=2, start=len(self.opening))
