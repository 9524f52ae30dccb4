"""Verdicts, their evidence, and the state of an unfinished search: the contents of `proofs.npz`."""

import hashlib
import io
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from tokenfields import versions
from tokenfields.errors import TokenfieldsError
from tokenfields.formats.manifest import Verdict
from tokenfields.geometry.arrays import Floats, Ints, unit
from tokenfields.head.head import Head
from tokenfields.head.stored import BFLOAT16, Stored
from tokenfields.output.staging import cache_entry, writing_to
from tokenfields.text import excerpt

METHODS = ("none", "whitened", "witness", "mixture", "enclosure", "copy")
"""How a verdict is proved. `verifier.py` says what each one claims."""


@dataclass(frozen=True)
class Proof:
    """One token's evidence, in the units of `Points`."""

    method: str
    margin: float
    state: Floats | None = None
    rivals: Ints = field(default_factory=lambda: np.zeros(0, np.intp))
    weights: Floats | None = None


class Proofs:
    """Every token's evidence, which the search fills in, and the search's place."""

    def __init__(self, head: Head, first: Ints) -> None:
        self.fingerprint = fingerprint(head)
        self.method = np.zeros(head.rows, np.uint8)
        self.margin: Floats = np.full(head.rows, np.nan)
        """In logits: positive at a witness, and otherwise a bound on the lead at every state."""
        self.first = first
        """The lowest id of a row equal to each row."""
        self.whitener: Floats = np.zeros((0, 0))
        self.states: dict[int, Floats] = {}
        self.rivals: dict[int, tuple[Ints, Floats]] = {}
        self.tried = np.zeros(head.rows, np.uint8)
        """The last of the later stages that has tried each token."""
        self.swept = 0
        """How many tokens the first stage has passed."""
        self.best = np.full(head.rows, -np.inf, np.float32)
        """The first stage's strongest rival of each token so far."""

    def uses(self, *methods: str) -> Ints:
        """Return the tokens whose proof is one of these."""
        return np.flatnonzero(np.isin(self.method, [METHODS.index(method) for method in methods]))

    def record(self, tokens: int | Ints, method: str, margin: float | Floats) -> None:
        # The method goes last, so that an interruption leaves no verdict without its evidence.
        self.margin[tokens] = margin
        self.method[tokens] = METHODS.index(method)

    def witness(self, head: Head, token: int) -> Floats:
        """Return a unit hidden state at which a reachable token wins."""
        if token in self.states:
            return self.states[token]
        row = head.fold(np.array([token])) - head.centre
        return np.asarray(unit(row @ self.whitener @ self.whitener.T)[0])

    def verdicts(self) -> list[Verdict]:
        verdicts = np.full(len(self.method), "undecided", dtype=object)
        verdicts[self.uses("whitened", "witness")] = "reachable"
        verdicts[self.uses("mixture", "enclosure")] = "unreachable"
        copies = self.uses("copy")
        verdicts[copies] = np.where(verdicts[self.first[copies]] == "unreachable", "unreachable", "tied")
        return list(verdicts)

    def to_bytes(self) -> bytes:
        sets, file = list(self.rivals.values()), io.BytesIO()
        np.savez(
            file,
            format=versions.PROOFS,
            fingerprint=self.fingerprint,
            methods=np.array(METHODS),
            method=self.method,
            margin=self.margin,
            first=self.first,
            whitener=self.whitener,
            state_ids=np.array(list(self.states), np.int64),
            states=np.array(list(self.states.values())),
            certificate_ids=np.array(list(self.rivals), np.int64),
            certificate_starts=np.cumsum([0, *(len(rivals) for rivals, _ in sets)]),
            rivals=np.concatenate([np.zeros(0, np.int64), *(rivals for rivals, _ in sets)]),
            weights=np.concatenate([np.zeros(0), *(weights for _, weights in sets)]),
            search_tried=self.tried,
            search_best=self.best,
            search_swept=self.swept,
        )
        return file.getvalue()

    def save(self, path: Path) -> None:
        with writing_to(path.parent), cache_entry(path) as file:
            file.write_bytes(self.to_bytes())

    def resume(self, path: Path) -> bool:
        """Take over a saved search, if it is whole and was made for this very head."""
        try:
            saved = read_proofs(path)
        except TokenfieldsError:
            return False
        if saved["fingerprint"] != self.fingerprint or not np.array_equal(saved["first"], self.first):
            return False
        self.take(saved)
        return True

    def take(self, saved: Mapping[str, Stored]) -> None:
        """Adopt what `read_proofs` gave."""
        self.method, self.margin, self.whitener = saved["method"], saved["margin"], saved["whitener"]
        self.states = dict(zip(saved["state_ids"].tolist(), saved["states"], strict=True))
        starts = saved["certificate_starts"]
        for token, start, stop in zip(saved["certificate_ids"].tolist(), starts, starts[1:], strict=False):
            self.rivals[token] = saved["rivals"][start:stop], saved["weights"][start:stop]
        self.tried, self.best = saved.get("search_tried", self.tried), saved.get("search_best", self.best)
        self.swept = int(saved.get("search_swept", 0))


def read_proofs(path: Path) -> dict[str, Stored]:
    """Read `proofs.npz`, and check each array's type, shape and range. The proofs may still be false."""
    try:
        with path.open("rb") as file, np.load(file) as archive:
            saved = dict(archive)
    except MemoryError:
        raise
    except Exception as error:  # NumPy, zipfile and zlib raise many kinds for a damaged file
        raise TokenfieldsError(f"{path} cannot be read: {excerpt(error, 100)}") from None

    def need(name: str, kinds: str, shape: tuple[int | None, ...], below: float | None = None) -> int:
        """Check an array, and return its length. None in its shape stands for any length."""
        array = saved.get(name)
        if not isinstance(array, np.ndarray):
            raise TokenfieldsError(f"{path} is damaged: it has no array {name}.")
        sizes = zip(shape, array.shape, strict=False)
        fits = array.ndim == len(shape) and all(wanted in (None, found) for wanted, found in sizes)
        if array.dtype.kind not in kinds or not fits:
            raise TokenfieldsError(f"{path} is damaged: its array {name} has the wrong type or shape.")
        if below is not None and not ((array >= 0) & (array < below)).all():
            raise TokenfieldsError(f"{path} is damaged: its array {name} holds a value out of range.")
        return len(array) if shape else 0

    need("format", "iu", ())
    versions.check_version(str(path), saved["format"].item(), versions.PROOFS)
    need("fingerprint", "U", ())
    need("methods", "U", (len(METHODS),))
    rows = need("method", "iu", (None,), len(METHODS))
    need("margin", "f", (rows,))
    need("first", "iu", (rows,), rows)
    need("whitener", "f", (None, None))
    states = need("state_ids", "iu", (None,), rows)
    need("states", "f", (states, None) if states else (0,))
    certificates = need("certificate_ids", "iu", (None,), rows)
    rivals = need("rivals", "iu", (None,), rows)
    need("weights", "f", (rivals,), math.inf)
    need("certificate_starts", "iu", (certificates + 1,), rivals + 1)
    for name, kinds, shape in (("tried", "iu", (rows,)), ("best", "f", (rows,)), ("swept", "iu", ())):
        if f"search_{name}" in saved:
            need(f"search_{name}", kinds, shape)
    starts = saved["certificate_starts"]
    if tuple(saved["methods"]) != METHODS or (starts[1:] <= starts[:-1]).any():
        raise TokenfieldsError(f"{path} is damaged: its methods or its certificates are out of order.")
    return saved


def fingerprint(head: Head) -> str:
    """Return a SHA-256 of everything that the verdicts and margins depend on."""
    dtype = "uint16" if head.weight.dtype == BFLOAT16 else head.weight.dtype  # as saved searches have it
    digest = hashlib.sha256(f"{head.norm} {head.weight.shape} {dtype} {head.beta!r}".encode())
    for block in head.blocks():
        digest.update(head.weight[block].tobytes())
    for part in (head.gain, head.norm_bias, head.head_bias, head.projection):
        digest.update(b"none" if part is None else part.tobytes())
    return digest.hexdigest()
