"""The unit suites of the packages that run in the page, inside the page's trimmed Python."""

import pytest
from runtime.shipped import run_alone, run_with_borrowing

from tokenfields.page.runtime import contents
from tokenfields.page.runtime.guest.imports import module_name


@pytest.mark.parametrize("suite", [*contents.PAGE_PACKAGES, "test_text.py"])
def test_unit_suite_passes(library, suite):
    arguments = [
        f"/checkout/tests/unit/{suite}",
        "--noconftest" if suite.endswith(".py") else f"--confcutdir=/checkout/tests/unit/{suite}",
        *("--ignore-glob=/checkout/*_native.py", "--quiet", "--capture=sys", "--tb=short", "--color=no"),
        *("-p", "no:cacheprovider", "-p", "no:faulthandler", "-p", "no:logging"),
    ]
    output = run_with_borrowing(library, f"import pytest\nprint(int(pytest.main({arguments})))")
    report, _, exit_status = output.strip().rpartition("\n")
    if exit_status != "0":
        pytest.fail(report, pytrace=False)


def test_every_module_of_ours_imports_with_nothing_borrowed(library):
    names = sorted(map(module_name, contents.application_sources()))
    code = f"import importlib\nfor name in {names}: print(importlib.import_module(name).__name__)"
    assert run_alone(library, code).split() == names


def test_the_page_starts_without_the_file_reader(library):
    code = """
import sys, tokenfields.explorer.bridge
loaded = lambda: print(sorted({"csv", "zipfile"} & set(sys.modules)))
loaded()
from tokenfields.tables import read_table
print(read_table("café,1,2,3".encode("utf-16")).labels)
loaded()
"""
    assert run_alone(library, code).splitlines() == ["[]", "('café',)", "['csv']"]


def test_what_is_imported_only_on_first_use_is_shipped(library):
    code = """
import warnings
import numpy as np

values = np.array([[3.0, 1.0, 3.0], [np.nan, 2.0, 4.0]])
print(np.unique(values[0]), np.median(values[0]), np.median(values, axis=1), np.quantile(values[0], 0.25))
print(repr(np.dtype([("a", "<f2")])), np.isin([1, 2], [2]), np.einsum("i,i", values[0], values[0]))
try:
    np.ones(2) + np.array(["a", "b"])
except TypeError as error:
    print("loop" in str(error))
with warnings.catch_warnings(record=True) as caught:
    np.mean([])
    print(caught[0].message)
for codec in "utf-8-sig utf-16 utf-16-le utf-16-be utf-32 utf-32-le utf-32-be latin-1 cp437".split():
    assert "é".encode(codec).decode(codec) == "é"
"""
    assert run_alone(library, code).splitlines() == [
        "[1. 3.] 3.0 [ 3. nan] 2.0",
        "dtype([('a', '<f2')]) [False  True] 19.0",
        "True",
        "Mean of empty slice",
    ]


def test_a_part_of_numpy_that_is_left_out_says_so(library):
    code = """
import numpy as np
try:
    np.nanmedian([1.0])
except NotImplementedError as error:
    print(error)
"""
    assert "does not include numpy.lib._nanfunctions_impl.nanmedian" in run_alone(library, code)


def test_our_code_cannot_use_a_module_that_a_test_has_borrowed(library):
    code = """
import argparse, importlib.metadata, numpy.fft

for statement in (
    "import argparse",
    "from importlib import metadata",
    "import importlib; importlib.import_module('numpy.fft')",
    "import shutil; shutil.make_archive('a', 'tar', '/guest')",
    "import json",
):
    try:
        exec(compile(statement, "tokenfields/example.py", "exec"), {})
        print("imported")
    except ModuleNotFoundError as error:
        print(error.name)
"""
    refused = run_with_borrowing(library, code).split()
    assert refused == ["argparse", "importlib.metadata", "numpy.fft", "tarfile", "imported"]
