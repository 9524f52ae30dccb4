"""The version of each format that users store. Every later release must open each of them."""

from tokenfields.errors import TokenfieldsError
from tokenfields.text import excerpt

LINK = 1
REPORT = 1
PACKED_VOCABULARY = 2
ANALYSIS = 1
PROOFS = 1
CHECKSUMS = 2
ORIGIN = 2
LETTERS = 1
EXPLANATION = 3
POSITIONS = 1
PRUNING = 1
COMPARISON = 1
GAUGE = 1


def check_version(what: str, found: object, known: int) -> None:
    """Refuse `what`, such as "This report", unless it has the format that this release reads."""
    if found == known and not isinstance(found, bool):
        return
    if isinstance(found, int) and found > known:
        raise TokenfieldsError(
            f"{what} has format {excerpt(found)}, and this version of tokenfields reads format {known}. "
            "Open it with a newer tokenfields."
        )
    raise TokenfieldsError(f"{what} is damaged: its format is “{excerpt(found)}”, which is not {known}.")
