"""Explained texts of random heads, made without a model, and what brute force says of them."""

from dataclasses import replace

import numpy as np

from tokenfields import open_model
from tokenfields.formats.paths import steps_of
from tokenfields.head.head import Head
from tokenfields.models.explaining.explain import Findings
from tokenfields.models.explaining.sequence import TokenSequence
from tokenfields.positions.choices import Reading
from tokenfields.positions.paths import Stream

KINDS = {
    "plain": {"norm": "rmsnorm"},
    "biased": {"norm_bias": 0.3, "head_bias": 0.5, "epsilon": 0.2},
    "capped": {"norm": "rmsnorm", "softcap": 4.0, "logit_scale": 1.5},
    "capped and biased": {"head_bias": 0.5, "softcap": 6.0},
}


def random_head(kind="plain", rows=600, dimension=12, seed=0):
    random, options = np.random.default_rng(seed), dict(KINDS[kind])
    for name, size in (("norm_bias", dimension), ("head_bias", rows)):
        if name in options:
            options[name] = options[name] * random.normal(size=size)
    weight = 0.6 * random.normal(size=(rows, dimension)) + 0.4
    return Head(weight, gain=random.uniform(0.5, 1.5, dimension), **options)


def passage_of(
    head, count=5, seed=0, label=lambda token: f" t{token}", given=None, name="maker/model", layers=0, **asked
):
    """With `layers`, the states are the ends of random walks."""
    random = np.random.default_rng(seed + 100)
    ids, hidden = random.integers(head.rows, size=count), random.normal(size=(count, head.dimension))
    steps = steps_of(["am"] * layers)[:-1]
    walk = (random.normal(size=(len(steps), *hidden.shape)) / len(steps) ** 0.5).cumsum(axis=0)
    walk += np.linspace(0, 1, len(steps))[:, None, None] * (hidden - walk[-1])
    model = open_model(head)
    model.name = name
    reading = Reading(ids, hidden, Stream(steps, [*walk[:-1], hidden]) if layers else None)
    return TokenSequence(model, reading, given or count, label, **asked)


def spelling(labels, **changes):
    """A passage of exactly these tokens."""
    passage = passage_of(random_head(), len(labels), label=lambda id: labels[id] if id < len(labels) else "t")
    return replace(passage, reading=passage.reading._replace(ids=np.arange(len(labels))), **changes)


def explained(kind="plain", **options):
    return Findings(passage_of(random_head(kind), **options))


def normed(head, hidden):
    centred = hidden - hidden.mean() * (head.norm == "layernorm")
    return centred / np.sqrt((centred**2).mean() + head.epsilon)


def affine(head):
    """(A, c): the logits before any cap are A @ normed + c. A has no part that no state sees."""
    weight = np.asarray(head.weight, np.float64)
    rows = weight * (1 if head.gain is None else head.gain)
    rows = rows - rows.mean(axis=1, keepdims=True) * (head.norm == "layernorm")
    constant = np.zeros(len(rows)) if head.head_bias is None else head.head_bias
    constant = constant + (0 if head.norm_bias is None else weight @ head.norm_bias)
    return head.logit_scale * rows, head.logit_scale * constant


def brute_force(rows, constant, cap, state):
    """At a normed state: the logits, the probabilities, and the least turn that puts each row level."""
    plain = rows @ state + constant
    logits = plain if cap is None else cap * np.tanh(plain / cap)
    weights, winner = np.exp(logits - logits.max()), plain.argmax()
    gaps = rows[winner] - rows
    # Turning by t straight away from a gap leaves the lead `size · cos(start + t) + offset`.
    size, offset = np.linalg.norm(gaps, axis=1) * np.linalg.norm(state), constant[winner] - constant
    with np.errstate(all="ignore"):
        turns = np.arccos(-offset / size) - np.arccos(np.clip(gaps @ state / size, -1, 1))
    return logits, weights / weights.sum(), np.degrees(np.where(np.isnan(turns), np.inf, turns))


def assert_positions_are_right(positions, rows, constant, cap, states, ids, tolerance=1e-9):
    assert [position["id"] for position in positions] == list(ids)
    for at, (position, state) in enumerate(zip(positions, states, strict=True)):
        logits, chances, turns = brute_force(rows, constant, cap, state)
        second, first = np.sort(logits)[-2:]
        assert position["winner"] == (rows @ state + constant).argmax()
        assert position["rival"] == (turns.argmin() if turns.min() < np.inf else None)
        angle = np.inf if position["rival"] is None else position["flip_angle_deg"]
        found = [position["probability"], position["margin"], angle]
        np.testing.assert_allclose(found, [chances.max(), first - second, turns.min()], tolerance, tolerance)
        likeliest = np.argsort(-(rows @ state + constant), kind="stable")[:5]
        assert [each["id"] for each in position["top"]] == likeliest.tolist()
        np.testing.assert_allclose(
            [each["probability"] for each in position["top"]], chances[likeliest], tolerance
        )
        if at + 1 < len(ids):
            np.testing.assert_allclose(position["next_probability"], chances[ids[at + 1]], tolerance)
    assert positions[-1]["next_probability"] is None
