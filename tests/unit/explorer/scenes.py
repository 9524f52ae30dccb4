"""Scenes and files for the explorer's tests. Core NumPy only, so that they run in Pyodide too."""

import json

from support.geometry import gaussian

from tokenfields.explorer.files.opening import open_table, scene_of
from tokenfields.explorer.report import report
from tokenfields.explorer.scene import Scene
from tokenfields.formats.settings import Settings
from tokenfields.tables import read_table

LABELS = [" the", "a,b", 'say "x"', "NA", "007", "🙂", "</script>", "=1+1", "", "\n", "\ud83d", "null"]
HEAD = {
    "rows": gaussian(1, len(LABELS), 4).tolist(),
    "labels": LABELS,
    "gain": [1, 0.5, 2, 1.25],
    "bias": (0.3 * gaussian(2, len(LABELS))).tolist(),
}


def toy(**values):
    return Scene(Settings().changed(values))


def change(scene, **values):
    scene.current = scene.current.changed(values)
    return scene


def opened(document):
    return open_table(read_table(json.dumps(document).encode()), "file.json")


def from_file(document, **values):
    return change(scene_of(opened(document)), **values)


def exported(scene):
    """The report as it is after a trip through a file."""
    return json.loads(json.dumps(report(scene), allow_nan=False))
