"""Decide what the user's name for a model is: a folder, a GGUF file, a Hub id or a pasted address."""

import os
import re
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from tokenfields.errors import Message, Option, TokenfieldsError
from tokenfields.models.sources.adapters import refuse_lone_adapter
from tokenfields.models.sources.config import CONFIG_FILE
from tokenfields.models.sources.files import Folder, ModelFiles
from tokenfields.models.sources.gguf import GgufFiles
from tokenfields.models.sources.hub import HubModel, is_hub_id
from tokenfields.models.sources.weights import has_weights
from tokenfields.text import excerpt

_TORCH_SUFFIXES = (".bin", ".pt", ".pth", ".ckpt")


class HubAddress(NamedTuple):
    """A place on the Hub. `file` is the one that the address shows, if any, and lies in `subfolder`."""

    repository: str
    revision: str | None = None
    subfolder: str = ""
    file: str = ""


def pasted_address(source: str | Path) -> HubAddress | None:
    """Parse the address of a model on the Hub. A local file, or a link to our page, is not one."""
    text = source.strip() if isinstance(source, str) and not os.path.exists(source) else ""
    if "#v=" in text or not re.search(r"hf://|(huggingface|hf)\.co/", text, re.IGNORECASE):
        return None
    from huggingface_hub import errors, parse_hf_uri  # It is slow to import.

    try:
        uri = parse_hf_uri(text.replace("www.huggingface", "huggingface").removesuffix(".git"))
    except errors.HfUriError:
        return None
    is_file = "/tree/" not in text and Path(uri.path_in_repo).suffix
    subfolder, _, file = uri.path_in_repo.rpartition("/") if is_file else (uri.path_in_repo, "", "")
    return HubAddress(uri.id, uri.revision, subfolder, file) if uri.type == "model" else None


def is_model_file(path: Path) -> bool:
    """Whether a file holds a model's weights, and not a table."""
    return path.suffix in (".safetensors", ".gguf") or _is_gguf(path) or _is_torch(path)


def open_files(source: str | Path, revision: str | None = None) -> ModelFiles:
    """Open a folder or a GGUF file if there is one of that name, and otherwise a model on the Hub."""
    address = pasted_address(source)
    files = _open_name(source, revision) if address is None else _open_address(address, revision)
    if not has_weights(files):
        refuse_lone_adapter(files)
        gguf = [name for name in files.names() if name.lower().endswith(".gguf")]
        if len(gguf) > 1:
            raise TokenfieldsError(
                f"{files.name} has several GGUF files. Give the path or the address of one: "
                f"{excerpt(', '.join(gguf), 400)}."
            )
        if gguf:
            return _open_gguf(files, gguf[0])
    if isinstance(files, HubModel) and not files.has(CONFIG_FILE):
        raise TokenfieldsError(f"{files.name} has no {CONFIG_FILE}, so it is not a transformers checkpoint.")
    return files


def _open_address(address: HubAddress, revision: str | None) -> ModelFiles:
    if revision is not None and address.revision not in (None, revision):
        refusal = "The address names the revision {named}, which is not {given}. Leave one of them out."
        raise TokenfieldsError(Message(refusal, named=address.revision, given=Option("revision", revision)))
    files = HubModel(address.repository, address.revision or revision, address.subfolder)
    if address.file and not files.has(address.file):
        raise TokenfieldsError(f"{files.name} has no file {address.file}.")
    return _open_gguf(files, address.file) if address.file.lower().endswith(".gguf") else files


def _open_name(source: str | Path, revision: str | None) -> ModelFiles:
    path = Path(os.path.expanduser(source))
    if os.path.isdir(path) or _is_gguf(path):
        if revision is not None:
            refusal = "{revision} applies to Hub models, and {path} is a {kind}."
            raise TokenfieldsError(Message(refusal, path=source, kind="folder" if path.is_dir() else "file"))
        return Folder(path) if path.is_dir() else _open_gguf(Folder(path.parent), path.name)
    if path.suffix.lower() == ".gguf" and os.path.exists(path):
        raise TokenfieldsError(f"{source} does not start as a GGUF file does. It may be a Git LFS pointer.")
    if _is_torch(path):
        raise TokenfieldsError(
            f"{source} is a pickled PyTorch file, which is read only as part of a checkpoint. Give a folder "
            f"that holds the model's {CONFIG_FILE}, and its state dict as pytorch_model.bin."
        )
    if os.path.exists(path):
        raise TokenfieldsError(
            f"{source} is not a checkpoint. Give a folder, a .safetensors or GGUF file, or a Hub id."
        )
    if isinstance(source, str) and "://" in source:
        raise TokenfieldsError(f"{source} is not the address of a model on the Hugging Face Hub.")
    if isinstance(source, Path) or not is_hub_id(source):
        raise TokenfieldsError(f"{source} was not found: there is no such file or folder.")
    return HubModel(source, revision)


def _open_gguf(home: ModelFiles, name: str) -> GgufFiles:
    path = home.file(name)
    assert path is not None
    inside = quote(f"{home.subfolder}/{name}".lstrip("/"))
    address = f"https://huggingface.co/{home.root}/blob/{home.revision}/{inside}"
    return GgufFiles(path, home, address if isinstance(home, HubModel) else str(path))


def _is_gguf(path: Path) -> bool:
    return re.match(rb"GGUF.\0\0\0", _start(path), re.DOTALL) is not None


def _is_torch(path: Path) -> bool:
    """torch writes a zip archive of a pickle, and once wrote the pickle alone."""
    return path.suffix in _TORCH_SUFFIXES and bool(re.match(rb"\x80|PK.*data\.pkl", _start(path), re.DOTALL))


def _start(path: Path) -> bytes:
    if not os.path.isfile(path) or not os.access(path, os.R_OK):  # a pipe cannot be read twice
        return b""
    with path.open("rb") as file:
        return file.read(512)
