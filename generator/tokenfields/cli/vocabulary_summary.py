"""A report as a few readable lines."""

import numpy as np
from rich.console import Console
from rich.table import Table
from rich.text import Text

from tokenfields.formats.report import Report
from tokenfields.formats.settings import Settings
from tokenfields.formats.source import Source
from tokenfields.geometry.criteria import CRITERIA
from tokenfields.geometry.sphere import to_degrees
from tokenfields.text import terminal_safe, visible

_LISTED = 10


def print_summary(heading: str, report: Report, source: Source, console: Console) -> None:
    """Labels go through `Text`, so none is ever read as markup or reaches the terminal as a control code."""
    tokens, settings = report["tokens"], Settings().changed(report["settings"])
    statistics, pruning, probe = report["statistics"], report.get("pruning"), report["probe"]

    def label(token: int) -> str:
        return visible(tokens[token]["label"])

    of_states = " of real states" * (settings.states == "real")
    place = to_degrees(np.array([probe["point"]]))[0].round(2) if "positions" in report else settings.probe
    # A token with no field on a slice may have one elsewhere on its sphere.
    having, lacking = (
        ("On this slice", "with no field here") if source.is_slice else ("Reachable", "unreachable")
    )
    lines = {
        having: f"{statistics['reachable']:,}, and {statistics['unreachable']:,} {lacking}",
        "Effective tokens": f"{statistics['effective_tokens']:.1f}",
        "Median area": _percent(statistics["median_area"]),
        "Border length": f"{statistics['border_length_rad']:.2f} rad",
        "Mean entropy": f"{pruning['mean_entropy']:.3f} nats at β = {settings.beta:g}" if pruning else "",
        "Brittle share": f"{report['brittle_share']:.1%}{of_states} within {settings.eps:g}° of a border",
        "Probe": "{:g},{:g}: ".format(*place) + f"{label(probe['winner'])} at {probe['probability']:.1%}",
    }
    if source.own_beta == settings.beta:
        lines["Mean entropy"] += ", the head's own"
    elif source.own_beta is not None:
        lines["Mean entropy"] += f"; --beta {source.own_beta:g} gives the head's own probabilities"
    if probe["flip_to"] is not None:
        lines["Probe"] += f", {probe['flip_angle_deg']:.3g}° from {label(probe['flip_to'])}"
    if pruning and statistics["pruned"]:
        lines["Pruned"] = f"{statistics['pruned']:,}" + (
            f" by {CRITERIA[settings.by].title}" if settings.prune else ""
        )
        lines["Loss"] = (
            f"{_percent(pruning['changed'])} of states change, {_percent(pruning['lost_mass'])} of mass, "
            f"KL {pruning['kl']:.3g} nats"
        )
    if "positions" in report:
        lines["Reads"] = terminal_safe("“{}”".format("".join(each["token"] for each in report["positions"])))
    if "continuation" in report:
        lines["Writes next"] = f"“{report['continuation']}”"
    facts = [Text.assemble((f"{name:18}", "dim"), text) for name, text in lines.items() if text]

    largest = Table(box=None, pad_edge=False)
    for column in ("Largest fields", "id", "area", "mass", "scale"):
        largest.add_column(column, justify="left" if column == "Largest fields" else "right", max_width=40)
    for token in sorted((t for t in tokens if t["kept_area"]), key=lambda t: -t["kept_area"])[:_LISTED]:
        numbers = (
            str(token.get("model_id", token["id"])),
            _percent(token["kept_area"]),
            _percent(token["mass"]) if "mass" in token else "",
            f"{token['scale']:.3g}",
        )
        largest.add_row(Text(label(token["id"])), *numbers)
    console.print(Text(terminal_safe(heading), "bold"), *facts, "", sep="\n", soft_wrap=True)
    console.print(largest)


def _percent(share: float) -> str:
    """Format a share, with two significant digits where two decimals would hide a small one."""
    return f"{100 * share:.2g}%" if 0 < share < 1e-3 else f"{share:.2%}"
