"""The link to one position of an explained text, which opens on any copy of the page."""

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from tokenfields.formats.characters import rest_of_character, whole_characters
from tokenfields.formats.explanation import StoredExplanation, StoredPosition, slice_rows, versioned
from tokenfields.formats.link import write_link
from tokenfields.formats.paths import LINK_DECIMALS, with_decimals
from tokenfields.formats.settings import SCHEMA
from tokenfields.formats.source import deflated
from tokenfields.geometry.arrays import Floats, Ints
from tokenfields.head.borders import turns_to_borders

if TYPE_CHECKING:
    from tokenfields.formats.rules import RangeRule

#: The most characters in a link, counting the page's address. Chat apps cut links at about 2,000.
LONGEST_LINK = 1900
#: A link without an address leaves this much room for one.
_ROOM = 100
#: The `vocab` of such a link. It tells the page what to lay out before Python has read the rest.
LINKED_TEXT = "text"
#: The figures on which a text with paths opens.
WITH_PATH = "globe,path"
#: Significant digits of the stored numbers, and of those that only place a far border in a crowded link.
DIGITS, _FEWER_DIGITS = 7, 5
_LIKELIEST = 8
_LONGEST_LABEL = 24
_GREATEST_ZOOM = cast("RangeRule", SCHEMA["zoom"])["high"]
#: The least share of the globe's radius that the line from a state to its nearest border takes.
_SHORTEST_FLIP = 0.3
#: Below this flip angle, in degrees, even the greatest zoom leaves the line shorter than that.
LEAST_FLIP_SHOWN = math.degrees(_SHORTEST_FLIP / _GREATEST_ZOOM)


def rounded(values: Any, digits: int = DIGITS) -> list[float]:
    return [float(f"{value:.{digits}g}") + 0 for value in values]


def border_angles(position: StoredPosition) -> Floats:
    """Return the least turn, in radians, that puts each row ahead of the winner, or infinity if none does."""
    rows, bias = slice_rows(position)
    return turns_to_borders(rows[0] - rows, bias[0] - bias, np.array([1.0, 0.0, 0.0]))


def framing(positions: Sequence[StoredPosition]) -> dict[str, Any]:
    """Choose a view that faces the state, with both nearest borders in sight at nine positions in ten."""
    nearest = (np.sort(border_angles(position))[:2] for position in positions)
    seconds = sorted(float(angles[np.isfinite(angles)].max(initial=0)) for angles in nearest)
    reach = min(max(2 * seconds[9 * len(seconds) // 10], 1e-3), math.pi / 2)
    zoom, eps = rounded([1 / math.sin(reach)], 2) + rounded([min(math.degrees(reach) / 12, 2)], 1)
    return {"eps": eps, "view": [0.0, 0.0], "zoom": zoom}


def zoom_for(position: StoredPosition) -> float:
    """Choose a zoom at which the flip angle is easy to see, and if possible the second border too."""
    if not position["flip"]:
        return 1.0
    return zoom_showing(math.radians(position["flip"][1]), float(np.sort(border_angles(position))[1]))


def zoom_showing(flip: float, second: float) -> float:
    """The angles to the two nearest borders are in radians."""
    reach = min(2 * max(second, flip), flip / _SHORTEST_FLIP, math.pi / 2)
    return rounded([1 / max(math.sin(reach), 1 / _GREATEST_ZOOM)], 2)[0]


def with_rows(position: StoredPosition, kept: Ints, cap: float | None) -> StoredPosition:
    """Keep only these rows, in ascending order. The others join `rest`, so the state's numbers stay."""
    gone = np.ones(len(position["ids"]), dtype=bool)
    gone[kept] = False
    if not gone.any():
        return position
    rows, bias = slice_rows(position)
    logits, slopes = softened(rows[:, 0] + bias, rows, cap)
    parts = np.column_stack((logits - logits[0], np.zeros(len(rows)), slopes))[gone]
    return {
        **position,
        "flip": [int(kept.searchsorted(position["flip"][0])), position["flip"][1]]
        if position["flip"]
        else [],
        "ids": [position["ids"][row] for row in kept],
        "labels": [position["labels"][row] for row in kept],
        "rows": [[column[row] for row in kept] for column in position["rows"]],
        "rest": pooled(np.vstack([parts, position["rest"]]) if position["rest"] else parts),
    }


def softened(logits: Floats, rows: Floats, cap: float | None) -> tuple[Floats, Floats]:
    """The logits after any soft cap, and their gradients."""
    if cap is None:
        return logits, rows
    bent = np.tanh(logits / cap)
    return cap * bent, rows * (1 - bent**2)[:, None]


def pooled(parts: Floats) -> list[float]:
    """Merge several `rest` entries, each a row of five numbers, into one. A single token's entropy is 0."""
    logits = parts[:, 0] - parts[:, 0].max()
    total = math.log(np.exp(logits).sum())
    shares = np.exp(logits - total)
    entropy = shares @ (parts[:, 1] + total - logits)
    return rounded([parts[:, 0].max() + total, entropy]) + rounded(shares @ parts[:, 2:], _FEWER_DIGITS)


def with_nearest(position: StoredPosition, fields: Ints, count: int, cap: float | None) -> StoredPosition:
    """Keep the likeliest rows and, of the rows with a field, the `count` whose borders are nearest."""
    angles = border_angles(position)
    order = fields[angles[fields].argsort(kind="stable")]
    rival = map(int, position["flip"][:1])
    kept = np.array(sorted({*range(min(_LIKELIEST, len(angles))), *rival, *order[:count].tolist()}))
    missing = [angles[row] for row in order[count:].tolist() if row not in kept]
    smaller = with_rows(position, kept, cap)
    if not missing:
        return smaller
    # Nearer than this, no row that is left out beats even the winner. It is rounded down.
    reach = rounded([0.995 * math.degrees(min(missing))], 3)[0]
    return smaller | {"reach": min(reach, position.get("reach", 180))}


def position_link(
    explanation: StoredExplanation, labels: list[str], at: int, whole: StoredPosition, fields: Ints
) -> str:
    """Write a link of at most `LONGEST_LINK` characters to one position, `whole`.

    `labels` are as `labels_of` lists them, so the text's other positions need not have been cut. `fields`
    lists the rows that have a field.
    """
    address = explanation.get("address", "")
    settings = {"vocab": LINKED_TEXT, **framing([whole]), "zoom": zoom_for(whole)}
    for position, context in _ever_smaller(whole, fields, explanation.get("cap")):
        figures = {"figures": WITH_PATH} if "path" in position else {}
        data = deflated(_alone(explanation, labels, at, position, context))
        link = address + write_link(settings | figures | {"data": data})
        if len(link) + (0 if address else _ROOM) <= LONGEST_LINK:
            break
    return link


def _ever_smaller(
    position: StoredPosition, fields: Ints, cap: float | None
) -> Iterator[tuple[StoredPosition, int]]:
    """Yield ever smaller versions, each with how many characters of context to keep.

    Text and digits go first, and then the far fields. The path goes only if it leaves no room for any.
    """
    if "path" in position:
        path = with_decimals(position["path"], LINK_DECIMALS)
        short = position | {"path": path | {"labels": [_start_of(label) for label in path["labels"]]}}
        yield from _with_fewer_rows(short, fields, cap)
        position = position.copy()
        del position["path"]
    yield from _with_fewer_rows(position, fields, cap)
    yield _terse(with_rows(position, np.array([0, *position["flip"][:1]], np.intp), cap)) | {"reach": 0}, 0


def _with_fewer_rows(
    position: StoredPosition, fields: Ints, cap: float | None
) -> Iterator[tuple[StoredPosition, int]]:
    whole = with_nearest(position, fields, len(fields), cap)
    yield from ((whole, context) for context in (160, 60))
    count = len(fields)
    while count:
        yield _terse(with_nearest(position, fields, count, cap)), 40
        count = count * 9 // 10


def _terse(position: StoredPosition) -> StoredPosition:
    """Shorten the labels, and keep fewer digits in the rows that decide nothing at the state."""
    exact = {*range(_LIKELIEST), *position["flip"][:1]}
    rows = [
        [value if row in exact else rounded([value], _FEWER_DIGITS)[0] for row, value in enumerate(column)]
        for column in position["rows"]
    ]
    return position | {"rows": rows, "labels": list(map(_start_of, position["labels"]))}


def _alone(
    explanation: StoredExplanation, labels: list[str], at: int, position: StoredPosition, context: int
) -> StoredExplanation:
    # A character has four bytes at most, so these tokens have more than enough.
    before = whole_characters("".join(labels[max(at - 4 * context - 8, 0) : at + 1]))
    alone: StoredExplanation = {
        "explanation": 1,
        "model": _start_of(explanation["model"], 80),
        "size": explanation["size"],
        "dimension": explanation["dimension"],
        "beta": explanation["beta"],
        "start": explanation.get("start", 0) + at,
        "before": _end_of(before, context),
        "positions": [position | {"token": _start_of(position["token"], 80)}],
    }
    following = labels[at + 2] if at + 4 < len(labels) else explanation.get("following")
    if following is not None:
        alone["following"] = _start_of(following, max(context // 2, _LONGEST_LABEL))
        if context and alone["following"] == following and (after := rest_of_character(labels, at + 2)):
            alone["after"] = _start_of(after, 40)
    if "cap" in explanation:
        alone["cap"] = explanation["cap"]
    if "path" in position:
        alone["layers"] = explanation["layers"]
    return versioned(alone)


def _end_of(text: str, most: int) -> str:
    return text if len(text) <= most else "…" + text[len(text) - most :]


def _start_of(text: str, most: int = _LONGEST_LABEL) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"
