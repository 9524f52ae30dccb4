"""A live model's tokenizer, which gives the ids and the labels that `explain` would."""

import json
from collections.abc import Mapping
from typing import Any

from tokenfields.errors import TokenfieldsError
from tokenfields.formats.tokens import padding_label, read_piece, with_fixed_date
from tokenfields.positions.rivals import TokenFinder
from tokenfields.text import excerpt
from tokenfields.transformer.host import Host


class Tokenizer:
    """`settings` are those of `tokenizer_config.json`, and the model has so many `rows`.

    Attributes:
        template: the chat template, which is empty if the model has none.
        start: the tokens that the tokenizer puts before every text.
    """

    def __init__(self, host: Host, definition: str, settings: Mapping[str, Any], rows: int) -> None:
        self._host, self._rows = host, rows
        try:
            self._tokenizer = host.tokenizer(definition, json.dumps(settings))
            pieces, added, byte_level = json.loads(self._tokenizer.describe())
        except Exception as error:  # JavaScript's errors are of one kind
            raise TokenfieldsError(f"tokenizer.json cannot be read ({_cause(error)}).") from None
        pieces, added = [*pieces[:rows], *[None] * (rows - len(pieces))], set(added)
        self.labels = [
            padding_label(token)
            if piece is None
            else piece
            if token in added
            else read_piece(piece, byte_level)[0]
            for token, piece in enumerate(pieces)
        ]
        self.finder = TokenFinder(self.encode, self.labels.__getitem__, rows)
        self.template = _default_template(settings.get("chat_template"))
        named = {key: value for key, value in settings.items() if key.endswith("_token") and value}
        self._special = {
            key: each.get("content") if isinstance(each, dict) else each for key, each in named.items()
        }
        bare, whole = self.encode("a"), self.encode("a", with_special_tokens=True)
        self.start = whole[: next((at for at in range(len(whole)) if whole[at : at + len(bare)] == bare), 0)]

    def encode(self, text: str, with_special_tokens: bool = False) -> list[int]:
        try:
            ids: list[int] = json.loads(self._tokenizer.encode(text, with_special_tokens))
        except Exception as error:
            raise TokenfieldsError(f"The tokenizer cannot read the text ({_cause(error)}).") from None
        if not all(isinstance(token, int) and token < self._rows for token in ids):
            raise TokenfieldsError(
                f"The tokenizer gave a token that is not among the model's {self._rows:,} rows. They may not "
                "belong together."
            )
        return ids

    def prompt(self, text: str) -> list[int]:
        """Return the ids of a plain text. One that spells out the start token does not get a second."""
        ids, start = self.encode(text, with_special_tokens=True), self.start
        return ids[len(start) :] if start and ids[: 2 * len(start)] == 2 * start else ids

    def continuation(self, text: str) -> list[int]:
        """Return the ids of a text that goes on from other tokens, and so must not be given a first space."""
        before, whole = self.encode("\n"), self.encode(f"\n{text}")
        own, spelt = self.encode(text), "".join(map(self.labels.__getitem__, self.encode(text)[:1]))
        has_gained_a_space = spelt.startswith(" ") and not text.startswith(" ")
        return whole[len(before) :] if has_gained_a_space and whole[: len(before)] == before else own

    def in_chat(self, message: str) -> str:
        """Return a user's message in the chat template, up to where the model's answer begins."""
        if not self.template:
            raise TokenfieldsError("This model has no chat template.", setting="chat")
        variables = {"messages": [{"role": "user", "content": message}], "add_generation_prompt": True}
        try:
            return self._host.render(with_fixed_date(self.template), json.dumps(self._special | variables))
        except Exception as error:
            refusal = f"The chat template cannot read the text ({_cause(error)})."
            raise TokenfieldsError(refusal, setting="chat") from None


def _default_template(templates: Any) -> str:
    if isinstance(templates, list):  # Cohere names several.
        templates = next((each.get("template") for each in templates if each.get("name") == "default"), "")
    return templates if isinstance(templates, str) else ""


def _cause(error: Exception) -> str:
    return excerpt(str(error).partition("\n")[0].rstrip("."), 120)
