"""Show an explained text, for which the page holds only the rows that matter at each position."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from tokenfields.errors import TokenfieldsError
from tokenfields.explorer.texts.close_calls import close_calls
from tokenfields.explorer.texts.path_view import path_view
from tokenfields.explorer.texts.running_text import marked_token, turns_of, with_choice
from tokenfields.formats.characters import part_of
from tokenfields.formats.explanation import StoredExplanation, StoredPosition, labels_of, slice_rows
from tokenfields.formats.paths import LayerPath, layer_path
from tokenfields.formats.position_link import position_link, softened, zoom_for
from tokenfields.formats.report import TOP
from tokenfields.formats.settings import SCHEMA
from tokenfields.formats.source import Source
from tokenfields.geometry.arrays import Floats, Ints
from tokenfields.text import terminal_safe, visible

if TYPE_CHECKING:
    from tokenfields.explorer.scene import Scene
    from tokenfields.explorer.texts.text_shapes import FlipLine, PassagePart, PositionPart
    from tokenfields.formats.report import Position, StateReading

#: An explained text refuses these settings. β is not among them, because it is simply never read.
_NEED_EVERY_ROW = ("shade", "shift", "dots", "prune", "cull", "states", "edits")


def shown(scene: Scene, text: StoredExplanation) -> Source:
    for name in _NEED_EVERY_ROW:
        if getattr(scene.settings, name) != SCHEMA[name]["default"]:
            raise TokenfieldsError(
                f"“{SCHEMA[name]['title']}” needs the whole vocabulary, and an explained text holds only "
                "the tokens that matter at each position.",
                setting=name,
            )
    at, count = scene.settings.at, len(text["positions"])
    if at >= count:
        raise TokenfieldsError(
            f"There is no position {at}: this text has {count:,}, counted from 0.", setting="at"
        )
    return Source.explaining(text, at)


def _logits(position: StoredPosition, state: Floats, cap: float | None) -> Floats:
    rows, bias = slice_rows(position)
    return softened(rows @ state + bias, rows, cap)[0]


def _margin(position: StoredPosition, cap: float | None) -> float | None:
    logits = _logits(position, np.array([1.0, 0, 0]), cap)
    return float(logits[0] - logits[1]) if len(logits) > 1 else None


def allow_for_the_rest(reading: StateReading, text: StoredExplanation, at: int) -> None:
    """Correct a reading of the stored rows, so that it holds for the whole vocabulary.

    The other rows' log-sum-exp is exact at the text's own state. Away from it, it follows its tangent.
    """
    position, state, own = text["positions"][at], np.array(reading["point"]), np.array([1.0, 0, 0])
    reading["approximate"] = bool(position["rest"]) and bool(abs(state - own).max() > 1e-12)
    if not position["rest"]:
        return
    behind, entropy, *slope = position["rest"]
    rest = _logits(position, own, text.get("cap"))[0] + behind + (state - own) @ slope
    stored = np.logaddexp.reduce(_logits(position, state, text.get("cap")))
    log_stored, log_rest = np.array([stored, rest]) - np.logaddexp(stored, rest)
    share = math.exp(log_stored)
    reading["probability"] *= share
    for token in reading["top"]:
        token["probability"] *= share
    reading["entropy"] = float(
        share * (reading["entropy"] - log_stored) + math.exp(log_rest) * (entropy - log_rest)
    )


def positions(text: StoredExplanation) -> list[Position]:
    """List the text's positions as a report has them, with the model's own token ids."""
    return [_listed(text, position) for position in text["positions"]]


def path_of(text: StoredExplanation, position: StoredPosition) -> LayerPath | None:
    if "path" not in position:
        return None
    return layer_path(position["ids"][0], position["labels"][0], position["path"], text["layers"])


def _listed(text: StoredExplanation, position: StoredPosition) -> Position:
    (probability, *following), flip, cap = position["chances"], position["flip"], text.get("cap")
    logits = _logits(position, np.array([1.0, 0, 0]), cap)[:TOP]
    likeliest = zip(
        position["ids"], position["labels"], probability * np.exp(logits - logits[0]), strict=False
    )
    return {
        "token": position["token"],
        "id": position["id"],
        "winner": position["ids"][0],
        "winner_token": position["labels"][0],
        "probability": probability,
        "next_probability": following[0] if following else None,
        "margin": _margin(position, cap),
        "rival": position["ids"][int(flip[0])] if flip else None,
        "rival_token": position["labels"][int(flip[0])] if flip else None,
        "flip_angle_deg": flip[1] if flip else None,
        "top": [
            {"id": token, "token": label, "probability": float(share)} for token, label, share in likeliest
        ],
        "path": path_of(text, position),
    }


def passage(text: StoredExplanation) -> PassagePart:
    return passage_of(text, labels_of(text), positions(text), list(map(zoom_for, text["positions"])))


def passage_of(
    text: StoredExplanation, labels: list[str], listed: list[Position], zooms: list[float]
) -> PassagePart:
    """Describe a text, stored or live. `labels` are as `labels_of` lists them."""
    return {
        "model": text["model"],
        "start": text.get("start", 0),
        "turns": turns_of(labels, text),
        "written": text["written"] - 1 if "written" in text else len(listed),
        "winners": [visible(each["winner_token"]) for each in listed],
        "rivals": [None if each["rival_token"] is None else visible(each["rival_token"]) for each in listed],
        "agrees": [each["winner_token"] == label for each, label in zip(listed, labels[2:], strict=False)],
        "probabilities": [each["probability"] for each in listed],
        "next_probabilities": [each["next_probability"] for each in listed],
        "flip_angles": [each["flip_angle_deg"] for each in listed],
        "zooms": zooms,
        "close_calls": close_calls(each["flip_angle_deg"] for each in listed),
    }


def position(text: StoredExplanation, at: int, fields: Ints) -> PositionPart:
    stored, labels = text["positions"][at], labels_of(text)
    part = position_of(labels, at, _listed(text, stored), stored["ids"].index)
    return part | {"reach": stored.get("reach"), "link": position_link(text, labels, at, stored, fields)}


def position_of(labels: list[str], at: int, listed: Position, row_of: Callable[[int], int]) -> PositionPart:
    """Describe a position, stored or live. `row_of` finds a token among the rows that are drawn."""

    def whole(label: str | None) -> str | None:
        found = None if label is None else part_of(with_choice(labels, at, label), at + 2)
        return found and terminal_safe(found)

    rival, angle = listed["rival"], listed["flip_angle_deg"]
    return {
        "at": at,
        "token": None if listed["next_probability"] is None else marked_token(labels, at),
        "top": [row_of(each["id"]) for each in listed["top"]],
        "top_probabilities": [each["probability"] for each in listed["top"]],
        "margin": listed["margin"],
        "rival": None if rival is None else row_of(rival),
        "winner_part_of": whole(listed["winner_token"]),
        "rival_part_of": whole(listed["rival_token"]),
        "flip": None if angle is None else _flip(angle),
        "path": listed["path"] and path_view(listed["path"], labels, at, rival),
        "reach": None,
        "link": "",
    }


def _flip(degrees: float) -> FlipLine:
    border = [math.cos(math.radians(degrees)), math.sin(math.radians(degrees)), 0.0]
    return {"point": [1.0, 0.0, 0.0], "flip_point": border, "flip_angle_deg": degrees}
