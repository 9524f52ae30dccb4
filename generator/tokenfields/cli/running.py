"""The arguments that the commands which run a model have in common."""

from typing import Annotated

from typer import Argument, Option

Model = Annotated[str, Argument(metavar="MODEL", help="A Hub id or address, or a checkpoint folder.")]
Revision = Annotated[str | None, Option(metavar="REF", help="A Hub model's branch, tag or commit.")]
Device = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="Where the model runs: cpu, cuda, cuda:1, mps, or auto to spread it over GPUs, memory and disk. "
        "Default: an accelerator if there is one.",
    ),
]
Dtype = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="float32, bfloat16 or float16. Default: float32 on the CPU, and else the model's own.",
    ),
]
