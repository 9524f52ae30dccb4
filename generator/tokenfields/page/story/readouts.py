"""The captions of the numbers that the panels and the stage show."""

from typing import Literal, NamedTuple


class Caption(NamedTuple):
    """A readout's caption: the part that it comes from, what it is called, and what it is measured on."""

    part: str
    term: str
    pruning: Literal["before", "after", None]
    #: Whether a slice gives the model's own value, and not just one within the slice.
    is_exact: bool = False


#: The readouts' captions, keyed by their names in `data-out`.
READOUTS = {
    "hidden-state": Caption("probe", "The state’s four numbers", None, True),
    "winner": Caption("probe", "Winner at the probe", "after", True),
    "runner-up": Caption("probe", "Runner-up", "after", True),
    "margin": Caption("probe", "Margin over the runner-up", "after", True),
    "entropy": Caption("probe", "Entropy at the probe", "after", True),
    "flip": Caption("probe", "Flip angle", "after"),
    "cone-flipped": Caption("probe", "Share of the cone that flips", "after"),
    "cone": Caption("probe", "Flips to", "after"),
    "brittle": Caption("brittle", "Brittle share", "after"),
    "reachable": Caption("census", "Tokens with a field", "after"),
    "unreachable": Caption("census", "Unreachable tokens", "after"),
    "largest": Caption("census", "Largest field", "after"),
    "median": Caption("summary", "Median area of a field", "after"),
    "effective": Caption("summary", "Effective number of tokens", "after"),
    "border": Caption("summary", "Border length", "after"),
    "scale-area": Caption("summary", "Rank correlation of scale and area", "after"),
    "pruned": Caption("census", "Tokens removed", None, True),
    "surfaced": Caption("summary", "Surfaced by pruning", None),
    "mean-entropy": Caption("loss", "Mean entropy", "after"),
    "changed": Caption("loss", "States whose token changes", None),
    "lost-mass": Caption("loss", "Lost softmax mass", None),
    "kl": Caption("loss", "KL(pruned ‖ full)", None),
    "gauge-change": Caption("gauge", "Change of any probability", "before", True),
    "rounding-changed": Caption("gauge", "Winners changed by rounding", "before"),
    "rounding-lost": Caption("gauge", "Fields lost to rounding", "before"),
    "naive-scale": Caption("gauge", "Rank correlation of naive norm and scale", "before"),
    "regauged": Caption("ranking", "Pruned only under this shift", None, True),
    "winless": Caption("ranking", "Tokens that never win in the sample", "before"),
    "scales": Caption("tokens", "Scales", "before"),
    "norms": Caption("naive", "Naive norms", "before"),
    "masses": Caption("mass", "Softmax masses", "before"),
    "largest-mass": Caption("mass", "Mass of the largest field", "before"),
    "selected": Caption("inspection", "Ringed token’s scale", None),
    "selected-area": Caption("inspection", "Ringed token’s area", "after"),
    "selected-mass": Caption("mass", "Its softmax mass", "before"),
    "selected-row": Caption("inspection", "Its row", None),
    "selected-point": Caption("inspection", "Its point", None),
    "guessed": Caption("typed", "Letters guessed right", None, True),
    "writes": Caption("continuation", "Writes next", None, True),
    "trained": Caption("source", "Held-out loss", None, True),
    "drift": Caption("source", "Mean row’s drift", None, True),
}
