"""Check the hidden states that come with a vocabulary, and project them onto its sphere."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokenfields.errors import TokenfieldsError
from tokenfields.geometry.arrays import Floats, unit
from tokenfields.geometry.fold import DIMENSION, fold
from tokenfields.head.after_norm import AfterNorm
from tokenfields.head.stored import spread
from tokenfields.tables import names
from tokenfields.tables.limits import MAX_STATES
from tokenfields.tables.table import Table, check_finite, numeric


def states_key(widths: Mapping[str, int | None]) -> str | None:
    """Find the states among a file's entries, each given with the length of its innermost rows, if any.

    A file's only matrix is its rows, whatever it is called, and a wide model's states are left unread.
    """
    found = [name for name, width in widths.items() if names.key(name) in names.STATES and width in (3, 4)]
    others = [name for name in widths if name not in found]
    has_columns = {"x", "y", "z"} <= set(map(names.normal, others))
    if not found or not (has_columns or any(widths[name] for name in others)):
        return None
    if len(found) > 1:
        raise TokenfieldsError(
            f"The keys {', '.join(found)} could each be the hidden states. Keep one of them."
        )
    return found[0]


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


def directions(table: Table, states: NDArray[Any]) -> tuple[Floats, str]:
    """Return checked states as unit vectors on the table's sphere, with words that say how they were read."""
    # A padded position is often all zeros. A LayerNorm leaves nothing of any state whose numbers are equal.
    is_head = table.rows.shape[1] == DIMENSION
    usable = np.flatnonzero((states != (states[:, :1] if is_head else 0)).any(axis=1))
    if len(usable) < 2:
        raise TokenfieldsError("Fewer than two of the hidden states have a direction.")
    kept: Floats = states[usable[spread(len(usable), MAX_STATES)]].astype(np.float64)
    words = f"{len(kept):,}" + f" of {len(states):,}" * (len(kept) < len(states)) + " hidden states"
    if is_head:
        gain = np.ones(DIMENSION) if table.gain is None else table.gain
        shift = np.zeros(DIMENSION) if table.norm_bias is None else table.norm_bias
        undone = AfterNorm(gain, shift, centres=True).undo(kept)
        words += ", read as from " + (
            "before the norm" if undone is None else "after the norm, which was undone"
        )
        kept = kept if undone is None else undone
    if len(usable) < len(states):
        words += f" ({len(states) - len(usable):,} had no direction)"
    kept = kept / np.abs(kept).max(axis=1, keepdims=True)
    return unit(fold(kept) if is_head else kept), words
