"""The model of which a changed copy is written: where it came from, and its files."""

import copy
import os
from contextlib import suppress
from pathlib import Path

from tokenfields.errors import Message, TokenfieldsError
from tokenfields.models.model import CausalModel, ModelInMemory
from tokenfields.models.sources.checkpoint import Checkpoint
from tokenfields.models.sources.config import GENERATION_FILE
from tokenfields.models.sources.files import Folder, ModelFiles
from tokenfields.models.sources.locate import open_files
from tokenfields.models.sources.wrappers import is_adapted, quiet_transformers
from tokenfields.output.staging import Output, writing_to


def _source(model: CausalModel) -> str:
    """Return the folder or Hub id from which the model came, or an empty string."""
    if isinstance(model, ModelInMemory):
        return str(model.unwrapped.core.name_or_path or "")
    return model.checkpoint.files.location


def refuse_own_folder(model: CausalModel, folder: Path) -> None:
    source = _source(model)
    if os.path.isdir(source) and Path(os.path.realpath(folder)).is_relative_to(os.path.realpath(source)):
        refusal = "{folder} is in the model's own folder, which is never changed. Name another with {out}."
        raise TokenfieldsError(Message(refusal, folder=folder))


def published_files(model: CausalModel) -> ModelFiles | None:
    """Find the files that hold the licence. A model in memory may have none, or its folder may be gone."""
    if not isinstance(model, ModelInMemory):
        return model.checkpoint.files
    with suppress(TokenfieldsError):
        return open_files(_source(model)) if _source(model) else None
    return None


def stored_checkpoint(model: CausalModel, output: Output) -> Checkpoint:
    """Return the model as files. transformers saves one in memory, since only it knows how it is stored."""
    if not isinstance(model, ModelInMemory):
        return model.checkpoint
    core = model.unwrapped.core
    if any(is_adapted(each) or hasattr(each, "modules_to_save") for each in core.modules()):
        raise TokenfieldsError("The model has an adapter. Give what its merge_and_unload() returns.")
    transformers = quiet_transformers()
    # Saving writes into a model's settings, so it is done to a copy that shares the weights.
    shallow = copy.copy(core)
    shallow.config, shallow.generation_config = copy.deepcopy(core.config), transformers.GenerationConfig()
    with writing_to(output.folder):
        shallow.save_pretrained(output.scratch, max_shard_size="5GB")
        # transformers would refuse to save some settings that it runs, such as an unused temperature.
        core.generation_config.to_json_file(output.scratch / GENERATION_FILE)
    return Checkpoint(Folder(output.scratch), model.by_hand)
