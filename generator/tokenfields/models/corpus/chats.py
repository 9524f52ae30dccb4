"""Put a chat through the model's template, and find the assistant's turns in what comes out.

Templates differ in the form of message that they take, so short trial chats find the form that works. Few
mark the assistant's turns, so a turn is replaced, to see where the text changes.
"""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from itertools import product
from typing import Any

import numpy as np

from tokenfields.errors import TokenfieldsError
from tokenfields.formats.tokens import with_fixed_date
from tokenfields.models.corpus.documents import REASONING_KEYS, Chat, Turn, with_arguments, without_surrogates
from tokenfields.models.sources.wrappers import cause_of

#: Unicode keeps these two characters for programs' own use.
_MARK, _HIDDEN_TAG = "\ufdd0", "\ufdd1"
_THINK = re.compile(r"\s*(?:<think>)?(.*?)</think>\s*", re.DOTALL)
_QUESTION: Turn = {"role": "user", "content": "Why?"}
_ROLES = ("system", "user", "assistant", "tool")
_MARKED_QUESTION = [_QUESTION | {"content": _MARK}]
_ANSWER: Turn = {"role": "assistant", "content": "So."}
_ARGUMENTS = {"type": "object", "properties": {"x": {"type": "string", "description": "A value."}}}
_TOOLS = [{"type": "function", "function": {"name": "f", "description": "A tool.", "parameters": _ARGUMENTS}}]

Rendering = tuple[str, dict[int, tuple[int, int]]]
"""A rendering is a chat's text, with the characters at which answers start and stop, by their index."""


def _as_json(arguments: object) -> object:
    return arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)


_CallForm = tuple[Callable[[object], object], str | None]
_CALL_FORMS: list[_CallForm] = [(to, blank) for to in (lambda value: value, _as_json) for blank in ("", None)]


class ChatTemplate:
    """A tokenizer's chat template. `drops_reasoning` is set when it has no place for a turn's reasoning."""

    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer, self._source = tokenizer, str(getattr(tokenizer, "chat_template", None) or "")
        self._call_form, self._reasoning_key = cache(self._find_call_form), cache(self._find_reasoning_key)
        self.drops_reasoning = self._takes_parts = False
        if not self._writes(_MARKED_QUESTION):
            self._takes_parts = True  # The next trial depends on this.
            self._takes_parts = self._writes(_MARKED_QUESTION)
        self._takes_system = self._writes([{"role": "system", "content": _MARK}, _QUESTION, _ANSWER])
        thought = _ANSWER | {"content": f"<think>\n{_MARK}\n</think>\n\nSo."}
        self._strips_reasoning = not self._writes([_QUESTION, thought])
        self._has_prompt = self._render([_QUESTION], prompt=True) != self._render([_QUESTION])

    @property
    def takes_messages(self) -> bool:
        """Whether there is a template, and it writes a user's message."""
        return self._writes(_MARKED_QUESTION)

    def prompt(self, text: str) -> str:
        """Render a user's message with the generation prompt."""
        refusal = "The chat template cannot read the text"
        found = self._render([{"role": "user", "content": text}], None, True, lambda: refusal)
        if not self.takes_messages or "".join(text.split()) not in "".join(found.split()):
            raise TokenfieldsError(f"{refusal}: it leaves the user's message out, or changes it.")
        return found

    def own_words(self) -> list[str]:
        """Return the texts that the template puts around messages, tools, tool calls and reasoning."""
        if not self._source:
            return []
        system, user, answer, result = ({"role": role, "content": _MARK} for role in _ROLES)
        chats = [[user], [user, answer, user], [system, user, answer, user]]
        if key := self._reasoning_key(False, False):
            chats.append([user, answer | {key: _MARK}])
        if form := self._call_form(False, 1, True):
            chats.append([user, _calling(form, 1), result | {"tool_call_id": f"{0:09}"}, answer])
        ways = product(chats, (None, _TOOLS), (False, True))
        return sorted({self._render(turns, tools, prompt) for turns, tools, prompt in ways})

    def check(self, chats: Sequence[Chat]) -> None:
        """Render one chat of each structure, to refuse those that the template does not take."""

        def structure(turn: Turn) -> tuple[object, ...]:
            return turn["role"], bool(turn["content"]), *turn, *map(tuple, turn.get("tool_calls", ()))

        for chat in {(c.separator, not c.tools, *map(structure, c.messages)): c for c in chats}.values():
            if self.applies_to(chat):
                self._text(chat, self._adapted(chat))

    def applies_to(self, chat: Chat) -> bool:
        """Tell whether a chat goes through the template. A prompt that has been through it does not."""
        if chat.separator is None and not self._source:
            raise TokenfieldsError(
                f"{chat.place()} is a chat, and the model's tokenizer has no chat template. "
                'Give plain text or records with "text", or use the model\'s chat version.'
            )
        is_rendered = chat.separator == "" and self._markup.search(chat.messages[-2]["content"])
        return bool(self._source) and not is_rendered

    def without_template(self, chat: Chat) -> Rendering:
        """Join the turns of a prompt and its completion, and close each answer with the end token."""
        text, spans, end = "", {}, self._tokenizer.eos_token or ""
        for index, turn in enumerate(chat.messages):
            start = len(text)
            if turn["role"] == "assistant":
                calls = "".join(str(_as_json(call)) for call in turn.get("tool_calls", ()))
                text += without_surrogates(_inline(turn) + calls).removesuffix(end) + end
            else:
                text += turn["content"] + ("\n\n" if turn["role"] == "system" else chat.separator or "")
            spans[index] = start, len(text)
        return text, {index: spans[index] for index in chat.shares()}

    def renderings(self, chat: Chat) -> Iterator[Rendering]:
        """Yield texts that hold each answer of a chunk once.

        One text is enough, unless the template rewrites a turn's reasoning or tool calls when other turns
        follow. Such a turn ends a text of its own, in which it is as the model wrote it.
        """
        turns, spans = self._adapted(chat), dict[int, tuple[int, int]]()
        shown = self._up_to(turns, len(turns) - 1)
        text = self._text(chat, shown)
        for index in reversed(chat.shares()):
            turn = chat.messages[index]
            if not (turn.keys() & {"reasoning", "tool_calls"} or "</think>" in turn["content"]):
                spans[index] = self._span(chat, shown, text, index)
                continue
            own_turns = self._up_to(turns, index)
            own_text = self._text(chat, own_turns)
            start, stop = self._span(chat, own_turns, own_text, index)
            if not text.startswith(own_text[:stop]):
                yield from [(text, spans)] if spans else []
                shown, text, spans = own_turns, own_text, {}
            spans[index] = start, stop
        yield text, spans

    def _span(self, chat: Chat, turns: list[Turn], text: str, index: int) -> tuple[int, int]:
        """Find an answer in the text of some turns, from the generation prompt to its end-of-turn token."""
        marked = {key: value for key, value in turns[index].items() if key in ("role", "name")}
        other = self._render([*turns[:index], marked | {"content": _MARK}, *turns[index + 1 :]], chat.tools)
        if _MARK not in other:
            raise TokenfieldsError(f"{chat.place()}: the chat template leaves out the assistant's turns.")
        start = _common_length(text, other)
        stop = len(text) - _common_length(text[start:][::-1], other[start:][::-1])
        prompt = self._render(turns[:index], chat.tools, prompt=True) if self._has_prompt else ""
        ending = self._ending.match(text, stop)
        return len(prompt) if prompt and text.startswith(prompt) else start, ending.end() if ending else stop

    def _adapted(self, chat: Chat) -> list[Turn]:
        """Give each turn the form that the template takes. A system turn may join the user's next turn."""
        turns, system = [], ""
        for number, message in enumerate(chat.messages, 1):
            turn = {key: value for key, value in message.items() if key != "reasoning"}
            if turn["role"] == "system" and not self._takes_system:
                system, turn = f"{system}{turn['content']}\n\n", {}
            elif turn["role"] == "user":
                turn["content"], system = system + turn["content"], ""
            elif turn["role"] == "assistant":
                turn |= self._with_reasoning(message, bool(chat.tools))
            if calls := turn.get("tool_calls"):
                form = self._call_form(bool(turn["content"]), min(len(calls), 2), bool(chat.tools))
                if form is None:
                    cause = f"the chat template cannot write the tool calls of message {number:,}"
                    raise TokenfieldsError(f"{chat.place()}: {cause}. Leave out such chats for this model.")
                turn["tool_calls"] = [with_arguments(call, form[0]) for call in calls]
                turn["content"] = turn["content"] or form[1]
            turns.append(turn)
        return turns

    def _with_reasoning(self, turn: Turn, has_tools: bool) -> Turn:
        """Put a turn's reasoning under the key that the template reads, or else between <think> tags."""
        content, reasoning = turn["content"], turn.get("reasoning")
        inline = _THINK.match(content) if "</think>" in content else None
        if not reasoning and not inline:
            return {}
        if key := self._reasoning_key("tool_calls" in turn, has_tools):
            answer = content[inline.end() :] if inline else content
            return {"content": answer, key: reasoning or (inline and inline[1].strip())}
        if inline or "think>" in self._source:
            return {"content": _inline(turn)}
        self.drops_reasoning = True
        return {}

    def _up_to(self, turns: list[Turn], index: int) -> list[Turn]:
        """End a chat at an answer, and hide its </think> from a template that would strip the reasoning."""
        last = turns[index]
        if "</think>" in (last["content"] or "") and self._strips_reasoning:
            last = last | {"content": last["content"].replace("</think>", _HIDDEN_TAG)}
        return [*turns[:index], last]

    def _text(self, chat: Chat, turns: list[Turn]) -> str:
        return self._render(turns, chat.tools, False, lambda: f"{chat.place()}: the chat template refuses it")

    def _render(self, turns: list[Turn], tools: Any = None, prompt: bool = False, refusal: Any = None) -> str:
        """Apply the template. If it fails, raise with the words of `refusal()`, or else return no text."""
        if self._takes_parts:
            turns = [t | {"content": [{"type": "text", "text": t["content"] or ""}]} for t in turns if t]
        try:
            source = with_fixed_date(self._tokenizer.get_chat_template(None, tools))
            options = {"chat_template": source, "add_generation_prompt": prompt, "tokenize": False}
            text = self._tokenizer.apply_chat_template(list(filter(None, turns)), tools=tools, **options)
        except Exception as error:  # a template may raise anything
            if refusal is None:
                return ""
            raise TokenfieldsError(f"{refusal()} ({cause_of(error)}).") from None
        return without_surrogates(text).replace(_HIDDEN_TAG, "</think>")

    def _writes(self, turns: list[Turn], has_tools: bool = False) -> bool:
        """Tell whether the mark in a trial chat comes out."""
        return _MARK in self._render(turns, _TOOLS if has_tools else None, turns[-1]["role"] == "user")

    @cached_property
    def _markup(self) -> re.Pattern[str]:
        """This matches the tokenizer's added tokens, except blank ones."""
        added = sorted(filter(str.strip, self._tokenizer.get_added_vocab()), key=len, reverse=True)
        return re.compile("|".join(map(re.escape, added)) or "(?!)")

    @cached_property
    def _ending(self) -> re.Pattern[str]:
        """This matches what ends a turn: an added token and any end token, or the text that closes a chat."""
        closing = self._render([_QUESTION, _ANSWER | {"content": _MARK}]).partition(_MARK)[2]
        token = rf"\s*(?:{self._markup.pattern})(?:{re.escape(self._tokenizer.eos_token or '')})?"
        return re.compile(token if self._markup.match(closing.lstrip()) else re.escape(closing.rstrip()))

    def _find_call_form(self, has_content: bool, count: int, has_tools: bool) -> _CallForm | None:
        """Find how the template takes a call's arguments, and the content of a turn that has none."""
        for wanted, form in product((f"value{count}", f"tool{count}"), _CALL_FORMS):
            answer = _calling(form, count) | (_ANSWER if has_content else {})
            text = self._render([_QUESTION, answer], _TOOLS if has_tools else None)
            # A template that wants a string may print an object as Python does.
            if wanted in text and "{'x': " not in text:
                return form
        return None

    def _find_reasoning_key(self, has_calls: bool, has_tools: bool) -> str | None:
        form = self._call_form(False, 1, has_tools) if has_calls else None
        answer = _calling(form, 1) if form else _ANSWER
        keys = (key for key in REASONING_KEYS if self._writes([_QUESTION, answer | {key: _MARK}], has_tools))
        return next(keys, None)


def _calling(form: _CallForm, count: int) -> Turn:
    """Make a turn with tool calls for a trial. Mistral's templates need ids of nine characters."""
    functions = [{"name": f"tool{k + 1}", "arguments": form[0]({"x": f"value{k + 1}"})} for k in range(count)]
    calls = [{"id": f"{k:09}", "type": "function", "function": each} for k, each in enumerate(functions)]
    return {"role": "assistant", "content": form[1], "tool_calls": calls}


def _inline(turn: Turn) -> str:
    """Return a turn's content, after its reasoning between <think> tags."""
    is_apart = "reasoning" in turn and "</think>" not in turn["content"]
    return (f"<think>\n{turn['reasoning'].strip()}\n</think>\n\n" if is_apart else "") + str(turn["content"])


def _common_length(first: str, second: str) -> int:
    """Count the characters that two texts start with in common."""
    length = min(len(first), len(second))
    one, other = (np.frombuffer(text[:length].encode("utf-32-le"), np.uint32) for text in (first, second))
    return int(np.append(one != other, True).argmax())
