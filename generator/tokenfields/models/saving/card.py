"""Write a changed model's card, under the original's licence."""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from tokenfields.errors import Message, Private
from tokenfields.models.model import CausalModel
from tokenfields.models.saving.original import published_files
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


def write_card(model: CausalModel, lines: Sequence[str], folder: Path) -> list[str | Message]:
    """Write these lines as `README.md`, and copy the original's licence. Returns warnings about that."""
    from huggingface_hub import ModelCardData

    original = published_files(model)
    declared = original.card_metadata() if original else {}
    licence = {key: value for key, value in declared.items() if str(key).startswith("license")}
    copied, warnings = _copy_terms(original, folder) if original else (False, [])
    if not (licence or copied):
        warnings.append("No licence was found with the original, so the result has none.")
    name = model.name
    base = name if "/" in name and is_hub_id(name) else None
    header = ModelCardData(base_model=base, library_name="transformers", **licence).to_yaml()
    text = "\n".join(["---", header, "---", "", *lines, ""])
    (folder / "README.md").write_text(text, encoding="utf-8", errors="replace")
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


def markdown_table(table: Sequence[Sequence[str]]) -> list[str]:
    """Return the lines of a table whose first row is its header, and a blank one."""
    header, *rows = (f"| {' | '.join(map(as_text, row))} |" for row in table)
    return [header, "|---" * len(table[0]) + "|", *rows, ""]


def as_text(words: str) -> str:
    return re.sub(r"[\\`*_<>\[\]|#&]", r"\\\g<0>", " ".join(words.split()))
