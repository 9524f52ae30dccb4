"""An explanation as a table for the terminal."""

from rich.console import Console
from rich.table import Table
from rich.text import Text

from tokenfields.models.running.placement import ran_on
from tokenfields.notebook.explanation import Explanation
from tokenfields.text import terminal_safe, visible

_MOST_MARKED = 10
_COLUMNS = ("", "", "token", "greedy next", "chance", "real next", "margin", "flip", "rival")
_KEY = (
    "Each row is the state after its token. “chance” is the greedy token's probability, and “real next” that "
    "of the token that follows. The margin over the runner-up is in logits. The flip angle is the least turn "
    "of the state, in full dimension, that makes the rival win."
)


def print_positions(result: Explanation, console: Console, with_links: bool) -> None:
    """Print the table. Labels go through `Text`, so none is ever read as markup."""
    brittle = _most_brittle(result)
    table = Table(box=None, pad_edge=False, padding=(0, 1, 0, 0), header_style="dim")
    for name in _COLUMNS:
        is_text = name in ("token", "greedy next", "rival")
        table.add_column(name, justify="left" if is_text else "right", overflow="fold", no_wrap=not is_text)
    for at, position in enumerate(result.positions):
        table.add_row(
            "*" * (at in brittle),
            f"{at}{'+' if at >= result.written else ' '}",
            Text(visible(position.token)),
            Text(visible(position.winner_token)),
            _percent(position.probability),
            _percent(position.next_probability),
            "" if position.margin is None else f"{position.margin:.2f}",
            "never" if position.rival is None else _degrees(position.flip_angle_deg),
            Text("" if position.rival is None else visible(position.rival_token)),
            style="bold yellow" if at in brittle else None,
        )
    count = len(result.positions)
    console.print(Text(terminal_safe(f"{result.model}: {count:,} token{'' if count == 1 else 's'}"), "bold"))
    console.print(Text(ran_on(result.device, result.dtype)))
    console.print(table, "", sep="\n")
    marks = " * marks the most brittle." if brittle else ""
    marks += " + marks the model's own." if result.written < count else ""
    console.print(Text(_KEY + marks, "dim"))
    if with_links:
        for at in brittle or [count - 1]:
            console.print(Text(f"\nPosition {at}: {result.positions[at].link}"), soft_wrap=True)


def _most_brittle(result: Explanation) -> list[int]:
    """Choose a tenth of the positions, smallest flip angle first."""
    angles = {at: each.flip_angle_deg for at, each in enumerate(result.positions) if each.rival is not None}
    count = min(round(len(angles) / 10) or 1, _MOST_MARKED) if len(angles) > 1 else 0
    return sorted(angles, key=angles.__getitem__)[:count]


def _percent(share: float | None) -> str:
    if share is None:
        return ""
    return f"{share:.1%}" if share >= 0.001 else f"{100 * share:.2g}%"


def _degrees(angle: float) -> str:
    return f"{angle:.3f}°" if angle >= 0.001 or not angle else f"{angle:.0e}°"
