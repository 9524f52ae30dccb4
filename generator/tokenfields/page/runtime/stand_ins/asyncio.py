"""The two names that Pyodide's C code takes from `asyncio`. The page's Python is synchronous."""

from typing import NoReturn


class InvalidStateError(Exception):
    pass


def get_event_loop() -> NoReturn:
    raise RuntimeError("The page's Python has no event loop.")
