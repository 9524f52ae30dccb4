"""How the command spells an option that the library knows by its Python name."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from tokenfields.errors import Option, TokenfieldsError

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
    from tokenfields.explorer.library import LabelsPath  # slow to import

    return [path for rows, own in zip(additions, labels, strict=True) for path in (rows, LabelsPath(own))]


def refuse(given: Mapping[str, object], names: Iterable[str], reason: str) -> None:
    """Stop at the first of these options that was given. `reason` goes on from its flag."""
    for name in sorted(given.keys() & set(names)):
        switched_off = False if given[name] is False else None
        raise TokenfieldsError(f"{as_flag(Option(name, switched_off))} {reason}")
