import pytest
from browsers import chromium_path, sandboxed
from filelock import FileLock
from playwright.sync_api import sync_playwright
from support.page import DESKTOP, PHONE, Explorable

from tokenfields.page.build import build


@pytest.fixture(scope="package")
def site(tmp_path_factory, worker_id):
    """The built page. The first worker builds it, and the others find it up to date."""
    own = tmp_path_factory.getbasetemp()
    shared = own if worker_id == "master" else own.parent
    with FileLock(shared / "site.lock"):
        return build(shared / "site", [])[0]


@pytest.fixture(scope="package")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium_path(), chromium_sandbox=sandboxed())


@pytest.fixture
def new_tab(browser, site):
    """Opens tabs that no other test has touched."""
    contexts = []

    def open_one(address=site, **options):
        contexts.append(browser.new_context(**DESKTOP | options))
        return Explorable(contexts[-1], address)

    yield open_one
    for context in contexts:
        context.close()


# Python takes seconds to start, so most tests share a tab, which is put back between them.


def _shared(browser, site, options):
    context = browser.new_context(**options, offline=True, reduced_motion="reduce")
    context.grant_permissions(["clipboard-read", "clipboard-write"])
    return Explorable(context, site).load()


def _tidy(tab, options):
    tab.page.set_viewport_size(options["viewport"])
    tab.page.emulate_media(color_scheme="light")
    tab.page.mouse.move(0, 0)
    tab.page.evaluate(
        """() => {
          for (const message of document.querySelectorAll(".message")) message.remove();
          for (const details of document.querySelectorAll("details")) details.open = false;
          document.querySelector("#search").value = "";
          document.querySelector("#embed-view").value = "globe";
          document.querySelector("#sharing").hidePopover();
          document.activeElement.blur();
          scrollTo(0, 0);
        }"""
    )
    tab.page.evaluate("tokenfields.reset()")
    tab.problems.clear()
    yield tab.follow("#v=1")
    assert not tab.problems


@pytest.fixture(scope="package")
def desktop_tab(browser, site):
    return _shared(browser, site, DESKTOP)


@pytest.fixture(scope="package")
def phone_tab(browser, site):
    return _shared(browser, site, PHONE)


@pytest.fixture
def tab(desktop_tab):
    yield from _tidy(desktop_tab, DESKTOP)


@pytest.fixture
def phone(phone_tab):
    yield from _tidy(phone_tab, PHONE)
