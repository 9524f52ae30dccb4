"""The tour's steps. `formats/steps.py` has their figures and `tour.html` their words, by the same names."""

from tokenfields.formats.link import write_link
from tokenfields.formats.steps import FIGURES
from tokenfields.page.story.claims import Claim
from tokenfields.page.story.evidence import shows

_EVIDENCE = {
    "sphere": shows("globe", "hidden-state", "probe"),
    "fields": shows("globe", "winner", "probe dot", gestures="move"),
    "scale": shows("globe", "selected selected-area", "dot"),
    "unreachable": shows("globe hull", "unreachable selected-area", "dot unreachable"),
    "beta": shows("globe", "winner runner-up", "probe"),
    "gauge": shows("globe lengths", "scales norms gauge-change", "dot unreachable naive"),
    "pruning": shows("map loss", "pruned changed", "former", curves="area naive"),
    "brittleness": shows("globe", "flip brittle", "probe flip band"),
    "caveat": shows("map loss", "changed", "states former", curves="area calmass"),
    "model": shows("globe", "winner runner-up", "probe prompt"),
    "typing": shows("globe", "winner guessed", "probe path"),
    "real": shows("map chart", "pruned changed", "states former"),
    "width": shows("globe", "winner writes", "probe"),
    "recap": shows("globe", "winner", "probe prompt"),
}
STEPS = {name: Claim(figure, _EVIDENCE[name]) for name, figure in FIGURES.items()}
numbers = {name: number for number, name in enumerate(STEPS, start=1)}
#: The steps that Next goes through.
ROUTE = [*list(STEPS)[:8], "typing", "real", "model", "recap"]
#: A stored link can name a step that is off the route. Next then goes to the step given here.
REJOINS = {"caveat": "typing", "width": "model"}
#: The share of the letters that the prose prunes.
LETTERS_PRUNED = 0.65
links = {name: write_link({**figure, "step": numbers[name]}) for name, figure in FIGURES.items()}


def neighbours(name: str) -> tuple[str | None, str | None]:
    """The steps that Back and Next lead to."""
    padded = [None, *ROUTE, None]
    place = padded.index(REJOINS.get(name, name))
    return padded[place - 1], padded[place + 1 if name in ROUTE else place]
