"""The model that is to be pruned, from its files or from memory."""

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tokenfields.errors import Message, TokenfieldsError
from tokenfields.models.pruning.options import PruningOptions
from tokenfields.models.running import tokenizing
from tokenfields.models.running.borrowing import borrowed
from tokenfields.models.running.hooks import CannotRunError
from tokenfields.models.running.loading import load_tokenizer, runnable_skeleton, will_run
from tokenfields.models.running.runner import Runner
from tokenfields.models.running.skeleton import quiet_transformers
from tokenfields.models.sources.files import Folder, ModelFiles
from tokenfields.models.sources.layout import Layout
from tokenfields.models.sources.load import Checkpoint, is_name, open_checkpoint, open_live
from tokenfields.models.sources.locate import open_files
from tokenfields.models.sources.weights import Shards
from tokenfields.models.sources.wrappers import LiveModel, is_adapted


@dataclass(frozen=True)
class Original:
    """`stored` has the weights and settings as files, `published` the licence, and `run` loads the model."""

    name: str
    stored: Checkpoint
    shards: Shards
    published: ModelFiles | None
    tokenizer: Any
    run: Callable[[], Runner]


@contextmanager
def opened(
    model: object, tokenizer: object | None, revision: str | None, options: PruningOptions, scratch: Path
) -> Iterator[Original]:
    if is_name(model):
        if tokenizer is not None:
            raise TokenfieldsError(Message("{tokenizer} goes with a model in memory. Files bring their own."))
        yield _from_files(open_checkpoint(model, revision, Layout(), will_run(options)), options)
        return
    options.refuse_for_a_model_in_memory()
    with borrowed(model) as live:
        yield _from_memory(live, tokenizer, revision, scratch)


def _from_files(checkpoint: Checkpoint, options: PruningOptions) -> Original:
    shards = checkpoint.shards
    if shards is None or checkpoint.config is None:
        raise CannotRunError("it is a bare head, with no configuration of a model")
    checkpoint.refuse_id_map()
    runnable_skeleton(checkpoint.config, shards, options)
    if (tokenizer := load_tokenizer(shards.files, chat=True)) is None:
        raise TokenfieldsError(f"{checkpoint.name} has no tokenizer, so it cannot be pruned.")
    return Original(
        checkpoint.name, checkpoint, shards, shards.files, tokenizer, lambda: Runner(checkpoint, options)
    )


def _from_memory(model: LiveModel, given: object | None, revision: str | None, scratch: Path) -> Original:
    """transformers saves it first, since only it knows how this architecture's tensors are stored."""
    core = model.core
    if any(is_adapted(each) or hasattr(each, "modules_to_save") for each in core.modules()):
        raise TokenfieldsError("The model has an adapter. Prune what its merge_and_unload() gives.")
    if given is not None:
        tokenizing.refuse_other_than_tokenizer(given)
    tokenizer: Any = tokenizing.own_tokenizer(core, chat=True) if given is None else given
    checkpoint, tap = open_live(model, revision, Layout())
    quiet_transformers()
    # Saving writes into a model's settings, so it is done to a twin that shares the weights.
    twin = copy.copy(core)
    twin.config = copy.deepcopy(core.config)
    twin.generation_config = copy.deepcopy(core.generation_config)
    twin.save_pretrained(scratch, max_shard_size="5GB")
    tokenizer.save_pretrained(scratch)
    stored, published = open_checkpoint(scratch, None, Layout()), None
    with suppress(TokenfieldsError):  # it may have been made from nothing, or its folder may be gone
        published = open_files(core.name_or_path, None) if core.name_or_path else None
    runner = Runner.borrowing(checkpoint, tap, tokenizer)
    return Original(checkpoint.name, stored, Shards(Folder(scratch)), published, tokenizer, lambda: runner)
