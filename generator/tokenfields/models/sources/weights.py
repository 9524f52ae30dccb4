"""Find a checkpoint's tensors by name, opening only the shards that hold them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

from tokenfields.errors import Message, TokenfieldsError
from tokenfields.head.stored import Stored
from tokenfields.models.sources.config import CONFIG_FILE
from tokenfields.models.sources.files import Folder, ModelFiles
from tokenfields.models.sources.tensors import WeightFile

SINGLE = "model.safetensors"
PICKLE = "pytorch_model.bin"
_INDEX = ".index.json"
_WRAPPERS = re.compile(r"(?<![^.])(_orig_mod|_fsdp_wrapped_module|_checkpoint_wrapped_module)\.")
_OTHER_WEIGHTS = (".safetensors", ".bin", ".pt", ".pth", ".ckpt", ".h5", ".msgpack", ".onnx", ".npz")


def has_weights(files: ModelFiles) -> bool:
    return _whole_name(files) is not None


class Shards:
    """`homes` maps each tensor to its file, and `entry` is the file that lists them, or the first shard.

    Tensors go by plain names: without what `torch.compile` and parallel training put into them.
    """

    def __init__(self, files: ModelFiles, only: Path | None = None) -> None:
        self.files = files
        self.notes: list[str | Message] = []
        self._open: dict[str, WeightFile] = {}
        self._whole = False
        self.entry, stored = (only.name, self._contents([only.name])) if only else self._locate()
        self._shards = sorted(set(stored.values()))
        self._plain = _plain_names(stored)
        self._stored = {plain: name for name, plain in self._plain.items()}
        self.homes = {self._plain[name]: home for name, home in stored.items()}

    def plain(self, name: str) -> str:
        """The name that a tensor goes by, given the one that it is stored under."""
        return self._plain.get(name, name)

    def find(self, names: Iterable[str]) -> str | None:
        """The first of these names that the checkpoint has."""
        return next((name for name in names if name in self.homes), None)

    def tensor(self, name: str) -> Stored:
        home, stored = self.homes[name], self._stored[name]
        if not self.files.has(home):
            raise TokenfieldsError(f"{self.entry} puts {name} in the shard {home}, which is missing.")
        for shard in (home, *filter(self.files.has, self._shards)):  # an index may be out of date
            if stored in self._file(shard).entries:
                return self._file(shard).tensor(stored)
        raise TokenfieldsError(f"{self.entry} puts {name} in the shard {home}, which does not hold it.")

    def are_one(self, name: str, other: str) -> bool:
        """A pickle lists a tied tensor under both its names, and stores it once. Safetensors cannot."""
        home = self.homes[name]
        if home != self.homes[other] or home.endswith(".safetensors"):
            return False
        return self.tensor(name).__array_interface__ == self.tensor(other).__array_interface__

    def missing(self) -> list[str]:
        """The shards that the index names and the checkpoint lacks."""
        return [shard for shard in self._shards if not self.files.has(shard)]

    def fetch_whole(self) -> None:
        """From now on fetch whole shards and not single tensors, because the model will be run."""
        self._whole = True
        self._open = {name: file for name, file in self._open.items() if not name.endswith(".safetensors")}

    def for_torch(self) -> dict[str, object]:
        """The whole model's state dict, of the very tensors that `tensor` gives."""
        self.fetch_whole()
        state: dict[str, object] = {}
        for shard in self._shards:
            for stored, tensor in self._file(shard).for_torch().items():
                name = self.plain(stored)
                if name not in state or self.homes.get(name) == shard:
                    state[name] = tensor
        return state

    @property
    def names(self) -> list[str]:
        """The files that hold the weights."""
        return list(self._shards)

    def tensors_in(self, shard: str) -> dict[str, Any]:
        """One file's part of `for_torch`, mapped into memory where its format allows."""
        self.fetch_whole()
        tensors = {self.plain(stored): tensor for stored, tensor in self._file(shard).for_torch().items()}
        return {name: tensor for name, tensor in tensors.items() if self.homes.get(name, shard) == shard}

    def _file(self, name: str) -> WeightFile:
        if name not in self._open:
            self._open[name] = self.files.weights(name, self._whole)
        return self._open[name]

    def _contents(self, shards: Iterable[str]) -> dict[str, str]:
        return {name: shard for shard in shards for name in self._file(shard).entries}

    def _locate(self) -> tuple[str, dict[str, str]]:
        """The entry, and each stored name's file."""
        files, single = self.files, _whole_name(self.files)
        if single is None:
            others = [name for name in files.names() if name.endswith(_OTHER_WEIGHTS)]
            raise TokenfieldsError(
                f"{files.name} has no weights under a name that is read: neither {SINGLE}, {PICKLE}, nor a "
                f"whole set of their shards.{f' It has {others[0]}.' if others else ''}"
            )
        index = single + _INDEX
        homes = self._read_index(index, PurePosixPath(single).suffix)
        named = sorted(set(homes.values()))
        present = list(filter(files.has, named))
        if not present and files.has(single):
            if homes:
                self.notes.append(f"Every shard that {index} names is missing, so {single} was read.")
            elif _whole_sets(files, single):
                self.notes.append(f"Shards without an index lie beside {single}, and were not read.")
            return single, self._contents([single])
        if not (homes and present == named) and (sets := _whole_sets(files, single)):
            fault = f"{index} names shards that are missing" if homes else f"There is no {index}"
            if len(sets) > 1:
                raise TokenfieldsError(
                    f"{fault}, and {files.name} has several whole sets of shards, which start with "
                    f"{sets[0][0]} and {sets[1][0]}. Remove all but one."
                )
            self.notes.append(f"{fault}, so the whole set that starts with {sets[0][0]} was read.")
            return sets[0][0], self._contents(sets[0])
        if single not in named and files.has(single):
            self.notes.append(f"A stray {single} lies beside the shards. The shards were read.")
        return index, self._corrected(index, homes, present)

    def _read_index(self, index: str, suffix: str) -> dict[str, str]:
        content = self.files.json(index)
        if content is None:
            return {}
        homes = content.get("weight_map")
        if not isinstance(homes, dict) or not homes or not all(_is_file(h, suffix) for h in homes.values()):
            raise TokenfieldsError(f"{index} needs a weight_map to {suffix} files in its own folder.")
        return homes

    def _corrected(self, index: str, homes: dict[str, str], present: list[str]) -> dict[str, str]:
        """In a folder the shards' own headers cost nothing to read, and they outrank the index."""
        if not isinstance(self.files, Folder):
            return homes
        held = {}
        for shard in present:
            with suppress(TokenfieldsError):  # a damaged shard is reported when it is needed
                if shard.endswith(".safetensors"):
                    held[shard] = self._file(shard).entries
        actual = {name: shard for shard, names in held.items() for name in names} | {
            name: home for name, home in homes.items() if home not in held or name in held[home]
        }
        # What no shard holds stays listed, so that a lost head is not taken for a tied one.
        if wrong := sorted(name for name, home in actual.items() if homes.get(name) != home):
            self.notes.append(f"{index} is wrong about {wrong[0]}, so the shards' own lists were used.")
        return _without_renamed(homes, actual) | actual


def _without_renamed(homes: dict[str, str], actual: dict[str, str]) -> dict[str, str]:
    held = set(map(_unwrapped, actual))
    return {name: home for name, home in homes.items() if _unwrapped(name) not in held}


def _whole_name(files: ModelFiles) -> str | None:
    """The name that the weights have as one file. Their index and their shards are named after it."""
    chosen = (files.json(CONFIG_FILE) or {}).get("transformers_weights")
    chosen = chosen.removesuffix(_INDEX) if isinstance(chosen, str) else None
    names = [chosen] * _is_file(chosen, ".safetensors") + [SINGLE, PICKLE]
    return next(
        (n for n in names if n and (files.has(n) or files.has(n + _INDEX) or _whole_sets(files, n))), None
    )


def _whole_sets(files: ModelFiles, single: str) -> list[list[str]]:
    """Each run of shards from `model-00001-of-0000n.safetensors` to the nth."""
    stem, suffix = map(re.escape, single.rsplit(".", 1))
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
    """Names that would collide stay as they are."""
    plain = {name: _unwrapped(name) for name in stored}
    uses = Counter(plain.values())
    return {name: short if uses[short] == 1 else name for name, short in plain.items()}
