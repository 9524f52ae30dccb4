"""What Pyodide's start-up asks of its package installer. The page installs nothing."""

from collections import UserString
from site import getsitepackages

# JavaScript calls `__str__` on these, so they must reach it as objects and not as strings.
SITE_PACKAGES = DSO_DIR = UserString(getsitepackages()[0])


def init_loaded_packages() -> None:
    """There are none to record."""
