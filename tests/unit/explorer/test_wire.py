"""What the page receives from Python."""

import json

import numpy as np
import pytest
from unit.explorer.scenes import HEAD, LABELS

from tokenfields.explorer import bridge, wire
from tokenfields.formats.source import Source


def unpack(packed):
    end = 4 + int.from_bytes(packed[:4], "little")

    def revive(value):
        if "$" not in value:
            return value
        assert (end + value["at"]) % 8 == 0, "a typed array cannot view this"
        return np.frombuffer(packed, "<" + value["$"], value["length"], end + value["at"]).tolist()

    return json.loads(packed[4:end], object_hook=revive)


def ask(op, payload=None, **arguments):
    """Ask as the page does. An export is followed to its end, and a report is parsed."""
    answer = ask_once(op, payload, **arguments)
    if op not in ("report", "table") or "error" in answer:
        return answer
    text = answer["text"]
    while answer["ticket"] is not None:
        answer = ask_once("continue_export", ticket=answer["ticket"])
        text += answer["text"]
    return json.loads(text) if op == "report" else {"text": text}


def ask_once(op, payload=None, **arguments):
    return unpack(bridge.handle(json.dumps({"op": op, **arguments}), payload))


def open_files(*files, ordered=False, **arguments):
    """Each file is (name, content)."""
    sizes = [[name, len(data)] for name, data in files]
    return ask("open", b"".join(data for _, data in files), files=sizes, ordered=ordered, **arguments)


def test_arrays_of_every_kind_arrive_aligned_and_in_row_order():
    value = {
        "é": [np.array([True, False, True]), np.array([-5, 2**31 - 1, 7]), np.empty(0)],
        "single": np.array([0.5], dtype=np.float32),
        "strided": np.array([[0.1, 2], [3, 4]], dtype=">f8").T,
    }
    expected = {"é": [[1, 0, 1], [-5, 2**31 - 1, 7], []], "single": [0.5], "strided": [0.1, 3, 2, 4]}
    assert unpack(wire.pack(value)) == expected


@pytest.mark.parametrize(("value", "error"), [(float("nan"), ValueError), ({1}, TypeError)])
def test_what_the_page_could_not_parse_is_never_sent(value, error):
    with pytest.raises(error):
        wire.pack({"value": value})


def test_a_bad_file_gets_a_message_and_the_last_good_one_stays():
    settings = open_files(("head.json", json.dumps(HEAD).encode()))["settings"] | {"data": ""}
    assert open_files(("bad.csv", b"x,y,z\n1,2,3\n1,nan,3\n"))["error"].startswith("bad.csv: Row 3")
    assert ask("report", settings={"beta": -1})["error"].startswith("beta must be")
    assert [token["label"] for token in ask("report", settings=settings)["tokens"]] == LABELS


def packed(**details):
    return Source("", "", np.eye(3), ["a", "b", "c"], **details).pack()


@pytest.mark.parametrize(
    ("settings", "message", "blamed"),
    [
        ({"edits": "m1:0,91,1"}, "latitude", "edits"),
        ({"edits": "a:0,0,-1"}, "scale", "edits"),
        ({"vocab": "absent"}, "no vocabulary", "vocab"),
        ({"data": packed()[:-9]}, "cut off", "data"),
        ({"data": packed(rankings={"area": np.arange(3)}), "prune": 0.5}, "without the ranking", "by"),
        ({"data": packed(defaults={"beta": -1})}, "beta must be", None),
        ({"data": packed(cap=-1)}, "damaged", None),
        ({"edits": "r1;m2:0,0,NaN"}, "edits must be", None),
    ],
)
def test_a_refusal_names_the_setting_to_reset(settings, message, blamed):
    answer = ask("parts", settings=settings, names=["fields"])
    assert message in answer["error"]
    assert answer["setting"] == blamed
