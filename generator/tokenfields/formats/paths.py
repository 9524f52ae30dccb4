"""A position's path through the layers, as it is reported and as a page or a link stores it."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Literal, NamedTuple, TypedDict

LayerPart = Literal["embedding", "attention", "mlp", "block", "bias"]

#: Decimals of a logit that a page keeps, and that a link does.
PAGE_DECIMALS, LINK_DECIMALS = 6, 3
_LETTERS: dict[str, LayerPart] = {"a": "attention", "m": "mlp", "b": "block"}


class Step(NamedTuple):
    """A `block` is a whole layer that cannot be split. The embedding and the bias have no layer."""

    part: LayerPart
    layer: int | None = None


class PathStep(TypedDict):
    part: LayerPart
    layer: int | None
    #: What the step adds to the winner's lead over each rival, in logits before any soft cap.
    push: list[float]


class LayerPath(TypedDict):
    """The pushes of its steps add up to the winner's lead over each rival."""

    #: The ids of the winner and its two rivals, and their texts.
    tokens: list[int]
    labels: list[str]
    steps: list[PathStep]


class StoredPath(TypedDict):
    """The two rivals, and a column of pushes for each. The text's `layers` name the steps."""

    ids: list[int]
    labels: list[str]
    pushes: list[list[float]]


def layers_of(path: LayerPath) -> list[str]:
    """Spell each layer by the initials of its steps, such as "am". One that did not run has none."""
    initials: dict[int, str] = {}
    for step in path["steps"]:
        if step["layer"] is not None:
            initials[step["layer"]] = initials.get(step["layer"], "") + step["part"][0]
    return [initials.get(layer, "") for layer in range(max(initials, default=-1) + 1)]


def steps_of(layers: Sequence[str]) -> list[Step]:
    inner = (Step(_LETTERS[letter], layer) for layer, initials in enumerate(layers) for letter in initials)
    return [Step("embedding"), *inner, Step("bias")]


def stored_path(path: LayerPath) -> StoredPath:
    pushes = [[step["push"][rival] for step in path["steps"]] for rival in (0, 1)]
    whole: StoredPath = {"ids": path["tokens"][1:], "labels": path["labels"][1:], "pushes": pushes}
    return with_decimals(whole, PAGE_DECIMALS)


def with_decimals(path: StoredPath, decimals: int) -> StoredPath:
    """Round the running totals and not the pushes, so that these still add up to the rounded lead."""
    totals = ([round(total, decimals) for total in accumulate(each, initial=0.0)] for each in path["pushes"])
    return path | {"pushes": [[round(b - a, decimals) + 0 for a, b in pairwise(each)] for each in totals]}


def layer_path(winner: int, label: str, path: StoredPath, layers: Sequence[str]) -> LayerPath:
    """Undo `stored_path`, given the winner's id and text."""
    steps = zip(steps_of(layers), *path["pushes"], strict=True)
    return {
        "tokens": [winner, *path["ids"]],
        "labels": [label, *path["labels"]],
        "steps": [{"part": step.part, "layer": step.layer, "push": push} for step, *push in steps],
    }
