"""The tour's steps. `formats/steps.py` has their figures and `tour.html` their words, by the same names."""

from tokenfields.formats.link import write_link
from tokenfields.formats.steps import FIGURES
from tokenfields.page.claims import Claim
from tokenfields.page.evidence import shows

_EVIDENCE = {
    "sphere": shows("globe map", "hidden-state", "probe"),
    "fields": shows("globe map", "reachable winner", "dot"),
    "scale": shows("globe chart", "selected selected-area", "dot"),
    "unreachable": shows("globe hull", "unreachable selected-area", "unreachable enclosure"),
    "beta": shows("globe map", "winner mean-entropy", "shading"),
    "gauge": shows("globe chart", "scales norms gauge-change", "naive dot"),
    "pruning": shows("globe map loss", "pruned changed", "former"),
    "brittleness": shows("globe map", "flip brittle", "probe band"),
    "caveat": shows("globe map loss", "changed", "states former"),
    "model": shows("globe map", "winner flip", "prompt"),
    "typing": shows("globe map", "winner writes", "path"),
    "real": shows("map chart", "changed writes", "states"),
    "width": shows("globe map", "flip writes", "probe"),
}
STEPS = {name: Claim(figure, _EVIDENCE[name]) for name, figure in FIGURES.items()}
numbers = {name: number for number, name in enumerate(STEPS, start=1)}
#: The steps that Next goes through.
ROUTE = [*list(STEPS)[:8], "typing", "real", "width", "model"]
#: A stored link can name a step that is off the route. Next then goes to the step given here.
REJOINS = {"caveat": "typing"}
#: The share of the letters that the prose prunes.
LETTERS_PRUNED = 0.65
links = {name: write_link({**figure, "step": numbers[name]}) for name, figure in FIGURES.items()}


def neighbours(name: str) -> tuple[str | None, str | None]:
    """The steps that Back and Next lead to."""
    padded = [None, *ROUTE, None]
    place = padded.index(REJOINS.get(name, name))
    return padded[place - 1], padded[place + 1 if name in ROUTE else place]
