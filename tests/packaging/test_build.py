"""What `tokenfields build` promises. tests/runtime/test_toolchain.py has the failures of single downloads."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import pytest

from tokenfields.errors import TokenfieldsError
from tokenfields.formats.link import parse_link
from tokenfields.formats.source import Source
from tokenfields.geometry import vocabulary
from tokenfields.page import build as building
from tokenfields.page import checkout, node
from tokenfields.page.build import build
from tokenfields.page.story import demos

ISOLATED = Path(__file__).with_name("isolated.py")
MARKUP = "</script><!--<script>alert(1)</script><img src=x onerror=alert(2)>"
FILE_NAME = '<img src=y onerror=alert(3)>".json'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.blocks, self._block = [], {}, None
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        self._block = dict(attributes).get("data-block")

    def handle_data(self, text):
        if self._block:
            self.blocks.setdefault(self._block, text)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A folder with a vocabulary file, and the page that was built with it."""
    folder = tmp_path_factory.mktemp("built")
    (folder / FILE_NAME).write_text(json.dumps({MARKUP: [1, 0, 0], "b": [0, 1, 0], "c": [0, 0, 1]}))
    assert build(folder, [folder / FILE_NAME]) == (folder / "index.html", True)
    return folder


@pytest.fixture
def site(built, tmp_path):
    return shutil.copytree(built, tmp_path / "site")


def test_a_second_build_elsewhere_needs_no_network_and_gives_the_same_bytes(built, site):
    (site / "index.html").unlink()
    elsewhere = {"PYTHONHASHSEED": "7", "TZ": "Asia/Tokyo", "LC_ALL": "C", "PYTHONUTF8": "0"}
    line = [sys.executable, ISOLATED, "build", "-o", ".", "--add", FILE_NAME]
    result = subprocess.run(line, cwd=site, env=os.environ | elsewhere, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (0, ""), result.stderr
    same = (site / "index.html").read_bytes() == (built / "index.html").read_bytes()
    assert same


def test_the_page_opens_on_the_added_file_whose_labels_are_only_text(built):
    page = Page(built / "index.html")
    assert not [tag for tag, attributes in page.tags if "onerror" in attributes]
    running = [attributes for tag, attributes in page.tags if tag == "script" and "type" not in attributes]
    assert running == [{"id": "application"}]
    vocab = parse_link(json.loads(page.blocks["saved"])["fragment"])["vocab"]
    source = Source.unpack(page.blocks[f"vocabulary:{vocab}"])
    assert (source.title, source.labels) == (FILE_NAME, (MARKUP, "b", "c"))
    assert FILE_NAME in [entry["title"] for entry in json.loads(page.blocks["config"])["library"]]


class Rebuilding(Exception):
    pass


@pytest.fixture
def stop_at_rebuild(monkeypatch):
    def stop():
        raise Rebuilding

    monkeypatch.setattr(building, "load_assets", stop)


def test_a_page_that_is_up_to_date_is_left_alone(site, stop_at_rebuild):
    assert build(site, [site / FILE_NAME]) == (site / "index.html", False)


@pytest.mark.parametrize("changed", ["addition", "no addition", "sources"])
def test_any_change_of_input_leads_to_a_rebuild(site, stop_at_rebuild, monkeypatch, changed):
    if changed == "addition":
        (site / FILE_NAME).write_text("[[1, 2, 3]]")
    elif changed == "sources":
        monkeypatch.setattr(node, "SOURCES", [*node.SOURCES, site / FILE_NAME])
    with pytest.raises(Rebuilding):
        build(site, [] if changed == "no addition" else [site / FILE_NAME])


def check_fails_and_keeps_the_page(site, cause):
    before = {path.name: hash(path.read_bytes()) for path in site.iterdir()}
    with pytest.raises(TokenfieldsError, match=cause):
        build(site, [])
    assert {path.name: hash(path.read_bytes()) for path in site.iterdir()} == before


def test_an_edited_page_is_kept_and_refused_before_the_rebuild_starts(site, stop_at_rebuild):
    page = site / "index.html"
    page.write_bytes(page.read_bytes().replace(b"</title>", b"!</title>"))
    check_fails_and_keeps_the_page(site, "changed since")


def test_a_build_without_node_says_so_and_keeps_the_last_good_page(site, tmp_path, monkeypatch):
    monkeypatch.setattr(checkout, "CACHE", tmp_path / "cache")
    monkeypatch.setenv("PATH", str(tmp_path))
    check_fails_and_keeps_the_page(site, r"needs Node\.js")


@pytest.fixture
def wrong_areas(monkeypatch):
    """From this many hulls on, the geometry moves 2e-9 of the sphere from one token to another."""

    def after(correct):
        find_cells, calls = vocabulary.find_cells, []

        def slightly_wrong(*arguments):
            cells = find_cells(*arguments)
            calls.append(cells)
            area = cells.area.copy()
            area[cells.owners[:2]] += (2e-9, -2e-9)
            return cells if len(calls) <= correct else replace(cells, area=area)

        monkeypatch.setattr(vocabulary, "find_cells", slightly_wrong)

    return after


def test_a_demo_that_disagrees_with_scipy_stops_the_build(site, wrong_areas):
    wrong_areas(0)
    check_fails_and_keeps_the_page(site, "disagrees with SciPy .* off by 2e-09")


@pytest.mark.parametrize("demo", demos.DEMOS, ids=lambda demo: demo.name)
def test_every_demo_is_checked_as_it_is_drawn(demo, wrong_areas):
    wrong_areas(1 if demo.settings.get("prune") else 0)
    with pytest.raises(TokenfieldsError, match="disagrees with SciPy"):
        demos.checked_scene(demo)
