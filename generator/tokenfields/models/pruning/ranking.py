"""Score every token on the calibration text, and choose those that stay."""

from collections.abc import Iterable

import numpy as np

from tokenfields.geometry.arrays import Bools, Floats, Ints
from tokenfields.models.corpus.excerpts import Window
from tokenfields.models.pruning.closure import best_first, best_value
from tokenfields.models.pruning.options import PruningOptions
from tokenfields.models.pruning.predicting import predictions
from tokenfields.models.running.runner import Runner
from tokenfields.models.states.options import DEFAULT_STATES
from tokenfields.progress import bar

#: These say what a token is worth, so that families of tokens can be compared by their sums.
_ADDITIVE = ("mass", "counts")


def token_scores(runner: Runner, windows: Iterable[Window], options: PruningOptions) -> tuple[Floats, int]:
    """Each row's score, and how many states it rests on. Only sums are kept, so memory does not grow."""
    head, by = runner.tap.head, options.by
    match by:
        case "ids":
            return np.zeros(head.rows), 0
        case "scale":
            return head.scales, 0
        case "naive":
            return head.naive_norms, 0
        case "random":
            return np.random.default_rng(options.seed).random(head.rows), 0
    total, seen = np.zeros(head.rows), 0
    with bar("Ranking the tokens", (options.states or DEFAULT_STATES) // 2) as show:
        for window in windows:
            if by == "frequency":
                total += np.bincount(window.targets, minlength=head.rows)
            else:
                for found in predictions(runner, window, greedy=by == "counts"):
                    total += found.mass if by == "mass" else np.bincount(found.greedy, minlength=head.rows)
            seen += len(window.targets)
            show(seen)
    return total, seen


def choose(scores: Floats, by: str, usable: Bools, needed: Bools, parents: Ints, count: int) -> Ints:
    """Exactly `count` ids, ascending. Ties go to the lowest id."""
    if by in _ADDITIVE:
        return np.flatnonzero(best_value(scores, usable, parents, needed, count))
    order = (-scores).argsort(kind="stable")
    return np.flatnonzero(best_first(order[usable[order]], parents, needed, count))
