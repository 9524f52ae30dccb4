"""Between text and token ids, with a transformers tokenizer."""

import importlib
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import Any

from tokenfields.errors import Message, Option, TokenfieldsError
from tokenfields.models.sources.memory import model_name
from tokenfields.models.sources.tokens import padding_label, read_piece
from tokenfields.models.sources.wrappers import cause_of


def refuse_other_than_tokenizer(given: object) -> None:
    if not (callable(given) and hasattr(given, "convert_ids_to_tokens")):
        refusal = "{tokenizer} must be a tokenizer such as AutoTokenizer gives. This is of the type {kind}."
        raise TokenfieldsError(Message(refusal, kind=type(given).__name__))


def _no_tokenizer(name: str, cause: str) -> TokenfieldsError:
    refusal = "The text needs the tokenizer of {name}, but {cause}. Give one as {tokenizer}."
    return TokenfieldsError(Message(refusal, name=name, cause=cause))


def own_tokenizer(model: Any, chat: bool) -> Any:
    """That of a model in memory, from where the model was loaded. The Hub is asked only if need be."""
    source, name = str(model.name_or_path or ""), model_name(model)
    if not source:
        raise _no_tokenizer(name, "the model does not say where it was loaded from")
    commit = None if os.path.isdir(source) else getattr(model.config, "_commit_hash", None)
    automatic = importlib.import_module("transformers").AutoTokenizer
    load = partial(automatic.from_pretrained, source, revision=commit or "main", trust_remote_code=False)
    with suppress(Exception):  # the second try reports it
        tokenizer = load(local_files_only=True)
        if _has_vocabulary(tokenizer) and (tokenizer.chat_template or not chat):
            return tokenizer
    try:
        tokenizer = load()
    except Exception as error:  # transformers raises many kinds
        raise _no_tokenizer(name, f"transformers cannot load it ({cause_of(error)})") from None
    if not _has_vocabulary(tokenizer):
        raise _no_tokenizer(name, "there is none where the model was loaded from")
    return tokenizer


def _has_vocabulary(tokenizer: Any) -> bool:
    """Without any files, transformers makes up a tokenizer that has little but special tokens."""
    return len(tokenizer) > len(_added(tokenizer)) + 1


def encode(tokenizer: Any, text: str, chat: bool) -> list[int]:
    """All that the model is given. A chat template brings its own start token, if the model has one."""
    if chat and not getattr(tokenizer, "chat_template", None):
        refusal = "The tokenizer has no chat template. Leave out {option}."
        raise TokenfieldsError(Message(refusal, option=Option("chat", True)))
    try:
        if chat:
            message = {"role": "user", "content": text}
            text = tokenizer.apply_chat_template([message], add_generation_prompt=True, tokenize=False)
        return list(tokenizer(text, add_special_tokens=not chat, verbose=False)["input_ids"])
    except Exception as error:  # a template may raise anything
        part = "chat template" if chat else "tokenizer"
        raise TokenfieldsError(f"The {part} cannot read the text ({cause_of(error)}).") from None


def labeller(tokenizer: Any) -> Callable[[int], str]:
    """A function from a row's id to its token's text, as the tokenizer's files would label it."""
    added, spell = _added(tokenizer), _speller(tokenizer)

    @cache
    def label(token: int) -> str:
        if token in added:
            return added[token]
        try:
            piece = tokenizer.convert_ids_to_tokens(int(token))
        except (IndexError, KeyError):  # SentencePiece's own way of saying that there is none
            piece = None
        return padding_label(token) if piece is None else spell(piece)

    return label


def _added(tokenizer: Any) -> dict[int, str]:
    return {token: str(each) for token, each in getattr(tokenizer, "added_tokens_decoder", {}).items()}


def _speller(tokenizer: Any) -> Callable[[str], str]:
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
