"""The criteria that rank tokens for pruning. The page, the API and real models all take them from here."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from tokenfields.geometry.arrays import Floats
from tokenfields.geometry.toy import streams
from tokenfields.geometry.vocabulary import Vocabulary

Criterion = Literal["scale", "naive", "area", "mass", "counts", "calmass", "random", "ids"]


class Naming(NamedTuple):
    """What a criterion is called in the page's menu, in a legend, and in a real model's analysis.

    A real model's mass is always measured on calibration states, so there `calmass` goes by `mass`.
    """

    title: str
    legend: str
    model_key: str | None
    model_title: str | None


CRITERIA: dict[Criterion, Naming] = {
    "scale": Naming("scale", "scale", "scale", "gauge-fixed scale"),
    "naive": Naming("naive norm", "naive norm", "naive", "raw row norm"),
    "area": Naming("area", "area", "area", "uniform area"),
    "mass": Naming("softmax mass", "softmax mass", None, None),
    "counts": Naming("calibration argmax counts", "calibration counts", "counts", "argmax counts"),
    "calmass": Naming("calibration softmax mass", "calibration mass", "mass", "softmax mass"),
    "random": Naming("random", "random", "random", "random"),
    "ids": Naming("highest ids first", "highest ids first", "ids", "lowest ids"),
}
#: The criteria that the page shares with a real model's analysis, by their names there.
MODEL_CRITERIA = {naming.model_key: by for by, naming in CRITERIA.items() if naming.model_key}
#: These know nothing of the head, so an analysis stores no ranking for them.
BASELINES: tuple[Criterion, ...] = ("random", "ids")
#: These are measured on calibration states.
CALIBRATED: tuple[Criterion, ...] = ("counts", "calmass")
#: How often a token occurs in the calibration text. A sphere on the page has no text, so it is no setting.
FREQUENCY = "frequency"
#: All the criteria of a real model's analysis and their titles, from the one that knows most of real states.
MODEL_TITLES = {
    name: str(CRITERIA[MODEL_CRITERIA[name]].model_title) if name in MODEL_CRITERIA else "token frequency"
    for name in ("mass", "counts", FREQUENCY, "area", "naive", "scale", "ids", "random")
}


class Measures(NamedTuple):
    """What some criteria need beyond the vocabulary. Each is a function, called only by those that do."""

    shift: Callable[[], Floats]
    seed: Callable[[], int]
    calibration_states: Callable[[], Floats]
    calibration_mass: Callable[[], Floats]
    sphere_mass: Callable[[], Floats]


def scores(by: Criterion, vocabulary: Vocabulary, measures: Measures) -> Floats:
    """Shape (n,). Pruning removes the lowest first."""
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
    """For one of the `BASELINES`."""
    return (
        streams.uniform(seed(), "pruning", count) if by == "random" else -np.arange(count, dtype=np.float64)
    )
