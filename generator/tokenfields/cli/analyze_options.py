"""The options of `tokenfields analyze`, in groups by what they apply to."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from tokenfields.cli.flags import option
from tokenfields.formats.link import written
from tokenfields.formats.settings import SCHEMA, expected
from tokenfields.models.analysis.options import AnalysisOptions
from tokenfields.models.ranking import CRITERIA
from tokenfields.models.states.options import DEFAULT_STATES

# Each of these declares an option in one panel of the help.
_models = partial(option, panel="More for a real model")
_settings = partial(option, panel="More for a vocabulary: the page's settings, by their names in links")
_both = partial(option, panel="One meaning for a vocabulary, and another for a real model")
_files = partial(option, panel="Files and links")


def _takes(name: str) -> str:
    rule = SCHEMA[name]
    return f"{rule['title']}: {expected(name)}. Default: {written(rule['default']) or 'none'}."


def _setting(name: str, metavar: str = "X") -> object:
    return _settings(metavar, _takes(name))


def _shared(name: str, metavar: str, for_models: str) -> object:
    return _both(metavar, f"Vocabulary. {_takes(name)}\n\nReal model. {for_models}")


@dataclass(frozen=True)
class ForModels:
    keep: Annotated[
        str | None, option("SIZE", "Write the ids of a real model to keep: 25%, say, or 32000.")
    ] = None
    text: Annotated[
        list[Path] | None,
        option("PATH", "Calibrate a real model on this file or folder; repeatable."),
    ] = None
    calibrate: Annotated[bool, _models(None, "Whether to run the model at all. Default: on.")] = True
    protect: Annotated[bool, _models(None, "Always keep special and byte tokens. Default: on.")] = True
    prompts: Annotated[
        list[str] | None,
        _models("TEXT", "Slice through this prompt's state; up to three times.", "--prompt"),
    ] = None
    area_samples: Annotated[
        int | None, _models("N", "Uniform states that estimate area. Default: up to 61440.")
    ] = None
    time_budget: Annotated[
        float | None,
        _models(
            "SECONDS",
            f"Time to prove reachability; a rerun with -o resumes. Default: {AnalysisOptions.time_budget:g}.",
        ),
    ] = None


# These change how the page looks and no number, so the help leaves them out. A report still records them.
_Look = Annotated[str | None, typer.Option(hidden=True)]


@dataclass(frozen=True)
class PageSettings:
    beta: Annotated[str | None, option("X", _takes("beta"))] = None
    prune: Annotated[str | None, _setting("prune")] = None
    cull: Annotated[bool | None, _settings(None, "Remove every unreachable token.")] = None
    probe: Annotated[str | None, _setting("probe", "PLACE")] = None
    eps: Annotated[str | None, _setting("eps")] = None
    shift: Annotated[str | None, _setting("shift")] = None
    shiftdir: Annotated[str | None, _setting("shiftdir", "PLACE")] = None
    round: Annotated[str | None, _setting("round", "FORMAT")] = None
    kappa: Annotated[str | None, _setting("kappa")] = None
    centres: Annotated[str | None, _setting("centres", "PLACES")] = None
    calib: Annotated[str | None, _setting("calib", "N")] = None
    edits: Annotated[str | None, _setting("edits", "EDITS")] = None
    vocab: Annotated[str | None, _setting("vocab", "NAME")] = None
    n: Annotated[str | None, _setting("n", "N")] = None
    sigma: Annotated[str | None, _setting("sigma")] = None
    layout: Annotated[str | None, _setting("layout", "NAME")] = None
    bias: Annotated[str | None, _setting("bias")] = None
    typed: Annotated[str | None, _settings("TEXT", "The letter model's text, which links call text.")] = None
    at: Annotated[str | None, _setting("at", "N")] = None
    write: Annotated[str | None, _setting("write", "HOW")] = None
    snapshot: Annotated[str | None, _setting("snapshot", "N")] = None
    band: Annotated[bool | None, typer.Option(hidden=True)] = None
    shade: _Look = None
    dots: _Look = None
    token: _Look = None
    view: _Look = None
    roll: _Look = None
    zoom: _Look = None
    axis: _Look = None
    tint: _Look = None
    against: _Look = None
    bare: _Look = None
    section: _Look = None
    step: _Look = None
    topic: _Look = None
    figures: _Look = None
    embed: _Look = None
    controls: _Look = None
    data: _Look = None


@dataclass(frozen=True)
class ForBoth:
    by: Annotated[
        str | None,
        _shared("by", "NAME", f"The ranking for --keep: one of {', '.join(CRITERIA)}. Default: mass."),
    ] = None
    states: Annotated[
        str | None,
        _shared(
            "states", "VALUE", f"How many states to use, half of them held out. Default: {DEFAULT_STATES}."
        ),
    ] = None
    seed: Annotated[str | None, _shared("seed", "N", "The seed of all sampling. Default: 0.")] = None


@dataclass(frozen=True)
class OtherFiles:
    hidden: Annotated[
        Path | None,
        option("FILE", "Calibrate on this (n, d) array of real hidden states. Needs no torch."),
    ] = None
    gain: Annotated[str | None, _files("A,B,C,D", "The final norm's gain, for a file of rows.")] = None
    labels: Annotated[
        Path | None, _files("FILE", "The tokens' labels, for a file of rows that lacks them.")
    ] = None
    link: Annotated[str | None, _files("URL", "Show the file with this link's settings.")] = None
    add: Annotated[
        list[Path] | None, _files("SOURCE", "The file or folder that holds a link's vocabulary.")
    ] = None
