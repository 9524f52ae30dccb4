"""`tokenfields analyze`: deciding what a SOURCE is, and analysing a real model."""

import json
import os
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from tokenfields.cli.analyze_options import ForBoth, ForModels, OtherFiles, PageSettings
from tokenfields.cli.flags import ByHand, Loading, as_flag, given, option, refuse, with_groups
from tokenfields.cli.model_summary import print_summary
from tokenfields.cli.output import emit, tell_changes, terminal
from tokenfields.cli.vocabularies import analyze_scene, link_scene, table_scene
from tokenfields.errors import TokenfieldsError, worded
from tokenfields.explorer.files.library import report_in
from tokenfields.formats.link import is_link
from tokenfields.geometry.fold import DIMENSION
from tokenfields.models.analysis.options import AnalysisOptions
from tokenfields.models.model import Model
from tokenfields.models.opening import open_model, open_table
from tokenfields.models.running.placement import Placement
from tokenfields.models.sources.config import CONFIG_FILE
from tokenfields.models.sources.layout import Layout
from tokenfields.models.sources.locate import is_model_file, pasted_address
from tokenfields.output.names import VOCABULARY_RUN
from tokenfields.output.staging import ResultFolder
from tokenfields.tables import Table, read_file
from tokenfields.tables.table import Intake, assemble

_TABLE_SUFFIXES = {".csv", ".tsv", ".txt", ".json", ".jsonl", ".npy", ".npz", ".dat"}
_SOURCE = "A vocabulary file, a link, “toy”, a checkpoint folder, a GGUF file, or a Hub id or address."


@with_groups
def analyze(
    source: Annotated[str, typer.Argument(metavar="SOURCE", help=_SOURCE)],
    *,
    out: Annotated[Path | None, option("DIR", "Write the results to this folder.", "--out", "-o")] = None,
    as_json: Annotated[bool, option(None, "Print JSON, and not a summary.", "--json")] = False,
    for_models: ForModels,
    loading: Loading,
    settings: PageSettings,
    for_both: ForBoth,
    files: OtherFiles,
    by_hand: ByHand,
) -> None:
    """Measure a vocabulary's fields, or a real model's head.

    \b
    Exact areas, for rows of 3 or 4 numbers:
      tokenfields analyze head.csv
    Reachability, pruning curves and slices, for a real model:
      tokenfields analyze openai-community/gpt2 -o out
    The quarter of its tokens that your text needs most:
      tokenfields analyze openai-community/gpt2 -o out --text a.txt --keep 25%
    The numbers behind a link to the page:
      tokenfields analyze '#v=1&sigma=1&prune=0.25' --json
    """
    if not source:
        raise TokenfieldsError("SOURCE is empty. Give a vocabulary file, a link, a folder or a Hub id.")
    on_hub = pasted_address(source) is not None
    # Unlike `Path.exists`, this takes a link that is longer than any file's name.
    linked = source == "toy" or (is_link(source) and not on_hub and not os.path.exists(source))
    path = None if linked or on_hub else _table_file(source)
    if out is not None:
        _check_spared(out, path, "the source")
        _check_spared(out, files.labels, "the file of labels")
    if path is None:
        refuse(given(files), ["gain"], "goes with a file of rows.")
    table = None if path is None else _read_table(path, files)

    if linked or (table is not None and table.rows.shape[1] <= DIMENSION):
        foreign = given(for_models, loading, by_hand)
        refuse(foreign, ["text"], "applies to real models only. The letter model's text is --typed.")
        refuse(foreign, foreign, "applies to real models only.")
        values = given(settings, for_both)
        scene = (
            table_scene(table, path.name, files, values)
            if table and path
            else link_scene(source, files, values)
        )
        analyze_scene(scene, out, as_json)
        return

    foreign = given(settings, files)
    refuse(
        foreign,
        foreign.keys() - {"hidden", "gain", "labels"},
        "is a setting of the page, and does not apply to a real model.",
    )
    options = AnalysisOptions(hidden=files.hidden, **given(for_models), **_with_numbers(given(for_both)))
    if options.keep is not None and out is None:
        raise TokenfieldsError("--keep writes the kept ids to a folder. Name one with -o DIR.")
    if table is None:
        model = open_model(source, labels=files.labels, **given(loading, by_hand))
    else:
        refuse(given(loading), ["revision"], "does not apply to a bare matrix.")
        model = open_table(source, table, Layout(**given(by_hand)), Placement(**given(loading)))
    _analyze_model(model, options, out, as_json)


def _analyze_model(model: Model, options: AnalysisOptions, out: Path | None, as_json: bool) -> None:
    from tokenfields.models.analysis.analyze import analyze  # SciPy is slow to import.

    with nullcontext() if out is None else ResultFolder(out, "analyze").locked():
        analysis = replace(analyze(model, options, resume=out), spell=as_flag)
        if out is not None:
            tell_changes(out, analysis.save(out))
    summary = analysis.manifest()
    if as_json:
        emit(json.dumps(summary) + "\n")
        return
    # The terminal, unlike the manifest, may name the user's files.
    summary["left_out"] = [worded(note, as_flag) for note in analysis.left_out]
    summary["warnings"] = [worded(note, as_flag) for note in analysis.warnings]
    with terminal() as console:
        print_summary(summary, console)


def _with_numbers(values: dict[str, Any]) -> dict[str, Any]:
    """Parse the options that arrive as text because the page has settings of the same names."""
    for name in values.keys() & {"seed", "states"}:
        if not (values[name].isascii() and values[name].isdigit()):
            raise TokenfieldsError(f"--{name} takes a whole number for a real model, not {values[name]!r}.")
        values[name] = int(values[name])
    return values


def _check_spared(out: Path, path: Path | None, role: str) -> None:
    results = [out / name for name in VOCABULARY_RUN if (out / name).exists()]
    if path is not None and path.exists() and any(map(path.samefile, results)):
        raise TokenfieldsError(f"-o {out} would overwrite {path}, which is {role}. Name another folder.")


def _table_file(source: str) -> Path | None:
    exists, path = os.path.exists(source), Path(source)
    if not exists and path.suffix.lower() in _TABLE_SUFFIXES:
        raise TokenfieldsError(f"There is no file called {source}.")
    if exists and path.is_dir():
        return None if (path / CONFIG_FILE).exists() else report_in(path)
    return path if exists and not is_model_file(path) else None


def _read_table(path: Path, files: OtherFiles) -> Table:
    # A gain or states must be as long as a row, so they show whether the matrix is transposed.
    upright = files.gain is not None or files.hidden is not None
    return _with_gain(read_file(path, wide=True, labels=files.labels, upright=upright), files.gain)


def _with_gain(table: Table, gain: str | None) -> Table:
    if gain is None:
        return table
    try:
        numbers = [float(number) for number in gain.split(",")]
    except ValueError:
        raise TokenfieldsError(f"--gain takes numbers joined by commas, not {gain!r}.") from None
    checked = assemble(Intake(wide=True), table.rows, gain=numbers).gain
    remark = "gain from --gain" + ("" if table.gain is None else " in place of the file's")
    now, formerly = (f"{summary}; {remark}" for summary in (table.summary, table.former_summary))
    return replace(table, gain=checked, summary=now, former_summary=formerly)
