"""Open the two models of a comparison, and refuse a pair whose tokens differ."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tokenfields.errors import Message, Option, TokenfieldsError
from tokenfields.models.model import CausalModel
from tokenfields.models.opening import open_model
from tokenfields.models.running.faults import CannotRunError
from tokenfields.models.running.placement import DTYPES
from tokenfields.models.sources.gguf import GgufFiles
from tokenfields.text import excerpt


def open_pair(
    model: object, other: object | None, dtype: str | None, other_dtype: str | None, opening: dict[str, Any]
) -> tuple[CausalModel, CausalModel]:
    """Open both, without their weights. The `revision` and the `tokenizer` are the first model's alone."""
    if other_dtype not in (None, *DTYPES):
        refusal = "{option} takes float32, bfloat16 or float16, not {given!r}."
        raise TokenfieldsError(Message(refusal, option=Option("other_dtype"), given=other_dtype))
    reference = open_in(model, dtype, "float32", opening)
    if other is None:
        return reference, reference.in_precision(other_dtype or "bfloat16")
    shared = {name: value for name, value in opening.items() if name not in ("revision", "tokenizer")}
    second = open_in(other, other_dtype, dtype or "float32", shared if _is_name(other) else {})
    _refuse_other_tokens(reference, second)
    return reference, second


def open_in(source: object, dtype: str | None, default: str, opening: dict[str, Any]) -> CausalModel:
    """Open a model in `dtype`. Without one, files run in `default`, and any other model as it is."""
    if _is_name(source):
        return open_model(source, dtype=dtype or default, **opening).runnable()
    model = open_model(source, **opening).runnable()
    return model if dtype is None else model.in_precision(dtype)


def _is_name(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def _refuse_other_tokens(first: CausalModel, second: CausalModel) -> None:
    def refusal(cause: str) -> TokenfieldsError:
        return TokenfieldsError(
            f"{first.name} and {second.name} have different vocabularies, so their probabilities cannot be "
            f"compared: {cause}."
        )

    if first.head.rows != second.head.rows:
        raise refusal(f"one has {first.head.rows:,} tokens, and the other {second.head.rows:,}")
    if first.tokenizer is None or second.tokenizer is None:
        return
    ours, theirs = first.tokens, second.tokens
    # Rows that no token uses get a made-up name in a GGUF file.
    padding = {*ours.ids("padding"), *theirs.ids("padding")}
    pairs = enumerate(zip(ours.labels, theirs.labels, strict=True))
    if differing := [token for token, (a, b) in pairs if a != b and token not in padding]:
        token, more = differing[0], f", and {len(differing) - 1:,} more differ" * (len(differing) > 1)
        raise refusal(
            f"token {token} is “{excerpt(ours.labels[token])}” in one and “{excerpt(theirs.labels[token])}” "
            f"in the other{more}"
        )


def gguf_head(model: CausalModel) -> str | None:
    """Return the type in which a GGUF file stores its head, such as Q8_0, or None for any other model."""
    files = model.checkpoint.files
    return str(files.head_tensor.tensor_type.name) if isinstance(files, GgufFiles) else None


@contextmanager
def naming(model: CausalModel) -> Iterator[None]:
    """Say which of the two could not be run."""
    try:
        yield
    except CannotRunError as error:
        dtype = model.dtype or model.placement.dtype
        which = f"{model.name} in {dtype}" if dtype else model.name
        raise type(error)(Message("{cause} ({which})", cause=error.cause, which=which)) from None
