"""Exact slices: great 2-spheres of hidden states, on which every logit is linear in three coordinates."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tokenfields.geometry.arrays import Floats, norm, unit
from tokenfields.geometry.fold import lift
from tokenfields.head.borders import nearest_borders
from tokenfields.head.head import Head
from tokenfields.head.points import Points


@dataclass(frozen=True, eq=False)
class Cut:
    """A slice in full precision, before it is packed."""

    name: str
    title: str
    prompts: tuple[str, ...]
    basis: Floats
    """The rows of this (3, d) array are orthonormal, and the slice's point x is the state `x @ basis`."""
    states: Floats
    """Each prompt's state on the slice, (len(prompts), 3). The norm leaves it just inside the sphere."""

    def rows(self, head: Head) -> Floats:
        """Return each token's three coordinates, and its bias if the head has one: (n, 3) or (n, 4)."""
        rows = np.concatenate([head.fold(block) @ self.basis.T for block in head.blocks()])
        return np.column_stack([rows, head.bias]) if head.bias.any() else rows


def whole_sphere(head: Head, prompts: Sequence[str], states: Floats) -> Cut:
    """Return a head's whole sphere, which must be a 2-sphere, in the axes that a file of its rows gets."""
    basis = lift(np.eye(3)) if head.norm == "layernorm" else np.eye(3)
    return Cut("sphere", "Its whole sphere", tuple(prompts), basis, states @ basis.T)


def through_states(points: Points, prompts: Sequence[str], states: Floats, title: str) -> Cut:
    """Slice through up to three normalised states, (n, d). With fewer, the first one's borders fill in."""
    reduced = points.reduce(states)
    directions = unit(reduced)
    basis = orthonormal([directions.sum(axis=0), *directions, *_border_normals(points, directions[0])])
    return Cut("prompts", title, tuple(prompts), points.lift(basis), reduced @ basis.T)


def through_borders(points: Points, prompt: str, state: Floats, title: str) -> Cut:
    """Slice through a normalised state, (d,), and the nearest points of its two nearest borders."""
    reduced = points.reduce(state[None])
    direction = unit(reduced)[0]
    basis = orthonormal([direction, *_border_normals(points, direction)])
    return Cut("borders", title, (prompt,), points.lift(basis), reduced @ basis.T)


def _border_normals(points: Points, state: Floats) -> Floats:
    winner, rivals, *_ = next(nearest_borders(points, state[None], 2))
    return -points.gaps(winner, rivals)[0]


def orthonormal(vectors: Sequence[Floats]) -> Floats:
    """Run Gram–Schmidt on the first three independent vectors, adding axes if there are too few."""
    basis = np.zeros((0, len(vectors[0])))
    for vector in unit(np.vstack([vectors, np.eye(3, len(vectors[0]))])):
        rest = vector[None]
        for _ in range(2):  # twice is enough
            rest = rest - rest @ basis.T @ basis
        if len(basis) < 3 and norm(rest)[0] > 1e-9:
            basis = np.vstack([basis, unit(rest)])
    return basis
