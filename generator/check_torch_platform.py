"""Stop `make models` before it installs anything, on a Mac for which the pinned PyTorch has no wheel."""

import platform
import sys

OLDEST_MACOS = 14

if __name__ == "__main__":
    # pip chooses wheels for Python's own processor, which under Rosetta is not the computer's.
    release, _, processor = platform.mac_ver()
    if release and (processor != "arm64" or int(release.split(".")[0]) < OLDEST_MACOS):
        sys.exit(
            f"{sys.argv[1]} needs Apple silicon and macOS {OLDEST_MACOS} or newer, "
            f"and this Python is for {processor} on macOS {release}.\n"
            "Without PyTorch you can still run `make site` and `make test`, open vocabulary files, and run "
            "`tokenfields analyze` on a model's safetensors weights, with any states from --hidden.\n"
            "Running a model on text, `explain` and `prune` need PyTorch."
        )
