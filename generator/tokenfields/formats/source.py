"""Where a vocabulary comes from: the toy, a user's table, or a slice of a real model."""

import base64
import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NotRequired, TypedDict, cast

import numpy as np

from tokenfields import versions
from tokenfields.errors import TokenfieldsError
from tokenfields.formats.settings import Settings, SomeSettings
from tokenfields.geometry.arrays import Floats, Ints
from tokenfields.geometry.fold import DIMENSION
from tokenfields.geometry.vocabulary import Vocabulary
from tokenfields.text import excerpt

if TYPE_CHECKING:
    from tokenfields.formats.explanation import StoredExplanation

_MAX_UNPACKED = 256 * 2**20


class StoredSource(TypedDict):
    """A stored vocabulary, which links, saved pages and reports hold. It omits what is empty.

    Format 2 adds `norm_bias`. A vocabulary without one is written in format 1, which older pages can open.
    """

    format: int
    title: NotRequired[str]
    summary: NotRequired[str]
    rows: list[list[float]]
    labels: NotRequired[list[str]]
    gain: NotRequired[list[float]]
    bias: NotRequired[list[float]]
    #: The final norm's own bias, which `bias` already includes.
    norm_bias: NotRequired[list[float]]
    cap: NotRequired[float]
    rankings: NotRequired[dict[str, list[int]]]
    #: Each mark is a prompt, then its state.
    marks: NotRequired[list[list[str | list[float]]]]
    defaults: NotRequired[SomeSettings]
    #: Each state is three little-endian float32 numbers, and the whole is in base64.
    states: NotRequired[str]
    axes: NotRequired[list[list[float]]]
    whole: NotRequired[bool]


@dataclass(frozen=True, eq=False)
class Source:
    """Rows as they were given, with what the page says about them.

    Attributes:
        understood: a summary of how the file was read.
        rows: (n, 3) points, or the (n, 4) rows of a head.
        rankings: for a slice, the order of removal in the model's full dimension, by criterion.
        marks: for a slice, the real hidden states on it, as (prompt, unit vector).
        defaults: settings that suit this vocabulary, which links then leave out.
        states: (m, 3) directions of real hidden states, which float32 holds exactly. The first half
            calibrates, and the second is held out.
        axes: (3, d). The point x is the norm's output `x @ axes`. It has no columns if that is not known,
            and without it the points are those of a d = 4 head.
        whole: whether a slice is the whole of its model's sphere.
        explanation: if the rows are only those that matter at one position of an explained text, that text.
        at: that position.
        norm_bias: (4,), the final norm's own bias. `bias` includes it, but states added later need it.
        former: each summary and states that an earlier release may have made of the same files.
            They give the vocabulary's former names, and are not stored.
    """

    title: str
    understood: str
    rows: Floats
    labels: Sequence[str]
    gain: Floats | None = None
    bias: Floats | None = None
    cap: float | None = None
    rankings: dict[str, Ints] = field(default_factory=dict)
    marks: Sequence[tuple[str, Sequence[float]]] = ()
    defaults: dict[str, Any] = field(default_factory=dict)
    states: Floats | None = None
    axes: Floats | None = None
    whole: bool = False
    explanation: "StoredExplanation | None" = None
    at: int = 0
    norm_bias: Floats | None = None
    former: tuple[tuple[str, Floats | None], ...] = ()

    @staticmethod
    def explaining(explanation: "StoredExplanation", at: int = -1) -> "Source":
        from tokenfields.formats.characters import whole_characters
        from tokenfields.formats.explanation import slice_rows

        at %= len(explanation["positions"])
        position, beta = explanation["positions"][at], explanation["beta"]
        rows, bias = slice_rows(position)
        words = explanation.get("before", "") + "".join(each["token"] for each in explanation["positions"])
        words = whole_characters(words)
        return Source(
            f"“{excerpt(' '.join(words.split()), 36)}” ({explanation['model'].split('/')[-1]})",
            f"{explanation['size']:,} tokens in {explanation['dimension']:,} dimensions, sliced by state",
            rows / beta,
            position["labels"],
            bias=bias / beta,
            cap=explanation.get("cap"),
            axes=np.zeros((3, 0)),
            explanation=explanation,
            at=at,
        )

    @property
    def is_slice(self) -> bool:
        return bool(self.rankings or self.explanation) and not self.whole

    @property
    def own_beta(self) -> float | None:
        """The β that gives a head's own probabilities: √d, at a logit_scale of 1. 3-D points have none."""
        return DIMENSION**0.5 if self.rows.shape[1] == DIMENSION else None

    @property
    def summary(self) -> str:
        if self.own_beta is None or self.bias is None or not self.understood:
            return self.understood
        return f"{self.understood}; each bias is shown as half the file’s, since β = 2 multiplies it"

    def vocabulary(self) -> Vocabulary:
        plain = Vocabulary.from_rows(self.rows, self.gain, self.bias)
        text = self.explanation
        centre = None if text is None else np.array(text["positions"][self.at]["mean"]) / text["beta"]
        return Vocabulary(plain.raw, plain.bias, plain.magnitude, self.cap, centre)

    def as_json(self) -> "StoredSource | StoredExplanation":
        if self.explanation is not None:
            return self.explanation
        document: StoredSource = {
            "format": 1 if self.norm_bias is None else versions.PACKED_VOCABULARY,
            "title": self.title,
            "summary": self.understood,
            "rows": self.rows.tolist(),
            "labels": [] if list(self.labels) == numbered(len(self.rows)) else list(self.labels),
            "gain": [] if self.gain is None else self.gain.tolist(),
            "bias": [] if self.bias is None else self.bias.tolist(),
            "norm_bias": [] if self.norm_bias is None else self.norm_bias.tolist(),
            "cap": self.cap or 0.0,
            "rankings": {name: order.tolist() for name, order in self.rankings.items()},
            "marks": [[prompt, list(state)] for prompt, state in self.marks],
            "defaults": self.defaults,
            "states": "" if self.states is None else base64.b64encode(_singles(self.states)).decode(),
            "axes": [] if self.axes is None else self.axes.tolist(),
            "whole": self.whole,
        }
        return cast(StoredSource, {key: value for key, value in document.items() if value})

    @staticmethod
    def from_json(document: Any) -> "Source":
        if isinstance(document, dict) and "explanation" in document:
            from tokenfields.formats.explanation import checked_explanation

            return Source.explaining(checked_explanation(document))
        from tokenfields.tables.table import checked_vector, from_arrays

        try:
            known = 1 if document["format"] == 1 else versions.PACKED_VOCABULARY
            versions.check_version("The stored vocabulary", document["format"], known)
            extras = {key: document.get(key) for key in ("labels", "bias", "gain")}
            table = from_arrays(document["rows"], **extras)
            count = len(table.rows)
            rankings = {
                key: np.array(ids, dtype=np.intp) for key, ids in document.get("rankings", {}).items()
            }
            if not all(np.array_equal(np.sort(ids), np.arange(count)) for ids in rankings.values()):
                raise ValueError
            Settings().changed(document.get("defaults", {}))
            cap = float(document["cap"]) if document.get("cap") else None
            marks = [
                (str(text), (float(x), float(y), float(z))) for text, (x, y, z) in document.get("marks", ())
            ]
            if not 0 < (cap or 1) < np.inf or not np.isfinite([state for _, state in marks]).all():
                raise ValueError
            axes = np.array(document["axes"], dtype=np.float64) if "axes" in document else None
            if axes is not None and not (axes.ndim == 2 and len(axes) == 3 and np.isfinite(axes).all()):
                raise ValueError
            shift = document.get("norm_bias")
            if shift is not None:
                shift = checked_vector(shift, "norm's bias", table.rows.shape[1], "dimension")
            return Source(
                str(document.get("title", "")),
                str(document.get("summary", table.summary)),
                table.rows,
                table.labels or numbered(count),
                table.gain,
                table.bias,
                cap,
                rankings,
                marks,
                document.get("defaults", {}),
                _read_states(document["states"]) if "states" in document else None,
                axes,
                bool(document.get("whole")),
                norm_bias=shift,
            )
        except TokenfieldsError as error:
            error.setting = None  # a bad default is the vocabulary's fault, and not that setting's
            raise
        except (KeyError, TypeError, ValueError, AttributeError, OverflowError):
            raise TokenfieldsError("The stored vocabulary is damaged.") from None

    def pack(self) -> str:
        """Return the stored form as URL-safe text."""
        return deflated(self.as_json())

    @staticmethod
    def unpack(text: str) -> "Source":
        try:
            stream = zlib.decompressobj()
            unpacked = stream.decompress(base64.urlsafe_b64decode(text + "=="), _MAX_UNPACKED)
            if not stream.eof:
                raise ValueError
            document = json.loads(unpacked)
        except (ValueError, zlib.error, RecursionError):
            raise TokenfieldsError("The packed vocabulary is damaged or cut off.", setting="data") from None
        return Source.from_json(document)


def deflated(document: object) -> str:
    """Write a document as JSON, deflate it, and encode it in URL-safe base64."""
    text = json.dumps(document, separators=(",", ":"), ensure_ascii=False).encode(errors="surrogatepass")
    packed = zlib.compress(text, 9 if len(text) < 100_000 else 1)
    return base64.urlsafe_b64encode(packed).decode().rstrip("=")


def as_stored(states: Floats) -> Floats:
    """Round unit states to float32, as a `Source` keeps them."""
    return states.astype(np.float32).astype(np.float64)


def _singles(states: Floats) -> bytes:
    return states.astype("<f4").tobytes()


def _read_states(text: str) -> Floats:
    states = np.frombuffer(base64.b64decode(text, validate=True), "<f4").reshape(-1, 3).astype(np.float64)
    if len(states) < 2 or not np.isfinite(states).all() or not states.any(axis=1).all():
        raise ValueError
    return states


def numbered(count: int) -> list[str]:
    """Labels for tokens that have none."""
    return [str(token) for token in range(count)]
