"""What a kind of subject declares to the page, which asks for these and never for the kind."""

from typing import Literal, TypedDict

from tokenfields.formats.settings import Section, SettingName

FigureName = Literal["globe", "map", "chart", "lengths", "hull", "loss", "path"]

#: What can be drawn over the fields. `web/src/figures/sphere/key.ts` has each one's entry in the key.
MarkName = Literal[
    "probe", "flip", "cone", "band", "dot", "tether", "unreachable", "enclosure", "naive", "pruned", "former",
    "surfaced", "states", "prompt", "centre", "path", "plane",
]  # fmt: skip


class Offer(TypedDict):
    #: The heading under which the page lists such subjects.
    group: str
    #: The section in which it opens.
    section: Section
    #: Whether the globe is the whole sphere of its states, or a slice of a wider one.
    extent: Literal["sphere", "slice"]
    #: How its fields are named. Single letters are also named in the hull and under a chart's bars.
    labels: Literal["small", "large", "letters"]
    figures: list[FigureName]
    marks: list[MarkName]
    #: Settings by their names, and the actions `move`, `add`, `remove`, `table` and `files`. An
    #: explained text has `stored`, for what a live one lacks.
    controls: list[str]
    #: Readouts, by their names in `page/story/readouts.py`.
    readings: list[str]
    #: A change of each of these settings puts the listed ones back to their defaults.
    resets: dict[SettingName, list[SettingName]]
    #: The settings that go along when the reader switches to another subject that lists them too.
    shares: list[SettingName]
