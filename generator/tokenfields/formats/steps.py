"""The figure of each step of the tour. A link that names only a step means that figure."""

from typing import Any

from tokenfields.formats.settings import ARRANGEMENT

_FEW = {"n": 24, "sigma": 0, "layout": "even", "probe": [-30, 25], "view": [-10, 10]}


def stretched(scale: float) -> str:
    """The edit that sets the scale of the token in the middle of the view."""
    return f"m13:4.4,-5.7,{scale}"


#: The figures are in the order of their numbers in links, which is not the order of the tour.
FIGURES: dict[str, dict[str, Any]] = {
    "sphere": _FEW,
    "fields": _FEW,
    "scale": {**_FEW, "token": 13, "edits": stretched(1.33)},
    "unreachable": {"sigma": 0.2, "token": 5, "probe": [-25, 15], "view": [-70, -25]},
    "beta": {"shade": "blend", "beta": 20},
    "gauge": {"shift": 0.5},
    "pruning": {
        "sigma": 0.05,
        "shift": 1.5,
        "prune": 0.5,
        "by": "area",
        "view": [-60, 0],
        "probe": [-45, 20],
    },
    "brittleness": {"eps": 3, "band": True, "view": [14, 10], "zoom": 3},
    "caveat": {
        "sigma": 0.05,
        "states": "clusters",
        "kappa": 60,
        "prune": 0.6,
        "by": "area",
        "view": [15, 0],
        "probe": [35, 50],
    },
    "model": {"vocab": "smollm2/prompts"},
    "typing": {"vocab": "letters/4"},
    "real": {"vocab": "letters/4", "text": ""},
    "width": {"vocab": "letters/wide"},
    "recap": {"vocab": "smollm2/prompts"},
}


def with_figure(values: dict[str, Any]) -> dict[str, Any]:
    """Add its step's figure to a link's settings, unless they describe a figure of their own."""
    step: int = values.get("step", 0)
    if step <= 0 or not set(values) <= set(ARRANGEMENT):
        return values
    return list(FIGURES.values())[step - 1] | values
