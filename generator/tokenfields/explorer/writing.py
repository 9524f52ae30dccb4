"""The letter model's predictions for the typed text, and its continuation. Other vocabularies have none."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from tokenfields.explorer import letter_heads
from tokenfields.explorer import quantities as q
from tokenfields.explorer.scene import Job, Scene
from tokenfields.geometry.arrays import Floats
from tokenfields.geometry.softmax import Steps
from tokenfields.geometry.toy import streams

if TYPE_CHECKING:
    from tokenfields.explorer.shapes import HeadWriting, TypedPart
    from tokenfields.formats.report import Position
    from tokenfields.letters.decoding import Decoder, Walk
    from tokenfields.letters.model import HeadName

#: How many letters the model writes.
WRITTEN = 60


def _decoder(scene: Scene) -> Decoder:
    """Apply the reader's pruning and edits to the head, unless they were made on a training snapshot."""
    scene.get(q.source)  # says so if the library lacks the model
    decoder = letter_heads.source_of(scene).decoder()._replace(beta=scene.settings.beta)
    if not letter_heads.is_final(scene):
        return decoder
    if letter_heads.head(scene) == "narrow":
        decoder = decoder._replace(points=scene.get(q.vocabulary).points)
    return decoder._replace(kept=np.flatnonzero(~scene.get(q.pruned)))


def positions(scene: Scene) -> list[Position] | None:
    if not letter_heads.head(scene):
        return None
    decoder, walk = scene.get(_decoder), scene.get(letter_heads.walk)
    found = decoder.positions(walk)
    if letter_heads.head(scene) == "narrow":
        for position, point in zip(found, walk.states[1:].tolist(), strict=True):
            position["point"] = point
    return found


def typed(scene: Scene) -> TypedPart | None:
    if not letter_heads.head(scene):
        return None
    walk = scene.get(letter_heads.walk)
    expected, chances = scene.get(_decoder).predictions(walk)
    return {
        "text": walk.text,
        "at": letter_heads.position(scene),
        "expected": expected,
        "chances": chances,
        "points": walk.states[1:] if letter_heads.head(scene) == "narrow" else None,
    }


def continuation(scene: Scene) -> str | None:
    """Generate the text's continuation with the head on screen."""
    return scene.run(_continuing) if letter_heads.head(scene) else None


def _continuing(scene: Scene) -> Job[str]:
    decoder, walk = scene.get(_decoder), scene.get(letter_heads.walk)
    return Job(decoder.generate(walk, WRITTEN, _draws(scene, walk)))


def heads(scene: Scene) -> dict[HeadName, HeadWriting] | None:
    """Compare both heads as they were trained, each at its own β."""
    return scene.run(_comparing) if letter_heads.head(scene) else None


def _comparing(scene: Scene) -> Job[dict[HeadName, HeadWriting]]:
    given, text = letter_heads.source_of(scene), scene.settings.text
    draws = _draws(scene, scene.get(letter_heads.walk))

    def steps() -> Steps[dict[HeadName, HeadWriting]]:
        result: dict[HeadName, HeadWriting] = {}
        for head in letter_heads.HEADS.values():
            decoder, walk = given.decoder(head), given.walk(text, head)
            bits = float(-np.log2(decoder.predictions(walk)[1]).mean()) if walk.text else None
            result[head] = {"bits": bits, "continuation": (yield from decoder.generate(walk, WRITTEN, draws))}
        return result

    return Job(steps())


def _draws(scene: Scene, walk: Walk) -> Floats | None:
    """Draw one random number per position, so that typing the sampled letter leaves the rest unchanged."""
    s, start = scene.settings, len(walk.text)
    return streams.uniform(s.seed, "writing", start + WRITTEN)[start:] if s.write == "sample" else None
