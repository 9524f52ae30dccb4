"""What a tokenizer needs to keep in order to spell any text, and the tokenizer with the rest taken out."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from tokenfields.errors import Message, Option, TokenfieldsError
from tokenfields.geometry.arrays import Ints

_BYTE = re.compile(r"<0x[0-9A-F]{2}>")
_SPACE = "▁"
#: How the `tokenizers` library lists an id, with the piece, in a post-processor.
_PAIRS = ("sep", "cls")


class TokenizerFile:
    """A tokenizer of the `tokenizers` library, as its JSON has it.

    Attributes:
        pieces: each token's id and its spelling there, added tokens included.
        needed: the added tokens, and those without which some text could no longer be written.
    """

    @staticmethod
    def of(tokenizer: Any) -> "TokenizerFile":
        """Read the one that a transformers tokenizer runs."""
        backend = getattr(tokenizer, "backend_tokenizer", None)
        if backend is None:
            raise _unsupported(f"a {type(tokenizer).__name__}, which the tokenizers library does not run")
        return TokenizerFile(backend)

    def __init__(self, backend: Any) -> None:
        self._document = json.loads(backend.to_str())
        self._model = model = self._document["model"]
        if model["type"] not in ("BPE", "Unigram"):
            raise _unsupported(model["type"])
        if model.get("continuing_subword_prefix") or model.get("end_of_word_suffix"):
            raise _unsupported("BPE with marks for the insides or ends of words")
        vocab = model["vocab"]
        self._ids = vocab if isinstance(vocab, dict) else {piece: k for k, (piece, _) in enumerate(vocab)}
        listed = enumerate(piece for piece, _ in vocab) if isinstance(vocab, list) else ()
        added = {entry["id"]: entry["content"] for entry in self._document["added_tokens"]}
        self.pieces: dict[int, str] = {k: piece for piece, k in self._ids.items()} | dict(listed) | added
        self.needed = {*added, *self._alphabet(), *self._named()}

    def _alphabet(self) -> Iterable[int]:
        """Yield the single characters, or the bytes that stand in for them."""
        has_bytes = bool(self._model.get("byte_fallback"))

        def falls_back(character: str) -> bool:
            # The decoder turns ▁ into a space before it joins bytes, so its own bytes would not do.
            spelt = (f"<0x{byte:02X}>" for byte in character.encode())
            return has_bytes and character != _SPACE and all(piece in self._ids for piece in spelt)

        characters = set("".join(self._ids))
        alone = {each for each in characters if not falls_back(each)}
        # Such a character can be written only as part of a longer piece, so all of those stay.
        stranded = alone - self._ids.keys()
        for piece, token in self._ids.items():
            if piece in alone or (has_bytes and _BYTE.fullmatch(piece)) or not stranded.isdisjoint(piece):
                yield token

    def _named(self) -> set[int]:
        named = {self._ids.get(self._model.get("unk_token")), self._model.get("unk_id")}

        def note(token: int) -> int:
            named.add(token)
            return token

        for part in ("post_processor", "padding"):
            _with_ids(self._document[part], note)
        return {token for token in named if token is not None}

    def parents(self, rows: int) -> Ints:
        """Return the two tokens from which BPE makes each token, or -1: (rows, 2)."""
        merges = [(left, right) for left, right in self._model.get("merges", ())]
        ranks, ways = {pair: rank for rank, pair in enumerate(merges)}, defaultdict(list)
        for pair in merges:
            ways["".join(pair)].append(pair)
        parents = np.full((rows, 2), -1, np.intp)
        for piece, pairs in ways.items():
            # A tokenizer converted from SentencePiece or tiktoken lists every split, and takes only one.
            pair = (len(pairs) > 1 and _last_merge(piece, ranks)) or pairs[0]
            ids = [self._ids[each] for each in (piece, *pair)]
            if max(ids) < rows:
                parents[ids[0]] = ids[1:]
        return parents

    def sizes(self, rows: int) -> Ints:
        """Return each row's length, in a unit that adds up alike however a text is split."""
        has_bytes = self._model.get("byte_fallback")
        pieces = (self.pieces.get(token, "") for token in range(rows))
        return np.array([1 if has_bytes and _BYTE.fullmatch(each) else len(each.encode()) for each in pieces])

    def pruned(self, new: Mapping[int, int]) -> dict[str, Any]:
        """Return the contents of `tokenizer.json`. `new` has each kept token's new id, in order."""
        model = dict(self._model)
        if model["type"] == "Unigram":
            model["vocab"] = [entry for token, entry in enumerate(model["vocab"]) if token in new]
            model["unk_id"] = new.get(model["unk_id"])
        else:
            kept = model["vocab"] = {piece: new[token] for piece, token in self._ids.items() if token in new}
            model["merges"] = [pair for pair in model["merges"] if kept.keys() >= {*pair, "".join(pair)}]
        return {
            **self._document,
            "model": model,
            "added_tokens": [entry | {"id": new[entry["id"]]} for entry in self._document["added_tokens"]],
            **{
                part: _with_ids(self._document[part], new.__getitem__)
                for part in ("post_processor", "padding")
            },
        }


def _unsupported(kind: str) -> TokenfieldsError:
    refusal = (
        "The model's tokenizer is {kind}. Only byte-level BPE, BPE on characters or with byte fallback, and "
        "Unigram can be pruned. {draft} needs no new tokenizer."
    )
    return TokenfieldsError(Message(refusal, kind=kind, draft=Option("draft", True)))


def _last_merge(piece: str, ranks: Mapping[tuple[str, str], int]) -> tuple[str, str] | None:
    """Run BPE on the piece until two parts are left."""
    parts = list(piece)
    while len(parts) > 2:
        rank, place = min((ranks.get(pair, math.inf), place) for place, pair in enumerate(pairwise(parts)))
        if rank == math.inf:
            return None
        parts[place : place + 2] = [parts[place] + parts[place + 1]]
    return (parts[0], parts[1]) if (parts[0], parts[1]) in ranks else None


def _with_ids(part: Any, change: Callable[[int], int]) -> Any:
    """Change each token id that a post-processor or the padding holds."""
    if isinstance(part, list):
        return [_with_ids(each, change) for each in part]
    if not isinstance(part, dict):
        return part

    def changed(key: str, value: Any) -> Any:
        if key == "ids" and isinstance(value, list):
            return list(map(change, value))
        if key in _PAIRS and isinstance(value, list):
            return [value[0], change(value[1])]
        return change(value) if key == "pad_id" else _with_ids(value, change)

    return {key: changed(key, value) for key, value in part.items()}
