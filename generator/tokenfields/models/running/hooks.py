"""Run a model with a hook on its final norm, to catch the hidden states that enter it."""

import importlib
import inspect
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from functools import cached_property
from typing import Any

import numpy as np

from tokenfields.errors import Message
from tokenfields.geometry.arrays import Bools, Ints
from tokenfields.head.head import Head
from tokenfields.head.stored import Stored
from tokenfields.models.running.agreement import PROBES, Observed, check_agreement, probes
from tokenfields.models.running.faults import CannotRunError, NotFiniteError, as_array, reported
from tokenfields.models.running.placement import Placed, matmul_settings
from tokenfields.models.running.tracing import Layer, Tracer, layers_of
from tokenfields.models.sources.layout import Layout
from tokenfields.models.sources.wrappers import Unwrapped, borrowed
from tokenfields.positions.choices import Reading
from tokenfields.positions.paths import Stream

#: The machine epsilon of float32 products that torch has been allowed to take in less precision.
_REDUCED_PRECISION = {"tf32": 2.0**-10, "bf16": 2.0**-7}


def is_norm(module: Any) -> bool:
    """Judge by the name of its class. A whole block may have the word in its name too, but not at the end."""
    name = type(module).__name__
    return name.endswith("Norm") or ("Norm" in name and not any(True for _ in module.children()))


class HookedModel:
    """A transformers model whose final norm has been found, on any device and in any precision.

    No hook outlasts a call, and a model that `is_borrowed` is as it was after each. Whatever goes wrong
    inside the model is a `CannotRunError`.

    Attributes:
        core: transformers' own model, without any wrapper.
        placed: where it runs and in what precision. A model that is spread out names all its devices.
        device: the one device on which it takes its input and gives its logits.
        trial: a few token ids, (1, n), at which the model has been `seen`.
        rounding: the machine epsilon of the coarsest arithmetic between the final norm and the logits.
        accepted: the keywords that the model's `forward` names.
        last_only: keywords that spare it all logits but the last token's, and still give every state.
    """

    def __init__(self, model: Unwrapped, head: Head, layout: Layout, is_borrowed: bool) -> None:
        self._model, self.core, self.head, self._layout = model, model.core, head, layout
        self._is_borrowed, self._torch = is_borrowed, importlib.import_module("torch")
        devices = list(dict.fromkeys(str(each.device) for each in self.core.parameters()))
        self.device = next((each for each in devices if each != "meta"), "cpu")
        places = " + ".join("offloaded" if each == "meta" else each for each in devices)
        self.placed = Placed(places, str(self.core.dtype).removeprefix("torch."))
        self.trial = np.linspace(head.rows // 3, head.rows // 2, PROBES).astype(np.int64)[None]
        self._norm, inputs, logits, self.rounding = self._find_norm()
        self._dtype, self._uses = inputs[-1].dtype, len(inputs)
        self.seen = Observed(self._states(inputs[-1], self.trial)[0], as_array(logits[0]))
        self.accepted = inspect.signature(type(self.core).forward).parameters.keys()
        base = self.core.base_model
        in_base = any(module is self._norm for module in base.modules())
        self.last_only = {"logits_to_keep": 1} if in_base and "logits_to_keep" in self.accepted else {}
        # Reading needs no logits, unless the norm is part of the module that makes them.
        self._reader = base if in_base and model.outer is model.core else model.outer

    def _find_norm(self) -> tuple[Any, list[Any], Any, float]:
        """Return the last norm to run, its input each time that it ran, the logits, and their rounding.

        A module is a norm by its class's name, or because it holds the gain.
        """
        owner = (self._layout.gain_tensor or "").rpartition(".")[0]
        calls: list[tuple[Any, Any]] = []
        outputs: list[Any] = []
        with ExitStack() as hooks:
            for name, module in self.core.named_modules():
                if is_norm(module) or (owner and f".{name}".endswith(f".{owner}")):
                    hooks.enter_context(module.register_forward_hook(lambda *call: calls.append(call[:2])))
            if (head := self.core.get_output_embeddings()) is not None:
                hooks.enter_context(head.register_forward_hook(lambda *call: outputs.append(call[2])))
            logits = getattr(self._call(self._model.outer, self.trial, use_cache=False), "logits", None)
        if logits is None:
            raise CannotRunError("the model gives no logits")
        if not calls or not calls[-1][1]:
            raise CannotRunError(
                Message("the model's final norm cannot be found: name its weight with {gain_tensor}")
            )
        norm = calls[-1][0]
        inputs = [given[0] for module, given in calls if module is norm]
        tensors = filter(self._torch.is_tensor, (inputs[-1], *norm.parameters(), *outputs, logits))
        reduced = _REDUCED_PRECISION.get(matmul_settings(logits.device.type).fp32_precision, 0.0)
        return norm, inputs, logits, max(reduced, *(self._torch.finfo(each.dtype).eps for each in tensors))

    def check(self, advice: Message) -> bool:
        """Compare the head with the model at states of its own, and at states that are put into its norm.

        `advice` is for when they differ and no usual setting mends that. The same run, whose text ends
        otherwise, shows whether the model is causal, which is returned.
        """
        width, half = self.seen.states.shape[-1], PROBES // 2
        is_float16 = self._dtype == self._torch.float16
        made = self._torch.as_tensor(probes(self.head, width, is_float16)).to(self._dtype)
        ids = np.hstack([self.trial[:, :half], (self.trial[:, half:] + 1) % self.head.rows])
        states, output = self._run(self._model.outer, ids, made, use_cache=False)
        probed = Observed(as_array(made), as_array(output.logits[0]))
        check_agreement(self.head, self._layout, probed, self.seen, self.rounding, advice)
        unmoved = self.alike(states[0, :half], self.seen.states[:half], 1e-4)
        # In half precision, rounding alone can send a token to another expert.
        return bool(unmoved.all() if self.rounding < 1e-4 else unmoved.any())

    def alike(self, first: Stored, second: Stored, tolerance: float) -> Bools:
        """Tell which states are equal to within a share of their size, or within the model's own rounding."""
        share = max(tolerance, 8 * self.rounding)
        equal: Bools = abs(first - second).max(axis=-1) <= share * abs(second).max(axis=-1)
        return equal

    def read(self, ids: Sequence[int] | Ints) -> Stored:
        """Return the hidden state after each token of one text: (len(ids), d)."""
        options = self.last_only if self._reader is self._model.outer else {}
        states: Stored = self._run(self._reader, [ids], None, use_cache=False, **options)[0][0]
        return states

    def trace(self, ids: Sequence[int] | Ints) -> Reading:
        """Read one text, and follow its residual stream through the layers."""
        with self.tracing() as streams:
            states = self.read(ids)
        return Reading(np.array(ids, np.intp), states.astype(np.float64), streams[-1])

    def forward(self, ids: Any, **options: Any) -> tuple[Stored, Any]:
        """Return the states (texts, length, d) of ids (texts, length), and the model's whole output."""
        return self._run(self._model.outer, ids, None, **options)

    def generate(self, ids: Sequence[int], **options: Any) -> tuple[Ints, list[Stored]]:
        """Call the model's own `generate`. Returns the ids, and each step's last states, (beams, d)."""
        caught: list[Stored] = []

        def catch(_module: Any, given: Any) -> None:
            states = given[0] if given[0].ndim == 3 else given[0][None]
            caught.append(as_array(states[:, -1]).copy())

        mask = self._torch.ones(1, len(ids), dtype=self._torch.long, device=self.device)
        fixed = {"num_return_sequences": 1, "return_dict_in_generate": False, "disable_compile": True}
        with self._norm.register_forward_pre_hook(catch):
            written = self._call(self._model.outer.generate, [ids], attention_mask=mask, **fixed, **options)
        return written[0].cpu().numpy().astype(np.intp), caught[self._uses - 1 :: self._uses]

    @contextmanager
    def tracing(self, tokens: slice = slice(None)) -> Iterator[list[Stream | None]]:
        """Yield a list that gains some tokens' residual stream at each run, or None if there is none."""
        tracer, streams, uses = Tracer(self._layers, self.head.dimension), [], itertools.count(1)

        def finish(_module: Any, given: Any) -> None:
            if next(uses) % self._uses == 0:
                streams.append(tracer.finish(given[0], tokens))

        with self._norm.register_forward_pre_hook(finish), tracer.watching():
            yield streams

    @cached_property
    def _layers(self) -> list[Layer]:
        return list(layers_of(self.core))

    def _run(self, module: Any, ids: Any, instead: Any, **options: Any) -> tuple[Stored, Any]:
        """Call a module. Any states `instead` go into the norm at its last use. It may have earlier ones."""
        caught: list[Any] = []

        def catch(_module: Any, given: Any) -> Any:
            caught.append(given[0])
            if instead is None or len(caught) < self._uses:
                return None
            return instead.to(given[0]).reshape(given[0].shape), *given[1:]

        with self._norm.register_forward_pre_hook(catch):
            output = self._call(module, ids, **options)
        return self._states(caught[-1], ids), output

    def _call(self, function: Callable[..., Any], ids: Any, **options: Any) -> Any:
        if isinstance(function, self._torch.nn.Module) and not getattr(self.core.config, "return_dict", True):
            options["return_dict"] = True
        with (
            borrowed(self._model) if self._is_borrowed else nullcontext(),
            reported("transformers cannot run the model"),
            self._torch.no_grad(),  # A table made in `inference_mode` would stop later training.
        ):
            return function(input_ids=self._torch.tensor(np.asarray(ids), device=self.device), **options)

    def _states(self, caught: Any, ids: Any) -> Stored:
        states, shape = as_array(caught), np.shape(ids)
        if states.size != math.prod(shape) * states.shape[-1]:
            raise CannotRunError("the model's last norm does not get one state for each token")
        if not np.isfinite(states).all():
            raise NotFiniteError("the model's hidden states hold NaN or infinity")
        return states.reshape(*shape, -1)
