"""Read a tokenizer's files: its pieces as it spells them, and which of them are not ordinary text."""

import importlib
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tokenfields.errors import TokenfieldsError
from tokenfields.models.sources.files import ModelFiles

VOCABULARY_FILES = ("tokenizer.json", "vocab.json", "tokenizer.model")


@dataclass
class Pieces:
    """`added` holds the text of each added token, and `special` the other ids that have a role."""

    ids: dict[str, int] = field(default_factory=dict)
    byte_level: bool = False
    added: dict[int, str] = field(default_factory=dict)
    special: set[int] = field(default_factory=set)


def read_pieces(files: ModelFiles) -> Pieces:
    """Damaged JSON shows in the exceptions that `read_tokens` catches, so it is left untyped."""
    read: Callable[[str], Any] = files.json
    if (tokenizer := read("tokenizer.json")) is not None:
        pieces = _from_tokenizer(tokenizer)
    elif vocab := read("vocab.json"):
        pieces = Pieces(vocab, byte_level=True)
    elif path := files.file("tokenizer.model"):
        pieces = _from_sentencepiece(path)
    else:
        pieces = Pieces()
    settings = read("tokenizer_config.json") or {}
    listed = settings.get("added_tokens_decoder") or {}
    added = {token: content for content, token in (read("added_tokens.json") or {}).items()}
    if tokenizer is not None:  # it outranks the older file
        known = set(pieces.ids.values())
        added = {token: content for token, content in added.items() if token not in known}
    added |= {int(token): entry["content"] for token, entry in listed.items() if token.isdecimal()}
    pieces.added = added | pieces.added
    ids = pieces.ids | {content: token for token, content in pieces.added.items()}
    named = [*_named(settings), *_named(read("special_tokens_map.json") or {})]
    pieces.special |= {ids[piece] for piece in named if piece in ids}
    return pieces


def _from_tokenizer(tokenizer: Any) -> Pieces:
    vocab = tokenizer["model"]["vocab"]
    if isinstance(vocab, list):  # Unigram lists (piece, score) in id order
        vocab = {entry[0]: token for token, entry in enumerate(vocab)}
    byte_level = "'ByteLevel'" in repr([tokenizer.get("decoder"), tokenizer.get("pre_tokenizer")])
    added = {entry["id"]: entry["content"] for entry in tokenizer.get("added_tokens") or []}
    return Pieces(vocab, byte_level, added)


def sentencepiece_model(path: Path) -> Any:
    """Read a model with the library's schema, since its processor hides which pieces a user defined.

    Returns None for tiktoken's ranks, which some models keep under the same name.
    """
    try:
        schema: Any = importlib.import_module("sentencepiece.sentencepiece_model_pb2")
    except Exception as error:  # sentencepiece does not declare which protobuf its schema needs
        raise TokenfieldsError(
            f"{path.name} cannot be read with the libraries here ({error}). "
            "Run: pip install -U sentencepiece protobuf"
        ) from None
    try:
        data = path.read_bytes()
        if re.match(rb"[A-Za-z0-9+/]+=* 0\r?\n", data):
            return None
        model = schema.ModelProto.FromString(data)
    except (OSError, importlib.import_module("google.protobuf.message").DecodeError):
        model = schema.ModelProto()
    if not model.pieces:
        raise TokenfieldsError(
            f"{path.name} is not a SentencePiece model. It may be cut short, or be a Git LFS pointer."
        )
    return model


def _from_sentencepiece(path: Path) -> Pieces:
    if (model := sentencepiece_model(path)) is None:  # tiktoken's ranks leave out the special tokens.
        return Pieces()
    entries, types = model.pieces, model.SentencePiece
    roles = (types.UNKNOWN, types.CONTROL, types.USER_DEFINED)
    special = {token for token, entry in enumerate(entries) if entry.type in roles}
    return Pieces({entry.piece: token for token, entry in enumerate(entries)}, special=special)


def _named(settings: Any) -> Iterator[str]:
    """Return the pieces that keys such as `eos_token` and `additional_special_tokens` name."""
    for key, value in settings.items():
        if key.endswith(("_token", "_special_tokens")):
            if isinstance(value, dict) and "content" not in value:
                value = list(value.values())
            for entry in value if isinstance(value, list) else [value]:
                piece = entry.get("content") if isinstance(entry, dict) else entry
                if isinstance(piece, str):
                    yield piece
