"""`tokenfields analyze`: its options, and deciding what a SOURCE is."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Annotated, cast

import typer

from tokenfields.cli.flags import refuse
from tokenfields.cli.models import analyze_model
from tokenfields.cli.vocabularies import analyze_link, analyze_table
from tokenfields.errors import TokenfieldsError
from tokenfields.explorer.library import report_in
from tokenfields.folders import check_writable
from tokenfields.formats.link import is_link, written
from tokenfields.formats.settings import SCHEMA, expected
from tokenfields.geometry.criteria import MODEL_TITLES
from tokenfields.geometry.fold import DIMENSION
from tokenfields.head.head import Norm
from tokenfields.models.analysis.options import AnalysisOptions
from tokenfields.models.sources.config import CONFIG_FILE
from tokenfields.models.sources.locate import is_model_file, pasted_address
from tokenfields.models.states.options import DEFAULT_STATES
from tokenfields.results.names import VOCABULARY_RUN
from tokenfields.tables import Table, read_file
from tokenfields.tables.table import Intake, assemble

_TABLE_SUFFIXES = {".csv", ".tsv", ".txt", ".json", ".jsonl", ".npy", ".npz", ".dat"}

# The help's panels, in order. The first is Typer's own.
_COMMON = None
_MODELS = "More for a real model"
_SETTINGS = "More for a vocabulary: the page's settings, by their names in links"
_BOTH = "One meaning for a vocabulary, and another for a real model"
_FILES = "Files and links"
_BY_HAND = "Describing a real model's head by hand"


def _option(panel: str | None, metavar: str | None, text: str, *flags: str) -> object:
    return typer.Option(*flags, metavar=metavar, help=text, rich_help_panel=panel, show_default=False)


def _takes(name: str) -> str:
    rule = SCHEMA[name]
    return f"{rule['title']}: {expected(name)}. Default: {written(rule['default']) or 'none'}."


def _setting(name: str, metavar: str = "X", panel: str | None = _SETTINGS) -> object:
    return _option(panel, metavar, _takes(name))


def _shared(name: str, metavar: str, for_models: str) -> object:
    return _option(_BOTH, metavar, f"Vocabulary. {_takes(name)}\n\nReal model. {for_models}")


# These change how the page looks and no number, so the help leaves them out. A report still records them.
_Look = Annotated[str | None, typer.Option(hidden=True)]


def analyze(
    source: Annotated[
        str,
        typer.Argument(
            metavar="SOURCE",
            help="A vocabulary file, a link, “toy”, a checkpoint folder, or a Hub id or address.",
        ),
    ],
    out: Annotated[
        Path | None, _option(_COMMON, "DIR", "Write the results to this folder.", "--out", "-o")
    ] = None,
    as_json: Annotated[bool, _option(_COMMON, None, "Print JSON, and not a summary.", "--json")] = False,
    beta: Annotated[str | None, _setting("beta", panel=_COMMON)] = None,
    keep: Annotated[
        str | None, _option(_COMMON, "SIZE", "Write the ids of a real model to keep: 25%, say, or 32000.")
    ] = None,
    text: Annotated[
        list[Path] | None,
        _option(_COMMON, "PATH", "Calibrate a real model on this text, JSONL or folder; repeatable."),
    ] = None,
    hidden: Annotated[
        Path | None,
        _option(_COMMON, "FILE", "Calibrate on this (n, d) array of real hidden states. Needs no torch."),
    ] = None,
    # More for a real model
    calibrate: Annotated[
        bool, _option(_MODELS, None, "Whether to run the model at all. Default: on.")
    ] = True,
    protect: Annotated[
        bool, _option(_MODELS, None, "Always keep special and byte-level tokens. Default: on.")
    ] = True,
    prompts: Annotated[
        list[str] | None,
        _option(_MODELS, "TEXT", "Slice through this prompt's state; up to three times.", "--prompt"),
    ] = None,
    area_samples: Annotated[
        int | None, _option(_MODELS, "N", "Uniform states that estimate area. Default: up to 61440.")
    ] = None,
    time_budget: Annotated[
        float | None,
        _option(
            _MODELS,
            "SECONDS",
            f"Time to prove reachability; a rerun with -o resumes. Default: {AnalysisOptions.time_budget:g}.",
        ),
    ] = None,
    revision: Annotated[str | None, _option(_MODELS, "REF", "A Hub model's branch, tag or commit.")] = None,
    device: Annotated[
        str | None,
        _option(
            _MODELS, "NAME", "cpu, cuda, cuda:1, mps, or auto to offload. Default: an accelerator, or cpu."
        ),
    ] = None,
    dtype: Annotated[
        str | None,
        _option(
            _MODELS, "NAME", "float32, bfloat16 or float16. Default: float32 on cpu, else the model's own."
        ),
    ] = None,
    # The page's settings
    prune: Annotated[str | None, _setting("prune")] = None,
    cull: Annotated[bool | None, _option(_SETTINGS, None, "Remove every unreachable token.")] = None,
    probe: Annotated[str | None, _setting("probe", "PLACE")] = None,
    eps: Annotated[str | None, _setting("eps")] = None,
    shift: Annotated[str | None, _setting("shift")] = None,
    shiftdir: Annotated[str | None, _setting("shiftdir", "PLACE")] = None,
    kappa: Annotated[str | None, _setting("kappa")] = None,
    centres: Annotated[str | None, _setting("centres", "PLACES")] = None,
    calib: Annotated[str | None, _setting("calib", "N")] = None,
    edits: Annotated[str | None, _setting("edits", "EDITS")] = None,
    vocab: Annotated[str | None, _setting("vocab", "NAME")] = None,
    n: Annotated[str | None, _setting("n", "N")] = None,
    sigma: Annotated[str | None, _setting("sigma")] = None,
    layout: Annotated[str | None, _setting("layout", "NAME")] = None,
    bias: Annotated[str | None, _setting("bias")] = None,
    typed: Annotated[
        str | None, _option(_SETTINGS, "TEXT", "The letter model's text, which links call text.")
    ] = None,
    at: Annotated[str | None, _setting("at", "N")] = None,
    write: Annotated[str | None, _setting("write", "HOW")] = None,
    snapshot: Annotated[str | None, _setting("snapshot", "N")] = None,
    band: Annotated[bool | None, typer.Option(hidden=True)] = None,
    shade: _Look = None,
    dots: _Look = None,
    token: _Look = None,
    view: _Look = None,
    roll: _Look = None,
    zoom: _Look = None,
    axis: _Look = None,
    tint: _Look = None,
    bare: _Look = None,
    section: _Look = None,
    step: _Look = None,
    embed: _Look = None,
    controls: _Look = None,
    data: _Look = None,
    # Two meanings
    by: Annotated[
        str | None,
        _shared("by", "NAME", f"The ranking for --keep: one of {', '.join(MODEL_TITLES)}. Default: mass."),
    ] = None,
    states: Annotated[
        str | None,
        _shared(
            "states", "VALUE", f"How many states to use, half of them held out. Default: {DEFAULT_STATES}."
        ),
    ] = None,
    seed: Annotated[str | None, _shared("seed", "N", "The seed of all sampling. Default: 0.")] = None,
    # Files and links
    gain: Annotated[
        str | None, _option(_FILES, "A,B,C,D", "The final norm's gain, for a file of rows.")
    ] = None,
    labels: Annotated[
        Path | None, _option(_FILES, "FILE", "The tokens' labels, for a file of rows that lacks them.")
    ] = None,
    link: Annotated[str | None, _option(_FILES, "URL", "Show the file with this link's settings.")] = None,
    add: Annotated[
        list[Path] | None, _option(_FILES, "SOURCE", "The file or folder that holds a link's vocabulary.")
    ] = None,
    # By hand
    head_tensor: Annotated[str | None, _option(_BY_HAND, "NAME", "The (rows, d) matrix.")] = None,
    norm: Annotated[Norm | None, _option(_BY_HAND, "KIND", "The final norm: layernorm or rmsnorm.")] = None,
    gain_tensor: Annotated[str | None, _option(_BY_HAND, "NAME", "The final norm's weight.")] = None,
    norm_bias_tensor: Annotated[str | None, _option(_BY_HAND, "NAME", "The final norm's bias.")] = None,
    head_bias_tensor: Annotated[str | None, _option(_BY_HAND, "NAME", "The head's bias.")] = None,
    projection_tensor: Annotated[
        str | None, _option(_BY_HAND, "NAME", "A matrix between norm and head.")
    ] = None,
    gain_offset: Annotated[float | None, _option(_BY_HAND, "X", "Added to the gain: 1 for Gemma.")] = None,
    epsilon: Annotated[float | None, _option(_BY_HAND, "X", "The norm's epsilon.")] = None,
    logit_scale: Annotated[float | None, _option(_BY_HAND, "X", "Multiplies every logit.")] = None,
    softcap: Annotated[float | None, _option(_BY_HAND, "X", "Logits become X · tanh(logit / X).")] = None,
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
    given = {name: value for name, value in locals().items() if value not in (None, [])}
    for name in ("source", "out", "as_json", *["calibrate"] * calibrate, *["protect"] * protect):
        given.pop(name, None)
    _analyze(source, given, out, as_json)


def _analyze(source: str, given: dict[str, object], out: Path | None, as_json: bool) -> None:
    """`given` holds the options that the user set, by their Python names."""
    if not source:
        raise TokenfieldsError("SOURCE is empty. Give a vocabulary file, a link, a folder or a Hub id.")
    if out is not None:
        check_writable(out, VOCABULARY_RUN)
    on_hub = pasted_address(source) is not None
    # Unlike `Path.exists`, this takes a link that is longer than any file's name.
    linked = source == "toy" or (is_link(source) and not on_hub and not os.path.exists(source))
    path = None if linked or on_hub else _table_file(source)
    labels = cast(Path | None, given.get("labels"))
    if out is not None:
        _check_spared(out, path, "the source")
        _check_spared(out, labels, "the file of labels")
    if path is None:
        refuse(given, ["gain"], "goes with a file of rows.")
        (analyze_link if linked else analyze_model)(source, given, out, as_json)
        return
    given.pop("labels", None)
    table = read_file(path, wide=True, labels=labels)
    if "gain" in given:
        table = _with_gain(table, str(given.pop("gain")))
    if table.rows.shape[1] > DIMENSION:
        analyze_model(source, given, out, as_json, table)
    else:
        analyze_table(table, path.name, given, out, as_json)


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


def _with_gain(table: Table, gain: str) -> Table:
    try:
        numbers = [float(number) for number in gain.split(",")]
    except ValueError:
        raise TokenfieldsError(f"--gain takes numbers joined by commas, not {gain!r}.") from None
    checked = assemble(Intake(wide=True), table.rows, gain=numbers).gain
    remark = "gain from --gain" + ("" if table.gain is None else " in place of the file's")
    return replace(table, gain=checked, summary=f"{table.summary}; {remark}")
