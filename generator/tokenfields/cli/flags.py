"""The commands' options: declaring them in groups, and spelling them as flags in messages."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields, is_dataclass
from functools import partial, wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from tokenfields.errors import Option, TokenfieldsError
from tokenfields.head.head import Norm
from tokenfields.models.states.options import DEFAULT_POSITIONS

_IRREGULAR = {"prompts": "--prompt", "resume": "-o DIR", "continue_by": "--continue"}


def as_flag(option: Option) -> str:
    flag = _IRREGULAR.get(option.name, "--" + option.name.replace("_", "-"))
    if option.value is False:
        return flag.replace("--", "--no-")
    return f"{flag} {option.value}" if isinstance(option.value, str) else flag


def with_labels(additions: list[Path], labels: list[Path]) -> list[Path]:
    """Return the values of --add, each followed by its value of --labels, if there are any."""
    if not labels:
        return additions
    if len(labels) != len(additions):
        raise TokenfieldsError(
            f"There are {len(labels)} of --labels and {len(additions)} of --add. Give one --labels for each "
            "--add, or add the folder that `tokenfields analyze FILE --labels FILE -o DIR` writes."
        )
    from tokenfields.explorer.files.library import LabelsPath  # slow to import

    return [path for rows, own in zip(additions, labels, strict=True) for path in (rows, LabelsPath(own))]


def refuse(given: Mapping[str, object], names: Iterable[str], reason: str) -> None:
    """Stop at the first of these options that was given. `reason` goes on from its flag."""
    for name in sorted(given.keys() & set(names)):
        switched_off = False if given[name] is False else None
        raise TokenfieldsError(f"{as_flag(Option(name, switched_off))} {reason}")


def option(metavar: str | None, text: str, *flags: str, panel: str | None = None) -> object:
    return typer.Option(*flags, metavar=metavar, help=text, rich_help_panel=panel, show_default=panel is None)


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Let Typer see each field of a group as an option, and give the command the groups whole."""
    declared = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: each.annotation for name, each in declared.items() if is_dataclass(each.annotation)
    }
    flat = [
        option.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name, each in declared.items()
        for option in (inspect.signature(groups[name]).parameters.values() if name in groups else [each])
    ]

    @wraps(command)
    def call(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{field.name: values.pop(field.name) for field in fields(group)})
        command(**values)

    call.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]  # `inspect` reads it
    call.__annotations__ = {each.name: each.annotation for each in flat}
    return call


def given(*groups: Any) -> dict[str, Any]:
    """Return the options of these groups that the user set, by their Python names."""
    values = ((field, getattr(group, field.name)) for group in groups for field in fields(group))
    return {field.name: value for field, value in values if value not in (field.default, [])}


_loading = partial(option, panel="Loading a real model")
_by_hand = partial(option, panel="Describing a real model's head by hand")
ModelName = Annotated[
    str, typer.Argument(metavar="MODEL", help="A Hub id or address, a checkpoint folder, or a GGUF file.")
]
Positions = Annotated[int | None, option("N", f"Use at most N positions. Default: {DEFAULT_POSITIONS:,}.")]
Texts = Annotated[
    list[Path] | None, option("FILE", "A file or folder of text; repeatable. Default: bundled general text.")
]


@dataclass(frozen=True)
class Loading:
    revision: Annotated[str | None, _loading("REF", "A Hub model's branch, tag or commit.")] = None
    device: Annotated[
        str | None,
        _loading("NAME", "cpu, cuda, cuda:1, mps, or auto to offload. Default: an accelerator, or cpu."),
    ] = None
    dtype: Annotated[
        str | None,
        _loading("NAME", "float32, bfloat16 or float16. Default: float32 on cpu, else the model's own."),
    ] = None


@dataclass(frozen=True)
class ByHand:
    head_tensor: Annotated[str | None, _by_hand("NAME", "The (rows, d) matrix.")] = None
    norm: Annotated[Norm | None, _by_hand("KIND", "The final norm: layernorm or rmsnorm.")] = None
    gain_tensor: Annotated[str | None, _by_hand("NAME", "The final norm's weight.")] = None
    norm_bias_tensor: Annotated[str | None, _by_hand("NAME", "The final norm's bias.")] = None
    head_bias_tensor: Annotated[str | None, _by_hand("NAME", "The head's bias.")] = None
    projection_tensor: Annotated[str | None, _by_hand("NAME", "A matrix before the head.")] = None
    gain_offset: Annotated[float | None, _by_hand("X", "Added to the gain: 1 for Gemma.")] = None
    epsilon: Annotated[float | None, _by_hand("X", "The norm's epsilon.")] = None
    logit_scale: Annotated[float | None, _by_hand("X", "Multiplies every logit.")] = None
    softcap: Annotated[float | None, _by_hand("X", "Logits become X · tanh(logit / X).")] = None
