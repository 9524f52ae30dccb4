"""Tiny random models, and what transformers itself computes with them."""

import json

import numpy as np
import torch

import architectures.build
from tokenfields import load_head

IDS = torch.arange(3, 15)[None]


def build(kind, seed=0, auto="AutoModelForCausalLM", **changes):
    return architectures.build.build(architectures.build.configure(kind, changes), auto, seed)


def run(model, scale=1.0, **inputs):
    """Return the last norm's inputs, times `scale`, and the log-probabilities that they lead to."""

    def forward(hook, modules):
        handles = [module.register_forward_pre_hook(hook) for module in modules]
        with torch.no_grad():
            output = model(**(inputs or {"input_ids": IDS}), use_cache=False).logits[0]
        for handle in handles:
            handle.remove()
        return output.double().log_softmax(-1).numpy()

    calls = []
    norms = [module for module in model.modules() if "Norm" in type(module).__name__]
    norms = [module for module in norms if not list(module.children())]
    forward(lambda module, inputs: calls.append((module, inputs[0])), norms)
    last, hidden = calls[-1]
    return (hidden * scale).reshape(IDS.shape[1], -1).numpy(), forward(lambda *_: hidden * scale, [last])


def assert_matches(folder, model, inputs=None, **by_hand):
    head = load_head(folder, **by_hand)
    for scale in (1.0, 1e-3):  # at the second, the norm's epsilon matters
        hidden, expected = run(model, scale, **(inputs or {}))
        np.testing.assert_allclose(head.log_probs(hidden), expected, atol=1e-4, rtol=0)


def edit_config(folder, change):
    file = folder / "config.json"
    file.write_text(json.dumps(change(json.loads(file.read_text()))))
