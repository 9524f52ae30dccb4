"""Deciding what a SOURCE is, and analysing it."""

import json
from dataclasses import fields
from pathlib import Path
from typing import Any

from rich.console import Console

from ..checkpoints import command as models
from ..explorer import quantities
from ..explorer.link import is_link, parse_link
from ..explorer.opening import open_table, scene_of
from ..explorer.report import report, token_table
from ..explorer.scene import Scene
from ..explorer.settings import Settings
from ..geometry.errors import TokenfieldsError
from ..geometry.fold import DIMENSION
from ..page.additions import library
from ..progress import step
from ..tables import Table, from_arrays, read_file
from .geojson import cells_geojson
from .summary import print_summary

_TABLE_SUFFIXES = {".csv", ".tsv", ".txt", ".json", ".jsonl", ".npy", ".npz", ".dat"}
_MODEL_OPTIONS = {field.name for field in fields(models.ModelOptions)}


def analyze(source: str, as_json: bool, out: Path | None, given: dict[str, Any]) -> None:
    """`given` holds the options that the user set, by their Python names."""
    path, table = Path(source), None
    gain = given.pop("gain", None)
    if source != "toy" and not is_link(source):
        if path.exists() and not path.is_dir() and path.suffix != ".safetensors":
            table = _with_gain(read_file(path, wide=True), gain)
            gain = None
        elif not path.exists() and path.suffix.lower() in _TABLE_SUFFIXES:
            raise TokenfieldsError(f"There is no file called {source}.")
    if gain is not None:
        raise TokenfieldsError("--gain goes with a file of rows.")
    if source == "toy" or is_link(source) or (table is not None and table.rows.shape[1] <= DIMENSION):
        _analyze_sphere(source, table, as_json, out, given)
    else:
        _analyze_model(source, table, as_json, out, given)


def _with_gain(table: Table, gain: str | None) -> Table:
    if gain is None:
        return table
    try:
        numbers = [float(number) for number in gain.split(",")]
    except ValueError:
        raise TokenfieldsError(f"--gain takes numbers joined by commas, not {gain!r}.") from None
    return from_arrays(table.rows, labels=table.labels, bias=table.bias, gain=numbers)


def _refuse(names: set[str], reason: str) -> None:
    if names:
        option = {"prompts": "prompt", "calibrate": "no-calibrate", "protect": "no-protect"}.get(
            min(names), min(names)
        )
        raise TokenfieldsError(f"--{option.replace('_', '-')} {reason}")


def _analyze_sphere(
    source: str, table: Table | None, as_json: bool, out: Path | None, given: dict[str, Any]
) -> None:
    added, link = given.pop("add", []), given.pop("link", source if is_link(source) else "")
    _refuse(set(given) - set(Settings().as_dict()), "applies to real models only.")
    values = parse_link(link) | given
    if table is not None:
        _refuse(
            set(given) & {"n", "sigma", "layout", "bias", "vocab"},
            "shapes the toy vocabulary, and cannot change a file's.",
        )
        scene = scene_of(open_table(table, Path(source).name))
        scene.current = scene.current.changed({k: v for k, v in values.items() if k not in ("vocab", "data")})
    else:
        scene = Scene(Settings().changed(values), library(added) if "vocab" in values else {})
        scene.current = Settings().changed(scene.get(quantities.source).defaults | values)

    with step("Finding the cells"):
        scene.get(quantities.kept_cells)
    with step("Averaging the softmax"):
        document = report(scene)
    text = json.dumps(document)
    if out is not None:
        files = {
            "report.json": text,
            "tokens.csv": token_table(scene),
            "cells.geojson": json.dumps(cells_geojson(scene)),
        }
        out.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            (out / name).write_bytes(content.encode())
    if as_json:
        print(text)
    else:
        given_as = scene.get(quantities.source)
        print_summary(
            f"{given_as.title}: {given_as.summary or f'{len(given_as.rows):,} tokens, d = 4'}",
            document,
            Console(),
        )


def _analyze_model(
    source: str, matrix: Table | None, as_json: bool, out: Path | None, given: dict[str, Any]
) -> None:
    _refuse(set(given) - _MODEL_OPTIONS, "is a setting of the page, and does not apply to a real model.")
    for name in {"seed", "states"} & set(given):
        if not given[name].isascii() or not given[name].isdigit():
            raise TokenfieldsError(f"--{name} takes a whole number for a real model, not {given[name]!r}.")
        given[name] = int(given[name])
    summary = models.analyze_model(source, models.ModelOptions(**given), out, matrix)
    if as_json:
        print(json.dumps(summary))
    else:
        models.print_summary(summary, Console())
