"""`tokenfields verify`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tokenfields.cli.output import emit


def verify(
    folder: Annotated[Path, Argument(help="A folder that analyze wrote for a real model.")],
    source: Annotated[str | None, Option(help="The model, if it has moved since.")] = None,
) -> None:
    """Recheck every reachability verdict from the model's weights."""
    from tokenfields.models.analysis.verify import verify_analysis

    counts = verify_analysis(folder, source)
    emit(f"Every proof holds: {', '.join(f'{count:,} {verdict}' for verdict, count in counts.items())}.\n")
    emit("They were checked on cpu, in float64.\n")
