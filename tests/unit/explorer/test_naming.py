"""A vocabulary is named by its content, and still answers to the names in released links."""

import pytest
from unit.explorer.test_wire import ask, open_files
from unit.formats.stored import FIXTURES, load

from tokenfields.formats.source import Source

#: The name that the last release gave each sequence of files. A step is the files that were chosen at once.
RELEASED = load("names-v1/names.json")


def file(name):
    return name, (FIXTURES / "names-v1" / name).read_bytes()


def after(*steps):
    opened = {"settings": {}}
    for names in steps:
        files, settings = [file(name) for name in names], opened["settings"]
        if len(names) == 1 and names[0].endswith(".npy"):
            opened = ask("open_states", files[0][1], name=names[0], settings=settings)
        else:
            opened = open_files(*files, settings=settings)
    return opened


@pytest.mark.parametrize("case", RELEASED, ids=lambda case: str(case["steps"]))
def test_the_same_files_answer_to_their_released_name(case):
    assert case["vocab"] in after(*case["steps"])["entry"]["aliases"]


ORDERS = [
    [["head.npz"], ["labels.txt"], ["before.npy"]],
    [["head.npz"], ["before.npy"], ["labels.txt"]],
    [["labels.txt", "head.npz"], ["before.npy"]],
    [["all.npz", "labels.txt"]],
    [["head.npz"], ["after.npy"], ["labels16.txt"], ["before.npy"], ["labels.txt"]],
]


def test_the_order_of_the_files_does_not_matter():
    assert len({after(*steps)["entry"]["name"] for steps in ORDERS}) == 1


@pytest.mark.parametrize("steps", ORDERS[:3])
def test_nor_does_it_for_a_released_link(steps):
    released = {case["vocab"] for case in RELEASED if case["steps"] in ORDERS[:2]}
    assert len(released) == 2
    assert released <= set(after(*steps)["entry"]["aliases"])


def test_nor_does_a_files_name_or_form():
    forms = [("a.csv", b"x,y,z\n1,0,0\n0,1,-0.0\n"), ("b.json", b"[[1,0,0],[0,1,0]]"), ("", b"1 0 0\n0 1 0")]
    assert len({open_files(form)["entry"]["name"] for form in forms}) == 1


def test_the_summary_lists_only_the_last_labels_and_states():
    summary = after(*ORDERS[-1])["summary"]
    assert (summary.count("hidden states"), summary.count("labels from")) == (1, 1)
    assert "before the norm; labels from labels.txt" in summary


def test_a_packed_vocabulary_of_format_2_keeps_its_norm_and_its_name():
    stored = load("source-v2.json")
    source = Source.unpack(stored["packed"])
    assert source.as_json() == stored["document"]
    assert source.norm_bias.tolist() == [0.4, -0.3, 0.2, 0.6]
    assert ask("describe", stored["packed"].encode())["name"] == stored["name"]
