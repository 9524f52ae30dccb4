"""The Python interface for heads of 3 or 4 dimensions: fold, cells, probe and prune. See docs/api.md."""

from dataclasses import dataclass, replace
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike

from tokenfields.errors import TokenfieldsError
from tokenfields.explorer import readings
from tokenfields.formats.settings import Settings, checked
from tokenfields.geometry import pruning
from tokenfields.geometry.arrays import Floats, Ints, norm
from tokenfields.geometry.cells.diagram import Diagram
from tokenfields.geometry.criteria import Criterion, Measures, scores
from tokenfields.geometry.fold import DIMENSION, RADIUS
from tokenfields.geometry.softmax import average, finish, softmax, sphere_average
from tokenfields.geometry.sphere import from_degrees
from tokenfields.geometry.toy.states import uniform_states
from tokenfields.geometry.vocabulary import Vocabulary
from tokenfields.head.borders import flips
from tokenfields.head.head import Head
from tokenfields.tables import Table, from_arrays
from tokenfields.tables.table import checked_vector

HeadLike: TypeAlias = Vocabulary | Table | Head | ArrayLike
"""What `fold`, `read_file` or `load_head` returned, or rows as `fold` takes them."""


class FoldedRows(Vocabulary):
    """A vocabulary from rows of 4 numbers, which give their own probabilities at β = √d."""


@dataclass(frozen=True, eq=False, kw_only=True)
class _FoldedHead(Vocabulary):
    """A vocabulary that keeps its head, whose sharpness and norm give the model's own probabilities."""

    head: Head


def fold(
    rows: Table | Head | ArrayLike, gain: ArrayLike | None = None, bias: ArrayLike | None = None
) -> Vocabulary:
    """Bring a head onto the sphere. The arrays are copied.

    Args:
        rows: shape (n, 4), the rows of a head after a LayerNorm, or (n, 3), points in the sphere's space.
            A table from `read_file` brings its own gain and bias, unless others are given.
            A head from `load_head` needs d = 4 behind a LayerNorm, or d = 3 behind an RMSNorm.
        gain: shape (4,), the LayerNorm's gain.
        bias: shape (n,), a constant for each token's logit.

    Returns:
        The vocabulary. Its `points` (n, 3) are gauge-fixed, and `scale` (n,) has their lengths.

    Raises:
        TokenfieldsError: for a wrong shape, or a value that is not finite.

    >>> fold([[1, 1, 0, 0], [0, 0, 1, 1]]).points.tolist()
    [[1.0, 0.0, 0.0], [-1.0, 0.0, 0.0]]
    """
    if isinstance(rows, Head):
        if gain is not None or bias is not None:
            raise TokenfieldsError("A loaded head has its own gain and bias, so it takes no others.")
        return _fold_head(rows)
    if isinstance(rows, Table):
        return fold(rows.rows, rows.gain if gain is None else gain, rows.bias if bias is None else bias)
    table = from_arrays(rows, gain=gain, bias=bias)
    plain = Vocabulary.from_rows(table.rows, table.gain, table.bias)
    return FoldedRows(plain.raw, plain.bias, plain.magnitude) if table.rows.shape[1] == DIMENSION else plain


def _fold_head(head: Head) -> _FoldedHead:
    if (head.dimension, head.norm) not in ((4, "layernorm"), (3, "rmsnorm")):
        raise TokenfieldsError(
            f"This head has d = {head.dimension:,} and its norm is {head.norm}. A whole sphere can be drawn "
            "only at d = 4 behind a LayerNorm, or at d = 3 behind an RMSNorm. At any width, "
            "head.flip_angles(hidden) gives each state's nearest border, and "
            "tokenfields.explain(model, text) draws a slice at each token."
        )
    rows = head.unfolded()
    plain = fold(rows if head.gain is None else rows * head.gain)
    return _FoldedHead(plain.raw, head.bias.copy(), plain.magnitude, head.softcap, head=head)


def _sharpness(vocabulary: Vocabulary, beta: float | None) -> float:
    if beta is None:
        if isinstance(vocabulary, _FoldedHead):
            return vocabulary.head.beta
        return RADIUS if isinstance(vocabulary, FoldedRows) else Settings.beta
    sharpness: float = checked("beta", beta)
    return sharpness


def _vocabulary(head: HeadLike) -> Vocabulary:
    return head if isinstance(head, Vocabulary) else fold(head)


def cells(head: HeadLike) -> Diagram:
    """Find the exact cells: where on the sphere each token is the argmax.

    Returns:
        A diagram with `area` (n,), `reachable` (n,), `neighbours(token)`, `corners` and `borders`.

    Raises:
        TokenfieldsError: as `fold` does, or if more tokens have area than the limit.

    >>> cells([[1, 0, 0], [0, 0, 0], [-1, 0, 0]]).reachable.tolist()
    [True, False, True]
    """
    return _vocabulary(head).cells


def areas(head: HeadLike) -> Floats:
    """Return each token's share of the sphere, with shape (n,). The shares sum to 1.

    >>> areas([[1, 0, 0], [0, 0, 0], [-1, 0, 0]]).tolist()
    [0.5, 0.0, 0.5]
    """
    return cells(head).area.copy()


@dataclass(frozen=True, eq=False)
class Probe:
    """The result of `probe`: the winner, the softmax and the nearest border at one state.

    Attributes:
        winner: the greedy token.
        probabilities: shape (n,), the softmax.
        entropy: the entropy of that softmax, in nats.
        flip_angle_deg: the least turn of the state that changes the winner. None if it wins everywhere.
        flip_to: the token that then takes over, which need not be the runner-up.
        point: shape (3,), the state as a unit vector.
        hidden_state: shape (4,), the state as the LayerNorm's output, before the gain. For a head
            behind an RMSNorm it is that norm's output, of shape (3,).
    """

    winner: int
    probabilities: Floats
    entropy: float
    flip_angle_deg: float | None
    flip_to: int | None
    point: Floats
    hidden_state: Floats


def probe(head: HeadLike, state: ArrayLike, beta: float | None = None) -> Probe:
    """Read the head at one state.

    Args:
        state: (longitude, latitude) in degrees, a 3-vector, or a hidden state in ℝ⁴ from before the norm.
            For a loaded head behind an RMSNorm, a 3-vector is a hidden state.
        beta: the sharpness. By default it gives a head's own probabilities: for rows of 4 numbers it is 2,
            which is √d. Points of 3 numbers have none of their own, and get that of the page's toy.

    Raises:
        TokenfieldsError: as `cells` does, for a state with no direction, or for `beta` out of range.

    >>> reading = probe([[1, 0, 0], [-1, 0, 0]], (60, 0))
    >>> reading.winner, round(reading.flip_angle_deg, 9), reading.flip_to
    (0, 30.0, 1)
    """
    if hasattr(state, "detach"):  # a torch tensor, perhaps with a gradient or on another device
        state = cast(Any, state).tolist()
    vocabulary, point = _vocabulary(head), _unit_state(state)
    beta = _sharpness(vocabulary, beta)
    reading = readings.read_state(vocabulary, vocabulary.cells, np.arange(len(vocabulary)), point, beta, 0)
    result = Probe(
        winner=reading["winner"],
        probabilities=softmax(vocabulary.readout(beta).logits(point[None])).probabilities[0],
        entropy=reading["entropy"],
        flip_angle_deg=reading["flip_angle_deg"],
        flip_to=reading["flip_to"],
        point=point,
        hidden_state=np.array(reading["hidden_state"]),
    )
    if not isinstance(vocabulary, _FoldedHead):
        return result
    return _with_models_norm(result, vocabulary, np.array(state, np.float64), beta)


def _with_models_norm(result: Probe, vocabulary: _FoldedHead, state: Floats, beta: float) -> Probe:
    """Correct a probe for the norm's epsilon, which shortens a state, so that biases count for more."""
    head = vocabulary.head
    if head.norm == "rmsnorm":
        result = replace(result, hidden_state=np.sqrt(3) * result.point)
    if len(state) > head.dimension:
        raise TokenfieldsError("A hidden state of this head has 3 numbers, not 4.")
    if len(state) < head.dimension or not head.epsilon:
        return result
    inside = head.normalise(state[None])
    (winner,), (rival,), (degrees,) = flips(head.points, inside)
    distribution = softmax(vocabulary.readout(beta).logits(norm(inside)[:, None] * result.point))
    return replace(
        result,
        winner=int(winner),
        probabilities=distribution.probabilities[0],
        entropy=max(float(distribution.entropy[0]), 0.0),
        flip_angle_deg=None if rival < 0 else float(degrees),
        flip_to=None if rival < 0 else int(rival),
        hidden_state=np.sqrt(head.dimension) * inside[0],
    )


def _unit_state(state: Any) -> Floats:
    try:
        size = len(state)
    except TypeError:
        size = 0
    if isinstance(state, str) or size not in (2, 3, 4):
        raise TokenfieldsError("A state is 2 angles in degrees, a 3-vector, or a hidden state of 4 numbers.")
    values = checked_vector(state, "state", size, "coordinate")
    if size == 2:
        return from_degrees(*checked("probe", values.tolist()))
    point: Floats = Vocabulary.from_rows(values[None] / (np.abs(values).max() or 1)).raw[0]
    if not point.any():
        raise TokenfieldsError("This state has no direction: it is zero, or its four entries are equal.")
    return point / np.sqrt(point @ point)


@dataclass(frozen=True, eq=False)
class Pruning:
    """What is left after pruning, and what it cost over hidden states that are uniform on the sphere.

    Attributes:
        kept: the ids that remain, in ascending order.
        cells: their cells, under the original ids.
        changed: the exact share of states whose greedy token changes.
        lost_mass: the mean probability that the removed tokens had.
        kl: the mean of KL(pruned ‖ full), in nats.
    """

    kept: Ints
    cells: Diagram
    changed: float
    lost_mass: float
    kl: float


def prune(
    head: HeadLike,
    share: float,
    by: Criterion | ArrayLike = "area",
    beta: float | None = None,
    seed: int = Settings.seed,
) -> Pruning:
    """Remove the tokens that rank lowest, as the page does. One token always stays.

    Args:
        share: the share of the tokens to remove, from 0 to 1, rounded to the nearest whole token.
        by: one of the page's criteria, or n scores of your own.
        beta: the sharpness, as for `probe`.
        seed: seeds the criteria that draw at random: `random`, `counts` and `calmass`.

    Raises:
        TokenfieldsError: as `cells` does, or for an argument out of range.

    >>> result = prune([[1, 0, 0], [0, 0, 0], [-1, 0, 0]], 1 / 3)
    >>> result.kept.tolist(), result.changed
    ([0, 2], 0.0)
    """
    vocabulary, share = _vocabulary(head), checked("prune", share, called="share")
    readout, seed = vocabulary.readout(_sharpness(vocabulary, beta)), checked("seed", seed)
    if isinstance(by, str):
        states = uniform_states(seed, "calibration", Settings.calib)
        measures = Measures(
            shift=lambda: np.zeros(3),
            seed=lambda: seed,
            calibration_states=lambda: states,
            calibration_mass=lambda: finish(average(readout, states, boxed=False)).mass,
            sphere_mass=lambda: finish(sphere_average(readout, boxed=False)).mass,
        )
        ranking = scores(checked("by", by), vocabulary, measures)
    else:
        ranking = checked_vector(by, "ranking", len(vocabulary), "token")
    pruned = pruning.removed(pruning.removal_order(ranking, vocabulary.scale), share)
    loss = finish(
        pruning.pruning_loss(readout, pruned, vocabulary.cells.area, finish(sphere_average(readout)))
    )
    kept = np.flatnonzero(~pruned)
    return Pruning(kept, vocabulary.cells_of(kept), loss.changed, loss.lost_mass, loss.kl)
