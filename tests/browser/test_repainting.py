"""A layer is repainted only when its inputs change, so an input that it forgot would leave it stale."""

import numpy as np
import pytest

_LAYERS = """[...document.querySelectorAll(".stage .canvas canvas")]
  .filter((canvas) => canvas.checkVisibility()).map((canvas) => canvas.toDataURL())"""
_REPAINT = """for (const canvas of document.querySelectorAll("canvas"))
  canvas.dispatchEvent(new Event("contextrestored"))"""
_BLOT = """document.querySelector("[data-view=globe] canvas").getContext("2d").clearRect(0, 0, 200, 200)"""

CHOICES = {
    "beta": [2, 30],
    "prune": [0, 0.6],
    "shift": [0, 2],
    "dots": ["fixed", "naive"],
    "eps": [3, 20],
    "probe": [[12, 8], [50, 40]],
    "view": [[30, 35], [10, 10]],
    "roll": [0, 50],
    "zoom": [1, 1.5],
    "bare": [False, True],
    "topic": ["vocabulary", "inspector"],
    "figures": ["globe,map", "hull,chart"],
}
TOY = {
    "sigma": [0.15, 0.3],
    "seed": [1, 2],
    "states": ["uniform", "clusters"],
    "centres": [[[9, 9]], [[40, 5]]],
}
LETTERS = {"text": ["the cat", "a dog sat"], "at": [2, 5]}


@pytest.mark.parametrize("token", [-1, 3])
@pytest.mark.parametrize(("vocab", "own"), [("toy", TOY), ("letters/4", LETTERS), ("letters/wide", LETTERS)])
def test_no_change_leaves_a_layer_stale(tab, vocab, own, token):
    choices = CHOICES | own
    tab.set(vocab=vocab, token=token, **{name: first for name, (first, _) in choices.items()})
    seen = set()
    for name, values in choices.items():
        for value in reversed(values):
            layers = tab.set(**{name: value}).page.evaluate(_LAYERS)
            tab.page.evaluate(_REPAINT)
            assert tab.settle().page.evaluate(_LAYERS) == layers, f"{name} = {value}"
            seen.add(tuple(layers))
    assert len(seen) > len(choices) / 2


def test_a_step_of_pruning_is_drawn_only_if_it_removes_a_token(tab):
    def repainted(prune):
        tab.page.evaluate(_BLOT)
        blotted = tab.picture("globe")
        return not np.array_equal(tab.set(prune=prune).picture("globe"), blotted)

    tab.set(n=10, prune=0.3)
    assert (repainted(0.31), tab.out("pruned")) == (False, "3 of 10")
    assert (repainted(0.4), tab.out("pruned")) == (True, "4 of 10")
