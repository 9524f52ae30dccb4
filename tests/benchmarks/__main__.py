"""`make bench`: every figure beside its baseline. `make bench ONLY="starting cells"` runs some."""

import importlib
import os
import platform
import sys

from browsers import share_temporary_files
from rich.console import Console
from rich.markup import escape
from rich.table import Table

SUITES = (
    "starting",
    "responding",
    "keystrokes",
    "cells",
    "mass",
    "building",
    "soak",
    "models",
    "explaining",
    "paths",
    "live",
    "live_memory",
    "comparing",
    "pruning",
)


def figure(value):
    return "" if value is None else value if isinstance(value, str) else f"{float(f'{value:.3g}'):,g}"


def main(names):
    if unknown := set(names) - set(SUITES):
        sys.exit(f"There is no benchmark called {unknown.pop()}. There are: {', '.join(SUITES)}.")
    console = Console(width=None if sys.stdout.isatty() else 170)
    console.print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    for name in names or SUITES:
        print(f"Measuring {name} ...", file=sys.stderr)
        table = Table("Work", "Ours", "Baseline", "Unit", "Ratio", "Target", title=name, title_justify="left")
        for row in importlib.import_module(f"benchmarks.{name}").run():
            keys = ("work", "ours", "baseline", "unit", "ratio", "target")
            table.add_row(*(escape(figure(row[key])) for key in keys))
        console.print(table)


share_temporary_files()
main(sys.argv[1:])
