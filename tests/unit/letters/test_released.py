"""Links to the letter model, and stored real states, must go on giving the same numbers."""

import pytest
from unit.explorer.scenes import exported, toy
from unit.formats.stored import FIXTURES, load
from unit.formats.test_released import check_holds
from unit.letters.bundled import SOURCES, letters

from tokenfields.explorer.files.slices import slice_sources
from tokenfields.explorer.scene import Scene
from tokenfields.formats.analysis import read_analysis
from tokenfields.formats.link import parse_link
from tokenfields.formats.settings import Settings

STORED = load("states-v1/expected.json")


@pytest.mark.parametrize("link", STORED["letters"])
def test_a_link_to_the_letter_model(link):
    assert parse_link(link)["vocab"] in SOURCES
    check_holds(exported(letters(**parse_link(link))), STORED["letters"][link])


def test_a_packed_vocabulary_with_states():
    check_holds(exported(toy(data=STORED["packed"]["data"], states="real")), STORED["packed"]["report"])


def test_a_small_models_folder():
    files = ((FIXTURES / "states-v1" / name).read_bytes() for name in ("analysis.json", "slices.bin"))
    sources = slice_sources("tiny", read_analysis(*files))
    settings = Settings().changed(sources["tiny/sphere"].defaults | {"vocab": "tiny/sphere"})
    check_holds(exported(Scene(settings, sources)), STORED["folder"])
