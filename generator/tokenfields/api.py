"""The Python interface for heads of 3 or 4 dimensions: fold, cells, probe and prune."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from .explorer import quantities, readings
from .explorer.scene import Scene
from .explorer.settings import Settings, checked
from .explorer.source import Source
from .geometry.arrays import Floats, Ints
from .geometry.diagram import Diagram
from .geometry.errors import TokenfieldsError
from .geometry.softmax import softmax
from .geometry.sphere import from_degrees
from .geometry.vocabulary import Vocabulary
from .tables import from_arrays

Criterion = Literal["scale", "naive", "area", "mass", "counts", "calmass", "random", "ids"]


def fold(rows: ArrayLike, gain: ArrayLike | None = None, bias: ArrayLike | None = None) -> Vocabulary:
    """Bring a head onto the sphere.

    Args:
        rows: shape (n, 4), the rows of a head after a LayerNorm, or (n, 3), points in the sphere's space.
        gain: shape (4,), the LayerNorm's gain.
        bias: shape (n,), a constant for each token's logit.

    Returns:
        The vocabulary. Its `points` (n, 3) are gauge-fixed, and `scale` (n,) has their lengths.

    Raises:
        TokenfieldsError: for a wrong shape, or a value that is not finite.
    """
    table = from_arrays(rows, gain=gain, bias=bias)
    return Vocabulary.from_rows(table.rows, table.gain, table.bias)


def _vocabulary(head: Vocabulary | ArrayLike) -> Vocabulary:
    return head if isinstance(head, Vocabulary) else fold(head)


def cells(head: Vocabulary | ArrayLike) -> Diagram:
    """The exact cells of a folded vocabulary, or of rows as `fold` takes them.

    The result has `area` (n,), `reachable` (n,), `neighbours(token)`, `corners` and `borders`.
    """
    return _vocabulary(head).cells


def areas(head: Vocabulary | ArrayLike) -> Floats:
    """Shape (n,): each token's share of the sphere."""
    return cells(head).area


@dataclass(frozen=True, eq=False)
class Probe:
    """What happens at one state. Where one token has the whole sphere, nothing flips."""

    winner: int
    probabilities: Floats
    entropy: float
    flip_angle_deg: float | None
    flip_to: int | None
    hidden_state: Floats


def probe(head: Vocabulary | ArrayLike, state: ArrayLike, beta: float = Settings.beta) -> Probe:
    """Read the head at a state: (longitude, latitude) in degrees, a 3-vector, or a hidden state in ℝ⁴."""
    vocabulary, point, beta = _vocabulary(head), _unit_state(state), checked("beta", beta)
    reading = readings.read_state(vocabulary, vocabulary.cells, np.arange(len(vocabulary)), point, beta, 0)
    return Probe(
        winner=reading["winner"],
        probabilities=softmax(vocabulary.readout(beta).logits(point[None])).probabilities[0],
        entropy=reading["entropy"],
        flip_angle_deg=reading["flip_angle_deg"],
        flip_to=reading["flip_to"],
        hidden_state=np.array(reading["hidden_state"]),
    )


def _unit_state(state: ArrayLike) -> Floats:
    values = np.asarray(state)
    if values.shape not in ((2,), (3,), (4,)) or values.dtype.kind not in "iuf":
        raise TokenfieldsError("A state is 2 angles in degrees, a 3-vector, or a hidden state of 4 numbers.")
    if values.shape == (2,):
        return from_degrees(*checked("probe", values.tolist()))
    point: Floats = fold(values[None]).raw[0]
    if not point.any():
        raise TokenfieldsError(
            "This state has no direction: it is zero, or all four of its entries are equal."
        )
    return point / np.sqrt(point @ point)


@dataclass(frozen=True, eq=False)
class Pruning:
    """What is left, and what it cost over uniform hidden states. `cells` keeps the original ids."""

    kept: Ints
    cells: Diagram
    changed: float
    lost_mass: float
    kl: float


def prune(
    head: Vocabulary | ArrayLike, share: float, by: Criterion = "area", beta: float = Settings.beta
) -> Pruning:
    """Remove the `share` of tokens that rank lowest by a criterion, exactly as the page does."""
    vocabulary = _vocabulary(head)
    settings = Settings(vocab="given").changed({"prune": share, "by": by, "beta": beta})
    scene = Scene(settings, {"given": Source("", "", vocabulary.raw, (), None, vocabulary.bias)})
    scene.provide(quantities.vocabulary, vocabulary)
    loss = scene.run(quantities.loss)
    kept = np.flatnonzero(~scene.get(quantities.pruned))
    return Pruning(kept, scene.get(quantities.kept_cells), loss.changed, loss.lost_mass, loss.kl)
