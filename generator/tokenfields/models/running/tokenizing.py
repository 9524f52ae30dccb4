"""Load a model's tokenizer, and spell its tokens."""

import importlib
import os
import re
from collections.abc import Callable
from functools import cache
from typing import Any

from tokenfields.errors import Message, TokenfieldsError
from tokenfields.formats.tokens import padding_label, read_piece
from tokenfields.models.running.faults import reported
from tokenfields.models.sources.files import ModelFiles
from tokenfields.models.sources.memory import model_name
from tokenfields.models.sources.pieces import VOCABULARY_FILES
from tokenfields.models.sources.wrappers import cause_of, quiet_transformers

_USUAL_FILES = (*VOCABULARY_FILES, "merges.txt", "tokenizer_config.json", "chat_template.jinja")
_TOKENIZER_FILE = re.compile(
    r"(tokenizer|vocab|merges|special_tokens|added_tokens|tekken|chat_template)[^/]*|[^/]*\.model"
    r"|additional_chat_templates/[^/]*\.jinja"
)


def refuse_other_than_tokenizer(given: object) -> None:
    if not (callable(given) and hasattr(given, "convert_ids_to_tokens")):
        refusal = "{tokenizer} must be a tokenizer such as AutoTokenizer gives. This is of the type {kind}."
        raise TokenfieldsError(Message(refusal, kind=type(given).__name__))


def tokenizer_files(files: ModelFiles) -> list[str]:
    """List the names under which a model may keep its tokenizer and its chat templates."""
    return [*_USUAL_FILES, *filter(_TOKENIZER_FILE.fullmatch, files.names())]


def load_tokenizer(files: ModelFiles) -> Any:
    """Load the tokenizer in a model's files, or return None if they have none."""
    if not any(map(files.has, VOCABULARY_FILES)):
        return None
    # They are fetched here, because transformers takes some failures for absent files.
    for name in tokenizer_files(files):
        files.file(name)
    with reported("transformers cannot load the tokenizer"):
        return quiet_transformers().AutoTokenizer.from_pretrained(
            files.root,
            subfolder=files.subfolder,
            revision=files.revision or "main",
            local_files_only=True,
            trust_remote_code=False,
        )


def tokenizer_of(model: Any) -> Any:
    """Load the tokenizer from where a model in memory was loaded, or return None if there is none."""
    source = str(model.name_or_path or "")
    if not source or (os.path.isdir(source) and not any(map(_TOKENIZER_FILE.fullmatch, os.listdir(source)))):
        return None
    commit = None if os.path.isdir(source) else getattr(model.config, "_commit_hash", None)
    automatic = importlib.import_module("transformers").AutoTokenizer
    try:
        tokenizer = automatic.from_pretrained(source, revision=commit or "main", trust_remote_code=False)
    except Exception as error:  # transformers raises many kinds
        refusal = "transformers cannot load the tokenizer of {name} ({cause}). Give one as {tokenizer}."
        raise TokenfieldsError(Message(refusal, name=model_name(model), cause=cause_of(error))) from None
    return tokenizer if _has_vocabulary(tokenizer) else None


def _has_vocabulary(tokenizer: Any) -> bool:
    """Whether it is real. Without any files, transformers makes one up that has little but special tokens."""
    return len(tokenizer) > len(_added(tokenizer)) + 1


def labeller(tokenizer: Any) -> Callable[[int], str]:
    """Return a function from a row's id to its token's text, as the tokenizer's files would label it."""
    added, decode = _added(tokenizer), _decoder(tokenizer)

    @cache
    def label(token: int) -> str:
        if token in added:
            return added[token]
        try:
            piece = tokenizer.convert_ids_to_tokens(int(token))
        except (IndexError, KeyError):  # SentencePiece's own way of saying that there is none
            piece = None
        return padding_label(token) if piece is None else decode(piece)

    return label


def _added(tokenizer: Any) -> dict[int, str]:
    return {token: str(each) for token, each in getattr(tokenizer, "added_tokens_decoder", {}).items()}


def _decoder(tokenizer: Any) -> Callable[[str], str]:
    backend = getattr(tokenizer, "backend_tokenizer", None)
    if backend is None:
        byte_level = hasattr(tokenizer, "byte_decoder")
        return lambda piece: read_piece(piece, byte_level)[0].replace("</w>", " ")
    splitter = backend.pre_tokenizer
    byte_level = "ByteLevel" in repr([backend.decoder, splitter])
    if ending := getattr(backend.model, "end_of_word_suffix", None):
        return lambda piece: read_piece(piece, byte_level)[0].replace(ending, " ")
    if splitter is not None and [word for word, _ in splitter.pre_tokenize_str("a b")] == ["a", "b"]:
        # It drops spaces, so one comes before each piece that does not carry on a word.
        within = getattr(backend.model, "continuing_subword_prefix", None)
        return lambda piece: (
            piece.removeprefix(within) if within and piece.startswith(within) else f" {piece}"
        )
    return lambda piece: read_piece(piece, byte_level)[0]
