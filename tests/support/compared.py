"""Tiny models whose gauge has drifted, and the distance between two models by brute force."""

import tempfile
from functools import cache
from pathlib import Path

import torch
import transformers
from support.tiny_models import build
from support.tokenizing import trained

TOKENS = 904


def drifted(kind, drift, **changes):
    """Build a model that has one vector of about this length added to every row of its head."""
    ids = {"bos_token_id": None, "eos_token_id": None, "pad_token_id": None}
    sizes = {"vocab_size": TOKENS, "max_position_embeddings": 1024, "tie_word_embeddings": False}
    model = build(kind, **ids | sizes | changes)
    with torch.no_grad():
        rows = model.get_output_embeddings().weight
        rows += drift * torch.randn(rows.shape[1], generator=torch.Generator().manual_seed(0)) / 6
    return model


def overflowing():
    """Build a model whose residual stream is too large for float16."""
    model = drifted("llama", 100)
    model.model.layers[0].mlp.down_proj.weight.data *= 3e4
    return model


@cache
def tokenizer(kind):
    with tempfile.TemporaryDirectory() as folder:
        trained(kind, Path(folder)).save_pretrained(folder)
        return transformers.AutoTokenizer.from_pretrained(folder)


def saved(model, folder, kind="byte level"):
    model.save_pretrained(folder)
    tokenizer(kind).save_pretrained(folder)
    return folder


def _ids(folder):
    return transformers.AutoTokenizer.from_pretrained(folder)(Path("text.txt").read_text()).input_ids


@torch.no_grad()
def logits_of(model, folder):
    """Run `text.txt`, which is shorter than one window."""
    return model(torch.tensor([_ids(folder)[:-1]])).logits[0]


def figures(reference, other, folder):
    """Return the share of greedy tokens that change, the mean KL and both perplexities."""
    p, q = (logits_of(model, folder).double().log_softmax(-1) for model in (reference, other))
    targets = torch.tensor(_ids(folder)[1:])
    perplexities = [float(torch.nn.functional.nll_loss(each, targets).exp()) for each in (p, q)]
    kl = torch.nn.functional.kl_div(q, p, log_target=True, reduction="batchmean")
    return float((p.argmax(-1) != q.argmax(-1)).double().mean()), float(kl), perplexities
