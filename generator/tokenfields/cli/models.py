"""`tokenfields analyze` on a real model."""

import json
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import fields
from pathlib import Path

from tokenfields.cli.flags import as_flag, refuse
from tokenfields.cli.model_summary import print_summary
from tokenfields.cli.output import emit, tell_changes, terminal
from tokenfields.errors import TokenfieldsError
from tokenfields.models.analysis.options import AnalysisOptions
from tokenfields.models.sources.load import labelled_matrix, matrix_checkpoint
from tokenfields.results.folder import ResultFolder
from tokenfields.tables import Table


def analyze_model(
    source: str, given: Mapping[str, object], out: Path | None, as_json: bool, matrix: Table | None = None
) -> None:
    """`matrix` is the source, if that has been read as a table."""
    from tokenfields.models.analysis.analyze import analyze  # SciPy is slow to import

    options = _options({name: value for name, value in given.items() if name != "labels"})
    if options.keep is not None and out is None:
        raise TokenfieldsError("--keep writes the kept ids to a folder. Name one with -o DIR.")
    model = source if matrix is None else matrix_checkpoint(source, matrix, options.layout)
    if "labels" in given:
        model = labelled_matrix(source, str(given["labels"]), options.layout)
    with nullcontext() if out is None else ResultFolder(out).locked():
        analysis = analyze(model, options, resume=out).worded(as_flag)
        if out is not None:
            tell_changes(out, analysis.save(out))
    if as_json:
        emit(json.dumps(analysis.manifest()) + "\n")
        return
    with terminal() as console:
        print_summary(analysis.manifest(), console)


def _options(given: Mapping[str, object]) -> AnalysisOptions:
    foreign = given.keys() - {field.name for field in fields(AnalysisOptions)}
    refuse(given, foreign, "is a setting of the page, and does not apply to a real model.")
    values = dict(given)
    for name in given.keys() & {"seed", "states"}:  # they arrive as text, because the page has them too
        text = str(given[name])
        if not text.isascii() or not text.isdigit():
            raise TokenfieldsError(f"--{name} takes a whole number for a real model, not {text!r}.")
        values[name] = int(text)
    return AnalysisOptions(**values)  # type: ignore[arg-type]  # Typer has given each its field's type
