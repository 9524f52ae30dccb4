"""The names by which links know a reader's own vocabulary.

A vocabulary is named by its content. Earlier releases also hashed its file's name and the words of its
summary, so it answers to those *former names* too. Unlike the output of `Source.pack`, every name is the
same on every platform.
"""

import json
import re
import zlib
from collections.abc import Iterator

from tokenfields.formats.source import Source
from tokenfields.geometry.arrays import Floats

# These are the clauses that a file of labels and a set of states add to a stored summary.
LABELS_CLAUSE = re.compile(r"; labels from .*?(?=; |\Z)")
STATES_CLAUSE = re.compile(r"; [\d,]+(?: of [\d,]+)? hidden states[^;]*")


def own_name(source: Source) -> str:
    if source.explanation is not None:
        return _name(json.dumps(source.explanation))
    arrays = [source.rows, source.gain, source.bias, source.norm_bias, source.axes, source.states]
    arrays += [source.rankings[by].astype(float) for by in sorted(source.rankings)]
    shapes = [None if array is None else array.shape for array in arrays]
    words = [shapes, list(source.labels), source.cap, source.marks, source.defaults, sorted(source.rankings)]
    # Adding zero turns −0 into 0, which a spreadsheet may have done already.
    numbers = ((array + 0.0).astype("<f8").tobytes() for array in arrays if array is not None)
    return _name(json.dumps(words, sort_keys=True), *numbers)


def former_names(source: Source) -> list[str]:
    """List what earlier releases called this vocabulary, whichever of its labels and states came first."""
    if source.explanation is not None:
        return []
    arrays = (source.rows, source.gain, source.bias, *source.rankings.values())
    numbers = [b"-" if array is None else array.astype("<f8").tobytes() for array in arrays]
    words = [list(source.labels), source.cap, source.marks, source.defaults]
    found = {
        _name(json.dumps([source.title, reordered, *words]), *numbers, _singles(states))
        for summary, states in ((source.understood, source.states), *source.former)
        for reordered in set(_in_either_order(summary))
    }
    return sorted(found)


def names_of(source: Source) -> list[str]:
    return [own_name(source), *former_names(source)]


def _in_either_order(summary: str) -> Iterator[str]:
    yield summary
    labels, states = LABELS_CLAUSE.search(summary), STATES_CLAUSE.search(summary)
    if labels and states:
        rest = summary.replace(states[0], "", 1)
        yield rest + states[0]
        yield rest.replace(labels[0], states[0] + labels[0], 1)


def _singles(states: Floats | None) -> bytes:
    return b"" if states is None else states.astype("<f4").tobytes()


def _name(words: str, *numbers: bytes) -> str:
    total = zlib.crc32(words.encode())
    for block in numbers:
        total = zlib.crc32(block, total)
    return f"own-{total:08x}"
