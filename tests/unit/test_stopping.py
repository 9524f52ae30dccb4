"""A run that is told to stop does so, wherever the signal finds it."""

import subprocess
import sys

SIGNALLED_IN_A_FINALISER = """
import signal, time
from tokenfields.cli import app

class Doomed:
    def __del__(self):
        signal.raise_signal(signal.SIGTERM)

def work(*_, **__):
    Doomed()
    for _ in range(2000):
        time.sleep(0.01)

app.application = lambda _: work
app.main()
"""


def test_a_signal_that_arrives_in_a_finaliser_is_not_lost():
    run = subprocess.run([sys.executable, "-c", SIGNALLED_IN_A_FINALISER], capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (143, "")
