"""Where a head came from, and `source.json`, from which the verifier reads it again."""

import json
from dataclasses import dataclass, field

from tokenfields.models.sources.layout import Layout


@dataclass(frozen=True)
class Origin:
    """The defaults describe a head that was made in memory.

    Attributes:
        location: a path or a Hub id. A path is private, so it stays out of the manifest and the page.
        by_hand: what the user said about the head.
        is_matrix: whether the file is a table, and not a checkpoint.
        gain: a table's gain, which need not have come from its file.
    """

    name: str = "head"
    revision: str | None = None
    licence: str | None = None
    family: str = "bare head"
    location: str | None = None
    by_hand: Layout = field(default_factory=Layout)
    is_matrix: bool = False
    gain: tuple[float, ...] | None = None

    def to_bytes(self) -> bytes:
        stored = {
            "location": self.location,
            "revision": self.revision,
            "layout": {name: getattr(self.by_hand, name) for name in self.by_hand.given()},
            "matrix": self.is_matrix,
            "gain": self.gain,
        }
        return (json.dumps(stored, indent=1) + "\n").encode()

    @staticmethod
    def from_bytes(data: bytes) -> "Origin":
        """Raises `ValueError`, `KeyError` or `TypeError` for a damaged file."""
        stored = json.loads(data)
        return Origin(
            location=stored["location"],
            revision=stored["revision"],
            by_hand=Layout(**stored["layout"]),
            is_matrix=bool(stored.get("matrix")),
            gain=tuple(stored["gain"]) if stored.get("gain") else None,
        )
