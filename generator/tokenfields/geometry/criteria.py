"""The criteria that rank the tokens of a sphere that can be drawn. `models/ranking.py` has a real model's."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from tokenfields.geometry.arrays import Floats
from tokenfields.geometry.toy import streams
from tokenfields.geometry.vocabulary import Vocabulary

Criterion = Literal["scale", "naive", "area", "mass", "counts", "calmass", "random", "ids"]


class Naming(NamedTuple):
    """What a criterion is called in the page's menu, and in a legend."""

    title: str
    legend: str


CRITERIA: dict[Criterion, Naming] = {
    "scale": Naming("scale", "scale"),
    "naive": Naming("naive norm", "naive norm"),
    "area": Naming("area", "area"),
    "mass": Naming("softmax mass", "softmax mass"),
    "counts": Naming("calibration argmax counts", "calibration counts"),
    "calmass": Naming("calibration softmax mass", "calibration mass"),
    "random": Naming("random", "random"),
    "ids": Naming("highest ids first", "highest ids first"),
}
#: A real model's analysis has these names for the criteria. Its mass is always on calibration states.
MODEL_CRITERIA: dict[str, Criterion] = {by.removeprefix("cal"): by for by in CRITERIA if by != "mass"}
#: These know nothing of the head, so an analysis stores no ranking for them.
BASELINES: tuple[Criterion, ...] = ("random", "ids")
#: These are measured on calibration states.
CALIBRATED: tuple[Criterion, ...] = ("counts", "calmass")


class Measures(NamedTuple):
    """What some criteria need beyond the vocabulary. Each is a function, called only by those that do."""

    shift: Callable[[], Floats]
    seed: Callable[[], int]
    calibration_states: Callable[[], Floats]
    calibration_mass: Callable[[], Floats]
    sphere_mass: Callable[[], Floats]


def scores(by: Criterion, vocabulary: Vocabulary, measures: Measures) -> Floats:
    """Score each token. Pruning removes the lowest first."""
    match by:
        case "scale":
            return vocabulary.scale
        case "naive":
            return vocabulary.naive_norm(measures.shift())
        case "area":
            return vocabulary.cells.area
        case "mass":
            return measures.sphere_mass()
        case "counts":
            return vocabulary.wins(measures.calibration_states())
        case "calmass":
            return measures.calibration_mass()
        case "random" | "ids":
            return baseline_scores(by, len(vocabulary), measures.seed)


def baseline_scores(by: Criterion, count: int, seed: Callable[[], int]) -> Floats:
    """Score each token by one of the `BASELINES`."""
    return (
        streams.uniform(seed(), "pruning", count) if by == "random" else -np.arange(count, dtype=np.float64)
    )
