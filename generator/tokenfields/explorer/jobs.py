"""Long computations that can stop when a time slice runs out, and carry on later."""

import time
from typing import Generic, TypeVar

from tokenfields.geometry.softmax import Steps

T = TypeVar("T")


class Unfinished(Exception):
    """The time slice ran out. Asking again carries on from where the work stopped."""

    def __init__(self, share: float | None = None) -> None:
        """`share` is how much of the work is done, if that is known."""
        super().__init__()
        self.share = share


class Job(Generic[T]):
    """A stepwise computation that keeps its place."""

    def __init__(self, steps: Steps[T]) -> None:
        self._steps = steps
        self._done: list[T] = []

    def result(self, deadline: float) -> T:
        while not self._done:
            try:
                next(self._steps)
            except StopIteration as stop:
                self._done.append(stop.value)
            else:
                if time.monotonic() > deadline:
                    raise Unfinished
        return self._done[0]
