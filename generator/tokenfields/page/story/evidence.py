"""What the stage shows for a step, a phrase or a panel: all that it speaks of, and nothing else."""

from typing import Any, Literal, TypedDict, get_args

from tokenfields.explorer.subjects.offer import FigureName, MarkName
from tokenfields.geometry.criteria import CRITERIA, Criterion
from tokenfields.page.story.readouts import READOUTS

#: Besides turning the globe and placing the probe, a click may `select` a token, and a drag may `move` it.
Gesture = Literal["select", "move"]


class Evidence(TypedDict):
    """The page leaves out whatever the subject on screen does not offer."""

    #: One figure or two.
    figures: list[FigureName]
    marks: list[MarkName]
    #: The first three that the subject offers are shown.
    readouts: list[str]
    gestures: list[Gesture]
    #: The curves of the loss chart. Without any, it has them all.
    curves: list[Criterion]


def shows(figures: str, readouts: str, marks: str = "", gestures: str = "", curves: str = "") -> Evidence:
    """Build evidence from names with spaces between them. An unknown name stops the build."""

    def named(text: str, known: tuple[str, ...]) -> list[Any]:
        return [known[known.index(name)] for name in text.split()]

    return {
        "figures": named(figures, get_args(FigureName)),
        "marks": named(marks, get_args(MarkName)),
        "readouts": named(readouts, tuple(READOUTS)),
        "gestures": named(gestures, get_args(Gesture)),
        "curves": named(curves, tuple(CRITERIA)),
    }
