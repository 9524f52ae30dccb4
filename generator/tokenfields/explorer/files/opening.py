"""Turning a user's file into a vocabulary and the settings to show it with."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from tokenfields.errors import TokenfieldsError
from tokenfields.explorer import quantities as q
from tokenfields.explorer.edits import removals_only
from tokenfields.explorer.files.naming import LABELS_CLAUSE, STATES_CLAUSE, former_names, own_name
from tokenfields.explorer.scene import Scene
from tokenfields.explorer.subjects.names import NARROW_HEAD, WIDE_HEAD
from tokenfields.formats.position_link import framing
from tokenfields.formats.report import read_recipe
from tokenfields.formats.settings import Settings
from tokenfields.formats.source import Source, as_stored, numbered
from tokenfields.head.stored import Stored
from tokenfields.tables import Table
from tokenfields.tables.labels import LabelsFile
from tokenfields.tables.states import directions

_LONGEST_INLINE = 8_000  # characters of packed vocabulary that a link may carry
_MOST_FORMER = 8  # each replacement of the states could double them


class Opened(NamedTuple):
    """An opened vocabulary, with the settings that its file decides. A report decides them all.

    A report of the toy or of the letter model has no source, because every page has those.
    """

    source: Source | None
    packed: str
    settings: dict[str, Any]


def open_table(table: Table, title: str, library: Mapping[str, Source] | None = None) -> Opened:
    """Open a table as a vocabulary. A report of the letter model needs that model in `library`."""
    labels = table.labels or numbered(len(table.rows))
    source = Source(
        title, table.summary, table.rows, labels, table.gain, table.bias, norm_bias=table.norm_bias
    )
    if table.former_summary:
        source = replace(source, former=((table.former_summary, None),))
    if table.document is not None:
        opened = _from_report(table.document, source, library)
    else:
        opened = _own(source, {"edits": "", "token": -1})
    if table.states is None:
        return opened
    if opened.source is None:
        raise TokenfieldsError("This is a report of a vocabulary that the page makes, which takes no states.")
    stated = with_states(opened.source, head_of(opened.source), table.states)
    return stated._replace(settings=opened.settings | stated.settings)


def with_states(source: Source, table: Table, states: Stored) -> Opened:
    """Replace a vocabulary's real states with these. `table` has its rows and norm."""
    points, words = directions(table, states)
    # Earlier releases did not always notice that states were from after the norm.
    plain = directions(table, states, undo=False)
    readings = {words: points, plain.words: plain.points}
    stated = replace(
        source,
        understood=f"{STATES_CLAUSE.sub('', source.understood)}; {words}",
        states=as_stored(points),
        former=tuple(
            (f"{summary}; {said}", found)
            for summary in dict(source.former) or [source.understood]
            for said, found in readings.items()
        )[:_MOST_FORMER],
    )
    return _own(stated, _on_real_states(stated))


def head_of(source: Source) -> Table:
    """Return the rows and the norm that a vocabulary's hidden states must fit."""
    if source.axes is not None:
        raise TokenfieldsError(
            "This vocabulary was stored without its final norm, so hidden states cannot be read for it. "
            "Give them to the command or function that made it."
        )
    return Table(source.rows, bias=source.bias, gain=source.gain, norm_bias=source.norm_bias)


def state_width(table: Table) -> int:
    """Return the length of a hidden state. A report lists points, whatever the rows that they came from."""
    recipe = None if table.document is None else read_recipe(table.document).source
    return int((recipe or table).rows.shape[1])


def _from_report(document: dict[str, Any], source: Source, library: Mapping[str, Source] | None) -> Opened:
    """Open a report with the settings that it records. `source` has the tokens that it lists."""
    recipe = read_recipe(document)
    settings = recipe.settings.as_dict()
    if settings["vocab"] in (NARROW_HEAD, WIDE_HEAD):
        if settings["vocab"] not in (library or {}):
            raise TokenfieldsError("This report needs the letter model.", setting="vocab")
        if _gives(Opened(None, "", settings), source, library):
            return Opened(None, "", settings)
    opened = Opened(None, "", settings) if recipe.source is None else _own(recipe.source, settings)
    # The tokens are what the report shows. If someone has changed them, they win over the recipe.
    if _gives(opened, source):
        if recipe.source is not None and settings["vocab"] in former_names(recipe.source):
            opened.settings["vocab"] = settings["vocab"]  # a report opens as it was written
        return opened
    states = None if recipe.source is None else recipe.source.states
    return _own(replace(source, states=states), settings | {"edits": removals_only(settings["edits"])})


def open_to_show(table: Table, title: str, library: Mapping[str, Source] | None = None) -> Opened:
    """Open a table, and give a head the β of its own probabilities. A report keeps the β that it records."""
    opened = open_table(table, title, library)
    if opened.source is None:
        return opened
    return opened._replace(settings=first_settings(opened.source) | opened.settings)


def first_settings(source: Source) -> dict[str, Any]:
    """Return a vocabulary's opening settings. They are not defaults, so a link without them is unchanged."""
    if source.explanation is not None:
        return framing(source.explanation["positions"])
    return ({} if source.own_beta is None else {"beta": source.own_beta}) | _on_real_states(source)


def _on_real_states(source: Source) -> dict[str, Any]:
    return {} if source.states is None else {"states": "real", "calib": len(source.states) // 2}


def relabelled(source: Source, file: LabelsFile) -> Opened:
    """Give a vocabulary these labels, just as if they had been read together with its rows."""
    count = len(source.rows)
    found = file.read(count)
    replacing = list(source.labels) != numbered(count)
    understood = found.added_to(LABELS_CLAUSE.sub("", source.understood), replacing)
    former = tuple(
        (found.added_to(summary, replacing, formerly=True), states)
        for summary, states in source.former or [(source.understood, source.states)]
    )
    return _own(replace(source, understood=understood, labels=found.labels, former=former), {})


def scene_of(opened: Opened, library: Mapping[str, Source] | None = None) -> Scene:
    own = {} if opened.source is None else {opened.settings["vocab"]: opened.source}
    return Scene(Settings().changed(opened.settings), {**(library or {}), **own})


def _own(source: Source, settings: dict[str, Any]) -> Opened:
    packed = source.pack()
    # A link leaves out a vocabulary's own defaults, and the page must know those before Python starts.
    inline = len(packed) <= _LONGEST_INLINE and not source.defaults
    chosen = {"vocab": own_name(source), "data": packed if inline else ""}
    return Opened(source, packed, settings | chosen)


def _gives(opened: Opened, listed: Source, library: Mapping[str, Source] | None = None) -> bool:
    scene = scene_of(opened, library)
    try:
        v = scene.get(q.vocabulary)
    except TokenfieldsError:
        return False
    if opened.source is not None and opened.source.explanation is not None:
        return True  # its rows cannot be edited, and alone they would give wrong probabilities
    if scene.get(q.labels) != list(listed.labels) or v.has_bias != (listed.bias is not None):
        return False
    given = np.column_stack((listed.rows, v.bias if listed.bias is None else listed.bias))
    return bool(np.abs(given - np.column_stack((v.points, v.bias))).max() <= 1e-9 * v.magnitude)
