"""Compare a folded head with the model's own output, and say what to change if they differ."""

import itertools
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tokenfields.errors import Message, TokenfieldsError
from tokenfields.geometry.arrays import Floats, Ints, norm
from tokenfields.head.head import Head, Norm, log_softmax
from tokenfields.head.stored import Singles, Stored, spread
from tokenfields.models.sources.layout import Layout

PROBES = 8
#: The most that a log-probability may differ at one of the model's own states.
_AGREEMENT = 0.01
#: The most that it may differ at a probe, as a share of the largest logit there. float32 needs about 1e-6.
_PROBE_AGREEMENT = 1e-4
_SINGLE = 2.0**-23
_NORMS: tuple[Norm, ...] = ("layernorm", "rmsnorm")


class Observed(NamedTuple):
    """States from before the final norm, and the model's logits at them."""

    states: Stored
    logits: Stored


def probes(head: Head, width: int, is_float16: bool) -> Singles:
    """Return states at which a wrong description shows, as it may not at the few that a short text gives.

    Some have a large mean, which only a LayerNorm removes. Others point along rows, where logits are large
    enough for a soft cap to bite. All are so long that the norm's epsilon plays no part, though in float16
    their squares must not overflow.
    """
    states = np.random.default_rng(0).standard_normal((PROBES, width))
    states[:2] += [[1.0], [-2.0]]
    if width == head.dimension:
        rows = head.fold(spread(head.rows, PROBES // 2))
        states[-len(rows) :] += 4 * np.sqrt(width) * rows / np.maximum(norm(rows), 1e-30)[:, None]
    return (states * (128 / abs(states).max() if is_float16 else 1e6)).astype(np.float32)


def check_agreement(
    head: Head, layout: Layout, probed: Observed, real: Observed, rounding: float, otherwise: Message
) -> None:
    """Raise `TokenfieldsError` unless the head gives the model's log-probabilities.

    `rounding` is the machine epsilon of the arithmetic that gave the model's logits. `otherwise` is the
    advice for when no usual setting mends the head.
    """
    theirs = probed.logits.shape[-1], probed.states.shape[-1]
    if theirs != (head.rows, head.dimension):
        advice = Message(
            "The model has {theirs[0]:,} logits from {theirs[1]:,} dimensions, and the head has {ours[0]:,} "
            "from {ours[1]:,}. Check {head_tensor} and {projection_tensor}.",
            theirs=theirs,
            ours=(head.rows, head.dimension),
        )
    else:
        both = _predict(head, np.concatenate([probed.states, real.states]), rounding)
        at_probes, at_real = both.part(slice(PROBES)), both.part(slice(PROBES, None))
        if not at_probes.agrees(head, probed.logits):
            advice = _advice(head, layout, probed, rounding) or otherwise
        elif not at_real.agrees(head, real.logits, _AGREEMENT):
            advice = Message(
                "They agree at long states, so check {epsilon}, read as {now:g}.", now=head.epsilon
            )
        else:
            return
    raise TokenfieldsError(
        Message(
            "The head as it was read differs from the model's own output, so no result would hold. {advice}",
            advice=advice,
        )
    )


class _Prediction(NamedTuple):
    """The head's logits before any soft cap, and how far half precision may move each. None in float32."""

    plain: Floats
    slack: Floats | None

    def part(self, states: slice) -> "_Prediction":
        return _Prediction(self.plain[states], None if self.slack is None else self.slack[states])

    def times(self, scale: float) -> "_Prediction":
        return _Prediction(scale * self.plain, None if self.slack is None else scale * self.slack)

    def agrees(self, head: Head, logits: Stored, within: float | None = None) -> bool:
        ours = head.cap(self.plain)
        allowed = within or _PROBE_AGREEMENT * np.maximum(abs(self.plain), abs(logits)).max(1, keepdims=True)
        if self.slack is None:
            return bool((abs(log_softmax(ours) - log_softmax(logits)) <= allowed).all())
        return bool((abs(ours - logits) <= allowed + self.slack).all())


def _predict(head: Head, hidden: Stored, rounding: float) -> _Prediction:
    """Predict the logits. The gain goes into the few states, so that the rows need not be folded.

    In half precision a logit is rounded up to five times, each time by at most half of `rounding`. The terms
    of its sum are rounded too, but independently, so their errors add up as a root of summed squares.
    """
    states = head.normalise(hidden) * (1.0 if head.gain is None else head.gain)
    shift = 0.0 if head.norm_bias is None else head.norm_bias / np.sqrt(head.dimension)
    plain, squares = np.zeros((2, len(states), head.rows))
    for block in head.blocks():
        rows = head.unfolded(block)
        plain[:, block] = states @ rows.T
        if rounding > _SINGLE:
            squares[:, block] = (states**2 + shift**2) @ (rows**2).T
    plain = head.beta * (plain + head.bias)
    if rounding <= _SINGLE:
        return _Prediction(plain, None)
    terms = head.beta * np.sqrt(squares + head.bias**2)
    return _Prediction(plain, rounding * (2.5 * abs(plain) + 4 * terms))


def _advice(head: Head, layout: Layout, probed: Observed, rounding: float) -> Message | None:
    """Search the usual settings for some under which the head does agree, and advise them."""
    ids = spread(head.rows, 2048)
    states, logits = probed.states, probed.logits[:, ids]
    now, digits = layout.gain_offset or 0.0, 6 if rounding <= _SINGLE else 3
    offsets = [now] if head.gain is None else list(dict.fromkeys([now, 0.0, 1.0]))
    for kind, offset in itertools.product(sorted(_NORMS, key=lambda kind: kind != head.norm), offsets):
        gain = None if head.gain is None else head.gain - now + offset
        other = replace(_some_rows(head, ids), norm=kind, gain=gain, logit_scale=1.0, softcap=None)
        predicted = _predict(other, states, rounding)
        for scale, cap in _scales_and_caps(head, predicted.plain, logits.astype(np.float64), digits):
            if predicted.times(scale).agrees(replace(other, softcap=cap), logits):
                settings = (
                    (f"{{norm}} to {kind}", kind != head.norm),
                    (f"{{gain_offset}} to {offset:g}", offset != now),
                    (f"{{logit_scale}} to {scale:.6g}", scale != head.logit_scale),
                    (f"{{softcap}} to {cap or 1e30:.6g}", cap != head.softcap),
                )
                if changes := [setting for setting, differs in settings if differs]:
                    return Message(f"They agree if you set {' and '.join(changes)}.")
    return None


def _some_rows(head: Head, ids: Ints) -> Head:
    return replace(
        head, weight=head.weight[ids], head_bias=None if head.head_bias is None else head.head_bias[ids]
    )


def _scales_and_caps(
    head: Head, plain: Floats, logits: Floats, digits: int
) -> list[tuple[float, float | None]]:
    """List the pairs worth trying, with the head's own first. A scale is fitted to so many `digits`."""

    def fitted(cap: float | None) -> tuple[float, float]:
        """Return the best scale under this cap, and how badly it fits."""
        uncapped = logits if cap is None else cap * np.arctanh(np.clip(logits / cap, -1 + 1e-9, 1 - 1e-9))
        weights = 1.0 if cap is None else np.maximum(1 - (logits / cap) ** 2, 0) ** 2
        scale = float((weights * plain * uncapped).sum() / max((weights * plain**2).sum(), 1e-300))
        misfit = (scale * plain if cap is None else cap * np.tanh(scale * plain / cap)) - logits
        return float(f"{scale:.{digits}g}"), float(abs(misfit).max())

    # Published caps are whole numbers.
    best = min(map(float, range(1, 101)), key=lambda cap: fitted(cap)[1])
    caps = [head.softcap, None, best]
    return [(scale, cap) for cap in caps for scale in (head.logit_scale, 1.0, fitted(cap)[0]) if scale > 0]
