"""The kinds of subject: what they declare is real, and nothing but the chooser tells them apart."""

import re
from itertools import chain

import pytest

from tokenfields.errors import TokenfieldsError
from tokenfields.explorer import parts
from tokenfields.explorer.files.library import library
from tokenfields.explorer.scene import Scene
from tokenfields.explorer.subjects.choosing import every_kind
from tokenfields.formats.settings import SCHEMA, Settings
from tokenfields.page import checkout
from tokenfields.page.story.readouts import READOUTS
from tokenfields.page.story.topics import TOPICS

ACTIONS = {"move", "add", "remove", "table", "files", "head", "stored"}


@pytest.mark.parametrize("kind", every_kind(), ids=lambda kind: kind.kind)
def test_an_offer_names_only_what_exists(kind):
    offer = kind.offer
    assert set(offer["controls"]) <= set(SCHEMA) | ACTIONS
    assert set(offer["readings"]) <= set(READOUTS)
    assert {*offer["shares"], *offer["resets"], *chain(*offer["resets"].values())} <= set(SCHEMA)
    assert TOPICS[offer["section"]][0]["controls"][0] in offer["controls"]


@pytest.mark.parametrize(
    ("vocab", "kind"),
    [
        ("toy", "toy"),
        ("letters/4", "narrow"),
        ("letters/wide", "wide"),
        ("smollm2/borders", "slice"),
        ("smollm2/text", "text"),
    ],
)
def test_every_reading_on_offer_has_a_part_to_come_from(vocab, kind):
    scene = Scene(Settings(vocab=vocab), library([]))
    scene.current = scene.current.changed(scene.subject.given.defaults | {"token": 0})
    assert scene.subject.kind == kind
    for name in {READOUTS[reading].part for reading in scene.subject.offer["readings"]}:
        assert scene.get(parts.PARTS[name]) is not None, name


@pytest.mark.parametrize("vocab", ["letters/wide", "smollm2/borders", "smollm2/text"])
def test_a_slice_refuses_rounding(vocab):
    with pytest.raises(TokenfieldsError, match="cannot be rounded") as caught:
        Scene(Settings(vocab=vocab, round="int4"), library([])).get(parts.fields)
    assert caught.value.setting == "round"


def test_the_letter_model_writes_with_its_rounded_rows():
    def written(**values):
        scene = Scene(Settings(vocab="letters/4"), library([]))
        scene.current = scene.current.changed(scene.subject.given.defaults | values)
        return scene.get(parts.continuation)

    assert written() == written(shift=100) != written(shift=100, round="int4")


def test_nothing_asks_for_the_kind():
    kinds = "|".join(kind.kind for kind in every_kind())
    classes = "|".join(kind.__name__ for kind in every_kind())
    asking = re.compile(rf"""\bkind [!=]==? "({kinds})"|isinstance\(.*\b({classes})\b|vocab [!=]==? "[a-z]""")
    sources = [*checkout.PACKAGE.glob("[cenp]*/**/*.py"), *(checkout.WEB / "src").rglob("*.ts")]
    lines = [line for path in sources for line in path.read_text(encoding="utf-8").splitlines()]
    assert asking.search('source.kind === "slice"')
    assert [line for line in lines if asking.search(line)] == []
