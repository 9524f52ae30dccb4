"""`tokenfields fix-gauge`."""

import json
from pathlib import Path
from typing import Annotated

from rich.text import Text

from tokenfields.cli.flags import ByHand, Loading, ModelName, Positions, Texts, given, option, with_groups
from tokenfields.cli.output import emit, table_of_figures, tell, terminal
from tokenfields.models.comparing.gauge_record import GaugeRecord, size_words, table
from tokenfields.text import terminal_safe


@with_groups
def fix_gauge(
    model: ModelName,
    out: Annotated[Path, option("DIR", "The folder to write.", "--out", "-o")],
    text: Texts = None,
    states: Positions = None,
    as_json: Annotated[bool, option(None, "Print JSON, and not a table.", "--json")] = False,
    *,
    loading: Loading,
    by_hand: ByHand,
) -> None:
    """Write a copy whose head has its mean row subtracted, and measure whether half precision gains by it."""
    from tokenfields.models.comparing.fix_gauge import fix_gauge

    result = fix_gauge(model, out, text=text or (), states=states, **given(loading, by_hand))
    tell([*result.warnings, f"Wrote the fixed model to {out}."])
    if as_json:
        emit(json.dumps(result.report) + "\n")
    else:
        _print(result.report)


def _print(record: GaugeRecord) -> None:
    change = record["float32"]["largest_probability_change"]
    with terminal() as console:
        console.print(Text(terminal_safe(f"{record['model']}, with its mean row subtracted"), "bold"))
        console.print(Text(f"{record['text']} {record['positions']:,} positions were compared."))
        console.print("", table_of_figures(table(record)), "", sep="\n")
        console.print(Text(f"In float32 the probabilities are unchanged, to within {max(change, 1e-6):.6f}."))
        console.print(Text(size_words(record)))
        console.print(Text(record["verdict"], "bold"))
