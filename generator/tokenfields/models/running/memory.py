"""Find how much memory this process may use, and find room for a large head's working copy."""

import math
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import numpy as np

from tokenfields.errors import TokenfieldsError
from tokenfields.head.stored import Singles

IN_MEMORY_BYTES = 1 << 30


def memory_bytes(root: Path = Path("/")) -> float:
    """Return the machine's memory, or a container's limit if that is less. `root` holds `proc` and `sys`."""
    limits = [
        os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if hasattr(os, "sysconf") else math.inf
    ]
    for file in _limit_files(root):
        with suppress(OSError, ValueError):  # a group without a limit says "max"
            limits.append(int(file.read_text()))
    return min(limits)


def _limit_files(root: Path) -> Iterator[Path]:
    """Yield the limit files of our control group and of every group above it, in cgroup v2 and v1."""
    try:
        lines = (root / "proc/self/cgroup").read_text().splitlines()
    except OSError:
        return
    for line in lines:
        controllers, _, path = line.partition(":")[2].partition(":")
        group = PurePosixPath(path.lstrip("/"))
        # A container may see its own group at the top, whatever its path is outside.
        for level in (group, *group.parents):
            if not controllers:
                yield root / "sys/fs/cgroup" / level / "memory.max"
            elif "memory" in controllers.split(","):
                yield root / "sys/fs/cgroup/memory" / level / "memory.limit_in_bytes"


def allocate(rows: int, columns: int) -> Singles:
    """Return a float32 matrix, in a temporary file if it is large."""
    size = 4 * rows * columns
    if size <= IN_MEMORY_BYTES:
        return np.empty((rows, columns), np.float32)
    if shutil.disk_usage(tempfile.gettempdir()).free < size:
        raise TokenfieldsError(
            f"This head needs {size / 1e9:.1f} GB of scratch space, and {tempfile.gettempdir()} has less. "
            "Point TMPDIR at a larger disk."
        )
    with tempfile.TemporaryFile() as file:
        return np.asarray(np.memmap(file, np.float32, "w+", shape=(rows, columns)))
