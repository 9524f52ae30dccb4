"""A comparison as JSON, and in the words that the terminal, the report and a notebook share."""

from typing import TypedDict

from tokenfields.models.comparing.causes import Alone, Gauge
from tokenfields.models.comparing.parting import MOST_SHARED, Parting

CAUSES = {"body": "the body's states", "head": "the head's weights", "logits": "the rounding of the logits"}


class Side(TypedDict):
    name: str
    device: str
    dtype: str
    #: For a GGUF file, the type in which it stores its head.
    gguf_head: str | None


class Figures(TypedDict):
    format: int
    #: The reference, and the other model. So is every pair.
    models: list[Side]
    #: A sentence that says which text was used.
    text: str
    positions: int
    changed: float
    kl: float
    perplexity: list[float]
    #: These two are None if the models allow no split, and `no_split` then says why.
    alone: Alone | None
    gauge: Gauge | None
    no_split: str | None
    prompts: list[Parting]


class ComparisonRecord(Figures):
    advice: list[str]
    warnings: list[str]


def titles(figures: Figures) -> list[str]:
    """Name the two models, each with its precision."""
    return [
        f"{side['name']}{', dequantised,' if side['gguf_head'] else ''} in {side['dtype']}"
        for side in figures["models"]
    ]


def percent(share: float) -> str:
    return f"{share:.2%}" if 0 < share < 0.001 else f"{share:.1%}"


def nats(kl: float) -> str:
    """Write a KL with three digits, and without an exponent."""
    digits = next((count for count in range(2, 7) if kl >= 10.0 ** (2 - count)), 6)
    return f"{kl:.{digits}f}"


def totals(figures: Figures) -> list[tuple[str, str]]:
    before, after = figures["perplexity"]
    return [
        ("Greedy tokens changed", percent(figures["changed"])),
        ("Mean KL, in nats", nats(figures["kl"])),
        ("Perplexity", f"{before:,.2f} → {after:,.2f} ({after / before - 1:+,.1%})"),
    ]


def shares(alone: Alone) -> dict[str, float]:
    """Return each cause's share under its name in words."""
    return dict(zip(CAUSES.values(), (alone["body"], alone["head"], alone["logits"]), strict=True))


def parting_words(parting: Parting) -> str:
    """Say where two continuations part, and why."""
    count, causes = parting["shared_tokens"], parting["causes"]
    tokens = f"{count} token{'s' * (count != 1)}"
    if not parting["picks"]:
        return f"They write the same {tokens}{', which is as far as was tried' * (count == MOST_SHARED)}."
    words = f"They part after {tokens}." if count else "They part at the first token."
    if causes is None:
        return words
    turn = f"Their states are {parting['turn_deg']:.2f}° apart."
    if not causes:
        return f"{words} {turn} No one difference changes the token by itself."
    listed = ", or ".join(CAUSES[cause] for cause in causes)
    return f"{words} {turn} {listed.capitalize()}{',' * (len(causes) > 1)} alone would change the token."
