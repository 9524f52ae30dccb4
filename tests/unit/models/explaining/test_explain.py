"""Positions, slices and links of random heads, against brute force over the whole vocabulary."""

import json
from dataclasses import replace

import numpy as np
import pytest
from support.passages import (
    KINDS,
    affine,
    assert_positions_are_right,
    brute_force,
    explained,
    normed,
    passage_of,
    random_head,
)

from tokenfields import probe
from tokenfields.explorer import parts, quantities
from tokenfields.explorer.report import report
from tokenfields.explorer.scene import Scene
from tokenfields.formats.link import parse_link
from tokenfields.formats.settings import Settings
from tokenfields.formats.source import Source, deflated
from tokenfields.geometry.sphere import fibonacci, from_degrees
from tokenfields.head.head import Head
from tokenfields.models.explaining.explain import Findings


def opened(link, **changes):
    """The scene of a page that knows nothing but the link."""
    return Scene(Settings().changed(parse_link(link) | changes))


def whole_slice(head, hidden):
    """Every row on the slice through a state and its two nearest borders, by QR."""
    (rows, constant), state = affine(head), normed(head, hidden)
    logits, _, turns = brute_force(rows, constant, None, state)
    q, r = np.linalg.qr(np.column_stack([state, *(rows[turns.argsort()[:2]] - rows[logits.argmax()])]))
    return rows @ (q * np.sign(np.diag(r))) * np.linalg.norm(state), constant


def winners_on(scene, points):
    v, ids = scene.get(quantities.vocabulary), np.array(scene.get(parts.source)["ids"])
    return ids[(points @ v.points.T + v.bias).argmax(axis=1)]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", KINDS)
def test_positions_match_brute_force(kind, seed):
    head = random_head(kind, seed=seed)
    passage = passage_of(head, 8, seed)
    states = [normed(head, hidden) for hidden in passage.reading.hidden]
    positions = Findings(passage).positions
    assert_positions_are_right(positions, *affine(head), head.softcap, states, passage.reading.ids)
    assert all("point" not in position for position in positions)


def test_positions_do_not_depend_on_how_many_are_held_at_once(monkeypatch):
    whole = explained("biased", count=7).positions
    monkeypatch.setattr("tokenfields.models.explaining.slicer._VALUES", 2 * 3 * 600)
    for first, second in zip(whole, explained("biased", count=7).positions, strict=True):
        for key in ("id", "winner", "rival", "probability", "next_probability", "flip_angle_deg"):
            assert first[key] == pytest.approx(second[key])


@pytest.mark.parametrize("kind", KINDS)
def test_a_link_alone_gives_the_whole_vocabularys_fields_and_probabilities(kind):
    head, points = random_head(kind), fibonacci(4000)
    passage = passage_of(head, 4)
    for position, hidden in zip(Findings(passage).positions, passage.reading.hidden, strict=True):
        scene = opened(position["link"])
        document, (rows, constant) = report(scene), whole_slice(head, hidden)
        logits, chances, _ = brute_force(rows, constant, head.softcap, np.array([1.0, 0, 0]))
        reading, ids = document["probe"], [token["model_id"] for token in document["tokens"]]
        assert (ids[reading["winner"]], ids[reading["flip_to"]]) == (position["winner"], position["rival"])
        assert reading["flip_angle_deg"] == pytest.approx(position["flip_angle_deg"], rel=1e-5)
        assert reading["margin"] == pytest.approx(position["margin"], rel=1e-5)
        assert reading["entropy"] == pytest.approx(-chances @ np.log(chances), rel=1e-5)
        assert [ids[token["id"]] for token in reading["top"]] == (-logits).argsort()[:8].tolist()
        assert [t["probability"] for t in reading["top"]] == pytest.approx(np.sort(chances)[:-9:-1], rel=1e-5)
        assert reading["approximate"] is False
        assert scene.get(parts.position)["reach"] is None
        assert (winners_on(scene, points) == (points @ rows.T + constant).argmax(axis=1)).all()
        # The gauge is that of the whole vocabulary, not of the few rows in the link.
        scales = np.linalg.norm(rows - rows.mean(axis=0), axis=1)[ids] / head.beta
        assert [token["scale"] for token in document["tokens"]] == pytest.approx(scales, rel=1e-4)
        assert document["statistics"]["tokens"] == head.rows
        assert not {"pruning", "gauge"} & document.keys()
        assert "mass" not in document["tokens"][0]


@pytest.mark.parametrize("kind", KINDS)
def test_away_from_the_state_probabilities_are_called_estimates_and_are_good_to_first_order(kind):
    head = random_head(kind)
    passage = passage_of(head, 1)
    link, (rows, constant) = (
        Findings(passage).positions[0]["link"],
        whole_slice(head, passage.reading.hidden[0]),
    )

    def error(degrees):
        reading = report(opened(link, probe=(-degrees, degrees)))["probe"]
        assert reading["approximate"] is True
        truth = brute_force(rows, constant, head.softcap, from_degrees(-degrees, degrees))[1].max()
        return abs(np.log(reading["probability"] / truth))

    assert error(0.5) < error(2) / 10 < 0.005


@pytest.mark.parametrize("address", ["", "https://example.org/" + "a" * 279 + "/"])
def test_a_crowded_slice_fits_a_link_and_says_how_far_its_fields_are_exact(address):
    random, points = np.random.default_rng(1), fibonacci(20_000)
    rows = random.normal(size=(1500, 3))
    head = Head(8 * rows / np.linalg.norm(rows, axis=1, keepdims=True), norm="rmsnorm")  # all have a field
    label = lambda token: "".join(map(chr, np.random.default_rng(token).integers(0x1F300, 0x1F600, 3)))  # noqa: E731
    passage = passage_of(head, 3, label=label)
    found = Findings(passage, address)
    assert len(deflated(found.stored)) < 3 * 5000
    for position, hidden in zip(found.positions, passage.reading.hidden, strict=True):
        assert position["link"].startswith(address + "#v=1&")
        assert len(position["link"]) <= 1900
        scene, (sliced, _) = opened(position["link"]), whole_slice(head, hidden)
        reach, reading = scene.get(parts.position)["reach"], report(scene)["probe"]
        assert reach > position["flip_angle_deg"]
        assert reading["probability"] == pytest.approx(position["probability"], rel=1e-5)
        assert reading["flip_angle_deg"] == pytest.approx(position["flip_angle_deg"], rel=1e-5)
        near = points[points[:, 0] > np.cos(np.radians(reach))]
        assert len(near) > 20
        logits = near @ sliced.T
        shortfall = logits.max(axis=1) - logits[np.arange(len(near)), winners_on(scene, near)]
        assert shortfall.max() < 1e-4  # a crowded link has five digits of logits that differ by up to 10


def test_no_label_or_name_makes_a_link_too_long():
    def noise(token):
        return "".join(map(chr, np.random.default_rng(token).integers(0x20000, 0x2A000, 400))) + "\ud800"

    for position in explained("biased", label=noise, name=noise(0)).positions:
        assert len(position["link"]) <= 1900
        reading = report(opened(position["link"]))["probe"]
        assert reading["probability"] == pytest.approx(position["probability"], rel=1e-5)


def test_a_link_carries_the_end_of_the_text_and_the_models_name():
    found = explained(count=60)
    text = "".join(position["token"] for position in found.positions)
    for at, link in ((50, found.positions[50]["link"]), (2, found.positions[2]["link"])):
        passage = opened(link).get(parts.passage)
        assert (passage["model"], passage["start"]) == ("maker/model", at)
        quoted = "".join(run["text"] for run in passage["turns"][0]["runs"])
        assert quoted.startswith("…") == (at == 50)
        assert "".join(each["token"] for each in found.positions[: at + 2]).endswith(quoted.lstrip("…"))
        assert len(quoted) >= min(40, text.index(found.positions[at + 1]["token"]))


def test_the_page_makes_the_same_links_as_the_command():
    found = explained("biased")
    for at, position in enumerate(found.positions):
        scene = Scene(Settings(vocab="a", at=at), {"a": Source.unpack(deflated(found.stored))})
        assert scene.get(parts.position)["link"] == position["link"]


def test_200_positions_take_under_1_mb():
    found = Findings(passage_of(random_head("biased", rows=3000), 200))
    assert len(deflated(found.stored)) < 500_000


@pytest.mark.parametrize(("norm", "dimension"), [("layernorm", 4), ("rmsnorm", 3)])
def test_on_a_whole_sphere_a_position_has_its_point(norm, dimension):
    head = Head(np.random.default_rng(0).normal(size=(30, dimension)), norm=norm)
    for position in Findings(passage_of(head)).positions:
        reading = probe(head.weight, position["point"], beta=dimension**0.5)
        assert (reading.winner, reading.flip_to) == (position["winner"], position["rival"])
        assert reading.probabilities.max() == pytest.approx(position["probability"])


def test_a_circle_of_states_is_explained_too():
    head = random_head("biased", rows=20, dimension=3)
    passage = passage_of(head)
    positions = Findings(passage).positions
    states = [normed(head, hidden) for hidden in passage.reading.hidden]
    assert_positions_are_right(positions, *affine(head), None, states, passage.reading.ids)
    reading = report(opened(positions[0]["link"]))["probe"]
    assert reading["flip_angle_deg"] == pytest.approx(positions[0]["flip_angle_deg"], rel=1e-5)


def test_a_copy_of_the_winner_is_its_runner_up_and_never_its_rival():
    head = random_head(rows=50)
    head = replace(head, weight=np.vstack([head.weight, head.weight]))
    for position in Findings(passage_of(head)).positions:
        assert max(position["winner"], position["rival"]) < 50
        assert position["margin"] == 0
        document = report(opened(position["link"]))
        assert document["tokens"][document["probe"]["winner"]]["model_id"] == position["winner"]
        assert document["probe"]["flip_angle_deg"] == pytest.approx(position["flip_angle_deg"], rel=1e-5)


@pytest.mark.parametrize("bias", [[0.0], [100.0, 0.0, 0.0]])
def test_a_token_that_always_wins_has_no_rival(bias):
    head = Head(np.random.default_rng(0).normal(size=(len(bias), 6)), head_bias=np.array(bias))
    position = json.loads(json.dumps(Findings(passage_of(head)).positions[0], allow_nan=False))
    assert (position["winner"], position["rival"], position["flip_angle_deg"]) == (0, None, None)
    assert report(opened(position["link"]))["probe"]["flip_to"] is None
