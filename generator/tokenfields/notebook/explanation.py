"""`explain`, and its result."""

import json
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, overload

from tokenfields import versions
from tokenfields.errors import Message, TokenfieldsError
from tokenfields.models.explaining.explain import Findings
from tokenfields.models.explaining.records import request_of
from tokenfields.models.explaining.request import Request, Rivals
from tokenfields.models.explaining.sequence import Reader
from tokenfields.models.model import CausalModel
from tokenfields.models.opening import open_model
from tokenfields.models.running.placement import ran_on
from tokenfields.output.ownership import sealed_json, sealed_page
from tokenfields.output.staging import SealedFiles, checked_file
from tokenfields.page.address import site_address
from tokenfields.progress import bar, quietly

ENDINGS = {".html": "a page", ".json": "the positions", ".svg": "the path"}
_LONGEST_ADDRESS = 300


class Explanation(Findings):
    """Why a model chose each token of a text. As a notebook cell's last value, it shows itself.

    Attributes:
        positions: one for each token, describing the state after it. docs/explaining.md lists the fields.
        at: the position that was asked about, or else the last.
        device, dtype: where the model ran, and in what precision.
        notes: what was odd about the model or what it wrote. Each was given as a warning too.
    """

    @property
    def model(self) -> str:
        """The model's name."""
        return self.outline["model"]

    @property
    def written(self) -> int:
        """The position from which on the model wrote the text itself, or the number of positions."""
        return self.outline.get("written", len(self.positions))

    def as_json(self, links: bool = True, **first: object) -> Mapping[str, object]:
        """Return the command's JSON, which starts with any fields that are given."""
        if links:
            _ = self.stored  # This shows progress.
        facts = {"model": self.model, "device": self.device, "dtype": self.dtype, "written": self.written}
        positions = {"at": self.at, "positions": self.positions if links else self.numbers}
        return sealed_json(first | {"format": versions.POSITIONS} | facts | positions)

    def save(self, path: str | Path) -> Path:
        """Write a self-contained page (.html), the positions (.json), or a figure of the path (.svg)."""
        file = checked_file(path, ENDINGS)
        write = {".json": self._json, ".svg": self._figure}.get(file.suffix.lower(), self._page)
        SealedFiles(file).write({file.name: write()})
        return file

    def _json(self) -> bytes:
        return (json.dumps(self.as_json()) + "\n").encode()

    def _figure(self) -> bytes:
        from tokenfields.page.pictures.path_picture import path_picture

        if (view := self.path_view()) is None:
            raise TokenfieldsError(
                f"{self.model} has no single residual stream, so there is no path to draw."
            )
        return sealed_page(path_picture(view).encode())

    def _page(self) -> bytes:
        from tokenfields.explorer.files.library import explaining
        from tokenfields.page.build import page_with

        with quietly():
            return page_with(explaining(self.stored))

    def _repr_html_(self) -> str:
        from tokenfields.page.cell import summary_html

        return f"{summary_html(self)}<small>{ran_on(self.device, self.dtype)}</small>"

    def __repr__(self) -> str:
        return f"<Explanation of {len(self.positions):,} positions of {self.model}>"


class Explainer:
    """It explains any number of texts with one model, which it opens when it first needs it."""

    def __init__(self, model: object, url: str | None, opening: Mapping[str, Any]) -> None:
        self._source, self._opening = model, opening
        self._address = "" if url is None else site_address(url).page
        if len(self._address) > _LONGEST_ADDRESS:
            refusal = "{url} has {length:,} characters, and a link has room for an address of {most}."
            raise TokenfieldsError(Message(refusal, length=len(self._address), most=_LONGEST_ADDRESS))

    @cached_property
    def model(self) -> CausalModel:
        return open_model(self._source, **self._opening).runnable()

    @cached_property
    def reader(self) -> Reader:
        return Reader(self.model)

    def prepare(self, usual: Request) -> list[str | Message]:
        """Refuse what would fail for every text, and load the model. Returns the notes on the model."""
        self.reader.rivals(usual)
        if usual.chat:
            self.model.encoder.prompt(usual.text, chat=True)
        self.model.refuse_id_map()
        _ = self.model.body, self.model.scorer
        return self.model.notes

    def explain(self, request: Request, with_progress: bool = False) -> Explanation:
        return Explanation(self.reader.read(request), self._address, with_progress)


@overload
def explain(model: object, text: str, **options: Any) -> Explanation: ...
@overload
def explain(model: object, text: Iterable[str | dict[str, Any]], **options: Any) -> list[Explanation]: ...
def explain(
    model: object,
    text: str | Iterable[str | dict[str, Any]],
    *,
    versus: Rivals | None = None,
    at: int | None = None,
    chat: bool = False,
    continue_by: int = 0,
    url: str | None = None,
    **opening: Any,
) -> Explanation | list[Explanation]:
    """For each token of a text, find what the model would write next, how close that is, and why.

    Args:
        model: anything that `open_model` takes and that can be run. A model in memory is left as it was.
        text: a text, or a list of them, which gives a list. In a list, a dictionary with a "text" may have
            its own "versus" and "at". All are checked before the model runs on any.
        versus: one or two rivals for the path at the position `at`, each a token's text or its id.
        at: a position, counted from 0, or from the end if it is negative. By default it is the last.
        chat: send the text as a user's message, through the tokenizer's chat template.
        continue_by: how many tokens the model adds, as `generate(do_sample=False)` does.
        url: the address of a hosted copy of the page, to go before each position's link.
        opening: options of `open_model`, such as `tokenizer`, `device` and `dtype`.

    Raises:
        TokenfieldsError: for a text that is empty or too long, a rival that is not one token, or a model
            that cannot be read or run.
    """
    usual, explainer = Request("a", chat, continue_by, versus, at), Explainer(model, url, opening)
    result: Explanation | list[Explanation]
    with quietly():
        if isinstance(text, Iterable) and not isinstance(text, str | bytes | Mapping):
            result, notes = _explain_each(explainer, list(text), usual)
        else:
            result = explainer.explain(request_of(text, usual), with_progress=True)
            notes = result.notes
    for note in notes:
        warnings.warn(str(note), stacklevel=2)
    return result


def _explain_each(
    explainer: Explainer, records: Sequence[object], usual: Request
) -> tuple[list[Explanation], list[str | Message]]:
    if not records:
        return [], []
    explainer.reader.rivals(usual)
    requests, results = [], []
    for index, record in enumerate(records):
        with _naming(index):
            requests.append(request_of(record, usual))
            explainer.reader.tokens(requests[-1])
    notes = explainer.prepare(usual)
    shared = list(notes)
    with bar("Explaining the texts", len(requests)) as show:
        for index, request in enumerate(requests):
            with _naming(index):
                results.append(explainer.explain(request))
            notes += [_about(index, note) for note in results[-1].notes if note not in shared]
            show(index + 1)
    return results, notes


def _about(index: int, message: str | Message) -> Message:
    return Message("The text at index {index}: {message}", index=index, message=message)


@contextmanager
def _naming(index: int) -> Iterator[None]:
    try:
        yield
    except TokenfieldsError as error:
        raise TokenfieldsError(_about(index, error.message)) from None
