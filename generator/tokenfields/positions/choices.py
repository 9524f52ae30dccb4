"""What a model chooses at each position of a text, how close that is, and which layers decide it."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tokenfields.formats.report import TOP, LikelyToken, Position
from tokenfields.geometry.arrays import Floats, Ints, unit
from tokenfields.head.borders import Borders, nearest_borders
from tokenfields.head.scorer import Scorer
from tokenfields.head.slices import whole_sphere
from tokenfields.positions.paths import Stream, path_steps

#: So many of the likeliest tokens get their logits in float64. The others keep those of the quick product.
_EXACT = 16


class Reading(NamedTuple):
    """A text that a model has read. `hidden` is the final norm's input after each token.

    A part of a text may have one id more, which is the token that follows it.
    """

    ids: Ints
    hidden: Floats
    stream: Stream | None = None


class _Logits(NamedTuple):
    """Some tokens, likeliest first, with their logits before and after any soft cap."""

    ids: list[int]
    plain: dict[int, float]
    capped: dict[int, float]
    #: The log-sum-exp of all the vocabulary's logits.
    total: float

    def probability(self, token: int) -> float:
        return math.exp(self.capped.get(token, -math.inf) - self.total)


def choices(
    scorer: Scorer,
    reading: Reading,
    label: Callable[[int], str],
    versus: Mapping[int, Sequence[int]] = {},
    report: Callable[[int], None] = lambda done: None,
) -> list[Position]:
    """Describe each position. `versus` names rivals by position, and `report` hears how many are done.

    A path's rivals are the named ones that do not win, and then the likeliest of the others.
    """
    head, ids = scorer.head, reading.ids.tolist()
    states = head.normalise(reading.hidden)
    reduced, positions, tokens, leads = scorer.reduce(states), [], [], []
    for at, borders in enumerate(nearest_borders(scorer, reduced, 1)):
        named, following = versus.get(at, ()), ids[at + 1 : at + 2]
        logits = _logits(scorer, states[at], borders, [*named, *following])
        positions.append(_position(ids[at], following, borders, logits, label))
        if scorer.k == 3:
            positions[-1]["point"] = unit(whole_sphere(head, (), states[at : at + 1]).states)[0].tolist()
        tokens.append(list(dict.fromkeys([borders.winner, *named, *logits.ids]))[:3])
        leads.append([logits.plain[borders.winner] - logits.plain[rival] for rival in tokens[-1][1:]])
        report(at + 1)
    if reading.stream is not None and len(tokens[0]) == 3:
        paths = path_steps(head, scorer.beta, reading.stream, np.array(tokens), np.array(leads))
        for position, own, steps in zip(positions, tokens, paths, strict=True):
            position["path"] = {"tokens": own, "labels": list(map(label, own)), "steps": steps}
    return positions


def _logits(scorer: Scorer, state: Floats, borders: Borders, wanted: list[int]) -> _Logits:
    head, scores = scorer.head, borders.scores
    scores[scorer.copies] = scores[scorer.first[scorer.copies]]
    best = np.sort(np.partition(scores, -min(_EXACT, len(scores)))[-_EXACT:])[::-1]
    likeliest = np.flatnonzero(scores >= min(best[-1], best[:TOP][-1] - scorer.error))
    ids = np.unique(np.concatenate([likeliest, np.array(wanted, np.intp)]))
    ids = ids[~scorer.removed[ids]]
    firsts, copied = np.unique(scorer.first[ids], return_inverse=True)
    exact = (head.fold(firsts) @ state + head.bias[firsts])[copied]
    plain = scorer.beta * exact
    capped, winner = head.cap(plain), int(ids.searchsorted(borders.winner))
    # A score differs from its logit by a term that all tokens share.
    shared = plain[winner] - scorer.logit * scorer.exact_scores(ids[[winner]], scorer.reduce(state))[0]
    others = head.cap(float(shared) + scorer.logit * np.maximum(scores, -1)) - float(capped[winner])
    others[ids] = others[scorer.removed] = -np.inf
    total = np.exp(others, out=others).sum(dtype=np.float64) + np.exp(capped - capped[winner]).sum()
    order, listed = np.lexsort((ids, -exact, ids != borders.winner)), ids.tolist()
    return _Logits(
        ids[order].tolist(),
        dict(zip(listed, plain.tolist(), strict=True)),
        dict(zip(listed, capped.tolist(), strict=True)),
        float(capped[winner]) + math.log(total),
    )


def _position(
    token: int, following: list[int], borders: Borders, logits: _Logits, label: Callable[[int], str]
) -> Position:
    winner, *others = logits.ids[:TOP]
    rival = int(borders.rivals[0]) if len(borders.rivals) else None
    top: list[LikelyToken] = [
        {"id": each, "token": label(each), "probability": logits.probability(each)}
        for each in (winner, *others)
    ]
    return {
        "token": label(token),
        "id": token,
        "winner": winner,
        "winner_token": label(winner),
        "probability": logits.probability(winner),
        "next_probability": logits.probability(following[0]) if following else None,
        "margin": max(logits.capped[winner] - logits.capped[others[0]], 0.0) if others else None,
        "rival": rival,
        "rival_token": None if rival is None else label(rival),
        "flip_angle_deg": None if rival is None else math.degrees(borders.angles[0]),
        "top": top,
        "path": None,
    }
