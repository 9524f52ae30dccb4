"""Where a model and its head's products run. A tensor that will not mix with NumPy stands for a GPU's."""

import json
import weakref
from functools import partial

import numpy as np
import pytest
import torch
from support.checkpoints import analyzed, normal
from support.tiny_models import build
from support.tokenizing import prose, trained

import tokenfields
from tokenfields import AnalysisOptions, Head, open_model
from tokenfields.head.device import Device
from tokenfields.head.points import Points
from tokenfields.models import model as model_module
from tokenfields.models.analysis.analyze import analyze_states
from tokenfields.models.pruning import prune
from tokenfields.models.running import placement
from tokenfields.models.running.faults import CannotRunError
from tokenfields.models.running.placement import TorchDevice
from tokenfields.models.sources.config import ModelConfig
from tokenfields.models.states.hidden import HiddenStates

QUICK = {"states": 64, "area_samples": 99}


class Remote(torch.Tensor):
    """As on a GPU, NumPy cannot read it, and it cannot be combined with an array or a tensor of the CPU."""

    @classmethod
    def __torch_function__(cls, function, types, arguments=(), keywords=None):
        assert function.__name__ not in ("numpy", "__array__"), "NumPy read a tensor of the device"
        for each in torch.utils._pytree.tree_leaves([arguments, keywords]):
            assert type(each) not in (np.ndarray, torch.Tensor), f"{function.__name__} mixed two devices"
        result = super().__torch_function__(function, types, arguments, keywords)
        return result.as_subclass(torch.Tensor) if function.__name__ == "cpu" else result


class RemoteDevice(TorchDevice):
    def __init__(self, kind="cpu"):
        super().__init__("cpu")
        self.kind = kind

    def put(self, array):
        """Apple's GPU has no float64."""
        self._type = self.kind
        tensor, self._type = super().put(array), "cpu"
        return tensor.clone().as_subclass(Remote)

    def widen(self, array):
        return array.clone() if self.kind == "mps" else super().widen(array)


@pytest.fixture
def folder(tmp_path):
    tokenizer = trained("byte level", tmp_path / "model")
    tokenizer.save_pretrained(tmp_path / "model")
    build("llama", vocab_size=len(tokenizer)).save_pretrained(tmp_path / "model")
    (tmp_path / "text.txt").write_text(prose(300), "utf-8")
    return tmp_path / "model"


@pytest.mark.parametrize("kind", ["cpu", "mps"])
@pytest.mark.parametrize("parts", [{"norm": "rmsnorm"}, {"head_bias": normal(1, 700), "softcap": 9.0}])
def test_an_analysis_on_a_device_is_the_one_that_numpy_gives(parts, kind):
    rows = normal(0, 700, 8)
    rows[600] = rows[5]
    head, states = Head(rows, **parts), HiddenStates(normal(2, 90, 8), normal(3, 90, 8), "hidden", "")
    plain, remote = open_model(head), open_model(head)
    remote.points = Points(head, device=RemoteDevice(kind))
    expected, found = (
        analyze_states(each, states, AnalysisOptions(area_samples=999)) for each in (plain, remote)
    )
    assert found.reachability.verdicts == expected.reachability.verdicts
    np.testing.assert_array_equal(found.uniform_wins, expected.uniform_wins)
    np.testing.assert_array_equal(found.calibration.counts, expected.calibration.counts)
    np.testing.assert_allclose(found.calibration.mass, expected.calibration.mass, rtol=1e-4)
    np.testing.assert_allclose(found.calibration.flip_degrees, expected.calibration.flip_degrees, rtol=1e-9)
    np.testing.assert_allclose(found.costs.curves["scale"], expected.costs.curves["scale"], atol=1e-4)


def test_every_command_takes_its_products_on_the_models_device(folder, tmp_path, monkeypatch):
    expected, asked = tokenfields.explain(folder, "abc def").positions, []
    monkeypatch.setattr(model_module, "TorchDevice", lambda name: asked.append(name) or RemoteDevice())
    monkeypatch.setattr(Device, "multiply", lambda *_: pytest.fail("NumPy took a product"))
    assert tokenfields.explain(folder, "abc def").positions == expected
    assert analyzed(folder, **QUICK)["verdicts"]["finished"]
    tokenfields.prune_model(folder, tmp_path / "out", keep=400, states=64)
    assert asked == ["cpu"] * 3


def test_the_callers_reduced_precision_does_not_reach_the_products(request):
    settings = torch.backends.mkldnn.matmul
    request.addfinalizer(partial(setattr, settings, "fp32_precision", settings.fp32_precision))
    settings.fp32_precision = "bf16"
    points, states = Points(Head(normal(0, 500, 64)), device=TorchDevice("cpu")), normal(1, 64, 63) / 9
    with torch.autocast("cpu", torch.bfloat16):
        scores = points.scores(states)
    assert abs(scores - states @ points.exact(slice(None)).T).max() < points.error
    assert settings.fp32_precision == "bf16"


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize(
    "line",
    [
        ["explain", "model", "abc"],
        ["analyze", "model", "--states", 64, "--area-samples", 99],
        ["prune", "model", "--states", 64, "--keep", 400, "-o", "out"],
    ],
    ids=lambda line: line[0],
)
def test_every_run_says_its_device_and_dtype(folder, command, line, dtype):
    line = [*line, "--device", "cpu", "--dtype", dtype]
    assert f"The model ran on cpu, in {dtype}." in command(*line).out
    assert json.loads(command(*line, "--json").out).items() >= {("device", "cpu"), ("dtype", dtype)}


def test_a_model_in_memory_is_pruned_and_checked_in_its_own_precision(folder, tmp_path, monkeypatch):
    tokenizer, reload, found = open_model(folder).tokenizer, prune._reload, []
    model = build("llama", vocab_size=len(tokenizer)).bfloat16()
    monkeypatch.setattr(prune, "_reload", lambda *given: found.append(reload(*given)) or found[-1])
    for memory in (1e12, 1e3):
        monkeypatch.setattr(placement, "memory_bytes", lambda memory=memory: memory)
        report = tokenfields.prune_model(
            model, tmp_path / "out", keep=400, states=64, tokenizer=tokenizer
        ).report
        assert (report["dtype"], found[-1].body.core.dtype) == ("bfloat16", torch.bfloat16)
    assert [each.target.device for each in found] == ["cpu", "auto"]


def test_the_original_is_freed_before_the_pruned_model_is_loaded(folder, tmp_path, monkeypatch):
    load, loaded = model_module.loading.load_weights, []

    def watched(*given):
        assert [each() for each in loaded] == [None] * len(loaded)
        loaded.append(weakref.ref(model := load(*given)))
        return model

    monkeypatch.setattr(model_module.loading, "load_weights", watched)
    tokenfields.prune_model(folder, tmp_path / "out", keep=400, states=64)
    assert len(loaded) == 2


def test_the_memory_check_follows_the_precision(folder, monkeypatch):
    size = 4 * open_model(folder).body.core.num_parameters()
    monkeypatch.setattr(placement, "memory_bytes", lambda: size)
    with pytest.raises(CannotRunError, match=r"too much.*dtype='bfloat16' halves that"):
        open_model(folder, device="cpu").runnable()
    assert open_model(folder, device="cpu", dtype="bfloat16").body.rounding == 2**-7


def test_an_accelerator_is_the_default_and_its_free_memory_is_the_limit(monkeypatch):
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device("cuda"))
    monkeypatch.setattr(torch.accelerator, "device_count", lambda: 2)
    for device in (None, "cuda:1", "auto", "cpu"):
        placed = placement.place(placement.Placement(device=device), ModelConfig({"dtype": "bfloat16"}))
        assert placed == (device or "cuda", "float32" if device == "cpu" else "bfloat16")
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: (8e9, 80e9))
    assert placement.Placed("cuda:1", "bfloat16").fits(2 * 10**9)
    with pytest.raises(CannotRunError, match=r"8\.0 GB of memory that are free on cuda:1"):
        placement.Placed("cuda:1", "float32").refuse_too_large(2 * 10**9)

    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: (100, 80e9))
    head = open_model(Head(np.eye(8)), device="cuda")
    assert (head.device, head.notes) == (
        "cpu",
        ["cuda has no room for a copy of the head, so its products ran on the CPU."],
    )
