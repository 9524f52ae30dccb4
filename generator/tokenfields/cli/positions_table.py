"""An explanation for the terminal: its text, and a table of its positions."""

from rich.console import Console
from rich.table import Table
from rich.text import Text

from tokenfields.cli.path_table import print_path
from tokenfields.explorer.texts.close_calls import close_calls
from tokenfields.explorer.texts.running_text import choice_name, marked_token, turns_of
from tokenfields.models.running.placement import ran_on
from tokenfields.notebook.explanation import Explanation
from tokenfields.text import terminal_safe

_MOST_MARKED = 10
_MARKED = "bold yellow"
_COLUMNS = ("", "", "token", "chance", "model picks", "chance", "margin", "flip", "rival")
_KEY = (
    "Each row is a position: a token of the text, and what the model picks in its place. The margin over the "
    "runner-up is in logits. The flip angle is the least turn of the hidden state that makes the rival win."
)


def print_positions(result: Explanation, console: Console, with_links: bool) -> None:
    """Print the text, its table and one path. Labels go through `Text`, so none is ever read as markup."""
    count, marked = len(result.positions), _closest_calls(result)
    console.print(Text(terminal_safe(f"{result.model}: {count:,} token{'' if count == 1 else 's'}"), "bold"))
    console.print(Text(ran_on(result.device, result.dtype)), "", sep="\n")
    console.print(_running_text(result, marked), soft_wrap=True)
    console.print("", _table(result, marked), "", sep="\n")
    marks = " * marks the closest calls." if marked else ""
    marks += " + marks what the model wrote itself." if result.written < count else ""
    console.print(Text(_KEY + marks, "dim"))
    console.print()
    if view := result.path_view():
        print_path(view, result.at, console)
    else:
        console.print(
            Text("This model has no single residual stream, so it has no path through its layers.", "dim")
        )
    if with_links:
        for at in sorted({*marked, result.at}):
            console.print(Text(f"\nPosition {at}: {result.positions[at].link}"), soft_wrap=True)


def _running_text(result: Explanation, marked: list[int]) -> Text:
    paragraphs = []
    for turn in turns_of(result.labels, result.outline):
        words = Text.assemble((f"{turn['role'].capitalize()}: ", "bold")) if turn["role"] else Text()
        for run in turn["runs"]:
            plain = "" if run["kind"] == "text" else "dim"
            words.append(run["text"], _MARKED if set(marked) & set(run["positions"]) else plain)
        words.rstrip()
        paragraphs.append(words)
    return Text("\n\n").join(paragraphs)


def _table(result: Explanation, marked: list[int]) -> Table:
    table, labels = Table(box=None, pad_edge=False, padding=(0, 1, 0, 0), header_style="dim"), result.labels
    for name in _COLUMNS:
        is_text = name in ("token", "model picks", "rival")
        table.add_column(name, justify="left" if is_text else "right", overflow="fold", no_wrap=not is_text)
    for at, position in enumerate(result.positions):
        table.add_row(
            "*" * (at in marked),
            f"{at}{'+' if result.written <= at + 1 < len(result.positions) else ' '}",
            Text(marked_token(labels, at)),
            percent(position.next_probability),
            Text(choice_name(labels, at, position.winner_token)),
            percent(position.probability),
            "" if position.margin is None else f"{position.margin:.2f}",
            "never" if position.rival is None else _degrees(position.flip_angle_deg),
            Text("" if position.rival is None else choice_name(labels, at, position.rival_token)),
            style=_MARKED if at in marked else None,
        )
    return table


def _closest_calls(result: Explanation) -> list[int]:
    """Choose a tenth of the positions, smallest flip angle first."""
    calls = close_calls(position["flip_angle_deg"] for position in result.numbers)
    return calls[: min(round(len(calls) / 10) or 1, _MOST_MARKED)] if len(calls) > 1 else []


def percent(share: float | None) -> str:
    if share is None:
        return ""
    return f"{share:.1%}" if share >= 0.001 else f"{share:.3%}" if share >= 1e-5 else "<0.001%"


def _degrees(angle: float) -> str:
    return f"{angle:.3f}°" if angle >= 0.001 or not angle else "<0.001°"
