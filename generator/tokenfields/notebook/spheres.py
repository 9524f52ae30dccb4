"""From a head and hidden states in memory to a vocabulary that the page can open."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokenfields.api import FoldedRows, fold
from tokenfields.errors import TokenfieldsError
from tokenfields.explorer.files.library import bundled_letters
from tokenfields.explorer.files.naming import own_name
from tokenfields.explorer.files.opening import Opened, open_to_show, with_states
from tokenfields.formats.settings import checked
from tokenfields.formats.source import Source, numbered
from tokenfields.geometry.fold import DIMENSION, RADIUS, lift
from tokenfields.geometry.sphere import to_degrees
from tokenfields.geometry.vocabulary import Vocabulary
from tokenfields.head.head import Head
from tokenfields.tables import Table, from_arrays
from tokenfields.tables.states import checked_states
from tokenfields.tables.table import checked_labels, numeric

_TITLE = "Your head"


def open_sphere(given: Any, states: Any, labels: Iterable[object] | None, beta: float | None) -> Opened:
    """Open a head on its own sharpness, facing the states, with the probe on the last of them."""
    if isinstance(given, Vocabulary):
        given = getattr(given, "head", given)  # what `fold` makes of a loaded head remembers it
    hidden = None if states is None else _flattened(states)
    if isinstance(given, Head):
        opened = _open_head(given, hidden, labels)
    elif isinstance(given, Vocabulary):
        opened = _open_points(given, hidden, labels)
    else:
        opened = _open_rows(_table(given), hidden, labels)
    sharpness = {} if beta is None else {"beta": checked("beta", beta)}
    return opened._replace(settings=opened.settings | _facing(opened.source) | sharpness)


def _open_head(head: Head, states: NDArray[Any] | None, labels: Iterable[object] | None) -> Opened:
    axes = math.sqrt(head.dimension) * (lift(np.eye(3)) if head.norm == "layernorm" else np.eye(3))
    source = replace(_source(fold(head), labels, f"d = {head.dimension}"), axes=axes)
    source.defaults["beta"] = checked("beta", head.beta, called="The head's sharpness")
    if states is not None:
        states = checked_states(states, head.dimension)
        # A table's states are taken back through a LayerNorm, but it knows of no other norm.
        if head.norm == "rmsnorm" and (undone := head.before_the_norm(states)) is not None:
            states = undone
    return _opened(source, Table(head.unfolded(), gain=head.gain, norm_bias=head.norm_bias), states)


def _open_points(points: Vocabulary, states: NDArray[Any] | None, labels: Iterable[object] | None) -> Opened:
    """Open folded points. They are a head with d = 4 if their rows or their states had 4 numbers."""
    source = _source(points, labels, "points in 3-D")
    width = 3 if states is None else states.shape[-1]
    if isinstance(points, FoldedRows) or width == DIMENSION:
        source.defaults["beta"] = RADIUS
    if states is None or width != DIMENSION:
        return _opened(source, Table(points.raw), None if states is None else checked_states(states, 3))
    return _opened(source, Table(lift(points.raw)), checked_states(states, DIMENSION))


def _open_rows(table: Table, states: NDArray[Any] | None, labels: Iterable[object] | None) -> Opened:
    count, width = table.rows.shape
    if states is not None:
        table = replace(table, states=checked_states(states, width))
    if labels is not None:
        table = replace(table, labels=checked_labels(labels, count))
    return open_to_show(table, _TITLE, bundled_letters())


def _table(given: Any) -> Table:
    if isinstance(given, str) or hasattr(given, "__fspath__") or hasattr(given, "named_modules"):
        raise TokenfieldsError(
            "show takes a head or an explanation. Pass tokenfields.load_head(model), "
            "tokenfields.read_file(path) or tokenfields.explain(model, text)."
        )
    rows = given.rows if isinstance(given, Table) else _array(given, "rows")
    if rows.ndim == 2 and min(rows.shape) > DIMENSION:
        raise TokenfieldsError(
            f"These rows have {rows.shape[1]:,} numbers, and a whole sphere can be drawn only for 3 or 4. "
            "At any width, tokenfields.explain(model, text) draws a slice at each token."
        )
    return given if isinstance(given, Table) else from_arrays(rows)


def _source(points: Vocabulary, labels: Iterable[object] | None, kind: str) -> Source:
    count = len(points)
    table = from_arrays(points.raw, labels=labels)
    bias = points.bias if points.bias.any() else None
    understood = f"{count:,} token{'s' * (count != 1)}, {kind}"
    return Source(_TITLE, understood, table.rows, table.labels or numbered(count), bias=bias, cap=points.cap)


def _opened(source: Source, norm: Table, states: NDArray[Any] | None) -> Opened:
    if states is None:
        return Opened(source, source.pack(), {"vocab": own_name(source)} | source.defaults)
    opened = with_states(source, norm, states)
    return opened._replace(settings=source.defaults | opened.settings)


def _facing(source: Source | None) -> dict[str, Any]:
    if source is None or source.states is None:
        return {}
    view, probe = to_degrees(np.array([source.states.mean(axis=0), source.states[-1]]))
    return {"view": view.round().tolist(), "probe": probe.round(7).tolist()}


def _flattened(states: Any) -> NDArray[Any]:
    if isinstance(states, tuple) and any(getattr(layer, "ndim", 0) == 3 for layer in states):
        raise TokenfieldsError(
            "These look like the hidden states of every layer. Give one array: the final norm's input."
        )
    array = np.atleast_1d(_array(states, "hidden states"))
    return array.reshape(math.prod(array.shape[:-1]), array.shape[-1])


def _array(values: Any, name: str) -> NDArray[Any]:
    # A torch tensor may need a gradient, lie on another device, or be of a type that NumPy lacks.
    return numeric(values.detach().cpu().double() if hasattr(values, "detach") else values, name)
