"""Chats and texts through real tokenizers, held against the masks of transformers' `{% generation %}`."""

import copy
import json
import random
import re
from collections import Counter

import numpy as np
import pytest
from support.tokenizing import prose, trained

from tokenfields.errors import TokenfieldsError
from tokenfields.models.corpus.corpus import Corpus
from tokenfields.models.corpus.encoder import Encoder
from tokenfields.models.corpus.windows import plain, window_of

CONTEXT, ALL = 256, 10**9
#: Each has `{A}` and `{Z}` where `{% generation %}` would start and end.
TEMPLATES = {
    "as it is": "{{ bos_token }}{% for m in messages %}<turn>{{ m.role }}\n"
    "{% if m.role == 'assistant' %}{A}{{ m.content }}</s>{Z}{% else %}{{ m.content }}</s>{% endif %}"
    "{{ '\\n' }}{% endfor %}",
    "trimmed": "{{ bos_token }}{% for m in messages %}{% if m.role == 'assistant' %}"
    "{A}{{ m.content | trim }} </s>{Z}{% else %}[{{ m.content | trim }}]\n{% endif %}{% endfor %}",
    "no end token": "{{ bos_token }}{% for m in messages %}<turn>{{ m.role }}\n"
    "{% if m.role == 'assistant' %}{A}{{ m.content }}{Z}{% else %}{{ m.content }}{% endif %}{% endfor %}",
    "tools and reasoning": "{{ bos_token }}{% for m in messages %}<turn>{{ m.role }}\n"
    "{% if m.role == 'assistant' %}{A}{{ m.content if loop.last else m.content.split('(so)')[-1] }}"
    "{{ m.tool_calls | tojson if m.tool_calls }}</s>{Z}{% else %}{{ m.content }}</s>{% endif %}{% endfor %}",
}


def template(name, marked=False):
    start, end = ("{% generation %}", "{% endgeneration %}") if marked else ("", "")
    return TEMPLATES[name].replace("{A}", start).replace("{Z}", end)


def turns(answer, other="{{ m.content }}</s>", before="", prompt="<turn>assistant\n"):
    """Write a template from its parts. The prompt is left out of templates that get none."""
    return (
        f"{{{{ bos_token }}}}{{% for m in messages %}}{before}<turn>{{{{ m.role }}}}\n"
        f"{{% if m.role == 'assistant' %}}{answer}{{% else %}}{other}{{% endif %}}{{% endfor %}}"
        f"{{{{ {prompt!r} if add_generation_prompt }}}}"
    )


def calls(arguments):
    return f"{{% for c in m.tool_calls or [] %}}call {{{{ c.function.name }}}} {arguments}{{% endfor %}}</s>"


PLAIN = turns("{{ m.content }}</s>")
PARTS = "{% for p in m.content if p.type == 'text' %}{{ p.text }}{% endfor %}</s>"
AS_JSON = calls("{{ c.function.arguments | tojson }}")
THOUGHT = "<think>\nwhy{0}\n</think>\n\nso{0}"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return trained("byte level", tmp_path_factory.mktemp("tokenizer"))


@pytest.fixture
def tokenizer(original):
    """It puts a start token before each text."""
    found = copy.deepcopy(original)
    found.chat_template = template("as it is")
    return found


def encoder_of(tokenizer, context=CONTEXT):
    return Encoder(tokenizer, len(tokenizer), context)


def chat(*contents):
    return [{"role": ("user", "assistant")[i % 2], "content": each} for i, each in enumerate(contents)]


def tool_chat(arguments):
    call = {"id": "c1", "type": "function", "function": {"name": "tide", "arguments": arguments}}
    asked, answered = chat("how high", "four")
    result = {"role": "tool", "tool_call_id": "c1", "content": "4 m"}
    return [asked, {"role": "assistant", "content": None, "tool_calls": [call]}, result, answered]


def corpus_of(folder, records):
    records = [{"messages": each} if isinstance(each, list) else each for each in records]
    (folder / "a.jsonl").write_text("".join(json.dumps(each) + "\n" for each in records))
    return Corpus([folder / "a.jsonl"])


def both(corpus, encoder):
    return [window for half in (False, True) for _, window in corpus.windows(encoder, half, ALL)]


@pytest.fixture
def read(tokenizer, tmp_path):
    """Give the text of each of a record's windows under a template, and the text that counts in each."""

    def read(source, record):
        tokenizer.chat_template = source
        corpus, encoder = corpus_of(tmp_path, [record] * 2), encoder_of(tokenizer, 2048)
        corpus.check(encoder)
        windows = [window for _, window in corpus.windows(encoder, False, ALL)]
        return sorted((tokenizer.decode(each.ids), tokenizer.decode(each.targets)) for each in windows)

    return read


def assistants_ids(tokenizer, name, messages):
    found = tokenizer.apply_chat_template(
        messages, chat_template=template(name, True), return_dict=True, return_assistant_tokens_mask=True
    )
    return found["input_ids"], np.array(found["input_ids"])[np.array(found["assistant_masks"], bool)].tolist()


@pytest.mark.parametrize("name", TEMPLATES)
def test_the_assistants_tokens_count_as_transformers_marks_them(tokenizer, tmp_path, name):
    chats = [
        chat("abc", "abc", "assistant", " hi  there\n"),
        chat("one", "hm (so) two", "three", "hm (so) four"),
        [{"role": "system", "content": "be"}, *chat("be", "be")],
        chat("call", "", "result", "done"),
    ]
    if name == "tools and reasoning":
        chats[-1][1]["tool_calls"] = [{"name": "f"}]
    else:
        chats[-1][1]["content"] = "f"
    tokenizer.chat_template = template(name)
    corpus = corpus_of(tmp_path, chats)
    windows = both(corpus, encoder_of(tokenizer))
    assert len(windows) == len(chats)
    for messages in chats:
        ids, expected = assistants_ids(tokenizer, name, messages)
        (window,) = (each for each in windows if each.ids.tolist() == ids[: len(each.ids)])
        assert window.targets.tolist() == expected
    assert "only the assistant's turns count. Half of the documents" in corpus.description


@pytest.mark.parametrize("count", [1, 5])
def test_long_chats_are_counted_once_in_windows_that_start_as_they_do(tokenizer, tmp_path, count):
    chats = [
        chat(*(prose(words, i + words).strip() for words in (200, 9, 5, 500, 7, 40))) for i in range(count)
    ]
    chats = json.loads(re.sub("[éß猫]", "o", json.dumps(chats, ensure_ascii=False)))
    windows = both(corpus_of(tmp_path, chats), encoder_of(tokenizer))
    expected = [assistants_ids(tokenizer, "as it is", each) for each in chats]
    assert len(windows) > 6 * count
    assert {tuple(each.ids[:5]) for each in windows} == {tuple(expected[0][0][:5])}
    assert max(len(each.ids) for each in windows) <= CONTEXT // 2
    assert Counter(np.concatenate([each.targets for each in windows]).tolist()) == Counter(
        token for _, counted in expected for token in counted
    )


@pytest.mark.parametrize("seed", range(8))
def test_random_chats_count_what_transformers_marks(tokenizer, tmp_path, seed):
    source, name = random.Random(seed), ("as it is", "tools and reasoning")[seed % 2]
    chats = []
    for _ in range(source.randint(1, 5)):
        sizes = source.choices([2, 20, 900], k=2 * source.randint(1, 4))
        chats.append(chat(*(prose(size, source.random()).strip() + " 😀." for size in sizes)))
        if seed % 2:
            chats[-1][1]["tool_calls"] = [{"name": "f", "arguments": {"x": 1}}]
    tokenizer.chat_template = template(name)
    windows = both(corpus_of(tmp_path, chats), encoder_of(tokenizer))
    expected = "".join(tokenizer.decode(assistants_ids(tokenizer, name, each)[1]) for each in chats)
    assert Counter("".join(tokenizer.decode(each.targets) for each in windows)) == Counter(expected)


@pytest.mark.parametrize("given", [{"port": "Oban"}, '{"port":"Oban"}'], ids=["object", "string"])
@pytest.mark.parametrize(
    ("arguments", "written"),
    [
        ("{% for k, v in c.function.arguments | items %}{{ k }}={{ v }}{% endfor %}", "port=Oban"),
        ("{{ c.function.arguments | tojson }}", '{"port": "Oban"}'),
        ("{{ '(' + c.function.arguments + ')' }}", '({"port": "Oban"})'),
        ("{{ c.function.arguments if c.function.arguments is string }}", '{"port": "Oban"}'),
        ("{{ c.function.arguments }}", '{"port": "Oban"}'),
    ],
)
def test_arguments_take_the_form_that_the_template_wants(read, given, arguments, written):
    ((_, counted),) = read(turns("{{ m.content }}" + calls(arguments)), tool_chat(given))
    assert counted == f"call tide {written}</s>four</s>"


def test_a_template_may_write_a_calls_arguments_without_its_name(read):
    source = turns("{{ m.content }}" + AS_JSON.replace("{{ c.function.name }} ", ""))
    assert read(source, tool_chat('{"a": 1}'))[0][1] == 'call {"a": 1}</s>four</s>'


@pytest.mark.parametrize("prompt", ["", "<turn>assistant\n"])
@pytest.mark.parametrize("kind", ["needs its call", "beside its call"])
def test_tool_calls_count_and_their_results_do_not(read, kind, prompt):
    if kind == "needs its call":
        check = "{{ raise_exception('No call.') if m.role == 'tool' and not loop.previtem.tool_calls }}"
        source = turns("{{ m.content }}" + AS_JSON, before=check, prompt=prompt)
    else:
        result = "{% for r in messages if m.tool_calls and r.role == 'tool' %}got {{ r.content }}{% endfor %}"
        source = turns(
            "{{ m.content }}" + AS_JSON + result, other="{{ m.content if m.role == 'user' }}", prompt=prompt
        )
    ((text, counted),) = read(source, tool_chat({}))
    assert counted == "call tide {}</s>four</s>"
    assert "4 m" in text


@pytest.mark.parametrize("given", ["reasoning", "reasoning_content", "thinking", "inline"])
@pytest.mark.parametrize("kind", ["reasoning", "reasoning_content", "thinking", "stripped", "copied"])
def test_every_turns_reasoning_counts_once(read, given, kind):
    messages = chat("one", THOUGHT.format(1), "two", THOUGHT.format(2))
    if given != "inline":
        for k in (1, 2):
            messages[2 * k - 1] |= {"content": f"so{k}", given: f"why{k}"}
    thought = f"'<think>\\n' + m.{kind} + '\\n</think>\\n\\n' if m.{kind} and loop.last"
    answer = {
        "stripped": "{{ m.content.split('</think>')[-1].lstrip() }}</s>",
        "copied": "{# <think> #}{{ m.content }}</s>",
    }.get(kind, "{{ " + thought + " }}{{ m.content }}</s>")
    found = read(turns(answer), messages)
    assert "".join(counted for _, counted in found) == f"{THOUGHT.format(1)}</s>{THOUGHT.format(2)}</s>"
    # The model does not see the earlier reasoning where its template drops it.
    assert ("why1" in found[-1][0]) == (kind == "copied")


def test_what_the_generation_prompt_writes_does_not_count(read):
    source = turns("{{ m.content.split('</think>')[-1] }}</s>", prompt="<turn>assistant\n<think>\n")
    assert read(source, chat("one", THOUGHT.format(1)))[0][1] == "why1\n</think>\n\nso1</s>"


def test_reasoning_that_a_model_never_writes_is_left_out_and_noted(tokenizer, tmp_path):
    question, answer = chat("one", "two")
    corpus = corpus_of(tmp_path, [[question, answer | {"reasoning": "hm"}]] * 2)
    assert [tokenizer.decode(each.targets) for each in both(corpus, encoder_of(tokenizer))] == ["two</s>"] * 2
    assert corpus.notes == ["Reasoning was left out where the model's chat template has no place for it."]


@pytest.mark.parametrize(
    "source",
    [
        turns("{{ m.content }}</s>", before="{{ raise_exception('No system.') if m.role == 'system' }}"),
        PLAIN.replace("in messages", "in messages if m.role != 'system'"),
    ],
    ids=["refused", "dropped"],
)
def test_a_system_turn_joins_the_users_if_the_template_has_none(read, source):
    found = read(source, [{"role": "system", "content": "be"}, *chat("one", "two")])
    assert found == [("<s><turn>user\nbe\n\none</s><turn>assistant\ntwo</s>", "two</s>")]


def test_a_template_that_reads_only_parts_gets_them(read, tokenizer):
    assert read(turns(PARTS, PARTS), chat("one", "two")) == read(PLAIN, chat("one", "two"))
    tokenizer.chat_template = turns(PARTS, PARTS)
    ids = encoder_of(tokenizer).prompt("one", chat=True)
    assert tokenizer.decode(ids) == "<s><turn>user\none</s><turn>assistant\n"


@pytest.mark.parametrize("other", ["", "{{ m.content[:3] }}"])
def test_a_prompt_that_loses_the_users_text_is_refused(tokenizer, other):
    tokenizer.chat_template = turns("", other)
    with pytest.raises(TokenfieldsError, match="leaves the user's message out, or changes it"):
        encoder_of(tokenizer).prompt("a long question", chat=True)


@pytest.mark.parametrize(
    ("date", "written"),
    [
        ("{{ strftime_now('%Y-%m-%d %H:%M') }}", "2024-07-26 00:00"),
        ("{% set f = '%A, %B %-d' %}{{ 'On ' + strftime_now(f) }}", "On Friday, July 26"),
        ("{{ date_string or (strftime_now('%d %b %Y') if strftime_now is defined) }}", "26 Jul 2024"),
    ],
)
def test_a_template_writes_a_fixed_date(read, tokenizer, date, written):
    assert read(date + PLAIN, chat("one", "two"))[0][0].startswith(f"{written}<s>")
    assert tokenizer.decode(encoder_of(tokenizer).prompt("one", chat=True)).startswith(f"{written}<s>")


ALPACA = {"system": "be", "history": [["a", "b"]], "instruction": "add", "input": "1 2", "output": "3"}
TRL = {"prompt": chat("a", "b", "c"), "completion": [{"role": "assistant", "content": "d"}]}


@pytest.mark.parametrize(
    ("record", "messages", "counted"),
    [
        (ALPACA, [{"role": "system", "content": "be"}, *chat("a", "b", "add\n1 2", "3")], "b</s>3</s>"),
        (TRL, chat("a", "b", "c", "d"), "d</s>"),
        ({"prompt": "one", "completion": "two"}, chat("one", "two"), "two</s>"),
    ],
)
def test_a_prompt_and_its_answer_go_through_the_template(read, tokenizer, record, messages, counted):
    assert read(PLAIN, record) == [(tokenizer.apply_chat_template(messages, tokenize=False), counted)]


@pytest.mark.parametrize(
    ("source", "record", "text", "counted"),
    [
        (None, ALPACA, "<s>be\n\na\n\nb</s>add\n1 2\n\n3</s>", "b</s>3</s>"),
        (None, TRL, "<s>a\n\nb</s>c\n\nd</s>", "d</s>"),
        (None, {"prompt": "it is", "completion": " six"}, "<s>it is six</s>", " six</s>"),
        (PLAIN, {"prompt": "<s><turn>a\n", "completion": "b</s>"}, "<s><turn>a\nb</s>", "b</s>"),
    ],
)
def test_without_a_template_or_once_rendered_the_answer_follows_its_prompt(
    read, source, record, text, counted
):
    assert read(source, record) == [(text, counted)]


@pytest.mark.parametrize(
    ("source", "odd", "cause"),
    [
        (None, chat("a", "b"), "no chat template"),
        ("{{ raise_exception('No!') if messages | length > 2 }}" + PLAIN, chat("a", "b", "c", "d"), "No!"),
        (PLAIN, tool_chat({}), "cannot write the tool calls of message 2"),
    ],
)
def test_the_check_finds_one_chat_among_many_that_cannot_be_rendered(tokenizer, tmp_path, source, odd, cause):
    tokenizer.chat_template, usual = source, [{"prompt": "a", "completion": "b c"}] * 30
    with pytest.raises(TokenfieldsError, match=f"a.jsonl, line 31.*{cause}"):
        corpus_of(tmp_path, [*usual, odd, *usual]).check(encoder_of(tokenizer))


@pytest.mark.parametrize("states", [1, 150, 1000])
@pytest.mark.parametrize("kind", ["text", "chats"])
def test_excerpts_are_the_windows_and_have_the_states_asked_for(tokenizer, tmp_path, kind, states):
    chats = [chat("why", prose(60, seed)) for seed in range(40)]
    corpus = corpus_of(tmp_path, [{"text": prose(3000, 1)}] if kind == "text" else chats)
    for held_out in (False, True):
        found = list(corpus.windows(encoder_of(tokenizer), held_out, states))
        assert sum(window.counted.sum() for _, window in found) == states
        for excerpt, window in found:
            assert window.ids[0] == tokenizer.bos_token_id != window.ids[1]
            assert not window.counted[-1]
            assert len(window.ids) <= CONTEXT // 2
            ids = tokenizer(excerpt.text, add_special_tokens=kind == "text")["input_ids"]
            assert ids[: len(window.ids)] == window.ids.tolist()
            assert len(ids) - len(window.ids) < 3  # an excerpt cannot end inside a character
    assert corpus.notes == []


@pytest.mark.parametrize("written", ["", "<s>", "<s><s>"])
def test_a_text_has_one_start_token_whether_or_not_it_was_saved_with_it(read, tokenizer, written):
    assert read(PLAIN, {"text": f"{written}abc def"}) == [("<s>abc def", "abc def")]
    assert encoder_of(tokenizer).prompt(f"{written}abc def") == tokenizer("abc def")["input_ids"]


def test_a_start_token_is_given_even_if_the_tokenizer_adds_none(tokenizer):
    tokenizer.backend_tokenizer.post_processor = None
    ids = tokenizer("abc def")["input_ids"]
    window = window_of(encoder_of(tokenizer), plain("abc def"))
    assert (window.ids.tolist(), window.targets.tolist()) == ([tokenizer.bos_token_id, *ids], ids)


def test_without_a_start_token_the_first_is_not_predicted(tokenizer):
    tokenizer.backend_tokenizer.post_processor, tokenizer.bos_token = None, None
    ids = tokenizer("abc def")["input_ids"]
    window = window_of(encoder_of(tokenizer), plain("abc def"))
    assert (window.ids.tolist(), window.targets.tolist()) == (ids, ids[1:])
