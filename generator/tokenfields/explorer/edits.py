"""A reader's changes to single tokens, as the `edits` setting lists them.

    m3:40,10,1.2   move token 3 to longitude 40, latitude 10, scale 1.2
    a:40,10,1.2    add a token there
    r3  k3         remove token 3, or keep it whatever the pruning criterion says

They apply in order, and the gauge is fixed afresh after each.
"""

from collections.abc import Callable

from tokenfields.errors import TokenfieldsError
from tokenfields.geometry import pruning
from tokenfields.geometry.arrays import Bools, Ints
from tokenfields.geometry.sphere import from_degrees
from tokenfields.geometry.vocabulary import Vocabulary


def with_moves(vocabulary: Vocabulary, edits: str) -> Vocabulary:
    for edit in edits.split(";"):
        if edit[:1] in ("m", "a"):
            name, numbers = edit.split(":")
            longitude, latitude, scale = map(float, numbers.split(","))
            subject = "An added token" if name == "a" else f"Token {name[1:]}"
            if not 0 <= scale <= 1e100:
                raise TokenfieldsError(
                    f"{subject} needs a scale from 0 to 1e100, not {scale:g}.", setting="edits"
                )
            if not (abs(longitude) <= 360 and abs(latitude) <= 90):
                raise TokenfieldsError(
                    f"{subject} needs a longitude from -360 to 360 and a latitude from -90 to 90, "
                    f"not {longitude:g},{latitude:g}.",
                    setting="edits",
                )
            token = len(vocabulary) if name == "a" else int(name[1:])
            # An edit of a token that this vocabulary lacks has nothing to act on.
            if name == "a" or token < len(vocabulary):
                vocabulary = vocabulary.placed(token, scale * from_degrees(longitude, latitude))
    return vocabulary


def by_hand(gone: Bools, edits: str) -> tuple[Bools, Bools]:
    """Return the tokens that are gone whatever the criterion says, and those that are left for it to remove.

    `gone` has the tokens that are removed unless an edit keeps them.
    """
    gone, free = gone.copy(), ~gone
    for edit in edits.split(";"):
        if edit[:1] in ("r", "k") and (token := int(edit[1:])) < len(gone):
            gone[token], free[token] = edit[0] == "r", False
    return gone, free


def pruned_with_edits(gone: Bools, edits: str, share: float, order: Callable[[], Ints]) -> Bools:
    """Mark the tokens that are gone once a share has been pruned. `order` is called only if one is."""
    gone, free = by_hand(gone, edits)
    if not share:
        return gone
    ranked = order()
    return gone | (free & pruning.removed(ranked, share, pruning.most_removed(ranked, gone, free)))


def removals_only(edits: str) -> str:
    return ";".join(edit for edit in edits.split(";") if edit[:1] in ("r", "k"))
