"""Every kind of source opens as the same `Model`, and loads only what is asked of it."""

import json

import numpy as np
import pytest
from safetensors.numpy import save_file
from support.checkpoints import GAIN, HEAD, ROWS, analyzed, assert_predicts, normal, save, tensors

from tokenfields import (
    AnalysisOptions,
    Head,
    Model,
    TokenfieldsError,
    analyze,
    explain,
    open_model,
    prune_model,
)
from tokenfields.models.analysis.verify import verify_analysis
from tokenfields.models.sources.weights import Weights

WEIGHTS = tensors()
BY_HAND = {"norm": "rmsnorm", "epsilon": 1e-6}


@pytest.fixture(params=["folder", "tensors", "table", "head"])
def model(request, tmp_path):
    if request.param == "folder":
        return open_model(save(tmp_path / "secret" / "model", WEIGHTS))
    if request.param == "head":
        return open_model(Head(WEIGHTS[HEAD], gain=WEIGHTS[GAIN].astype(float), **BY_HAND))
    (tmp_path / "secret").mkdir()
    if request.param == "table":
        np.savez(tmp_path / "secret/head.npz", rows=WEIGHTS[HEAD], gain=WEIGHTS[GAIN])
        return open_model(tmp_path / "secret/head.npz", **BY_HAND)
    save_file(WEIGHTS, tmp_path / "secret/head.safetensors")
    return open_model(tmp_path / "secret/head.safetensors", head_tensor=HEAD, gain_tensor=GAIN, **BY_HAND)


def test_each_source_gives_the_head_and_an_analysis_that_names_no_local_file(model, tmp_path):
    assert isinstance(model, Model)
    assert open_model(model) is model
    assert_predicts(model.head, WEIGHTS[HEAD], WEIGHTS[GAIN])
    np.save(tmp_path / "secret.npy", normal(0, 40, 16))
    summary = analyzed(model, tmp_path / "out", hidden=tmp_path / "secret.npy", area_samples=50)
    assert (summary["device"], summary["dtype"]) == ("cpu", None)
    for file in (tmp_path / "out").iterdir():
        assert b"secret" not in file.read_bytes()
        assert str(tmp_path).encode() not in file.read_bytes()
    assert verify_analysis(tmp_path / "out", model)["reachable"] == ROWS
    if model.origin.location:
        assert verify_analysis(tmp_path / "out")["reachable"] == ROWS


def test_on_another_computer_verify_asks_for_a_local_model(tmp_path, monkeypatch):
    analyzed(save(tmp_path / "model", WEIGHTS), tmp_path / "out", calibrate=False, area_samples=9)
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(tmp_path / "elsewhere"))
    with pytest.raises(TokenfieldsError, match=r"on another computer\. Give it as source"):
        verify_analysis(tmp_path / "out")
    origin = json.loads((tmp_path / "out/source.json").read_bytes())
    (tmp_path / "out/source.json").write_text(json.dumps(origin | {"location": str(tmp_path / "model")}))
    assert verify_analysis(tmp_path / "out")["reachable"] == ROWS


def test_no_tensor_is_read_until_the_head_is_used(tmp_path, monkeypatch):
    read, tensor = [], Weights.tensor
    monkeypatch.setattr(Weights, "tensor", lambda self, name: read.append(name) or tensor(self, name))
    model = open_model(save(tmp_path, WEIGHTS))
    assert read == []
    assert model.head is model.head
    assert read == [HEAD, GAIN]


def test_a_head_takes_labels_and_cannot_be_run(tmp_path):
    head, labels = Head(np.eye(6)), list("abcdef")
    assert analyze(open_model(head, labels=labels), AnalysisOptions(area_samples=9)).tokens.labels == labels
    for command in (lambda: explain(head, "a"), lambda: prune_model(head, tmp_path / "out", keep=3)):
        with pytest.raises(TokenfieldsError, match="has to be run, but it is a bare head"):
            command()
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("option", [{"norm": "rmsnorm"}, {"revision": "main"}, {"dtype": "float16"}], ids=str)
def test_an_option_that_would_be_ignored_is_refused(option):
    head = Head(np.eye(6))
    for source in (head, open_model(head)):
        with pytest.raises(TokenfieldsError, match=f"{next(iter(option))} does not apply to"):
            open_model(source, **option)


@pytest.mark.parametrize(
    ("card", "licence"),
    [
        ("---\nlicense: mit\n---\nlicense: other", "mit"),
        ("\ufeff---\r\ntags: [a]\r\n'license': \"apache-2.0\"  # ours\r\n---\r\n", "apache-2.0"),
        ("---\nlicense:\n- mit\n- gemma\n---\n", "mit, gemma"),
        ("license: mit\n", None),
        ("---\nlicense: [\n---\n", None),
    ],
)
def test_the_licence_is_the_one_that_the_card_declares(tmp_path, card, licence):
    (save(tmp_path, WEIGHTS) / "README.md").write_bytes(card.encode())
    assert open_model(tmp_path).origin.licence == licence


def test_labels_may_be_an_array_and_a_tilde_may_name_nobody(tmp_path):
    np.save(tmp_path / "rows.npy", np.eye(6))
    assert open_model(tmp_path / "rows.npy", labels=np.array([*"abcdef"])).tokens.labels == [*"abcdef"]
    with pytest.raises(TokenfieldsError, match="was not found"):
        open_model("~no-such-user/model")
