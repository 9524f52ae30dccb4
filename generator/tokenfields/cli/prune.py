"""`tokenfields prune`."""

import json
from pathlib import Path
from typing import Annotated

from rich.table import Table
from rich.text import Text

from tokenfields.cli.flags import ByHand, Loading, ModelName, as_flag, given, option, with_groups
from tokenfields.cli.output import emit, tell, terminal
from tokenfields.errors import published
from tokenfields.models.pruning.report import PruningRecord, compared
from tokenfields.models.ranking import CRITERIA
from tokenfields.models.running.placement import ran_on
from tokenfields.models.states.options import DEFAULT_STATES
from tokenfields.text import terminal_safe


@with_groups
def prune(
    model: ModelName,
    keep: Annotated[str, option("SIZE", "How many tokens stay: 25%, say, or 32000.")],
    out: Annotated[Path, option("DIR", "The folder to write.", "--out", "-o")],
    text: Annotated[
        list[Path] | None,
        option(
            "FILE", "A file or folder of calibration text; repeatable. With none, the model samples its own."
        ),
    ] = None,
    states: Annotated[int, option("N", "How many tokens of text to use, half held out.")] = DEFAULT_STATES,
    by: Annotated[str, option("CRITERION", f"What ranks the tokens: {', '.join(CRITERIA)}.")] = "mass",
    draft: Annotated[bool, option(None, "Write a draft vocabulary, and no checkpoint.", "--draft")] = False,
    as_json: Annotated[bool, option(None, "Print JSON, and not a table.", "--json")] = False,
    seed: Annotated[int, option("N", "The seed of all sampling.")] = 0,
    *,
    loading: Loading,
    by_hand: ByHand,
) -> None:
    """Write a model with a smaller vocabulary, which transformers loads, and measure what that costs."""
    from tokenfields.models.pruning.prune import prune_model

    result = prune_model(
        model,
        out,
        keep=keep,
        text=text or (),
        states=states,
        by=by,
        draft=draft,
        seed=seed,
        **given(loading, by_hand),
    )
    tell([*result.warnings, f"Wrote {'a draft vocabulary' if draft else 'the pruned model'} to {out}."])
    if as_json:
        emit(
            json.dumps(result.report | {"warnings": [published(each, as_flag) for each in result.warnings]})
            + "\n"
        )
    else:
        _print(result.report)


def _print(record: PruningRecord) -> None:
    table = Table(box=None, pad_edge=False, header_style="dim")
    table.add_column(f"On {record['held_out_bytes']:,} bytes of held-out text")
    for name in ("original", "draft" if record["draft"] else "pruned"):
        table.add_column(name, justify="right")
    for row in compared(record):
        table.add_row(*row)
    heading = f"{record['model']}, by {record['by']}, with {record['protected']:,} tokens protected"
    with terminal() as console:
        console.print(Text(terminal_safe(heading), "bold"))
        console.print(Text(f"{ran_on(record['device'], record['dtype'])}\n{record['calibration']}"))
        console.print("", table, sep="\n")
        if (error := record.get("logit_error")) is not None:
            within = f"to within {error:.1g}" if error else "exactly"
            console.print(Text(f"\nLoaded again, it gives the original's logits {within}."))
