"""Fetch single tensors of a safetensors file on the Hub with range requests, and keep them on disk."""

import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import IO

from tokenfields.head.stored import Stored
from tokenfields.models.sources.tensors import WeightFile, read_header, unreadable
from tokenfields.output.staging import cache_entry
from tokenfields.progress import step

_MAX_HEADER_BYTES = 100_000_000  # the format's own limit
_ANNOUNCED_BYTES = 10_000_000
_STALLS = 3
"""How many answers in a row may bring no bytes."""


class _RangeIgnoredError(Exception):
    """The server answered with the whole file."""


class _BeyondEndError(Exception):
    """The file is shorter than its header says."""


class RemoteTensors(WeightFile):
    """A file at a fixed commit, so what has been fetched into the folder `cache` stays true.

    Args:
        download: fetches the whole file, for a server that ignores ranges.
        reported: puts the client's failures into words.
    """

    def __init__(
        self,
        url: str,
        cache: Path,
        download: Callable[[], WeightFile],
        reported: Callable[[], AbstractContextManager[None]],
    ) -> None:
        self._url, self._cache, self._download, self._reported = url, cache, download, reported
        try:
            length = int.from_bytes(self._fetch(0, 8).read_bytes(), "little")
            if not 0 < length <= _MAX_HEADER_BYTES:
                raise unreadable(cache.name, "its header's length is wrong")
            header = self._fetch(8, 8 + length).read_bytes()
        except _RangeIgnoredError:
            self.entries, self._places = self._whole.entries, {}
            return
        try:
            self.entries = self._places = read_header(header)
        except (ValueError, KeyError, TypeError, AttributeError, OverflowError):
            raise unreadable(cache.name, "its header is damaged") from None

    @cached_property
    def _whole(self) -> WeightFile:
        return self._download()

    def tensor(self, name: str) -> Stored:
        if name not in self._places:
            return self._whole.tensor(name)
        place = self._places[name]
        place.check()
        try:
            return place.mapped(self._fetch(place.start, place.stop, name), 0)
        except _RangeIgnoredError:
            return self._whole.tensor(name)

    def for_torch(self) -> dict[str, object]:
        return self._whole.for_torch()

    def _fetch(self, start: int, stop: int, what: str = "a header") -> Path:
        path, size = self._cache / f"{start}-{stop}", stop - start
        if path.is_file() and path.stat().st_size == size:
            return path
        announced = (
            step(f"Fetching {what}, {size / 1e6:,.0f} MB") if size > _ANNOUNCED_BYTES else nullcontext()
        )
        signal: Exception
        with announced, self._reported():
            try:
                with cache_entry(path) as draft, draft.open("wb") as file:
                    _copy_range(self._url, start, stop, file)
                return path
            except _BeyondEndError:
                signal = unreadable(self._cache.name, f"it ends before {what} does")
            except _RangeIgnoredError as ignored:
                signal = ignored
        raise signal


def _copy_range(url: str, start: int, stop: int, file: IO[bytes]) -> None:
    """Fetch a range of bytes into a file. If an answer breaks off, ask for the rest."""
    from huggingface_hub import constants
    from huggingface_hub.utils import (  # type: ignore[attr-defined]  # it declares no exports
        build_hf_headers,
        hf_raise_for_status,
        http_stream_backoff,
    )

    stalls = 0
    while (first := start + file.tell()) < stop:
        headers = build_hf_headers() | {"Range": f"bytes={first}-{stop - 1}", "Accept-Encoding": "identity"}
        with http_stream_backoff(
            "GET", url, headers=headers, follow_redirects=True, timeout=constants.HF_HUB_DOWNLOAD_TIMEOUT
        ) as response:
            if response.status_code == 416:
                raise _BeyondEndError
            hf_raise_for_status(response)
            if response.status_code != 206:
                raise _RangeIgnoredError
            _check_range(response.headers.get("Content-Range", ""), first, stop)
            for chunk in _until_broken(response.iter_bytes()):
                if start + file.tell() + len(chunk) > stop:
                    raise OSError("the server sent more bytes than were asked for.")
                file.write(chunk)
        stalls = stalls + 1 if start + file.tell() == first else 0
        if stalls == _STALLS:
            raise OSError(f"the connection broke after {file.tell():,} of {stop - start:,} bytes.")


def _check_range(answer: str, first: int, stop: int) -> None:
    found = re.fullmatch(r"bytes (\d+)-\d+/(\d+|\*)", answer.strip())
    if found is None or int(found[1]) != first:
        raise OSError(f"the server was asked for bytes from {first}, and answered with {answer!r}.")
    if found[2] != "*" and int(found[2]) < stop:
        raise _BeyondEndError


def _until_broken(chunks: Iterator[bytes]) -> Iterator[bytes]:
    try:
        yield from chunks
    except Exception:  # their types belong to whichever HTTP library the client is built on
        return
