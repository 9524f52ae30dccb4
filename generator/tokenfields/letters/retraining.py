"""From texts to the letter model's two files: split, train, round, and measure what will be stored."""

import itertools
import json
import math
from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import torch

from tokenfields import versions
from tokenfields.errors import TokenfieldsError
from tokenfields.formats.settings import checked
from tokenfields.geometry.arrays import Floats, Ints, norm
from tokenfields.geometry.fold import fix_gauge
from tokenfields.head.head import log_softmax
from tokenfields.head.stored import spread
from tokenfields.letters.alphabet import alphabet_of, read
from tokenfields.letters.decoding import Walker
from tokenfields.letters.model import PRIMER, HeadName, LetterModel, on_sphere, visible_part
from tokenfields.letters.stored import (
    MODEL_FILE,
    RECORD_FILE,
    HeadRecord,
    Snapshot,
    SnapshotRecord,
    TrainedLetters,
    TrainingRecord,
    rounded,
    write_letters,
)
from tokenfields.letters.training import TrainingRecipe, train
from tokenfields.progress import step

FEWEST_LETTERS = 20_000
_HELD_OUT = 0.05
_MOST_HELD_OUT = 200_000
_STATES = 6000
_SNAPSHOT_STATES = 600
_AREA_SAMPLES = 200_000
_EXAMPLE_LENGTH = 30


def retrain(
    texts: Sequence[tuple[str, str]], credit: str, example: str | None, recipe: TrainingRecipe
) -> dict[str, bytes]:
    """Train a model on (name, text) pairs, and return its files by name. Each text's end is held out."""
    alphabet = alphabet_of(" ".join(text for _, text in texts))
    books = [read(alphabet, " ".join(text.split())) for _, text in texts]
    total = sum(map(len, books))
    if total < FEWEST_LETTERS:
        raise TokenfieldsError(f"The text has {total:,} letters, and the model needs {FEWEST_LETTERS:,}.")
    cuts = [len(book) - int(len(book) * min(_HELD_OUT, _MOST_HELD_OUT / total)) for book in books]
    endings = [book[cut:] for book, cut in zip(books, cuts, strict=True) if len(book) - cut > 1]
    if not endings:
        raise TokenfieldsError("Every file is too short to hold its end out. Join them into one.")
    example = checked("text", _example(endings) if example is None else example, called="The example")
    seen = np.concatenate([_ids(alphabet, book[:cut]) for book, cut in zip(books, cuts, strict=True)])
    held_out = [_ids(alphabet, ending) for ending in endings]

    primer = _ids(alphabet, PRIMER)
    weights, checkpoints = train(len(alphabet), seen, primer, held_out, recipe)
    order, sign = _facing_the_map(checkpoints[-1].states)
    model = LetterModel(alphabet, rounded(_turned(weights, order, sign)))
    following = np.concatenate([ids[1:] for ids in held_out])
    with step("Measuring the stored weights"):
        narrow, wide = (_states(model, head, endings) for head in ("narrow", "wide"))
    narrow_record = _measured(model, "narrow", narrow, following)

    sample = spread(len(narrow), _SNAPSHOT_STATES)
    snapshots = [
        Snapshot(c.gain[order], sign * c.rows[:, order], on_sphere(sign * c.states[sample][:, order]))
        for c in checkpoints
    ] + [Snapshot(model.gain("narrow"), model.rows("narrow"), narrow[sample])]
    moments = [*((c.step, c.bits) for c in checkpoints), (recipe.steps, narrow_record["bits"])]
    frequency_bits, pair_bits = _baselines(len(alphabet), seen, held_out)
    record: TrainingRecord = {
        "format": versions.LETTERS,
        "credit": credit,
        "texts": [
            {"name": name, "trained_on": cut, "held_out": len(book) - cut}
            for (name, _), book, cut in zip(texts, books, cuts, strict=True)
        ],
        "alphabet": alphabet,
        "parameters": sum(values.size for values in weights.values()),
        "recipe": asdict(recipe),
        "torch": torch.__version__.partition("+")[0],
        "frequency_bits": frequency_bits,
        "pair_bits": pair_bits,
        "narrow": narrow_record,
        "wide": _measured(model, "wide", wide, following),
        "snapshots": [
            _moment(*moment, snapshot) for moment, snapshot in zip(moments, snapshots, strict=True)
        ],
    }
    states = narrow[spread(len(narrow), _STATES)]
    trained = TrainedLetters(model, example, states, snapshots, _wide_scores(model, wide))
    return {
        MODEL_FILE: write_letters(trained),
        RECORD_FILE: (json.dumps(record, indent=1, ensure_ascii=False) + "\n").encode(),
    }


def _ids(alphabet: str, text: str) -> Ints:
    return np.fromiter(map(alphabet.index, text), np.intp, len(text))


def _example(endings: Sequence[str]) -> str:
    """The first words of a held-out sentence."""
    opening = max(endings, key=len).split(". ", 1)[-1][:_EXAMPLE_LENGTH]
    return opening.rpartition(" ")[0] or opening


def _facing_the_map(states: Floats) -> tuple[list[int], float]:
    """Choose the four coordinates' order and sign so that the states lie nearest the middle of the map."""
    mean = (states / norm(visible_part(states))[:, None]).mean(axis=0)
    turns = itertools.product(map(list, itertools.permutations(range(len(mean)))), (1.0, -1.0))
    return max(turns, key=lambda turn: float(visible_part(turn[1] * mean[None, turn[0]])[0, 0]))


def _turned(weights: dict[str, Floats], order: list[int], sign: float) -> dict[str, Floats]:
    """Reorder the narrow head's coordinates and apply the sign, which changes no logit."""
    return weights | {
        "narrow.project.weight": sign * weights["narrow.project.weight"][order],
        "narrow.project.bias": sign * weights["narrow.project.bias"][order],
        "narrow.norm.weight": weights["narrow.norm.weight"][order],
        "narrow.rows.weight": sign * weights["narrow.rows.weight"][:, order],
    }


def _states(model: LetterModel, head: HeadName, texts: Sequence[str]) -> Floats:
    """The unit state after each letter that has another after it."""
    return np.concatenate([Walker(model).walk(text[:-1], head).states[1:] for text in texts])


def _log_probabilities(model: LetterModel, head: HeadName, states: Floats) -> Floats:
    return log_softmax(math.sqrt(len(model.gain(head))) * states @ model.points(head).T)


def _measured(model: LetterModel, head: HeadName, states: Floats, following: Ints) -> HeadRecord:
    logs = _log_probabilities(model, head, states)
    greedy = logs.argmax(axis=1)
    return {
        "dimension": len(model.gain(head)),
        "bits": _bits(logs[np.arange(len(logs)), following]),
        "right": round(float((greedy == following).mean()), 4),
        "winners": "".join(model.alphabet[letter] for letter in np.unique(greedy)),
    }


def _bits(logs: Floats) -> float:
    return round(-float(logs.mean()) / math.log(2), 4)


def _baselines(letters: int, seen: Ints, held_out: Sequence[Ints]) -> tuple[float, float]:
    """Return the held-out bits per letter of a unigram and a bigram model, with add-one smoothing."""
    pairs = np.bincount(seen[:-1] * letters + seen[1:], minlength=letters**2).reshape(letters, letters) + 1.0
    before, after = np.concatenate([[ids[:-1], ids[1:]] for ids in held_out], axis=1)
    single = pairs.sum(axis=0) / pairs.sum()
    return _bits(np.log(single[after])), _bits(np.log(pairs[before, after] / pairs.sum(axis=1)[before]))


def _moment(steps: int, bits: float, snapshot: Snapshot) -> SnapshotRecord:
    points = visible_part(snapshot.rows * snapshot.gain)
    drift = norm(points.mean(axis=0)[None])[0] / np.median(norm(fix_gauge(points)))
    return {"step": steps, "bits": round(bits, 4), "drift": round(float(drift), 4)}


def _wide_scores(model: LetterModel, states: Floats) -> dict[str, Floats]:
    points = model.points("wide")
    uniform = np.random.default_rng(0).standard_normal((_AREA_SAMPLES, points.shape[1]))

    def wins(at: Floats) -> Floats:
        return np.bincount((at @ points.T).argmax(axis=1), minlength=len(points)) / len(at)

    mass = np.exp(_log_probabilities(model, "wide", states)).mean(axis=0)
    return {"area": wins(uniform), "counts": wins(states), "calmass": mass}
