"""Call a model, and catch the hidden states that enter its final norm."""

import importlib
import inspect
import math
from contextlib import ExitStack
from typing import Any

import numpy as np

from tokenfields.errors import Message, TokenfieldsError
from tokenfields.geometry.arrays import Bools
from tokenfields.head.head import Head
from tokenfields.head.stored import Stored
from tokenfields.models.running.agreement import PROBES, Observed, check_agreement, probes
from tokenfields.models.sources.layout import Layout
from tokenfields.models.sources.wrappers import LiveModel, cause_of

#: The rounding of matrix products that torch has been allowed to take in less than float32.
_SHORTCUTS = {"tf32": 2.0**-10, "bf16": 2.0**-7}
_CHECK_DESCRIPTION = Message(
    "Check the tensors ({head_tensor}, {gain_tensor}, {norm_bias_tensor} and {head_bias_tensor}), then "
    "{norm}, {gain_offset}, {logit_scale} and {softcap}."
)


class CannotRunError(TokenfieldsError):
    """The model cannot be run here. The analysis can go on without it. The message is a clause."""


def cannot_run(name: str, error: CannotRunError) -> TokenfieldsError:
    """For a caller that cannot go on without the model."""
    return TokenfieldsError(Message("{name} has to be run, but {cause}.", name=name, cause=error.message))


def is_norm(module: Any) -> bool:
    """By the name of its class. A whole block may have the word in its name too, but not at the end."""
    name = type(module).__name__
    return name.endswith("Norm") or ("Norm" in name and not any(True for _ in module.children()))


class Tap:
    """A model whose final norm has been found, on any device and in any precision.

    No hook outlasts a call. Whatever goes wrong inside the model is a `CannotRunError`.

    Attributes:
        trial: a few token ids, (1, n), at which the model has been `seen`.
        rounding: the machine epsilon of the coarsest arithmetic between the final norm and the logits.
        accepted: the keywords that the model's `forward` names.
        last_only: keywords that spare it all logits but the last token's, and still give every state.
    """

    def __init__(self, model: LiveModel, head: Head, layout: Layout) -> None:
        self.model, self.head, self._layout = model, head, layout
        self._torch: Any = importlib.import_module("torch")
        self._device = next((p.device for p in model.core.parameters() if not p.is_meta), "cpu")
        self.trial = np.linspace(head.rows // 3, head.rows // 2, PROBES).astype(np.int64)[None]
        self._norm, inputs, logits, self.rounding = self._try()
        self._dtype, self._uses = inputs[-1].dtype, len(inputs)
        self.seen = Observed(self._states(inputs[-1], self.trial)[0], as_array(logits[0]))
        self.accepted = inspect.signature(type(model.core).forward).parameters.keys()
        base = model.core.base_model
        in_base = any(module is self._norm for module in base.modules())
        self.last_only = {"logits_to_keep": 1} if in_base and "logits_to_keep" in self.accepted else {}
        # Reading needs no logits, unless the norm is part of the module that makes them.
        self._reader = base if in_base and model.outer is model.core else model.outer
        self._is_causal = False

    def _try(self) -> tuple[Any, list[Any], Any, float]:
        """The last norm to run, its input each time that it ran, the logits, and their rounding.

        A module is a norm by its class's name, or because it holds the gain.
        """
        core, owner = self.model.core, (self._layout.gain_tensor or "").rpartition(".")[0]
        calls: list[tuple[Any, Any]] = []
        outputs: list[Any] = []
        with ExitStack() as hooks:
            for name, module in core.named_modules():
                if is_norm(module) or (owner and f".{name}".endswith(f".{owner}")):
                    hooks.enter_context(module.register_forward_hook(lambda *call: calls.append(call[:2])))
            if (head := core.get_output_embeddings()) is not None:
                hooks.enter_context(head.register_forward_hook(lambda *call: outputs.append(call[2])))
            logits = getattr(self._call(self.model.outer, self.trial, use_cache=False), "logits", None)
        if logits is None:
            raise CannotRunError("the model gives no logits")
        if not calls or not calls[-1][1]:
            raise CannotRunError(
                Message("the model's final norm cannot be found: name its weight with {gain_tensor}")
            )
        norm = calls[-1][0]
        inputs = [given[0] for module, given in calls if module is norm]
        tensors = filter(self._torch.is_tensor, (inputs[-1], *norm.parameters(), *outputs, logits))
        rounding = max(self._torch.finfo(each.dtype).eps for each in tensors)
        return norm, inputs, logits, max(rounding, self._shortcut(logits.device.type))

    def _shortcut(self, device: str) -> float:
        backend = getattr(self._torch.backends, "cuda" if device == "cuda" else "mkldnn")
        return _SHORTCUTS.get(getattr(getattr(backend, "matmul", None), "fp32_precision", ""), 0.0)

    def check(self, by_hand: Layout, suspect: Message) -> None:
        """Compare the head with the model at states of its own, and at states that are put into its norm.

        The same run, whose text ends otherwise, shows whether the model looks ahead. `suspect` is what to
        advise if they differ although nothing was described by hand.
        """
        width, half = self.seen.states.shape[-1], PROBES // 2
        is_float16 = self._dtype == self._torch.float16
        made = self._torch.as_tensor(probes(self.head, width, is_float16)).to(self._dtype)
        ids = np.hstack([self.trial[:, :half], (self.trial[:, half:] + 1) % self.head.rows])
        states, output = self._run(self.model.outer, ids, made, use_cache=False)
        unmoved = self.alike(states[0, :half], self.seen.states[:half], 1e-4)
        # In half precision, rounding alone can send a token to another expert.
        self._is_causal = bool(unmoved.all() if self.rounding < 1e-4 else unmoved.any())
        probed = Observed(as_array(made), as_array(output.logits[0]))
        advice = _CHECK_DESCRIPTION if by_hand.given() else suspect
        check_agreement(self.head, self._layout, probed, self.seen, self.rounding, advice)

    def require_causal(self) -> None:
        """An encoder loads as a causal model too, but its states do not predict the next token."""
        if not self._is_causal:
            raise CannotRunError("the model is an encoder, whose states depend on the tokens that follow")

    def alike(self, first: Stored, second: Stored, tolerance: float) -> Bools:
        """Which states are equal to within a share of their size, or within the model's own rounding."""
        share = max(tolerance, 8 * self.rounding)
        equal: Bools = abs(first - second).max(axis=-1) <= share * abs(second).max(axis=-1)
        return equal

    def read(self, ids: Any) -> Stored:
        """The hidden state after each token of one text: (len(ids), d)."""
        options = self.last_only if self._reader is self.model.outer else {}
        states: Stored = self._run(self._reader, [ids], None, use_cache=False, **options)[0][0]
        return states

    def forward(self, ids: Any, **options: Any) -> tuple[Stored, Any]:
        """The states (texts, length, d) of ids (texts, length), and the model's whole output."""
        return self._run(self.model.outer, ids, None, **options)

    def _run(self, module: Any, ids: Any, instead: Any, **options: Any) -> tuple[Stored, Any]:
        """Any states `instead` go into the norm when it runs last. Some models use it earlier too."""
        caught: list[Any] = []

        def catch(_module: Any, given: Any) -> Any:
            caught.append(given[0])
            if instead is None or len(caught) < self._uses:
                return None
            return instead.to(given[0]).reshape(given[0].shape), *given[1:]

        with self._norm.register_forward_pre_hook(catch):
            output = self._call(module, ids, **options)
        return self._states(caught[-1], ids), output

    def _call(self, module: Any, ids: Any, **options: Any) -> Any:
        if not getattr(self.model.core.config, "return_dict", True):
            options["return_dict"] = True
        try:
            # Not `inference_mode`: a table that the model made in that mode would stop later training.
            with self._torch.no_grad():
                return module(input_ids=self._torch.tensor(np.asarray(ids), device=self._device), **options)
        except Exception as error:  # each architecture fails in its own way
            raise CannotRunError(f"transformers cannot run the model ({cause_of(error)})") from None

    def _states(self, caught: Any, ids: Any) -> Stored:
        states, shape = as_array(caught), np.shape(ids)
        if states.size != math.prod(shape) * states.shape[-1]:
            raise CannotRunError("the model's last norm does not get one state for each token")
        if not np.isfinite(states).all():
            raise CannotRunError("the model's hidden states hold NaN or infinity")
        return states.reshape(*shape, -1)


def as_array(tensor: Any) -> Stored:
    """A tensor's exact values, in float32 or wider."""
    on_cpu = tensor.detach().cpu()
    values: Stored = (on_cpu if on_cpu.element_size() > 2 else on_cpu.float()).numpy()
    return values
