"""An export that is written a little at a time equals the file that is written at once."""

import json

import pytest
from support.geometry import gaussian
from unit.explorer.scenes import HEAD, change, exported, from_file, toy

from tokenfields.explorer import bridge, parts, quantities
from tokenfields.explorer.exports import Export, write_report, write_table
from tokenfields.explorer.report import token_table

SCENES = {
    "toy": lambda: toy(n=600, prune=0.3, by="mass"),
    "odd labels": lambda: from_file(HEAD),
    "long lists": lambda: from_file({"rows": gaussian(3, 501, 3).tolist()}),
}


def written(scene, write):
    """Write in the shortest slices, while the scene moves on to other settings."""
    export, pieces = Export(scene, write), []
    while not export.is_done:
        parts.compute(change(scene, beta=1 + len(pieces), prune=0), ["probe"])
        pieces.append(export.advance(-1))
    shares = [share for _, share in pieces if share is not None]
    assert len(pieces) > 3
    assert shares == sorted(shares)
    return "".join(text for text, _ in pieces)


@pytest.mark.parametrize("name", SCENES)
def test_the_report(name):
    assert json.loads(written(SCENES[name](), write_report)) == exported(SCENES[name]())


@pytest.mark.parametrize("name", SCENES)
def test_the_table(name):
    assert written(SCENES[name](), write_table) == token_table(SCENES[name]())


@pytest.mark.parametrize("write", [write_report, write_table])
def test_a_part_that_was_kept_while_its_long_computation_went_to_other_settings(write):
    scene = SCENES["toy"]()
    before = scene.current
    exported(scene)
    parts.compute(scene, ["mass"])
    scene.current = before.changed({"beta": 3})
    scene.run(quantities.over_sphere)
    scene.current = before
    assert written(scene, write) == written(SCENES["toy"](), write)


def test_no_export_is_kept_once_it_is_done_cancelled_or_refused(monkeypatch):
    def ask(op, **arguments):
        return json.loads(bridge.handle(json.dumps({"op": op, **arguments}))[4:])

    def ending(answer):
        while answer.get("ticket") is not None:
            answer = ask("continue_export", ticket=answer["ticket"])
        return answer

    assert "no vocabulary" in ending(ask("report", settings={"vocab": "absent"}))["error"]
    monkeypatch.setattr(bridge, "_EXPORT_SLICE", -1)
    first, second = (ask("table", settings={"n": n}) for n in (5, 6))
    assert len(bridge._exports) == 2
    ask("cancel_export", ticket=first["ticket"])
    assert ending(second)["share"] == 1
    assert not bridge._exports
