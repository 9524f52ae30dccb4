"""Turn records into documents, cut documents into chunks, and choose which are held out."""

import json
import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tokenfields.errors import TokenfieldsError
from tokenfields.text import excerpt, plain_line_ends

_CHAT_KEYS = ("messages", "conversations", "conversation")
_PROMPT_KEYS = ("instruction", "prompt")
_INPUT_KEYS = ("input", "context")
_ANSWER_KEYS = ("output", "completion", "response")
REASONING_KEYS = ("reasoning_content", "reasoning", "thinking")
_ROLES = {
    "human": "user",
    "developer": "system",
    **dict.fromkeys(("observation", "function"), "tool"),
    **dict.fromkeys(("gpt", "chatgpt", "bard", "bing", "bot", "ai", "model", "function_call"), "assistant"),
}
#: This is about 256 tokens of English.
_CHUNK_CHARACTERS = 1024
_CHAT_CHARACTERS = 4 * _CHUNK_CHARACTERS
_SEVERAL, _LONG = 4, 2 * _CHUNK_CHARACTERS

Split = bool | None
"""This says whether a document is held out. With None, its second half is."""
Turn = dict[str, Any]
Place = Callable[[], str]
"""A function that names a record's file and line, which takes time to find in a huge file."""


@dataclass(frozen=True, eq=False)
class Chat:
    """A conversation that ends with the last turn that counts.

    Attributes:
        messages: each has a role and a string as its content, and may have `reasoning` and `tool_calls`.
        answers: the length of each turn that counts, by its index.
        separator: what follows a prompt if there is no chat template. With None, a template is required.
        share: the fractions of the answers between which this chunk of the chat lies.
    """

    messages: list[Turn]
    answers: dict[int, int]
    tools: list[Any] | None
    place: Place
    separator: str | None
    share: tuple[float, float] = (0, 1)

    def __len__(self) -> int:
        return sum(self.answers.values())

    def prompts(self) -> list[str]:
        """Return this chunk's share of the tools, and of each turn that is not the assistant's."""
        texts = [turn["content"] for turn in self.messages if turn["role"] != "assistant"]
        texts += [without_surrogates(json.dumps(self.tools, ensure_ascii=False))] if self.tools else []
        return [text[round(self.share[0] * len(text)) : round(self.share[1] * len(text))] for text in texts]

    def shares(self) -> dict[int, tuple[float, float]]:
        """Return the fractions of each answer that lie in this chunk, by the answer's index."""
        found, (start, stop) = {}, (round(fraction * len(self)) for fraction in self.share)
        for index, size in self.answers.items():
            if max(start, 0) < min(stop, size):
                found[index] = max(start, 0) / size, min(stop, size) / size
            start, stop = start - size, stop - size
        return found


Document = str | Chat
"""A document is empty if its record has nothing to count."""


def is_chat(value: object) -> bool:
    """Tell a list of messages from a list of records."""
    keys = value[0].keys() if isinstance(value, list) and value and isinstance(value[0], dict) else set()
    return keys >= {"role", "content"} or keys >= {"from", "value"}


def used_keys(keys: list[str]) -> list[str]:
    """Choose a table's columns. If they make no document, all are read, so that the refusal names them."""
    main = ("text", *_CHAT_KEYS, *_ANSWER_KEYS)
    known = (*main, *_PROMPT_KEYS, *_INPUT_KEYS, "system", "history", "tools")
    return [key for key in keys if key in known] if set(keys) & set(main) else keys


def document_of(record: object, place: Place) -> Document:
    """Read a record as the first that it holds of a chat, a text, and a prompt with an answer."""
    if isinstance(record, str) or is_chat(record):
        record = {"text" if isinstance(record, str) else "messages": record}
    if not isinstance(record, dict):
        raise TokenfieldsError(f"{place()} must be a JSON object, and is {excerpt(json.dumps(record))}.")

    def value(keys: tuple[str, ...], kind: type, what: str) -> Any:
        key = next((key for key in keys if record.get(key) is not None), None)
        if key and not isinstance(record[key], kind):
            raise TokenfieldsError(f'{place()}: "{key}" must be {what}.')
        return record[key] if key else kind()

    def turns(keys: tuple[str, ...], role: str, more: str = "") -> list[Any]:
        if any(isinstance(record.get(key), list) for key in keys):
            return list(value(keys, list, "a list of messages"))
        return [{"role": role, "content": "\n".join(filter(None, (value(keys, str, "a string"), more)))}]

    if any(record.get(key) is not None for key in _CHAT_KEYS):
        return _chat(record, value(_CHAT_KEYS, list, "a list of messages"), place, None)
    if (text := value(("text",), str, "a string")).strip():
        return _clean(text)
    if not (record.keys() & _PROMPT_KEYS and record.keys() & _ANSWER_KEYS):
        if "text" in record:
            return ""
        raise TokenfieldsError(
            f'{place()} has no "messages", "conversations" or "text", no "instruction" with "output", and no '
            f'"prompt" with "completion". Its keys: {excerpt(", ".join(record), 80) or "none"}.'
        )
    history = value(("history",), list, "a list of [instruction, output] pairs")
    if not all(isinstance(pair, list) and len(pair) == 2 for pair in history):
        raise TokenfieldsError(f'{place()}: "history" must be a list of [instruction, output] pairs.')
    earlier = [{"role": ("user", "assistant")[k], "content": pair[k]} for pair in history for k in (0, 1)]
    is_alpaca = record.get("instruction") is not None
    prompt = turns(_PROMPT_KEYS, "user", value(_INPUT_KEYS, str, "a string") if is_alpaca else "")
    # As in TRL, a completion follows a string directly, and the turns of a prompt do not count.
    separator = "" if not is_alpaca and isinstance(record.get("prompt"), str) else "\n\n"
    return _chat(record, [*earlier, *prompt, *turns(_ANSWER_KEYS, "assistant")], place, separator, prompt)


def _chat(record: Turn, turns: list[Any], place: Place, separator: str | None, prompt: Any = ()) -> Chat:
    messages = [_message(turn, number, place) for number, turn in enumerate(turns, 1)]
    system, tools = record.get("system"), _unquoted(record.get("tools"))
    if messages and system and isinstance(system, str) and messages[0]["role"] != "system":
        turns, messages = [None, *turns], [{"role": "system", "content": _clean(system)}, *messages]
    answers = {}
    for index, (turn, message) in enumerate(zip(turns, messages, strict=True)):
        said = f"{message.get('reasoning', '')}{message['content']}{message.get('tool_calls', '')}".strip()
        if said and message["role"] == "assistant" and not any(turn is each for each in prompt):
            answers[index] = len(said)
    if isinstance(record.get("tools"), str) and isinstance(tools, list):  # LLaMA-Factory's lack a wrapper.
        tools = [{"type": "function", "function": t.get("function", t)} for t in tools if isinstance(t, dict)]
    tools = tools if tools and isinstance(tools, list) else None
    return Chat(messages[: max(answers, default=-1) + 1], answers, tools, place, separator)


def _message(turn: object, number: int, place: Place) -> Turn:
    def refusal(need: str) -> TokenfieldsError:
        return TokenfieldsError(f"{place()}: message {number:,} needs {need}.")

    if not isinstance(turn, dict) or not isinstance(role := turn.get("role") or turn.get("from"), str):
        raise refusal('a "role", or a "from"')
    if not turn.keys() & {"content", "value", "tool_calls", "function_call", *REASONING_KEYS}:
        raise refusal('a "content", or a "value"')
    content = turn.get("value") if turn.get("content") is None else turn["content"]
    listed = content if isinstance(content, list) else [{"text": content}]
    parts = [part if isinstance(part, dict) else {"text": part} for part in listed]
    texts = [part.get("text") for part in parts]  # An image or a sound has no text.
    thoughts = [each[key] for each in (turn, *parts) for key in REASONING_KEYS if each.get(key)][:1]
    if not all(isinstance(text, str | None) for text in (*texts, *thoughts)):
        raise refusal('its content and reasoning as strings, or as a list of parts with "text"')
    thought = _clean("".join(thoughts))
    older = [{"type": "function", "function": turn["function_call"]}] if turn.get("function_call") else []
    calls = _unquoted(turn.get("tool_calls")) or older
    is_listed = isinstance(calls, list) and all(isinstance(call, dict) for call in calls)
    if not is_listed or any(part.get("type") == "tool_use" for part in parts):
        raise refusal('its tool calls as a list of objects under "tool_calls"')
    extras = {key: turn.get(key) for key in ("tool_call_id", "name")} | {"reasoning": thought}
    extras["tool_calls"] = [with_arguments(call, _unquoted) for call in calls]
    role = role.strip().lower()
    message = {"role": _ROLES.get(role, role), "content": _clean("".join(filter(None, texts)))}
    return message | {key: value for key, value in extras.items() if value}


def with_arguments(call: Turn, convert: Callable[[Any], object]) -> Turn:
    """Convert the arguments of a tool call, which has them under "function" or directly."""
    if isinstance(call.get("function"), dict):
        return call | {"function": with_arguments(call["function"], convert)}
    return call | {"arguments": convert(call["arguments"])} if "arguments" in call else call


def _unquoted(value: object) -> Any:
    """Parse a string that holds JSON, and leave any other value as it is."""
    try:
        return json.loads(value or "{}") if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return value


def without_surrogates(text: str) -> str:
    """Replace lone surrogates, which JSON can spell and no tokenizer takes."""
    return re.sub("[\ud800-\udfff]", "\ufffd", text)


def _clean(text: str) -> str:
    return without_surrogates(plain_line_ends(text))


def splits_of(sizes: Sequence[int]) -> list[Split]:
    """Hold out whole documents, so that the halves are equally long.

    A document is cut in two if it is alone, or if it is long and either one of a few or most of the text.
    """
    total, is_few = sum(sizes), len(sizes) < _SEVERAL
    splits: list[Split] = [None] * len(sizes)
    lead = 0
    # Equal sizes are shuffled, because two kinds of document may alternate.
    shuffled = np.random.default_rng(0).permutation(len(sizes)).tolist()
    for index in sorted(shuffled, key=lambda index: -sizes[index]):
        size = sizes[index]
        if len(sizes) > 1 and not (size > _LONG and (is_few or 2 * size > total)):
            splits[index] = lead > 0
            lead += -size if lead > 0 else size
    return splits


def count_chunks(size: int, split: Split, is_chat: bool = False) -> int:
    """Return the number of a document's chunks, which is even if the document is cut in two."""
    chunks = size / (_CHAT_CHARACTERS if is_chat else _CHUNK_CHARACTERS)
    return 2 * math.ceil(chunks / 2) if split is None else math.ceil(chunks)


def chunk_of(document: Document, index: int, count: int) -> Document:
    """Return one of the `count` chunks that make up a document."""
    if isinstance(document, Chat):
        return replace(document, share=(index / count, (index + 1) / count))
    return text_chunk(lambda start, stop: document[start:stop], len(document), index, count)


def text_chunk(read: Callable[[int, int], str], size: int, index: int, count: int) -> str:
    """Read one chunk of a text. It ends at the end of a line or a word, if one is near."""
    start, stop, end = (min(size, (index + step) * size // count) for step in range(3))
    text, following = read(start, stop), read(stop, end)
    return (text + following)[_first_break(text) if index else 0 : len(text) + _first_break(following)]


def _first_break(text: str) -> int:
    near = text[: len(text) // 2 + 1]
    found = re.search(r"[\r\n](?=[^\r\n])", near) or re.search(r"\S(?= )", near)
    # Where a text stands for its bytes in UTF-8, these go on with a character.
    return found.end() if found else len(text) - len(re.sub("^[\x80-\xbf]{,3}", "", text))
