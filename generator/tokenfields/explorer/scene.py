"""Computing only what a change affects.

A scene's quantities are plain functions of the scene. Each one's result is kept along with the settings
that it read, directly or through other quantities, and is reused for as long as those stay the same. The
page gets that list with every part, so it knows what is stale without asking.
"""

import math
import time
from collections.abc import Callable
from typing import Any, TypeVar, cast

from tokenfields.explorer.jobs import Job, Unfinished
from tokenfields.explorer.subjects.choosing import chosen
from tokenfields.explorer.subjects.subject import Subject
from tokenfields.formats.settings import Settings
from tokenfields.formats.source import Source

T = TypeVar("T")


class Scene:
    """Settings, the vocabularies that they may name, and everything computed from them so far."""

    is_on_screen = True

    def __init__(self, settings: Settings | None = None, library: dict[str, Source] | None = None) -> None:
        self.current = settings or Settings()
        self.library = {} if library is None else library
        self.deadline = math.inf
        self._results: dict[object, tuple[dict[str, Any], Any]] = {}
        self._reads: list[dict[str, Any]] = [{}]
        # Quantities read settings through this stand-in, which notes each name.
        self.settings = cast(Settings, _Watched(self))

    @property
    def subject(self) -> Subject:
        """What the settings show. Quantities ask it for whatever differs between the kinds."""
        return self.get(chosen)

    def get(self, quantity: Callable[["Scene"], T]) -> T:
        known = self._results.get(quantity)
        if known is None or any(getattr(self.current, name) != value for name, value in known[0].items()):
            self._reads.append({})
            try:
                known = self._results[quantity] = (self._reads[-1], quantity(self))
            finally:
                self._reads.pop()
        self._reads[-1].update(known[0])
        return cast(T, known[1])

    def run(self, quantity: Callable[["Scene"], Job[T]]) -> T:
        """Advance a long computation and return its result. Raises `Unfinished` at the deadline."""
        return self.get(quantity).result(self.deadline)

    def step(self, quantity: Callable[["Scene"], T]) -> T:
        """Compute one of several slow quantities. Raises `Unfinished` if that passed the deadline.

        Its result is kept, so asking again gets further.
        """
        before = self._results.get(quantity)
        result = self.get(quantity)
        if self._results[quantity] is not before and time.monotonic() > self.deadline:
            raise Unfinished
        return result

    def forget(self) -> None:
        """Drop every result, as when the library has changed under them."""
        self._results.clear()

    def dependencies(self, quantity: Callable[["Scene"], object]) -> dict[str, Any]:
        """The settings, with their values, that a quantity's last result came from."""
        return self._results[quantity][0]


class _Watched:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene

    def __getattr__(self, name: str) -> Any:
        value = self._scene._reads[-1][name] = getattr(self._scene.current, name)
        return value
