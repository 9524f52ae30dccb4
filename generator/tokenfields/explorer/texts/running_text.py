"""Lay out a text's tokens as running text, for the page, a notebook and the terminal alike.

Position n is the state after token n, which chooses token n + 1. Each view marks a position on the token
in whose place it chooses. So the first token has no position, and the last position has no token.
"""

from __future__ import annotations

import re
from itertools import accumulate, groupby
from typing import TYPE_CHECKING, Literal

from tokenfields.formats.characters import UNFINISHED, Character, characters, part_of
from tokenfields.formats.explanation import StoredExplanation, labels_of
from tokenfields.text import terminal_safe, visible

if TYPE_CHECKING:
    from tokenfields.explorer.texts.text_shapes import Run, Turn

#: This stands in the place of the token after the last.
END = "…"
#: How chat templates start a turn. The one group that matches is its role.
_TURN = "|".join(
    (
        r"<\|im_start\|>(\w+)\n?",  # ChatML
        r"<\|start_header_id\|>(\w+)(?:<\|end_header_id\|>\n*)?",  # Llama 3
        r"<start_of_turn>(\w+)\n?",  # Gemma
        r"<\|start(?:_of_role)?\|>(\w+)",  # gpt-oss and Granite
        r"<[|｜]((?i:system|user|assistant))[|｜]>\n?",  # Phi, Zephyr and DeepSeek
        r"\[(/?INST|SYSTEM_PROMPT)\]",  # Mistral and Llama 2
    )
)
_ROLES = {"INST": "user", "/INST": "assistant", "SYSTEM_PROMPT": "system", "model": "assistant"}
_SPECIAL_TOKEN = r"(?:<[|｜][^<>\s]+[|｜]>|<end_of_turn>|</?s>|<[be]os>|\[/SYSTEM_PROMPT\])\n?"
#: A link of format 1 can start its quotation in the middle of a character, or even of a byte's label.
_CUT_CHARACTER = r"\A…(?:(?:(?:0?x)?[0-9A-F])?[0-9A-F]?>)?(?:<0x[89AB][0-9A-F]>)*"


def turns(text: StoredExplanation) -> list[Turn]:
    """Lay out a stored text. One that is no chat is a single turn, without a role."""
    return turns_of(labels_of(text), text)


def turns_of(labels: list[str], text: StoredExplanation) -> list[Turn]:
    """Lay out a text whose `labels` are given, so that its positions need not have been cut."""
    labels, count = [re.sub(_CUT_CHARACTER, "…", labels[0]), *labels[1:]], len(labels) - 3
    # The quotation and the first token come before the token of position 0.
    spelt = characters([label or "∅" * (0 < at <= count) for at, label in enumerate(labels)])
    roles, markup = _structure(spelt)
    if not roles and "message" in text:
        first, stop, given = (token + 1 for token in (*text["message"], text.get("written", count)))
        answer = next((at for at, each in enumerate(spelt) if each.tokens.start >= stop), len(spelt))
        roles = {0: "user", answer: "assistant"}
        markup |= {at for at, (_, (k, *_)) in enumerate(spelt) if k < first or stop <= k < given}
    starts = sorted({0: "", **roles}.items())
    if len(starts) > 1 and not starts[0][1] and markup.issuperset(range(starts[1][0])):
        starts[:2] = [(0, starts[1][1])]  # A start token is no turn of its own.
    stops = [start for start, _ in starts[1:]] + [len(spelt)]
    laid_out: list[Turn] = [
        {"role": role, "runs": _runs([(spelt[at], at in markup) for at in range(start, stop)], count)}
        for (start, role), stop in zip(starts, stops, strict=True)
    ]
    if not text.get("following"):
        laid_out[-1]["runs"].append({"text": END, "positions": [count - 1], "kind": "end"})
    return laid_out


def marked_token(labels: list[str], at: int) -> str:
    """Name the token on which a position is marked. `labels` are as `labels_of` lists them."""
    label = labels[at + 2]
    return choice_name(labels, at, label) if label or at + 4 < len(labels) else END


def choice_name(labels: list[str], at: int, label: str) -> str:
    """Name a token that a position could choose: by its label, or by the character that it is a part of."""
    whole = part_of(with_choice(labels, at, label), at + 2)
    return visible(label) if whole is None or whole == UNFINISHED else f"part of {visible(whole)}"


def with_choice(labels: list[str], at: int, label: str) -> list[str]:
    """Return the text's labels, had a position chosen this one. Its index is `at + 2`."""
    return labels if labels[at + 2] == label else [*labels[: at + 2], label]


def _structure(spelt: list[Character]) -> tuple[dict[int, str], set[int]]:
    """Find the characters at which turns start, with their roles, and those that are a template's markup."""
    whole = "".join(each.text for each in spelt)
    starting_at = {
        offset: at for at, offset in enumerate(accumulate((len(c.text) for c in spelt), initial=0))
    }
    roles, markup = {}, set[int]()
    for found in re.finditer(f"{_TURN}|{_SPECIAL_TOKEN}", whole):
        own = [starting_at[offset] for offset in range(*found.span()) if offset in starting_at]
        markup.update(own)
        if role := next(filter(None, found.groups()), None):
            roles[own[0]] = _ROLES.get(role, role.lower())
    return roles, markup


def _runs(spelt: list[tuple[Character, bool]], count: int) -> list[Run]:
    """Join neighbouring characters that have the same tokens. Each comes with whether it is markup."""
    runs: list[Run] = []
    for (tokens, is_markup), alike in groupby(spelt, lambda pair: (pair[0].tokens, pair[1])):
        words = "".join(each.text for each, _ in alike)
        kind: Literal["text", "markup"] = "markup" if is_markup else "text"
        runs.append(
            {
                "text": re.sub(r"[^\n\t]+", lambda line: terminal_safe(line[0]), words),
                "positions": [token - 2 for token in tokens if 0 <= token - 2 < count],
                "kind": kind,
            }
        )
    return runs
