"""The package as a user installs it: from git with Node, and from its wheel with neither Node nor network."""

import subprocess
import sys
import tomllib
import venv
import zipfile
from importlib import metadata

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tokenfields.page import checkout
from tokenfields.page.assets import load_assets

# Runs the installed command in a Python that can neither open a connection nor start another program.
ISOLATED_COMMAND = """
import sys
from importlib.metadata import entry_points

def forbid(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "subprocess.Popen", "os.system", "os.exec"):
        raise SystemExit(f"The build tried {event}{arguments}")

sys.addaudithook(forbid)
sys.exit(entry_points(group="console_scripts")["tokenfields"].load()())
"""


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    """Built as `pip install git+file://…` builds it: in a fresh clone, with an empty cache."""
    folder = tmp_path_factory.mktemp("dist")
    run(
        sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, f"git+{repository.as_uri()}"
    )
    return next(folder.glob("tokenfields-*.whl"))


@pytest.fixture(scope="module")
def python(wheel, tmp_path_factory):
    """A clean environment with the wheel and only the dependencies that it declares."""
    folder = tmp_path_factory.mktemp("environment")
    venv.create(folder, with_pip=True)
    run(folder / "bin" / "python", "-m", "pip", "install", "--no-compile", wheel)
    return folder / "bin" / "python"


def test_the_wheel_holds_types_and_assets_and_nothing_from_outside_the_package(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
    assert {"tokenfields/py.typed", "tokenfields/page/prebuilt/assets.json"} <= set(names)
    assert {name.split("/")[0].split("-")[0] for name in names} == {"tokenfields"}


def test_a_clone_in_another_folder_builds_the_same_bytes(python, tmp_path):
    code = (
        "from tokenfields.page import assets, cache; a = assets.load_assets();"
        "print(*map(cache.digest, [a.script, a.style, a.templates, a.runtime_html, repr(a.notices)]))"
    )
    assert run(python, "-c", code, cwd=tmp_path) == run(sys.executable, "-c", code)


def test_the_installed_command_builds_the_page_without_node_or_network(python, tmp_path):
    bare = {"PATH": str(python.parent), "HOME": str(tmp_path)}
    run(python, "-c", ISOLATED_COMMAND, "build", "-o", "out", cwd=tmp_path, env=bare)
    page = (tmp_path / "out" / "index.html").read_text(encoding="utf-8")
    assets = load_assets()
    carried = [assets.script in page, assets.runtime_html in page]
    assert carried == [True, True]


def test_an_editable_install_builds_no_assets(repository, tmp_path):
    code = f"import hatchling.build; hatchling.build.build_editable({str(tmp_path)!r})"
    run(sys.executable, "-c", code, cwd=repository, env={"PATH": str(tmp_path)})
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as archive:
        assert not any("prebuilt" in name for name in archive.namelist())
    assert not (repository / ".cache").exists()


def test_the_lock_files_cover_the_declared_dependencies():
    project = tomllib.loads((checkout.ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    locked = (checkout.ROOT / "requirements" / "site.txt").read_text(encoding="utf-8")
    for requirement in map(Requirement, project["dependencies"]):
        version = metadata.version(requirement.name)
        assert version in requirement.specifier
        assert f"\n{canonicalize_name(requirement.name)}=={version} " in locked, "run `make lock`"
