"""What the page's Python holds: our modules, what they import, and what is left out on purpose."""

from collections.abc import Mapping
from pathlib import Path

from tokenfields.errors import TokenfieldsError
from tokenfields.page import cache, checkout
from tokenfields.page.runtime.guest.imports import imported_names, is_within

PAGE_MODULES = ("__init__", "errors", "text", "versions")
PAGE_PACKAGES = ("geometry", "head", "tables", "formats", "positions", "transformer", "letters", "explorer")
LEFT_BEHIND = (
    *("explorer/files/library.py", "formats/geojson.py"),
    *("letters/network.py", "letters/record.py", "letters/retraining.py", "letters/training.py"),
)
"""Files of those packages that only the command and the build use. Their imports would cost the page room."""

CODECS = (
    *("ascii", "cp437", "latin_1", "utf_8", "utf_8_sig"),
    *("utf_16", "utf_16_be", "utf_16_le", "utf_32", "utf_32_be", "utf_32_le"),
)

IMPORTED_BY_THE_INTERPRETER = (
    *("_pyodide._core_docs", "_pyodide._future_helper", "_pyodide.docstring", "_pyodide.jsbind"),
    *("pyodide._package_loader", "pyodide.code", "pyodide.ffi"),
    *("asyncio", "copyreg", "datetime", "warnings"),
    *(f"encodings.{codec}" for codec in CODECS),
)
"""Imported from C or JavaScript, where no reading of Python source would find them."""

WHEELS = ("numpy",)
"""The libraries that the page carries, each pinned in `requirements/pyodide/`."""

ALWAYS_IMPORTED = (*WHEELS, "traceback")
"""Whatever our code comes to import, so these belong in the layer that seldom changes."""

UNAVAILABLE = ("asyncio", "numpy.fft", "numpy.linalg", "numpy.polynomial", "numpy.random")
"""Too large or too slow to import. Using one in the page's Python stops the build."""

NOT_FOLLOWED = (
    *("_pydatetime", "_pydecimal", "_pyrepl", "argparse", "bz2", "compression", "ctypes", "doctest"),
    *("email", "gzip", "hashlib", "http", "importlib.metadata", "importlib.readers", "importlib.resources"),
    *("logging", "lzma", "pdb", "py_compile", "pydoc", "socket", "ssl", "subprocess", "sysconfig"),
    *("_ast_unparse", "difflib", "getopt", "locale", "pathlib", "pprint"),
    *("plistlib", "rlcompleter", "tarfile", "tempfile", "tracemalloc", "unittest", "urllib"),
    *("numpy.char", "numpy.core", "numpy.ctypeslib", "numpy.f2py", "numpy.matlib", "numpy.testing"),
    *("numpy._core._multiarray_tests", "numpy._core.strings", "numpy.strings"),
)
"""Libraries reach for these in command lines, fallbacks and features that a page has no use for.

Such an import is not followed when it is optional: inside a function or a `try`.
"""

UNUSED = (
    *("numpy.lib._arraypad_impl", "numpy.lib._datasource", "numpy.lib._histograms_impl"),
    *("numpy.lib._nanfunctions_impl", "numpy.lib._polynomial_impl", "numpy.ma.extras"),
    *("numpy.lib._scimath_impl", "ipaddress", "platform", "zipfile._path"),
)
"""Imported by a library for a feature that the page never calls, such as `np.poly1d` or `zipfile.Path`."""

_STAND_INS = Path(__file__).parent / "stand_ins"
STAND_INS = {
    "_colorize": _STAND_INS / "colorize.py",
    "_pyodide.docstring": _STAND_INS / "method_docstrings.py",
    "asyncio": _STAND_INS / "asyncio.py",
    "numpy._core._add_newdocs": _STAND_INS / "docstrings.py",
    "numpy._core._add_newdocs_scalars": _STAND_INS / "docstrings.py",
    **dict.fromkeys(UNUSED, _STAND_INS / "unused.py"),
    "numpy.linalg": _STAND_INS / "linalg.py",
    "pyodide._package_loader": _STAND_INS / "package_loader.py",
    "pyodide.webloop": _STAND_INS / "webloop.py",
}
"""Small modules that take the place of costly ones which a library imports and nothing then uses."""


def application_sources() -> dict[str, bytes]:
    """Return the source files of ours that run in the page, by their path on `sys.path`."""
    paths = [checkout.PACKAGE / f"{name}.py" for name in PAGE_MODULES]
    for package in PAGE_PACKAGES:
        paths += cache.files_under(checkout.PACKAGE / package)
    return {
        path.relative_to(checkout.PACKAGE.parent).as_posix(): path.read_bytes()
        for path in paths
        if path.suffix == ".py" and path.relative_to(checkout.PACKAGE).as_posix() not in LEFT_BEHIND
    }


def application_imports(sources: Mapping[str, bytes]) -> set[str]:
    """Return every dotted name outside our own package that `sources` import or look up in NumPy."""
    names = set()
    for path, source in sources.items():
        try:
            found = imported_names(source, path)
        except SyntaxError as error:
            raise TokenfieldsError(f"{path}, line {error.lineno}: {error.msg}") from None
        for name in found:
            if is_within(name, UNAVAILABLE):
                raise TokenfieldsError(f"{path} uses {name}, which the page's Python does not include.")
            if not is_within(name, ["tokenfields"]):
                names.add(name)
    return names
