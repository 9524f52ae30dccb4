"""The trained letter model as it is stored: `model.npz`, which the page carries, and `record.json` beside it.

The body's matrices are stored as int8, each with a `.step` for every row, and all other weights as float16.
Unit states are stored as whole numbers along their own directions.
"""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypedDict

import numpy as np

from tokenfields import versions
from tokenfields.geometry.arrays import Floats, unit
from tokenfields.head.stored import Stored
from tokenfields.letters.model import LetterModel

MODEL_FILE = "model.npz"
RECORD_FILE = "record.json"


class TextRecord(TypedDict):
    name: str
    #: Both lengths are counted in the model's own symbols.
    trained_on: int
    held_out: int


class HeadRecord(TypedDict):
    """A head's results on all the held-out text."""

    dimension: int
    bits: float
    #: The share of letters that greedy decoding gets right.
    right: float
    #: The letters that greedy decoding picks at least once.
    winners: str


class SnapshotRecord(TypedDict):
    """The narrow head's results at one step of training."""

    step: int
    bits: float
    #: The length of the mean row, over the median scale.
    drift: float


class TrainingRecord(TypedDict):
    format: int
    credit: str
    texts: list[TextRecord]
    alphabet: str
    parameters: int
    recipe: dict[str, float]
    torch: str
    #: Held-out bits per letter of a unigram model and of a bigram model of the training text.
    frequency_bits: float
    pair_bits: float
    narrow: HeadRecord
    wide: HeadRecord
    snapshots: list[SnapshotRecord]


class Snapshot(NamedTuple):
    """The narrow head at one moment of training, with its unit states at fixed places of held-out text."""

    gain: Floats
    rows: Floats
    states: Floats


@dataclass(frozen=True, eq=False)
class TrainedLetters:
    """What the page knows of the letter model.

    Attributes:
        example: the text that the page opens on.
        states: (n, 3), the narrow head's unit states, spread evenly through the held-out text.
        snapshots: in the order of training. The last has the final weights.
        scores: the wide head's score for each letter, under each criterion that needs states.
    """

    model: LetterModel
    example: str
    states: Floats
    snapshots: Sequence[Snapshot]
    scores: Mapping[str, Floats]


def rounded(weights: Mapping[str, Floats]) -> dict[str, Floats]:
    """Round the weights as saving and loading them would."""
    return _dequantised(_quantised(weights))


def write_letters(trained: TrainedLetters) -> bytes:
    gains, rows, states = map(np.array, zip(*trained.snapshots, strict=True))
    arrays: dict[str, Stored] = {
        "format": np.array(versions.LETTERS),
        "alphabet": np.array(trained.model.alphabet),
        "example": np.array(trained.example),
        "states": _whole(trained.states, np.int16),
        "snapshots/gain": gains.astype(np.float16),
        "snapshots/rows": rows.astype(np.float16),
        "snapshots/states": _whole(states, np.int8),
        **{f"scores/{name}": values.astype(np.float32) for name, values in trained.scores.items()},
        **{f"weights/{name}": values for name, values in _quantised(trained.model.weights).items()},
    }
    file = io.BytesIO()
    np.savez_compressed(file, allow_pickle=False, **arrays)
    return file.getvalue()


def read_letters(data: bytes) -> TrainedLetters:
    arrays = dict(np.load(io.BytesIO(data), allow_pickle=False))
    versions.check_version("The letter model", int(arrays["format"]), versions.LETTERS)

    def group(prefix: str) -> dict[str, Floats]:
        return {
            name.removeprefix(prefix): values.astype(np.float64)
            for name, values in arrays.items()
            if name.startswith(prefix)
        }

    moments = group("snapshots/")
    return TrainedLetters(
        LetterModel(str(arrays["alphabet"]), _dequantised(group("weights/"))),
        str(arrays["example"]),
        unit(arrays["states"].astype(np.float64)),
        list(map(Snapshot, moments["gain"], moments["rows"], map(unit, moments["states"]))),
        group("scores/"),
    )


def _whole(states: Floats, kind: type[np.int8 | np.int16]) -> Stored:
    longest = np.iinfo(kind).max / np.abs(states).max(axis=-1, keepdims=True)
    result: Stored = np.round(states * longest).astype(kind)
    return result


def _quantised(weights: Mapping[str, Floats]) -> dict[str, Stored]:
    stored: dict[str, Stored] = {}
    for name, values in weights.items():
        if values.ndim == 1 or ".rows." in name:
            stored[name] = values.astype(np.float16)
        else:
            step = np.maximum(np.abs(values).max(axis=1, keepdims=True) / 127, 1e-30).astype(np.float32)
            stored |= {name: np.round(values / step).astype(np.int8), f"{name}.step": step}
    return stored


def _dequantised(stored: Mapping[str, Stored]) -> dict[str, Floats]:
    return {
        name: values.astype(np.float64) * stored.get(f"{name}.step", 1.0)
        for name, values in stored.items()
        if not name.endswith(".step")
    }
