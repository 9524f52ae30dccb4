"""`tokenfields analyze` on a file of 3 or 4 columns or a link: the scene that the page would show."""

import json
import sys
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from tokenfields.cli.analyze_options import OtherFiles
from tokenfields.cli.flags import given, refuse, with_labels
from tokenfields.cli.output import emit, tell_changes, terminal
from tokenfields.cli.vocabulary_summary import print_summary
from tokenfields.errors import TokenfieldsError
from tokenfields.explorer import quantities
from tokenfields.explorer.files.library import bundled_letters, library
from tokenfields.explorer.files.opening import open_to_show, scene_of, state_width
from tokenfields.explorer.report import report, token_table
from tokenfields.explorer.scene import Scene
from tokenfields.explorer.subjects.names import LIVE
from tokenfields.formats.geojson import cells_geojson
from tokenfields.formats.link import parse_link
from tokenfields.formats.settings import Settings
from tokenfields.formats.steps import with_figure
from tokenfields.geometry.fold import DIMENSION
from tokenfields.output.names import VOCABULARY_RUN
from tokenfields.output.staging import ResultFolder
from tokenfields.progress import step
from tokenfields.tables import Table
from tokenfields.tables.reader import states_file
from tokenfields.tables.states import checked_states

_TOY_ONLY = ("n", "sigma", "layout", "bias")
_LETTERS_ONLY = ("typed", "at", "write", "snapshot")
_QUICK = 2000  # tokens; up to here, no step lasts long enough to be worth announcing


def table_scene(table: Table, title: str, files: OtherFiles, options: dict[str, object]) -> Scene:
    """Open a table. The options override a link, which takes the place of a report's own settings."""
    refuse(given(files), ["add"], "goes with a link as the source.")
    refuse(options, ["vocab", "data"], f"chooses a vocabulary, and {title} already is one.")
    if files.hidden is not None:
        table = _with_hidden(table, files.hidden)
    scene = scene_of(open_to_show(table, title, bundled_letters()), bundled_letters())
    if files.link is not None:
        own = ("vocab", "data", *((*_TOY_ONLY, "seed") if "seed" in scene.subject.offer["controls"] else ()))
        kept = {name: getattr(scene.current, name) for name in own}
        scene.current = Settings().changed(_defaults(scene) | parse_link(files.link) | kept)
    scene.current = scene.current.changed(_as_settings(options))
    _check_options(scene, options)
    if table.caution:
        print(table.caution, file=sys.stderr)
    return scene


def link_scene(link: str, files: OtherFiles, options: dict[str, object]) -> Scene:
    """Open a link, or the toy. The files of --add are those of the page that the link came from."""
    refuse(given(files), ["hidden"], "goes with a vocabulary file or a real model.")
    refuse(given(files), ["link"], "goes with a vocabulary file. To use a link alone, give it as SOURCE.")
    if not files.add:
        refuse(given(files), ["labels"], "goes with a file of rows, as SOURCE or after --add.")
    additions = with_labels(files.add or [], [files.labels] if files.labels else [])
    linked = with_figure(parse_link("#" if link == "toy" else link))
    values = linked | ({"data": ""} if "vocab" in options else {}) | _as_settings(options)
    scene = Scene(Settings().changed(values))
    if scene.current.vocab == LIVE and not scene.current.data:
        raise TokenfieldsError(
            "A live model runs only in the page. For its numbers here, run `tokenfields explain "
            f"{scene.current.model or 'MODEL'} TEXT`."
        )
    if scene.current.vocab != Settings.vocab and not scene.current.data:
        scene.library = library(additions)
        if scene.current.vocab not in scene.library:
            # A vocabulary's aliases come before its own name, which alone is listed.
            known = {id(source): name for name, source in scene.library.items()}.values()
            raise TokenfieldsError(
                f"There is no vocabulary called {scene.current.vocab}, only toy, {', '.join(known)}. "
                "If it came from a file or a model's folder, name that with --add."
            )
    _check_options(scene, options)
    scene.current = Settings().changed(_defaults(scene) | values)
    return scene


def _with_hidden(table: Table, path: Path) -> Table:
    width = state_width(table)
    if path.suffix == ".safetensors":
        from tokenfields.models.states.hidden import read_array  # slow to import

        return replace(table, states=checked_states(read_array(path, width), width))
    return replace(table, states=states_file(path, width))


def _as_settings(options: dict[str, object]) -> dict[str, object]:
    """Rename --typed to the setting `text`. The flag of that name is for a model's calibration files."""
    return {"text" if name == "typed" else name: value for name, value in options.items()}


def analyze_scene(scene: Scene, out: Path | None, as_json: bool) -> None:
    if out is not None:
        ResultFolder(out, "analyze").check(VOCABULARY_RUN)
    source = scene.get(quantities.source)
    announced = step if len(source.rows) > _QUICK else nullcontext
    with announced("Finding the cells"):
        scene.get(quantities.kept_cells)
    with announced("Averaging the softmax"):
        document = report(scene)
    text = json.dumps(document) + "\n" if as_json or out is not None else ""
    if out is not None:
        with announced("Tracing the outlines"):
            cells = cells_geojson(scene.get(quantities.kept_cells), scene.get(quantities.labels))
        contents = text, token_table(scene), json.dumps(cells, separators=(",", ":")) + "\n"
        files = {name: content.encode() for name, content in zip(VOCABULARY_RUN, contents, strict=True)}
        tell_changes(out, ResultFolder(out, "analyze").write(files))
    if as_json:
        emit(text)
        return
    count = len(source.rows)
    understood = source.summary or f"{count:,} token{'' if count == 1 else 's'}, d = {DIMENSION}"
    with terminal() as console:
        print_summary(f"{source.title}: {understood}", document, source, console)


def _defaults(scene: Scene) -> dict[str, Any]:
    return {"section": scene.subject.offer["section"]} | scene.subject.given.defaults


def _check_options(scene: Scene, options: dict[str, object]) -> None:
    controls = scene.subject.offer["controls"]
    if "sigma" not in controls:
        refuse(options, _TOY_ONLY, "shapes the toy vocabulary, and cannot change any other.")
    if "write" not in controls:
        refuse(options, _LETTERS_ONLY, "goes with the letter model: letters/4 or letters/wide.")
