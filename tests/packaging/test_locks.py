"""The lock files follow pyproject.toml, pin by hash, and name no place to download from."""

import json
import re
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tokenfields.page import checkout

LOCKS = checkout.ROOT / "requirements"
PROJECT = tomllib.loads((checkout.ROOT / "pyproject.toml").read_text(encoding="utf-8"))
GROUPS, EXTRAS = PROJECT["dependency-groups"], PROJECT["project"]["optional-dependencies"]
SITE = [*PROJECT["project"]["dependencies"], *GROUPS["build"]]
MODELS = [*SITE, *EXTRAS["models"], *GROUPS["model-tests"]]
DECLARED = {"site": SITE, "dev": [*SITE, *GROUPS["dev"]], "models": MODELS}


def pins(text):
    return set(re.findall(r"^([\w.-]+)==([\w.!+]+)", text, re.MULTILINE))


@pytest.mark.parametrize("name", DECLARED)
def test_a_lock_meets_the_declared_requirements_and_agrees_with_the_sites(name):
    locked = pins((LOCKS / f"{name}.txt").read_text(encoding="utf-8"))
    assert pins((LOCKS / "site.txt").read_text(encoding="utf-8")) <= locked, "run `make lock`"
    locked |= set(re.findall(r"(torch)==([\d.]+)", (checkout.ROOT / "Makefile").read_text(encoding="utf-8")))
    for requirement in map(Requirement, DECLARED[name]):
        versions = [version for package, version in locked if package == canonicalize_name(requirement.name)]
        assert versions, f"{requirement} is not locked: run `make lock`"
        assert all(version in requirement.specifier for version in versions), "run `make lock`"


def test_the_wheels_fonts_are_made_by_the_locked_packages():
    hook = PROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["hooks"]["custom"]
    pinned = pins("\n".join(hook["dependencies"]))
    assert {name for name, _ in pinned} == {"brotli", "fonttools", "ziamath"}
    assert pinned <= pins(checkout.SITE_LOCK.read_text(encoding="utf-8")), "update the pins in pyproject.toml"


@pytest.mark.parametrize("path", sorted(LOCKS.rglob("*.txt")), ids=lambda path: path.name)
def test_a_python_lock_holds_only_pins_with_hashes(path):
    text = path.read_text(encoding="utf-8")
    assert "://" not in text
    for line in text.replace("\\\n", " ").splitlines():
        assert re.fullmatch(r"\s*(#.*)?|[\w.-]+==\S+ [^@]*--hash=sha256:\w{64}", line), line


def test_the_npm_lock_holds_hashes_and_no_addresses():
    packages = json.loads(checkout.NODE_LOCK.read_bytes())["packages"]
    declared = json.loads((checkout.WEB / "package.json").read_bytes())
    assert all(packages[""].get(kind) == declared.get(kind) for kind in ("dependencies", "devDependencies"))
    assert [path for path, entry in packages.items() if "resolved" in entry or "integrity" not in entry] == [
        ""
    ]
