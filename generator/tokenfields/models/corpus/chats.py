"""Put a chat through the model's template, and find the assistant's turns in what comes out.

Few templates mark those turns, so the turns are changed, to see where the text changes.
"""

import re
from typing import Any

import numpy as np

from tokenfields.errors import TokenfieldsError
from tokenfields.models.corpus.excerpts import Excerpt
from tokenfields.models.corpus.records import Chat, is_answer
from tokenfields.models.sources.wrappers import cause_of

#: Unicode keeps this for programs' own use.
_MARK = "\ufdd0"

Messages = list[dict[str, Any]]


def rendered(tokenizer: Any, chat: Chat) -> Excerpt:
    """The whole chat, however long it is."""
    if not getattr(tokenizer, "chat_template", None):
        raise TokenfieldsError(
            f"{chat.place()} is a chat, and the model's tokenizer has no chat template. "
            'Give plain text or records with "text", or use the model\'s chat version.'
        )
    text = _render(tokenizer, chat, chat.messages)
    spans = _all_at_once(tokenizer, chat, text) or _one_by_one(tokenizer, chat, text)
    if not spans:
        raise TokenfieldsError(f"{chat.place()}: the chat template leaves out the assistant's turns.")
    ending = _ending(tokenizer, text[spans[-1][1] :])
    ended = [(start, found.end() if (found := ending.match(text, stop)) else stop) for start, stop in spans]
    return Excerpt(text, tuple(ended), True)


def _render(tokenizer: Any, chat: Chat, messages: Messages) -> str:
    try:
        return str(tokenizer.apply_chat_template(messages, tools=chat.tools, tokenize=False))
    except Exception as error:  # a template may raise anything
        raise TokenfieldsError(f"{chat.place()}: the chat template refuses it ({cause_of(error)}).") from None


def _all_at_once(tokenizer: Any, chat: Chat, text: str) -> list[tuple[int, int]]:
    """Mark both ends of every answer. That finds none unless the template copies answers as they are."""
    answers = list(filter(is_answer, chat.messages))
    if any(answer.keys() - {"role", "content", "name"} for answer in answers):
        return []

    def marked(content: str) -> str:
        return content.replace(content.strip(), f"{_MARK}{content.strip()}{_MARK}", 1)

    messages = [m | {"content": marked(m["content"])} if is_answer(m) else m for m in chat.messages]
    found = _render(tokenizer, chat, messages)
    places = [mark.start() - index for index, mark in enumerate(re.finditer(_MARK, found))]
    if found.replace(_MARK, "") != text or len(places) != 2 * len(answers):
        return []
    spans = []
    for answer, start, stop in zip(answers, places[::2], places[1::2], strict=True):
        content = answer["content"]
        before = len(content) - len(content.lstrip())
        is_untrimmed = start >= before and text.startswith(content, start - before)
        spans.append((start - before, start - before + len(content)) if is_untrimmed else (start, stop))
    return spans


def _one_by_one(tokenizer: Any, chat: Chat, text: str) -> list[tuple[int, int]]:
    """Replace each answer in turn. This follows calls of tools, and templates that drop earlier reasoning."""
    spans = []
    for index, message in enumerate(chat.messages):
        if is_answer(message):
            messages = list(chat.messages)
            messages[index] = {"role": "assistant", "content": _MARK}
            other = _render(tokenizer, chat, messages)
            start = _shared(text, other)
            stop = len(text) - _shared(text[start:][::-1], other[start:][::-1])
            if start < stop:
                spans.append((start, stop))
    return spans


def _shared(first: str, second: str) -> int:
    """How many characters two texts start with in common."""
    length = min(len(first), len(second))
    one, other = (np.frombuffer(text[:length].encode("utf-32-le"), np.uint32) for text in (first, second))
    return int(np.append(one != other, True).argmax())


def _ending(tokenizer: Any, closing: str) -> re.Pattern[str]:
    """What ends a turn, judged by the text that closes the chat: an added token, or else that text."""
    added = sorted(filter(str.strip, tokenizer.get_added_vocab()), key=len, reverse=True)
    if any(closing.lstrip().startswith(token) for token in added):
        return re.compile(rf"\s*(?:{'|'.join(map(re.escape, added))})")
    return re.compile(re.escape(closing.rstrip()))
