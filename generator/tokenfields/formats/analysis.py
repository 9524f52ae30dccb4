"""What the page takes from a real model's analysis: `analysis.json` and `slices.bin`.

`slices.bin` is the four bytes `TFSL`, the format as a little-endian uint32, and one zlib stream of
sections. The manifest's `arrays` gives each section's length and the file's CRC-32. A section of
numbers is stored by byte plane (every first byte, then every second byte, ...), which compresses well.
"""

import json
import struct
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from tokenfields import versions
from tokenfields.errors import TokenfieldsError
from tokenfields.formats.manifest import ArraysIndex, Manifest, SliceEntry
from tokenfields.geometry.arrays import Floats, Ints
from tokenfields.head.stored import Stored

MAGIC = b"TFSL"
MANIFEST_FILE = "analysis.json"
ARRAYS_FILE = "slices.bin"
EXACT_TOP = 2048
"""A stored ranking is exact for this many of its highest tokens."""


@dataclass(frozen=True, eq=False)
class GridSlice:
    """A slice as it is stored.

    Attributes:
        grid: (n, 3), or (n, 4) with a bias: each row in whole steps from the entry's origin.
        exact_ids, exact: the rows that matter, in full precision.
    """

    entry: SliceEntry
    grid: Stored
    exact_ids: Ints
    exact: Floats


@dataclass(frozen=True, eq=False)
class Slice:
    """A great 2-sphere of hidden states, on which the logit at unit x is `beta * (points @ x + bias)`."""

    name: str
    title: str
    points: Floats
    """(n, 3), as the model has them: the gauge is not fixed."""
    bias: Floats | None
    states: tuple[tuple[str, Floats], ...]
    """Each marked state's prompt and unit 3-vector."""
    error: float
    """No probability on the slice is further than this from the model's."""
    basis: Floats | None = None
    """(3, d), if the slice is the whole sphere and was stored with its axes."""


@dataclass(frozen=True, eq=False)
class StoredAnalysis:
    """What the page needs of a real model."""

    summary: Manifest
    labels: tuple[str, ...]
    beta: float
    softcap: float | None
    rankings: dict[str, Ints]
    """Row ids, the first to be removed first. Exact at every whole percent and among the last 2,048."""
    slices: tuple[Slice, ...]
    states: Floats | None = None
    """(m, d) real unit states, if the sphere is a 2-sphere. The second half is held out."""

    @property
    def is_whole(self) -> bool:
        """Whether the model's sphere is a 2-sphere, so that every slice is all of it."""
        model = self.summary["model"]
        return model["dimension"] - (model["norm"] == "layernorm") == 3


def exact_places(count: int) -> Ints:
    """Return the places at which a stored ranking is exact: each whole percent, and all of the top."""
    places = np.r_[np.round(np.arange(100) * count / 100).astype(np.intp), max(0, count - EXACT_TOP) : count]
    return np.unique(places[places < count])


def to_bands(order: Ints) -> Ints:
    """Number each row by the band, between two exact places, in which it lies in an order of removal."""
    return np.searchsorted(exact_places(len(order)), np.argsort(order), "right") - 1


def from_bands(bands: Stored) -> Ints:
    """Return an order of removal. Within a band the format fixes a scrambled order."""
    scramble = (np.arange(1, len(bands) + 1, dtype=np.uint64) * np.uint64(2654435761)).astype(np.uint32)
    order = np.argsort(scramble, kind="stable")
    return order[np.argsort(bands[order], kind="stable")]


def write_arrays(
    labels: Sequence[str],
    rankings: Mapping[str, Ints],
    slices: Sequence[GridSlice],
    states: Floats | None = None,
) -> tuple[bytes, ArraysIndex]:
    """Return the contents of `slices.bin`, and the manifest's index of them."""
    listed = json.dumps(list(labels), ensure_ascii=False, separators=(",", ":"))
    sections = {"labels": listed.encode("utf-8", "backslashreplace")}
    sections |= {f"ranking/{name}": _planes(to_bands(order), "<u2") for name, order in rankings.items()}
    for view in slices:
        name, grid = view.entry["name"], view.grid
        sections[f"{name}/grid"] = _planes(np.where(grid < 0, -2 * grid - 1, 2 * grid).T, "<u4")
        sections[f"{name}/exact_ids"] = _planes(view.exact_ids, "<u4")
        sections[f"{name}/exact"] = _planes(view.exact.T, "<f8")
    if states is not None:
        sections["states"] = _planes(states.T, "<f4")
    data = MAGIC + struct.pack("<I", versions.ANALYSIS) + zlib.compress(b"".join(sections.values()), 9)
    return data, {
        "crc32": zlib.crc32(data),
        "sections": [(name, len(part)) for name, part in sections.items()],
    }


def read_analysis(manifest: bytes, arrays: bytes) -> StoredAnalysis:
    """Open the contents of `analysis.json` and `slices.bin`.

    Raises `TokenfieldsError` if either is damaged, is of a newer format, or does not go with the other.
    """
    summary = _read_manifest(manifest)
    try:
        sections = _read_sections(arrays, summary["arrays"])
        rows, dimension = int(summary["model"]["rows"]), int(summary["model"]["dimension"])
        labels = tuple(json.loads(sections["labels"]))
        if len(labels) != rows or not all(isinstance(label, str) for label in labels):
            raise ValueError("there is not one label for each row")
        beta, softcap = float(summary["beta"]), summary["softcap"]
        if not 0 < beta < np.inf or not (softcap is None or 0 < softcap < np.inf):
            raise ValueError("beta and the soft cap must be positive")
        return StoredAnalysis(
            summary=summary,
            labels=labels,
            beta=beta,
            softcap=None if softcap is None else float(softcap),
            rankings={
                name: from_bands(_numbers(sections[f"ranking/{name}"], "<u2").reshape(rows))
                for name in summary["rankings"]
            },
            slices=tuple(_read_slice(entry, sections, rows, dimension) for entry in summary["slices"]),
            states=_read_states(sections.get("states"), dimension),
        )
    except TokenfieldsError:
        raise
    except KeyError as error:
        raise TokenfieldsError(f"The analysis is damaged: {error} is missing.") from None
    except (ValueError, TypeError, IndexError, AttributeError, OverflowError, zlib.error) as error:
        raise TokenfieldsError(f"The analysis is damaged: {error}.") from None


def _read_manifest(manifest: bytes) -> Manifest:
    try:
        summary = json.loads(manifest)
    except (ValueError, RecursionError):
        raise TokenfieldsError(f"{MANIFEST_FILE} is damaged: it is not valid JSON.") from None
    if not isinstance(summary, dict) or not isinstance(summary.get("format"), int):
        raise TokenfieldsError(f"{MANIFEST_FILE} was not written by tokenfields analyze: it has no format.")
    versions.check_version(MANIFEST_FILE, summary["format"], versions.ANALYSIS)
    return cast(Manifest, summary)


def _read_sections(arrays: bytes, layout: ArraysIndex) -> dict[str, bytes]:
    if len(arrays) < 8 or arrays[:4] != MAGIC:
        raise TokenfieldsError(f"{ARRAYS_FILE} was not written by tokenfields analyze.")
    versions.check_version(ARRAYS_FILE, struct.unpack("<I", arrays[4:8])[0], versions.ANALYSIS)
    if zlib.crc32(arrays) != layout["crc32"]:
        raise TokenfieldsError(f"{ARRAYS_FILE} is damaged, or belongs to another {MANIFEST_FILE}.")
    size = sum(length for _, length in layout["sections"])
    data = zlib.decompressobj().decompress(arrays[8:], size + 1)
    if len(data) != size:
        raise ValueError("its sections have the wrong length")
    sections, start = {}, 0
    for name, length in layout["sections"]:
        sections[name] = data[start : start + length]
        start += length
    return sections


def _planes(values: Stored, dtype: str) -> bytes:
    flat = np.ascontiguousarray(values, dtype).reshape(-1, 1)
    return flat.view(np.uint8).T.tobytes()


def _numbers(section: bytes, dtype: str) -> Stored:
    planes = np.frombuffer(section, np.uint8).reshape(np.dtype(dtype).itemsize, -1)
    return planes.T.copy().reshape(-1).view(dtype)


def _read_states(section: bytes | None, dimension: int) -> Floats | None:
    if section is None:
        return None
    states = _numbers(section, "<f4").reshape(dimension, -1).T.astype(np.float64)
    if len(states) < 2 or not np.isfinite(states).all() or not states.any(axis=1).all():
        raise ValueError("a hidden state has no direction")
    return states


def _read_slice(entry: SliceEntry, sections: dict[str, bytes], rows: int, dimension: int) -> Slice:
    """Read a slice. Every row is on a grid, with its sign in the lowest bit. Those that matter are exact."""
    name, origin = entry["name"], np.array(entry["origin"], dtype=np.float64)
    if origin.shape not in ((3,), (4,)):
        raise ValueError("a slice needs three coordinates and at most a bias")
    codes = _numbers(sections[f"{name}/grid"], "<u4").reshape(len(origin), rows).T
    half = (codes >> 1).astype(np.float64)
    values = origin + float(entry["step"]) * np.where(codes & 1, -half - 1, half)
    exact = _numbers(sections[f"{name}/exact_ids"], "<u4").astype(np.intp)
    values[exact] = _numbers(sections[f"{name}/exact"], "<f8").reshape(len(origin), len(exact)).T
    states = np.array(entry["states"], dtype=np.float64).reshape(len(entry["prompts"]), 3)
    basis = np.array(entry["basis"], dtype=np.float64).reshape(3, dimension) if "basis" in entry else None
    if not all(np.isfinite(part).all() for part in (values, states, basis) if part is not None):
        raise ValueError("a slice holds numbers that are not finite")
    return Slice(
        name=str(name),
        title=str(entry["title"]),
        points=np.ascontiguousarray(values[:, :3]),
        bias=values[:, 3].copy() if len(origin) == 4 else None,
        states=tuple(zip(map(str, entry["prompts"]), states, strict=True)),
        error=float(entry["error"]),
        basis=basis,
    )
