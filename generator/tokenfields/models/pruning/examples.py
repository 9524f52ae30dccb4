"""Show what pruning does to answers, to common words and to the length of prompts."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice, takewhile
from typing import TypedDict

from tokenfields.errors import Message, TokenfieldsError
from tokenfields.models.corpus.chats import ChatTemplate
from tokenfields.models.corpus.encoder import Encoder
from tokenfields.models.model import CausalModel
from tokenfields.models.running.generation import Sampler
from tokenfields.models.running.tokenizing import labeller
from tokenfields.text import excerpt

_QUESTIONS = (
    "Why is the sky blue?",
    "Give me three tips for a job interview.",
    "Write a Python function that reverses a string.",
)
_OPENINGS = ("The sky is blue because", "Before a job interview, you should", "def reverse_string(text):")
_ANSWER_TOKENS = 40
_MOST_WORDS = 12


class SplitWord(TypedDict):
    word: str
    pieces: list[str]


def _is_chat(encoder: Encoder) -> bool:
    return ChatTemplate(encoder.tokenizer).takes_messages


def checked_prompts(encoder: Encoder, given: Sequence[str]) -> Sequence[str]:
    """Return the prompts to answer, which are the usual ones if none are given."""
    if isinstance(given, str) or not all(isinstance(each, str) and each for each in given):
        raise TokenfieldsError(Message("{prompts} takes a list of texts that are not empty."))
    for prompt in given:
        if len(prompt_ids(encoder, prompt)) >= encoder.context:
            raise TokenfieldsError(f"The prompt “{excerpt(prompt)}” leaves no room for an answer.")
    return given or (_QUESTIONS if _is_chat(encoder) else _OPENINGS)


def prompt_ids(encoder: Encoder, prompt: str) -> list[int]:
    """Encode a prompt, as a user's message if the model has a chat template."""
    return encoder.prompt(prompt, _is_chat(encoder))


def answers(model: CausalModel, prompts: Sequence[str]) -> list[str]:
    """Let the model write its likeliest tokens after each prompt, whatever its settings for generation."""
    if not prompts:
        return []
    found, stops, known = [], model.stop_ids, len(model.tokenizer)
    sampler = Sampler(model.body, [0])
    for prompt in prompts:
        ids = prompt_ids(model.encoder, prompt)
        tokens = (int(picks[0]) for _, _, picks in sampler.likeliest(ids))
        room = max(min(_ANSWER_TOKENS, model.context - len(ids)), 0)
        written = list(takewhile(lambda token: token < known and token not in stops, islice(tokens, room)))
        found.append(str(model.tokenizer.decode(written, clean_up_tokenization_spaces=False)))
    return found


def split_words(before: Encoder, after: Encoder, texts: Iterable[str]) -> list[SplitWord]:
    """List the texts' commonest words that were one token after a space, and now are several."""
    counts = Counter(word for text in texts for word in re.findall(r"(?<= )[^\W\d_]{2,30}\b", text))
    found: list[SplitWord] = []
    label = labeller(after.tokenizer)
    starts = [len(encoder.encode("a")) for encoder in (before, after)]
    for word, _ in counts.most_common():
        old, new = (each.encode(f"a {word}")[at:] for each, at in zip((before, after), starts, strict=True))
        if len(old) == 1 < len(new):
            found.append({"word": word, "pieces": list(map(label, new))})
        if len(found) == _MOST_WORDS:
            break
    return found
