"""The dictionaries in which `explain` gives a position."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from tokenfields.formats.report import Position


class Fields(dict[str, Any]):
    """A dictionary whose keys are attributes too: `position["rival"]` or `position.rival`."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"There is no field called {name}. There are: {', '.join(self)}.")
        return self[name]


class PositionFields(Fields):
    """A position whose `link` is made when it is first read, since that takes longer than all the rest."""

    def __init__(self, position: Position, link: Callable[[], str]) -> None:
        super().__init__(position, top=list(map(Fields, position["top"])), link=...)
        if path := position["path"]:
            self["path"] = Fields(path, steps=list(map(Fields, path["steps"])))
        self._link = link

    def __getitem__(self, name: str) -> Any:
        if super().__getitem__(name) is ...:
            self[name] = self._link()
        return super().__getitem__(name)

    def __iter__(self) -> Iterator[str]:
        """With this, `dict(position)` reads each value through `__getitem__`."""
        return super().__iter__()

    # Unlike a dictionary's own, these methods read through `__getitem__` too.
    get, items, values = Mapping.get, Mapping.items, Mapping.values  # type: ignore[assignment]
    __eq__, __ne__ = Mapping.__eq__, object.__ne__
