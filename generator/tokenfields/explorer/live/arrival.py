"""Take a model's files from the page, piece by piece. Only one model is held at a time."""

import gc
from typing import TypedDict

from tokenfields.errors import TokenfieldsError
from tokenfields.explorer.live.source import LiveSource
from tokenfields.explorer.scene import Scene
from tokenfields.explorer.subjects.names import LIVE
from tokenfields.transformer.host import Host
from tokenfields.transformer.loading import Loading


class LoadedModel(TypedDict):
    name: str
    revision: str
    checksum: int
    #: Its own sharpness.
    beta: float
    has_chat: bool
    #: The most tokens in a text.
    context: int


class Arrival:
    """`files` gives the names and sizes of the small files that are joined in `data`."""

    def __init__(self, host: Host, data: bytes, files: list[tuple[str, int]]) -> None:
        small, start = {}, 0
        for name, size in files:
            small[name], start = data[start : start + size], start + size
        self.loading = Loading(host, small)

    def finish(self, scene: Scene, name: str, revision: str, checksum: int | None) -> LoadedModel:
        """A kept copy must have the `checksum` that it had. Files from disk get theirs for a revision."""
        if checksum not in (None, self.loading.checksum):
            raise TokenfieldsError("Its files are not as they were when they came.")
        model, revision = self.loading.finish(), revision or f"files-{self.loading.checksum:08x}"
        scene.library[LIVE] = LiveSource.of(model, name, revision)
        return {
            "name": name,
            "revision": revision,
            "checksum": self.loading.checksum,
            "beta": model.head.beta,
            "has_chat": bool(model.tokenizer.template),
            "context": model.transformer.shape.context,
        }


def unload(scene: Scene) -> None:
    """Free the model that is held, and all that was computed from it."""
    if scene.library.pop(LIVE, None):
        scene.forget()
    gc.collect()
