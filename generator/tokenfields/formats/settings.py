"""Every setting, defined once. Controls, links, command options and validation derive from this."""

# ruff: noqa: RUF009 (the helpers below return dataclass fields)

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, Literal, get_args

from tokenfields.errors import TokenfieldsError
from tokenfields.geometry.criteria import CRITERIA, Criterion
from tokenfields.geometry.rounding import Rounding

if TYPE_CHECKING:
    from tokenfields.formats.rules import Rule

#: Longitude and latitude, in degrees.
Place = tuple[float, float]

# In each of these types, the first choice is the default.
ToyLayout = Literal["uniform", "even", "clustered", "cone"]
Shading = Literal["argmax", "blend", "entropy", "token"]
DotKind = Literal["fixed", "naive"]
StateKind = Literal["uniform", "clusters", "real"]
WritingMode = Literal["greedy", "sample"]
Tint = Literal["flip", "surprise"]
AreaAxis = Literal["linear", "log"]
Against = Literal["first", "second"]
Section = Literal["controls", "essay", "models", "type", "explain"]
EmbeddedView = Literal["off", "globe", "map", "hull", "chart"]

SettingName = str
#: This maps settings' names to values, in any form that `Settings.changed` takes.
SomeSettings = dict[SettingName, object]

#: The most characters in a live model's text, and in the letter model's.
LONGEST_TEXT, MOST_LETTERS = 2000, 200
#: These settings hold any text, so links escape them.
FREE_TEXT = ("text", "reply", "versus")

NUMBER = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3})?"
_POINT = f"{NUMBER},{NUMBER},{NUMBER}"
_EDIT = f"(?:m[0-9]{{1,6}}:{_POINT}|a:{_POINT}|[rk][0-9]{{1,6}})"
_PLACE = "longitude,latitude in degrees, with latitude from -90 to 90"


def _setting(rule: Rule) -> Any:
    return field(default=rule["default"], metadata={"rule": rule})


def _number(default: float, title: str, low: float, high: float) -> Any:
    whole = isinstance(default, int)
    words = f"a {'whole number' if whole else 'number'} from {low:,} to {high:,}"
    kind: Literal["integer", "number"] = "integer" if whole else "number"
    return _setting(
        {"kind": kind, "title": title, "expected": words, "default": default, "low": low, "high": high}
    )


def _choice(literal: object, title: str, **titles: str) -> Any:
    """Declare a choice among a `Literal`'s values. Those that are not in `titles` are their own titles."""
    values = get_args(literal)
    choices, words = {value: value for value in values} | titles, f"one of {', '.join(values)}"
    return _setting(
        {"kind": "choice", "title": title, "expected": words, "default": values[0], "choices": choices}
    )


def _flag(title: str) -> Any:
    return _setting({"kind": "flag", "title": title, "expected": "0 or 1", "default": False})


def _position(default: Place, title: str) -> Any:
    return _setting({"kind": "place", "title": title, "expected": _PLACE, "default": default})


def _positions(default: tuple[Place, ...], title: str, most: int) -> Any:
    words = f"1 to {most} places joined by semicolons, each {_PLACE}"
    return _setting({"kind": "places", "title": title, "expected": words, "default": default, "high": most})


def _text(default: str, title: str, pattern: str, words: str) -> Any:
    return _setting(
        {"kind": "text", "title": title, "expected": words, "default": default, "pattern": pattern}
    )


def _free_text(title: str) -> Any:
    return _text(
        "", title, rf"[^\ud800-\udfff]{{0,{LONGEST_TEXT}}}", f"text of at most {LONGEST_TEXT:,} characters"
    )


@dataclass(frozen=True)
class Settings:
    """The whole state of the page. The names are the link's keys, and links rely on the defaults."""

    vocab: str = _text("toy", "Vocabulary", r"[A-Za-z0-9._/-]{1,120}", "a vocabulary's name")
    model: str = _text("", "Live model", r"[A-Za-z0-9._/-]{0,200}", "a model's name")
    revision: str = _text("", "Its revision", r"[A-Za-z0-9._/-]{0,100}", "a commit, a branch or a tag")
    text: str = _free_text("Text")
    chat: bool = _flag("Send it as a chat message")
    reply: str = _free_text("The model’s reply")
    versus: str = _text(
        "",
        "Rivals",
        r"[^\n\ud800-\udfff]{0,200}(?:\n[^\n\ud800-\udfff]{0,200})?",
        "one token, or two with a line break between them",
    )
    at: int = _number(-1, "Position in the text", -1, 10_000)
    write: WritingMode = _choice(WritingMode, "Decoding", sample="sampled")
    snapshot: int = _number(-1, "Training snapshot", -1, 100)
    n: int = _number(64, "Tokens N", 1, 300_000)
    sigma: float = _number(0.15, "Scale spread σ", 0, 1.5)
    layout: ToyLayout = _choice(ToyLayout, "Layout", cone="narrow cone")
    seed: int = _number(1, "Seed", 0, 4_294_967_295)
    bias: float = _number(0.0, "Bias spread", 0, 2)
    beta: float = _number(5.66, "Sharpness β", 0, 10_000)
    shade: Shading = _choice(
        Shading, "Shading", argmax="hard argmax", blend="softmax blend", token="selected token"
    )
    shift: float = _number(0.0, "Shift size ‖c‖", 0, 100)
    shiftdir: Place = _position((40.0, 30.0), "Shift direction")
    round: Rounding = _choice(Rounding, "Round the rows")
    dots: DotKind = _choice(DotKind, "Dots", fixed="gauge-fixed")
    prune: float = _number(0.0, "Share removed", 0, 1)
    by: Criterion = _choice(Criterion, "Criterion", **{by: naming.title for by, naming in CRITERIA.items()})
    cull: bool = _flag("Remove all unreachable")
    states: StateKind = _choice(StateKind, "Hidden states")
    kappa: float = _number(30.0, "Concentration κ", 0.1, 2000)
    centres: tuple[Place, ...] = _positions(
        ((-35.0, 25.0), (40.0, -15.0), (130.0, 30.0)), "Cluster centres", 8
    )
    calib: int = _number(500, "Calibration states", 1, 20_000)
    eps: float = _number(5.0, "Angle ε", 0, 45)
    band: bool = _flag("Show the band within ε of a border")
    probe: Place = _position((12.0, 8.0), "Probe position")
    token: int = _number(-1, "Selected token", -1, 400_000)
    view: Place = _position((30.0, 35.0), "View centre")
    roll: float = _number(0.0, "Roll", -180, 180)
    zoom: float = _number(1.0, "Zoom", 1, 100_000)
    axis: AreaAxis = _choice(AreaAxis, "Area axis")
    tint: Tint = _choice(Tint, "Colour by", flip="flip angle")
    against: Against = _choice(Against, "The path’s rival")
    bare: bool = _flag("Leave out the probe")
    section: Section = _choice(Section, "Section", models="real models")
    step: int = _number(0, "Tour step", -1, 14)
    topic: str = _text("", "Open panel or phrase", r"[a-z_]{0,40}", "the name of a panel or a phrase")
    figures: str = _text("", "Figures shown", r"(?:[a-z]+(?:,[a-z]+)?)?", "the names of one or two figures")
    embed: EmbeddedView = _choice(EmbeddedView, "Embedded view")
    controls: str = _text("", "Embedded controls", r"(?:[a-z]+(?:,[a-z]+)*)?", "names of settings")
    edits: str = _text("", "Edits", f"(?:{_EDIT}(?:;{_EDIT})*)?", "edits such as m3:40,10,1.2;r7")
    data: str = _text("", "Vocabulary in the link", r"[A-Za-z0-9_-]*", "a packed vocabulary")

    def changed(self, values: Mapping[str, object]) -> Settings:
        """Return a copy with some settings replaced. Each value may be typed, or written as in a link."""
        return replace(self, **{name: checked(name, value) for name, value in values.items()})

    def as_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in SCHEMA}


#: The settings that arrange the page. All the others make the figure.
ARRANGEMENT = ("axis", "tint", "against", "bare", "section", "step", "topic", "figures", "embed", "controls")
SCHEMA: dict[SettingName, Rule] = {f.name: f.metadata["rule"] for f in fields(Settings)}


def expected(name: str) -> str:
    """What a setting takes, in words."""
    return SCHEMA[name]["expected"]


def checked(name: str, value: object, called: str = "") -> Any:
    """Convert a value to its setting's type. Raises if the setting does not exist or does not take it.

    `called` is the caller's word for the setting, if that is not its name.
    """
    if name not in SCHEMA:
        raise TokenfieldsError(f"There is no setting called {_brief(name)}.")
    try:
        return _converted(SCHEMA[name], value)
    except (ValueError, TypeError, OverflowError):
        message = f"{called or name} must be {expected(name)}, not {_brief(value)}."
        raise TokenfieldsError(message, setting=name) from None


def _brief(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 40 else text[:39] + "…"


def _converted(rule: Rule, value: Any) -> object:
    match rule["kind"]:
        case "number":
            return _within(value, rule["low"], rule["high"])
        case "integer" if (number := _within(value, rule["low"], rule["high"])).is_integer():
            return int(number)
        case "flag" if value in (0, 1, "0", "1", "true", "false"):
            return value in (1, "1", "true")
        case "place":
            return _place(value)
        case "places":
            places = tuple(map(_place, value.split(";") if isinstance(value, str) else value))
            if 1 <= len(places) <= rule["high"]:
                return places
        case "choice" if isinstance(value, str) and value in rule["choices"]:
            return value
        case "text" if isinstance(value, str) and re.fullmatch(rule["pattern"], value):
            return value
    raise ValueError


def _within(value: Any, low: float, high: float) -> float:
    if isinstance(value, bool) or (isinstance(value, str) and not re.fullmatch(NUMBER, value.strip())):
        raise ValueError
    number = float(value)
    if math.isnan(number) or not low <= number <= high:
        raise ValueError
    return number


def _place(value: Any) -> Place:
    longitude, latitude = value.split(",") if isinstance(value, str) else value
    return _within(longitude, -360, 360), _within(latitude, -90, 90)
