"""Find llama.cpp's programs. Run as a script, install them from conda-forge if they are missing."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

INSTALLED = Path(sys.prefix, "llama.cpp")
PROGRAMS = ("llama-quantize", "llama-simple", "llama-tokenize")
MISSING = "llama.cpp was not found. Put its programs on the PATH, or install micromamba, mamba or conda."


def find(name):
    return shutil.which(name, path=os.pathsep.join([str(INSTALLED / "bin"), os.environ["PATH"]]))


def run(name, *arguments, text=""):
    """Return a program's output. A missing program fails its tests, and never skips them."""
    program = find(name)
    assert program, MISSING
    done = subprocess.run([program, *map(str, arguments)], input=text.encode(), capture_output=True)
    assert done.returncode == 0, done.stderr.decode(errors="replace")[-2000:]
    return done.stdout.decode(errors="replace")


if __name__ == "__main__" and not all(map(find, PROGRAMS)):
    if not (manager := next(filter(shutil.which, ("micromamba", "mamba", "conda")), None)):
        sys.exit(MISSING)
    where = ["--prefix", str(INSTALLED), "--override-channels", "--channel", "conda-forge"]
    sys.exit(subprocess.run([manager, "create", "--yes", "--quiet", *where, "llama.cpp=*=cpu*"]).returncode)
