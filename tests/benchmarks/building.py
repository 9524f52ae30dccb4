"""`make site` with nothing changed, beside the first build of a copy of the checkout."""

import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.harness import ROOT, row


def timed(*command, cwd):
    started = time.monotonic()
    subprocess.run(command, cwd=cwd, check=True, capture_output=True)
    return time.monotonic() - started


def run():
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    with tempfile.TemporaryDirectory() as copy:
        for name in subprocess.check_output(listing, cwd=ROOT, text=True).splitlines():
            Path(copy, name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, Path(copy, name))
        set_up = timed("make", ".venv/site.stamp", cwd=copy)
        first = timed("make", "site", cwd=copy)
        again = median(timed("make", "site", cwd=copy) for _ in range(5))
    return [
        row("make site, unchanged, against the first build", again, set_up + first, "s", "0.1×"),
        row("The same, leaving out the Python environment's set-up", again, first, "s", None),
    ]
