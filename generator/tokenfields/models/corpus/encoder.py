"""Turn text into the token ids that one model reads. This needs its tokenizer, and none of its weights."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tokenfields.errors import Message, Option, TokenfieldsError
from tokenfields.geometry.arrays import Ints
from tokenfields.models.corpus.chats import ChatTemplate
from tokenfields.models.sources.wrappers import cause_of


@dataclass(frozen=True, eq=False)
class Encoder:
    """A transformers tokenizer, with the facts about the model that bear on its input.

    Attributes:
        rows: how many tokens the model has.
        context: the most tokens that the model takes at once.
        bos: the start token that the model's configuration names, if it names one.
    """

    tokenizer: Any
    rows: int
    context: int
    bos: int | None = None

    @cached_property
    def start(self) -> tuple[int, ...]:
        """These ids go before a plain text: all that the tokenizer puts there, or else the start token."""
        bare, whole = self.encode("a"), self.tokenizer("a")["input_ids"]
        if added := next((at for at in range(len(whole)) if whole[at : at + len(bare)] == bare), 0):
            return tuple(self._checked(whole[:added]))
        # A configuration may keep its class's default, which is an ordinary token of this tokenizer.
        known = self.tokenizer.bos_token_id, self.bos if self.bos in self.tokenizer.all_special_ids else None
        return tuple(token for token in known if token is not None and token < self.rows)[:1]

    def encode(self, text: str) -> list[int]:
        """Return the ids of the text alone, with no token added."""
        return self._encoded(text, False)

    def _encoded(self, text: str, with_special: bool) -> list[int]:
        try:
            ids = self.tokenizer(text, add_special_tokens=with_special, verbose=False)["input_ids"]
        except Exception as error:  # tokenizers raises plain exceptions
            raise TokenfieldsError(f"The tokenizer cannot read the text ({cause_of(error)}).") from None
        return self._checked(ids)

    def encode_with_offsets(self, text: str) -> tuple[list[int], Ints]:
        """Return a text's ids, and the characters at which each token starts and stops, (n, 2)."""
        if not self.tokenizer.is_fast:
            raise TokenfieldsError(
                "Chats need a tokenizer that says where each token lies, as one with a tokenizer.json does."
            )
        found = self.tokenizer(text, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
        return self._checked(found["input_ids"]), np.array(found["offset_mapping"], np.intp).reshape(-1, 2)

    def prompt(self, text: str, chat: bool = False) -> list[int]:
        """Return all the ids that the model is given for a prompt, or for a user's message in a `chat`."""
        if chat and not getattr(self.tokenizer, "chat_template", None):
            refusal = "The tokenizer has no chat template. Leave out {option}."
            raise TokenfieldsError(Message(refusal, option=Option("chat", True)))
        text = ChatTemplate(self.tokenizer).prompt(text) if chat else text
        ids = self._encoded(text, not chat)
        return ids[max(0, self.start_length(ids) - len(self.start)) :]

    def start_length(self, ids: list[int]) -> int:
        """Count the ids at the front that are copies of `start`, as in a text that was saved with them."""
        length, step = 0, len(self.start)
        while step and tuple(ids[length : length + step]) == self.start:
            length += step
        return length

    def _checked(self, ids: list[int]) -> list[int]:
        if max(ids, default=0) >= self.rows:
            raise TokenfieldsError(
                f"The tokenizer gave the id {max(ids):,}, but the model has only {self.rows:,} rows. "
                "They may not belong together."
            )
        return list(ids)
