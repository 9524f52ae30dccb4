"""What the stage must show for a step, a phrase or a control to be believed."""

from typing import Literal, NamedTuple, TypedDict, get_args

FigureName = Literal["globe", "map", "chart", "hull", "loss"]
#: The entries of the views' key. `web/src/figures/key.ts` draws them.
KeyName = Literal[
    "shading", "probe", "dot", "tether", "unreachable", "enclosure", "naive", "pruned", "former", "surfaced",
    "states", "band", "prompt", "centre", "corner", "plane", "path",
]  # fmt: skip


class Evidence(TypedDict):
    #: The figures to show. A small screen has room for the first two.
    figures: list[FigureName]
    #: These entries come first in the key.
    keys: list[KeyName]
    #: Up to three readouts, by their names in `READOUTS`.
    readouts: list[str]
    #: The readouts that take their place for the letter model.
    lettered: list[str]


class Caption(NamedTuple):
    """A readout's caption: the part that it comes from, what it is called, and what it is measured on."""

    part: str
    term: str
    pruning: Literal["before", "after", None]
    on_slice: Literal["within this slice", "in full dimension", None] = "within this slice"
    slice_term: str | None = None
    stage_term: str | None = None


_FULL: Literal["in full dimension"] = "in full dimension"

#: The readouts' captions, keyed by their names in `data-out`.
READOUTS = {
    "hidden-state": Caption("probe", "Hidden state after the norm", None, None, "State in the slice’s basis"),
    "winner": Caption("probe", "Winner at the probe", "after", _FULL),
    "runner-up": Caption("probe", "Runner-up", "after", _FULL),
    "margin": Caption("probe", "Margin over the runner-up", "after", _FULL),
    "entropy": Caption("probe", "Entropy at the probe", "after", _FULL),
    "flip": Caption("probe", "Flip angle", "after"),
    "cone-flipped": Caption("probe", "Share of the cone that flips", "after"),
    "cone": Caption("probe", "Flips to", "after"),
    "brittle": Caption("brittle", "Brittle share", "after"),
    "reachable": Caption("summary", "Reachable tokens", "after", slice_term="Tokens with a field"),
    "unreachable": Caption("summary", "Unreachable tokens", "after", slice_term="Tokens with no field"),
    "largest": Caption("summary", "Largest area", "after"),
    "median": Caption("summary", "Median area of a field", "after"),
    "effective": Caption("summary", "Effective number of tokens", "after"),
    "border": Caption("summary", "Border length", "after"),
    "scale-area": Caption("summary", "Rank correlation of scale and area", "after"),
    "pruned": Caption("summary", "Tokens removed", None, None),
    "surfaced": Caption("summary", "Surfaced by pruning", None),
    "mean-entropy": Caption("loss", "Mean entropy", "after"),
    "changed": Caption("loss", "States whose token changes", None),
    "lost-mass": Caption("loss", "Lost softmax mass", None),
    "kl": Caption("loss", "KL(pruned ‖ full)", None),
    "gauge-change": Caption(
        "gauge", "Largest change of any probability", "before", stage_term="Softmax change"
    ),
    "naive-scale": Caption("gauge", "Rank correlation of naive norm and scale", "before"),
    "regauged": Caption("ranking", "Pruned only under this shift", None, None),
    "winless": Caption("ranking", "Tokens that never win in the sample", "before"),
    "scales": Caption("tokens", "Gauge-fixed scales", "before"),
    "norms": Caption("naive", "Naive norms", "before"),
    "masses": Caption("mass", "Softmax masses", "before"),
    "largest-mass": Caption("mass", "Mass of the largest field", "before"),
    "selected": Caption("inspection", "Selected token’s scale", None),
    "selected-area": Caption("inspection", "Selected token’s area", "after"),
    "selected-mass": Caption("mass", "Its softmax mass", "before"),
    "selected-row": Caption("inspection", "Its row", None),
    "selected-point": Caption("inspection", "Its gauge-fixed point", None),
    "writes": Caption("continuation", "Writes next", None, None),
    "trained": Caption("source", "Held-out loss", None, None),
    "drift": Caption("source", "Mean row’s drift", None, None),
}


def shows(figures: str, readouts: str, keys: str = "", lettered: str = "") -> Evidence:
    """Build evidence from names with spaces between them. An unknown name stops the build."""

    def named(text: str, known: tuple[str, ...]) -> list:  # type: ignore[type-arg]  # of any of the three kinds
        return [known[known.index(name)] for name in text.split()]

    return {
        "figures": named(figures, get_args(FigureName)),
        "keys": named(keys, get_args(KeyName)),
        "readouts": named(readouts, tuple(READOUTS)),
        "lettered": named(lettered or readouts, tuple(READOUTS)),
    }


#: The stage shows this when there is no particular claim to support.
PLAIN = shows("globe map", "reachable largest effective", lettered="reachable largest writes")

_FIELDS = shows("globe map", "reachable unreachable largest", "unreachable")
_SOFTMAX = shows("globe map", "winner entropy mean-entropy", "shading", "winner entropy writes")
_GAUGE = shows("globe chart", "scales norms gauge-change", "naive", "norms gauge-change writes")
_PRUNING = shows("map chart", "pruned changed surfaced", "former surfaced", "pruned changed writes")
_STATES = shows("globe map", "changed winless", "states")
_CONE = shows("globe map", "flip cone-flipped brittle", "probe band")
_TYPING = shows("globe map", "winner writes", "path probe")

#: Each control's evidence, keyed by its name in `data-control`.
CONTROLS = {
    "demo": PLAIN,
    "n": _FIELDS,
    "sigma": shows("globe chart", "scales reachable unreachable", "dot unreachable"),
    "bias": shows("globe hull", "reachable unreachable largest"),
    "layout": _FIELDS,
    "seed": _FIELDS,
    "probe": shows("globe map", "winner runner-up flip", "probe"),
    "beta": _SOFTMAX,
    "shade": _SOFTMAX,
    "shift": _GAUGE,
    "shiftdir": _GAUGE,
    "dots": _GAUGE,
    "prune": _PRUNING,
    "by": _PRUNING,
    "cull": _PRUNING,
    "states": _STATES,
    "calib": _STATES,
    "kappa": _STATES,
    "centres": _STATES,
    "eps": _CONE,
    "band": _CONE,
    "token": shows(
        "globe hull", "selected selected-area selected-mass", "enclosure", "selected selected-area writes"
    ),
    "tint": shows("globe map", "winner runner-up entropy", "probe"),
    "head": _TYPING,
    "text": _TYPING,
    "write": _TYPING,
    "snapshot": shows("map hull", "trained reachable drift", "states unreachable"),
}
