"""`tokenfields.explain`, which warns of its notes. The command calls the plain one, and prints them."""

import warnings
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec

from tokenfields.notebook import explanation

_Arguments = ParamSpec("_Arguments")


def _warning_of_notes(
    plain: Callable[_Arguments, explanation.Explanation],
) -> Callable[_Arguments, explanation.Explanation]:
    @wraps(plain, assigned=("__name__", "__qualname__", "__doc__"))
    def call(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> explanation.Explanation:
        result = plain(*arguments, **keywords)
        for note in result.notes:
            warnings.warn(str(note), stacklevel=2)
        return result

    return call


explain = _warning_of_notes(explanation.explain)
