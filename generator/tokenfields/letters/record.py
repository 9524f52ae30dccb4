"""The shape of `record.json`: how the letter model was trained, and what its stored weights achieve."""

from typing import TypedDict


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
