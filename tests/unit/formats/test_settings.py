"""The schema, and links."""

from typing import get_args, get_type_hints

import pytest

from tokenfields.errors import TokenfieldsError
from tokenfields.formats.link import is_link, parse_link, write_link, written
from tokenfields.formats.settings import FREE_TEXT, SCHEMA, Settings, checked, expected

RANGES = [name for name, rule in SCHEMA.items() if rule["kind"] in ("number", "integer")]
UNUSUAL = {
    "topic": "by_area",
    "figures": "map,loss",
    "vocab": "my-model.2/prompts",
    "model": "org/my-model.2",
    "revision": "refs/pr/1",
    "controls": "sigma,beta",
    "edits": "m3:-40.5,1e-3,1.2;a:0,0,2;r7;k1",
    "data": "eNp_-0",
    "text": "\ufeffa & b=c #d %41 + é🙂\n</script>. ",
    "place": (-179.99999999999997, 1e-07),
    "places": ((0.1 + 0.2, -90.0), (360.0, 5.0)),
    "flag": True,
}


def unusual(name):
    """A valid value other than the default."""
    rule = SCHEMA[name]
    if rule["kind"] == "choice":
        return list(rule["choices"])[-1]
    if name in RANGES:
        return rule["high"] if rule["kind"] == "integer" else rule["high"] / 7
    return UNUSUAL.get(name) or UNUSUAL[rule["kind"]]


@pytest.mark.parametrize("name", SCHEMA)
def test_a_default_is_valid_and_keeps_its_type_through_text(name):
    default = SCHEMA[name]["default"]
    assert repr(checked(name, written(default))) == repr(checked(name, default)) == repr(default)


@pytest.mark.parametrize("name", [name for name, rule in SCHEMA.items() if rule["kind"] == "choice"])
def test_a_choice_offers_exactly_the_values_of_its_type(name):
    assert tuple(SCHEMA[name]["choices"]) == get_args(get_type_hints(Settings)[name])


@pytest.mark.parametrize("name", RANGES)
def test_a_range_holds_its_ends_and_nothing_beyond(name):
    low, high = SCHEMA[name]["low"], SCHEMA[name]["high"]
    assert (checked(name, low), checked(name, str(high))) == (low, high)
    for value in (low - 1, high + 1):
        with pytest.raises(TokenfieldsError) as caught:
            checked(name, value)
        assert str(caught.value) == f"{name} must be {expected(name)}, not {value!r}."


@pytest.mark.parametrize("name", SCHEMA)
def test_nonsense_is_refused_by_name(name):
    strings = ["a" * 2001, "\ud83d"] if name in FREE_TEXT else ["<b>", "١", "1\n2", "1 0"]
    for value in (None, float("nan"), float("inf"), 10**400, [], {}, [[1, 2, 3]], *strings):
        with pytest.raises(TokenfieldsError, match=f"^{name} must be"):
            checked(name, value)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("n", 1.5), ("n", True), ("n", "1_0"), ("sigma", "nan"), ("sigma", ""), ("cull", 2)],
        *[("probe", "0,91"), ("probe", "0"), ("probe", "0,0,0"), ("layout", "Even"), ("edits", "m3:1,2")],
        *[("centres", ";".join(["0,0"] * 9)), ("vocab", "a b"), ("edits", "r1;")],
    ],
)
def test_near_misses_are_refused(name, value):
    with pytest.raises(TokenfieldsError, match=f"^{name} must be"):
        checked(name, value)


def test_a_message_stays_short():
    with pytest.raises(TokenfieldsError, match=r"^There is no setting called 'x{38}…\.$"):
        Settings().changed({"x" * 10_000: 1})


def test_every_setting_survives_a_link_exactly():
    values = {name: unusual(name) for name in SCHEMA}
    assert not [name for name in SCHEMA if values[name] == SCHEMA[name]["default"]]
    assert parse_link(write_link(values)) == values
    assert Settings().changed(parse_link(write_link(Settings().as_dict()))) == Settings()


def test_a_link_is_readable():
    values = {"n": 64, "sigma": 0.3, "beta": 2.0, "by": "area", "cull": True, "probe": [30, -10]}
    assert write_link(values) == "#v=1&n=64&sigma=0.3&beta=2&by=area&cull=1&probe=30,-10"


@pytest.mark.parametrize(
    "link",
    [
        "#v=1&n=5&probe=30,-10",
        "v=1&n=5&probe=30,-10",
        "#n=5&probe=30%2C-10&",
        " https://example.com/a/index.html?n=9#v=1&n=7&n=5&probe=30,-10\n",
        "site/index.html#v=1&n=5&probe=30,-10",
    ],
)
def test_the_forms_in_which_a_link_arrives(link):
    assert is_link(link)
    assert parse_link(link) == {"n": 5, "probe": (30, -10)}


@pytest.mark.parametrize("text", ["head.csv", "owner/model", "runs/#3/head.npy", "toy"])
def test_what_is_not_a_link(text):
    assert not is_link(text)


@pytest.mark.parametrize(
    ("link", "message"),
    [
        ("#future=1&v=2", "v=2.*newer"),
        ("#v=1n=5", "damaged"),
        ("#v=1&sigma=9", "sigma must be"),
        ("#v=1&sigma", "sigma must be"),
        ("#v=1&sigm=1", "no setting called 'sigm'"),
        ("https://example.com/head.csv", "not a link to a picture"),
    ],
)
def test_a_bad_link_says_what_is_wrong(link, message):
    with pytest.raises(TokenfieldsError, match=message):
        parse_link(link)
