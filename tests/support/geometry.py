"""Inputs and brute-force answers for geometry tests. Core NumPy only, so that they run in Pyodide too."""

import itertools
import math
import random

import numpy as np

CUBE = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))
OCTAHEDRON = np.vstack([np.eye(3), -np.eye(3)])


def gaussian(seed, *shape):
    source = random.Random(seed)
    return np.array([source.gauss(0, 1) for _ in range(math.prod(shape))]).reshape(shape)


def lengths(vectors):
    return np.sqrt((vectors**2).sum(axis=-1))


def directions(seed, count):
    vectors = gaussian(seed, count, 3)
    return vectors / lengths(vectors)[:, None]


def cloud(seed, count, sigma):
    return directions(seed, count) * np.exp(sigma * gaussian(seed + 1, count, 1))


def rotation(seed):
    first, other = directions(seed, 2)
    second = np.cross(first, other)
    second /= lengths(second)
    return np.array([first, second, np.cross(first, second)])


def grid(rings):
    """States at the middles of equal-area tiles of the sphere, in a general orientation."""
    z, turn = np.meshgrid((np.arange(rings) + 0.5) * 2 / rings - 1, np.arange(2 * rings) + 0.5)
    z, turn = z.ravel(), turn.ravel() * np.pi / rings + 1e3 * z.ravel()
    return np.stack(
        [np.sqrt(1 - z * z) * np.cos(turn), np.sqrt(1 - z * z) * np.sin(turn), z], axis=1
    ) @ rotation(99)


def sampled_shares(points, bias, states):
    counts = np.zeros(len(points))
    for block in np.array_split(states, 1 + len(states) * len(points) // 1_000_000):
        counts += np.bincount((block @ points.T + bias).argmax(axis=1), minlength=len(points))
    return counts / len(states)


def check_diagram(diagram, points, bias=None):
    """What must hold of every diagram, whatever the input."""
    borders = diagram.borders
    assert diagram.area.min() >= 0
    assert abs(diagram.area.sum() - 1) < 1e-10
    if not len(borders):
        assert diagram.reachable.sum() == 1
        return
    assert diagram.reachable[borders.left].all()
    assert diagram.reachable[borders.right].all()
    assert np.abs(borders.at(borders.sweep) - borders.end).max() < 1e-7

    # Along a border its two tokens tie for first place.
    size = np.abs(points).max()
    scores = borders.at(borders.sweep / 2) @ points.T + (0 if bias is None else bias)
    for side in (borders.left, borders.right):
        assert (scores.max(axis=1) - scores[np.arange(len(borders)), side]).max() <= 1e-10 * size

    # Outlines close, and enclose the stated areas.
    starts, ends = np.vstack([borders.start, borders.end]), np.vstack([borders.end, borders.start])
    assert np.abs(starts[borders.successors] - ends).max() < 1e-5
    gap = borders.enclosed(len(points)) - diagram.area
    assert np.abs(gap - np.rint(gap)).max() < 1e-9
