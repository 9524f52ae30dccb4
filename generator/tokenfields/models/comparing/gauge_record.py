"""What `fix-gauge` reports: `gauge.json`, its table, its verdict and the model card."""

from typing import TypedDict

from tokenfields.models.comparing.advice import WORTHWHILE
from tokenfields.models.comparing.record import nats, percent
from tokenfields.models.comparing.tally import Distance
from tokenfields.models.saving.card import as_text, markdown_table

#: A KL that is smaller than this, in nats, is not worth a new copy of a model.
_NEGLIGIBLE = 1e-4


class Unchanged(TypedDict):
    """The fixed model against the original, both in float32."""

    positions: int
    largest_probability_change: float
    #: The original's perplexity on all of the text.
    perplexity: float


class Half(TypedDict):
    """Both models against the original in float32. One that overflows is None."""

    before: Distance | None
    after: Distance | None


class GaugeRecord(TypedDict):
    format: int
    model: str
    device: str
    #: A sentence that says which text was used.
    text: str
    positions: int
    float32: Unchanged
    bfloat16: Half
    float16: Half
    helps: bool
    verdict: str
    untied: bool
    #: The size of the weights, before and after.
    bytes: list[int]
    warnings: list[str]


def verdict(halves: dict[str, Half]) -> tuple[bool, str]:
    """Return whether the fix helps in some precision, and sentences that say what it does in each."""
    effects = {dtype: _effect(half) for dtype, half in halves.items()}
    clauses = " ".join(f"In {dtype} {clause}." for dtype, (_, clause) in effects.items())
    helped = [dtype for dtype, (helps, _) in effects.items() if helps]
    if not helped:
        return False, f"The fix does not help this model, so keep the original. {clauses}"
    only = "" if len(helped) == len(halves) else f" in {helped[0]} only"
    return True, f"The fix helps this model{only}. {clauses}"


def _effect(half: Half) -> tuple[bool, str]:
    before, after = half["before"], half["after"]
    if after is None:
        return False, "it overflows" if before else "it overflows with or without the fix"
    if before is None:
        return True, "it no longer overflows"
    change = f"KL goes from {nats(before['kl'])} to {nats(after['kl'])}"
    if before["kl"] < _NEGLIGIBLE and after["kl"] < _NEGLIGIBLE:
        return False, f"{change}, and both are negligible"
    return after["kl"] <= WORTHWHILE * before["kl"], change


def size_words(record: GaugeRecord) -> str:
    before, after = record["bytes"]
    untied = "was tied to the embedding, and now has a matrix of its own," if record["untied"] else "is"
    sizes = f"from {before / 1e6:,.1f} MB to {after / 1e6:,.1f} MB ({after / before - 1:+.0%})"
    return f"The head {untied} stored in float32. The weights go {sizes}."


def table(record: GaugeRecord) -> list[tuple[str, ...]]:
    """Return the header, and a row for each run."""
    rows: list[tuple[str, ...]] = [
        ("Against the original in float32", "Greedy changed", "KL", "Perplexity"),
        ("float32", "", "", f"{record['float32']['perplexity']:,.2f}"),
    ]
    for dtype, half in (("bfloat16", record["bfloat16"]), ("float16", record["float16"])):
        for name, run in ((f"{dtype}, before", half["before"]), (f"{dtype}, after", half["after"])):
            figures = run and (percent(run["changed"]), nats(run["kl"]), f"{run['perplexity']:,.2f}")
            rows.append((name, *(figures or ("overflows", "", ""))))
    return rows


def card_lines(record: GaugeRecord) -> list[str]:
    return [
        f"# {as_text(record['model'])}, with its gauge fixed",
        "",
        "tokenfields subtracted the mean row from every row of this model's head. Nothing was trained, and "
        f"in float32 its probabilities are the original's. The original's licence applies. "
        f"{size_words(record)}",
        "",
        record["verdict"],
        "",
        *markdown_table(table(record)),
        f"{record['text']} These were measured at {record['positions']:,} positions, on {record['device']}.",
    ]
