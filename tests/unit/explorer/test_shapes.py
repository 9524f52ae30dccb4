"""Real values have their declared types. mypy cannot see that where NumPy's functions return `Any`."""

from types import UnionType
from typing import Annotated, Literal, NotRequired, Union, get_args, get_origin, get_type_hints, is_typeddict

import numpy as np
import pytest
from unit.explorer.scenes import HEAD, from_file, toy
from unit.formats.stored import load

from tokenfields.explorer import parts, shapes, wire
from tokenfields.explorer.report import report
from tokenfields.explorer.scene import Scene
from tokenfields.explorer.texts import text_shapes
from tokenfields.formats import report as report_format
from tokenfields.formats.settings import Settings
from tokenfields.formats.source import Source

EXPLAINED = load("explanation-v1.json")["stored"]
SCENES = {
    "busy": lambda: toy(n=20, sigma=0.3, prune=0.3, by="counts", token=3, band=True, states="clusters"),
    "hidden token": lambda: toy(sigma=0.2, token=5),
    "explained text": lambda: Scene(Settings(vocab="a"), {"a": Source.from_json(EXPLAINED)}),
    "one token": lambda: toy(n=1, token=0),
    "biased file": lambda: from_file(HEAD, token=2, band=True),
    "flat file": lambda: from_file({"rows": [[1, 0, 0], [1, 0, 0], [0, 1, 0]], "bias": [1, 1, 0]}, token=1),
}


def fits(value, kind):
    origin, arguments = get_origin(kind), get_args(kind)
    if is_typeddict(kind):
        hints = get_type_hints(kind, include_extras=True)
        keyed = isinstance(value, dict) and kind.__required_keys__ <= value.keys() <= hints.keys()
        return keyed and all(fits(item, hints[key]) for key, item in value.items())
    if origin in (Union, UnionType, NotRequired):
        return any(fits(value, option) for option in arguments)
    if origin is Literal:
        return value in arguments
    if origin is Annotated:
        return fits(value, arguments[0]) and len(value) == arguments[1]
    if not isinstance(value, origin or (int | float if kind is float else kind)):
        return False
    if origin is np.ndarray:
        return wire.sent_as(value.dtype) == wire.sent_as(np.dtype(get_args(arguments[1])[0]))
    if origin is dict:
        return all(fits(key, arguments[0]) and fits(item, arguments[1]) for key, item in value.items())
    return origin is None or all(fits(item, arguments[0]) for item in value)


@pytest.mark.parametrize("name", SCENES)
def test_the_parts_and_the_report_have_their_declared_types(name):
    scene = SCENES[name]()
    names = vars(shapes) | vars(text_shapes) | vars(report_format)
    for function in (*parts.PARTS.values(), report):
        kind = get_type_hints(function, localns=names, include_extras=True)["return"]
        assert fits(scene.get(function), kind), function.__name__


def test_a_wrong_array_or_key_does_not_fit():
    assert fits({"points": np.zeros(3, dtype=np.float32)}, shapes.StatesPart)
    for value in ({"points": np.zeros(3)}, {"points": [0.0]}, {}, None):
        assert not fits(value, shapes.StatesPart)
