"""Where a head came from, and `source.json`, from which the verifier reads it again."""

import hashlib
import json
import os
from contextlib import suppress
from dataclasses import dataclass, field

from tokenfields import versions
from tokenfields.models.sources.hub import cache_folder
from tokenfields.models.sources.layout import Layout
from tokenfields.output.names import ORIGIN_FILE
from tokenfields.output.staging import cache_entry


@dataclass(frozen=True)
class Origin:
    """The defaults describe a head that was made in memory.

    Attributes:
        location: a Hub id or address, or an absolute path.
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
        """People publish this file, so a path goes into this computer's cache, and only its hash in here."""
        key = None
        if self.location and os.path.isabs(self.location):
            key = hashlib.sha256(os.fsencode(self.location)).hexdigest()
            with suppress(OSError), cache_entry(cache_folder() / "paths" / key) as file:  # if it is writable
                file.write_bytes(os.fsencode(self.location))
        stored = {
            "format": versions.ORIGIN,
            "location": None if key else self.location,
            "path_hash": key,
            "revision": self.revision,
            "layout": self.by_hand.given(),
            "matrix": self.is_matrix,
            "gain": self.gain,
        }
        return (json.dumps(stored, indent=1) + "\n").encode()

    @staticmethod
    def from_bytes(data: bytes) -> "Origin":
        """Read `source.json`. Raises `ValueError`, `KeyError` or `TypeError` if it is damaged."""
        stored = json.loads(data)
        location = stored["location"]
        if "format" in stored:  # Format 1 did not state its format, and had a path as its location.
            versions.check_version(ORIGIN_FILE, stored["format"], versions.ORIGIN)
            if location is None and str(key := stored["path_hash"]).isalnum():
                with suppress(OSError):
                    location = os.fsdecode((cache_folder() / "paths" / str(key)).read_bytes())
        return Origin(
            location=location,
            revision=stored["revision"],
            by_hand=Layout(**stored["layout"]),
            is_matrix=bool(stored.get("matrix")),
            gain=tuple(stored["gain"]) if stored.get("gain") else None,
        )
