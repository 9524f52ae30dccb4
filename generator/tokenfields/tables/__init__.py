"""Read users' vocabulary files. These modules also run in the page, so they use only core NumPy.

The reader loads on first use, because the page starts without it.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from tokenfields.tables.limits import MAX_PAGE_BYTES, MAX_TOKENS

if TYPE_CHECKING:
    from tokenfields.tables.reader import read_file, read_table
    from tokenfields.tables.table import Table, from_arrays

__all__ = ["MAX_PAGE_BYTES", "MAX_TOKENS", "Table", "from_arrays", "read_file", "read_table"]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(".reader" if name.startswith("read") else ".table", __name__), name)
