"""Open a model from any source: a Hub name, a folder, a file, a model in memory, or a head made by hand."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from tokenfields.errors import Message, Option, TokenfieldsError
from tokenfields.head.head import Head
from tokenfields.models.model import Model, ModelInMemory, StoredModel
from tokenfields.models.running.placement import Placed, Placement
from tokenfields.models.running.tokenizing import refuse_other_than_tokenizer
from tokenfields.models.sources.checkpoint import Checkpoint, matrix_head
from tokenfields.models.sources.files import Folder
from tokenfields.models.sources.gguf import DEQUANTISED, GgufFiles
from tokenfields.models.sources.layout import Layout
from tokenfields.models.sources.locate import open_files, pasted_address
from tokenfields.models.sources.origin import Origin
from tokenfields.models.sources.tokens import plain_tokens
from tokenfields.models.sources.wrappers import unwrap
from tokenfields.tables import Table, read_file
from tokenfields.tables.reader import labels_file
from tokenfields.tables.table import checked_labels, refuse_transposed

_MATRIX_SUFFIXES = (".npy", ".npz", ".json", ".safetensors")
Labels = str | Path | Sequence[str]


def open_model(
    source: object,
    *,
    revision: str | None = None,
    device: str | None = None,
    dtype: str | None = None,
    tokenizer: object | None = None,
    labels: Labels | None = None,
    **by_hand: Any,
) -> Model:
    """Open a model for any of the other functions. No code from a checkpoint is ever run.

    Args:
        source: a Hub id or address, a folder, a GGUF file, a bare matrix's file, a transformers model in
            memory, a `Head`, or a `Model` that is open already. A model from files loads its weights once.
        revision: a Hub model's branch, tag or commit.
        device, dtype: where and in what precision a model from files runs.
        tokenizer: to use in place of the model's own.
        labels: for a bare head, its tokens' labels or a file of them.
        by_hand: describes the head, in the fields of `Layout`, such as `head_tensor` and `norm`.

    Raises:
        TokenfieldsError: with the cause, if the model cannot be read for certain.

    >>> open_model("distilbert/distilgpt2").head.rows
    50257
    """
    layout, placement = Layout(**by_hand), Placement(device=device, dtype=dtype)
    options = {"revision": revision, "device": device, "dtype": dtype, "tokenizer": tokenizer} | by_hand
    given = [name for name, value in (options | {"labels": labels}).items() if value is not None]

    def allow_only(*names: str, what: str) -> None:
        if other := next((name for name in given if name not in names), None):
            raise TokenfieldsError(Message("{name} does not apply to {what}.", name=Option(other), what=what))

    if tokenizer is not None:
        refuse_other_than_tokenizer(tokenizer)
    if isinstance(source, Model):
        allow_only(what="a model that is open already. Give it to open_model")
        if isinstance(source, ModelInMemory):  # It may have been trained since its head was copied.
            return ModelInMemory(source.unwrapped, source.by_hand, source.given_tokenizer)
        return source
    if isinstance(source, Head):
        allow_only("device", "labels", what="a Head")
        return _bare(source, Origin(), placement, [], labels)
    if not isinstance(source, str | os.PathLike):
        model = unwrap(source)
        allow_only("tokenizer", *layout.given(), what="a model in memory, which runs where and as it is")
        return ModelInMemory(model, layout, tokenizer)
    path = Path(os.path.expanduser(source))
    if path.suffix in _MATRIX_SUFFIXES and not (path.is_dir() or pasted_address(str(source))):
        allow_only("device", "dtype", "labels", *layout.given(), what="a bare matrix")
        if path.suffix == ".safetensors":
            bare = open_tensors(path, layout, placement, labels)
            if labels is None and not layout.tensors() and bare.head.rows > 2:
                refuse_transposed(bare.head.rows, bare.head.dimension)
            return bare
        table = read_file(path, wide=True, upright=labels is not None)
        return open_table(path, table, layout, placement, labels)
    if labels is not None:
        refusal = "{labels} goes with a file of rows, and {path} is not one. A model has its tokenizer."
        raise TokenfieldsError(Message(refusal, path=source))
    return StoredModel(_open_checkpoint(source, revision, layout), placement, tokenizer)


def load_head(source: object, *, revision: str | None = None, **by_hand: Any) -> Head:
    """Read the folded head of anything that `open_model` takes, and warn of what was odd about it.

    Of safetensors on the Hub, only the bytes of the head and the final norm are fetched.
    """
    model = open_model(source, revision=revision, **by_hand)
    head = model.head
    for note in model.notes:
        warnings.warn(str(note), stacklevel=2)
    return head


def open_table(
    path: str | Path, table: Table, by_hand: Layout, placement: Placement, labels: Labels | None = None
) -> Model:
    """Open a table that has been read from `path` as a bare head."""
    head = matrix_head(table, by_hand, path)
    gain = None if table.gain is None else tuple(table.gain.tolist())
    origin = replace(_file_origin(Path(path), by_hand), is_matrix=True, gain=gain)
    labels = table.labels if labels is None else labels
    return _bare(head, origin, placement, [*table.notes, *_assumed(by_hand)], labels)


def open_tensors(path: Path, by_hand: Layout, placement: Placement, labels: Labels | None = None) -> Model:
    """Open a `.safetensors` file that stands by itself as a bare head."""
    if not path.exists():
        raise TokenfieldsError(f"{path} was not found: there is no such file.")
    checkpoint = Checkpoint(Folder(path.parent), by_hand, only=path.name)
    head, origin = checkpoint.read_head(), _file_origin(path, checkpoint.by_hand)
    return _bare(head, origin, placement, [*_assumed(by_hand), *checkpoint.notes], labels)


def _open_checkpoint(source: str | os.PathLike[str], revision: str | None, by_hand: Layout) -> Checkpoint:
    name = source if isinstance(source, str) else Path(source)
    checkpoint, address = Checkpoint(open_files(name, revision), by_hand), pasted_address(name)
    weights, files = checkpoint.weights, checkpoint.files
    if isinstance(files, GgufFiles):
        if not Placed("cpu", "float32").fits(files.parameters):
            raise TokenfieldsError(
                f"Dequantised, {files.name} takes {4e-9 * files.parameters:,.1f} GB, which is too much "
                "for the memory here."
            )
        weights.notes.append(DEQUANTISED)
    if address and address.file.endswith(".safetensors") and address.file not in weights.shards:
        weights.notes.append(
            f"The address shows {address.file}, but the weights in {weights.entry} were read."
        )
    return checkpoint


def _bare(
    head: Head, origin: Origin, placement: Placement, notes: list[str | Message], labels: Labels | None
) -> Model:
    """Make a model of a head that has no body and no tokenizer."""
    if isinstance(labels, str | Path):
        found = labels_file(labels).read(head.rows)
        labels, notes = found.labels, [*notes, f"It has {found.remark}."]
    model = Model(origin.name, origin.by_hand, placement, notes)
    model.head, model.origin = head, origin
    model.tokens = plain_tokens(head.rows, None if labels is None else checked_labels(labels, head.rows))
    return model


def _file_origin(path: Path, by_hand: Layout) -> Origin:
    return Origin(path.name, location=str(path.absolute()), by_hand=by_hand)


def _assumed(by_hand: Layout) -> list[Message]:
    note = Message("A bare matrix is read as the head behind a LayerNorm. {norm} changes that.")
    return [] if by_hand.norm else [note]
