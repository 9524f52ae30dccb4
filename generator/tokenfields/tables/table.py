"""Define a vocabulary as it was read, and the checks that every source passes through."""

from collections.abc import Iterable, Sequence, Sized
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tokenfields.errors import Message, TokenfieldsError
from tokenfields.geometry.arrays import Floats
from tokenfields.tables.limits import MAX_HEAD_TOKENS, MAX_MAGNITUDE, MAX_TOKENS, check_shape
from tokenfields.text import excerpt

_BLOCK_VALUES = 2**22
#: This many columns for each row.
_PLAINLY_TRANSPOSED = 4


@dataclass(frozen=True, eq=False)
class Table:
    """A checked vocabulary.

    Attributes:
        rows: (n, 3) points or (n, 4) head rows, float64 in C order. A wide head read from .npy or .npz
            keeps its own dtype and order, and may be memory-mapped.
        labels: one per token, exactly as written.
        bias: (n,) constants added to the logits.
        gain: (d,) the final norm's gain.
        summary: what was understood and what was ignored, in one line.
        document: the whole parsed file, if it is a report.
        notes: the summary again, if the file was turned, folded or partly ignored, for those who show none.
        caution: what the file says that its vocabulary does not keep, if anything.
        norm_bias: (d,) the final norm's own bias, which `bias` already includes.
        states: (m, d) real hidden states, as they were given.
        former_summary: the summary as earlier releases wrote it, which their links' names depend on.
    """

    rows: Floats
    labels: tuple[str, ...] | None = None
    bias: Floats | None = None
    gain: Floats | None = None
    summary: str = ""
    document: dict[str, Any] | None = None
    notes: tuple[Message, ...] = ()
    caution: str = ""
    norm_bias: Floats | None = None
    states: NDArray[Any] | None = None
    former_summary: str = ""


@dataclass(frozen=True, eq=False)
class DraftTable:
    """A draft holds what a format's reader found in a file, before `assemble` has checked it."""

    rows: NDArray[Any]
    labels: Sequence[object] | None = None
    bias: NDArray[Any] | None = None
    gain: NDArray[Any] | None = None
    document: dict[str, Any] | None = None
    #: The rows have left the file's order, so a list beside them no longer lines up.
    sorted_by_id: bool = False
    #: What the final norm adds after its gain.
    norm_bias: NDArray[Any] | None = None
    #: Real hidden states, with the key that they stood under.
    states: tuple[str, object] | None = None
    #: Hidden states were asked for, and the key or the nesting of `rows` shows that they are states.
    are_states: bool = False


@dataclass
class Intake:
    """This says what a file may hold, and collects the notes for its summary."""

    wide: bool = False
    #: The caller has an array that must be as long as one side of the matrix, and so shows which is which.
    upright: bool = False
    #: Only the file's hidden states are asked for, so they take the place of the draft's rows.
    wants_states: bool = False
    understood: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)
    noteworthy: bool = False
    caution: str = ""
    #: What earlier releases said before the other remarks.
    former_remarks: tuple[str, ...] = ()

    def note(self, remark: str) -> None:
        """Add a remark that must reach the user even where no summary is shown."""
        self.remarks.append(remark)
        self.noteworthy = True

    @property
    def max_tokens(self) -> int:
        return MAX_HEAD_TOKENS if self.wide else MAX_TOKENS

    def summary(self, count: int, width: int, formerly: bool = False) -> str:
        kind = "points in 3-D" if width == 3 else f"d = {width}"
        remarks = [*self.former_remarks, *self.remarks] if formerly else self.remarks
        line = ", ".join([f"{count:,} token{'s' * (count != 1)}", kind, *self.understood, *remarks])
        if self.ignored:
            more = f" and {len(self.ignored) - 10:,} more" if len(self.ignored) > 10 else ""
            line += f"; ignored {', '.join(self.ignored[:10])}{more}"
        return line


def from_arrays(
    rows: ArrayLike,
    *,
    labels: Iterable[object] | None = None,
    bias: ArrayLike | None = None,
    gain: ArrayLike | None = None,
) -> Table:
    """Check (n, 3) points or (n, 4) head rows, with n labels, n biases and 4 gains, and copy them.

    Raises:
        TokenfieldsError: a shape is wrong, a value is not a finite number, or there are too many tokens.
    """
    given = {"labels": labels, "bias": bias, "gain": gain}
    intake = Intake(understood=[f"with {name}" for name, value in given.items() if value is not None])
    return assemble(intake, rows, labels, bias, gain)


def assemble(
    intake: Intake,
    rows: object,
    labels: object = None,
    bias: object = None,
    gain: object = None,
    document: dict[str, Any] | None = None,
    norm_bias: object = None,
) -> Table:
    """Check the arrays and make a `Table`. No other code makes one."""
    matrix = numeric(rows, "rows")
    check_shape(matrix.shape, intake.wide)
    count, width = matrix.shape
    check_finite(matrix, "Row")
    for name, part in (("gain", gain), ("norm's bias", norm_bias)):
        if part is not None and width == 3:
            raise TokenfieldsError(
                f"A {name} belongs to head rows of 4 numbers. These rows have 3, so they are points that are "
                f"already folded. Remove the {name}."
            )
    if width > max(count, 4):
        _check_not_transposed(count, width, (labels, bias), (gain, norm_bias), intake)
    biases = None if bias is None else checked_vector(bias, "bias", count, "token")
    offset = None if norm_bias is None else checked_vector(norm_bias, "norm's bias", width, "dimension")
    if offset is not None:
        shift = _times(matrix, offset)
        biases = checked_vector(shift if biases is None else biases + shift, "folded bias", count, "token")
    summary = intake.summary(count, width)
    noted = intake.noteworthy or intake.ignored
    return Table(
        rows=matrix if width > 4 else np.array(matrix, dtype=np.float64, order="C"),
        labels=None if labels is None else checked_labels(labels, count),
        bias=biases,
        gain=None if gain is None else checked_vector(gain, "gain", width, "dimension"),
        summary=summary,
        document=document,
        notes=(Message("The file was read as {summary}.", summary=summary),) if noted else (),
        caution=intake.caution,
        norm_bias=offset,
        former_summary=intake.summary(count, width, formerly=True),
    )


def _check_not_transposed(
    count: int, width: int, per_token: Iterable[object], per_dimension: Iterable[object], intake: Intake
) -> None:
    """Fewer tokens than dimensions is rare. The length of any array beside the rows tells if it is meant."""
    agree = [
        (part.size if isinstance(part, np.ndarray) else len(part)) == size
        for parts, size in ((per_token, count), (per_dimension, width))
        for part in parts
        if isinstance(part, Sized)
    ]
    if any(agree) or intake.upright:
        return
    # The transpose of one or two rows would be no head either.
    if agree or count > 2:
        refuse_transposed(count, width)
    intake.note("fewer tokens than dimensions (is the matrix transposed?)")


def refuse_transposed(count: int, width: int) -> None:
    """Refuse a matrix with far more columns than rows. Call it when nothing else tells its sides."""
    if width >= _PLAINLY_TRANSPOSED * count:
        raise TokenfieldsError(
            f"The matrix is {count:,} × {width:,}, so it looks transposed. Save it with one row per token, "
            f"as {width:,} × {count:,}. If it does have only {count:,} tokens, give their labels or biases."
        )


def _times(matrix: NDArray[Any], vector: Floats) -> Floats:
    """Compute matrix @ vector in float64, in blocks, with rounding that does not depend on the library."""
    step = max(1, _BLOCK_VALUES // len(vector))
    blocks = (matrix[start : start + step] for start in range(0, len(matrix), step))
    return np.concatenate([np.multiply(block, vector, order="C").sum(axis=1) for block in blocks])


def numeric(values: object, name: str) -> NDArray[Any]:
    try:
        array = np.asanyarray(values)
    except (ValueError, TypeError, RuntimeError) as error:
        reason = _ragged_row(values) or excerpt(error, 200)
        raise TokenfieldsError(f"The {name} cannot be read as an array: {reason}") from None
    if array.dtype.kind not in "fiu":
        raise TokenfieldsError(f"The {name} must be real numbers, not {excerpt(array.dtype.name)} values.")
    return array


def _ragged_row(values: object) -> str | None:
    if isinstance(values, Sequence):
        widths = [len(row) if hasattr(row, "__len__") else 1 for row in values]
        for index, width in enumerate(widths):
            if width != widths[0]:
                return f"row {index + 1:,} has {width} values, but row 1 has {widths[0]}."
    return None


def check_finite(array: NDArray[Any], noun: str) -> None:
    """Check in blocks, so that a memory-mapped head is never in memory at once."""
    if array.dtype.kind != "f":
        return
    bound = min(MAX_MAGNITUDE, float(np.finfo(array.dtype).max))
    step = max(1, _BLOCK_VALUES * len(array) // array.size)
    for start in range(0, len(array), step):
        block = array[start : start + step]
        with np.errstate(invalid="ignore"):
            fine = np.abs(block) <= bound
        if not fine.all():
            place = np.unravel_index(int(fine.argmin()), fine.shape)
            raise TokenfieldsError(f"{row_name(start + int(place[0]), noun)} {unusable(float(block[place]))}")


def row_name(index: int, noun: str = "Row") -> str:
    """Name a row of a source without line numbers, whose user may count from 1 or from 0."""
    return f"{noun} {index + 1:,} (index {index})"


def unusable(value: float) -> str:
    """Return the end of a sentence about a number that is NaN, infinite or too large."""
    if abs(value) < float("inf"):
        return f"holds {value:g}, which is too large. The limit is {MAX_MAGNITUDE:g}."
    return f"holds {'NaN' if value != value else 'an infinite value'}. Every number must be finite."


def checked_vector(values: object, name: str, size: int, per: str) -> Floats:
    """Return a copy as float64, if these are `size` finite numbers."""
    array = numeric(values, name)
    if array.size != size or max(array.shape, default=1) != size:
        found = f"{array.size:,} value{'s' * (array.size != 1)}" if array.ndim < 2 else f"shape {array.shape}"
        raise TokenfieldsError(f"The {name} has {found}. It needs {size:,}, one per {per}.")
    check_finite(array.reshape(size), f"In the {name}, value")
    return np.array(array.reshape(size), dtype=np.float64)


def checked_labels(values: object, count: int) -> tuple[str, ...]:
    if isinstance(values, np.ndarray):
        values = values.tolist()
    if isinstance(values, str | bytes | dict | set) or not isinstance(values, Iterable):
        raise TokenfieldsError("The labels must be a list with one string per token.")
    labels = tuple(values)
    if set(map(type, labels)) != {str}:
        labels = tuple(_label(item, index) for index, item in enumerate(labels))
    if len(labels) != count:
        raise TokenfieldsError(f"There are {len(labels):,} labels for {count:,} rows. Give one per token.")
    return labels


def _label(value: object, index: int) -> str:
    if isinstance(value, bytes):
        return value.decode("utf-8", "backslashreplace")
    if isinstance(value, str | int | float | np.number) and not isinstance(value, bool) and value == value:
        return str(value)
    raise TokenfieldsError(f"The label of row {index + 1:,} is {excerpt(value)}, which is not text.")
