"""A model, from whatever source, as every command takes it."""

# mypy takes a cached property for a read-only one, which may not stand for an attribute.
# mypy: disable-error-code="override"

import gc
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from tokenfields.errors import Message, Option, TokenfieldsError
from tokenfields.head.device import CPU, Device
from tokenfields.head.head import Head
from tokenfields.head.points import Points
from tokenfields.head.scorer import Scorer
from tokenfields.models.corpus.encoder import Encoder
from tokenfields.models.running import faults, loading, tokenizing
from tokenfields.models.running.faults import CannotRunError
from tokenfields.models.running.generation import continue_greedily
from tokenfields.models.running.hooks import HookedModel
from tokenfields.models.running.memory import allocate
from tokenfields.models.running.placement import Placed, Placement, TorchDevice, place
from tokenfields.models.sources.checkpoint import Checkpoint, id_map
from tokenfields.models.sources.config import GENERATION_FILE, ModelConfig
from tokenfields.models.sources.files import Folder
from tokenfields.models.sources.layout import Layout, unchecked
from tokenfields.models.sources.memory import MemoryFiles, refuse_unreadable
from tokenfields.models.sources.origin import Origin
from tokenfields.models.sources.tokens import Tokens, read_tokens, stop_ids
from tokenfields.models.sources.wrappers import Unwrapped, borrowed, refuse_odd_adapters
from tokenfields.positions.choices import Reading

_LENGTHS = ("max_position_embeddings", "max_target_positions", "max_seq_len")
_CHECK_DESCRIPTION = Message(
    "Check the tensors ({head_tensor}, {gain_tensor}, {norm_bias_tensor} and {head_bias_tensor}), then "
    "{norm}, {gain_offset}, {logit_scale} and {softcap}."
)


class Model:
    """What `open_model` gives. Its head, tokens, tokenizer and body are each loaded on first use.

    Attributes:
        name: what to call the model. It never holds a whole path.
        head: the final norm, and the matrix that gives the logits.
        tokens: each row's label and kind.
        tokenizer: transformers' tokenizer, or None if the model has none.
        origin: where the head came from, so that it can be credited and read again.
        by_hand: what the user said about the head.
        placed: where the body runs and in what precision, once it has been loaded and its head checked.
    """

    head: Head
    tokens: Tokens
    origin: Origin
    tokenizer: Any = None
    placed: Placed | None = None

    def __init__(self, name: str, by_hand: Layout, placement: Placement, notes: list[str | Message]) -> None:
        self.name, self.by_hand, self.placement, self._notes = name, by_hand, placement, notes

    def runnable(self) -> "CausalModel":
        """Announce that the model will be run. Raises `CannotRunError` for all that shows without weights."""
        raise CannotRunError("it is a bare head, with no configuration of a model")

    @property
    def notes(self) -> list[str | Message]:
        """What was odd about all that has been loaded so far, and what was done about it."""
        return [*dict.fromkeys(self._notes), *(() if self.placed else unchecked(self.by_hand))]

    @property
    def device(self) -> str:
        """Where the body ran or, if it has not, where the head's products are taken."""
        return self.placed.device if self.placed else self.points.device.name

    @property
    def dtype(self) -> str | None:
        """The precision in which the body ran, or None if it has not."""
        return self.placed.dtype if self.placed else None

    @cached_property
    def scorer(self) -> Scorer:
        """The head's rows, ready for products on the model's device. Use it after the body, if that runs."""
        return Scorer(self.head, allocate, self._device())

    @cached_property
    def points(self) -> Points:
        """The same with the gauge fixed, which takes longer to prepare."""
        return Points(self.head, allocate, self._device())

    def _device(self) -> Device:
        """Return NumPy, unless the user names an accelerator for a head whose model is not run."""
        if self.placement.device in (None, "cpu", "auto"):
            return CPU
        return self._if_it_fits(place(self.placement).device)

    def _if_it_fits(self, device: str) -> Device:
        if device == "cpu" or Placed(device, "float32").fits(self.head.rows * self.head.dimension):
            return TorchDevice(device)
        self._notes.append(f"{device} has no room for a copy of the head, so its products ran on the CPU.")
        return CPU

    def __repr__(self) -> str:
        return f"<Model {self.name}>"


class CausalModel(Model):
    """A whole model, whose tensors are in a `checkpoint`, on disk or in memory.

    Attributes:
        config: transformers' configuration of the language model.
        body: the model itself, once its own output has been checked against the head.
    """

    config: Any
    body: HookedModel

    def __init__(self, checkpoint: Checkpoint, placement: Placement, tokenizer: Any = None) -> None:
        super().__init__(checkpoint.files.name, checkpoint.by_hand, placement, checkpoint.notes)
        self.checkpoint, self.given_tokenizer = checkpoint, tokenizer

    @cached_property
    def encoder(self) -> Encoder:
        """The means to turn text into this model's input. It needs no weights."""
        if self.tokenizer is None:
            raise TokenfieldsError(
                f"{self.name} has no tokenizer, so it cannot read a text. Save one in its folder or, in "
                "Python, give one as tokenizer."
            )
        rows = getattr(self.config, "vocab_size", None) or self.head.rows
        return Encoder(self.tokenizer, rows, self.context, self.special_id("bos_token_id"))

    @property
    def context(self) -> int:
        """The most tokens that the model takes at once."""
        limits = (getattr(self.config, key, None) for key in _LENGTHS)
        return next((limit for limit in limits if isinstance(limit, int) and limit > 0), 2048)

    def special_id(self, key: str) -> int | None:
        token = getattr(self.config, key, None)
        is_token = isinstance(token, int) and 0 <= token < getattr(self.config, "vocab_size", token + 1)
        return token if is_token else None

    @cached_property
    def tokens(self) -> Tokens:
        self.refuse_id_map()
        files, rows, configs = self.checkpoint.files, self.head.rows, self._configs()
        if self.given_tokenizer is None and not isinstance(files, MemoryFiles):
            return read_tokens(files, configs, rows)
        with tempfile.TemporaryDirectory() as folder:
            if self.tokenizer is not None:
                self.tokenizer.save_pretrained(folder)
            return read_tokens(Folder(Path(folder)), configs, rows)

    def _configs(self) -> list[ModelConfig]:
        generation = self.checkpoint.files.json(GENERATION_FILE)
        return [self.checkpoint.config or ModelConfig({}), ModelConfig(generation or {})]

    def refuse_id_map(self) -> None:
        if mapped := id_map(self.checkpoint.weights, self.checkpoint.config, self.head.rows):
            raise TokenfieldsError(
                f"The rows of {self.name} are not its tokenizer's ids: {mapped} shows that they are mapped, "
                "as in a draft head. Id maps are not applied, so labels and kept ids would be wrong. "
                "Give the model that has the whole vocabulary."
            )

    @cached_property
    def origin(self) -> Origin:
        files, config = self.checkpoint.files, self.checkpoint.config
        licence = files.card_metadata().get("license")
        origin = Origin(self.name, files.revision, location=files.location or None, by_hand=self.by_hand)
        named = ", ".join(map(str, licence)) if isinstance(licence, list) else licence and str(licence)
        return replace(origin, licence=named, family=config.model_type if config else origin.family)

    def continue_greedily(self, ids: Sequence[int], count: int) -> Reading:
        """Add up to `count` tokens as `generate(do_sample=False)` does, and read the whole text."""
        return continue_greedily(self.body, ids, count, self.tokenizer)

    @property
    def stop_ids(self) -> set[int]:
        """The tokens that end a text or a turn."""
        own = getattr(self.tokenizer, "eos_token_id", None)
        return stop_ids(self._configs()) | (set() if own is None else {own})

    def in_precision(self, dtype: str) -> "StoredModel":
        """Return a second model that loads the same weights in another precision."""
        device = self.body.device if isinstance(self, ModelInMemory) else self.placement.device
        other = StoredModel(self.checkpoint, Placement(device=device, dtype=dtype), self.tokenizer)
        other.head = self.head
        return other.runnable()

    def unload(self) -> None:
        """Free the body, and the head's copy on its device. They are loaded again if they are used again."""
        for name in ("body", "scorer", "points"):
            vars(self).pop(name, None)
        self.checkpoint.files.unload()
        gc.collect()

    def _checked(self, body: HookedModel, advice: Message) -> HookedModel:
        is_causal = body.check(_CHECK_DESCRIPTION if self.by_hand.given() else advice)
        self.placed = body.placed
        if not is_causal:  # An encoder loads as a causal model too.
            raise CannotRunError("the model is an encoder, whose states depend on the tokens that follow")
        return body

    def _device(self) -> Device:
        return self._if_it_fits(self.body.device) if "body" in vars(self) else super()._device()


class StoredModel(CausalModel):
    """A model in a folder or on the Hub. Once its body is loaded, `version` identifies that body."""

    version: str

    @cached_property
    def head(self) -> Head:
        return self.checkpoint.read_head()

    @cached_property
    def skeleton(self) -> Any:
        """The model without its weights."""
        if self.checkpoint.config is None:
            raise CannotRunError("its folder has no configuration of a model")
        placed = self.target
        faults.refuse_files(self.checkpoint.config, self.checkpoint.weights)
        with faults.reported("transformers cannot load the model"):
            skeleton = loading.build_skeleton(self.checkpoint.config)
        placed.refuse_too_large(sum(parameter.numel() for parameter in skeleton.parameters()))
        self.checkpoint.weights.fetch_whole()
        return skeleton

    @cached_property
    def config(self) -> Any:
        return self.skeleton.config.get_text_config()

    def runnable(self) -> "StoredModel":
        _ = self.skeleton
        return self

    @cached_property
    def body(self) -> HookedModel:
        checkpoint = self.runnable().checkpoint
        self.version = " ".join([checkpoint.files.version(), *self.target])
        head, model = self.head, loading.load_weights(self.skeleton, checkpoint, self.target)
        body = HookedModel(Unwrapped(model, model), head, checkpoint.layout, is_borrowed=False)
        faults.refuse_dropped_tensors(model, head, checkpoint)
        advice = (
            "Check that config.json and the weights belong together, and that this version of transformers "
            "loads them as they were saved. If it does not, `analyze` with {off} reads the head alone."
        )
        return self._checked(body, Message(advice, off=Option("calibrate", False)))

    def continue_greedily(self, ids: Sequence[int], count: int) -> Reading:
        self.body.core.generation_config = loading.load_generation_config(self.checkpoint.files)
        return super().continue_greedily(ids, count)

    @cached_property
    def target(self) -> Placed:
        """Where the body is to run."""
        return place(self.placement, self.checkpoint.config)

    @cached_property
    def tokenizer(self) -> Any:
        return self.given_tokenizer or tokenizing.load_tokenizer(self.checkpoint.files)


class ModelInMemory(CausalModel):
    """A transformers model that belongs to the caller. It runs where and as it is, and is left as it was."""

    def __init__(self, model: Unwrapped, by_hand: Layout, tokenizer: Any = None) -> None:
        refuse_odd_adapters(model)
        refuse_unreadable(model.core)
        super().__init__(Checkpoint(MemoryFiles(model.core), by_hand), Placement(), tokenizer)
        self.unwrapped = model

    @cached_property
    def head(self) -> Head:
        """A copy, with any active adapter applied. The model is run on a few tokens to check it."""
        return self.body.head

    @cached_property
    def config(self) -> Any:
        return self.unwrapped.core.config.get_text_config()

    def runnable(self) -> "ModelInMemory":
        return self

    @cached_property
    def body(self) -> HookedModel:
        with borrowed(self.unwrapped):
            head = self.checkpoint.read_head()
        body = HookedModel(self.unwrapped, head, self.checkpoint.layout, is_borrowed=True)
        return self._checked(
            body, Message("Check for hooks, or changed layers or settings, from the final norm on.")
        )

    @cached_property
    def tokenizer(self) -> Any:
        return self.given_tokenizer or tokenizing.tokenizer_of(self.unwrapped.core)
