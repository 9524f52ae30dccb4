"""The pruned checkpoint's model card, and the original's licence."""

import re
import shutil
from pathlib import Path

from tokenfields.models.pruning.record import PruningRecord, compared
from tokenfields.models.sources.files import ModelFiles
from tokenfields.models.sources.locate import HUB_ID

_TERMS = re.compile(r"(licen[cs]e|copying|notice|use_policy)[^/]*", re.IGNORECASE)
_USUAL = ("LICENSE", "LICENSE.txt", "LICENSE.md", "NOTICE")


def copy_licence(files: ModelFiles | None, folder: Path) -> list[str]:
    """Returns the lines of the original card's header that declare its licence."""
    if files is None:
        return []
    for name in filter(_TERMS.fullmatch, files.names() if files.is_listed() else _USUAL):
        if file := files.file(name):
            shutil.copyfile(file, folder / name)
    card = files.file("README.md")
    text = card.read_text("utf-8-sig", "replace") if card else ""
    header = text.partition("\n---")[0] if text.startswith("---") else ""
    return re.findall(r"^license\w*:.*(?:\n[ -].*)*", header, re.MULTILINE)


def has_terms(folder: Path) -> bool:
    return any(_TERMS.fullmatch(file.name) for file in folder.iterdir())


def write_card(record: PruningRecord, licence: list[str], folder: Path) -> None:
    name, original = record["model"], record["original"]
    base = [f"base_model: {name}"] if HUB_ID.fullmatch(name) and "/" in name else []
    rows = [f"| {term} | {before} | {after} |" for term, before, after in compared(record)]
    lines = [
        *("---", *licence, *base, "library_name: transformers", "---", ""),
        f"# {_as_text(name)}, with {record['kept']:,} of its {original['vocabulary']:,} tokens",
        "",
        "tokenfields pruned this model's vocabulary. It kept the tokens that rank highest by "
        f"`{record['by']}`, with all that the tokenizer needs to spell any text. Nothing was trained, and "
        "the logits of the kept tokens are the original's. Token ids have changed: entry i of "
        "`kept_ids.json` is the original id of token i. The original's licence applies.",
        "",
        f"Calibration: {_as_text(record['calibration'])}",
        "",
        *("| On held-out text | Original | Pruned |", "|---|---|---|", *rows, ""),
        "Text unlike the calibration text, such as another language or code, takes more tokens and is "
        "predicted worse than this table shows.",
    ]
    (folder / "README.md").write_text("\n".join(lines) + "\n", encoding="utf-8", errors="replace")


def _as_text(words: str) -> str:
    return re.sub(r"[\\`*_<>\[\]|#&]", r"\\\g<0>", " ".join(words.split()))
