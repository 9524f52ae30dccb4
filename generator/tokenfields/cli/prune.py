"""`tokenfields prune`."""

import json
from pathlib import Path
from typing import Annotated

from rich.console import Console
from rich.table import Column
from rich.text import Text

from tokenfields.cli.flags import ByHand, Loading, ModelName, as_flag, given, option, with_groups
from tokenfields.cli.output import emit, plain_table, table_of_figures, tell, terminal
from tokenfields.errors import TokenfieldsError, published
from tokenfields.models.pruning.report import TO_GGUF, PruningRecord, findings, size_table, text_table
from tokenfields.models.pruning.selection import CRITERIA, WITH_PRIOR
from tokenfields.models.running.placement import ran_on
from tokenfields.models.states.options import DEFAULT_STATES
from tokenfields.text import decode, plain_line_ends, terminal_safe


@with_groups
def prune(
    model: ModelName,
    out: Annotated[
        Path, option("PATH", "The folder to write or, from a GGUF file, NAME.gguf.", "--out", "-o")
    ],
    keep: Annotated[str | None, option("SIZE", "How many tokens stay: 25%, say, or 32000.")] = None,
    max_loss: Annotated[
        str | None,
        option("RISE", "Find the smallest size whose bits per byte rise by at most this: 5%, say."),
    ] = None,
    held_out_only: Annotated[
        bool, option(None, "Do not hold the bundled general text to --max-loss.", "--held-out-only")
    ] = False,
    text: Annotated[
        list[Path] | None,
        option(
            "FILE", "A file or folder of calibration text; repeatable. With none, the model samples its own."
        ),
    ] = None,
    states: Annotated[int, option("N", "How many tokens of text to use, half held out.")] = DEFAULT_STATES,
    by: Annotated[str, option("CRITERION", f"What ranks the tokens: {', '.join(CRITERIA)}.")] = WITH_PRIOR,
    keep_words: Annotated[
        Path | None,
        option("FILE", "Words that keep their tokens, one a line. Or a .json list of words and ids."),
    ] = None,
    prompts: Annotated[
        list[str] | None, option("TEXT", "What both models answer in the report; repeatable.", "--prompt")
    ] = None,
    draft: Annotated[bool, option(None, "Write a draft vocabulary, and no model.", "--draft")] = False,
    as_json: Annotated[bool, option(None, "Print JSON, and not a table.", "--json")] = False,
    seed: Annotated[int, option("N", "The seed of all sampling.")] = 0,
    *,
    loading: Loading,
    by_hand: ByHand,
) -> None:
    """Write a model with a smaller vocabulary, for transformers or llama.cpp, and measure what that costs."""
    from tokenfields.models.pruning.prune import prune_model

    result = prune_model(
        model,
        out,
        keep=keep,
        max_loss=max_loss,
        held_out_only=held_out_only,
        text=text or (),
        states=states,
        by=by,
        keep_words=_read_words(keep_words) if keep_words else (),
        prompts=prompts or (),
        draft=draft,
        seed=seed,
        **given(loading, by_hand),
    )
    tell([*result.warnings, f"Wrote {'a draft vocabulary' if draft else 'the pruned model'} to {out}."])
    if not draft and out.suffix.lower() != ".gguf":
        tell([TO_GGUF])
    if as_json:
        emit(
            json.dumps(result.report | {"warnings": [published(each, as_flag) for each in result.warnings]})
            + "\n"
        )
    else:
        with terminal() as console:
            _print(result.report, console)


def _read_words(file: Path) -> list[str | int]:
    try:
        text = decode(file.read_bytes(), str(file))
        lines = filter(None, map(str.strip, plain_line_ends(text).split("\n")))
        words = json.loads(text) if file.suffix.lower() == ".json" else list(lines)
    except (OSError, json.JSONDecodeError) as error:
        raise TokenfieldsError(f"Cannot read {file}: {getattr(error, 'strerror', error)}.") from None
    if not isinstance(words, list):
        raise TokenfieldsError(f"{file} must hold a JSON list of words and ids.")
    return words


def _print(record: PruningRecord, console: Console) -> None:
    heading = f"{record['model']}, by {record['by']}, with {record['protected']:,} tokens protected"
    console.print(Text(terminal_safe(heading), "bold"))
    console.print(Text(f"{ran_on(record['device'], record['dtype'])}\n{record['calibration']}"))
    for rows in (size_table(record), text_table(record)):
        console.print("", table_of_figures(rows), sep="\n")
    for sentence in findings(record):
        console.print(Text(f"\n{terminal_safe(sentence)}"))
    for answer in record.get("answers", ()):
        table = plain_table(
            [(answer["original"], answer["pruned"])], *(Column(k, ratio=1) for k in ("original", "pruned"))
        )
        table.expand = True
        console.print("", Text(terminal_safe(answer["prompt"]), "bold"), table, sep="\n")
    if (error := record.get("logit_error")) is not None:
        within = f"to within {error:.1g}" if error else "exactly"
        console.print(Text(f"\nLoaded again, it gives the original's logits {within}."))
