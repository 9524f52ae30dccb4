"""Find the browsers that the tests drive. Run as a script, install the ones that are missing."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass


class MissingBrowserError(RuntimeError):
    """A missing browser fails its tests. It never skips them."""


@dataclass(frozen=True)
class Program:
    name: str
    variable: str
    """The environment variable that overrides the search."""
    commands: tuple[str, ...]
    apt_package: str
    brew_cask: str | None = None

    def find(self) -> str | None:
        candidates = [os.environ[self.variable]] if os.environ.get(self.variable) else self.commands
        return next(filter(None, map(shutil.which, candidates)), None)

    def path(self) -> str:
        if found := self.find():
            return found
        raise MissingBrowserError(
            f"{self.name} was not found. Install it, or set {self.variable} to its path."
        )


CHROMIUM = Program(
    "Chromium",
    "CHROMIUM",
    (
        *("chromium", "google-chrome", "google-chrome-stable", "chromium-browser"),
        "/Applications/Chromium.app/Contents/MacOS/Chromium",
        "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    ),
    apt_package="chromium",
    brew_cask="google-chrome",
)
FIREFOX = Program(
    "Firefox",
    "FIREFOX",
    ("firefox-esr", "firefox", "/Applications/Firefox.app/Contents/MacOS/firefox"),
    apt_package="firefox-esr",
    brew_cask="firefox",
)
WEBKIT = Program("WebKitGTK's driver", "WEBKIT_DRIVER", ("WebKitWebDriver",), apt_package="webkit2gtk-driver")
XVFB = Program("Xvfb", "XVFB", ("Xvfb",), apt_package="xvfb")


def chromium_path() -> str:
    return CHROMIUM.path()


def firefox_path() -> str:
    return FIREFOX.path()


def install(programs: list[Program]) -> None:
    """Install whichever of `programs` are missing, with apt or Homebrew."""
    missing = [program for program in programs if not program.find()]
    if missing and shutil.which("apt-get"):
        apt = ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "--quiet", "--yes"]
        if os.geteuid() != 0:
            apt.insert(0, "sudo")
        _run(*apt, "update")
        _run(
            *apt, "install", "--no-install-recommends", "fonts-dejavu-core", *(p.apt_package for p in missing)
        )
    elif missing and shutil.which("brew"):
        _run("brew", "install", "--cask", *(p.brew_cask for p in missing if p.brew_cask))
    for program in missing:
        program.path()


def _run(*command: str) -> None:
    print(*command, file=sys.stderr)
    subprocess.run(command, check=False)


if __name__ == "__main__":
    try:
        install([CHROMIUM, FIREFOX, *([WEBKIT, XVFB] if "--webkit" in sys.argv else [])])
    except MissingBrowserError as error:
        sys.exit(str(error))
