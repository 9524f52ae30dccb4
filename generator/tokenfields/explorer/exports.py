"""The page's exports, written a little at a time so that the reader's next picture need not wait."""

import base64
import json
import math
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple, TypedDict, TypeVar

from tokenfields.explorer import parts, readings, report, wire
from tokenfields.explorer import quantities as q
from tokenfields.explorer.jobs import Unfinished
from tokenfields.explorer.scene import Scene
from tokenfields.formats.report import TokenRecord, token_table

T = TypeVar("T")

#: This many tokens or rows are written between two looks at the clock.
_BATCH = 250
_REPORTED = (
    q.pruned,
    readings.summary,
    readings.brittle_share,
    readings.probe,
    readings.gauge,
    readings.loss,
    parts.continuation,
)


class Piece(NamedTuple):
    """The next stretch of a file, and the share of its tokens written so far, once they have begun."""

    text: str = ""
    share: float | None = None


class ExportAnswer(TypedDict):
    """What an export has written since its last answer."""

    text: str
    #: The share of its tokens that are written. It has none while it is still computing.
    share: float | None
    #: `continue_export` and `cancel_export` take this. A finished export has none.
    ticket: int | None


class _Fork(Scene):
    """A scene that starts with all that another has computed, and does not follow its later changes."""

    is_on_screen = False

    def __init__(self, scene: Scene) -> None:
        super().__init__(scene.current, dict(scene.library))
        self._results = dict(scene._results)
        self.slice_end = math.inf

    def finishes(self, quantity: Callable[[Scene], object]) -> bool:
        """Compute a quantity until the time slice ends. A writer's other work is never interrupted."""
        self.deadline = self.slice_end
        try:
            self.get(quantity)
        except Unfinished:
            return False
        finally:
            self.deadline = math.inf
        return True


Writer = Callable[[_Fork], Iterator[Piece]]


class Export:
    """One file in the making, for the settings that the scene had when it began."""

    def __init__(self, scene: Scene, write: Writer) -> None:
        self._scene = _Fork(scene)
        self._pieces = write(self._scene)
        self.is_done = False

    def advance(self, seconds: float) -> Piece:
        """Work for about this long, and return all that was written meanwhile."""
        self._scene.slice_end = time.monotonic() + seconds
        written = []
        for piece in self._pieces:
            written.append(piece.text)
            if time.monotonic() > self._scene.slice_end:
                return Piece("".join(written), piece.share)
        self.is_done = True
        return Piece("".join(written), 1.0)


def write_parts(scene: _Fork, names: list[str]) -> Iterator[Piece]:
    """Write these parts as the text of a block in the page."""
    yield from _computing(scene, (parts.PARTS[name] for name in names))
    yield Piece(base64.b64encode(wire.pack(parts.compute(scene, names))).decode())


def write_table(scene: _Fork) -> Iterator[Piece]:
    """Write the token table as CSV."""
    yield from _computing(scene, (q.pruned, q.kept_cells, _mass))
    for records, share in _with_shares(scene, report.table_records(scene)):
        header, _, rows = token_table(records).partition("\n")
        yield Piece(f"{header}\n{rows}" if records[0]["id"] == 0 else rows, share)


def write_report(scene: _Fork) -> Iterator[Piece]:
    """Write the report as JSON, with its tokens last."""
    yield from _computing(scene, (*_REPORTED, _mass))
    rest = {key: value for key, value in report.report(scene, tokens=[]).items() if key != "tokens"}
    yield Piece("{")
    yield from _members(rest)
    yield Piece(',"tokens":[')
    for records, share in _with_shares(scene, report.token_records(scene)):
        yield Piece(_items(records, is_first=records[0]["id"] == 0), share)
    yield Piece("]}", 1.0)


def _mass(scene: Scene) -> None:
    """Run the sphere's average. A kept `mass` part does not show that the average itself is still kept."""
    parts.mass(scene)


def _computing(scene: _Fork, quantities: Iterable[Callable[[Scene], object]]) -> Iterator[Piece]:
    """Compute these quantities, and pause whenever the time slice runs out."""
    for quantity in quantities:
        while not scene.finishes(quantity):
            yield Piece()
        yield Piece()


def _with_shares(scene: Scene, records: Iterable[TokenRecord]) -> Iterator[tuple[list[TokenRecord], float]]:
    total = len(scene.get(q.vocabulary))
    return ((batch, (batch[-1]["id"] + 1) / total) for batch in _batches(records))


def _batches(items: Iterable[T]) -> Iterator[list[T]]:
    rest = iter(items)
    while batch := list(islice(rest, _BATCH)):
        yield batch


def _members(document: dict[str, object]) -> Iterator[Piece]:
    """Write a JSON object without its braces, and its lists in batches."""
    for place, (key, value) in enumerate(document.items()):
        yield Piece(f"{',' if place else ''}{_json(key)}:")
        if isinstance(value, dict):
            yield Piece("{")
            yield from _members(value)
            yield Piece("}")
        elif isinstance(value, list):
            yield Piece("[")
            yield from (Piece(_items(batch, is_first=not k)) for k, batch in enumerate(_batches(value)))
            yield Piece("]")
        else:
            yield Piece(_json(value))


def _items(batch: list[T], is_first: bool) -> str:
    return ("" if is_first else ",") + _json(batch)[1:-1]


def _json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), allow_nan=False)
