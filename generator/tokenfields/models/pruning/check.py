"""Check a pruned model: hold its tokenizer and its logits to the original's."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tokenfields.errors import TokenfieldsError
from tokenfields.geometry.arrays import Ints
from tokenfields.head.stored import Stored, spread
from tokenfields.models.model import CausalModel
from tokenfields.models.running.faults import as_array

_TOKENS = 64
#: The most that a logit may differ in float32, as a share of the largest.
_AGREEMENT = 1e-4
_AWKWARD = " Naïve 猫 🙂\tЖ\n\n  x² ʘ ᚠ 𐍈 1,024!"


class Reference(NamedTuple):
    """What the original makes of some kept tokens and some texts. It outlasts the model."""

    #: New ids, and the kept rows' logits after each.
    ids: Ints
    logits: Stored
    rounding: float
    #: Each text, and what decoding its tokens gives back.
    round_trips: list[tuple[str, str]]
    tokenizer: Any


def reference_of(model: CausalModel, kept: Ints, texts: Sequence[str]) -> Reference:
    # Shuffled, so that tokens from all over the vocabulary come before one another.
    ids = np.random.default_rng(0).permutation(spread(len(kept), min(_TOKENS, model.context)))
    tokenizer, logits = model.tokenizer, _logits(model, kept[ids])[:, kept]
    encoded = [(text, _ids(tokenizer, text)) for text in (_AWKWARD, *texts)]
    exact = [(text, tokenizer.decode(own)) for text, own in encoded if tokenizer.unk_token_id not in own]
    return Reference(ids, logits, model.body.rounding, exact, tokenizer)


def _ids(tokenizer: Any, text: str) -> list[int]:
    """Encode a text that no model will read. `Encoder.encode` would refuse an id that has no row."""
    return list(tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"])


def _logits(model: CausalModel, ids: Ints) -> Stored:
    return as_array(model.body.forward(ids[None], use_cache=False)[1].logits[0])


def check_pruned(pruned: CausalModel, original: Reference, new: Mapping[int, int]) -> float:
    """Return the largest difference of a logit. `new` maps the original ids that stay to their new ones."""
    tokenizer = pruned.tokenizer
    found = tokenizer.convert_ids_to_tokens(list(new.values()))
    expected = original.tokenizer.convert_ids_to_tokens(list(new))
    for token, piece, own in zip(new.values(), found, expected, strict=True):
        if piece != own:
            raise _wrong(f"the token {own!r} should have the id {token}, which {piece!r} has")
    if tokenizer("")["input_ids"] != [new[token] for token in original.tokenizer("")["input_ids"]]:
        raise _wrong("the tokenizer starts or ends a text with other tokens")
    for text, back in original.round_trips:
        if tokenizer.decode(_ids(tokenizer, text)) != back:
            raise _wrong(f"the tokenizer cannot spell {text[:60]!r}")
    logits = _logits(pruned, original.ids)
    is_same = logits == original.logits  # a model may ban a token with an infinity
    error = float(np.abs(logits[~is_same] - original.logits[~is_same]).max(initial=0))
    size = float(np.abs(logits[np.abs(logits) < 1e30]).max(initial=0))
    if not error <= size * max(_AGREEMENT, 8 * max(original.rounding, pruned.body.rounding)):
        raise _wrong(f"a logit differs by {error:.3g}, so this architecture depends on its tokens' ids")
    return error


def _wrong(cause: str) -> TokenfieldsError:
    return TokenfieldsError(f"The pruned model does not match the original: {cause}. Nothing was written.")
