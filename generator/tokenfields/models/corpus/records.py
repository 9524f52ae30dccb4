"""Read JSON records as documents: a text, or a chat in OpenAI's or ShareGPT's form."""

import json
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from tokenfields.errors import TokenfieldsError
from tokenfields.models.corpus.files import File, plain_line_ends
from tokenfields.text import excerpt

_CHAT_KEYS = ("messages", "conversations", "conversation")
_ROLES = {
    "human": "user",
    "observation": "tool",
    **dict.fromkeys(("gpt", "chatgpt", "bard", "bing", "bot", "ai", "model", "function_call"), "assistant"),
}
#: What templates may write out, beside a message's role and content.
_EXTRAS = ("tool_calls", "tool_call_id", "name", "reasoning_content", "thinking")

Place = Callable[[], str]
"""Names a record's file and line. In a huge file, that takes time to find."""


@dataclass(frozen=True, eq=False)
class Chat:
    """`messages` are as chat templates take them. Each content is a string, and the assistant speaks last."""

    messages: list[dict[str, Any]]
    tools: list[Any] | None
    place: Place

    def __len__(self) -> int:
        """About how many characters it has."""
        return sum(len(str(value)) for message in self.messages for value in message.values())


Document = str | Chat
"""It is empty if the record has nothing to count."""


def form_of(file: File, head: str) -> Literal["text", "lines", "json"]:
    """Plain text, a JSON record on each line, or one JSON value. JSON is known by its start too."""
    suffix = os.path.splitext(file.path)[1].lower()
    is_record = re.match(r'\s*\{[ \t]*"', head) and not re.match(r"\s*.*[,\[{:][ \t]*[\r\n]", head)
    if re.match(r'\s*\[[ \t]*[\r\n]\s*\{\s*"', head):
        return "json"
    if suffix in (".jsonl", ".ndjson") or is_record:
        return "lines"
    return "json" if suffix == ".json" or re.match(r'\s*(\[\s*)?\{\s*"', head) else "text"


def documents_in(file: File, text: str) -> Iterator[Document]:
    """Those of a file's whole text."""
    form = form_of(file, text)
    if form == "text":
        yield text
    elif form == "lines":
        for number, line in enumerate(text.split("\n"), 1):
            if line.strip():
                yield from_line(line, partial("{}, line {:,}".format, file, number))
    else:
        whole = _parsed(text, lambda line: f"{file}, line {line:,}")
        records = whole if isinstance(whole, list) and not _is_turns(whole) else [whole]
        for number, record in enumerate(records, 1):
            yield _document(record, partial("{}, record {:,}".format, file, number))


def from_line(line: str, place: Place) -> Document:
    return _document(_parsed(line.lstrip("\ufeff"), lambda _: place()), place)


def _parsed(text: str, place: Callable[[int], str]) -> object:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        cause = f"{error.msg.removesuffix(' at')} at column {error.colno:,}"
        raise TokenfieldsError(f"{place(error.lineno)} is not valid JSON: {cause}.") from None
    except (ValueError, RecursionError) as error:
        raise TokenfieldsError(f"{place(1)} cannot be read as JSON: {excerpt(error, 100)}") from None


def _is_turns(record: object) -> bool:
    first = record[0] if isinstance(record, list) and record else None
    return isinstance(first, dict) and (
        first.keys() >= {"role", "content"} or first.keys() >= {"from", "value"}
    )


def _document(record: object, place: Place) -> Document:
    if isinstance(record, str):
        record = {"text": record}
    elif _is_turns(record):
        record = {"messages": record}
    if not isinstance(record, dict):
        raise TokenfieldsError(f"{place()} must be a JSON object, and is {excerpt(json.dumps(record))}.")
    for key in _CHAT_KEYS:
        if record.get(key) is not None:
            return _chat(record, key, place)
    if "text" not in record:
        keys = excerpt(", ".join(record), 80) or "none"
        raise TokenfieldsError(f'{place()} has no "messages", "conversations" or "text". Its keys: {keys}.')
    if not isinstance(record["text"], str | None):
        raise TokenfieldsError(f'{place()}: "text" must be a string.')
    text = _clean(record["text"] or "")
    return text if text.strip() else ""


def _chat(record: dict[str, Any], key: str, place: Place) -> Chat:
    if not isinstance(record[key], list):
        raise TokenfieldsError(f'{place()}: "{key}" must be a list of messages.')
    messages = [_message(turn, number, place) for number, turn in enumerate(record[key], 1)]
    while messages and not is_answer(messages[-1]):
        messages.pop()
    system, tools = record.get("system"), record.get("tools")
    if messages and system and isinstance(system, str) and messages[0]["role"] != "system":
        messages.insert(0, {"role": "system", "content": _clean(system)})
    return Chat(messages, tools if tools and isinstance(tools, list) else None, place)


def is_answer(message: dict[str, Any]) -> bool:
    """Whether it is the assistant's, and says something."""
    return message["role"] == "assistant" and bool(message["content"].strip() or "tool_calls" in message)


def _message(turn: object, number: int, place: Place) -> dict[str, Any]:
    def refusal(need: str) -> TokenfieldsError:
        return TokenfieldsError(f"{place()}: message {number:,} needs {need}.")

    if not isinstance(turn, dict) or not isinstance(role := turn.get("role", turn.get("from")), str):
        raise refusal('a "role", or a "from"')
    if not turn.keys() & {"content", "value", "tool_calls"}:
        raise refusal('a "content", or a "value"')
    content = turn.get("content", turn.get("value"))
    parts = content if isinstance(content, list) else [content]
    texts = [
        part.get("text") if isinstance(content, list) and isinstance(part, dict) else part for part in parts
    ]
    if not all(isinstance(text, str | None) for text in texts):  # a picture or a sound has no text
        raise refusal('its content as a string, or as a list of parts with "text"')
    extras = {name: turn[name] for name in _EXTRAS if turn.get(name)}
    role = role.strip().lower()
    return {"role": _ROLES.get(role, role), "content": _clean("".join(filter(None, texts))), **extras}


def _clean(text: str) -> str:
    """JSON can spell half of a surrogate pair, which no tokenizer takes."""
    return re.sub("[\ud800-\udfff]", "\ufffd", plain_line_ends(text))
