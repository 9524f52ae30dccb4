"""Which room of the package may import which, and what each may know. docs/architecture.md has the map."""

import re
from graphlib import TopologicalSorter

import pytest
import typer

from tokenfields.cli.app import application
from tokenfields.page import checkout
from tokenfields.page.runtime import contents
from tokenfields.page.runtime.guest.imports import imported_names, is_within, module_name

# A room imports only from itself and from those before it.
ROOMS = [
    *(
        "errors",
        "text",
        "versions",
        "progress",
        "geometry",
        "head",
        "tables",
        "formats",
        "positions",
        "transformer",
        "letters",
        "explorer",
        "output",
    ),
    *(
        "models.sources",
        "models.corpus",
        "models.running",
        "models.model",
        "models.opening",
        "models.ranking",
        "models.states",
        "models.reachability",
        "models.analysis",
        "models.explaining",
        "models.saving",
        "models.comparing",
        "models.pruning",
        "page",
    ),
    *("api", "notebook", "cli"),
]
# Libraries that only these rooms may import.
OWNERS = {
    "typer": ["cli"],
    "jinja2": ["page"],
    "rich": ["progress", "cli"],
    "scipy": ["models.reachability", "models.analysis", "models.explaining", "page"],
    "huggingface_hub": ["models.sources", "models.saving"],
    "safetensors": ["models.sources"],
}
SOURCES = {
    path.relative_to(checkout.PACKAGE.parent).as_posix(): path.read_bytes()
    for path in sorted(checkout.PACKAGE.rglob("*.py"))
}
MODULES = set(map(module_name, SOURCES))
IMPORTS = {module_name(path): set(imported_names(source, path)) for path, source in SOURCES.items()}


def room(module):
    return next((name for name in ROOMS if is_within(module, [f"tokenfields.{name}"])), None)


def importers(wanted):
    """The pairs of a module and a name that it imports, for which `wanted` holds."""
    return [(module, name) for module, names in IMPORTS.items() for name in names if wanted(module, name)]


def test_every_module_has_a_room():
    assert {module for module in MODULES if room(module) is None} == {"tokenfields", "tokenfields.models"}


def test_a_room_imports_only_from_the_rooms_before_it():
    def upwards(module, name):
        return room(module) and room(name) and ROOMS.index(room(name)) > ROOMS.index(room(module))

    assert importers(upwards) == []


def test_only_the_build_command_and_notebooks_need_the_page_builder():
    outsiders = importers(lambda module, name: room(name) == "page" and room(module) != "page")
    assert {module for module, _ in outsiders if room(module) != "notebook"} == {"tokenfields.cli.build"}


def test_what_runs_in_the_page_imports_nothing_that_stays_behind():
    shipped = set(map(module_name, contents.application_sources()))
    assert importers(lambda module, name: module in shipped and name in MODULES - shipped) == []


def test_no_modules_import_each_other():
    plain = {module_name(path) for path in SOURCES if not path.endswith("__init__.py")}
    order = TopologicalSorter({module: IMPORTS[module] & plain for module in plain}).static_order()
    assert set(order) == plain


@pytest.mark.parametrize("library", OWNERS)
def test_a_library_stays_in_its_rooms(library):
    users = {room(module) for module, _ in importers(lambda _, name: name == library)}
    assert users == set(OWNERS[library])


def test_the_verifier_shares_no_code_with_the_search():
    used = IMPORTS["tokenfields.models.reachability.verifier"] & MODULES
    assert {name for name in used if name.startswith("tokenfields.models.reachability.")} == set()
    assert "tokenfields.head.points" not in used


def test_only_the_command_spells_its_flags():
    commands = typer.main.get_command(application()).commands.values()
    flags = {flag for c in commands for option in c.params for flag in (*option.opts, *option.secondary_opts)}
    spelt = {
        (path, word)
        for path, source in SOURCES.items()
        for word in re.findall(r"(?<![\w-])--?[a-z][a-z-]*", source.decode())
        if word in flags and room(module_name(path)) != "cli"
    }
    assert "--no-protect" in flags
    assert spelt == set()
