"""Runs inside Pyodide. Lends pytest the modules that trimming dropped, and keeps them from our code."""

import builtins
import importlib
import sys
from importlib.machinery import PathFinder

LENDERS = ("/stdlib", "/numpy", "/pytest")


class BorrowedModules:
    """The last finder to be asked, so that whatever the page ships comes from the page's own files."""

    @staticmethod
    def find_spec(name, path=None, target=None):
        package = name.split(".")[:-1]
        return PathFinder.find_spec(name, ["/".join([lender, *package]) for lender in LENDERS])


def _asked_for_by_our_code():
    """Whether our code is importing, by itself or through modules that the page ships."""
    frame = sys._getframe()
    while frame:
        file = frame.f_code.co_filename  # Relative for the page's bytecode, absolute for everything else.
        if file.startswith("tokenfields/"):
            return True
        if file.startswith("/") and file != __file__:
            return False
        frame = frame.f_back
    return False


def _refuse_if_borrowed(name):
    file = vars(sys.modules[name]).get("__file__") if name in sys.modules else None
    if (file or "").startswith(LENDERS) and _asked_for_by_our_code():
        raise ModuleNotFoundError(f"The page does not ship {name}.", name=name)


def lend():
    real_import, real_import_module = builtins.__import__, importlib.import_module

    def checked_import(name, globals=None, locals=None, fromlist=(), level=0):
        module = real_import(name, globals, locals, fromlist, level)
        absolute = module.__name__ if level else name
        for candidate in (absolute, *(f"{absolute}.{item}" for item in fromlist or ())):
            _refuse_if_borrowed(candidate)
        return module

    def checked_import_module(name, package=None):
        module = real_import_module(name, package)
        _refuse_if_borrowed(module.__name__)
        return module

    builtins.__import__, importlib.import_module = checked_import, checked_import_module
    sys.meta_path.append(BorrowedModules)
