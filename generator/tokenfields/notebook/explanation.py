"""`explain`, and its result."""

import json
import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tokenfields import versions
from tokenfields.errors import Message, TokenfieldsError
from tokenfields.formats.explanation import StoredExplanation
from tokenfields.models.explaining.explain import Findings, explain_sequence
from tokenfields.models.explaining.sequence import check_text, read_sequence
from tokenfields.models.opening import open_model
from tokenfields.models.running.placement import ran_on
from tokenfields.output.ownership import sealed_json
from tokenfields.output.staging import SealedFiles
from tokenfields.page.address import site_address
from tokenfields.progress import quietly

_LONGEST_ADDRESS = 300


class Fields(dict[str, Any]):
    """A dictionary whose keys are attributes too: `position["rival"]` or `position.rival`."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"There is no field called {name}. There are: {', '.join(self)}.")
        return self[name]


class Explanation:
    """Why a model chose each token of a text. As a notebook cell's last value, it shows itself.

    Attributes:
        model: the model's name.
        positions: one for each token, describing the state after it. docs/explaining.md lists the fields.
        device, dtype: where the model ran, and in what precision.
        written: the position from which on the model wrote the text itself, or the number of positions.
        notes: what was odd about the model or what it wrote. Each was given as a warning too.
        stored: what a page holds of all this.
    """

    def __init__(self, findings: Findings) -> None:
        self.stored: StoredExplanation = findings.stored
        self.model, self.notes = self.stored["model"], findings.notes
        self.device, self.dtype = findings.device, findings.dtype
        self.positions = [Fields(position) for position in findings.positions]
        self.written = self.stored.get("written", len(self.positions))

    def as_json(self) -> Mapping[str, object]:
        facts = {
            "format": versions.POSITIONS,
            "model": self.model,
            "device": self.device,
            "dtype": self.dtype,
        }
        return sealed_json(facts | {"written": self.written, "positions": self.positions})

    def save(self, path: str | Path) -> Path:
        """Write a self-contained page that opens on the text, or the positions if the name ends in .json."""
        file = checked_destination(path)
        if file.suffix.lower() == ".json":
            content = (json.dumps(self.as_json()) + "\n").encode()
        else:
            from tokenfields.explorer.files.library import explaining
            from tokenfields.page.build import page_with

            with quietly():
                content = page_with(explaining(self.stored))
        SealedFiles(file).write({file.name: content})
        return file

    def _repr_html_(self) -> str:
        from tokenfields.page.cell import summary_html

        return f"{summary_html(self.stored)}<small>{ran_on(self.device, self.dtype)}</small>"

    def __repr__(self) -> str:
        return f"<Explanation of {len(self.positions):,} positions of {self.model}>"


def checked_destination(path: str | Path) -> Path:
    """Refuse before the work a file that could not be written, or that is someone else's."""
    file = Path(os.path.expanduser(path))
    if file.suffix.lower() not in (".html", ".htm", ".json"):
        raise TokenfieldsError(f"{path} must end in .html, for a page, or in .json, for the positions.")
    SealedFiles(file).check([file.name])
    return file


def explain(
    model: object,
    text: str,
    *,
    chat: bool = False,
    continue_by: int = 0,
    url: str | None = None,
    **opening: Any,
) -> Explanation:
    """For each token of a text, find what the model would write next, and how small a turn would change that.

    Args:
        model: anything that `open_model` takes and that can be run. A model in memory is left as it was.
        chat: send the text as a user's message, through the tokenizer's chat template.
        continue_by: how many tokens the model adds, as `generate(do_sample=False)` does.
        url: the address of a hosted copy of the page, to go before each position's link.
        opening: options of `open_model`, such as `tokenizer`, `device` and `dtype`.

    Raises:
        TokenfieldsError: if the text is empty or too long, or the model cannot be read or run.
    """
    check_text(text, continue_by)
    address = "" if url is None else site_address(url).page
    if len(address) > _LONGEST_ADDRESS:
        refusal = "{url} has {length:,} characters, and a link has room for an address of {most}."
        raise TokenfieldsError(Message(refusal, length=len(address), most=_LONGEST_ADDRESS))
    with quietly():
        sequence = read_sequence(open_model(model, **opening), text, chat, continue_by)
        result = Explanation(explain_sequence(sequence, address))
    for note in result.notes:
        warnings.warn(str(note), stacklevel=2)
    return result
