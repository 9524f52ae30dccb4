"""Recheck an analysis's proofs from the weights, in float64, with none of the code that found them.

At the unit state x, token i has the logit aᵢ·x + bᵢ, and its *lead* is that less the best other logit.

- `whitened`, `witness`: the lead is positive at a given state: the direction of W·Wᵀ·(aᵢ − mean a),
  or a stored one.
- `mixture`: for convex weights λ over rivals, no lead exceeds ‖aᵢ − Σλⱼaⱼ‖ + bᵢ − Σλⱼbⱼ, which is ≤ 0.
  No rival may be a copy of the token.
- `enclosure`: the states with leads ≥ the (negative) margin form a polytope strictly inside the sphere.
- `copy`: the row equals one of lower id, which takes the tie and is the only one that counts as a rival.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.linalg import helmert
from scipy.spatial import HalfspaceIntersection, QhullError

from tokenfields.geometry.arrays import Bools, Floats, Ints
from tokenfields.head.head import Head
from tokenfields.head.stored import Stored, blocks
from tokenfields.progress import bar

_PROVES = {"whitened": "reachable", "witness": "reachable", "copy": "tied", "none": "undecided"}


def failed_proofs(head: Head, proofs: Mapping[str, Stored], verdicts: Sequence[str]) -> list[int]:
    """List the tokens whose evidence does not prove their verdict and margin. `proofs` is `proofs.npz`."""
    method, margin, first = proofs["methods"][proofs["method"]], proofs["margin"], proofs["first"]
    size = _term_size(head)
    tie = 32 * (head.dimension + 64) * 2.0**-53 * size
    states = dict(zip(proofs["state_ids"].tolist(), proofs["states"], strict=True))
    states = {token: state for token, state in states.items() if state.shape == (head.dimension,)}
    holds = (method == "none") & np.isnan(margin)

    winners = np.flatnonzero((method == "whitened") | (method == "witness"))
    with np.errstate(all="ignore"):
        lead = _witnessed_leads(head, winners, method, proofs["whitener"], states)
    slack = 2 * (head.dimension + 8) * 2.0**-24 * size  # the first stage measures in float32
    holds[winners] = (lead > 0) & np.isclose(lead, margin[winners], rtol=0, atol=slack)

    starts = proofs["certificate_starts"]
    for token, start, stop in zip(proofs["certificate_ids"], starts, starts[1:], strict=False):
        rivals, weights = proofs["rivals"][start:stop], proofs["weights"][start:stop]
        gaps, offsets = _gaps(head, token, rivals)
        # A token ties with its own row everywhere, which says nothing about whether that row wins.
        if (np.linalg.norm(gaps, axis=1) + abs(offsets) <= tie / 4).any():
            holds[token] = False
        elif method[token] == "mixture" and weights.min() >= 0 and abs(weights.sum() - 1) < 1e-12:
            bound = np.linalg.norm(weights @ gaps) + weights @ offsets
            holds[token] = abs(bound - margin[token]) <= tie and margin[token] <= 0
        elif method[token] == "enclosure" and -np.inf < margin[token] < 0:
            basis = helmert(head.dimension) if head.norm == "layernorm" else np.eye(head.dimension)
            inner = basis @ states[token] if token in states else None
            holds[token] = _enclosed(gaps @ basis.T, offsets - margin[token], inner)

    proved = [_PROVES.get(name, "unreachable") for name in method]
    holds &= first == np.arange(head.rows)
    for token in np.flatnonzero(method == "copy").tolist():
        gaps, offsets = _gaps(head, token, first[[token]])
        equal = np.linalg.norm(gaps) + abs(offsets[0]) <= tie and margin[token] == 0
        holds[token] = equal and first[token] < token and method[first[token]] != "copy"
        if proved[first[token]] == "unreachable":
            proved[token] = "unreachable"
    return [token for token, verdict in enumerate(verdicts) if not holds[token] or verdict != proved[token]]


def float32_rounding(head: Head) -> float:
    """Return how far, in logits, the model's own arithmetic can move a lead."""
    return float(2 * (head.dimension + 4) * 2.0**-24 * (_term_size(head) or head.beta))


def _term_size(head: Head) -> float:
    return max(_logit_map(head, block)[2] for block in head.blocks())


def _gaps(head: Head, token: int, rivals: Ints) -> tuple[Floats, Floats]:
    rows, bias, _ = _logit_map(head, np.append(rivals, token).astype(np.intp))
    return rows[-1] - rows[:-1], bias[-1] - bias[:-1]


def _witnessed_leads(
    head: Head, tokens: Ints, method: Stored, whitener: Floats, states: Mapping[int, Floats]
) -> Floats:
    """Return each token's lead at its witness, or NaN if it has none."""
    mean = sum(_logit_map(head, block)[0].sum(axis=0) for block in head.blocks()) / head.rows
    leads = np.empty(len(tokens))
    with bar("Checking witnesses", len(tokens)) as show:
        for block in blocks(len(tokens), max(head.dimension, 1024)):
            tried = _logit_map(head, tokens[block])[0] - mean
            tried = tried @ whitener @ whitener.T if len(whitener) == head.dimension else tried * np.nan
            for index in np.flatnonzero(method[tokens[block]] == "witness"):
                tried[index] = states.get(tokens[block][index], np.nan)
            leads[block] = _leads(head, tokens[block], tried, method == "copy")
            show(block.stop)
    return leads


def _logit_map(head: Head, ids: slice | Ints) -> tuple[Floats, Floats, float]:
    """Compute a and b from the stored tensors, and the size of the terms that went into them."""
    rows = head.unfolded(ids) * head.logit_scale
    shift = np.zeros(head.dimension) if head.norm_bias is None else head.norm_bias
    own = np.zeros(len(rows)) if head.head_bias is None else head.head_bias[ids] * head.logit_scale
    slopes = rows * (np.sqrt(head.dimension) * (1.0 if head.gain is None else head.gain))
    size = float((np.linalg.norm(slopes, axis=1) + abs(rows) @ abs(shift) + abs(own)).max())
    if head.norm == "layernorm":
        slopes -= slopes.mean(axis=1, keepdims=True)
    return slopes, rows @ shift + own, size


def _leads(head: Head, tokens: Ints, states: Floats, is_copy: Bools) -> Floats:
    if head.norm == "layernorm":
        states = states - states.mean(axis=1, keepdims=True)
    states = states / np.linalg.norm(states, axis=1, keepdims=True)
    own, best = np.zeros(len(tokens)), np.full(len(tokens), -np.inf)
    for block in blocks(head.rows, max(head.dimension, len(tokens))):
        rows, bias, _ = _logit_map(head, block)
        logits = states @ rows.T
        logits += np.where(is_copy[block], -np.inf, bias)
        here = np.flatnonzero((tokens >= block.start) & (tokens < block.stop))
        own[here] = logits[here, tokens[here] - block.start]
        logits[here, tokens[here] - block.start] = -np.inf
        best = np.maximum(best, logits.max(axis=1))
    return np.asarray(own - best)


def _enclosed(gaps: Floats, offsets: Floats, inner: Floats | None) -> bool:
    """Whether every corner of {x : gaps @ x + offsets ≥ 0} is inside the unit sphere."""
    sides, k = np.column_stack([gaps, offsets]), gaps.shape[1]
    try:
        if inner is None:  # a simplex: (x, 1) is a non-negative sum of the inverse's columns
            inverse = np.linalg.inv(sides)
            sound = abs(inverse @ sides - np.eye(k + 1)).max() < 1e-6
            return bool(sound and (np.linalg.norm(inverse[:-1], axis=0) < inverse[-1]).all())
        box = np.column_stack([np.vstack([np.eye(k), -np.eye(k)]), np.full(2 * k, 2.0)])
        corners = HalfspaceIntersection(-np.vstack([sides / abs(sides).max(), box]), inner).intersections
        return bool(np.linalg.norm(corners, axis=1).max() < 1)
    except (np.linalg.LinAlgError, QhullError, ValueError):
        return False
