"""What pruning reports: `pruning.json`, and the model card with the original's licence."""

import re
import shutil
from pathlib import Path
from typing import NotRequired, TypedDict

from tokenfields.errors import Message, Private
from tokenfields.models.sources.files import ModelFiles
from tokenfields.models.sources.hub import is_hub_id

_STEM = r"(licen[cs]e|copying|notice|use_policy)"
#: Only these are copied. A file such as `license_keys.txt` only starts as a licence's name does.
_TERMS = re.compile(
    rf"(model[-_])?{_STEM}([-_. ](model|weights|code|data|agreement|apache|mit|[a-z]?gpl|cc|bsd)[-.\d]*)?"
    r"(\.(txt|md|rst|pdf|html))?",
    re.IGNORECASE,
)
_USUAL = ("LICENSE", "LICENSE.txt", "LICENSE.md", "NOTICE")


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


def write_card(record: PruningRecord, original: ModelFiles | None, folder: Path) -> list[str | Message]:
    """Write `README.md`, and copy the original's licence. Returns warnings about the licence."""
    from huggingface_hub import ModelCardData

    declared = original.card_metadata() if original else {}
    licence = {key: value for key, value in declared.items() if str(key).startswith("license")}
    copied, warnings = _copy_terms(original, folder) if original else (False, [])
    if not (licence or copied):
        warnings.append("No licence was found with the original, so the result has none.")
    name = record["model"]
    base = name if "/" in name and is_hub_id(name) else None
    header = ModelCardData(base_model=base, library_name="transformers", **licence).to_yaml()
    rows = [f"| {term} | {before} | {after} |" for term, before, after in compared(record)]
    lines = [
        *("---", header, "---", ""),
        f"# {_as_text(name)}, with {record['kept']:,} of its {record['original']['vocabulary']:,} tokens",
        "",
        "tokenfields pruned this model's vocabulary. It kept the tokens that rank highest by "
        f"`{record['by']}`, with all that the tokenizer needs to spell any text. Nothing was trained, and "
        "the logits of the kept tokens are the original's. Token ids have changed: entry i of "
        "`kept_ids.json` is the original id of token i. The original's licence applies.",
        "",
        f"Calibration: {_as_text(record['calibration'])}",
        "",
        *("| On held-out text | Original | Pruned |", "|---|---|---|", *rows, ""),
        f"These were measured on {record['device']}, in {record['dtype']}. Text unlike the calibration text, "
        "such as another language or code, takes more tokens and is predicted worse than this table shows.",
    ]
    (folder / "README.md").write_text("\n".join(lines) + "\n", encoding="utf-8", errors="replace")
    return warnings


def _copy_terms(original: ModelFiles, folder: Path) -> tuple[bool, list[str | Message]]:
    """Copy the licence files. Returns whether there were any, and a warning for each near miss."""
    copied = False
    warnings: list[str | Message] = []
    for name in original.names() if original.is_listed() else _USUAL:
        if _TERMS.fullmatch(name) and (file := original.file(name)):
            shutil.copyfile(file, folder / name)
            copied = True
        elif re.match(_STEM, name, re.IGNORECASE) and original.has(name):
            note = "{file} of the original was not copied. Copy it yourself if it is part of the licence."
            warnings.append(Message(note, file=Private(name, "A file")))
    return copied, warnings


def _as_text(words: str) -> str:
    return re.sub(r"[\\`*_<>\[\]|#&]", r"\\\g<0>", " ".join(words.split()))
