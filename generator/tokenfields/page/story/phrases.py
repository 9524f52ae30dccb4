"""The figures that the essay's underlined phrases set up. The words are in `web/templates/essay.html`."""

from tokenfields.page.story.claims import Claim
from tokenfields.page.story.demos import DEMO
from tokenfields.page.story.evidence import shows
from tokenfields.page.story.tour import LETTERS_PRUNED, STEPS

FEATURED = 63  # a large field in the default view

_SHIFT = shows("globe lengths", "scales norms gauge-change", "dot unreachable naive")
_ROUNDED = Claim(
    {"round": "int4"}, shows("globe", "rounding-changed rounding-lost reachable", "dot unreachable")
)
_COUNT = shows("globe chart", "scales reachable", "dot unreachable")
_FEW = shows("map hull", "reachable largest", "dot")
_MASS = shows("globe", "masses largest-mass largest")
_BAND = shows("globe", "brittle border reachable", "band")
_UNIFORM = shows("map loss", "pruned changed", "former", curves="area scale naive random")
_REAL = Claim(
    STEPS["real"].settings | {"prune": LETTERS_PRUNED, "by": "area"},
    shows("map loss", "pruned changed", "states former", curves="area counts"),
)
_BURIED = STEPS["unreachable"].settings
_CLOSE_UP = {"probe": [2, -14], "view": [2, -14], "zoom": 2.5}

PHRASES = {
    "toy": Claim({}, shows("globe", "hidden-state", "probe")),
    "select": Claim(
        {"token": FEATURED}, shows("globe", "selected-row selected-point", "dot unreachable", "select")
    ),
    "small_shift": Claim({"shift": 0.5}, _SHIFT),
    "large_shift": Claim({"shift": 3}, _SHIFT),
    "cone": Claim(DEMO["cone"], shows("globe map", "norms reachable", "naive")),
    "cone_fixed": Claim(
        DEMO["cone"] | {"dots": "fixed"}, shows("globe map", "scales reachable", "dot unreachable naive")
    ),
    "rounded": _ROUNDED,
    "rounded_shifted": _ROUNDED.but(shift=4),
    "equal": Claim(DEMO["equal"], shows("globe", "scales reachable", "dot")),
    "lengthen": STEPS["scale"],
    "astray": Claim({}, shows("globe", "", "dot tether")),
    "plane_meets": Claim(
        _BURIED | {"token": -1}, shows("globe hull", "winner", "probe dot unreachable plane")
    ),
    "inside": Claim(_BURIED, shows("globe hull", "selected selected-area", "dot unreachable enclosure")),
    "narrow": Claim({"sigma": 0.05}, _COUNT),
    "mild": Claim({"sigma": 0.15}, _COUNT),
    "wide": Claim(DEMO["wide"], _COUNT),
    "one": Claim({"n": 1}, _FEW),
    "line": Claim({"n": 2}, _FEW),
    "plane": Claim({"n": 3}, _FEW),
    "bias": Claim(
        DEMO["bias"] | {"probe": [-40, 25]}, shows("globe hull", "selected selected-area", "dot unreachable")
    ),
    "hot": Claim({"beta": 0.1, "shade": "blend"}, _MASS),
    "cold": Claim({"beta": 200, "shade": "blend"}, _MASS),
    # The probe is on a corner.
    "entropy": Claim(
        {"beta": 20, "shade": "entropy", "probe": [60.6, 45.4]},
        shows("globe", "entropy mean-entropy", "probe"),
    ),
    "sampled": Claim(
        _BURIED | {"shade": "token"}, shows("globe", "selected-area selected-mass", "dot unreachable")
    ),
    # The nearest border here is not the runner-up's.
    "upset": Claim(_CLOSE_UP, shows("globe", "winner runner-up flip", "probe flip")),
    "ring": Claim(_CLOSE_UP | {"eps": 18}, shows("globe", "winner cone-flipped", "probe cone")),
    "band": Claim({"band": True, "eps": 3}, _BAND),
    "crowd": Claim({"n": 400, "sigma": 0, "band": True, "eps": 3}, _BAND),
    "cull": Claim({"cull": True}, shows("map", "pruned changed", "dot pruned")),
    "surface": Claim({"prune": 0.4, "by": "random"}, shows("map hull", "surfaced", "dot surfaced")),
    "by_area": Claim(DEMO["naive"] | {"by": "area"}, _UNIFORM),
    "by_naive": Claim(DEMO["naive"], _UNIFORM),
    "map": Claim({}, shows("globe map", "", "centre")),
    "real_states": Claim(STEPS["real"].settings, shows("map chart", "reachable largest", "states")),
    "real_by_area": _REAL,
    "calibrated": _REAL.but(by="counts"),
    "small_sample": Claim(
        DEMO["concentrated"] | {"by": "counts", "calib": 15},
        shows("globe loss", "winless changed", "states", curves="counts calmass"),
    ),
    "buried_letters": Claim(
        STEPS["typing"].settings | {"states": "uniform"}, shows("map hull", "unreachable", "dot unreachable")
    ),
    "wide_head": STEPS["width"],
}
