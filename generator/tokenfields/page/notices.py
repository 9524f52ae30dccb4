"""The licences of everything that the page bundles."""

from collections.abc import Set
from pathlib import Path

from tokenfields.errors import TokenfieldsError
from tokenfields.page import cache, checkout, node
from tokenfields.page.fonts.style import TEXT_PACKAGE
from tokenfields.page.runtime import downloads

Notice = tuple[str, str]

# Pyodide's npm package has no licence files for the C libraries compiled into it.
_INSIDE_PYODIDE = Path(__file__).parent / "runtime" / "licenses"


def licence_notices(npm_packages: Set[str]) -> list[Notice]:
    """Gather the notices of the runtime, the fonts and the npm packages, given by path below `web/`."""
    others = sorted(npm_packages - {"node_modules/pyodide"})
    runtime = [*_pyodide_notices(), *_numpy_notices()]
    return [*runtime, *_npm_notices(others), _font_notice()]


def _pyodide_notices() -> list[Notice]:
    pyodide = f"Pyodide {downloads.pyodide_version()}"
    # Pyodide and pyodide-build come under the same licence text, and only the latter ships it.
    mozilla = _read(next(downloads.wheels("compiler").glob("pyodide_build-*.dist-info/licenses/LICENSE")))
    origin = (
        "Source code: https://github.com/pyodide/pyodide\n"
        "This copy is trimmed and rewritten by the build of tokenfields, whose source has the scripts."
    )
    notices = [(pyodide, f"{origin}\n\n{mozilla}")]
    for path in cache.files_under(_INSIDE_PYODIDE):
        version = f" {downloads.PYTHON_VERSION}" if path.stem == "CPython" else ""
        notices.append((f"{path.stem.replace('_', ' ')}{version} (in {pyodide})", _read(path)))
    return notices


def _numpy_notices() -> list[Notice]:
    metadata = next(downloads.wheels("numpy").glob("numpy-*.dist-info"))
    numpy = f"NumPy {metadata.stem.removeprefix('numpy-')}"
    notices = [(numpy, _read(metadata / "licenses" / "LICENSE.txt"))]
    for path in cache.files_under(metadata / "licenses" / "numpy" / "_core"):
        name = path.stem.removesuffix("_LICENSE") if "_" in path.stem else path.parent.name
        notices.append((f"{name} (in {numpy})", _read(path)))
    return notices


def _font_notice() -> Notice:
    # The two fonts have the same authors and licence, and only the text font's package ships it.
    [(_, licence)] = _npm_notices([TEXT_PACKAGE])
    origin = "The fonts Tokenfields Text and Tokenfields Math are renamed subsets of these."
    return "STIX Two Text and STIX Two Math", f"{origin}\n\n{licence}"


def _npm_notices(packages: list[str]) -> list[Notice]:
    node.install_packages()
    locked = node.locked_packages()
    notices = []
    for package in packages:
        name = package.rpartition("node_modules/")[2]
        files = sorted((checkout.WEB / package).glob("[Ll][Ii][Cc][Ee][Nn][CcSs][Ee]*"))
        if not files:
            raise TokenfieldsError(f"The npm package {name} has no licence file for the page to carry.")
        notices.append((f"{name} {locked[package]['version']}", _read(files[0])))
    return notices


def _read(path: Path) -> str:
    return path.read_text("utf-8").strip("\n")
