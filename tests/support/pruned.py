"""Fixtures that save a tiny model with a real tokenizer, and prune it."""

import hashlib

import pytest
import torch
import transformers
from support.tiny_models import build
from support.tokenizing import prose, trained

import tokenfields


@pytest.fixture(scope="module")
def tokenizer_of(tmp_path_factory):
    made = {}
    return lambda kind: made.get(kind) or made.setdefault(kind, trained(kind, tmp_path_factory.mktemp("t")))


@pytest.fixture
def text(tmp_path):
    (tmp_path / "text.txt").write_text(prose(600, seed=1), encoding="utf-8")
    return tmp_path / "text.txt"


@pytest.fixture
def save(tmp_path, tokenizer_of):
    def save(family="llama", kind="byte level", padding=0, dtype=torch.float32, shard="1GB", **changes):
        tokenizer = tokenizer_of(kind)
        ids = {"bos_token_id": tokenizer.bos_token_id, "eos_token_id": tokenizer.eos_token_id}
        model = build(family, vocab_size=len(tokenizer) + padding, **ids | changes).to(dtype)
        model.save_pretrained(tmp_path / "model", max_shard_size=shard)
        tokenizer.save_pretrained(tmp_path / "model")
        return loaded(tmp_path / "model")[0], tokenizer

    return save


@pytest.fixture
def prune(tmp_path, text):
    def prune(model=None, **options):
        options = {"keep": 450, "text": [text], "states": 600} | options
        return tokenfields.prune_model(
            tmp_path / "model" if model is None else model, tmp_path / "out", **options
        )

    return prune


def loaded(folder):
    model, report = transformers.AutoModelForCausalLM.from_pretrained(
        folder, dtype="float32", output_loading_info=True
    )
    assert not any(report.values()), report
    return model, transformers.AutoTokenizer.from_pretrained(folder)


def contents(folder):
    return {path: hashlib.sha256(path.read_bytes()).digest() for path in folder.rglob("*") if path.is_file()}
