"""The names that NumPy's core imports from `numpy.linalg`, without its megabyte of LAPACK."""

from typing import NoReturn


def _unavailable(*args: object, **kwargs: object) -> NoReturn:
    raise NotImplementedError("The page's Python does not include numpy.linalg.")


eigvals = inv = lstsq = matrix_power = _unavailable
