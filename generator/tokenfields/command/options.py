"""The options of `tokenfields analyze`, derived from the settings schema and from `ModelOptions`."""

from dataclasses import fields
from inspect import Parameter
from pathlib import Path
from typing import Annotated, Any

import typer

from ..checkpoints import command as models
from ..checkpoints.options import CRITERIA
from ..explorer.link import written
from ..explorer.settings import SCHEMA, expected

_PANEL = "The page's settings"
# These change how the page looks, and no number in a report.
_LOOKS = {
    "shade",
    "dots",
    "band",
    "token",
    "view",
    "roll",
    "zoom",
    "axis",
    "step",
    "embed",
    "controls",
    "data",
}
# What the options that real models share with the page mean for them.
_FOR_MODELS = {
    "seed": "the seed of all sampling (default 0)",
    "by": f"the ranking for --keep, one of {', '.join(CRITERIA)} (default mass)",
    "states": "how many hidden states to use, half of them held out (default 20480)",
}


def _parameter(name: str, annotation: Any, default: object = None) -> Parameter:
    return Parameter(name, Parameter.KEYWORD_ONLY, annotation=annotation, default=default)


def _option(name: str, kind: Any, text: str, metavar: str | None) -> Parameter:
    option = typer.Option(f"--{name}", help=text, metavar=metavar, rich_help_panel=_PANEL, show_default=False)
    return _parameter(name, Annotated[kind | None, option])


def _setting(name: str) -> Parameter:
    rule = SCHEMA[name]
    if rule["kind"] == "flag":
        return _option(name, bool, f"{rule['title']}.", None)
    text = f"{rule['title']}: {expected(name)} (default {written(rule['default']) or 'none'})."
    return _option(
        name, str, text + (f" For a real model: {_FOR_MODELS[name]}." if name in _FOR_MODELS else ""), "VALUE"
    )


def analyze_options() -> list[Parameter]:
    return [
        _option("link", str, "Take the settings from this link, and the vocabulary from SOURCE.", "URL"),
        _option(
            "add",
            list[Path],
            "What the link's page was built with, if its vocabulary came from there.",
            "SOURCE",
        ),
        _option("gain", str, "The final norm's gain, for a file of rows.", "A,B,C,D"),
        *(_setting(name) for name in SCHEMA if name not in _LOOKS),
        *(
            _parameter(f.name, getattr(models, f.name.title().replace("_", "") + "Option"), f.default)
            for f in fields(models.ModelOptions)
            if f.name not in _FOR_MODELS
        ),
    ]
