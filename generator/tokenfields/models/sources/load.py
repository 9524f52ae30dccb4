"""Open a checkpoint and read its head."""

import os
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeGuard

import numpy as np

from tokenfields.errors import Message, Option, TokenfieldsError
from tokenfields.geometry.arrays import Floats
from tokenfields.head.head import Head
from tokenfields.head.stored import Stored, widen
from tokenfields.models.running.borrowing import borrowed
from tokenfields.models.running.hooks import CannotRunError, Tap, cannot_run
from tokenfields.models.sources.adapters import check_adapter
from tokenfields.models.sources.config import CONFIG_FILE, ModelConfig
from tokenfields.models.sources.files import Folder
from tokenfields.models.sources.id_maps import id_map
from tokenfields.models.sources.layout import (
    Layout,
    find_layout,
    lone_matrix_layout,
    refuse_unknown,
    unchecked,
)
from tokenfields.models.sources.locate import open_files, pasted_address
from tokenfields.models.sources.memory import LiveFiles
from tokenfields.models.sources.origin import Origin
from tokenfields.models.sources.tokens import Tokens, plain_tokens, read_tokens
from tokenfields.models.sources.weights import Shards
from tokenfields.models.sources.wrappers import LiveModel
from tokenfields.tables import Table, read_file
from tokenfields.tables.reader import labels_file

WillRun = Callable[[ModelConfig, Shards], bool]
"""Whether the whole model is going to be run. If not, only the head's own bytes are fetched."""


@dataclass(frozen=True)
class Checkpoint:
    """An opened model.

    Attributes:
        layout: the head's tensors and constants: the architecture's own, overridden by `by_hand`.
        notes: what was odd about the files, and what was done about it.
        location: what opens it again. Empty for a model in memory, which the checkpoint does not keep alive.
        shards: None for a bare matrix in a table, and for a model in memory.
        config: None for a lone file, or a folder without one.
        is_bare: whether it is one file by itself, with no tokenizer.
    """

    name: str
    location: str
    head: Head
    by_hand: Layout
    layout: Layout
    notes: Sequence[str | Message]
    shards: Shards | None = None
    config: ModelConfig | None = None
    is_bare: bool = True
    labels: tuple[str, ...] | None = None

    @property
    def is_in_memory(self) -> bool:
        """Such a head has been checked against the model's own output already."""
        return not self.location

    def tokens(self) -> Tokens:
        if self.is_in_memory:
            raise TokenfieldsError(
                f"{self.name} is in memory, and this needs its files. Give a folder in which "
                "save_pretrained() has put the model and its tokenizer."
            )
        if self.shards is None or self.is_bare:
            return plain_tokens(self.head.rows, self.labels)
        self.refuse_id_map()
        return read_tokens(self.shards.files, self.config, self.head.rows)

    def refuse_id_map(self) -> None:
        if self.shards and (mapped := id_map(self.shards, self.config, self.head.rows)):
            raise TokenfieldsError(
                f"The rows of {self.name} are not its tokenizer's ids: {mapped} shows that they are mapped, "
                "as in a draft head. Id maps are not applied, so labels and kept ids would be wrong. "
                "Give the model that has the whole vocabulary."
            )

    def origin(self) -> Origin:
        if self.is_in_memory and self.config:
            return Origin(self.name, family=self.config.model_type, by_hand=self.by_hand)
        origin = Origin(self.name, location=self.location, by_hand=self.by_hand)
        if self.shards is None:
            gain = self.head.gain
            return replace(origin, is_matrix=True, gain=None if gain is None else tuple(gain.tolist()))
        if self.is_bare:
            return origin
        files, family = self.shards.files, self.config.model_type if self.config else origin.family
        return replace(origin, revision=files.revision, licence=files.licence(), family=family)


def load_head(source: object, *, revision: str | None = None, **by_hand: Any) -> Head:
    """The folded head of a checkpoint folder, a Hub id or address, a bare matrix's file, or a model.

    Of safetensors on the Hub, only the bytes of the head and the final norm are fetched. No code from the
    checkpoint is run. `by_hand` takes the fields of `Layout`, such as `head_tensor` and `norm`.
    A transformers model in memory is run on a few tokens to check the head, and is left as it was.
    Its head is a copy, with any active PEFT adapter applied.
    Raises `TokenfieldsError` with the cause if the head cannot be read for certain.

    >>> head = load_head("distilbert/distilgpt2")
    >>> head.rows, head.dimension
    (50257, 768)
    """
    checkpoint = open_checkpoint(source, revision, Layout(**by_hand))
    doubts = [] if checkpoint.is_in_memory else unchecked(checkpoint.by_hand)
    for note in (*checkpoint.notes, *doubts):
        warnings.warn(str(note), stacklevel=2)
    return checkpoint.head


def is_name(model: object) -> TypeGuard[str | Path]:
    """Whether it names a model's files, as opposed to being a model."""
    return isinstance(model, str | os.PathLike)


def open_checkpoint(
    source: object, revision: str | None, by_hand: Layout, will_run: WillRun | None = None
) -> Checkpoint:
    if not is_name(source):
        with borrowed(source) as model:
            return open_live(model, revision, by_hand)[0]
    path, address = Path(source).expanduser(), pasted_address(source)
    if path.suffix in (".npy", ".npz", ".json") and not (address or path.is_dir()):
        return matrix_checkpoint(path, read_file(path, wide=True), by_hand)
    if path.suffix == ".safetensors" and not (address or path.is_dir()):
        if not path.exists():
            raise TokenfieldsError(f"{source} was not found: there is no such file.")
        shards = Shards(Folder(path.parent), only=path)
        by_hand = _with_plain_names(by_hand, shards)
        layout = lone_matrix_layout(shards, by_hand)
        head = _read_head(shards, layout)
        notes: list[str | Message] = [*_assumed(by_hand), *shards.notes, *_mapped_rows(shards, None, head)]
        return Checkpoint(path.name, str(path.absolute()), head, by_hand, layout, notes, shards)
    files = open_files(source, revision)
    values = files.json(CONFIG_FILE)
    config = None if values is None else ModelConfig(values)
    refuse_unknown(files.name, config, by_hand)
    shards = Shards(files)
    by_hand = _with_plain_names(by_hand, shards)
    layout = find_layout(config, shards, by_hand)
    shards.notes += check_adapter(files, _tensor_names(layout).values())
    if config and will_run and will_run(config, shards):
        shards.fetch_whole()
    head = _read_head(shards, layout)
    shards.notes += _mapped_rows(shards, config, head)
    if not files.is_listed():
        shards.notes.append(
            "The Hub gave no list of the model's files, so only the usual ones were looked for."
        )
    if address and address.file.endswith(".safetensors") and address.file not in shards.homes.values():
        shards.notes.append(f"The address shows {address.file}, but the weights in {shards.entry} were read.")
    return Checkpoint(files.name, files.location, head, by_hand, layout, shards.notes, shards, config, False)


def open_live(model: LiveModel, revision: str | None, by_hand: Layout) -> tuple[Checkpoint, Tap]:
    """The checked head of a model that is `borrowed`, and the means to run that model."""
    files = LiveFiles(model.core)
    if revision is not None:
        refusal = "{revision} applies to Hub models, and {name} is in memory."
        raise TokenfieldsError(Message(refusal, name=files.name))
    config = ModelConfig(files.json(CONFIG_FILE) or {})
    refuse_unknown(files.name, config, by_hand)
    shards = Shards(files)
    layout = find_layout(config, shards, by_hand)
    head = _read_head(shards, layout)
    try:
        tap = Tap(model, head, layout)
        tap.check(by_hand, Message("Check for hooks, or changed layers or settings, from the final norm on."))
        tap.require_causal()
    except CannotRunError as error:
        raise cannot_run(files.name, error) from None
    notes = [*shards.notes, *_mapped_rows(shards, config, head)]
    return Checkpoint(files.name, "", head, by_hand, layout, notes, None, config, False), tap


def matrix_checkpoint(path: str | Path, matrix: Table, by_hand: Layout) -> Checkpoint:
    """A bare matrix as the head behind a LayerNorm, unless the user names the other norm."""
    for field in by_hand.given():
        if field.endswith("_tensor"):
            refusal = "{option} names a tensor of a checkpoint, and {path} is a bare matrix."
            raise TokenfieldsError(Message(refusal, option=Option(field), path=path))
    rows = matrix.rows if matrix.rows.dtype.kind == "f" else matrix.rows.astype(np.float64)
    head = _assemble(np.asarray(rows), by_hand, matrix.gain, None, matrix.bias, None)
    name, location = Path(path).name, str(Path(path).absolute())
    notes = [*matrix.notes, *_assumed(by_hand)]
    return Checkpoint(name, location, head, by_hand, by_hand, notes, labels=matrix.labels)


def labelled_matrix(path: str | Path, labels: str | Path, by_hand: Layout) -> Checkpoint:
    """A lone safetensors file, which has no tokenizer, with its tokens' labels from another file."""
    if Path(path).suffix != ".safetensors" or not Path(path).expanduser().is_file():
        refusal = "{labels} goes with a file of rows, and {path} is not one. A model has its tokenizer."
        raise TokenfieldsError(Message(refusal, path=path))
    checkpoint = open_checkpoint(path, None, by_hand)
    found = labels_file(labels).read(checkpoint.head.rows)
    return replace(checkpoint, labels=found.labels, notes=[*checkpoint.notes, f"It has {found.remark}."])


def _assumed(by_hand: Layout) -> list[Message]:
    note = Message("A bare matrix is read as the head behind a LayerNorm. {norm} changes that.")
    return [] if by_hand.norm else [note]


def _mapped_rows(shards: Shards, config: ModelConfig | None, head: Head) -> list[str]:
    mapped = id_map(shards, config, head.rows)
    return [f"The head's rows are not token ids: {mapped} shows a map, which was not applied."] * bool(mapped)


def _tensor_names(layout: Layout) -> dict[str, str]:
    return {field: getattr(layout, field) for field in layout.given() if field.endswith("_tensor")}


def _with_plain_names(by_hand: Layout, shards: Shards) -> Layout:
    """The user may name a tensor as it is stored."""
    for field, name in _tensor_names(by_hand).items():
        by_hand = replace(by_hand, **{field: shards.plain(name)})  # type: ignore[arg-type]  # these are texts
    return by_hand


def _read_head(shards: Shards, layout: Layout) -> Head:
    def stored(name: str) -> Stored:
        if name not in shards.homes:
            close = get_close_matches(name, list(shards.homes), 3, 0.3)
            hint = f" The nearest names are {', '.join(close)}." if close else ""
            raise TokenfieldsError(f"{shards.files.name} has no tensor named {name}.{hint}")
        return shards.tensor(name)

    def small(name: str | None) -> Floats | None:
        return None if name is None else widen(stored(name))

    parts = layout.gain_tensor, layout.norm_bias_tensor, layout.head_bias_tensor, layout.projection_tensor
    return _assemble(stored(layout.head_tensor or ""), layout, *map(small, parts))


def _assemble(weight: Stored, layout: Layout, *parts: Floats | None) -> Head:
    gain, norm_bias, head_bias, projection = parts
    return Head(
        weight=weight,
        norm=layout.norm or "layernorm",
        gain=None if gain is None else gain + (layout.gain_offset or 0.0),
        norm_bias=norm_bias,
        head_bias=head_bias,
        projection=projection,
        epsilon=layout.epsilon or 0.0,
        logit_scale=1.0 if layout.logit_scale is None else layout.logit_scale,
        softcap=layout.softcap,
    )
