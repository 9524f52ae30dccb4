"""`show`, and its result."""

from collections.abc import Iterable
from pathlib import Path

from numpy.typing import ArrayLike

from tokenfields.api import HeadLike
from tokenfields.errors import TokenfieldsError
from tokenfields.explorer.files.library import explaining, showing
from tokenfields.notebook.explanation import ENDINGS, Explanation
from tokenfields.notebook.spheres import open_sphere
from tokenfields.output.staging import SealedFiles, checked_file
from tokenfields.page.build import page_with
from tokenfields.page.cell import frame_html
from tokenfields.progress import quietly

_LEAST_HEIGHT = 200


class Explorable:
    """The whole page. As a notebook cell's last value, it shows itself in a frame."""

    def __init__(self, page: bytes, height: int) -> None:
        self._page, self._height = page, height

    def save(self, path: str | Path) -> Path:
        """Write the page as one self-contained HTML file."""
        if Path(path).suffix.lower() not in (".html", ".htm"):
            raise TokenfieldsError(f"{path} must end in .html.")
        file = checked_file(path, ENDINGS)
        SealedFiles(file).write({file.name: self._page})
        return file

    def _repr_html_(self) -> str:
        return frame_html(self._page, self._height)

    def __repr__(self) -> str:
        return f"<Explorable page of {len(self._page) / 1e6:.1f} MB, for a notebook or .save(path)>"


def show(
    x: Explanation | HeadLike,
    states: ArrayLike | None = None,
    *,
    labels: Iterable[object] | None = None,
    beta: float | None = None,
    height: int = 720,
) -> Explorable:
    """Make the full explorable, for an explanation or for a head whose sphere can be drawn.

    Args:
        x: what `explain` returned, or a head as `fold` takes or returns it.
        states: shape (..., d), two or more hidden states from before the final norm, in NumPy or torch.
        labels: one for each token.
        beta: the sharpness to open on. By default it is the head's own.
        height: of the frame, in pixels.

    Raises:
        TokenfieldsError: for a head that is too wide, or states or labels that do not fit it.
    """
    if not isinstance(height, int) or height < _LEAST_HEIGHT:
        raise TokenfieldsError(f"height must be a whole number of pixels, at least {_LEAST_HEIGHT}.")
    if not isinstance(x, Explanation):
        additions = showing(open_sphere(x, states, labels, beta))
    elif states is None and labels is None and beta is None:
        additions = explaining(x.stored)
    else:
        raise TokenfieldsError("An explanation has its own states, labels and beta, so it takes no others.")
    with quietly():
        return Explorable(page_with(additions), height)
