"""What pruning reports: `pruning.json`, and the model card."""

from typing import NotRequired, TypedDict

from tokenfields.models.saving.card import as_text


class Figures(TypedDict):
    """The figures of one model. The last two are for the held-out text, as its own tokenizer splits it."""

    vocabulary: int
    parameters: int
    #: The size of its weights.
    bytes: int
    tokens: int
    bits_per_byte: float


class PruningRecord(TypedDict):
    format: int
    model: str
    #: Where the model ran, and in what precision.
    device: str
    dtype: str
    by: str
    draft: bool
    kept: int
    #: How many of them had to stay, whatever their rank.
    protected: int
    #: A sentence that says which text was used.
    calibration: str
    held_out_bytes: int
    original: Figures
    #: At held-out states: the share whose greedy token is kept, and the mean probability that is not.
    greedy_kept: float
    lost_mass: float
    #: The rest is for a checkpoint, and was measured on what was written.
    pruned: NotRequired[Figures]
    #: Of the places in the held-out text where both models start a token, the share where they pick the same.
    greedy_agreement: NotRequired[float]
    #: The largest difference from the original's logits on the kept rows.
    logit_error: NotRequired[float]
    warnings: list[str]
    files: list[str]


def compared(record: PruningRecord) -> list[tuple[str, str, str]]:
    """List each figure's name, and its value for the original and for the result."""
    before, kept = record["original"], record["kept"]

    def change(new: float, old: float) -> str:
        return f" ({new / old - 1:+.1%})" if old else ""

    rows = [("Vocabulary", f"{before['vocabulary']:,}", f"{kept:,}{change(kept, before['vocabulary'])}")]
    if after := record.get("pruned"):
        for term, old, new, form in (
            ("Parameters", before["parameters"], after["parameters"], ","),
            ("Bytes of weights", before["bytes"], after["bytes"], ","),
            ("Tokens for the same text", before["tokens"], after["tokens"], ","),
            ("Bits per byte", before["bits_per_byte"], after["bits_per_byte"], ".3f"),
        ):
            rows.append((term, format(old, form), format(new, form) + change(new, old)))
        rows.append(("Greedy agreement", "", f"{record['greedy_agreement']:.1%}"))
    return [
        *rows,
        ("Greedy token is kept", "", f"{record['greedy_kept']:.1%}"),
        ("Softmax mass lost", "", f"{record['lost_mass']:.2%}"),
    ]


def card_lines(record: PruningRecord) -> list[str]:
    name = record["model"]
    rows = [f"| {term} | {before} | {after} |" for term, before, after in compared(record)]
    return [
        f"# {as_text(name)}, with {record['kept']:,} of its {record['original']['vocabulary']:,} tokens",
        "",
        "tokenfields pruned this model's vocabulary. It kept the tokens that rank highest by "
        f"`{record['by']}`, with all that the tokenizer needs to spell any text. Nothing was trained, and "
        "the logits of the kept tokens are the original's. Token ids have changed: entry i of "
        "`kept_ids.json` is the original id of token i. The original's licence applies.",
        "",
        f"Calibration: {as_text(record['calibration'])}",
        "",
        *("| On held-out text | Original | Pruned |", "|---|---|---|", *rows, ""),
        f"These were measured on {record['device']}, in {record['dtype']}. Text unlike the calibration text, "
        "such as another language or code, takes more tokens and is predicted worse than this table shows.",
    ]
