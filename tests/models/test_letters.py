"""The letter model against torch, and retraining it on another language."""

import json
import random
import subprocess
import sys

import numpy as np
import pytest
import torch
from unit.letters.bundled import ALPHABET, SOURCES

from tokenfields.explorer.subjects.letter_sources import letter_sources
from tokenfields.letters.model import PRIMER
from tokenfields.letters.network import Network
from tokenfields.page import checkout


def torch_chances(model, head, text):
    """Before the text, and after each letter."""
    network = Network(len(model.alphabet)).double()
    network.load_state_dict({name: torch.as_tensor(values) for name, values in model.weights.items()})
    ids = torch.tensor([model.alphabet.index(letter) for letter in PRIMER + text])
    with torch.no_grad():
        return getattr(network, head)(network(ids))[len(PRIMER) - 1 :].softmax(dim=-1).numpy()


@pytest.mark.parametrize("vocab", SOURCES)
def test_the_forward_pass_is_torchs(vocab):
    source, text = SOURCES[vocab], "".join(random.Random(0).choices(ALPHABET, k=200))
    decoder = source.decoder()
    ours = decoder.probabilities(decoder.scores(source.walk(text).states))
    np.testing.assert_allclose(
        ours, torch_chances(source.trained.model, source.head, text), atol=1e-12, rtol=0
    )


def retrain(*arguments):
    script = checkout.ROOT / "generator" / "retrain_letters.py"
    return subprocess.run([sys.executable, script, *arguments], capture_output=True, text=True, check=False)


def test_retraining_on_another_alphabet_records_what_the_stored_weights_achieve(tmp_path):
    source, words = random.Random(1), ["ёж", "идёт", "по", "лесу", "и", "поёт", "тихо"]
    text = " ".join(" ".join(source.choices(words, k=6)) + "." for _ in range(900))
    (tmp_path / "лес.txt").write_text(text.upper(), encoding="utf-16")
    result = retrain(tmp_path / "лес.txt", "--steps", "60", "--out", tmp_path / "out")
    assert result.returncode == 0, result.stderr

    record = json.loads((tmp_path / "out" / "record.json").read_bytes())
    assert record["alphabet"] == " ." + "".join(sorted(set("".join(words))))
    model = letter_sources((tmp_path / "out" / "model.npz").read_bytes())["letters/4"].trained.model
    ending = text[-record["texts"][0]["held_out"] :]
    following = [model.alphabet.index(letter) for letter in ending[1:]]
    for head in ("narrow", "wide"):
        chances = torch_chances(model, head, ending)[1:-1][np.arange(len(following)), following]
        assert record[head]["bits"] == pytest.approx(-np.log2(chances).mean(), abs=1e-4)
    assert record["wide"]["bits"] < record["pair_bits"] < record["frequency_bits"]


def test_too_little_text_is_refused_and_nothing_is_written(tmp_path):
    (tmp_path / "short.txt").write_text("Once upon a time.")
    result = retrain(tmp_path / "short.txt", "--out", tmp_path / "out")
    assert (result.returncode, result.stderr.strip()) == (
        1,
        "The text has 17 letters, and the model needs 20,000.",
    )
    assert not (tmp_path / "out").exists()
