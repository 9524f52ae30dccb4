"""The letter model's reading of the typed text, its predictions, and its continuation."""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

import numpy as np

from tokenfields.errors import TokenfieldsError
from tokenfields.explorer.jobs import Job
from tokenfields.formats.settings import MOST_LETTERS
from tokenfields.geometry.arrays import Floats
from tokenfields.geometry.softmax import Steps
from tokenfields.geometry.toy import streams
from tokenfields.letters.alphabet import unknown_letters

if TYPE_CHECKING:
    from tokenfields.explorer.scene import Scene
    from tokenfields.explorer.shapes import HeadsPart, TypedPart
    from tokenfields.explorer.subjects.letters import LetterHead
    from tokenfields.formats.report import Position
    from tokenfields.letters.decoding import Decoder, Walk

#: How many letters the model writes.
WRITTEN = 60


def _head(scene: Scene) -> LetterHead:
    return cast("LetterHead", scene.subject)


def walk(scene: Scene) -> Walk:
    if len(scene.settings.text) > MOST_LETTERS:
        raise TokenfieldsError(f"The letter model reads at most {MOST_LETTERS} characters.", setting="text")
    return _head(scene).given.walk(scene.settings.text)


def decoder(scene: Scene) -> Decoder:
    return _head(scene).decoder(scene)


def position(scene: Scene) -> int:
    """Return the position that `at` names. In an empty text that is -1, before any letter."""
    at, count = scene.settings.at, len(scene.get(walk).text)
    if at >= count:
        raise TokenfieldsError(
            f"There is no position {at}: the model reads this text as {count} "
            f"{'letter' if count == 1 else 'letters'}, counted from 0.",
            setting="at",
        )
    return count - 1 if at < 0 else at


def state(scene: Scene) -> Floats:
    """Return the unit state at that position, in the head's full dimension."""
    found: Floats = scene.get(walk).states[position(scene) + 1]
    return found


def positions(scene: Scene) -> list[Position]:
    found, path = scene.get(decoder).positions(scene.get(walk)), _head(scene).path(scene)
    for each, point in zip(found, [] if path is None else path.tolist(), strict=False):
        each["point"] = point
    return found


def typed(scene: Scene) -> TypedPart:
    head, walked = _head(scene), scene.get(walk)
    alphabet = head.given.trained.model.alphabet
    expected, chances = scene.get(decoder).predictions(walked)
    return {
        "text": walked.text,
        "unknown": unknown_letters(alphabet, scene.settings.text),
        "at": position(scene),
        "expected": expected,
        "guessed": sum(
            alphabet[guess] == letter for guess, letter in zip(expected, walked.text, strict=False)
        ),
        "chances": chances,
        "points": head.path(scene),
    }


def continuation(scene: Scene) -> str:
    """Generate the text's continuation with the head on screen."""
    return scene.run(_continuing)


def _continuing(scene: Scene) -> Job[str]:
    walked = scene.get(walk)
    return Job(scene.get(decoder).generate(walked, WRITTEN, _draws(scene, walked)))


def heads(scene: Scene) -> HeadsPart:
    """Compare both heads as they were trained, each at its own β."""
    return scene.run(_comparing)


def _comparing(scene: Scene) -> Job[HeadsPart]:
    given, text = _head(scene).given, scene.settings.text
    draws = _draws(scene, scene.get(walk))

    def steps() -> Steps[HeadsPart]:
        result: HeadsPart = {}
        for head in ("narrow", "wide"):
            trained, walked = given.decoder(head), given.walk(text, head)
            bits = float(-np.log2(trained.predictions(walked)[1]).mean()) if walked.text else None
            result[head] = {
                "bits": bits,
                "continuation": (yield from trained.generate(walked, WRITTEN, draws)),
            }
        return result

    return Job(steps())


def _draws(scene: Scene, walked: Walk) -> Floats | None:
    """Draw one random number per position, so that typing the sampled letter leaves the rest unchanged."""
    s, start = scene.settings, len(walked.text)
    return streams.uniform(s.seed, "writing", start + WRITTEN)[start:] if s.write == "sample" else None
