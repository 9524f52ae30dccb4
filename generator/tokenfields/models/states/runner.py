"""Run the model in a checkpoint's files, for the hidden states that enter its final norm."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from tokenfields.errors import Message, Option, TokenfieldsError
from tokenfields.geometry.arrays import Floats
from tokenfields.head.stored import Singles
from tokenfields.models.checkpoints.config import ModelConfig
from tokenfields.models.checkpoints.live.tap import CannotRunError, Tap
from tokenfields.models.checkpoints.live.tap import is_norm as is_norm
from tokenfields.models.checkpoints.live.wrappers import LiveModel
from tokenfields.models.checkpoints.load import Checkpoint
from tokenfields.models.states.loading import load_model
from tokenfields.models.states.writing import cache_works, writer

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
    held = [tensor.float().numpy() for tensor in model.state_dict().values() if tensor.ndim == 1]
    for field, values, neutral in (
        ("gain_tensor", head.gain, 1),
        ("norm_bias_tensor", head.norm_bias, 0),
        ("head_bias_tensor", head.head_bias, 0),
    ):
        if values is None or (values == neutral).all() or field in checkpoint.by_hand.given():
            continue
        stored = values - (layout.gain_offset or 0.0) * neutral
        if not any(each.shape == stored.shape and np.allclose(each, stored, atol=1e-6) for each in held):
            raise CannotRunError(f"transformers would run the model without {getattr(layout, field)}")


class Runner:
    """A loaded model whose own output has been checked against the folded head.

    Whatever goes wrong inside the model is a `CannotRunError`.
    """

    def __init__(self, checkpoint: Checkpoint) -> None:
        refuse_encoder_decoder(checkpoint.config)
        self._model, self._tokenizer, self.version = load_model(checkpoint)
        self._head, self._config = checkpoint.head, self._model.config
        way_out = " If it does not, {off} reads the head without running the model."
        self._tap = checked_tap(self._model, checkpoint, Message(way_out, off=Option("calibrate", False)))

    def require_causal(self) -> None:
        self._tap.require_causal()

    @property
    def longest(self) -> int:
        """The most tokens that the model takes at once."""
        return context_length(self._config) or 2048

    @property
    def has_tokenizer(self) -> bool:
        return self._tokenizer is not None

    def encode(self, text: str, as_prompt: bool = False) -> list[int]:
        """Token ids. A prompt gets whatever the tokenizer puts at the start of a text."""
        if self._tokenizer is None:
            raise TokenfieldsError(
                Message("The checkpoint has no tokenizer, so it cannot read {text} or {prompts}.")
            )
        ids: list[int] = self._tokenizer(text, add_special_tokens=as_prompt)["input_ids"]
        if max(ids, default=0) >= self._head.rows:
            raise TokenfieldsError(f"The tokenizer gave the id {max(ids)}, for which the model has no row.")
        return ids

    def states(self, ids: Sequence[int]) -> Singles:
        """The hidden state after each token: (len(ids), d)."""
        return self._tap.read(ids)

    def batch_size(self, length: int) -> int:
        """How many texts of this length to write at once. More is faster, but each has a key-value cache."""
        layers = getattr(self._config.get_text_config(), "num_hidden_layers", None) or 1
        return max(1, _CACHE_BYTES // (length * 8 * layers * self._head.dimension))

    def sample(self, draws: Floats, tick: Callable[[], None]) -> Singles:
        """Let the model write from its start token, at temperature 1, and give (texts, length, d) states.

        `draws` holds a uniform random number for each token of each text.
        """
        settings = self._config.get_text_config()
        known = [getattr(settings, key, None) for key in ("bos_token_id", "eos_token_id")]
        start = next((token for token in known if isinstance(token, int) and token < self._head.rows), 0)
        write = writer(self._tap, self._cache_works)
        _, logits = write(np.full((len(draws), 1), start))
        states = []
        for draw in draws.T:
            running = logits.softmax(-1).double().cumsum(-1).numpy()
            hidden, logits = write((running < draw[:, None] * running[:, -1:]).sum(axis=1, keepdims=True))
            states.append(hidden[:, -1].copy())
            tick()
        return np.stack(states, axis=1)

    @cached_property
    def _cache_works(self) -> bool:
        return cache_works(self._tap, texts=2, start=1)
