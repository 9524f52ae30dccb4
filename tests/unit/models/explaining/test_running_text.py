"""A text's layout, its links' quotations and its opening position, against the texts that were tokenised."""

import re
from itertools import pairwise

import numpy as np
import pytest
from support.passages import explained, spelling

from tokenfields.explorer import parts
from tokenfields.explorer.scene import Scene
from tokenfields.explorer.texts.close_calls import opening_settings
from tokenfields.explorer.texts.running_text import choice_name, marked_token, turns
from tokenfields.formats.explanation import labels_of
from tokenfields.formats.link import parse_link
from tokenfields.formats.settings import Settings
from tokenfields.formats.tokens import label_of
from tokenfields.models.explaining.explain import Findings

#: Each of these reads as one character.
CHARACTERS = [*"a “好” 😀\n\t", "👨‍👩‍👧", "🇫🇷", "🇩🇪", "👍🏽", "e\u0301", "❤️", "कि", "z"]


def stored(labels, **more):
    return {"positions": [{"token": label} for label in labels], **more}


def runs_of(laid_out):
    return [run for turn in laid_out for run in turn["runs"] if run["kind"] != "end"]


def words(runs):
    return "".join(run["text"] for run in runs)


def cut_anywhere(seed):
    """The characters' bytes cut into tokens at random, and the token of each byte."""
    data, random = "".join(CHARACTERS).encode(), np.random.default_rng(seed)
    cuts = [0, *np.flatnonzero(random.random(len(data) - 1) < 0.5) + 1, len(data)]
    labels = [label_of(data[start:stop]) for start, stop in pairwise(cuts)]
    return labels, np.repeat(np.arange(len(labels)), np.diff(cuts))


@pytest.mark.parametrize("seed", range(20))
def test_each_character_is_whole_and_has_the_tokens_of_its_bytes(seed):
    labels, owners = cut_anywhere(seed)
    runs = runs_of(turns(stored(labels)))
    assert words(runs) == "".join(CHARACTERS)
    edges = np.cumsum([0, *(len(each.encode()) for each in CHARACTERS)])
    ends = np.cumsum([len(run["text"].encode()) for run in runs])
    assert set(ends) <= set(edges)
    for start, stop in pairwise(edges):
        run = runs[ends.searchsorted(start, "right")]
        assert run["positions"] == sorted(set(owners[start:stop] - 1) - {-1})


@pytest.mark.parametrize("seed", range(3))
def test_a_links_quotation_has_whole_characters_and_marks_the_same_token(seed):
    labels, owners = cut_anywhere(seed)
    found = Findings(spelling(labels))
    spans = list(pairwise(np.cumsum([0, *(len(each.encode()) for each in CHARACTERS)])))
    for at, position in enumerate(found.positions[:-1]):
        scene = Scene(Settings().changed(parse_link(position["link"])))
        runs = runs_of(scene.get(parts.passage)["turns"])
        marked = [
            each for each, span in zip(CHARACTERS, spans, strict=True) if at + 1 in owners[slice(*span)]
        ]
        assert words(run for run in runs if run["positions"] == [0]) == "".join(marked)
        assert "".join(CHARACTERS).startswith(words(runs))
        assert scene.get(parts.position)["token"] == marked_token(found.labels, at)
        assert scene.get(parts.position)["link"] == position["link"]


@pytest.mark.parametrize("cut", range(1, 18))
def test_a_quotation_of_format_1_that_starts_within_a_character_leaves_it_out(cut):
    before = "…" + "<0xE2><0x80><0x9C>"[cut:] + "Hi<0xE2><0x80>"
    assert words(runs_of(turns(stored(["<0x9D>"], before=before, following="!")))) == "…Hi”!"


def test_what_is_no_character_stays_visible():
    labels = ["a", "<", "0xE2", ">", "", "\x1b\u202e", "<0xF0><0x9F>"]
    runs = runs_of(turns(stored(labels)))
    assert words(runs) == "a<0xE2>∅\\x1b\\u202e<0xF0><0x9F>"
    assert [run["positions"] for run in runs] == [[], [0], [1], [2], [3], [4], [5]]


def test_a_choice_is_named_by_the_character_that_it_would_finish():
    text = stored(["a", "<0xE2><0x80>", "<0x9C>", " b"])
    assert [marked_token(labels_of(text), at) for at in range(4)] == ["part of “", "part of “", "␣b", "…"]
    assert [choice_name(labels_of(text), 1, label) for label in ("<0x9D>", "<0xE2>", "c")] == [
        "part of ”",
        "<0xE2>",
        "c",
    ]


@pytest.mark.parametrize(
    "chat",
    [
        "<|im_start|>user\nWhy<|im_end|>\n<|im_start|>assistant\nSo<|im_end|>",
        "<|begin_of_text|><|start_header_id|>user<|end_header_id|>\n\nWhy<|eot_id|>"
        "<|start_header_id|>assistant<|end_header_id|>\n\nSo",
        "<bos><start_of_turn>user\nWhy<end_of_turn>\n<start_of_turn>model\nSo",
        "<|user|>\nWhy</s>\n<|assistant|>\nSo",
        "<｜begin▁of▁sentence｜><｜User｜>Why<｜Assistant｜>So",
        "<s>[INST]Why[/INST]So</s>",
    ],
)
def test_a_chat_is_set_apart_into_turns(chat):
    laid_out = turns(stored(re.findall(r"(?s)<[^>]*>|\w+|.", chat)))
    assert words(runs_of(laid_out)) == chat
    assert [(turn["role"], words(r for r in turn["runs"] if r["kind"] == "text")) for turn in laid_out] == [
        ("user", "Why"),
        ("assistant", "So"),
    ]


def test_a_template_without_markers_is_set_apart_by_where_its_message_lies():
    laid_out = turns(stored(["Q:", " Why", " A:", " So"], message=[1, 2], written=3))
    assert [(turn["role"], [(run["text"], run["kind"]) for run in turn["runs"]]) for turn in laid_out] == [
        ("user", [("Q:", "markup"), (" Why", "text")]),
        ("assistant", [(" A:", "markup"), (" So", "text"), ("…", "end")]),
    ]


def test_a_text_opens_on_the_closest_call_between_words():
    text = explained(count=7).stored
    calls = [
        ("<|system|>", " words", " other", 0.1),  # in the system's turn
        (" words", "<|user|>", " other", 0.1),
        ("<|user|>", " plain", " clear", 0.9),
        (" plain", ",", " other", 0.1),
        (",", " quiet", " still", 0.5),
        (" quiet", " rooms", " Rooms", 0.1),
        (" rooms", " close", " shut", 0.1),  # after the text's end
    ]
    for position, (token, winner, rival, angle) in zip(text["positions"], calls, strict=True):
        row = position["flip"][0]
        position["token"], position["flip"] = token, [row, angle]
        position["labels"][0], position["labels"][row] = winner, rival
    assert opening_settings(text)["at"] == 4


def test_a_text_of_one_token_opens_on_it():
    assert opening_settings(explained(count=1).stored)["at"] == 0


@pytest.mark.parametrize("kind", ["plain", "biased"])
def test_a_links_zoom_makes_the_flip_angle_a_third_to_a_half_of_the_globes_radius(kind):
    for position in explained(kind, count=30).positions:
        share = parse_link(position["link"])["zoom"] * np.sin(np.radians(position["flip_angle_deg"]))
        assert 0.28 < share < 0.6
