"""A real model's slices as vocabularies. If its sphere is a 2-sphere, each of them is all of it."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from tokenfields.formats.analysis import Slice, StoredAnalysis
from tokenfields.formats.source import Source, as_stored
from tokenfields.geometry.arrays import Floats
from tokenfields.geometry.criteria import MODEL_CRITERIA
from tokenfields.geometry.sphere import to_degrees


def slice_sources(name: str, analysis: StoredAnalysis) -> dict[str, Source]:
    """Return the model's slices by the names that links use, `name/slice`."""
    return {f"{name}/{part.name}": _source(analysis, part) for part in analysis.slices}


def _source(analysis: StoredAnalysis, part: Slice) -> Source:
    model = analysis.summary["model"]
    name = model["name"].rstrip("/").split("/")[-1]
    extent = "the whole sphere" if analysis.is_whole else "an exact slice"
    error = np.format_float_positional(part.error, precision=1, fractional=False, trim="-")
    source = Source(
        f"{name}: {part.title}",
        f"{len(part.points):,} tokens, {extent} of {model['dimension']:,} dimensions; "
        f"probabilities within {error} of the model’s",
        part.points,
        analysis.labels,
        bias=part.bias,
        cap=analysis.softcap,
        marks=[(prompt, [float(v) for v in state]) for prompt, state in part.states],
    )
    if analysis.is_whole:
        source = _as_whole(source, analysis, part)
    if part.name == "sphere":
        return replace(source, defaults={"beta": analysis.beta} | _facing_the_states(source))
    rankings = {MODEL_CRITERIA.get(key, key): order for key, order in analysis.rankings.items()}
    if "calmass" in rankings:
        rankings["mass"] = rankings["calmass"]
    by = "calmass" if "calmass" in rankings else "scale"
    return replace(source, rankings=rankings, defaults={"beta": analysis.beta, **_framing(part), "by": by})


def _as_whole(source: Source, analysis: StoredAnalysis, part: Slice) -> Source:
    """Present a slice as the whole sphere. The earliest folders store neither its axes nor the states."""
    turned = (
        ""
        if part.name == "sphere"
        else f", turned to face {'three states' if part.name == 'prompts' else 'one state'}"
    )
    whole = replace(
        source, title=f"{source.title.removesuffix(part.title)}Its whole sphere{turned}", whole=True
    )
    if part.basis is None:
        return replace(whole, axes=np.zeros((3, 0)))
    states = None if analysis.states is None else as_stored(analysis.states @ part.basis.T)
    return replace(whole, axes=math.sqrt(part.basis.shape[1]) * part.basis, states=states)


def _facing_the_states(source: Source) -> dict[str, Any]:
    defaults: dict[str, Any] = {"probe": _place(np.array(source.marks[0][1]), 7)} if source.marks else {}
    if source.states is None:
        return defaults
    view = _place(source.states.mean(axis=0), 0)
    return defaults | {"states": "real", "calib": len(source.states) // 2, "view": view}


def _place(point: Floats, decimals: int) -> list[float]:
    return [round(float(angle), decimals) + 0.0 for angle in to_degrees(point[None])[0]]


def _framing(part: Slice) -> dict[str, Any]:
    """Frame all the states. Around a single one, frame the nearest borders."""
    states = np.array([state for _, state in part.states])
    reach = float(np.arccos(np.clip(states[:, 0].min(), -1, 1))) * 1.3
    if len(states) == 1:
        reach = 4 * _second_border(part, states[0])
    zoom = float(np.clip(1 / math.sin(min(max(reach, 1e-4), math.pi / 2)), 1, 5000))
    return {
        "probe": _place(states[0], 7),
        "view": [0.0, 0.0],
        "zoom": float(f"{zoom:.2g}"),
        "eps": float(f"{min(max(math.degrees(reach) / 12, 0.01), 2):.1g}"),
    }


def _second_border(part: Slice, state: np.ndarray) -> float:
    """Roughly how far, in radians, the second nearest border is from a state."""
    scores = part.points @ state + (0 if part.bias is None else part.bias)
    difference = part.points - part.points[scores.argmax()]
    slope = np.sqrt(np.maximum((difference**2).sum(axis=1) - (difference @ state) ** 2, 0))
    angles = np.sort((scores.max() - scores)[slope > 0] / slope[slope > 0])
    return float(angles[:2].max(initial=0.0)) or 1.0
