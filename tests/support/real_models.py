"""The files of a real model, as the page takes them."""

from pathlib import Path

from huggingface_hub import snapshot_download


def downloaded(name):
    return Path(
        snapshot_download(name, allow_patterns=["*.json", "model.safetensors"], ignore_patterns=["*/*"])
    )
