"""What pruning reports: `pruning.json`, its tables and the model card."""

from collections.abc import Iterator
from typing import NotRequired, TypedDict

from tokenfields.models.pruning.examples import SplitWord
from tokenfields.models.saving.card import as_text, markdown_table
from tokenfields.text import visible

TEXT_NAMES = {"held_out": "your held-out text", "general": "general text"}
TO_GGUF = (
    "For llama.cpp, prune a GGUF file of the original into NAME.gguf. If there is none, make one with "
    "llama.cpp's convert_hf_to_gguf.py. That script does not know a pruned byte-level tokenizer."
)

Table = list[tuple[str, ...]]


class Figures(TypedDict):
    """The figures of one model. The last two are for the held-out text, as its own tokenizer splits it."""

    vocabulary: int
    parameters: int
    #: The size of all its weights, or of its GGUF file.
    bytes: int
    tokens: int
    bits_per_byte: float


class TextScore(TypedDict):
    """One vocabulary on one text. A draft has no tokenizer of its own, and so only the first figure."""

    #: The share of the original's greedy tokens that are kept.
    greedy_kept: float
    tokens: NotRequired[int]
    bits_per_byte: NotRequired[float]


class TextFigures(TypedDict):
    bytes: int
    original: TextScore
    pruned: TextScore
    #: The baseline, which keeps as many tokens, and simply those with the lowest ids.
    lowest_ids: TextScore


class Answer(TypedDict):
    prompt: str
    original: str
    pruned: str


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
    #: If the size was searched for: the limit as a share, and the names of the texts that it held for.
    max_loss: NotRequired[float]
    limited_on: NotRequired[list[str]]
    #: A sentence that says which text was used.
    calibration: str
    held_out_bytes: int
    original: Figures
    #: At held-out states: the share whose greedy token is kept, and the mean probability that is not.
    greedy_kept: float
    lost_mass: float
    #: Under "held_out", the text like the calibration text. Under "general", the bundled text.
    texts: dict[str, TextFigures]
    #: The rest is not for a draft, and was measured on what was written.
    pruned: NotRequired[Figures]
    #: Of the places in the held-out text where both models start a token, the share where they pick the same.
    greedy_agreement: NotRequired[float]
    #: The largest difference from the original's logits on the kept rows.
    logit_error: NotRequired[float]
    answers: NotRequired[list[Answer]]
    split_words: NotRequired[list[SplitWord]]
    #: How many tokens the answers' prompts and the held-out chats' prompts take, before and after.
    prompt_tokens: NotRequired[list[int]]
    warnings: list[str]
    files: list[str]


def _changed(new: float, old: float, form: str = ",", unit: str = "") -> str:
    return f"{new:{form}}{unit}" + (f" ({new / old - 1:+.1%})" if old else "")


def size_table(record: PruningRecord) -> Table:
    """Return the header, and the figures that depend on no one text."""
    before, after = record["original"], record.get("pruned")
    rows: Table = [
        ("", "original", "pruned" if after else "draft"),
        ("Vocabulary", f"{before['vocabulary']:,}", _changed(record["kept"], before["vocabulary"])),
    ]
    if after:
        (old, new), sizes = record["prompt_tokens"], (after["bytes"] / 1e6, before["bytes"] / 1e6)
        rows += [
            ("Parameters", f"{before['parameters']:,}", _changed(after["parameters"], before["parameters"])),
            ("Size of the whole model", f"{sizes[1]:,.1f} MB", _changed(*sizes, ",.1f", " MB")),
            ("Tokens in the prompts", f"{old:,}", _changed(new, old)),
        ]
    return rows


def text_table(record: PruningRecord) -> Table:
    """Return the header, and each text's figures beside those of the lowest ids."""
    rows: Table = [("", "original", "draft" if record["draft"] else "pruned", "lowest ids")]
    for name, text in record["texts"].items():
        old, new = text["original"], (text["pruned"], text["lowest_ids"])
        rows.append((f"On {TEXT_NAMES[name]}, {text['bytes']:,} bytes", "", "", ""))
        if not record["draft"]:
            bits = (_changed(each["bits_per_byte"], old["bits_per_byte"], ".3f") for each in new)
            rows.append(("  Bits per byte", f"{old['bits_per_byte']:.3f}", *bits))
            rows.append(
                ("  Tokens", f"{old['tokens']:,}", *(_changed(k["tokens"], old["tokens"]) for k in new))
            )
        rows.append(("  Greedy token is kept", "", *(f"{each['greedy_kept']:.1%}" for each in new)))
        if name == "held_out":
            rows.append(("  Softmax mass lost", "", f"{record['lost_mass']:.2%}", ""))
        if name == "held_out" and not record["draft"]:
            rows.append(("  Greedy agreement", "", f"{record['greedy_agreement']:.1%}", ""))
    return rows


def findings(record: PruningRecord) -> Iterator[str]:
    """Yield the sentences that go with the tables."""
    if "max_loss" in record:
        texts = " and on ".join(TEXT_NAMES[name] for name in record["limited_on"])
        yield (
            f"This is the smallest vocabulary that the search found for which bits per byte rise by "
            f"at most {100 * record['max_loss']:g}% on {texts}."
        )
    if words := record.get("split_words"):
        spelt = ("·".join(map(visible, word["pieces"])) for word in words)
        yield f"Common words that are now split: {', '.join(spelt)}."
    elif not record["draft"]:
        yield "No word of these texts that was one token is now split."


def card_lines(record: PruningRecord) -> list[str]:
    name, answers = record["model"], record["answers"]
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
        *markdown_table(size_table(record)),
        *markdown_table(text_table(record)),
        f"These were measured on {record['device']}, in {record['dtype']}. The general text is everyday "
        "English. Another language or code, unless it was calibrated on, may lose more than the tables show.",
        "",
        *(as_text(" ".join(findings(record))), ""),
        *markdown_table(
            [("Prompt", "original", "pruned"), *((k["prompt"], k["original"], k["pruned"]) for k in answers)]
        ),
        as_text(TO_GGUF),
    ]
