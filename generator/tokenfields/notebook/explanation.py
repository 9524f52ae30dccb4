"""`explain`, and its result."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tokenfields import versions
from tokenfields.errors import Message, TokenfieldsError
from tokenfields.folders import check_writable, write_files
from tokenfields.formats.explanation import StoredExplanation
from tokenfields.models.explaining.explain import Findings, explain_passage
from tokenfields.models.explaining.passage import read_passage
from tokenfields.models.running.placement import Placement
from tokenfields.models.sources.layout import Layout
from tokenfields.notebook.quiet import quietly
from tokenfields.page import ownership
from tokenfields.page.address import site_address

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
        written: the position from which on the model wrote the text itself, or the number of positions.
        notes: what was odd about the model's files. Each was given as a warning too.
        stored: what a page holds of all this.
    """

    def __init__(self, findings: Findings) -> None:
        self.stored: StoredExplanation = findings.stored
        self.model, self.notes = self.stored["model"], findings.notes
        self.positions = [Fields(position) for position in findings.positions]
        self.written = self.stored.get("written", len(self.positions))

    def as_json(self) -> Mapping[str, object]:
        return {
            "format": versions.POSITIONS,
            "model": self.model,
            "written": self.written,
            "positions": self.positions,
        }

    def save(self, path: str | Path) -> Path:
        """Write a self-contained page that opens on the text, or the positions if the name ends in .json."""
        file = checked_destination(path)
        if file.suffix.lower() == ".json":
            content = json.dumps(self.as_json()) + "\n"
            write_files(file.parent, {file.name: content.encode()})
        else:
            from tokenfields.explorer.library import explaining
            from tokenfields.page.build import page_with

            with quietly():
                write_files(file.parent, {file.name: page_with(explaining(self.stored))})
        return file

    def _repr_html_(self) -> str:
        from tokenfields.page.cell import summary_html

        return summary_html(self.stored)

    def __repr__(self) -> str:
        return f"<Explanation of {len(self.positions):,} positions of {self.model}>"


def checked_destination(path: str | Path) -> Path:
    """Refuse before the work a file that could not be written, or that is someone else's."""
    file = Path(path).expanduser()
    if file.suffix.lower() not in (".html", ".htm", ".json"):
        raise TokenfieldsError(f"{path} must end in .html, for a page, or in .json, for the positions.")
    check_writable(file.parent, [file.name])
    if file.exists() and file.stat().st_size and not (ownership.is_ours(file) or _holds_positions(file)):
        raise TokenfieldsError(
            f"{path} was not written by tokenfields. Move it away, or choose another name."
        )
    return file


def _holds_positions(file: Path) -> bool:
    with file.open("rb") as stream:
        return stream.read(64).startswith(b'{"format": %d, "model": ' % versions.POSITIONS)


def explain(
    model: object,
    text: str,
    *,
    tokenizer: object | None = None,
    chat: bool = False,
    continue_by: int = 0,
    url: str | None = None,
    revision: str | None = None,
    device: str | None = None,
    dtype: str | None = None,
    **by_hand: Any,
) -> Explanation:
    """For each token of a text: what the model would write next, and how small a turn would change that.

    Args:
        model: a Hub id or address, a folder, or a transformers model in memory, which is left as it was.
        tokenizer: by default the one in the model's files.
        chat: send the text as a user's message, through the tokenizer's chat template.
        continue_by: how many greedy tokens the model adds. An end token stops it sooner.
        url: the address of a hosted copy of the page, to go before each position's link.
        device, dtype: where and in what precision a model from files is run.
        by_hand: as for `load_head`.

    Raises:
        TokenfieldsError: if the text is empty or too long, or the model cannot be read or run.
    """
    address = "" if url is None else site_address(url).page
    if len(address) > _LONGEST_ADDRESS:
        refusal = "{url} has {length:,} characters, and a link has room for an address of {most}."
        raise TokenfieldsError(Message(refusal, length=len(address), most=_LONGEST_ADDRESS))
    with quietly():
        passage = read_passage(
            model,
            text,
            tokenizer=tokenizer,
            chat=chat,
            continue_by=continue_by,
            revision=revision,
            by_hand=Layout(**by_hand),
            placement=Placement(device=device, dtype=dtype),
        )
        return Explanation(explain_passage(passage, address))
