"""For a module that others import, and that the page never calls."""

from typing import Any, NoReturn

__all__: list[str] = []


def __getattr__(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)

    def unavailable(*args: object, **kwargs: object) -> NoReturn:
        raise NotImplementedError(f"The page's Python does not include {__name__}.{name}.")

    return unavailable
