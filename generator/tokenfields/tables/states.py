"""Check the hidden states that come with a vocabulary, and project them onto its sphere."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokenfields.errors import TokenfieldsError
from tokenfields.geometry.arrays import Floats, norm, unit
from tokenfields.geometry.fold import DIMENSION, fold
from tokenfields.head.after_norm import AfterNorm, flatness, off_centre
from tokenfields.head.stored import spread
from tokenfields.tables import names
from tokenfields.tables.limits import MAX_STATES
from tokenfields.tables.table import Table, check_finite, numeric
from tokenfields.text import excerpt

_SAMPLE = 256
#: A surface of the second degree can be laid through any few states.
_ENOUGH_FOR_A_SURFACE = 32


class Directions(NamedTuple):
    """States as unit vectors on a table's sphere, with words that say how they were read."""

    points: Floats
    words: str


def states_key(widths: Mapping[str, int | None], wanted: bool = False) -> str | None:
    """Find the states among a file's entries, each given with the length of its innermost rows, if any.

    Unless states are what is `wanted`, a file's only matrix is its rows, whatever it is called, and a wide
    model's states are left unread.
    """
    found = [name for name, width in widths.items() if names.key(name) in names.STATES and width]
    if not wanted:
        found = [name for name in found if widths[name] in (3, 4)]
        others = [name for name in widths if name not in found]
        has_columns = {"x", "y", "z"} <= set(map(names.normal, others))
        if not (has_columns or any(widths[name] for name in others)):
            return None
    if len(found) > 1:
        raise TokenfieldsError(
            f"The keys {', '.join(found)} could each be the hidden states. Keep one of them."
        )
    return found[0] if found else None


def wanted_key(widths: Mapping[str, int | None]) -> str | None:
    """Find the entry to read when only the states are asked for. A file of columns has none."""
    if mask := next((name for name in widths if names.key(name) in ("attention_mask", "mask")), None):
        raise TokenfieldsError(
            f"The key {excerpt(mask)} would not be read, so padding would count as states. "
            f"Save states[{excerpt(mask)} == 1] alone."
        )
    if key := states_key(widths, wanted=True):
        return key
    matrices = [name for name, width in widths.items() if width]
    if any(names.key(name) in (*names.HEAD, "rows", "weight", "weights") for name in matrices):
        raise no_states()
    if len(matrices) > 1:
        listed = ", ".join(map(excerpt, matrices[:8]))
        raise TokenfieldsError(
            f"Of the keys {listed}, nothing tells which is the hidden states. Name it states."
        )
    return matrices[0] if len(widths) == len(matrices) == 1 else None


def no_states() -> TokenfieldsError:
    return TokenfieldsError(
        "This file holds a vocabulary, and no hidden states. Save the states alone, or under the key states."
    )


def checked_states(values: object, width: int) -> NDArray[Any]:
    """Return states as (m, width), from that shape or from (texts, length, width)."""
    array = numeric(values, "hidden states")
    if array.ndim not in (2, 3) or array.shape[-1] != width or array.size < 2 * width:
        raise TokenfieldsError(
            f"The hidden states have shape {array.shape}. They need (n, {width}): two or more states, each "
            "as long as a row."
        )
    states = array.reshape(-1, width)
    check_finite(states, "State")
    return states


def directions(table: Table, states: NDArray[Any], undo: bool = True) -> Directions:
    """Project checked states onto the table's sphere. If `undo`, first undo a norm that they went through."""
    if np.array_equal(states, table.rows):
        raise TokenfieldsError("These are the vocabulary's own rows, and not hidden states.")
    # A padded position is often all zeros. A LayerNorm leaves nothing of any state whose numbers are equal.
    is_head = table.rows.shape[1] == DIMENSION
    usable = np.flatnonzero((states != (states[:, :1] if is_head else 0)).any(axis=1))
    if len(usable) < 2:
        raise TokenfieldsError("Fewer than two of the hidden states have a direction.")
    kept: Floats = states[usable[spread(len(usable), MAX_STATES)]].astype(np.float64)
    words = f"{len(kept):,}" + f" of {len(states):,}" * (len(kept) < len(states)) + " hidden states"
    if is_head:
        undone = _before_the_norm(table, kept) if undo else None
        words += ", read as from " + (
            "before the norm" if undone is None else "after the norm, which was undone"
        )
        kept = kept if undone is None else undone
    if len(usable) < len(states):
        words += f" ({len(states) - len(usable):,} had no direction)"
    kept = kept / np.abs(kept).max(axis=1, keepdims=True)
    return Directions(unit(fold(kept) if is_head else kept), words)


def _before_the_norm(table: Table, states: Floats) -> Floats | None:
    """Undo the table's norm, or return None for its inputs. Refuse the outputs of any other norm."""
    gain = np.ones(DIMENSION) if table.gain is None else table.gain
    shift = np.zeros(DIMENSION) if table.norm_bias is None else table.norm_bias
    undone = AfterNorm(gain, shift, centres=True).undo(states)
    sample = states[spread(len(states), _SAMPLE)]
    sample = sample / np.abs(sample).max()
    # The norm's bias may have been folded into the tokens' biases, and then it only moves the outputs' plane.
    hides_a_shift = table.bias is not None and table.norm_bias is None and bool(gain.all())
    if hides_a_shift and _lie_on_a_moved_plane(sample / gain) and not _are_centred(sample):
        raise _other_norm()
    if undone is None and not _are_centred(sample) and _are_some_norms_output(sample):
        raise _other_norm()
    return undone


def _other_norm() -> TokenfieldsError:
    return TokenfieldsError(
        "These hidden states have been through a LayerNorm whose gain or bias this vocabulary does not have, "
        "so it cannot be undone. Open the head from a file with the keys gain and norm_bias, or give states "
        "from before the norm. If these are the final norm's input, subtract each one's mean."
    )


def _are_centred(states: Floats) -> bool:
    """Many models keep the mean of the norm's input at 0, so that plane is no sign of another norm."""
    return off_centre(states) <= flatness(states)


def _lie_on_a_moved_plane(states: Floats) -> bool:
    """Tell whether the states all have one mean, which is further from 0 than rounding explains."""
    scatter = off_centre(states - states.mean(axis=0))
    return len(states) > 2 and scatter <= flatness(states) and off_centre(states) > 3 * scatter + 1e-3


def _are_some_norms_output(states: Floats) -> bool:
    """Tell whether the states lie exactly in a plane, or roughly on an ellipsoid within one."""
    if len(set(states[:, 0].tolist())) < _ENOUGH_FOR_A_SURFACE or not np.ptp(states, axis=0).all():
        return False
    centred = (states - states.mean(axis=0)).T
    return _equations(centred, 1e-5) == 1 or (
        _equations(centred, 0.02) == 1 and _equations(np.vstack([centred, centred**2]), 0.02) == 2
    )


def _equations(series: Floats, tolerance: float) -> int:
    """Count the series that a constant and the earlier series explain, by Gram–Schmidt."""
    basis = unit(np.ones_like(series[:1]))
    for values in unit(series):
        rest = (values - values @ basis.T @ basis)[None]
        if norm(rest)[0] > tolerance:
            basis = np.vstack([basis, unit(rest)])
    return len(series) + 1 - len(basis)
