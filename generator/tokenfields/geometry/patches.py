"""Patches of the sphere, and which tokens can matter in each.

A token is ruled out of a patch when a rival beats it all over the cap around that patch. This narrows
large vocabularies down to a few tokens at a time, without ever dropping a true winner.
"""

from collections.abc import Iterator

import numpy as np

from tokenfields.geometry.arrays import Floats, Ints, dot, norm, ranges, run_starts, unit

_QUARTERS = np.array([[-1.0, -1.0], [-1.0, 1.0], [1.0, -1.0], [1.0, 1.0]])
_FEW = 6  # a patch with no more contenders than this is not split
_ROUNDED_UP = 1 + 1e-15
_DEEPEST = 10
_BATCH = 30_000  # pairs of a patch and a token handled at once


def best_lead(difference: Floats, along: Floats, cos_radius: Floats | float) -> Floats:
    """The largest value of difference · x over a cap, given difference · centre as `along`."""
    squared = dot(difference, difference)
    length = np.sqrt(squared)
    across = np.sqrt(
        np.maximum(squared * _ROUNDED_UP - along * along, 0) * np.maximum(1 - cos_radius * cos_radius, 0)
    )
    return np.where(along >= length * cos_radius, length, along * cos_radius + across)


def nearby_blocks(states: Floats, tokens: int) -> list[Ints]:
    """Split states into groups that lie close together, sized for a dense product with `tokens` tokens."""
    if len(states) * tokens <= 150_000:
        return [np.arange(len(states))]
    side = int(np.clip(np.sqrt(len(states) * min(tokens, 400) / 200_000), 2, 10))
    major = np.abs(states).argmax(axis=1)
    rows = np.arange(len(states))
    depth = states[rows, major]
    tile = 2 * major + (depth < 0)
    for turn in (1, 2):
        angle = np.arctan(states[rows, (major + turn) % 3] / np.abs(depth))
        tile = tile * side + np.clip(((angle / np.pi * 2 + 0.5) * side).astype(np.intp), 0, side - 1)
    order = tile.astype(np.uint16).argsort(kind="stable")
    return np.split(order, run_starts(tile[order]).nonzero()[0][1:])


def best_leads(points: Floats, bias: Floats, states: Floats) -> tuple[int, Floats]:
    """Find the leader at the states' centre, and the most that each token can lead it by at any of them."""
    centre = unit(states.sum(axis=0)[None])[0]
    along = points @ centre
    leader = int((along + bias).argmax())
    cos_radius = float((states @ centre).min()) if centre.any() else -1.0
    difference = points - points[leader]
    return leader, best_lead(difference, difference @ centre, cos_radius - 1e-12) + bias - bias[leader]


def contenders(points: Floats, bias: Floats, states: Floats, slack: float) -> Ints:
    """The tokens that may come within `slack` of the best score at any of the states."""
    return np.flatnonzero(best_leads(points, bias, states)[1] >= -slack)


def local_contenders(points: Floats, bias: Floats, tolerance: float) -> Iterator[tuple[Ints, Ints]]:
    """Cover the sphere with patches, each listing every token that can win in it.

    Yields batches of (patch, token) pairs sorted by patch. The patches are the leaves of a quadtree on
    each face of a cube, held as (face, u, v).
    """
    tokens = np.arange(len(points))
    faces = np.column_stack((np.arange(6.0), np.zeros((6, 2))))
    pending = [(0, faces, np.zeros(6, dtype=np.intp), np.full(6, len(tokens)), tokens)]
    while pending:
        depth, patches, starts, counts, tokens = pending.pop()
        if len(patches) > 1 and counts.sum() > _BATCH:
            half = len(patches) // 2
            for part in (slice(None, half), slice(half, None)):
                pending.append((depth, patches[part], starts[part], counts[part], tokens))
            continue
        patch, index = ranges(starts, counts)
        token = tokens[index]
        centres, cos_radius = _caps(patches, 0.5**depth)
        # The runner-up rules out its own near-duplicates, which a distant leader cannot.
        for place in range(2 if depth > 1 else 1):
            keep = _unbeaten(points[token], bias[token], patch, centres, cos_radius, place) >= -tolerance
            patch, token = patch[keep], token[keep]
        counts = np.bincount(patch, minlength=len(patches))
        split = (counts > _FEW) & (depth < _DEEPEST)
        yield patch[~split[patch]], token[~split[patch]]
        if split.any():
            children = patches[split].repeat(4, axis=0)
            children[:, 1:] += np.tile(_QUARTERS, (int(split.sum()), 1)) * 0.5 ** (depth + 1)
            starts = counts.cumsum() - counts
            pending.append((depth + 1, children, starts[split].repeat(4), counts[split].repeat(4), token))


def _unbeaten(
    points: Floats, bias: Floats, patch: Ints, centres: Floats, cos_radius: Floats, place: int
) -> Floats:
    """Return each token's best lead in its patch over the token that ranks `place` at the patch's centre."""
    centre = centres.take(patch, axis=0)
    score = dot(points, centre) + bias
    starts = run_starts(patch).nonzero()[0]
    for _ in range(place + 1):
        best = (score == np.maximum.reduceat(score, starts)[patch]).nonzero()[0]
        rival = best[run_starts(patch[best])]
        score[rival] = -np.inf
    rival = rival[patch]
    difference = points - points.take(rival, axis=0)
    lead: Floats = best_lead(difference, dot(difference, centre), cos_radius[patch]) + bias - bias[rival]
    return lead


def _caps(patches: Floats, half_width: float) -> tuple[Floats, Floats]:
    """Each patch's centre, and the cosine of an angle that reaches all of it."""
    face = patches[:, 0].astype(np.intp)
    u, v = patches[:, 1], patches[:, 2]
    local = unit(np.column_stack((np.where(face < 3, 1.0, -1.0), u, v)))
    centres = np.take_along_axis(local, (np.arange(3) - face[:, None]) % 3, axis=1)
    corner_u, corner_v = (patches[:, k + 1, None] + half_width * _QUARTERS[:, k] for k in range(2))
    along = np.abs(local[:, :1]) + local[:, 1:2] * corner_u + local[:, 2:] * corner_v
    return centres, (along / np.sqrt(1 + corner_u**2 + corner_v**2)).min(axis=1) - 1e-12


def global_contenders(points: Floats, bias: Floats, slack: float) -> Ints:
    """Drop the tokens whose best score anywhere is `slack` below a floor that the leaders keep everywhere."""
    if len(points) < 2000:
        return np.arange(len(points))
    centred = points - points.mean(axis=0)
    reach = norm(centred)
    leaders = np.argpartition(-(reach + bias), 300)[:300]
    result: Ints = (reach + bias >= floor_of(centred[leaders], bias[leaders], 8) - slack).nonzero()[0]
    return result


def floor_of(points: Floats, bias: Floats, side: int) -> float:
    """Return a score that some token reaches at every state. More patches along a `side` bring it closer."""
    steps = (2 * np.arange(side) + 1) / side - 1
    grid = np.stack(np.meshgrid(np.arange(6.0), steps, steps), axis=-1).reshape(-1, 3)
    centres, cos_radius = _caps(grid, 1 / side)
    chord = np.sqrt(2 - 2 * cos_radius)
    return float((centres @ points.T + bias - chord[:, None] * norm(points)).max(axis=1).min())
