"""Load a whole model with transformers, from a configuration that cannot choose any code to fetch."""

import importlib
import json
import re
import tempfile
import weakref
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from tokenfields.models.running.faults import CannotRunError, refuse_integers, reported, unused_tensors
from tokenfields.models.running.placement import Placed
from tokenfields.models.sources.checkpoint import Checkpoint
from tokenfields.models.sources.config import CONFIG_FILE, GENERATION_FILE, ModelConfig
from tokenfields.models.sources.files import ModelFiles
from tokenfields.models.sources.wrappers import quiet_transformers

# The value of one of these may be a Hub repository, which transformers would download and run.
_CHOOSES_CODE = re.compile(
    r"_?(attn|experts)_implementation\w*|_?use_kernels|kernel_config|output_attentions"
)


def build_skeleton(config: ModelConfig) -> Any:
    """Build the model on torch's meta device, where a parameter has a shape and takes no memory.

    Its attention and its experts run as transformers chooses by default, which is with torch's own kernels.
    """
    torch, transformers = importlib.import_module("torch"), quiet_transformers()
    with tempfile.TemporaryDirectory() as folder:  # only a file gets all of transformers' conversions
        Path(folder, CONFIG_FILE).write_text(json.dumps(_harmless(dict(config.values))))
        settings = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
    with torch.device("meta"):
        return transformers.AutoModelForCausalLM.from_config(
            settings, trust_remote_code=False, dtype=torch.float32
        )


def _harmless(value: object) -> object:
    if isinstance(value, list):
        return list(map(_harmless, value))
    if not isinstance(value, dict):
        return value
    kept = {key: _harmless(inner) for key, inner in value.items() if not _CHOOSES_CODE.fullmatch(str(key))}
    return kept | {key: False for key in kept if re.fullmatch(r"use_\w+_kernels", str(key))}


def load_generation_config(files: ModelFiles) -> Any:
    """Load the settings for generation as `from_pretrained` does, which falls back on `config.json`."""
    kind, own = quiet_transformers().GenerationConfig, files.json(GENERATION_FILE)
    with reported(f"transformers cannot read {GENERATION_FILE}"):
        return kind.from_model_config(files.json(CONFIG_FILE)) if own is None else kind.from_dict(own)


def load_weights(skeleton: Any, checkpoint: Checkpoint, placed: Placed) -> Any:
    """Hand transformers the tensors that the head came from. It looks for no weights itself."""
    with reported("transformers cannot load the model"):
        state = checkpoint.weights.state_dict()
        refuse_integers(state)
        head = state[checkpoint.layout.head_tensor or ""]
        model, report = _from_state(skeleton, state, placed)
        # torch's grouped products need rows of a multiple of 16 bytes.
        experts = (each for name, each in model.named_parameters() if ".experts." in name and each.ndim == 3)
        if any(size * each.element_size() % 16 for each in experts for size in each.shape[1:]):
            model.set_experts_implementation("eager")
    if placed == Placed("cpu", "float16"):
        _transpose_in_memory(model)
    if report["mismatched_keys"]:
        name, found, wanted = min(report["mismatched_keys"])
        raise CannotRunError(
            f"{name} has the shape {tuple(found)}, and the configuration asks for {tuple(wanted)}"
        )
    missing, unexpected = set(report["missing_keys"]), set(report["unexpected_keys"])
    if _supply_head(model, missing, head):
        unexpected.discard(checkpoint.layout.head_tensor)
    if missing:
        raise CannotRunError(f"the checkpoint lacks {min(missing)}")
    inside, beside = unused_tensors(model, unexpected)
    if inside:
        raise CannotRunError(
            f"the checkpoint has {inside[0]}, which transformers would run the model without"
        )
    if beside:
        more = f" So do {len(beside) - 1:,} more tensors." if len(beside) > 1 else ""
        note = (
            f"The model was run without {beside[0]}, which lies outside the layers that text passes through."
        )
        checkpoint.notes.append(note + more)
    return model


def _from_state(skeleton: Any, state: dict[str, Any], placed: Placed) -> tuple[Any, Any]:
    """Return the model and transformers' report. What is offloaded to disk goes when the model does."""
    with ExitStack() as stack:
        where: dict[str, str] = {} if placed.device == "cpu" else {"device_map": placed.device}
        if placed.device == "auto":
            where["offload_folder"] = stack.enter_context(tempfile.TemporaryDirectory(prefix="tokenfields-"))
        model, report = type(skeleton).from_pretrained(
            None,
            config=skeleton.config,
            state_dict=state,
            dtype=placed.dtype,
            use_kernels=False,
            ignore_mismatched_sizes=True,  # so that they are reported by name
            output_loading_info=True,
            **where,
        )
        weakref.finalize(model, stack.pop_all().close)
    return model, report


def _transpose_in_memory(model: Any) -> None:
    """Lay GPT-2's matrices out as a linear layer's. In float16 on the CPU, that is 20 times as quick."""
    for module in model.modules():
        if isinstance(module, quiet_transformers().Conv1D):
            module.weight.data = module.weight.data.T.contiguous().T


def _supply_head(model: Any, missing: set[str], head: Any) -> bool:
    """Give the tensor that the user named as the head to a model that found none of its own."""
    output = getattr(model.get_output_embeddings(), "weight", None)
    names = {name for name, value in model.named_parameters(remove_duplicate=False) if value is output}
    if output is None or len(names) != 1 or not names <= missing or output.shape != head.shape:
        return False
    output.data = head.detach().to(output)
    missing -= names
    return True
