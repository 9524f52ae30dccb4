"""Colour numbers that differ between neighbours and stay put as the vocabulary changes.

Each token has a preferred colour that does not depend on σ, pruning or later tokens. It gives that up only
while it borders a larger cell of the same colour. The result depends on the settings alone, never on how
they were reached, so a link shows the same picture.
"""

import numpy as np

from tokenfields.geometry.arrays import Floats, Ints
from tokenfields.geometry.cells.diagram import Diagram

COLOURS = 10
_SPREAD = 400  # later tokens simply take turns


def in_turn(count: int) -> Ints:
    return np.arange(count) * 3 % COLOURS


def spread_out(directions: Floats, draws: Floats) -> Ints:
    """Give each token a preferred colour: the one whose earlier holders it is least likely to border.

    Two tokens with high scale `draws` both outlast their surroundings as σ grows, so they count as nearer.
    """
    colours = in_turn(len(directions))
    directions, draws = directions[:_SPREAD], draws[:_SPREAD]
    rivals = 1 / np.sqrt(1 + np.exp(1.7 * draws))
    distance = (1 - directions @ directions.T) * np.maximum(rivals[:, None], rivals)
    nearest = np.full((COLOURS, len(directions)), np.inf)
    for token in range(len(directions)):
        colour = colours[token] = nearest[:, token].argmax()
        np.minimum(nearest[colour], distance[token], out=nearest[colour])
    return colours


def settle(preferred: Ints, diagram: Diagram, priority: Floats) -> Ints:
    """Recolour as few tokens as it takes for neighbours to differ. The one of lower priority gives way."""
    first, second = diagram.adjacency
    clash = (preferred[first] == preferred[second]) & (first < second)
    if not clash.any():
        return preferred
    colours, neighbours = preferred.tolist(), second.tolist()
    starts = first.searchsorted(np.arange(len(colours) + 1)).tolist()

    def around(token: int) -> list[int]:
        result: list[int] = neighbours[starts[token] : starts[token + 1]]
        return result

    def give_way(token: int) -> bool:
        taken = {colours[other] for other in around(token)}
        turns = [(preferred[token] + 1 + token % 7 + k) % COLOURS for k in range(COLOURS)]
        free = [int(colour) for colour in turns if colour not in taken]
        if free:
            colours[token] = free[0]
        return bool(free)

    for a, b in zip(first[clash].tolist(), second[clash].tolist(), strict=True):
        lower, higher = (a, b) if priority[a] < priority[b] else (b, a)
        if colours[a] != colours[b] or give_way(lower) or give_way(higher):
            continue
        # Both are hemmed in by every colour, so take one from the neighbours that can best spare it.
        for colour in sorted(set(range(COLOURS)) - {colours[higher]}):
            colours[lower] = colour
            if all(give_way(other) for other in around(lower) if colours[other] == colour):
                break
    return np.array(colours)
