"""Follow the residual stream through a model as it runs, whatever its architecture.

The stream starts as the first layer's input. It goes on wherever torch adds something to it, or multiplies it
by a constant. So each step is what the model really added, after any norm, multiplier or mixture of experts.
If the final norm's input is not reached in that way, the model has no single residual stream.
"""

import importlib
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

from tokenfields.formats.paths import LayerPart, Step
from tokenfields.models.running.faults import as_array
from tokenfields.positions.paths import Stream

#: A layer's module is known by the end of its class's name, or by its own name after that.
_PARTS: dict[LayerPart, str] = {
    "attention": r"attention |.* .*att(n|ention)",
    "mlp": r"(mlp|moe) |.* .*(mlp|ffn|feed_forward|moe|expert|router|fc\d|per_layer)",
}
_WATCHED = {"add", "add_", "mul", "mul_", "div", "div_"}


class Layer(NamedTuple):
    """A layer's number, its module, and the part that each of its own modules plays."""

    number: int
    module: Any
    parts: dict[Any, LayerPart]


def layers_of(module: Any) -> Iterator[Layer]:
    """Yield the members of a model's outermost lists of modules. Those of a vision tower never run."""
    is_list = isinstance(module, importlib.import_module("torch").nn.ModuleList)
    for number, child in enumerate(module.children()):
        if not is_list:
            yield from layers_of(child)
        elif parts := {each: part for name, each in child.named_children() if (part := _part(name, each))}:
            yield Layer(number, child, parts)


def _part(name: str, module: Any) -> LayerPart | None:
    """Norms, dropout and activations play no part of their own. Few of them have a matrix."""
    if name.endswith("layernorm") or all(parameter.ndim < 2 for parameter in module.parameters()):
        return None
    words = f"{type(module).__name__} {name}".lower()
    return next((part for part, pattern in _PARTS.items() if re.search(pattern, words)), "block")


@dataclass(eq=False)
class _Run:
    """One run of a layer: the parts that have started so far, and a copy of what each gave."""

    number: int
    is_first: bool = False
    started: list[LayerPart] = field(default_factory=list)
    outputs: list[Any] = field(default_factory=list)


class _State(NamedTuple):
    """The stream after one operation, which multiplied the state `before` by `factor`, or else added to it.

    `started` counts the parts of its layer that had started by then.
    """

    value: Any
    before: "_State | None"
    factor: Any
    run: _Run
    started: int


class Tracer:
    """Inside `watching`, call `finish` at the end of each run of the model."""

    def __init__(self, layers: list[Layer], width: int) -> None:
        self._layers, self._width, self._torch = layers, width, importlib.import_module("torch")
        self._run: _Run | None = None
        #: The states from which the stream may go on. A layer may also add to it for a use of its own.
        self._ends: list[_State] = []

    @contextmanager
    def watching(self) -> Iterator[None]:
        call, base = self._call, self._torch.overrides.TorchFunctionMode

        class Mode(base):  # type: ignore[valid-type,misc]  # torch is absent where types are checked
            def __torch_function__(self, function: Any, _: Any, given: Any = (), options: Any = None) -> Any:
                return call(function, given, options or {})

        parts = {module: part for layer in self._layers for module, part in layer.parts.items()}
        with ExitStack() as stack:
            for number, layer, own in self._layers:
                enter = partial(self._enter, number)
                stack.enter_context(layer.register_forward_pre_hook(enter, with_kwargs=True))
                stack.enter_context(layer.register_forward_hook(self._leave, prepend=True))
                for norm in set(layer.children()) - own.keys() if number == 0 else ():
                    stack.enter_context(norm.register_forward_hook(self._may_begin))
            for module, part in parts.items():
                stack.enter_context(module.register_forward_pre_hook(partial(self._start, part)))
                stack.enter_context(module.register_forward_hook(self._note))
            with Mode():
                yield

    def finish(self, hidden: Any, tokens: slice) -> Stream | None:
        """Return some tokens' stream that ends in the final norm's input, if there is one."""
        state, self._ends, self._run = self._find(hidden), [], None
        chain: list[_State] = []
        while state is not None:
            chain, state = [state, *chain], state.before
        if len(chain) < 2:
            return None
        steps = [(Step("embedding"), chain[:1])]
        for run, states in groupby(chain[1:], lambda each: each.run):
            steps += [(Step(part, run.number), own) for part, own in self._split(run, list(states))]
        # A later constant multiplies all that came before it.
        ends, factor = [], None
        for _, states in reversed(steps):
            ends.append(states[-1].value if factor is None else states[-1].value.double() * factor)
            for state in states:
                if state.factor is not None:
                    factor = state.factor if factor is None else factor * state.factor
        ends[0] = self._copy(hidden)
        return Stream([step for step, _ in steps], [as_array(end[tokens].clone()) for end in ends[::-1]])

    def _split(self, run: _Run, states: list[_State]) -> list[tuple[LayerPart, list[_State]]]:
        """Divide a layer's operations among its parts. An addition belongs to the part that ran before it."""
        steps: list[tuple[LayerPart, list[_State]]] = []
        waiting, seen = [], 0
        for state in states:
            waiting.append(state)
            if state.factor is None:
                ran, seen = set(run.started[seen : state.started]), state.started
                part = ran.pop() if len(ran) == 1 else steps[-1][0] if steps and not ran else "block"
                earlier = steps.pop()[1] if steps and steps[-1][0] == part else []
                steps, waiting = [*steps, (part, earlier + waiting)], []
        if [part for part, _ in steps] in (["attention"], ["mlp"], ["attention", "mlp"]):
            steps[-1][1].extend(waiting)
            return steps
        return self._in_parallel(run, states) or [("block", states)]

    def _in_parallel(self, run: _Run, states: list[_State]) -> list[tuple[LayerPart, list[_State]]]:
        """Split a layer that adds the outputs of its attention and its MLP at once, if it is one."""
        first, last = states[0], states[-1]
        if first.before is None or sorted(run.started[: len(run.outputs)]) != ["attention", "mlp"]:
            return []
        terms = [first.before.value, *run.outputs]
        if any(term is None or term.shape != last.value.shape for term in terms):
            return []
        rounding = max(self._torch.finfo(term.dtype).eps for term in terms)
        terms = [term.double() for term in terms]
        if (abs(sum(terms) - last.value) > 2 * rounding * sum(map(abs, terms))).any():
            return []
        middle = first._replace(value=terms[0] + terms[1 + run.started.index("attention")])
        return [("attention", [middle]), ("mlp", [last])]

    def _enter(self, number: int, _module: Any, given: Any, options: Any) -> None:
        if self._run is not None:
            # A model that loops over its layers numbers them on.
            self._run = _Run(max(number, self._run.number + 1))
        elif (hidden := next(filter(self._fits, (*given, *options.values())), None)) is not None:
            self._run = _Run(number, is_first=True)
            self._may_begin(None, None, hidden)

    def _may_begin(self, _module: Any, _given: Any, hidden: Any) -> None:
        """The stream begins with the first layer's input or, as in RWKV, with a norm of that."""
        is_first = self._run is not None and self._run.is_first and not self._run.started
        if is_first and self._fits(hidden):
            self._ends.append(_State(self._copy(hidden), None, None, _Run(-1), 0))

    def _leave(self, _module: Any, _given: Any, output: Any) -> None:
        state = self._find(_first(output))
        self._ends = [] if state is None else [state]
        self._start("block")  # What a hook adds after the layer is not its MLP's.

    def _start(self, part: LayerPart, *_call: Any) -> None:
        if self._run is not None:
            self._run.started.append(part)

    def _note(self, _module: Any, _given: Any, output: Any) -> None:
        """Keep a part's output until the layer shows that it adds them one after the other."""
        if self._ends and self._run is not None and self._ends[-1].run is not self._run:
            self._run.outputs.append(self._copy(_first(output)) if self._fits(_first(output)) else None)

    def _call(self, function: Any, given: Any, options: Any) -> Any:
        name, run = getattr(function, "__name__", ""), self._run
        if name not in _WATCHED or len(given) != 2 or options or run is None:
            return function(*given, **options)
        # The operands are read first, as the operation may be in place.
        before, other = self._find(given[0]), given[1]
        if before is None and not name.startswith("div"):
            before, other = self._find(given[1]), given[0]
        is_sum = name.startswith("add")
        if before is None or not (is_sum or getattr(other, "ndim", 0) <= 1):  # A norm's factor varies.
            return function(*given)
        factor = None if is_sum else self._torch.as_tensor(other, dtype=self._torch.float64, device="cpu")
        factor = 1 / factor if factor is not None and name.startswith("div") else factor
        result = function(*given)
        if result.numel() == before.value.numel():
            self._ends.append(_State(self._copy(result), before, factor, run, len(run.started)))
        return result

    def _find(self, tensor: Any) -> _State | None:
        """Find the state that a tensor holds. It may have been reshaped, moved or cast since."""
        if not self._ends or not self._fits(tensor) or tensor.numel() != self._ends[0].value.numel():
            return None
        value = tensor.cpu().reshape(-1, self._width)
        return next((end for end in self._ends[::-1] if value.equal(end.value.to(value.dtype))), None)

    def _fits(self, tensor: Any) -> bool:
        is_real = isinstance(tensor, self._torch.Tensor) and tensor.is_floating_point()
        return bool(is_real and tensor.ndim > 1 and tensor.shape[-1] == self._width)

    def _copy(self, tensor: Any) -> Any:
        return tensor.to("cpu", copy=True).reshape(-1, self._width)


def _first(output: Any) -> Any:
    return output[0] if isinstance(output, tuple | list) else output
