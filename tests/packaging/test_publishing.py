"""A page with an address, its picture, and the files that a build must leave alone."""

import os
import re
import shlex
import shutil
import struct
import subprocess
import sys
import zlib
from html import unescape
from pathlib import Path

import numpy as np
import pytest

from tokenfields.errors import TokenfieldsError
from tokenfields.explorer import quantities
from tokenfields.page import build as building
from tokenfields.page import checkout
from tokenfields.page.address import site_address
from tokenfields.page.build import build
from tokenfields.page.pictures import preview
from tokenfields.page.pictures.palette import PALETTE
from tokenfields.page.story import demos

URL = 'https://example.org/a&b/"><script>'
WRITTEN = "https://example.org/a&b/%22%3E%3Cscript%3E/"


def tags(page):
    found = re.findall(
        r'<meta (?:name|property)="([^"]*)" content="([^"]*)">', page.read_text("utf-8")[:8000]
    )
    return {name: unescape(content) for name, content in found}


def contents(folder):
    return {path.name: hash(path.read_bytes()) for path in folder.iterdir()}


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    return build(tmp_path_factory.mktemp("published"), [], URL)[0].parent


@pytest.fixture
def site(published, tmp_path):
    return shutil.copytree(published, tmp_path / "site")


class Working(Exception):
    pass


@pytest.fixture
def stop_at_work(monkeypatch):
    def stop():
        raise Working

    monkeypatch.setattr(building, "load_assets", stop)


def test_the_page_names_its_address_and_its_picture(published):
    found = tags(published / "index.html")
    assert (found["og:url"], found["og:image"]) == (WRITTEN, WRITTEN + "preview.png")
    assert (found["og:image:alt"], found["twitter:card"]) == (preview.DESCRIPTION, "summary_large_image")
    size = struct.unpack(">II", (published / "preview.png").read_bytes()[16:24])
    assert size == (int(found["og:image:width"]), int(found["og:image:height"])) == (1200, 630)


def test_each_colour_has_its_tokens_share_of_the_equal_area_map(published):
    content = (published / "preview.png").read_bytes()
    rows = np.frombuffer(zlib.decompressobj().decompress(content[content.index(b"IDAT") + 4 :]), np.uint8)
    pixels = rows.reshape(630, -1)[:, 1:].reshape(630, 1200, 3)[:, 600:]
    counts = np.array([(pixels == list(bytes.fromhex(c[1:]))).all(axis=2).sum() for c in PALETTE])
    scene = demos.checked_scene(demos.DEMOS[0])
    cells = scene.get(quantities.vocabulary).cells
    areas = np.bincount(scene.get(quantities.colours)[cells.owners], cells.area[cells.owners], len(PALETTE))
    # The borders' ink takes some of each field.
    assert counts / counts.sum() == pytest.approx(areas, abs=0.01)


def test_the_command_gives_the_same_bytes_with_no_other_program(published, tmp_path):
    line = [sys.executable, Path(__file__).with_name("isolated.py"), "build", "-o", tmp_path, "--url", URL]
    subprocess.run(line, env=os.environ | {"PYTHONHASHSEED": "7"}, check=True)
    assert contents(tmp_path) == contents(published)


@pytest.mark.parametrize(
    ("url", "page", "folder"),
    [
        ("HTTPS://Example.org", "https://example.org/", "https://example.org/"),
        ("http://example.org:8080/a/", "http://example.org:8080/a/", "http://example.org:8080/a/"),
        ("https://example.org/a/index.html", "https://example.org/a/index.html", "https://example.org/a/"),
        (
            "https://example.org/é%20.io",
            "https://example.org/%C3%A9%20.io/",
            "https://example.org/%C3%A9%20.io/",
        ),
    ],
)
def test_addresses(url, page, folder):
    assert site_address(url) == (page, folder + "preview.png")


@pytest.mark.parametrize(
    "url",
    [
        *(
            "",
            "example.org",
            "/fields",
            "javascript:alert(1)",
            "https://",
            "https:///a",
            "https://[",
            "https://a b",
        ),
        *("https://example.org/?a", "https://example.org/#v=1", "https://me:secret@example.org"),
        *(
            "https://example.org:99999",
            "https://example.org/\n",
            'https://"><b>',
            "https://example.org/\udc80",
        ),
    ],
)
def test_a_bad_address_is_refused_before_any_work(tmp_path, stop_at_work, url):
    with pytest.raises(TokenfieldsError, match="url takes an address such as"):
        build(tmp_path, [], url)


def test_the_address_and_the_picture_count_as_inputs(site, stop_at_work):
    assert build(site, [], URL) == (site / "index.html", False)
    for other in (None, "https://example.org"):
        with pytest.raises(Working):
            build(site, [], other)
    (site / "preview.png").unlink()
    with pytest.raises(Working):
        build(site, [], URL)


@pytest.mark.parametrize("own_picture", [False, True])
def test_without_an_address_only_our_own_picture_goes(site, own_picture):
    if own_picture:
        (site / "preview.png").write_bytes(b"mine")
    found = tags(build(site, [])[0])
    assert [name for name in found if "image" in name or "url" in name] == []
    assert found["twitter:card"] == "summary"
    assert (site / "preview.png").exists() == own_picture


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("index.html", lambda _: b"<h1>My home page</h1>"),
        ("index.html", lambda _: b""),
        ("index.html", lambda page: re.sub(rb' data-inputs="\w+"', b"", page)),
        ("index.html", lambda page: page.replace(b"<title>", b"<title>My ", 1)),
        ("preview.png", lambda _: b"\x89PNG\r\n\x1a\n"),
        ("preview.png", lambda picture: picture[:100] + b"retouched" + picture[100:]),
    ],
)
def test_a_users_own_file_is_refused_before_any_work(site, stop_at_work, name, change):
    (site / name).write_bytes(change((site / name).read_bytes()))
    before = contents(site)
    with pytest.raises(TokenfieldsError, match=f"{name} was not written by tokenfields"):
        build(site, [], URL)
    assert contents(site) == before


def test_a_symbolic_link_is_the_users_own(tmp_path, stop_at_work):
    (tmp_path / "index.html").symlink_to("elsewhere.html")
    with pytest.raises(TokenfieldsError, match="not written by tokenfields"):
        build(tmp_path, [])


@pytest.mark.parametrize(
    ("given", "passed"),
    [([], []), (["URL="], []), (["URL=https://a.org/it's&$x"], ["--url", "https://a.org/it's&$x"])],
)
def test_make_passes_on_only_an_address_from_its_command_line(given, passed):
    line = ["make", "--dry-run", "--no-print-directory", "site", *given]
    environment = {"PATH": os.environ["PATH"], "URL": "https://example.org"}
    recipe = subprocess.check_output(line, cwd=checkout.ROOT, env=environment, text=True).splitlines()[-1]
    assert shlex.split(recipe)[1:] == ["build", *passed]
