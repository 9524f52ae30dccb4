"""The bundled letter model, and its arithmetic written out again. Core NumPy only, to run in Pyodide too."""

import io
import json

import numpy as np

from tokenfields.explorer.scene import Scene
from tokenfields.explorer.subjects.letter_sources import letter_sources
from tokenfields.formats.settings import Settings


def _read(name):
    with open(
        f"{__file__.rpartition('/tests/')[0]}/generator/tokenfields/bundled/letters/{name}", "rb"
    ) as file:
        return file.read()


DATA, RECORD = _read("model.npz"), json.loads(_read("record.json"))
SOURCES = letter_sources(DATA)
ALPHABET = RECORD["alphabet"]
_STORED = dict(np.load(io.BytesIO(DATA)))


def letters(vocab="letters/4", **values):
    return Scene(Settings().changed(SOURCES[vocab].defaults | {"vocab": vocab} | values), dict(SOURCES))


def weight(name):
    return _STORED[f"weights/{name}"].astype(float) * _STORED.get(f"weights/{name}.step", 1)


def normed(head, text):
    """The LayerNorm's output, less its gain, before the text and after each letter. The GRU is PyTorch's."""
    into, across = np.split(weight("gru.weight_ih_l0"), 3), np.split(weight("gru.weight_hh_l0"), 3)
    into_bias, across_bias = np.split(weight("gru.bias_ih_l0"), 3), np.split(weight("gru.bias_hh_l0"), 3)
    memory, memories = np.zeros(len(across[0])), []
    for letter in ". " + text:
        given = weight("embedding.weight")[ALPHABET.index(letter)]
        x = [matrix @ given + bias for matrix, bias in zip(into, into_bias, strict=True)]
        h = [matrix @ memory + bias for matrix, bias in zip(across, across_bias, strict=True)]
        reset, update = (1 / (1 + np.exp(-x[k] - h[k])) for k in (0, 1))
        memory = (1 - update) * np.tanh(x[2] + reset * h[2]) + update * memory
        memories.append(memory)
    inner = np.array(memories[1:]) @ weight(f"{head}.hidden.weight").T + weight(f"{head}.hidden.bias")
    hidden = inner.clip(0) @ weight(f"{head}.project.weight").T + weight(f"{head}.project.bias")
    return (hidden - hidden.mean(axis=1, keepdims=True)) / hidden.std(axis=1, keepdims=True)


def logits(head, states):
    return (states * weight(f"{head}.norm.weight")) @ weight(f"{head}.rows.weight").T


def softmax(values):
    powers = np.exp(values - values.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)
