"""Load a whole model with transformers, or say why that cannot be done here."""

import re
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from typing import Any, NamedTuple

from tokenfields.errors import Message
from tokenfields.models.running.faults import fault_in_files, fault_in_tensors, unused_tensors
from tokenfields.models.running.hooks import CannotRunError
from tokenfields.models.running.placement import DEFAULT_PLACEMENT, Placed, Placement, place
from tokenfields.models.running.skeleton import build_skeleton, quiet_transformers
from tokenfields.models.sources.config import ModelConfig
from tokenfields.models.sources.files import FetchError, ModelFiles
from tokenfields.models.sources.load import Checkpoint, WillRun
from tokenfields.models.sources.pieces import VOCABULARY_FILES
from tokenfields.models.sources.weights import Shards
from tokenfields.models.sources.wrappers import cause_of
from tokenfields.models.states.options import StateOptions

_TOKENIZER_FILE = re.compile(r"(tokenizer|vocab|merges|special_tokens|added_tokens|tekken)[^/]*|[^/]*\.model")


class LoadedModel(NamedTuple):
    """torch and transformers are optional, so their objects are untyped here."""

    model: Any
    #: None if the checkpoint has none.
    tokenizer: Any
    #: Text that changes whenever the model or its placement does.
    version: str


class Skeleton(NamedTuple):
    """A model without its weights, and where they are to go."""

    model: Any
    placed: Placed


def will_run(options: StateOptions) -> WillRun:
    """For `open_checkpoint`, so that a head is not fetched once alone and again with its shard."""

    def answer(config: ModelConfig, shards: Shards) -> bool:
        if shards.files.revision is None or not options.calibrate:  # a folder has nothing to fetch
            return False
        if options.hidden is not None and not options.prompts:
            return False
        try:
            runnable_skeleton(config, shards, options)
        except CannotRunError:
            return False
        return True

    return answer


def load_model(checkpoint: Checkpoint, placement: Placement = DEFAULT_PLACEMENT) -> LoadedModel:
    if checkpoint.config is None or checkpoint.shards is None:
        raise CannotRunError("a bare head has no model to run")
    shards = checkpoint.shards
    skeleton = runnable_skeleton(checkpoint.config, shards, placement)
    tokenizer = load_tokenizer(shards.files, chat=True)
    version = " ".join([shards.files.version(), *skeleton.placed])
    return LoadedModel(load_weights(skeleton, shards, checkpoint), tokenizer, version)


@contextmanager
def _reported() -> Iterator[None]:
    try:
        yield
    except (CannotRunError, FetchError):
        raise
    except Exception as error:  # transformers raises many kinds, for files that the head did not need
        raise CannotRunError(f"transformers cannot load the model ({cause_of(error)})") from None


def _refuse(fault: str | Message | None) -> None:
    if fault is not None:
        raise CannotRunError(fault)


def runnable_skeleton(config: ModelConfig, shards: Shards, placement: Placement) -> Skeleton:
    """Refuse all that can be refused before any weights are downloaded."""
    if not (find_spec("torch") and find_spec("transformers")):
        raise CannotRunError("torch and transformers are not installed (they are the models extra)")
    placed = place(placement, config)
    _refuse(fault_in_files(config, shards))
    with _reported():
        model = build_skeleton(config)
        _refuse(placed.fault_in_size(sum(parameter.numel() for parameter in model.parameters())))
    return Skeleton(model, placed)


def load_tokenizer(files: ModelFiles, chat: bool = False) -> Any:
    """None if the checkpoint has none. Its chat template is fetched only for a `chat`."""
    if not any(map(files.has, VOCABULARY_FILES)):
        return None
    # They are fetched here, because transformers takes some failures for absent files.
    usual = (*VOCABULARY_FILES, "merges.txt", "tokenizer_config.json", *["chat_template.jinja"] * chat)
    for name in (*usual, *filter(_TOKENIZER_FILE.fullmatch, files.names())):
        files.file(name)
    with _reported():
        return quiet_transformers().AutoTokenizer.from_pretrained(
            files.root,
            subfolder=files.subfolder,
            revision=files.revision or "main",
            local_files_only=True,
            trust_remote_code=False,
        )


def load_weights(skeleton: Skeleton, shards: Shards, checkpoint: Checkpoint) -> Any:
    """transformers is handed the tensors that the head came from, and looks for no weights itself."""
    with _reported():
        return _fill(skeleton, shards, checkpoint)


def _fill(skeleton: Skeleton, shards: Shards, checkpoint: Checkpoint) -> Any:
    state = shards.for_torch()
    _refuse(fault_in_tensors(state))
    head = state[checkpoint.layout.head_tensor or ""]
    model, report = _from_state(skeleton, state)
    if report["mismatched_keys"]:
        name, found, wanted = min(report["mismatched_keys"])
        _refuse(f"{name} has the shape {tuple(found)}, and the configuration asks for {tuple(wanted)}")
    missing, unexpected = set(report["missing_keys"]), set(report["unexpected_keys"])
    if _supply_head(model, missing, head):
        unexpected.discard(checkpoint.layout.head_tensor)
    if missing:
        _refuse(f"the checkpoint lacks {min(missing)}")
    inside, beside = unused_tensors(model, unexpected)
    if inside:
        _refuse(f"the checkpoint has {inside[0]}, which transformers would run the model without")
    if beside:
        note = (
            f"The model was run without {beside[0]}, which lies outside the layers that text passes through."
        )
        more = f" So do {len(beside) - 1:,} more tensors." * (len(beside) > 1)
        if note + more not in shards.notes:
            shards.notes.append(note + more)
    return model


def _from_state(skeleton: Skeleton, state: dict[str, Any]) -> tuple[Any, Any]:
    """The model and transformers' report. What is offloaded to disk goes when the model does."""
    device, dtype = skeleton.placed
    with ExitStack() as stack:
        where: dict[str, str] = {} if device == "cpu" else {"device_map": device}
        if device == "auto":
            where["offload_folder"] = stack.enter_context(tempfile.TemporaryDirectory(prefix="tokenfields-"))
        model, report = type(skeleton.model).from_pretrained(
            None,
            config=skeleton.model.config,
            state_dict=state,
            dtype=dtype,
            use_kernels=False,
            ignore_mismatched_sizes=True,  # so that they are reported by name
            output_loading_info=True,
            **where,
        )
        weakref.finalize(model, stack.pop_all().close)
    return model, report


def _supply_head(model: Any, missing: set[str], head: Any) -> bool:
    """Give the tensor that the user named as the head to a model that found none of its own."""
    output = getattr(model.get_output_embeddings(), "weight", None)
    names = {name for name, value in model.named_parameters(remove_duplicate=False) if value is output}
    if output is None or len(names) != 1 or not names <= missing or output.shape != head.shape:
        return False
    output.data = head.detach().to(output)
    missing -= names
    return True
