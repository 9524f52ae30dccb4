"""Print a real model's analysis. Whatever came from the model's files is shown as plain text only."""

from collections.abc import Iterable, Iterator

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from tokenfields.formats.manifest import VERDICTS, Manifest, VerdictCounts
from tokenfields.models.ranking import CRITERIA
from tokenfields.models.running.placement import ran_on
from tokenfields.text import terminal_safe, visible

_SHARES = (0.5, 0.25, 0.1)


def print_summary(summary: Manifest, console: Console) -> None:
    for part in _model(summary), _verdicts(summary["verdicts"]), _calibration(summary), _closing(summary):
        for line in part:
            console.print(line)


def _line(text: str, title: str = "", style: str = "bold") -> Text:
    return Text.assemble((terminal_safe(title), style), terminal_safe(text))


def _table(header: Iterable[str], rows: Iterable[Iterable[str]], left: int) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for index, title in enumerate(header):
        table.add_column(title, justify="left" if index < left else "right")
    for row in rows:
        table.add_row(*map(_line, row))
    return table


def _model(summary: Manifest) -> Iterator[RenderableType]:
    model = summary["model"]
    yield _line(f"  revision {model['revision'][:12]}" if model["revision"] else "", model["name"])
    facts = [
        model["family"],
        f"{model['rows']:,} rows",
        f"d = {model['dimension']:,}",
        {"layernorm": "LayerNorm", "rmsnorm": "RMSNorm"}[model["norm"]],
        "with biases" if model["has_bias"] else "no biases",
        f"β = {summary['beta']:.3g}",
    ]
    yield _line(", ".join(facts) + (f", soft cap {summary['softcap']:g}" if summary["softcap"] else ""))
    yield _line(ran_on(summary["device"], summary["dtype"]))


def _verdicts(verdicts: VerdictCounts) -> Iterator[RenderableType]:
    counts = (f"{verdicts[name]:,} {name}" for name in VERDICTS)
    yield ""
    yield _line(", ".join(counts), "Reachability: ")
    yield _line(f"{verdicts['fragile']:,} within float32 rounding ({verdicts['rounding']:g} logits) of a tie")
    rows = [
        [
            visible(token["label"]),
            token["verdict"] + ("" if token["equal_to"] is None else f", equal to {token['equal_to']}"),
            str(token["id"]),
            "" if token["margin"] is None else f"{token['margin']:g}",
        ]
        for token in verdicts["examples"]
    ]
    yield _table(["Thinnest margins", "Verdict", "Id", "Logits"], rows, left=2)


def _calibration(summary: Manifest) -> Iterator[RenderableType]:
    calibration, pruning, area = summary["calibration"], summary["pruning"], summary["area_counts"]
    if calibration is None or pruning is None or area is None:
        return
    sizes = f"{calibration['calibration_states']:,} states, and {calibration['held_out_states']:,} held out."
    yield _line(f"{sizes} {calibration['source']}", "Calibration: ")
    places = [pruning["kept"].index(share) for share in _SHARES]
    rows = []
    for criterion in filter(pruning["curves"].__contains__, CRITERIA):
        name, curve = CRITERIA[criterion].title, pruning["curves"][criterion]
        agreement = [f"{curve['agreement'][place]:.1%}" for place in places]
        rows.append(
            [name, *agreement, f"{curve['lost_mass'][places[-1]]:.1%}", f"{curve['kl'][places[-1]]:.3f}"]
        )
    header = [f"Same top-1\nat {share:.0%}" for share in _SHARES]
    yield _table(["Keep by (ties:\nlowest id)", *header, "Lost mass\nat 10%", "KL\nat 10%"], rows, left=1)
    if flips := summary["flip_angles"]:
        angles = " / ".join(f"{angle:g}°" for angle in (flips["p5"], flips["p50"], flips["p95"]))
        yield _line(f"{angles} at the 5th / 50th / 95th percentile", "Flip angles: ")
    yield _line(
        f"rank correlation {'undefined' if area['spearman'] is None else area['spearman']}. "
        f"{area['real_share_without_area']:.1%} of real wins go to tokens that won none of "
        f"{area['samples']:,} uniform states.",
        "Uniform area against real counts: ",
    )


def _closing(summary: Manifest) -> Iterator[RenderableType]:
    if keep := summary["keep"]:
        text = f"{keep['count']:,} ids by {CRITERIA[keep['by']].title}, in {' and '.join(keep['files'])}."
        if keep["protected"]:
            text += f" {keep['protected']:,} are special or byte-level."
        if keep["padding_dropped"]:
            text += f" {keep['padding_dropped']:,} padding rows were dropped: {keep['padding_ids']}."
        if keep["agreement"] is not None:
            text += f" Held out: same top-1 {keep['agreement']:.1%}, lost mass {keep['lost_mass']:.1%}."
        yield _line(text, "Kept: ")
    for sentence in summary["left_out"]:
        yield _line(sentence, "Note: ")
    for sentence in summary["warnings"]:
        yield _line(sentence, "Warning: ", "bold yellow")
