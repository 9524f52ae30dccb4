"""Working out from source which modules the page needs."""

import gzip

import pytest

from tokenfields.errors import TokenfieldsError
from tokenfields.page import node, runtime
from tokenfields.page.runtime.contents import application_imports, application_sources
from tokenfields.page.runtime.guest.trim import reachable_files

LIBRARY = {
    "app.py": """
import kept.inner
from typing import TYPE_CHECKING
import heavy_but_required
if TYPE_CHECKING:
    import for_types
if __name__ == "__main__":
    import for_command_line
def later():
    import lazy, heavy, builtin_without_a_file
    return np.ma.median
""",
    "kept/__init__.py": "from . import sibling, Constant",
    "kept/inner.py": "from .deep.leaf import name",
    "kept/sibling.py": "",
    "kept/constant.py": "",
    "kept/deep/__init__.py": "",
    "kept/deep/leaf.py": "from ..inner import *",
    "numpy/__init__.py": "from . import core",
    "numpy/core.cpython-314-wasm32-emscripten.so": "\0asm\0numpy.from_c\0see numpy.mentioned for more\0",
    **dict.fromkeys(["numpy/ma.py", "numpy/from_c.py", "numpy/mentioned.py", "lazy.py", "heavy.py"], ""),
    **dict.fromkeys(["heavy_but_required.py", "for_types.py", "for_command_line.py"], ""),
}


@pytest.fixture
def reach(tmp_path):
    for name, source in LIBRARY.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(source)

    def reach(present=(), stand_ins=None):
        return reachable_files(["app"], [tmp_path], present, ["heavy", "heavy_but_required"], stand_ins or {})

    return reach


def test_only_what_can_be_reached_is_kept(reach):
    dropped = {"kept/constant.py", "numpy/mentioned.py", "heavy.py", "for_types.py", "for_command_line.py"}
    assert set(reach()) == set(LIBRARY) - dropped


def test_modules_in_another_layer_are_not_shipped_twice(reach):
    assert not any(name.startswith("numpy/") for name in reach(present=["numpy", "numpy.ma"]))


def test_a_stand_in_replaces_a_whole_package(reach):
    files = reach(stand_ins={"kept": "value = 1"})
    assert {name: files[name] for name in files if name.startswith("kept/")} == {
        "kept/__init__.py": b"value = 1"
    }


def test_our_own_imports_are_not_looked_for_in_the_library():
    source = b"from . import other\nfrom tokenfields.tables import read\ndef f():\n    import zlib"
    assert application_imports({"tokenfields/geometry/a.py": source}) == {"zlib"}


def test_what_only_the_command_uses_stays_out_of_the_page(library):
    assert "tokenfields/explorer/files/library.py" not in application_sources()
    assert list(library.glob("pathlib*")) == []


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (b"np.linalg.norm(x)", "a.py uses numpy.linalg"),
        (b"from numpy import random", "a.py uses numpy.random"),
        (b"\ndef broken(:", "a.py, line 2"),
    ],
)
def test_code_that_cannot_run_in_the_page_stops_the_build(source, message):
    with pytest.raises(TokenfieldsError, match=message):
        application_imports({"tokenfields/geometry/a.py": source})


def test_the_runtime_stays_within_its_share_of_the_page():
    html = runtime.runtime_html(node.bundle(runtime.WORKER_ENTRY).text)
    assert len(gzip.compress(html.encode(), 6)) < 4_400_000
