"""Naming a rival, with a small tokenizer that takes the longest token at each place."""

import re

import pytest

from tokenfields.errors import TokenfieldsError
from tokenfields.positions.rivals import TokenFinder

LABELS = [" John", "Jo", "hn", " Wol", "long", "ong", "Wol", " ", "\n", " paris", "<0xE2>", "a", "?", "12"]


def finder(prefix=""):
    pattern = "|".join(map(re.escape, sorted(LABELS, key=len, reverse=True))) + "|."

    def encode(text):
        pieces = re.findall(pattern, prefix + text if text else "")
        return [LABELS.index(piece if piece in LABELS else "?") for piece in pieces]

    return TokenFinder(encode, LABELS.__getitem__, len(LABELS))


@pytest.mark.parametrize("prefix", ["", " "], ids=["as it is", "a space is added"])
def test_every_token_is_found_by_its_text_its_name_and_its_id(prefix):
    for token, label in enumerate(LABELS):
        names = label, label.replace(" ", "␣").replace("\n", "↵"), token
        assert list(map(finder(prefix).rival, names)) == [token] * 3


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("John", "“John” is 2 tokens: “Jo”, “hn”. A rival must be one. Try “ John”, with its leading space."),
        (" John ", "2 tokens: “ John”, “ ”. A rival must be one. Try “ John”."),
        ("PARIS", "Try “ paris”, with its leading space."),
        ("Wollongong", "3 tokens: “Wol”, “long”, “ong”. A rival must be one. Try “ Wol”, which is how"),
        ("a" * 20, "20 tokens: " + "“a”, " * 8 + "…."),
        ("", "The rival “” is no token of this tokenizer."),
        ("☃", "“☃” is no token of this tokenizer, which reads it as “?”."),
        ("\x1b\ud800", "“\\x1b\\ud800” is 2 tokens"),
        (14, "There is no token 14: the ids go from 0 to 13."),
        (-1, "There is no token -1"),
    ],
    ids=ascii,
)
def test_a_rival_that_is_not_one_token_is_explained(name, words):
    with pytest.raises(TokenfieldsError, match=re.escape(words)):
        finder().rival(name)
