"""A position's numbers and path, against a last layer that is written out in float64."""

import numpy as np
import pytest

from tokenfields.errors import TokenfieldsError
from tokenfields.formats.paths import Step, layer_path, layers_of, steps_of, stored_path, with_decimals
from tokenfields.geometry.toy import streams
from tokenfields.head.head import Head
from tokenfields.head.scorer import Scorer
from tokenfields.positions.choices import Reading, choices
from tokenfields.positions.paths import Stream

ROWS, WIDTH, TOKENS = 3000, 24, 6
STEPS = steps_of(["am", "b", "", "a", "m"])[:-1]


def normal(seed, name, *shape):
    return streams.normal(seed, name, int(np.prod(shape))).reshape(shape)


def model(seed, kind, dtype=np.float64, drift=0.0):
    weight = (0.5 * normal(seed, "rows", ROWS, WIDTH) + drift * normal(seed, "drift", WIDTH)).astype(dtype)
    gain, shift, bias = (
        1 + 0.2 * normal(seed, "gain", WIDTH),
        normal(seed, "b", WIDTH),
        normal(seed, "c", ROWS),
    )
    if kind == "rmsnorm":
        return Head(weight, "rmsnorm", gain, epsilon=0.3)
    return Head(weight, "layernorm", gain, shift, bias, epsilon=0.3, logit_scale=0.7, softcap=9.0)


def reading_of(seed):
    terms = normal(seed, "terms", len(STEPS), TOKENS, WIDTH) + 0.5
    states = terms.cumsum(axis=0)
    return terms, Reading(np.arange(TOKENS) * 7, states[-1], Stream(STEPS, list(states)))


def term_logits(head, terms):
    """What each term adds to each logit, with the final state's length, and the logits' constant."""
    centred = terms - terms.mean(axis=-1, keepdims=True) * (head.norm == "layernorm")
    spread = np.sqrt((centred.sum(axis=0) ** 2).mean(axis=-1, keepdims=True) + head.epsilon)
    weight = head.weight.astype(np.float64)
    constant = np.zeros(ROWS) if head.norm_bias is None else weight @ head.norm_bias + head.head_bias
    return head.logit_scale * (centred / spread * head.gain) @ weight.T, head.logit_scale * constant


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", ["rmsnorm", "layernorm"])
def test_each_push_is_what_its_term_adds_to_the_lead(kind, seed):
    head, (terms, reading) = model(seed, kind), reading_of(seed)
    added, constant = term_logits(head, terms)
    found = choices(Scorer(head), reading, str, {1: [17], 2: [17, 4]})
    for at, position in enumerate(found):
        order, path = np.argsort(-(added[:, at].sum(axis=0) + constant)).tolist(), position["path"]
        winner, *rivals = path["tokens"]
        assert [winner, *rivals] == {1: [order[0], 17, order[1]], 2: [order[0], 17, 4]}.get(at, order[:3])
        assert [Step(step["part"], step["layer"]) for step in path["steps"]] == [*STEPS, ("bias", None)]
        each = np.vstack([added[:, at], constant])
        pushes = [step["push"] for step in path["steps"]]
        assert abs(pushes - (each[:, [winner]] - each[:, rivals])).max() < 1e-11


@pytest.mark.parametrize(("dtype", "drift"), [(np.float32, 0), (np.float16, 0), (np.float32, 30)])
def test_rows_in_less_precision_give_the_numbers_of_their_exact_values(dtype, drift):
    """Only the unlikely tokens' share of the softmax comes from a product in float32."""
    head, (terms, reading) = model(0, "rmsnorm", dtype, drift), reading_of(0)
    logits = term_logits(head, terms)[0].sum(axis=0)
    rows, states = head.weight.astype(np.float64) * head.gain, reading.hidden
    for position, own, state in zip(choices(Scorer(head), reading, str), logits, states, strict=True):
        order, chances = np.argsort(-own), np.exp(own - own.max()) / np.exp(own - own.max()).sum()
        assert [each["id"] for each in position["top"]] == order[:5].tolist()
        assert [each["probability"] for each in position["top"]] == pytest.approx(
            chances[order[:5]], rel=2e-5
        )
        assert position["margin"] == pytest.approx(own[order[0]] - own[order[1]], rel=1e-9)
        gaps = rows[order[0]] - rows[order[1:]]
        sines = gaps @ state / np.sqrt((gaps**2).sum(axis=1) * (state @ state))
        assert position["rival"] == order[1 + sines.argmin()]
        assert position["flip_angle_deg"] == pytest.approx(np.degrees(np.arcsin(sines.min())), rel=1e-9)


def test_rows_in_float32_are_not_copied():
    head = model(0, "layernorm", np.float32)
    assert Scorer(head).matrix is head.weight


def test_a_projection_before_the_head_is_part_of_each_push():
    plain, (_, reading), projection = model(0, "rmsnorm"), reading_of(0), normal(0, "projection", 10, WIDTH)
    narrow = plain.weight[:, :10].copy()
    heads = Head(narrow, "rmsnorm", projection=projection), Head(narrow @ projection, "rmsnorm")
    first, second = (choices(Scorer(head), reading, str)[-1]["path"]["steps"] for head in heads)
    assert abs(np.subtract(*([step["push"] for step in each] for each in (first, second)))).max() < 1e-11


def test_a_stream_that_does_not_end_in_the_state_is_never_shown():
    _, reading = reading_of(0)
    short = Stream(STEPS[:-1], reading.stream.states[:-1])
    with pytest.raises(TokenfieldsError, match="do not add up"):
        choices(Scorer(model(0, "rmsnorm")), reading._replace(stream=short), str)


def test_a_named_rival_that_wins_gives_way_and_copies_are_listed_in_order():
    head, (_, reading) = model(0, "rmsnorm"), reading_of(0)
    winner = choices(Scorer(head), reading, str)[0]["winner"]
    doubled = Head(np.vstack([head.weight, head.weight]), "rmsnorm", head.gain, epsilon=0.3)
    position = choices(Scorer(doubled), reading, str, {0: [winner, 5]})[0]
    assert position["path"]["tokens"] == [winner, 5, winner + ROWS]
    assert position["top"][0]["probability"] == position["top"][1]["probability"]
    assert position["probability"] == pytest.approx(choices(Scorer(head), reading, str)[0]["probability"] / 2)


def test_without_a_stream_or_a_third_token_there_is_no_path():
    head, (_, reading) = model(0, "rmsnorm"), reading_of(0)
    assert choices(Scorer(head), reading._replace(stream=None), str)[0]["path"] is None
    position = choices(Scorer(Head(head.weight[:2])), reading._replace(ids=reading.ids % 2), str)[0]
    assert (position["path"], len(position["top"])) == (None, 2)


@pytest.mark.parametrize("decimals", [6, 3])
def test_a_stored_path_has_the_same_steps_and_still_adds_up(decimals):
    for position in choices(Scorer(model(1, "layernorm")), reading_of(1)[1], str):
        path = position["path"]
        stored = with_decimals(stored_path(path), decimals)
        again = layer_path(position["winner"], position["winner_token"], stored, layers_of(path))
        before, after = (np.array([step.pop("push") for step in each["steps"]]) for each in (path, again))
        assert again == path
        assert abs(after - before).max() <= 1.002 * 10**-decimals
        assert abs((after - before).sum(axis=0)).max() <= 0.501 * 10**-decimals
