"""Recognise hidden states that have already been through the final norm, and undo it.

transformers' `last_hidden_state` is such a state, and applying the gain twice would spoil every figure.
"""

import math
from dataclasses import dataclass

import numpy as np

from tokenfields.geometry.arrays import Floats, norm
from tokenfields.head.stored import Stored, spread, widen

#: The relative rounding that states may have been through: none, float32, float16 and bfloat16.
_ROUNDINGS = (0.0, 2.0**-23, 2.0**-10, 2.0**-7)
#: How far the norm's epsilon and rounding may leave a state from the unit sphere.
_SLACK = 0.02
_ENOUGH = 8
#: How far bfloat16 may leave states from a plane, as a share of their spread.
_FLAT = 0.03


@dataclass(frozen=True, eq=False)
class AfterNorm:
    """The norm gives `gain * x + shift`, where x has length √d, and mean 0 if it `centres`.

    A coordinate is *lost* if its gain is zero, or so small that rounding leaves only its shift.
    """

    gain: Floats
    shift: Floats
    centres: bool

    def undo(self, states: Stored) -> Floats | None:
        """Return inputs that the norm maps to these states, or None unless they are plainly its output."""
        sample = widen(states[spread(len(states), 256)])
        sample = sample[sample.any(axis=1)]  # a padded position is often all zeros
        if not len(sample):
            return None
        for rounding in _ROUNDINGS:
            lost = abs(self.gain) <= rounding * (4 * abs(self.shift) + 1e-3)
            if not lost.all() and self._is_output(sample, lost, rounding):
                # Far from the origin, so that the norm's epsilon does not shrink them a second time.
                return 1e6 * self._on_sphere(self._undone(widen(states), lost), lost)
        return None

    def _undone(self, states: Floats, lost: Stored) -> Floats:
        """Recover x / √d. Its lost coordinates get the smallest values that keep a centred mean at 0."""
        points: Floats = (states - self.shift) / np.where(lost, math.inf, self.gain) / math.sqrt(len(lost))
        if self.centres and lost.any():
            points[:, lost] = -points.sum(axis=1, keepdims=True) / lost.sum()
        return points

    def _is_free(self, lost: Stored) -> bool:
        """Whether the lost coordinates can hold a part of a state's length that cannot be recovered."""
        return int(lost.sum()) > self.centres

    def _is_output(self, sample: Floats, lost: Stored, rounding: float) -> bool:
        with np.errstate(over="ignore"):
            radii = norm(self._undone(sample, lost))
        gap = abs(radii - 1).max()
        if lost.any():
            reach = abs(self.gain) * math.sqrt(len(lost)) + max(rounding, 2.0**-23) * abs(self.shift)
            if not (abs(sample - self.shift) <= reach)[:, lost].all():
                return False
            # A coordinate that never leaves its shift is the evidence. The radii only have to allow it.
            return bool(0.25 <= radii.max() <= 1 + _SLACK)
        if radii.max() <= 1 + _SLACK and self._is_shortened_output(sample, lost, rounding):
            return True
        given = norm(sample) / math.sqrt(len(lost))
        # The fewer the states, the nearer they must lie to the sphere to rule out chance.
        near = 1e-3 if len(sample) >= _ENOUGH else 1e-4 if len(sample) > 1 else 1e-5
        if gap <= near:
            return bool(abs(given - 1).max() > 4 * gap + 1e-6)
        # In many dimensions any states have much the same length, so undoing must make them more alike.
        return bool(
            len(sample) >= _ENOUGH and gap <= _SLACK and 4 * np.ptp(radii) < np.ptp(given) / given.mean()
        )

    def _is_shortened_output(self, sample: Floats, lost: Stored, rounding: float) -> bool:
        """Recognise outputs that the norm's epsilon left well inside the sphere, as it does small inputs."""
        points = self._undone(sample, lost)
        if self.centres:
            # Epsilon cannot move an output off the plane of mean 0.
            off = off_centre(points)
            if off <= flatness(points):
                return off_centre(sample) > 8 * off + 1e-6
            # Rounding blurs that plane the more, the closer together the states are.
            blur = rounding * abs(sample / self.gain).sum(axis=1) / math.sqrt(len(lost))
            is_blurred = off <= 8 * flatness(points) and (abs(points.sum(axis=1)) <= blur).all()
            return bool(is_blurred and off_centre(sample) > 8 * off)
        # An RMSNorm has no such plane, but its outputs crowd up to the sphere, and undoing tightens them.
        radii, given = np.sort(norm(points)), np.sort(norm(sample))
        if len(sample) < 4 * _ENOUGH or radii[len(radii) // 2] < 0.85:
            return False
        return bool(2 * (1 - radii[len(radii) // 2] / radii[-1]) < 1 - given[len(given) // 2] / given[-1])

    def _on_sphere(self, points: Floats, lost: Stored) -> Floats:
        """Put the missing length into the lost coordinates, which no logit sees."""
        if self._is_free(lost):
            way = np.array([1.0, -1.0]) / math.sqrt(2) if self.centres else np.ones(1)
            missing = np.sqrt(np.maximum(1 - norm(points) ** 2, 0))
            points[:, np.flatnonzero(lost)[: len(way)]] += missing[:, None] * way
        if self.centres:
            points -= points.mean(axis=1, keepdims=True)
        lengths = norm(points)
        points /= np.where(lengths > 0, lengths, 1.0)[:, None]
        return points


def off_centre(states: Floats) -> float:
    """Measure how far states lie from the plane of mean 0, as a share of their spread."""
    extent = float(norm(states - states.mean(axis=0)).max())
    return float(abs(states.sum(axis=1)).max()) / extent if extent else math.inf


def flatness(states: Floats) -> float:
    """Return the `off_centre` below which so many different states do not lie on one plane by chance."""
    return _FLAT if len(set(states[:, 0].tolist())) >= _ENOUGH else 1e-6
