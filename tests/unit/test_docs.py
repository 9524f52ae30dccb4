"""The examples in the docs and docstrings, run as they are written, and what the docs refer to."""

import doctest
import re
from pathlib import Path

import pytest
import typer
from support.docs import DOCS, PAGES, WITH_MODELS, WITHOUT_MODELS, blocks, read, run_examples

from tokenfields import api, errors
from tokenfields.cli.app import COMMANDS, application
from tokenfields.explorer.files.library import read_additions
from tokenfields.formats.settings import Settings
from tokenfields.output.ownership import sealed_page
from tokenfields.page import build
from tokenfields.tables import reader


@pytest.mark.parametrize("module", [api, errors, reader])
def test_docstrings(module):
    failed, attempted = doctest.testmod(module)
    assert attempted > failed == 0


def test_every_page_with_examples_is_run():
    assert {page for page in PAGES if blocks(page, "python|sh")} == {*WITHOUT_MODELS, *WITH_MODELS}


@pytest.mark.parametrize("page", WITHOUT_MODELS)
def test_examples(page, command, monkeypatch):
    def read_only(folder, additions, url, offline):  # tests/packaging builds real pages
        read_additions(additions)
        return folder, False

    monkeypatch.setattr(build, "build", read_only)
    monkeypatch.setattr(build, "page_with", lambda additions: sealed_page(b""))
    Path("head.csv").write_text(blocks("own-data.md", "csv")[0], encoding="utf-8")
    run_examples(page, command)
    assert Path("sphere.html").exists() == (page == "api.md")


def test_the_summary_of_ones_own_data(command):
    Path("head.csv").write_text(blocks("own-data.md", "csv")[0], encoding="utf-8")
    *shown, more = blocks("own-data.md", "text")[0].split()
    assert (command("analyze", "head.csv").out.split()[: len(shown)], more) == (shown, "…")


def prose(path):
    return re.sub(r"(?ms)^```.*?^```$", "", path.read_text(encoding="utf-8"))


def anchors(path):
    """As GitHub makes them from headings."""
    titles = re.findall(r"(?m)^#+ (.*)", prose(path))
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    """Each relative link and picture of a page, as a path and an anchor."""
    path = DOCS / page
    targets = re.findall(r"\]\((?!https?://)([^)#]*)#?([^)]*)\)", prose(path))
    return [((path.parent / name if name else path).resolve(), anchor) for name, anchor in targets]


@pytest.mark.parametrize("page", [*PAGES, "../CHANGELOG.md"])
def test_links_and_pictures_resolve(page):
    def is_broken(path, anchor):
        return not path.exists() or (anchor and anchor not in anchors(path))

    assert [link for link in links(page) if is_broken(*link)] == []


def test_the_readme_lists_every_page():
    assert set(DOCS.glob("*.md")) <= {path for path, _ in links("../README.md")}


def test_every_picture_is_shown_and_described():
    shown = [found for page in PAGES for found in re.findall(r"!\[([^\]]*)\]\(.*/(.*)\)", read(page))]
    assert {name for _, name in shown} == {path.name for path in (DOCS / "pictures").glob("*.??g")}
    assert [name for description, name in shown if len(description.split()) < 5] == []


@pytest.mark.parametrize("name", COMMANDS)
def test_the_reference_names_every_option_of_a_command(name):
    sections = {text.partition("\n")[0]: text for text in read("commands.md").split("\n## ")}
    text = sections[name] + (sections["Model options"] if "(#model-options)" in sections[name] else "")
    named = set(re.findall(r"`(--?[a-z][a-z-]*)`", text))
    options = typer.main.get_command(application()).commands[name].params
    flags = {
        flag: option.hidden
        for option in options
        for flag in (*option.opts, *option.secondary_opts)
        if flag.startswith("-")
    }
    assert {flag for flag, is_hidden in flags.items() if not is_hidden} <= named <= set(flags)


def test_the_reference_names_every_key_of_a_link():
    keys = " ".join(re.findall(r"(?m)^\| (`.*?) \|", read("links.md").partition("## From a script")[0]))
    assert set(re.findall(r"`([a-z]+)[=`]", keys)) == {*Settings.__annotations__, "data"}
