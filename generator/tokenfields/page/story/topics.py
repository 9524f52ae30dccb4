"""The panels of each section. One is open at a time, and the stage shows its evidence."""

from typing import TypedDict

from tokenfields.formats.settings import Section, SettingName
from tokenfields.page.story.evidence import Evidence, shows


class Topic(TypedDict):
    name: str
    title: str
    #: Its controls, by their names in `data-control`. A subject must offer the first to have the panel.
    controls: list[str]
    #: A link that names no panel opens the last one for which it changes one of these settings.
    opens: list[SettingName]
    evidence: Evidence


def _topic(name: str, title: str, controls: str, evidence: Evidence, opens: str = "") -> Topic:
    editable: Evidence = {**evidence, "gestures": ["select", "move"]}
    return {
        "name": name,
        "title": title,
        "controls": controls.split(),
        "opens": opens.split(),
        "evidence": editable,
    }


_PLAIN = shows("globe map", "winner reachable largest runner-up flip", "probe dot unreachable")

TOPICS: dict[Section, list[Topic]] = {
    "controls": [
        _topic("vocabulary", "Vocabulary", "probe n sigma bias layout seed", _PLAIN),
        _topic("probe", "Probe", "probe", shows("globe map", "winner runner-up flip", "probe flip centre")),
        _topic(
            "softmax",
            "Softmax",
            "beta shade",
            shows("globe map", "winner entropy writes mean-entropy", "probe"),
            opens="shade",
        ),
        _topic(
            "gauge",
            "Gauge",
            "shift shiftdir round dots",
            shows(
                "globe lengths",
                "rounding-changed rounding-lost scales norms gauge-change winner",
                "dot unreachable",
            ),
            opens="shift round dots",
        ),
        _topic(
            "pruning",
            "Pruning",
            "prune by cull states calib kappa centres",
            shows("map loss", "pruned changed writes surfaced winner", "dot unreachable states"),
            opens="prune cull",
        ),
        _topic(
            "brittleness",
            "Brittleness",
            "eps band",
            shows("globe map", "flip cone-flipped brittle", "probe flip cone"),
            opens="band",
        ),
        _topic(
            "statistics",
            "Statistics",
            "table",
            shows("map chart", "reachable unreachable largest", "dot unreachable"),
        ),
        _topic(
            "inspector",
            "Inspector",
            "token",
            shows(
                "globe hull",
                "selected selected-area writes selected-mass winner",
                "probe dot unreachable tether plane",
            ),
        ),
    ],
    "type": [
        _topic("typing", "Guesses", "text head", shows("globe map", "winner guessed", "probe path")),
        _topic(
            "writing", "Writing", "write", shows("globe map", "winner entropy", "probe path"), opens="write"
        ),
        _topic(
            "alphabet",
            "Letters",
            "remove",
            shows("globe hull", "selected selected-area writes", "dot unreachable"),
        ),
        _topic(
            "training",
            "Training",
            "snapshot",
            shows("map hull", "trained reachable drift", "states"),
            opens="snapshot",
        ),
    ],
    "explain": [_topic("passage", "Text", "tint against", shows("globe", "", "probe flip"))],
}

#: The stage shows this wherever no panel is open and the prose points to nothing.
PLAIN = TOPICS["controls"][0]["evidence"]
