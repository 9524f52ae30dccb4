"""The precomputed demos. Each teaches one thing, and is checked against SciPy before it ships."""

from typing import Any, NamedTuple

import numpy as np

from tokenfields.explorer import quantities
from tokenfields.explorer.scene import Scene
from tokenfields.formats.settings import Settings
from tokenfields.page.crosscheck import check_areas


class Demo(NamedTuple):
    name: str
    title: str
    lesson: str
    settings: dict[str, Any]


def _scales(settings: dict[str, Any]) -> str:
    scale = Scene(Settings().changed(settings)).get(quantities.vocabulary).scale
    return f"{scale.min():.2f} to {scale.max():.2f}"


# The first is what the page opens on.
DEMOS = (
    Demo(
        "mild",
        "A mild spread of scales",
        "Each dot is a token’s row, and a larger dot is a longer row. "
        f"Lengths, or scales, from {_scales({})} already leave many tokens with no field.",
        {},
    ),
    Demo(
        "equal",
        "Rows of equal length",
        "They give the ordinary Voronoi diagram, and every token has a field. "
        f"Subtracting the mean row leaves scales from {_scales({'sigma': 0})}.",
        {"sigma": 0},
    ),
    Demo(
        "wide",
        "A wide spread (σ = 1)",
        "A few long rows take the whole sphere, and most tokens are unreachable.",
        {"sigma": 1},
    ),
    Demo(
        "clusters",
        "Clustered tokens",
        "Tokens on the edge of a cluster get the empty space around it. "
        "Those in its middle get little or none.",
        {"n": 120, "sigma": 0.02, "layout": "clustered", "view": [-75, 15], "probe": [-50, 0]},
    ),
    Demo(
        "cone",
        "A narrow cone, shifted",
        "The naive rows, in orange, point one way, yet their fields cover the sphere. "
        "Switch the dots to gauge-fixed to see why.",
        {"layout": "cone", "shift": 2, "dots": "naive"},
    ),
    Demo(
        "naive",
        "Pruning by naive norm fails",
        "After a shift, the shortest naive rows are simply those on one side. "
        "Removing them wipes out that side of the sphere.",
        {"shift": 1.5, "dots": "naive", "prune": 0.5, "by": "naive", "view": [-45, -15]},
    ),
    Demo(
        "concentrated",
        "Concentrated hidden states",
        "Pruning by area is the best rule for uniform states, and one of the worst for these. "
        "Compare the curves.",
        {"sigma": 0.05, "states": "clusters", "kappa": 60, "prune": 0.6, "by": "area", "view": [15, 0]}
        | {"topic": "pruning"},
    ),
    Demo(
        "bias",
        "Biases break the hull rule",
        "The ringed token lies inside the hull, yet its bias wins it a large field. "
        "Some of the hull’s corners get none.",
        {
            "n": 20,
            "sigma": 0.35,
            "bias": 0.3,
            "seed": 8,
            "token": 13,
            "view": [30, -15],
            "topic": "inspector",
        },
    ),
)
DEMO = {demo.name: demo.settings for demo in DEMOS}


def checked_scene(demo: Demo) -> Scene:
    scene = Scene(Settings().changed(demo.settings))
    check_scene(demo.title, scene)
    return scene


def check_scene(title: str, scene: Scene) -> None:
    """Raise if the scene's areas, before or after pruning, differ from SciPy's."""
    vocabulary, pruned = scene.get(quantities.vocabulary), scene.get(quantities.pruned)
    check_areas(title, vocabulary.raw, vocabulary.bias, vocabulary.cells.area)
    if pruned.any():
        kept = np.flatnonzero(~pruned)
        area = scene.get(quantities.kept_cells).area
        check_areas(title, vocabulary.raw[kept], vocabulary.bias[kept], area[kept])
