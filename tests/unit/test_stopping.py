"""A run that is told to stop does so, and clears up, wherever the signal finds it."""

import subprocess
import sys

import pytest

PROGRAM = """
import contextlib, signal, sys, time
from tokenfields import TokenfieldsError
from tokenfields.cli import app

def in_plain_code():
    signal.raise_signal(signal.SIGTERM)

def in_a_finaliser():
    type("Doomed", (), {"__del__": lambda _: in_plain_code()})()

def in_a_library_that_drops_every_error():
    with contextlib.suppress(BaseException):
        in_plain_code()

def in_a_library_that_raises_its_own_error(kind=ImportError):
    try:
        in_plain_code()
    except BaseException:
        raise kind("The library failed.") from None

def where_it_passes_for_a_mistake_of_the_user():
    in_a_library_that_raises_its_own_error(TokenfieldsError)

def in_an_optional_import():
    with contextlib.suppress(ImportError):
        in_a_library_that_raises_its_own_error()

def work(arguments, **_):
    try:
        globals()[arguments[0]]()
        time.sleep(30)
        print("It went on.")
    finally:
        try:
            raise FileNotFoundError
        except OSError:
            in_plain_code()  # Neither a second signal nor a slow disk cuts the clearing up short.
            time.sleep(0.7)
        print("It cleared up.")

app.application = lambda _: work
app.main()
"""


@pytest.mark.parametrize(
    "where",
    [
        "in_plain_code",
        "in_a_finaliser",
        "in_a_library_that_drops_every_error",
        "in_a_library_that_raises_its_own_error",
        "where_it_passes_for_a_mistake_of_the_user",
        "in_an_optional_import",
    ],
)
def test_a_signal_is_never_lost(where):
    run = subprocess.run([sys.executable, "-c", PROGRAM, where], capture_output=True, text=True)
    assert (run.returncode, run.stdout, run.stderr) == (143, "It cleared up.\n", "")
