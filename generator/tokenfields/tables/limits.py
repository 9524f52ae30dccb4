"""Check a file's size from counts and headers, before anything is allocated."""

from tokenfields.errors import TokenfieldsError

MAX_TOKENS = 300_000
MAX_PAGE_BYTES = 64 * 2**20

#: A text or JSON file on disk, and the values in it.
MAX_TEXT_BYTES = 512 * 2**20
MAX_VALUES = 32 * MAX_TOKENS
MAX_HEAD_VALUES = 50_000_000

#: A real model's head, which only the command reads.
#: Of more hidden states than this, so many are kept, evenly spaced.
MAX_STATES = 20_000
MAX_HEAD_TOKENS = 2_000_000
MAX_HEAD_WIDTH = 65_536
MAX_HEAD_BYTES = 32 * 2**30

#: Beyond this, squared lengths of folded rows overflow.
MAX_MAGNITUDE = 1e75


def too_many_tokens(count: int | None = None, limit: int = MAX_TOKENS) -> TokenfieldsError:
    found = "too many" if count is None else f"{count:,}"
    return TokenfieldsError(f"There are {found} rows. The limit is {limit:,} tokens.")


def check_value_count(count: int, wide: bool) -> None:
    """Refuse text with more cells or JSON values than any accepted vocabulary has."""
    if count > (MAX_HEAD_VALUES if wide else MAX_VALUES):
        raise TokenfieldsError(
            f"The file holds about {count:,} values, too many to read as text. The limit is {MAX_TOKENS:,} "
            "tokens of 3 or 4 numbers. Save a real model's head as .npy and use `tokenfields analyze`."
        )


def check_shape(shape: tuple[int, ...], wide: bool, advice: str = "") -> None:
    """Refuse anything but n × 3 and n × 4 within the token limit or, if `wide`, a real head's n × d."""
    if shape and shape[0] == 0:
        raise TokenfieldsError("There are no rows. A vocabulary needs at least one token.")
    if len(shape) != 2:
        raise TokenfieldsError(
            f"The array has shape {shape}. A vocabulary is a matrix with one row of 3 or 4 numbers per token."
        )
    count, width = shape
    if count in (3, 4) and width > 4:
        raise TokenfieldsError(
            f"The matrix is {count} × {width:,}, so it looks transposed. "
            f"Save it with one row per token, as {width:,} × {count}.{advice}"
        )
    limit = MAX_HEAD_TOKENS if wide and width > 4 else MAX_TOKENS
    if count > limit:
        raise too_many_tokens(count, limit)
    if width < 3:
        if width == 2:
            advice += " If these are points in a plane, with no bias, add a third column of zeros."
        raise TokenfieldsError(
            f"Each row has {width} numeric column{'s' * (width != 1)}. "
            f"A token needs 3 (a point) or 4 (a row of a d = 4 head){', or more' * wide}.{advice}"
        )
    if width > 4 and not wide:
        raise TokenfieldsError(
            f"Each row has {width:,} numeric columns, and the picture needs 3 (a point) or 4 (a row of a "
            f"d = 4 head).{advice} For a wider head, run `tokenfields analyze` on the file."
        )
    if width > MAX_HEAD_WIDTH:
        raise TokenfieldsError(
            f"Each row has {width:,} numbers, and the limit is {MAX_HEAD_WIDTH:,}. Is the matrix transposed?"
        )
