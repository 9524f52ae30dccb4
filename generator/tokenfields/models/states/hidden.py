"""Real hidden states, in two halves: one to calibrate on and one held out."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.lib.format import open_memmap

from tokenfields.errors import Message, TokenfieldsError
from tokenfields.geometry.arrays import Floats, Ints
from tokenfields.head.head import Head
from tokenfields.head.stored import Stored, spread, widen
from tokenfields.models.sources.tensors import TensorFile
from tokenfields.tables.reader import states_file


@dataclass(eq=False)
class HiddenStates:
    """Hidden states from before the final norm.

    Attributes:
        calibration, held_out: the two halves, each of shape (n, d). Of very many states, a sample.
        kind: `text`, `sampled` or `hidden`.
        source: a sentence that says where they came from.
        key: for states that the model computed, a hash of everything that they depend on.
        prompts: the state at the end of each prompt, for the slices to pass through.
        frequency: how often each token is the one that follows a calibration state. None without a text.
        notes: sentences for the user.
    """

    calibration: Stored
    held_out: Stored
    kind: str
    source: str
    key: str = ""
    prompts: Mapping[str, Floats] = field(default_factory=dict)
    frequency: Ints | None = None
    notes: Sequence[str | Message] = ()

    def count(self, held_out: bool) -> int:
        return len(self.held_out if held_out else self.calibration)

    def batches(self, held_out: bool) -> Iterator[Stored]:
        """Yield all the states of one half. Any that the arrays do not hold can be had only once."""
        yield self.held_out if held_out else self.calibration


def from_file(path: Path, head: Head, count: int | None) -> HiddenStates:
    """Read states from a file, (n, d) or (texts, length, d). The second half is held out."""
    array = read_array(path, head.dimension)
    if array.ndim not in (2, 3) or array.shape[-1] != head.dimension or array.size < 2 * head.dimension:
        raise TokenfieldsError(
            f"{path} has shape {array.shape}. It needs (n, {head.dimension}): two or more hidden states."
        )
    states = array.reshape(-1, head.dimension)
    if count is not None:
        states = states[spread(len(states), count)]
    if not np.isfinite(states).all():
        raise TokenfieldsError(f"{path} holds NaN or infinity.")
    source = "Hidden states from a file. The second half is held out."
    undone = head.before_the_norm(states)
    if undone is not None:
        states = undone
        source += " They had been through the final norm, whose gain and bias were undone."
    return HiddenStates(states[: len(states) // 2], states[len(states) // 2 :], "hidden", source)


def read_array(path: Path, width: int) -> Stored:
    """Read a file of states. A `.npy` file is mapped, so it can be larger than memory."""
    if not path.is_file():
        raise TokenfieldsError(f"{path} was not found: there is no such file.")
    if path.suffix == ".safetensors":
        file = TensorFile(path)
        if len(file.entries) != 1:
            raise TokenfieldsError(f"{path} must hold one tensor of hidden states, not {len(file.entries)}.")
        return widen(file.tensor(next(iter(file.entries))))
    array = states_file(path, width) if path.suffix == ".npz" else _mapped(path)
    if array.dtype.kind != "f":
        raise TokenfieldsError(f"{path} holds {array.dtype.name} values, and hidden states are floats.")
    return array


def _mapped(path: Path) -> Stored:
    try:
        array: Stored = open_memmap(path, "r")
    except (OSError, ValueError, EOFError) as error:
        raise TokenfieldsError(f"{path} is not a .npy array of numbers: {error}") from None
    return array
