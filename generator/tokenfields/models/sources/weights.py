"""Find a checkpoint's tensors by name, opening only the shards that hold them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any

from tokenfields.errors import Message, TokenfieldsError
from tokenfields.head.stored import Stored
from tokenfields.models.sources.config import CONFIG_FILE
from tokenfields.models.sources.files import Folder, ModelFiles
from tokenfields.models.sources.tensors import WeightFile
from tokenfields.text import excerpt

SINGLE = "model.safetensors"
PICKLE = "pytorch_model.bin"
INDEX = ".index.json"
_WRAPPERS = re.compile(r"(?<![^.])(_orig_mod|_fsdp_wrapped_module|_checkpoint_wrapped_module)\.")
_OTHER_WEIGHTS = (".safetensors", ".bin", ".pt", ".pth", ".ckpt", ".h5", ".msgpack", ".onnx", ".npz")


def has_weights(files: ModelFiles) -> bool:
    return bool(_entry_file(files) or _whole_sets(files))


class Weights:
    """The tensors that transformers would load from a checkpoint.

    Tensors go by plain names, without what `torch.compile` and parallel training put into them.

    Attributes:
        weight_map: the shard that holds each tensor.
        entry: the file that lists the tensors, or else the first shard.
        shards: the names of the files that hold the weights.
    """

    def __init__(self, files: ModelFiles, only: str | None = None) -> None:
        self.files = files
        self.notes: list[str | Message] = []
        self._open: dict[str, WeightFile] = {}
        self._whole = False
        self.entry, stored = (only, self._contents([only])) if only else self._locate()
        self.shards = sorted(set(stored.values()))
        self._plain = _plain_names(stored)
        self._stored = {plain: name for name, plain in self._plain.items()}
        self.weight_map = {self._plain[name]: shard for name, shard in stored.items()}

    def plain(self, name: str) -> str:
        """Return the name that a tensor goes by, given the one that it is stored under."""
        return self._plain.get(name, name)

    def find(self, names: Iterable[str]) -> str | None:
        """Return the first of these names that the checkpoint has."""
        return next((name for name in names if name in self.weight_map), None)

    def tensor(self, name: str) -> Stored:
        listed, stored = self.weight_map[name], self._stored[name]
        if not self.files.has(listed):
            raise TokenfieldsError(f"{self.entry} puts {name} in the shard {listed}, which is missing.")
        # transformers takes a tensor from the last shard that has it, whatever the index says. On the Hub
        # that can be known cheaply only if every shard is going to be fetched.
        first = [] if self._whole and not isinstance(self.files, Folder) else [listed]
        for shard in (*first, *filter(self.files.has, reversed(self.shards))):
            if stored in self._file(shard).entries:
                return self._file(shard).tensor(stored)
        raise TokenfieldsError(f"{self.entry} puts {name} in the shard {listed}, which does not hold it.")

    def share_storage(self, name: str, other: str) -> bool:
        """Whether two names are one tensor. A pickle stores a tied tensor so, and safetensors cannot."""
        shard = self.weight_map[name]
        if shard != self.weight_map[other] or shard.endswith(".safetensors"):
            return False
        return self.tensor(name).__array_interface__ == self.tensor(other).__array_interface__

    def missing(self) -> list[str]:
        """List the shards that the index names and the checkpoint lacks."""
        return [shard for shard in self.shards if not self.files.has(shard)]

    def size(self) -> int:
        """Return the bytes of the shards that are files."""
        return self.files.stored_bytes(self.shards)

    def fetch_whole(self) -> None:
        """From now on fetch whole shards and not single tensors, because the model will be run."""
        self._whole = True
        self._open = {name: file for name, file in self._open.items() if not name.endswith(".safetensors")}

    def state_dict(self) -> dict[str, Any]:
        """Return every tensor for torch. They are the very tensors that `tensor` gives."""
        return {name: tensor for shard in self.shards for name, tensor in self.tensors_in(shard).items()}

    def tensors_in(self, shard: str) -> dict[str, Any]:
        """Return one shard's part of the state dict, mapped into memory where its format allows."""
        later = {name for other in self.shards if other > shard for name in self._file(other).entries}
        tensors = self._file(shard).for_torch().items()
        return {self.plain(name): tensor for name, tensor in tensors if name not in later}

    def _file(self, name: str) -> WeightFile:
        if name not in self._open:
            self._open[name] = self.files.weights(name, self._whole)
        return self._open[name]

    def _contents(self, shards: Iterable[str]) -> dict[str, str]:
        return {name: shard for shard in shards for name in self._file(shard).entries}

    def _locate(self) -> tuple[str, dict[str, str]]:
        """Return the entry file, and the shard of each stored name."""
        files, entry = self.files, _entry_file(self.files)
        if entry is not None and not entry.endswith(INDEX):
            if files.has(entry + INDEX) or _whole_sets(files, entry):
                self.notes.append(f"{entry} was read, as transformers does, and not the shards beside it.")
            return entry, self._contents([entry])
        listed = {} if entry is None else self._read_index(entry)
        present = sorted(filter(files.has, set(listed.values())))
        # transformers loads nothing without a whole index, so a whole set of shards cannot be the wrong one.
        is_broken = entry is None or len(present) < len(set(listed.values()))
        if is_broken and (sets := _whole_sets(files, entry)):
            fault = f"{entry} names shards that are missing" if entry else f"There is no {SINGLE}{INDEX}"
            if len(sets) > 1:
                raise TokenfieldsError(
                    f"{fault}, and {files.name} has several whole sets of shards, which start with "
                    f"{sets[0][0]} and {sets[1][0]}. Remove all but one."
                )
            self.notes.append(f"{fault}, so the whole set that starts with {sets[0][0]} was read.")
            return sets[0][0], self._contents(sets[0])
        if entry is None:
            other = next((f" It has {name}." for name in files.names() if name.endswith(_OTHER_WEIGHTS)), "")
            raise TokenfieldsError(
                f"{files.name} has no weights under a name that is read: neither {SINGLE}, {PICKLE}, nor a "
                f"whole set of their shards.{other}"
            )
        return entry, self._corrected(entry, listed, present) if isinstance(files, Folder) else listed

    def _read_index(self, index: str) -> dict[str, str]:
        suffix = PurePosixPath(index.removesuffix(INDEX)).suffix
        listed = (self.files.json(index) or {}).get("weight_map")
        if not (isinstance(listed, dict) and listed and all(_is_file(x, suffix) for x in listed.values())):
            raise TokenfieldsError(f"{index} needs a weight_map to {suffix} files in its own folder.")
        return listed

    def _corrected(self, index: str, listed: dict[str, str], present: list[str]) -> dict[str, str]:
        """Mend an index from the shards' own headers, which in a folder cost nothing to read."""
        actual: dict[str, str] = {}
        for shard in present:
            with suppress(TokenfieldsError):  # a damaged shard is reported when it is needed
                actual |= self._contents([shard])
        if wrong := sorted(name for name, shard in actual.items() if listed.get(name) != shard):
            self.notes.append(f"{index} is wrong about {wrong[0]}, so the shards' own lists were used.")
        # What no shard holds stays listed, so that a lost head is not taken for a tied one.
        held = set(map(_unwrapped, actual))
        return {name: shard for name, shard in listed.items() if _unwrapped(name) not in held} | actual


def _entry_file(files: ModelFiles) -> str | None:
    """Return the file of weights, or the index, that transformers would start from."""
    chosen = (files.json(CONFIG_FILE) or {}).get("transformers_weights")
    if chosen is None:
        return next(filter(files.has, (SINGLE, SINGLE + INDEX, PICKLE, PICKLE + INDEX)), None)
    if not (_is_file(str(chosen).removesuffix(INDEX), ".safetensors") and files.has(str(chosen))):
        raise TokenfieldsError(
            f"transformers_weights in {CONFIG_FILE} names {excerpt(chosen)}, which is no safetensors file or "
            f"index of {files.name}."
        )
    return str(chosen)


def _whole_sets(files: ModelFiles, entry: str | None = None) -> list[list[str]]:
    """Find each run of shards from `model-00001-of-0000n.safetensors` to the nth, named as `entry` is."""
    if entry is None:
        return _whole_sets(files, SINGLE) or _whole_sets(files, PICKLE)
    stem, suffix = map(re.escape, entry.removesuffix(INDEX).rsplit(".", 1))
    sets: dict[int, dict[int, str]] = defaultdict(dict)
    for name in files.names():
        if found := re.fullmatch(rf"{stem}-(\d+)-of-(\d+)\.{suffix}", name):
            sets[int(found[2])][int(found[1])] = name
    return [
        list(shards.values())
        for count, shards in sets.items()
        if len(shards) == count and sorted(shards) == list(range(1, count + 1))
    ]


def _is_file(name: object, suffix: str) -> bool:
    return isinstance(name, str) and name.endswith(suffix) and PurePosixPath(name).name == name


def _unwrapped(name: str) -> str:
    return re.sub(r"^(module\.)+", "", _WRAPPERS.sub("", name))


def _plain_names(stored: Iterable[str]) -> dict[str, str]:
    """Map each stored name to its plain one. Names that would collide stay as they are."""
    plain = {name: _unwrapped(name) for name in stored}
    uses = Counter(plain.values())
    return {name: short if uses[short] == 1 else name for name, short in plain.items()}
