from browsers import share_temporary_files
from support.command import command

__all__ = ["command"]

share_temporary_files()

# Workers take whole files in this order, so that no long one starts last. The browser's files stay
# together, because a worker closes its browser and tabs whenever it leaves that folder.
LONGEST_FIRST = [
    "tests/runtime/test_in_pyodide.py",
    "tests/packaging/test_install.py",
    "tests/browser/test_sequences.py",
    "tests/browser/test_exports.py",
    "tests/browser/test_evidence.py",
    "tests/browser/test_access.py",
    "tests/browser/test_history.py",
    "tests/browser/",
    "tests/runtime/",
    "tests/packaging/",
    "tests/models/test_jupyterlab.py",
    "tests/models/test_real_models.py",
    "tests/models/test_families.py",
]


def pytest_collection_modifyitems(items):
    def rank(item):
        matches = (k for k, start in enumerate(LONGEST_FIRST) if item.nodeid.startswith(start))
        return next(matches, len(LONGEST_FIRST))

    items.sort(key=rank)
