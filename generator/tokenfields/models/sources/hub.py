"""A checkpoint on the Hugging Face Hub, fetched one file at a time."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from urllib.parse import quote

from tokenfields.models.sources.config import CONFIG_FILE
from tokenfields.models.sources.files import FetchError, ModelFiles
from tokenfields.models.sources.ranges import RemoteTensors
from tokenfields.models.sources.tensors import WeightFile
from tokenfields.output.staging import cache_entry

_TIMEOUT_SECONDS = 60
_LOG_IN = "run `hf auth login` or set HF_TOKEN"


def cache_folder() -> Path:
    """Return our part of the cache that the Hub's client sets aside for libraries."""
    from huggingface_hub import constants

    return Path(constants.HF_ASSETS_CACHE, "tokenfields").expanduser()


def is_hub_id(text: str) -> bool:
    from huggingface_hub import errors, utils

    try:
        utils.validate_repo_id(text)  # type: ignore[attr-defined]  # it declares no exports
    except errors.HFValidationError:
        return False
    return True


class HubModel(ModelFiles):
    """A model on the Hub, pinned to the commit that its configuration came from.

    A file is absent only if the commit's list of files lacks it, or the Hub has said so of that very file.
    The list is kept on disk, so that the same can be told offline.
    """

    def __init__(self, repository: str, revision: str | None, subfolder: str = "") -> None:
        self.root, self.revision, self.subfolder = repository, revision, subfolder
        self.name = self.location = repository
        self._found = False
        try:
            self.revision = self._download(CONFIG_FILE).parents[self._path(CONFIG_FILE).count("/")].name
        except FetchError:
            listed = self._ask_for_list()
            if listed is None or self._path(CONFIG_FILE) in listed[1]:
                raise
            self.revision, self._listed = listed
        self._found = True
        if subfolder:
            self.name = f"{repository}/{subfolder}"
            self.location = f"https://huggingface.co/{repository}/tree/{self.revision}/{quote(subfolder)}"

    def file(self, name: str) -> Path | None:
        return self._download(name) if self.has(name) else None

    def has(self, name: str) -> bool:
        from huggingface_hub import errors, hf_hub_download

        if self._listed is not None:
            return self._path(name) in self._listed
        if (cached := self._cached(name)) is not None:
            return cached
        seen = self._folder() / "seen" / quote(self._path(name), safe="")
        if seen.exists():
            return True
        with self._reported(name):
            try:  # the client records an absence, and we a presence
                hf_hub_download(self.root, self._path(name), revision=self.revision, dry_run=True)
            except errors.RemoteEntryNotFoundError:
                return False
            except errors.DryRunError as error:
                raise errors.LocalEntryNotFoundError(name) from error.__cause__
        with suppress(OSError), cache_entry(seen) as file:
            file.touch()
        return True

    def names(self) -> list[str]:
        paths = map(PurePosixPath, self._listed or ())
        return sorted(
            str(path.relative_to(self.subfolder)) for path in paths if path.is_relative_to(self.subfolder)
        )

    def is_listed(self) -> bool:
        return self._listed is not None

    def weights(self, name: str, whole: bool = False) -> WeightFile:
        from huggingface_hub import hf_hub_url

        download = partial(super().weights, name)
        if whole or not name.endswith(".safetensors") or self._cached(name):
            return download()
        url = hf_hub_url(self.root, self._path(name), revision=self.revision)
        cache = self._folder() / "ranges" / quote(self._path(name), safe="")
        return RemoteTensors(url, cache, download, partial(self._reported, name))

    @cached_property
    def _listed(self) -> frozenset[str] | None:
        """Every file of the commit, or None if neither this disk nor the Hub can say."""
        import huggingface_hub

        record = self._folder() / "files.json"
        with suppress(OSError, ValueError, TypeError):
            return frozenset(json.loads(record.read_bytes()))
        if (listed := self._ask_for_list()) is not None:
            with suppress(OSError), cache_entry(record) as file:  # a cache may be read-only
                file.write_text(json.dumps(sorted(listed[1])))
            return listed[1]
        with suppress(Exception):  # `hf download` leaves a list of its own, in recent versions
            tree = huggingface_hub.get_cached_repo_tree(self.root, revision=self.revision)
            return frozenset(file.path for file in tree)
        return None

    def _ask_for_list(self) -> tuple[str, frozenset[str]] | None:
        """Return the commit and its files, or None if the Hub does not answer."""
        from huggingface_hub import HfApi

        try:
            info = HfApi().model_info(self.root, revision=self.revision, timeout=_TIMEOUT_SECONDS)
        except Exception:  # each file is then asked for by itself, and that failure is reported
            return None
        if not info.sha or not info.sha.isalnum() or not info.siblings:
            return None
        return info.sha, frozenset(file.rfilename for file in info.siblings)

    def _download(self, name: str) -> Path:
        from huggingface_hub import hf_hub_download

        with self._reported(name):
            return Path(hf_hub_download(self.root, self._path(name), revision=self.revision))

    def _cached(self, name: str) -> bool | None:
        """Return True if the client's cache has the file, False if it records an absence, or else None."""
        from huggingface_hub import try_to_load_from_cache

        cached = try_to_load_from_cache(self.root, self._path(name), revision=self.revision)
        return None if cached is None else isinstance(cached, str)

    def _folder(self) -> Path:
        """Return our own folder for this commit."""
        return cache_folder() / self.root.replace("/", "--") / str(self.revision)

    def _path(self, name: str) -> str:
        return f"{self.subfolder}/{name}" if self.subfolder else name

    @contextmanager
    def _reported(self, name: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            raise fetch_error(error, self.root, self._path(name), self.revision, self._found) from None


def fetch_error(error: BaseException, model: str, file: str, revision: str | None, found: bool) -> FetchError:
    """Say why the Hub did not give a file. `found` says whether the model itself is known to exist."""
    from huggingface_hub import errors

    response = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
    status = getattr(response, "status_code", None)
    if isinstance(error, errors.GatedRepoError):
        cause = f"{model} is gated. Accept its terms at https://huggingface.co/{model}, then {_LOG_IN}."
    elif isinstance(error, errors.RevisionNotFoundError):
        cause = f"{model} has no revision {revision!r}."
    elif not found and isinstance(error, errors.RepositoryNotFoundError | errors.HFValidationError):
        cause = (
            f"{model} was not found: it is no file or folder here, and no model on the Hugging Face "
            f"Hub. If the model is private, {_LOG_IN}."
        )
    elif not found and status in (401, 403, 404):
        cause = (
            f"The Hugging Face Hub refused {model} (HTTP {status}): the model does not exist, "
            f"or it is private or gated. Check the name, then {_LOG_IN}."
        )
    elif status is not None and status >= 400:
        advice = f"Check any proxy, or {_LOG_IN}" if status in (401, 403, 404) else "Try again later"
        cause = f"The Hugging Face Hub did not give {file} of {model} (HTTP {status}). {advice}."
    elif isinstance(error, errors.LocalEntryNotFoundError | errors.OfflineModeIsEnabled):
        cause = (
            f"The Hugging Face Hub cannot be reached, and the local cache has neither {file} of {model} nor "
            "a record that there is none. Check the connection and HF_HUB_OFFLINE. After one run with a "
            "connection, the same run works without."
        )
    else:
        cause = f"{file} of {model} could not be downloaded: {str(error) or repr(error)}"
    return FetchError(cause)
