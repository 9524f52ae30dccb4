"""A stored explanation: for each position of a text, the few rows that matter on the slice through its state.

A page holds every position, and a link holds one. On each slice the state is at (1, 0, 0), and the nearest
border lies towards (0, 1, 0). The rows are in logits, so token i's is `row · x + bias` before any soft cap.
"""

from typing import Any, NotRequired, TypedDict, cast

import numpy as np

from tokenfields import versions
from tokenfields.errors import TokenfieldsError
from tokenfields.formats.paths import StoredPath, steps_of
from tokenfields.geometry.arrays import Floats


class StoredPosition(TypedDict):
    """The state after one token. Its rows go from the likeliest down, so the first is the winner's."""

    token: str
    id: int
    #: The winner's probability, and that of the token that follows.
    chances: list[float]
    #: The row across the nearest border, and the angle to it in degrees. Empty if nothing flips.
    flip: list[float]
    ids: list[int]
    labels: list[str]
    #: The winner's x, y, z and bias.
    winner: list[float]
    #: Columns of differences from the winner, which keep their digits in a near tie: how far each row's
    #: logit is behind at the state, then its y, its z and, if the head has them, its bias.
    rows: list[list[float]]
    #: The x, y and z of the whole vocabulary's mean row, which fixes the gauge.
    mean: list[float]
    #: All the other rows, if there are any: the log-sum-exp of their logits at the state less the winner's,
    #: the entropy among them, and that log-sum-exp's gradient.
    rest: list[float]
    #: If some fields are left out, the angle from the state, in degrees, within which none is.
    reach: NotRequired[float]
    path: NotRequired[StoredPath]


class StoredExplanation(TypedDict):
    """It takes a stored vocabulary's place in links, saved pages and reports.

    Format 2 adds `message` and `after`, and format 3 adds paths. A text is written in the lowest format that
    holds it, so that older pages open it if they can.
    """

    explanation: int
    model: str
    #: Of the whole head.
    size: int
    dimension: int
    beta: float
    cap: NotRequired[float]
    positions: list[StoredPosition]
    #: The position from which on the model wrote the text itself, if it did.
    written: NotRequired[int]
    #: In a chat: the first token of the user's message, and the one after its last.
    message: NotRequired[list[int]]
    #: With paths: each layer's steps by their initials, and the position that was asked about, if one was.
    layers: NotRequired[list[str]]
    asked: NotRequired[int]
    #: In a link: its position's number, the text just before its token, and the token that follows.
    start: NotRequired[int]
    before: NotRequired[str]
    following: NotRequired[str]
    #: In a link: the rest of a character that the following token leaves unfinished.
    after: NotRequired[str]
    #: The address of a hosted page, for the positions' links.
    address: NotRequired[str]


def versioned(text: StoredExplanation) -> StoredExplanation:
    """Give a text the lowest format that holds all of it."""
    keys = text.keys()
    return text | {"explanation": 3 if "layers" in keys else 2 if keys & {"message", "after"} else 1}


def labels_of(text: StoredExplanation) -> list[str]:
    """List all the text: `before`, each token, `following` and `after`. Token n has the index n + 1."""
    tokens = [position["token"] for position in text["positions"]]
    return [text.get("before", ""), *tokens, text.get("following", ""), text.get("after", "")]


def slice_rows(position: StoredPosition) -> tuple[Floats, Floats]:
    """Return the stored rows, (n, 3), and their biases, in logits."""
    behind, y, z, *bias = np.array(position["rows"], dtype=np.float64)
    offsets = bias[0] if bias else np.zeros(len(behind))
    winner = np.array(position["winner"], dtype=np.float64)
    return np.column_stack((-behind - offsets, y, z)) + winner[:3], offsets + winner[3]


def checked_explanation(document: dict[str, Any]) -> StoredExplanation:
    """Check an explained text that has been parsed from JSON, and may be damaged."""
    if document["explanation"] not in (1, 2) or document["explanation"] is True:
        versions.check_version("The stored explanation", document["explanation"], versions.EXPLANATION)
    try:
        positions = document["positions"]
        _require(positions, *(_is_sound(position, document["size"]) for position in positions))
        _require(*(0 < value < 1e30 for value in (document["beta"], document.get("cap", 1))))
        _require(_all(int, [document["size"], document["dimension"], document.get("start", 0)]))
        _require(_all(int, [document.get("written", 0)]))
        layers, asked = document.get("layers", []), document.get("asked", 0)
        _require(_all(str, layers), _all(int, [asked]), 0 <= asked < len(positions))
        count, paths = len(steps_of(layers)), [each["path"] for each in positions if "path" in each]
        _require(len(paths) == len(positions) * ("layers" in document), *(_is_whole(p, count) for p in paths))
        message = document.get("message", [0, 0])
        _require(_all(int, message), len(message) == 2 and 0 <= message[0] <= message[1] <= len(positions))
        texts = (document.get(key, "") for key in ("before", "following", "after", "address"))
        _require(_all(str, [document["model"], *texts]))
    except (KeyError, TypeError, ValueError, OverflowError):
        raise TokenfieldsError("The stored explanation is damaged.") from None
    return cast(StoredExplanation, document)


def _is_sound(position: dict[str, Any], size: int) -> bool:
    ids, labels, rows, flip = (position[key] for key in ("ids", "labels", "rows", "flip"))
    lengths = {"chances": (1, 2), "flip": (0, 2), "winner": (4,), "mean": (3,), "rest": (0, 5)}
    numbers = [*(position[key] for key in lengths), *rows, [position.get("reach", 0)]]
    return (
        all(len(position[key]) in allowed for key, allowed in lengths.items())
        and len(rows) in (3, 4)
        and 0 < len(ids) <= size
        and all(len(column) == len(ids) for column in (labels, *rows))
        and all(map(_are_numbers, numbers))
        and _all(int, [position["id"], *ids, *flip[:1]])
        and _all(str, labels)
        and isinstance(position["token"], str)
        and (not flip or 0 < flip[0] < len(ids))
    )


def _is_whole(path: dict[str, Any], steps: int) -> bool:
    ids, labels, pushes = (path[key] for key in ("ids", "labels", "pushes"))
    return (
        len(ids) == len(labels) == len(pushes) == 2
        and _all(int, ids)
        and _all(str, labels)
        and all(_are_numbers(column) and len(column) == steps for column in pushes)
    )


def _are_numbers(values: Any) -> bool:
    return _all((int, float), values) and all(abs(value) < 1e30 for value in values)


def _all(kind: type | tuple[type, ...], values: object) -> bool:
    return isinstance(values, list) and all(isinstance(value, kind) for value in values)


def _require(*conditions: object) -> None:
    if not all(conditions):
        raise ValueError
